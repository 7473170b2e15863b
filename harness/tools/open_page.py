from harness.formats.text import count, one_line
from harness.host.browser.chromium import NoPage
from harness.tools.context import PAGE_BYTES, Arguments, Shown, ToolContext, ToolError, parameters

DESCRIPTION = (
    "Read a web page: its text, then its controls and links. Copy url exactly from your task, or from the links "
    "of a page that you have opened. A long page comes in parts, numbered from 1."
)
PARAMETERS = parameters({"url": "string"}, part="integer")


def _parts(text: str) -> list[str]:
    parts, rest = [], text.encode()
    while len(rest) > PAGE_BYTES:
        fitting = rest[:PAGE_BYTES].decode(errors="ignore")
        parts.append(fitting[: fitting.rfind("\n", len(fitting) // 2) + 1] or fitting)
        rest = rest[len(parts[-1].encode()) :]
    return [*parts, rest.decode()]


async def call(context: ToolContext, arguments: Arguments) -> Shown:
    visit, url, number = context.visit, context.address(arguments["url"]), int(arguments.get("part", 1))
    assert visit
    try:
        page = visit.pages.get(url) or await visit.open(url)
    except NoPage as error:
        raise ToolError(f"{url} cannot be read: {error}.") from None
    parts = _parts(page.as_text())
    if not 0 < number <= len(parts):
        raise ToolError(f"The page has {count(len(parts), 'part')}.")
    missed = sum(part.is_missing for part in page.parts)
    notes = [
        f"The site answered with status {page.status}." if page.status >= 400 else "",
        f"{missed} of the page's own requests got no answer or an error, so text may be missing." if missed else "",
        f"[Cut: this is part {number} of {len(parts)}. Read on with part={number + 1}.]" if number < len(parts) else "",
    ]
    return Shown(parts[number - 1], one_line(page.url, 500), " ".join(filter(None, notes)))
