"""What a change does to a test file: whether it only adds to it, and which tests it marks as expected to fail."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from harness.code.cases import Case, cases_in
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.languages.bug_tests import Mark
from harness.languages.imports import Import
from harness.languages.syntax import Kind
from harness.languages.trees import Node, walk


def name_of(case: Case) -> str:
    return ".".join((*case.scope, case.name))


def unmarked(file: SourceFile) -> SourceFile:
    """Return a file in which no test is marked as expected to fail."""
    return replace(file, code=file.language.bug_tests.unmarked(file.code))


def marks_in(file: SourceFile) -> dict[str, Mark]:
    """Return the mark of each test that has one. A mark stands in its test, or just above it."""
    cases, found = sorted(cases_in(file), key=lambda case: case.node.start_byte), {}
    for mark in file.language.bug_tests.marks:
        for match in mark.written.finditer(file.code):
            if case := next((case for case in cases if case.node.end_byte > match.end()), None):
                found[name_of(case)] = mark
    return found


def marked(file: SourceFile, names: Collection[str], mark: Mark) -> SourceFile | None:
    """Return a file with a mark on the tests of these names, or None if the mark does not suit them all."""
    edits = [mark.put_on(case.node, file.code) for case in cases_in(file) if name_of(case) in names]
    if not (edits and all(edits)):
        return None
    file = file.edited(filter(None, edits))
    if not mark.needs or mark.needs in file.global_names:
        return file
    needed = Import(mark.needs, mark.needs, "", f"import {mark.needs}")
    return file.edited([file.language.imports.add(file.root, file.code, needed)])


def alterations(before: SourceFile, after: SourceFile) -> Iterator[str]:
    """Yield what a change does to a test file besides adding to it, laying it out and taking a mark away."""
    lifted = unmarked(before)
    old, old_unmarked, new = _parts(before), _parts(lifted), _parts(after)
    altered = [name for name, forms in old.items() if new.get(name) not in (forms, old_unmarked.get(name))]
    yield from (f"{name} is not as it was" for name in altered)
    sources = _imported(after)
    for name, source in _imported(before).items():
        if name in new.keys() - old.keys() or sources.get(name, source) != source:
            yield f"{name} no longer means what the file imported"
    shadowed = (after.global_names - before.global_names).intersection(before.syntax.given_names)
    for name in sorted(shadowed and shadowed & names_in(before.root, before.syntax).free):
        yield f"{name} no longer means the built-in that the file used"
    remaining = iter(_tokens(unmarked(after)))
    if not (altered or all(token in remaining for token in _tokens(lifted))):
        yield "some of its code is changed or gone"


def _imported(file: SourceFile) -> dict[str, tuple[str, str]]:
    imports = file.language.imports.read(file.root)
    # A module may be imported again for the sake of another of its submodules.
    return {one.name: (one.module, one.original) for one in imports if one.original and one.name != "*"}


def _parts(file: SourceFile) -> dict[str, list[list[str]]]:
    """Return the normal form of each test, helper and constant, by name. A class or a group may gain tests."""
    names = {case.node: name_of(case) for case in cases_in(file)}
    for one in file.all_definitions:
        # What a group's callback defines is its own, and the next group may well use the same name.
        is_in_a_group = not one.scope and one.outer.parent is not None and one.outer.parent.type in file.syntax.blocks
        if one.kind is not Kind.CLASS and not (one.is_local or is_in_a_group):
            names[one.outer] = one.full_name
    forms = defaultdict(list)
    for node, name in names.items():
        forms[name].append(file.syntax.normal_form(node))
    return dict(forms)


def _tokens(file: SourceFile) -> list[str]:
    """Return a file's tokens, without its imports, comments and docs."""
    syntax, imports = file.syntax, {one.node for one in file.imports}

    def counts(node: Node) -> bool:
        return node not in imports and not syntax.is_filler(node)

    def is_token(node: Node) -> bool:
        return node.type in syntax.strings or not node.child_count

    nodes = walk(file.root, lambda node: counts(node) and not is_token(node))
    return [syntax.spelling(node) for node in nodes if counts(node) and is_token(node) and node != file.root]
