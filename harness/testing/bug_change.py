"""A change that answers a bug report, taken apart into its tests and its fix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from harness.code import added_tests, symptoms
from harness.code.cases import Case, case_of, cases_in
from harness.code.failures import Failure
from harness.code.inline_tests import with_the_tests_of
from harness.code.source import SourceFile, read_source
from harness.errors import Unreadable
from harness.formats.test_results import Result
from harness.formats.text import clip, lossy, one_line, some
from harness.languages import is_test_path, language_of
from harness.languages.bug_tests import Mark
from harness.testing.change import ChangedFile

Files = Mapping[str, bytes | None]


class FailedTest(NamedTuple):
    """A test of a changed file, as it failed without the fix."""

    result: Result
    failure: Failure | None = None
    case: Case | None = None
    """It is in the file with its marks removed, which is what ran."""
    mark: Mark | None = None
    was_marked: bool = False
    """The base has it, marked as expected to fail."""

    @property
    def symptom(self) -> str:
        return one_line(" ".join(self.failure.complaint if self.failure else ()) or self.result.text, 300)


def _parsed(path: str, data: bytes | None) -> SourceFile | None:
    with suppress(Unreadable):
        return None if data is None else read_source(path, data)
    return None


class BugChange:
    def __init__(self, files: Sequence[ChangedFile], report: str) -> None:
        self.tests: list[ChangedFile] = []
        self.fix: list[ChangedFile] = []
        self.without_the_tests: dict[str, bytes | None] = {}
        for changed in files:
            self._take(changed)
        self._report = report
        self._before = {one.path: file for one in self.tests if (file := _parsed(one.path, one.before))}
        self.test_sources = {one.path: file for one in self.tests if (file := _parsed(one.path, one.after))}
        self._unmarked = {path: added_tests.unmarked(file) for path, file in self.test_sources.items()}

    def _take(self, file: ChangedFile) -> None:
        """A source with tests inside it can belong to both parts: its tests change first, and then its code."""
        path = file.path
        before, after = _parsed(path, file.before), _parsed(path, file.after)
        if is_test_path(path):
            self.tests.append(file)
            self.without_the_tests[path] = file.before
        elif before and after and (tested := with_the_tests_of(after, before)).code != before.code:
            fixed = with_the_tests_of(before, after)
            has_a_fix = fixed.code.split() != before.code.split()
            self.tests.append(file._replace(after=tested.saved()) if has_a_fix else file)
            self.fix += [file._replace(before=tested.saved())] if has_a_fix else []
            self.without_the_tests[path] = fixed.saved()
        else:
            self.fix.append(file)

    @property
    def only_comments(self) -> bool:
        """Return whether it changes sources, but none of what they do."""
        return bool(self.fix) and all(file.is_cosmetic for file in self.fix)

    @cached_property
    def files_with_tests(self) -> list[str]:
        """The changed files that declare tests, as against fixtures, helpers and data."""
        return [path for path, file in self.test_sources.items() if any(cases_in(file))]

    def alterations(self) -> Iterator[str]:
        for file in (file for file in self.tests if file.before is not None):
            if file.path in self._before and file.path in self.test_sources:
                found = added_tests.alterations(self._before[file.path], self.test_sources[file.path])
                yield from (f"{file.path}: {what}" for what in found)
            else:
                yield f"{file.path}: it is changed or gone"

    @cached_property
    def without_the_fix(self) -> Files:
        """These edits leave the base with the new tests, none of which is marked."""
        unmarked = {path: file.saved() for path, file in self._unmarked.items()}
        return {file.path: file.before for file in self.fix} | unmarked

    def disguised(self, *, is_fixed: bool) -> Files:
        """Return edits that give the fixed code the base's text as well, or the other way round."""
        edits = {} if is_fixed else dict(self.without_the_fix)
        for path, before, after, _ in self.fix:
            if before and after and (language := language_of(path)):
                other, code = (before, after) if is_fixed else (after, edits[path] or before)
                edits[path] = symptoms.with_the_text_of(other, code, language)
        return edits

    def failed_test(self, result: Result) -> FailedTest:
        if not (file := self._unmarked.get(result.file)):
            return FailedTest(result)
        failure = Failure(result.name, result.text, file.language)
        if not (case := case_of(failure, file, list(cases_in(file)))):
            return FailedTest(result, failure)
        name, before = added_tests.name_of(case), self._before.get(file.path)
        mark = added_tests.marks_in(self.test_sources[file.path]).get(name)
        return FailedTest(result, failure, case, mark, before is not None and name in added_tests.marks_in(before))

    def unseen_errors(self, tests: Sequence[FailedTest]) -> list[str]:
        """Return the errors that the report names, if no test has failed with a word of any of them."""
        named = symptoms.errors_named_in(self._report)
        seen = symptoms.errors_named_in("\n".join(test.result.text for test in tests))
        return sorted(named) if named.isdisjoint(seen) else []

    def special_cases(self, tests: Sequence[FailedTest]) -> list[str]:
        """Return the values of these tests that the fix newly compares something with."""
        cases = ((self._unmarked[test.result.file], test.case) for test in tests if test.case)
        tested = "\n".join(file.text(case.node.start_byte, case.node.end_byte) for file, case in cases)
        sides = [
            [symptoms.values_compared_in(lossy(side or b"")) for side in (one.before, one.after)] for one in self.fix
        ]
        new = {value for before, after in sides for value in after - before}
        return sorted(value for value in new if re.search(rf"(?<![\w.]){re.escape(value)}(?![\w.])", tested))

    def objection(self, test: FailedTest) -> str | None:
        """Return why a test's failure is not the bug's doing."""
        if reason := self._wrong_reason(test):
            advice = "Call the code as it is, and assert the behaviour that the report asks for."
            return f"{test.result.name} {reason}, which does not show the bug. {advice}\n{clip(test.result.text, 1500)}"
        return None

    def _wrong_reason(self, test: FailedTest) -> str | None:
        failure, case = test.failure, test.case
        if not failure:
            return None
        if symptoms.is_a_failed_import(failure):
            return "fails at an import"
        # Where the fix makes a test pass, running both shows what could otherwise only be read from the test.
        is_unfixed = bool(test.mark) or not self.fix
        missing = symptoms.missing_names(failure, self._report)
        if absent := sorted(missing if is_unfixed else missing & self._new_words):
            return f"fails for want of {some(absent)}"
        if not case:
            return None
        file = self._unmarked[test.result.file]
        text = file.text(case.node.start_byte, case.node.end_byte)
        if its_own := sorted(
            self._new_definitions & symptoms.words_used_by(case, file) - symptoms.words_in(self._report)
        ):
            return f"looks for {some(its_own)}, a name that only the fix has"
        if is_unfixed and file.language.bug_tests.reads_source.search(text):
            return "reads the source's text"
        if is_unfixed and symptoms.is_foregone(failure, file, case):
            return "fails whatever the code does"
        return None

    @cached_property
    def _new_words(self) -> set[str]:
        """The words that the fix brings into a file."""
        sides = [(lossy(file.before or b""), lossy(file.after or b"")) for file in self.fix]
        return {word for before, after in sides for word in symptoms.words_in(after) - symptoms.words_in(before)}

    @cached_property
    def _new_definitions(self) -> set[str]:
        sources = filter(None, (_parsed(file.path, file.after) for file in self.fix))
        return {one.name for source in sources for one in source.definitions if not one.is_local} & self._new_words
