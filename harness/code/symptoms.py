"""Tell a test that fails through the code's behaviour from one that was bound to fail."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from harness.code.cases import Case, failing_statement, lead_up
from harness.code.failures import Failure
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.languages import is_test_path
from harness.languages.language import Language
from harness.languages.trees import text_of, walk

_DECIDES = re.compile(r"(if|try|for|for_in|while|match|switch)_(statement|expression)$")
"""The types of node that decide whether a statement inside them is reached."""


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def words_used_by(case: Case, file: SourceFile) -> set[str]:
    """Return the words of a test's code and strings, less its comments, its docs and its own variables."""
    syntax = file.syntax
    tokens = (node for node in walk(case.node, lambda node: not syntax.is_filler(node)) if not node.child_count)
    words = words_in(" ".join(text_of(node) for node in tokens if not syntax.is_filler(node)))
    names = names_in(case.node, syntax)
    return words - (names.bound - {member for _, member in names.members})


def values_compared_in(code: str) -> set[str]:
    """Return the numbers and strings that code tests for equality, but for 0, 1 and the like, which are true edges."""
    return {
        "".join(found)
        for found in re.findall(r"""(?:==|\bcase) *(?:(-?\d{2,}|-?[2-9])\b|["']([^"'\n]{2,})["'])""", code)
    }


def errors_named_in(text: str) -> set[str]:
    return set(re.findall(r"\b[A-Z]\w*(?:Error|Exception)\b", text))


def _arises_in_a_test(failure: Failure) -> bool:
    """Return whether the test itself went wrong. A bad import or name in a source is a bug like any other."""
    return not failure.places or is_test_path(failure.places[0].path)


def is_a_failed_import(failure: Failure) -> bool:
    pattern = failure.language.bug_tests.failed_import
    return _arises_in_a_test(failure) and pattern.search("\n".join(failure.complaint)) is not None


def missing_names(failure: Failure, report: str) -> set[str]:
    """Return the names that a test asked for in vain, but for those whose absence the report quotes."""
    language = failure.language
    patterns = (*language.cases.absences, *language.bug_tests.unknown_names)

    def missing_in(text: str) -> set[str]:
        return {found["name"] for pattern in patterns for found in re.finditer(pattern, text)}

    return missing_in("\n".join(failure.complaint)) - missing_in(report) if _arises_in_a_test(failure) else set()


def is_foregone(failure: Failure, file: SourceFile, case: Case) -> bool:
    """Return whether a test fails at a statement on which the code has no bearing, such as `assert False`."""
    if not (statement := failing_statement(failure, file, case)):
        return False
    node = statement
    while node.parent and (node := node.parent) != case.node:
        if _DECIDES.search(node.type):
            statement = node
    rules = file.language.bug_tests
    if rules.always_fails.match(text_of(statement)):
        return True
    names = [case.names_of(one) for one in lead_up(statement, case)]
    used = set().union(*(one.all for one in names)).difference(file.syntax.given_names, *(one.bound for one in names))
    return all(map(rules.framework_names.fullmatch, used))


def with_the_text_of(other: bytes, code: bytes, language: Language) -> bytes:
    """Return `code`, with the lines that only `other` has as comments. It does what it did, and reads like both."""
    own, theirs = code.splitlines(keepends=True), other.splitlines(keepends=True)
    in_place, comments = [], []
    for kind, start, end, their_start, their_end in SequenceMatcher(None, own, theirs).get_opcodes():
        new = [] if kind == "equal" else list(_as_comments(theirs[their_start:their_end], language))
        in_place += [*new, *own[start:end]]
        comments += new
    # A place inside a string cannot take a comment.
    versions = (b"".join(in_place), b"".join([code, b"\n", *comments]))
    return next((one for one in versions if language.meaning(one) == language.meaning(code)), code)


def _as_comments(lines: Collection[bytes], language: Language) -> Iterator[bytes]:
    for line in lines:
        indent = line[: len(line) - len(line.lstrip(b" \t"))]
        yield b"%s%s %s\n" % (indent, language.syntax.comment.encode(), line.strip())
