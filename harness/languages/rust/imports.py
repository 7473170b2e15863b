"""Read, resolve, add and remove Rust's imports. An import's `text` is what follows the word `use`."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from harness.formats.text import lossy
from harness.languages.imports import Import, Imports, Sources
from harness.languages.rust.manifest import manifest_in
from harness.languages.rust.syntax import attributes_of, squeezed
from harness.languages.trees import Edit, Node, after_line_of, is_comment, last_row, text_of, walk

_STANDARD = """cmp cmp::Ordering cmp::Reverse borrow::Cow fmt io iter mem collections::BTreeMap collections::BTreeSet
collections::BinaryHeap collections::HashMap collections::HashSet collections::VecDeque time::Duration"""
_STANDARD_PATHS = {path.rpartition("::")[2]: f"std::{path}" for path in _STANDARD.split()}
# Code needs these traits in scope, and names only their methods.
_TRAIT_METHODS = {
    "Write": ("write", "writeln", "write_all", "write_char", "write_str", "flush"),
    "Read": ("read", "read_exact", "read_to_end", "read_to_string"),
    "BufRead": ("lines", "read_line"),
    "FromStr": ("from_str",),
    "FromIterator": ("from_iter",),
    "TryFrom": ("try_from",),
    "TryInto": ("try_into",),
    "Hash": ("hash",),
    "Hasher": ("finish",),
}
_ROOTS = ("lib.rs", "main.rs")


def imported_by(declaration: Node) -> Iterator[Import]:
    """Yield each name that a `use` brings in, however its braces nest."""
    pending = [("", declaration.child_by_field_name("argument"))]
    while pending:
        prefix, node = pending.pop()
        if node is None or is_comment(node):
            continue
        if node.type == "use_list":
            pending += [(prefix, child) for child in reversed(node.named_children)]
        elif node.type == "scoped_use_list":
            pending.append((f"{prefix}{squeezed(node.child_by_field_name('path'))}::", node.children[-1]))
        else:
            alias = text_of(node.child_by_field_name("alias"))
            path = (prefix + squeezed(node.children[0] if alias else node)).removesuffix("::self").removeprefix("::")
            yield _import_of(path, alias)._replace(node=declaration)


def _import_of(path: str, alias: str = "") -> Import:
    module, _, last = path.rpartition("::")
    text = f"{path} as {alias}" if alias else path
    return Import(alias or last, module or last, last if module else "", text, provides=_TRAIT_METHODS.get(last, ()))


class RustImports(Imports):
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]:
        for node in walk(root, lambda node: node == root or (in_functions and node.type != "token_tree")):
            if node.type == "use_declaration":
                yield from (_from_the_top(one, node) for one in imported_by(node))

    def module_of(self, path: str) -> str:
        return path.removesuffix(".rs").removesuffix("/mod")

    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        """Return the file that is deepest along the import's path. It may only pass the name on."""
        head, *rest = [*one.module.split("::"), one.original]
        if head in ("crate", "self", "super"):
            file = _root_of(path, sources) if head == "crate" else path
            rest.insert(0, head)
        else:  # Until 2018, a path began at the crate's root.
            near = _child(path, head, sources) or _child(_root_of(path, sources), head, sources)
            file = near or _libraries(sources).get(head, "")
        for name in rest if file else ():
            file = (_parent(file, sources) if name == "super" else _child(file, name, sources)) or file
        return [file] if _is_source(file, sources) else []

    def implicit(self, path: str, sources: Sources) -> list[str]:
        """A path reaches any module with no import, and a method may be in any of them."""
        text = lossy(sources.read(path) or b"")
        children = [_child(path, name, sources) for name in re.findall(r"\bmod (\w+);", text)]
        words = set(re.findall(r"\w+", text))
        named = [root for name, root in _libraries(sources).items() if name in words]
        return list(filter(None, (*children, *named, _root_of(path, sources))))

    def standard(self, name: str) -> Import | None:
        return _import_of(_STANDARD_PATHS[name]) if name in _STANDARD_PATHS else None

    def is_of_itself(self, one: Import, path: str) -> bool:
        return one.module == "self"

    def add(self, root: Node, code: bytes, new: Import) -> Edit:
        line = f"use {new.text};"
        present = [node for node in root.named_children if node.type == "use_declaration"]
        group = [node for node in present if text_of(node).split("::")[0] == line.split("::")[0]] or present
        if earlier := [node for node in group if text_of(node) < line]:
            return after_line_of(earlier[-1], code, f"\n{line}")
        start = start_of_item(group[0]) if group else start_of_items(root)
        return Edit(start, start, f"{line}\n" if group else f"{line}\n\n")

    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        """Many crates deny warnings. Only a line that imports one standard name is known to be safe to remove."""
        edits = []
        for one in unused:
            is_alone = one.text == _STANDARD_PATHS.get(one.name) and text_of(one.node) == f"use {one.text};"
            is_unnamed = len(re.findall(rf"\b{re.escape(one.name)}\b", lossy(code))) == 1
            if one.node and is_alone and is_unnamed:
                edits.append(Edit(start_of_item(one.node), code.find(b"\n", one.node.end_byte) + 1 or len(code), ""))
        return edits

    def exported(self, definition: str, name: str, code: bytes) -> str:
        private = rf"(?m)^(?=((const|async|unsafe) )*(fn|struct|enum|trait|type) {re.escape(name)}\b)"
        return re.sub(private, "pub ", definition, count=1)


def start_of_items(root: Node) -> int:
    """Return the first place in a file where an item may go: after its inner attributes, docs and opening comments."""
    heads = ("inner_attribute_item", "attribute_item", "shebang")
    first = next((node for node in root.named_children if node.type not in heads and not is_comment(node)), None)
    return start_of_item(first) if first else root.end_byte


def start_of_item(item: Node) -> int:
    """Return where an item starts, with its attributes, its docs and the comments that touch it."""
    first = min([item, *attributes_of(item)], key=lambda node: node.start_byte)
    while (above := first.prev_named_sibling) and is_comment(above) and not above.child_by_field_name("inner"):
        if not above.child_by_field_name("outer") and last_row(above) + 1 < first.start_point.row:
            break
        first = above
    return first.start_byte


def _from_the_top(one: Import, node: Node | None) -> Import:
    """Reword an import of an inline module as its file would have it: there, `super` is the file itself."""
    module = one.module
    while node := node and node.parent:
        if node.type == "mod_item" and module.partition("::")[0] == "super":
            module = module.partition("::")[2]
    if module != one.module and not module.startswith("super"):
        module = f"self::{module}".removesuffix("::")
    return one._replace(module=module)


def _is_source(path: str, sources: Sources) -> bool:
    return path in sources.in_folder(posixpath.dirname(path))


def _first_source(sources: Sources, *paths: str) -> str:
    return next((path for path in paths if _is_source(path, sources)), "")


def _folder_of_children(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) in (*_ROOTS, "mod.rs") else path.removesuffix(".rs")


def _child(path: str, name: str, sources: Sources) -> str:
    stem = posixpath.join(_folder_of_children(path), name)
    return _first_source(sources, f"{stem}.rs", f"{stem}/mod.rs") if path else ""


def _parent(path: str, sources: Sources) -> str:
    folder = posixpath.dirname(_folder_of_children(path))
    return _first_source(sources, f"{folder}.rs", *(posixpath.join(folder, name) for name in ("mod.rs", *_ROOTS)))


def _root_of(path: str, sources: Sources) -> str:
    if posixpath.basename(path) in _ROOTS:
        return _first_source(sources, path)
    folders = [path.rsplit("/", depth)[0] for depth in range(1, path.count("/") + 1)]
    return _first_source(sources, *(f"{folder}/{name}" for folder in folders for name in _ROOTS))


def _libraries(sources: Sources) -> dict[str, str]:
    """Return the root of each library in the repo, by the name that code gives it."""
    roots = {posixpath.dirname(root).removesuffix("src").rstrip("/"): root for root in sources.ending_in("lib")}
    return {
        manifest_in(folder, lambda path: lossy(sources.read(path) or b"")).crate_name: root
        for folder, root in roots.items()
    }
