"""What a command prints, in the sandbox."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from posixpath import isabs, normpath

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.formats import findings
from harness.formats.findings import Fault, Finding
from harness.formats.text import lossy, one_line, unix_lines
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument

_MAX_BYTES = 100_000_000
_FOUND_SOMETHING = 1
"""How linters exit when they have findings."""


async def list_items(site: Site) -> Listing:
    finished = await site.run("the backlog's command", argument(site), _MAX_BYTES)
    if finished.is_cut:
        raise HarnessError("the backlog's command printed more than 100 MB. Make it print less.")
    found = list(findings.read(unix_lines(lossy(finished.stdout))))
    tree = await site.area.files()
    placed = [_in_the_repo(site, one, tree) for one in found if isinstance(one, Finding)]
    faults = {one.place: one.message for one in found if isinstance(one, Fault)}
    if faults and not placed and finished.code in (0, _FOUND_SOMETHING):
        place, message = next(iter(faults.items()))
        ending = f" It {finished.brief}" if finished.code else ""
        raise HarnessError(f"the backlog's command printed no item. {place.capitalize()}: {message}{ending}")
    if finished.code != 0 and not (finished.code == _FOUND_SOMETHING and placed):
        raise HarnessError(f"the backlog's command {finished.brief}")
    unfit = {one_line(one.files[0]): why for one in placed if (why := _obstacle(site, one))}
    items = await _items(site, [one for one in placed if not _obstacle(site, one)])
    return Listing(items, unlisted=faults | unfit)


def _in_the_repo(site: Site, finding: Finding, tree: Collection[str]) -> Finding:
    """Return the finding with paths from the repo's root. A SARIF log may name another machine's root."""
    root = site.area.repo.path if site.area.repo else "/"
    paths = (PurePosixPath(normpath(name)) for name in finding.files)
    files = tuple(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths)
    is_moved = files and isabs(files[0]) and normpath(finding.in_project) in tree
    return finding._replace(files=(normpath(finding.in_project),) if is_moved else files)


def _obstacle(site: Site, finding: Finding) -> str | None:
    """Return why a SARIF finding cannot be an item."""
    if not (finding.kind and finding.files):
        return None
    if finding.files[0].lower().endswith(".ipynb"):
        return "it is a notebook, and a finding's line counts from its cell."
    is_outside = site.area.repo and finding.files[0].startswith(("/", "../"))
    return "it is not in the repo." if is_outside else None


async def _items(site: Site, found: Sequence[Finding]) -> list[WorkItem]:
    """Tell SARIF's findings apart by the text of their lines. By their order, one would take a mended one's id."""
    items = [_item(site, one) for one in found]
    contents = await site.area.read(list({item.files[0] for item in items if item.files and item.line}))
    lines = {path: unix_lines(lossy(data)).split("\n") for path, data in contents.items()}
    of_a_kind = Counter(one.kind for one in found)
    alike: defaultdict[str, list[WorkItem]] = defaultdict(list)
    for finding, item in zip(found, items, strict=True):
        # A decision that is on record under the id without the line still holds.
        is_decided = of_a_kind[finding.kind] == 1 and _is_held(site, item.id)
        if finding.kind and item.line and item.files and item.files[0] in lines and not is_decided:
            words = "".join(lines[item.files[0]][item.line - 1 : item.line]).split()
            alike[f"{finding.kind}-{digest(words)[-6:]}"].append(item)
        else:
            alike[item.id].append(item)
    # Lines that read the same are one item, which is due again for each that is left.
    return [
        replace(first, id=its_id, version=first.version + "+" * len(others))
        for its_id, (first, *others) in alike.items()
    ]


def _is_held(site: Site, item_id: str) -> bool:
    return any(
        one.is_refused or one.state is ProposalState.PENDING for one in site.history.since_it_was_listed(item_id)
    )


def _item(site: Site, finding: Finding) -> WorkItem:
    text, files = finding.text, finding.files
    return WorkItem(finding.id, digest([text, files]), task_goal(site.lane), text, files, line=finding.line)
