"""Each commit, path, line and quote that the output cites is in the evidence."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from harness.checks.subject import Subject, leaves
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats.schema import parse_json
from harness.formats.text import decode, lossy, one_line, unix_lines

_EXTENSIONS = (
    "c|cc|cfg|cpp|cs|css|csv|go|h|hpp|html|ini|java|js|json|jsx|kt|lock|lua|md|mod|php|py|rb|rs|rst|sh|sql|"
    "sum|swift|toml|ts|tsx|txt|xml|yaml|yml"
)
_NOT_FILES = frozenset({"node.js", "next.js", "vue.js", "react.js"})
_URL = re.compile(r"\bhttps?://\S+")
_HEX = re.compile(r"(?<![\w-])[0-9a-f]{7,64}(?![\w-])", re.IGNORECASE)
_TOKEN = re.compile(r"([\w./@+-]+)(?:(?::|#L|[\"'`]?,? (?:at |on )?lines? )(\d{1,9}))?")
_PATH = re.compile(rf".*[\w-]\.(?:{_EXTENSIONS})|.*/[\w.-]*\.[a-z]\w{{0,7}}")
_QUOTE = re.compile(r'"([^"\n]+)"|“([^”\n]+)”|`([^`\n]+)`|^> ?(.+)$', re.MULTILINE)
_FENCED = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_SPAN = re.compile(r'^\+\+\+ b/(.+)|^@@ \S+ \+(\d+)(?:,(\d+))? @@|from="(.+), lines (\d+)-(\d+) of', re.MULTILINE)


def _prose(output: bytes) -> str:
    """In JSON, the quotes round each string are not quotations."""
    text = decode(output)
    with suppress(Unreadable):
        if isinstance(value := parse_json(text), dict | list):
            return "\n".join(
                f"commit {leaf}" if _HEX.fullmatch(str(leaf)) and isinstance(leaf, str) else str(leaf)
                for leaf in leaves(value)
            )
    return text


def _commits(text: str) -> Iterator[str]:
    for found in _HEX.finditer(text):
        is_named = "commit" in text[max(found.start() - 12, 0) : found.start()].lower()
        if is_named or not (found[0].isdigit() or found[0].lower() in ("defaced", "effaced", "acceded")):
            yield found[0].lower()


def _paths(text: str) -> Iterator[tuple[str, int | None]]:
    for token, line in _TOKEN.findall(_URL.sub(" ", text)):
        path = token.rstrip(".").removeprefix("./")
        if len(path) < 300 and _PATH.fullmatch(path) and path.lower() not in _NOT_FILES:
            yield path, int(line) if line else None


def _endings(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[n:]) for n in range(len(steps))]


def _lines_shown(evidence: str) -> dict[str, list[range]]:
    """Each path in the evidence, with the lines of it that are named, read or in a diff's hunk."""
    spans = [(path, range(line, line + 1) if line else range(0)) for path, line in _paths(evidence)]
    patched = ""
    for path, start, length, read, first, last in _SPAN.findall(evidence):
        patched = path or patched
        if start:
            spans.append((patched, range(int(start), int(start) + int(length or 1))))
        elif read:
            spans.append((read, range(int(first), int(last) + 1)))
    shown = defaultdict(list)
    for path, span in spans:
        for ending in _endings(path):
            shown[ending].append(span)
    return dict(shown)


def _quotes(text: str) -> Iterator[str]:
    for block in _FENCED.findall(text):
        yield from filter(str.strip, block.split("\n"))
    for found in _QUOTE.finditer(_FENCED.sub("", text)):
        quote = next(filter(None, found.groups())).strip().strip('"“”')
        # A lone word in backticks is a name, and is judged as a path or a commit if it is one.
        if len(quote.split()) > 1:
            yield quote


def check(subject: Subject, gate: Gate) -> Iterator[str]:
    text, evidence = _prose(subject.output), unix_lines(lossy(subject.input))
    commits, paths, quotes = set(_commits(text)), set(_paths(text)), set(_quotes(text))
    known = {found.lower() for found in _HEX.findall(evidence)}
    for commit in sorted(commits):
        if not any(full.startswith(commit) for full in known):
            yield f"The commit {commit} is not in the evidence. Cite only commits that you were shown."
    shown = _lines_shown(evidence)
    for path, line in sorted(paths, key=str):
        if path not in shown:
            yield f"The path {path} is not in the evidence. Cite only files that you were shown."
        # A test runner names a file without its folder.
        elif line and not any(line in span for name in {path, path.rpartition("/")[2]} for span in shown.get(name, ())):
            yield f"{path}:{line} is not in the evidence. Cite only lines that you were shown."
    flowing = " ".join(evidence.split()).casefold()
    for quote in sorted(quotes):
        pieces = (" ".join(piece.split()).strip(".,;").casefold() for piece in re.split(r"\.\.\.|…", quote))
        if not all(piece in flowing for piece in pieces):
            yield f'The quote "{one_line(quote, 100)}" is not in the evidence. Quote exactly, or use your own words.'
    if len(commits) + len(paths) + len(quotes) < (needed := gate.options.get("at_least", 1)):
        yield f"Cite at least {needed} commit, path, line or quote from the evidence."
