"""What a change must do to a linter's findings: clear those that were asked for, add none, and silence none."""

import hashlib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.errors import Unreadable
from harness.formats.findings import Finding
from harness.languages import FORMATTERS, LINTERS, LINTS
from harness.languages.linting import Formatter, Linter, Lints, Reported

_LONGEST_LINE = 500
_HANDLING = re.compile(r"(?m)^[\s}]*(except|catch|finally|raise|throw|panic)\b")


class LintFinding(NamedTuple):
    path: str
    line: int
    rule: str
    message: str
    source: str
    """The text of its line."""
    is_fatal: bool = False

    @classmethod
    def of(cls, reported: Reported, lines: Sequence[str]) -> "LintFinding":
        line = max(reported.line, 1)
        source = "".join(lines[line - 1 : line])[:_LONGEST_LINE]
        return cls(reported.path, line, reported.rule, reported.message, source, reported.is_fatal)

    @property
    def kind(self) -> tuple[str, str, str]:
        """What stays the same while its line is moved or edited."""
        return self.path, self.rule, re.sub(r"\b\d+\b", "", self.message)

    @property
    def id(self) -> str:
        digest = hashlib.sha256(repr((self.kind, self.source.split())).encode()).hexdigest()
        return f"{self.path}:{self.rule}:{digest[:8]}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.rule} {self.message}\n{self.source}"


class Checkers(NamedTuple):
    """Those that a lane's `env.LINTERS` names."""

    linters: Sequence[Linter]
    formatters: Sequence[Formatter]

    def linters_of(self, path: str) -> list[Linter]:
        own = [linter for lints in LINTS if path.endswith(lints.suffixes) for linter in lints.linters]
        return [linter for linter in self.linters if linter in own]

    def formatters_of(self, path: str) -> list[Formatter]:
        return [formatter for formatter in self.formatters if path.endswith(formatter.suffixes)][:1]


def chosen_checkers(env: Mapping[str, str]) -> Checkers:
    names = set(env.get("LINTERS", "").replace(",", " ").split())
    if not names or not names <= {*LINTERS, *FORMATTERS}:
        raise Unreadable(f"set LINTERS in the lane's env to one or more of these: {' '.join([*LINTERS, *FORMATTERS])}")
    return Checkers(
        [linter for name, linter in LINTERS.items() if name in names],
        [formatter for name, formatter in FORMATTERS.items() if name in names],
    )


def as_tasks(findings: Sequence[LintFinding]) -> Iterator[Finding]:
    """Yield one task for each id. Its text has no line number, so a rejected one stays rejected when its line moves."""
    alike: defaultdict[str, list[LintFinding]] = defaultdict(list)
    for one in dict.fromkeys(findings):  # A line may have one twice.
        alike[one.id].append(one)
    for its_id, (first, *others) in alike.items():
        where = f"On each of the {len(others) + 1} lines that read" if others else "On the line"
        yield Finding(its_id, f"{first.rule}: {first.message}\n{where}:\n{first.source}", (first.path,), first.line)


def left(before: Sequence[LintFinding], after: Sequence[LintFinding], to_clear: Collection[str]) -> Iterator[str]:
    """Yield a complaint for each finding that should be gone, or if there is none, for each that is new."""
    if still := [one for one in after if one.id in to_clear]:
        yield from (f"It is still there: {one}" for one in dict.fromkeys(still))
        return
    allowed = [one for one in before if one.id not in to_clear]
    yield from (f"The change leaves this finding: {one}" for one in dict.fromkeys(added(allowed, after)))


def added(before: Sequence[LintFinding], after: Sequence[LintFinding]) -> list[LintFinding]:
    """Return the findings that are new. An edit of its line changes a finding's id, so they are counted by kind."""
    allowed, old_ids, new = Counter(one.kind for one in before), {one.id for one in before}, []
    for one in sorted(after, key=lambda one: one.id not in old_ids):
        allowed[one.kind] -= 1
        if allowed[one.kind] < 0:
            new.append(one)
    return new


def silencing(
    path: str, before: str | None, after: str | None, linters: Sequence[Linter], is_strict: bool = True
) -> Iterator[str]:
    """Yield a complaint for each way in which a change to one file hides a finding. None stands for no file.

    A change whose aim is to clear findings is held strictly: it may not remove code, or move it out of sight.
    """
    for lints in LINTS:
        is_a_setting = any(fnmatchcase(posixpath.basename(path), glob) for glob in lints.settings)
        if is_a_setting or (is_strict and path.endswith(lints.stub_suffixes) and not before):
            yield f"{path} decides what the linters look at. Leave it as it was."
        if not path.endswith(lints.suffixes):
            continue
        old, new = before or "", after or ""
        blind_spots = [linter.blind_spots for linter in linters if is_strict and linter in lints.linters]
        for words in _hiding(old, new, lints, filter(None, blind_spots)):
            yield f"{path}: `{words}` keeps the linter from looking. Mend the code instead."
        old_names, new_names = (set(lints.definition.findall(text)) for text in (old, new))
        if is_strict and before and after is None:
            yield f"{path} is gone. Mend it, and do not remove it."
        elif is_strict and len(new_names) < len(old_names):  # To mend a name, a definition may be renamed.
            yield f"{path}: {', '.join(sorted(old_names - new_names))} is gone. Mend it, and do not remove it."


def lost_handling(path: str, before: str, after: str) -> Iterator[str]:
    """Yield a caveat if a change drops error handling, which tests seldom run and no probe can show once it is gone."""
    old, new = (Counter(_HANDLING.findall(text)) for text in (before, after))
    if lost := sorted(old - new):
        yield f"{path} has one `{lost[0]}` fewer. Check that an error still ends as it did: no test may show it."


def _hiding(before: str, after: str, lints: Lints, blind_spots: Iterable[re.Pattern[str]]) -> Counter[str]:
    def matches(pattern: re.Pattern[str]) -> list[Counter[str]]:
        return [Counter(found[0].strip() for found in pattern.finditer(text)) for text in (before, after)]

    had, has = matches(lints.silencer)
    hiding = has - had
    for pattern in blind_spots:
        had, has = matches(pattern)
        if has.total() > had.total():
            hiding |= has - had
    return hiding
