"""Bring a file's imports into line with its new code, and with the reply's own if they were shown."""

from collections.abc import Collection, Sequence

from harness.code.names import names_in
from harness.code.parts import ImportBlock, import_statements
from harness.code.prose import mentions
from harness.code.source import SourceFile
from harness.code.splicing.shown import Options
from harness.languages.imports import Import
from harness.languages.trees import Edit, Node, remove_from_list, text_of

_NAMELESS = ("*", "_", ".")


def with_needed_imports(
    before: SourceFile, file: SourceFile, offers: Sequence[Import], users: Sequence[Node]
) -> SourceFile:
    """Add the imports that the new code needs, and drop those that it leaves unused if the compiler refuses them."""
    imports, syntax = file.language.imports, file.syntax
    offered = {one.name: one for one in offers if not imports.is_of_itself(one, file.path)}
    old, new = names_in(before.root, syntax), names_in(file.root, syntax)
    free, owners, called = new.free & set(offered), set[str](), set[str]()
    free -= {one.name for one in file.imports}
    for node in users:
        names = names_in(node, syntax)
        own = {name for one in imports.read(node, in_functions=True) for name in (one.name, one.module)}
        free, owners, called = free | (names.free - own), owners | names.owners, called | names.all
    free |= {name for name, one in offered.items() if not called.isdisjoint(one.provides)}
    needed = [
        offered.get(name) or imports.standard(name)
        for name in sorted(free - file.global_names)
        if name in offered or (name in owners and name not in old.bound and "*" not in file.global_names)
    ]
    # `import os.path` binds the same name as `import os`, and loads more.
    modules, text = {one.module for one in file.imports}, " ".join(map(text_of, users))
    submodules = [one for one in offers if not one.original and one.module.startswith(f"{one.name}.")]
    needed += [one for one in submodules if one.module in text and one.module not in modules and one not in needed]
    for one in filter(None, needed):
        file = _with(file, one)
    unused = {owner for owner, _ in old.members} - {owner for owner, _ in new.members}
    return file.edited(imports.drop([one for one in file.imports if one.name in unused], file.code))


def with_changed_imports(
    before: SourceFile, file: SourceFile, blocks: Sequence[ImportBlock], written: Sequence[Import], options: Options
) -> SourceFile:
    """Follow what a reply does to the imports that were shown: it takes a name from elsewhere, adds one or drops one.

    A reply often has only the imports that its own code needs. So one that it lacks goes only if nothing uses it.
    """
    imports = file.language.imports
    olds = [
        one
        for one in imports.read(before.root)
        if one.node and any(block.start <= one.node.start_byte < block.end for block in blocks)
    ]
    written = [one for one in written if not imports.is_of_itself(one, file.path)]
    present, given = set(map(_identity, imports.read(before.root))), set(map(_identity, written))
    fresh = [one for one in written if _identity(one) not in present]
    left_out = [one for one in olds if _identity(one) not in given]
    is_all = file.does_the_same_as(before)
    is_in_full = len(olds) > 2 * len(left_out)
    for one in fresh:
        namesakes = [
            old for old in left_out if old.name == one.name and not _is_nameless(one) and not _is_nameless(old)
        ]
        if namesakes:
            file = _with_instead(file, namesakes[0], one)
        elif _is_nameless(one) or one.name not in file.global_names:
            is_the_answer = is_all and (is_in_full or not left_out or one.original)
            if is_the_answer or (is_in_full and one.name in options.may_add):
                file = _with(file, one)
    for one in left_out:
        is_mended = is_all and (is_in_full or any(new.module == one.module for new in fresh))
        was_freed = is_in_full and _is_named(before, one)
        if (is_mended or was_freed) and not _is_nameless(one) and not one.provides and not _is_named(file, one):
            file = _without(file, one)
    return file


def _identity(one: Import) -> tuple[str, str, str]:
    return one.name, one.module, one.original


def _is_nameless(one: Import) -> bool:
    """Return whether it can stand beside another import of its name."""
    return one.name in _NAMELESS or (not one.original and one.module.startswith(f"{one.name}."))


def _is_named(file: SourceFile, one: Import) -> bool:
    """Return whether a file has the name anywhere but in its imports, be it in a string or a comment."""
    rest = file.edited(Edit(node.start_byte, node.end_byte, "") for node in import_statements(file) if _is_top(node))
    return mentions(rest.text(), one.name)


def _is_top(node: Node) -> bool:
    return node.parent is not None and node.parent.parent is None


def _with(file: SourceFile, one: Import) -> SourceFile:
    return file.edited([file.language.imports.add(file.root, file.code, one)])


def _statement_of(file: SourceFile, one: Import) -> tuple[Node | None, Collection[Import]]:
    """Return the node that has an import now, and all that the node imports."""
    node = next((old.node for old in file.imports if _identity(old) == _identity(one)), None)
    return node, [old for old in file.imports if old.node == node]


def _with_instead(file: SourceFile, old: Import, new: Import) -> SourceFile:
    """Put it in the old one's place if it can, since the order of imports may count."""
    node, together = _statement_of(file, old)
    if node and new.node and len(together) == 1:
        others = [one for one in file.language.imports.read(new.node) if one.name != new.name]
        if not others:
            return file.edited([Edit(node.start_byte, node.end_byte, text_of(new.node))])
    return _with(_without(file, old), new)


def _without(file: SourceFile, one: Import) -> SourceFile:
    node, together = _statement_of(file, one)
    if not node:
        return file
    if len(together) > 1:
        return file.edited(remove_from_list(node, one.name))
    if node.parent and node.parent.type == "import_declaration":
        node = node.parent
    end = file.code.find(b"\n", node.end_byte) + 1 or len(file.code)
    return file.edited([Edit(file.line_start(node.start_byte), end, "")])
