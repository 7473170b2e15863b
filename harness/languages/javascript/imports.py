"""Read, resolve and add imports, of ES modules and of CommonJS."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from harness.languages.imports import Import, Imports, Sources
from harness.languages.javascript.syntax import DIALECTS, ScriptSyntax, bound_by
from harness.languages.trees import Edit, Node, add_to_head, text_of, walk

_PINNED = re.compile(r"#!|require\([^()]*\);?$")
_WITHOUT_IMPORTS = ("expression_statement", "return_statement")


class ScriptImports(Imports):
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]:
        closed = _WITHOUT_IMPORTS if in_functions else (*_WITHOUT_IMPORTS, "statement_block")
        for node in walk(root, lambda node: node.type not in closed):
            if node.type in ("import_statement", "export_statement"):
                yield from _imported(node)
            elif node.type == "variable_declarator":
                yield from _required(node)

    def module_of(self, path: str) -> str:
        module = posixpath.splitext(path)[0]
        return posixpath.dirname(module) if posixpath.basename(module) == "index" else module

    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        if not one.module.startswith("."):  # It may be an alias, such as "@/lib/dates".
            return sources.ending_in(one.module.partition("/")[2]) if "/" in one.module else []
        wanted = posixpath.normpath(posixpath.join(posixpath.dirname(path), one.module))
        has_suffix = wanted.endswith(tuple(DIALECTS))
        wanted = self.module_of(wanted) if has_suffix else wanted.removesuffix("/index").removeprefix(".")
        return [path for path in sources.ending_in(wanted) if self.module_of(path) == wanted]

    def implicit(self, path: str, sources: Sources) -> list[str]:
        return []

    def standard(self, name: str) -> Import | None:
        return None

    def is_of_itself(self, one: Import, path: str) -> bool:
        return False

    def add(self, root: Node, code: bytes, new: Import) -> Edit:
        present = [one.node for one in self.read(root) if one.node]
        return add_to_head(root, code, present, new.text, ScriptSyntax.gap, _PINNED)

    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        return []

    def exported(self, definition: str, name: str, code: bytes) -> str:
        is_common_js = re.search(rb"\bmodule\.exports\b|^exports\.", code, re.MULTILINE)
        return f"{definition}\nmodule.exports.{name} = {name};" if is_common_js else f"export {definition}"


def _imported(node: Node) -> Iterator[Import]:
    if not (source := node.child_by_field_name("source")):
        return
    module = text_of(source)[1:-1]
    if node.type == "export_statement":
        yield Import("*", module, "*", text_of(node), node)
        return
    keyword = "import type" if any(child.type == "type" for child in node.children) else "import"
    tail = f"from {text_of(source)}{';' if text_of(node).endswith(';') else ''}"
    for part in walk(node, lambda part: part.type not in ("import_specifier", "namespace_import")):
        if part.type == "import_specifier":
            original = text_of(part.child_by_field_name("name"))
            name = text_of(part.child_by_field_name("alias")) or original
            yield Import(name, module, original, f"{keyword} {{ {text_of(part)} }} {tail}", node)
        elif part.type in ("identifier", "namespace_import"):
            yield Import(text_of(part).split()[-1], module, "", f"{keyword} {text_of(part)} {tail}", node)


def _required(node: Node) -> Iterator[Import]:
    value = text_of(node.child_by_field_name("value"))
    required = re.fullmatch(r"""require\(\s*["']([^"']+)["']\s*\)(?:\.([\w$]+))?""", value)
    if required and (target := node.child_by_field_name("name")):
        for name in bound_by(target):
            if required[2]:
                yield Import(name, required[1], required[2], text_of(node.parent), node.parent)
            elif target.type == "identifier" or not re.search(rf"[{{,]\s*{re.escape(name)}\s*[,}}]", text_of(target)):
                yield Import(name, required[1], "", text_of(node.parent), node.parent)
            else:
                yield Import(name, required[1], name, f"const {{ {name} }} = {required[0]};", node.parent)
