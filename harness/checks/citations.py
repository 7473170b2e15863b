"""Each commit, path, line and quote that the output cites is in the evidence."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from harness.checks.subject import Problem, Subject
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
_UNSPACED = re.compile("[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]")
_HEX = re.compile(r"(?<![\w-])[0-9a-f]{7,64}(?![\w-])", re.IGNORECASE | re.ASCII)
# How git names a blob or a tree: in a diff's header, in a raw diff, and in ls-tree, cat-file and ls-files.
_OTHER_OBJECT = re.compile(
    r"\bindex [0-9a-f,]+\.\.[0-9a-f]+|\b(?:blob|tree) [0-9a-f]{7,}|\b(?:1[02]0[0-7]{3}|0{6})(?: [0-9a-f]{7,}\.*)+"
)
_HUNK = re.compile(r"^@@.*\n(?:[-+ \\].*\n?)+", re.MULTILINE)
_LINES = r"(\d{1,9})(?:[-–]L?(\d{1,9}))?"
_LINE_FIRST = re.compile(rf"\b[Ll]ines? {_LINES} (?:of|in) [`'\"]?([\w./@+-]+)")
_TOKEN = re.compile(rf"([\w./@+-]+)(?:(?::|#L|[\"'`]?,? \(?(?:at |on )?lines? ){_LINES})?")
_PATH = re.compile(rf".*[\w-]\.(?:{_EXTENSIONS})|.*/[\w.-]*\.[a-z]\w{{0,7}}")
_PATH_IF_IT_HAS_A_LINE = re.compile(r".*[A-Za-z]\.(?!com|org|net)[a-z]{1,5}|.*(Make|Docker)file")
_QUOTE = re.compile(r'"([^"\n]+)"|“([^“”\n]+)”|`([^`\n]+)`|^> ?(.+)$', re.MULTILINE)
_CALLOUT = re.compile(r"\[!\w+\][+-]?|\S+:[*_]*|[*_`]\S+[*_`]")
"""A lone word after > is a quote, such as a price or a Chinese sentence, unless it is a label or a name."""
_FENCED = re.compile(r"^```[^\n]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_SPAN = re.compile(r'^\+\+\+ b/(.+)|^@@ \S+ \+(\d+)(?:,(\d+))? @@|from="(.+), lines (\d+)-(\d+) of', re.MULTILINE)


def _prose(output: bytes) -> str:
    """In JSON, the quotes round each string are not quotations."""
    text = decode(output)
    with suppress(Unreadable):
        if isinstance(value := parse_json(text), dict | list):
            return "\n".join(_statements(value))
    return text


def _statements(value: object) -> Iterator[str]:
    if isinstance(value, dict) and "line" in value and (path := value.get("file") or value.get("path")):
        yield f"{path}:{value['line']}"
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _statements(inner)
    elif isinstance(value, str):
        yield f"commit {value}" if _HEX.fullmatch(value) else value


def _hashes(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each hash, and whether it is called a commit."""
    for found in _HEX.finditer(text):
        is_named = "commit" in text[max(found.start() - 12, 0) : found.start()].lower()
        if is_named or not (found[0].isdigit() or found[0].lower() in ("defaced", "effaced", "acceded")):
            yield found[0].lower(), is_named


def _hash_problems(cited: Collection[tuple[str, bool]], evidence: str) -> Iterator[Problem]:
    """A file's own text may hold hashes, such as checksums. They may be cited, but not as commits."""
    without_objects = _OTHER_OBJECT.sub("", evidence)
    called_commits = (its for its, is_named in _hashes(without_objects) if is_named)
    commits = {*_HEX.findall(_HUNK.sub("", without_objects)), *called_commits}
    others, everything = set(_HEX.findall(without_objects)), set(_HEX.findall(evidence))

    def is_among(start: str, hashes: Collection[str]) -> bool:
        return any(full.lower().startswith(start) for full in hashes)

    for its in sorted({its for its, is_named in cited if not is_among(its, commits if is_named else others)}):
        if is_among(its, everything):
            yield Problem(f"{its} is no commit: it names a file's content, or stands in a file. Cite a commit's hash.")
        else:
            yield Problem(f"The commit {its} is not in the evidence. Cite only commits that you were shown.")


def _paths(text: str) -> Iterator[tuple[str, int | None]]:
    text = _LINE_FIRST.sub(
        lambda found: f"{found[3].rstrip('.')}:{found[2] or found[1]}", _UNSPACED.sub(" ", _URL.sub(" ", text))
    )
    for token, first, last in _TOKEN.findall(re.sub(r"(?<!\w)_(\S{1,300}?[^\s_])_(?!\.?\w)", r"\1", text)):
        path = token.rstrip(".").removeprefix("./")
        if (
            len(path) < 300
            and path.lower() not in _NOT_FILES
            and (_PATH.fullmatch(path) or (first and _PATH_IF_IT_HAS_A_LINE.fullmatch(path)))
        ):
            yield from ((path, int(line) if line else None) for line in {first, last or first})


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
        is_set_off = found[4] and not _CALLOUT.fullmatch(quote)
        if (is_set_off or len(quote.split()) > 1) and any(map(str.isalnum, quote)):
            yield quote


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    text, evidence = _prose(subject.output), unix_lines(lossy(subject.input))
    paths, quotes = set(_paths(text)), set(_quotes(text))
    # A diff's header may be quoted as it is.
    cited = set(_hashes(_OTHER_OBJECT.sub(lambda found: "" if found[0] in evidence else found[0], text)))
    commits = {its for its, _ in cited}
    yield from _hash_problems(cited, evidence)
    shown = _lines_shown(evidence)
    for path, line in sorted(paths, key=str):
        if path not in shown:
            yield Problem(f"The path {path} is not in the evidence. Cite only files that you were shown.")
        # A test runner names a file without its folder.
        elif line and not any(line in span for name in {path, path.rpartition("/")[2]} for span in shown.get(name, ())):
            yield Problem(f"{path}:{line} is not in the evidence. Cite only lines that you were shown.")
    flowing = " ".join(evidence.split()).casefold()
    for quote in sorted(quotes):
        pieces = (" ".join(piece.split()).strip(".,;").casefold() for piece in re.split(r"\.\.\.|…", quote))
        if not all(piece in flowing for piece in pieces):
            yield Problem(
                f'The quote "{one_line(quote, 100)}" is not in the evidence. Quote exactly, or use your own words.'
            )
    if len(commits) + len(paths) + len(quotes) < (needed := gate.options.get("at_least", 1)):
        yield Problem(f"Cite at least {needed} commit, path, line or quote from the evidence.")
