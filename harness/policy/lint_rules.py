"""What a change must do to a linter's findings: clear those that were asked for, add none, and silence none."""

import hashlib
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.errors import Unreadable
from harness.formats.findings import Finding
from harness.languages import LINTERS, LINTS
from harness.languages.linting import Linter, Lints


class LintFinding(NamedTuple):
    path: str
    line: int
    rule: str
    message: str
    source: str
    """The text of its line."""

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


def chosen_linters(env: Mapping[str, str]) -> list[Linter]:
    names = dict.fromkeys(env.get("LINTERS", "").replace(",", " ").split())
    if not names or not names.keys() <= LINTERS.keys():
        raise Unreadable(f"set LINTERS in the lane's env to one or more of these: {' '.join(LINTERS)}")
    return [LINTERS[name] for name in names]


def as_tasks(findings: Sequence[LintFinding]) -> Iterator[Finding]:
    """Yield one task for each id. Its text has no line number, so a rejected one stays rejected when its line moves."""
    alike: defaultdict[str, list[LintFinding]] = defaultdict(list)
    for one in findings:
        alike[one.id].append(one)
    for its_id, (first, *others) in alike.items():
        where = f"On each of the {len(others) + 1} lines that read" if others else "On the line"
        yield Finding(its_id, f"{first.rule}: {first.message}\n{where}:\n{first.source}", (first.path,), first.line)


def left(before: Sequence[LintFinding], after: Sequence[LintFinding], to_clear: Collection[str]) -> Iterator[str]:
    """Yield a complaint for each finding that should be gone, or if there is none, for each that is new."""
    if still := [one for one in after if one.id in to_clear]:
        yield from (f"It is still there: {one}" for one in still)
        return
    # An edit of its line changes a finding's id, so they are counted by kind.
    allowed = Counter(one.kind for one in before if one.id not in to_clear)
    old_ids = {one.id for one in before}
    for one in sorted(after, key=lambda one: one.id not in old_ids):
        allowed[one.kind] -= 1
        if allowed[one.kind] < 0:
            yield f"The change leaves this finding: {one}"


def silencing(path: str, before: str | None, after: str | None, linters: Sequence[Linter]) -> Iterator[str]:
    """Yield a complaint for each way in which a change to one file hides a finding. None stands for no file."""
    for lints in LINTS:
        if posixpath.basename(path) in lints.settings or (path.endswith(lints.stub_suffixes) and not before):
            yield f"{path} decides what the linters look at. Leave it as it was."
        if not path.endswith(lints.suffixes):
            continue
        if before and after is None:
            yield f"{path} is gone. Mend it, and do not remove it."
        else:
            yield from (f"{path}: {complaint}" for complaint in _in_code(before or "", after or "", lints, linters))


def _in_code(before: str, after: str, lints: Lints, linters: Sequence[Linter]) -> Iterator[str]:
    def matches(pattern: re.Pattern[str]) -> list[Counter[str]]:
        return [Counter(found[0].strip() for found in pattern.finditer(text)) for text in (before, after)]

    old, new = matches(lints.silencer)
    added = new - old
    for pattern in filter(None, (linter.blind_spots for linter in linters if linter in lints.linters)):
        old, new = matches(pattern)
        if new.total() > old.total():
            added += new - old
    yield from (f"`{words}` keeps the linter from looking. Mend the code instead." for words in added)
    old_names, new_names = (set(lints.definition.findall(text)) for text in (before, after))
    if len(new_names) < len(old_names):  # To mend a name, a definition may be renamed.
        yield f"{', '.join(sorted(old_names - new_names))} is gone. Mend it, and do not remove it."
