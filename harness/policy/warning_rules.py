"""What a change must do to a deprecation warning: end it, without silencing it and without dodging its line."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.code.source import SourceFile
from harness.formats import line_changes
from harness.formats.text import lossy
from harness.languages import is_test_path, language_of
from harness.languages.probes import Probed
from harness.languages.syntax import Kind
from harness.languages.trees import is_comment, text_of, walk
from harness.policy import lint_rules
from harness.policy.fence import Changed
from harness.policy.lint_rules import LintFinding

_DOES_NOTHING = re.compile(rb"\s*(pass|\.\.\.|None|return|[;{}]*)\s*;?\s*((#|//).*)?")


class Warnings(NamedTuple):
    raised: Sequence[LintFinding]
    expected: Sequence[LintFinding]
    """A test was listening for these."""


def is_deliberate(warning: LintFinding) -> bool:
    """Return whether a warning's place is the very call that raises it."""
    language = language_of(warning.path)
    return bool(language and language.deprecations and language.deprecations.announcer.search(warning.source))


def silencing(file: Changed, targets: Sequence[LintFinding]) -> Iterator[str]:
    """Yield a complaint for each way in which a change to one file may hide a warning."""
    path, language = file.path, language_of(file.path)
    if not (language and language.deprecations and file.after) or is_test_path(path):
        yield f"{path}: leave it as it was. Mend the code that causes the warning."
        return
    rules = language.deprecations
    before, after = (SourceFile(path, language, code) for code in (file.before or b"", file.after))
    old, new = (Counter(found[0] for found in rules.silencer.finditer(_code_of(one))) for one in (before, after))
    yield from (f"{path}: `{words}` could hide the warning. Stop using what is deprecated." for words in new - old)
    # A function that warns on purpose stays whole, unless it is itself the one to mend.
    lines = [one.line for one in targets if one.path == path]
    spared = (one for one in before.definitions if one.kind is Kind.FUNCTION and not set(one.lines).intersection(lines))
    warners = [text for one in spared if rules.announcer.search(text := text_of(one.node))]
    calls = [text for node in walk(before.root) if "call" in node.type and rules.announcer.match(text := text_of(node))]
    if any(lossy(after.code).count(text) < lossy(before.code).count(text) for text in (*warners, *calls)):
        yield f"{path}: the project raises that warning on purpose. Leave it as it was, and mend its caller."


def _code_of(file: SourceFile) -> str:
    return " ".join(text_of(node) for node in walk(file.root) if not (node.child_count or is_comment(node)))


def left(before: Warnings, after: Warnings, ids: Collection[str], changed: Sequence[Changed]) -> Iterator[str]:
    """Yield a complaint for each warning that should be gone, or if there is none, for each that is new."""
    touched = {path: line_changes.touched(old or b"", new or b"") for path, old, new in changed}
    old_ids, old_messages = {one.id for one in before.raised}, {one.message for one in before.raised}

    def was_only_hidden(one: LintFinding) -> bool:
        language = language_of(one.path)
        warns_once = bool(language and language.deprecations and language.deprecations.warns_once)
        is_old_code = one.line not in touched.get(one.path, ())
        return warns_once and is_old_code and one.id not in old_ids and one.message in old_messages

    # One that some code now catches is not gone.
    caught = lint_rules.added(before.expected, after.expected)
    return lint_rules.left(before.raised, [one for one in (*after.raised, *caught) if not was_only_hidden(one)], ids)


class Reach:
    """Finds out whether the tests still run the lines that warned, or what has taken their place."""

    def __init__(self, changed: Sequence[Changed], targets: Sequence[LintFinding], log: str) -> None:
        self._files: dict[str, Probed] = {}
        self._heirs: dict[LintFinding, list[int]] = {}
        for number, (path, before, after) in enumerate(changed):
            if before and after and (language := language_of(path)):
                old = SourceFile(path, language, before)
                heirs = {one: _heirs(old, after, one) for one in targets if one.path == path and not _imports(old, one)}
                lines = {line for lines in heirs.values() for line in lines}
                self._files[path] = language.with_probes(after, lines, log, f"w{number}")
                self._heirs |= heirs

    @property
    def probed(self) -> dict[str, bytes]:
        return {path: file.code for path, file in self._files.items() if file.lines}

    def faults(self, hit: Collection[str]) -> Iterator[str]:
        for warning, heirs in self._heirs.items():
            probes = [token for token, lines in self._files[warning.path].lines.items() if set(lines) & set(heirs)]
            if not probes or not all(token in hit for token in probes):
                yield f"The tests no longer run this line, or all that replaces it. It must still do its job: {warning}"


def _heirs(before: SourceFile, after: bytes, warning: LintFinding) -> list[int]:
    """Return the line as it is after a change, or else the lines of code that replace it."""
    hunks, lines = line_changes.hunks(before.code, after), after.splitlines()
    own = next((hunk for hunk in hunks if warning.line in hunk.old), None)
    is_in_place = own is None or len(own.old) == len(own.new)
    heirs = [line_changes.moved(warning.line, hunks)] if is_in_place or not own else own.new
    return [line for line in heirs if line <= len(lines) and not _DOES_NOTHING.fullmatch(lines[line - 1])]


def _imports(file: SourceFile, warning: LintFinding) -> bool:
    """Return whether a warning is for an import, which may simply go."""
    nodes = (one.node for one in file.imports if one.node)
    return any(node.start_point.row < warning.line <= node.end_point.row + 1 for node in nodes)
