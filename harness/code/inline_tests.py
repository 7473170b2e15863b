"""Take a change to a source apart into what it does to the tests inside that file, and the rest."""

from collections import Counter

from harness.code.definitions import start_of
from harness.code.source import SourceFile
from harness.languages.trees import Edit, text_of

_Key = tuple[str, int]


def with_the_tests_of(donor: SourceFile, file: SourceFile) -> SourceFile:
    """Return `file` with the donor's test code in place of its own. What it has no place for goes at its end."""
    theirs = {key: donor.text(*span) for key, span in _test_code(donor).items()}
    edits = [Edit(start, end, theirs.pop(key, "")) for key, (start, end) in _test_code(file).items()]
    end = len(file.code)
    return file.edited([*edits, *(Edit(end, end, f"\n{text}\n") for text in theirs.values())])


def _test_code(file: SourceFile) -> dict[_Key, tuple[int, int]]:
    """Return where each piece of test code at the top of a file lies, by its name and its place among its namesakes."""
    spans, seen = {}, Counter[str]()
    for node in filter(file.syntax.is_test_code, file.root.named_children):
        name = text_of(node.child_by_field_name("name") or node)
        seen[name] += 1
        spans[name, seen[name]] = start_of(node, file.syntax), node.end_byte
    return spans
