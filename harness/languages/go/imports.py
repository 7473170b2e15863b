"""Read, resolve, add and remove Go's imports. An import's `text` is what follows the word `import`."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from harness.languages.imports import Import, Imports, Sources
from harness.languages.trees import Edit, Node, after_line_of, text_of, walk

_STANDARD = """bytes context encoding/json errors fmt io math math/big math/bits net/http net/http/httptest net/url
reflect regexp sort strconv strings testing time unicode unicode/utf8"""
_AROUND_IMPORTS = ("source_file", "import_declaration", "import_spec_list", "ERROR")


class GoImports(Imports):
    def read(self, root: Node, *, in_functions: bool = False) -> Iterator[Import]:
        for node in walk(root, lambda node: node.type in _AROUND_IMPORTS):
            if node.type == "import_spec":
                path = text_of(node.child_by_field_name("path"))[1:-1]
                name = text_of(node.child_by_field_name("name")) or re.sub(r"[/.]v\d+$", "", path).split("/")[-1]
                yield Import(name, path, "", text_of(node), node)

    def module_of(self, path: str) -> str:
        return posixpath.splitext(path)[0]

    def resolve(self, one: Import, path: str, sources: Sources) -> list[str]:
        parts = one.module.split("/")
        for skip in range(1, len(parts)):
            if package := _package("/".join(parts[skip:]), sources):
                return package
        lines = (sources.read("go.mod") or b"").decode(errors="replace").splitlines()
        module = next((line.split()[-1] for line in lines if line.startswith("module ")), "")
        return _package("", sources) if one.module == module else []

    def implicit(self, path: str, sources: Sources) -> list[str]:
        return _package(posixpath.dirname(path), sources)

    def standard(self, name: str) -> Import | None:
        paths = [path for path in _STANDARD.split() if path.split("/")[-1] == name]
        return Import(name, paths[0], "", f'"{paths[0]}"') if paths else None

    def is_of_itself(self, one: Import, path: str) -> bool:
        return False

    def add(self, root: Node, code: bytes, new: Import) -> Edit:
        present = [one.node for one in self.read(root) if one.node]
        listed = [node for node in present if node.parent and node.parent.type == "import_spec_list"]
        if later := next((node for node in listed if text_of(node) > new.text), None):
            return Edit(later.start_byte, later.start_byte, f"{new.text}\n\t")
        if listed:
            return after_line_of(listed[-1], code, f"\n\t{new.text}")
        head = [node for node in root.named_children if node.type in ("package_clause", "import_declaration")]
        gap = "\n" if present else "\n\n"
        return (
            after_line_of(head[-1], code, f"{gap}import {new.text}") if head else Edit(0, 0, f"import {new.text}\n\n")
        )

    def drop(self, unused: Iterable[Import], code: bytes) -> list[Edit]:
        return [_without_line(one.node, code) for one in unused if one.node]

    def exported(self, definition: str, name: str, code: bytes) -> str:
        return definition


def _package(folder: str, sources: Sources) -> list[str]:
    return [path for path in sources.in_folder(folder) if path.endswith(".go")]


def _without_line(spec: Node, code: bytes) -> Edit:
    node = spec.parent if spec.parent and spec.parent.type == "import_declaration" else spec
    return Edit(code.rfind(b"\n", 0, node.start_byte) + 1, code.find(b"\n", node.end_byte) + 1 or len(code), "")
