"""Edit failing tests so that a run of them tells the values that their messages leave out."""

from collections.abc import Iterator

from harness.code.cases import Case, failing_statement, with_its_condition
from harness.code.evidence import FailingTests
from harness.code.failures import Failure
from harness.code.source import SourceFile
from harness.languages.trees import Edit, Node, walk
from harness.languages.values import ValueLog

_MOST_TESTS = 3


def watched(tests: FailingTests, log: ValueLog) -> tuple[list[str], dict[str, bytes]]:
    """Return the names of the tests to run, and their edited files."""
    names, edits, seen = [], dict[SourceFile, list[Edit]](), set[Case]()
    for failure, case in list(tests.failed.items())[:_MOST_TESTS]:
        if case and case not in seen:
            seen.add(case)
            log.test, watch = failure.test, case.language.cases.watch
            checks = _checks(failure, case)
            if found := [edit for one in checks for edit in watch(one, _variables(one, case), failure.output, log)]:
                names.append(failure.test)
                edits.setdefault(case.file, []).extend(found)
    return names, {file.path: file.edited(dict.fromkeys(its)).saved() for file, its in edits.items()}


def _checks(failure: Failure, case: Case) -> Iterator[Node]:
    """Yield the statement at which a test failed. A report with no message may have no line, and be in any `if`."""
    if statement := failing_statement(failure, case.file, case):
        yield from dict.fromkeys([statement, with_its_condition(statement, case)])
    else:
        yield from (node for node in walk(case.node) if node.type == "if_statement")


def _variables(check: Node, case: Case) -> list[str]:
    """Return the variables that a check reads. A loop around a test's declaration may bind some."""
    outermost = case.node
    while (
        outermost.parent and outermost.parent.parent and not case.language.cases.is_test_function(case.name, case.node)
    ):
        outermost = outermost.parent
    names = case.names_of(check.child_by_field_name("condition") or check)
    return sorted(names.free.intersection(case.names_of(outermost).bound).difference(case.language.cases.runner_names))
