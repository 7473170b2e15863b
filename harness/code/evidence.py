"""The failures of one test file, each with its test, and what a model is shown of them."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from harness.code import views
from harness.code.cases import Case, abridged, case_of, cases_in, excerpt, failing_statement
from harness.code.codebase import MOST_FILES, Codebase, module_of
from harness.code.definitions import Definition
from harness.code.failures import Failure
from harness.code.names import Names, names_in
from harness.code.source import SourceFile
from harness.languages.language import Language
from harness.languages.syntax import Kind

_MOST_FAILURES = 30
_MOST_HELPING_FILES = 40
_MOST_HELPERS = 8


class Helper(NamedTuple):
    """A fixture, a function, a type or a table of the tests."""

    brief: str
    whole: str


@dataclass(frozen=True)
class ShownFailure:
    """One failure, as a model is shown it."""

    test_lines: str
    """Those that lead to the failure."""
    complaint: Sequence[str]
    raised_at: str = ""
    """The suspect's own line in the traceback."""
    values: Sequence[str] = ()
    """The test's arguments, and what it compared."""
    test: str = ""
    """All of it, for it may go on to check more."""
    failed_at: str = ""
    helpers: Sequence[Helper] = ()
    """The fixtures, helpers and tables that it uses, the nearest first."""
    name: str = ""
    output: str = ""
    """All that the runner printed for it."""


class FailingTests:
    """Making one reads files."""

    def __init__(self, codebase: Codebase, path: str, outputs: Mapping[str, str], language: Language) -> None:
        self.codebase, self.path, self.language = codebase, path, language
        self.file = codebase.file(path)
        self._cases_in = cache(lambda file: list(cases_in(file)))
        self.cases: list[Case] = self._cases_in(self.file) if self.file else []
        failures = [Failure(name, output, language) for name, output in outputs.items()]
        found = {failure: self._case_of(failure) for failure in failures}
        self.passing = [case for case in self.cases if case not in found.values()]
        # A hundred rows of one table must not crowd out another test.
        firsts = {case: failure for failure, case in reversed(found.items())}
        varied = sorted(found, key=lambda failure: firsts[found[failure]] is not failure)
        self.failed = {failure: found[failure] for failure in varied[:_MOST_FAILURES]}
        self.fixtures = list(filter(None, map(codebase.file, language.cases.fixture_files(path))))
        self.shown = cache(self._shown)

    def _case_of(self, failure: Failure) -> Case | None:
        """A test may be inherited from a class in another file, which its traceback then names."""
        paths = (self.codebase.tests.locate(place.path, self.path) for place in reversed(failure.places))
        files = filter(None, map(self.codebase.file, filter(None, dict.fromkeys([self.path, *paths]))))
        return next(filter(None, (case_of(failure, file, self._cases_in(file)) for file in files)), None)

    @cached_property
    def sources(self) -> list[SourceFile]:
        """The sources that the tests may reach, the nearest first."""
        codebase = self.codebase
        traced = [codebase.locate(place.path, self.path) for failure in self.failed for place in failure.places]
        namesakes = codebase.named(self.language.cases.affixes.sub("", posixpath.basename(module_of(self.path))))
        imported = [path for file in self.helping for one in file.imports for path in codebase.imported(file, one)]
        itself = [self.path] if self.path in codebase.sources else []
        seeds = [*itself, *filter(None, traced), *(namesakes if len(namesakes) == 1 else ()), *imported]
        # A test may load its subject in a way that no import shows.
        return codebase.reached(self.file, seeds) or codebase.reached(None, sorted(codebase.sources)[:MOST_FILES])

    @cached_property
    def helping(self) -> list[SourceFile]:
        """The other test files whose code the tests may use."""
        near = islice(self.codebase.tests.neighbours(self.file), _MOST_HELPING_FILES) if self.file else ()
        homes = (case.file for case in self.failed.values() if case)
        files = dict.fromkeys([*homes, *reversed(self.fixtures), *filter(None, map(self.codebase.file, near))])
        return [file for file in files if file is not self.file]

    def _shown(self, failure: Failure) -> ShownFailure:
        output = failure.text.strip("\n")
        shown = ShownFailure(
            failure.example, failure.complaint, values=failure.arguments, name=failure.test, output=output
        )
        if not (case := self.failed[failure]):
            return shown
        statement = failing_statement(failure, case.file, case)
        return replace(
            shown,
            test_lines=excerpt(failure, case.file, case),
            test=views.code_of(case.file, case.node),
            failed_at=views.code_of(case.file, statement) if statement else "",
            helpers=list(islice(self._helpers(failure, case), _MOST_HELPERS)),
        )

    def _helpers(self, failure: Failure, case: Case) -> Iterator[Helper]:
        """Yield what sets a test up, what it names in the tests' own files, what those name, and so on."""
        style, file = self.language.cases, case.file
        hooks = style.hooks_around(case.node)
        yield from (Helper(code, code) for code in (views.code_of(file, node) for node in hooks))
        pending = [case.names, *(names_in(node, file.syntax) for node in hooks), Names(set(style.set_up_methods))]
        known = self._definitions(failure, case)
        for names in pending:  # It grows meanwhile.
            used = names.free | {member for _, member in names.members}
            for name in sorted(used | names.bound):
                its_file, one = known.get(name, (None, None))
                if its_file and one and (name in used or is_a_fixture(its_file, one)):
                    del known[name]
                    pending.append(one.names)
                    code = views.whole(its_file, one)
                    whole = "\n\n".join([code, *_methods_apart(its_file, one)])
                    yield Helper(abridged(code, failure) if one.kind is Kind.VALUE else code, whole)

    def _definitions(self, failure: Failure, case: Case) -> dict[str, tuple[SourceFile, Definition]]:
        """Return what each name means to a test, if that is test code. Its own class and file come first."""
        files = dict.fromkeys(filter(None, [self.file, case.file, *self.helping]))
        everything = [(file, one) for file in files for one in file.all_definitions if not one.is_local]
        tests = {one.node for file in files for one in self._cases_in(file)}
        own_class = [(file, one) for file, one in everything if one.scope and one.scope[-1] in failure.test.split("::")]
        inherited = [(file, one) for file, one in everything if one.scope and one.scope == case.scope]
        known: dict[str, tuple[SourceFile, Definition]] = {}
        for file, one in (*own_class, *inherited, *((file, one) for file, one in everything if not one.scope)):
            is_test_code = one.is_test or file.path not in self.codebase.sources
            is_around = file is case.file and one.start <= case.node.start_byte < one.end
            is_imported = any(source.name == one.name for source in file.imports)
            if is_test_code and not (is_around or is_imported or one.outer in tests):
                known.setdefault(one.name, (file, one))
        return known


def is_a_fixture(file: SourceFile, one: Definition) -> bool:
    return file.language.cases.is_fixture(file.text(one.start, one.node.start_byte))


def _methods_apart(file: SourceFile, owner: Definition) -> Iterator[str]:
    """Yield the methods of a type that stand outside it. An `impl` block comes whole, since it names the trait."""
    if owner.kind is Kind.CLASS and file.syntax.methods_stand_apart:
        members = (one for one in file.all_definitions if one.scope == (*owner.scope, owner.name))
        nodes = dict.fromkeys(one.container or one.outer for one in members if not owner.holds(one))
        yield from (views.code_of(file, node) for node in nodes)
