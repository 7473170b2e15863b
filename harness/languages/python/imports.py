"""Read, resolve and add Python's imports."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from harness.languages.imports import Import, Imports, Sources
from harness.languages.python.syntax import PythonSyntax
from harness.languages.trees import Edit, Node, add_to_head, add_to_list, after_line_of, text_of, walk

_PINNED = re.compile(r"#!|#.*coding[:=]|from\s+__future__\b|__all__ *= *[(\[]\s*[\"']|__\w+__ *= *[\"']")
_WITHOUT_IMPORTS = ("expression_statement", "return_statement")
_SCOPES = ("function_definition", "class_definition")


class PythonImports(Imports):
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]:
        closed = _WITHOUT_IMPORTS if in_functions else (*_WITHOUT_IMPORTS, *_SCOPES)
        for node in walk(root, lambda node: node.type not in closed):
            if node.type in ("import_statement", "import_from_statement"):
                yield from _names_in(node)

    def module_of(self, path: str) -> str:
        return posixpath.dirname(path) if posixpath.basename(path) == "__init__.py" else posixpath.splitext(path)[0]

    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        dotted = one.module.lstrip(".")
        dots = len(one.module) - len(dotted)
        folders = PurePosixPath(path).parent.parts
        above = folders[: len(folders) - dots + 1] if dots else ()
        module = "/".join(filter(None, (*above, *dotted.split("."))))
        return sources.ending_in(f"{module}/{one.original}".lstrip("/")) + sources.ending_in(module)

    def implicit(self, path: str, sources: Sources) -> list[str]:
        return []

    def standard(self, name: str) -> Import | None:
        is_standard = name in sys.stdlib_module_names and name not in ("this", "antigravity")
        return Import(name, name, "", f"import {name}") if is_standard else None

    def is_of_itself(self, one: Import, path: str) -> bool:
        return "." in one.module and one.module.split(".")[-1] == PurePosixPath(path).stem

    def add(self, root: Node, code: bytes, new: Import) -> Edit:
        """Put it with the imports of its own module, or of the standard library, if the file opens with any."""
        present = [(one, one.node) for one in self.read(root) if one.node]
        edit = add_to_head(root, code, [node for _, node in present], new.text, PythonSyntax.gap, _PINNED)
        opening = [(one, node) for one, node in present if node.end_byte <= edit.start]
        kin = [node for one, node in opening if one.module == new.module and one.original not in ("", "*")]
        joins_names = any(len(node.children_by_field_name("name")) > 1 for _, node in opening)
        if kin and joins_names and new.text == f"from {new.module} import {new.name}":
            return add_to_list(kin[-1].children_by_field_name("name"), new.name)
        standard = [node for one, node in opening if _is_standard(one) and _is_standard(new)]
        if kin and (earlier := [node for node in kin if text_of(node).lower() < new.text.lower()]) != kin:
            return after_line_of(earlier[-1], code, f"\n{new.text}") if earlier else _above(kin[0], new.text)
        if kin or standard:
            return after_line_of((kin or standard)[-1], code, f"\n{new.text}")
        sections = [(section_of(one), node) for one, node in opening if not _PINNED.match(text_of(node))]
        if not sections or section_of(new) in dict(sections):
            return edit
        later = [node for section, node in sections if section > section_of(new)]
        return _above(later[0], f"{new.text}\n") if later else after_line_of(sections[-1][1], code, f"\n\n{new.text}")

    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        return []

    def exported(self, definition: str, name: str, code: bytes) -> str:
        return definition


def _above(statement: Node, text: str) -> Edit:
    return Edit(statement.start_byte, statement.start_byte, f"{text}\n")


def section_of(one: Import) -> int:
    """Sections are parted by a blank line: the standard library, the test framework, and the rest."""
    return 0 if _is_standard(one) else 1 if one.module == "pytest" else 2


def _is_standard(one: Import) -> bool:
    return one.module.partition(".")[0] in sys.stdlib_module_names - {"__future__"}


def _names_in(statement: Node) -> Iterator[Import]:
    module = text_of(statement.child_by_field_name("module_name"))
    if any(child.type == "wildcard_import" for child in statement.children):
        yield Import("*", module, "*", text_of(statement), statement)
    for part in statement.children_by_field_name("name"):
        original = text_of(part.child_by_field_name("name") or part)
        name = text_of(part.child_by_field_name("alias")) or original.split(".")[0]
        if module:
            yield Import(name, module, original, f"from {module} import {text_of(part)}", statement)
        else:
            yield Import(name, original, "", f"import {text_of(part)}", statement)
