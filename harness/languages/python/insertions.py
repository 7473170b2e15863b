"""Take only a docstring, or only annotations, from a model's reply. So the rest of the code cannot come to harm."""

import builtins
import inspect
import re
import typing
from collections import abc
from collections.abc import Sequence

from harness.errors import Unreadable
from harness.languages.imports import Import
from harness.languages.linting import Insertion
from harness.languages.python import signatures
from harness.languages.python.imports import PythonImports
from harness.languages.python.syntax import PythonSyntax
from harness.languages.trees import Edit, Node, add_to_head, is_comment, line_end, text_of, walk

_DOCSTRING = re.compile(r'''(?s)("""|\'\'\')(.*?)\1''')
_PINNED = re.compile("#")
_LONGEST_HEAD = 40
"""In lines."""


class Docstring(Insertion):
    rules = re.compile(r"D10[0-7]")
    file_rules = ("D100", "D104")
    request = "Write a docstring of one short sentence for {subject}. Reply with only the docstring, in triple quotes."
    is_about_types = False

    def edits(self, node: Node, code: bytes, reply: str) -> Sequence[Edit]:
        name = text_of(node.child_by_field_name("name"))
        head = re.search(rf"\b(def|class) {re.escape(name)}\b", reply)
        found = _DOCSTRING.search(reply, head.end() if head else 0) or _DOCSTRING.search(reply)
        text = inspect.cleandoc(found[2]).strip() if found else ""
        if not text or re.search(r'"""|"$|(?m:^(def|class) \w+[(:])', text):
            raise Unreadable("The reply holds no docstring in triple quotes.")
        opening = 'r"""' if "\\" in text else '"""'
        lines = f'{opening}{text}\n"""'.split("\n") if "\n" in text else [f'{opening}{text}"""']
        if not (body := node.child_by_field_name("body")):
            return [add_to_head(node, code, [], "\n".join(lines), "\n\n" if code.strip() else "\n", _PINNED)]
        colon = next(child for child in node.children if child.type == ":")
        first = next(child for child in body.named_children if not is_comment(child))
        is_one_line = first.start_point.row == colon.start_point.row
        indent = _indent_of(node, code) + PythonSyntax.indent if is_one_line else _indent_of(first, code)
        block = "".join(f"\n{indent}{line}".rstrip(" \t") for line in lines)
        if is_one_line:
            return [Edit(colon.end_byte, first.start_byte, f"{block}\n{indent}")]
        end = line_end(code, colon.end_byte)
        needs_a_gap = node.type == "class_definition" and not re.match(rb"\r?\n\s*\n", code[end:])
        return [Edit(end, end, block + ("\n" if needs_a_gap else ""))]


def _indent_of(node: Node, code: bytes) -> str:
    before = code[node.start_byte - node.start_point.column : node.start_byte]
    return before.removesuffix(before.lstrip()).decode()


class Signature(Insertion):
    rules = re.compile(r"ANN(00[1-3]|20[1-6])|no-untyped-def")
    file_rules = ()
    request = "Write the `def` line of {subject}, with the types of its parameters and result. Reply with only that."
    is_about_types = True

    def edits(self, node: Node, code: bytes, reply: str) -> Sequence[Edit]:
        name = text_of(node.child_by_field_name("name"))
        if node.type != "function_definition" or not (written := _head_in(reply, name)):
            raise Unreadable(f"The reply holds no `def {name}` with annotations.")
        root, imports = PythonSyntax().parse(code), PythonImports()
        new, edits, used = signatures.slots(written), [], set[str]()
        for key, slot in signatures.slots(node).items():
            if key in new and new[key].annotation and not slot.annotation and key not in PythonSyntax.self_names:
                annotation, end = " ".join(new[key].annotation.split()), slot.end_of_name
                used.update(re.findall(r"(?<![\w.])[A-Za-z_]\w*", annotation))
                annotation = f'"{annotation}"' if _looks_ahead(annotation, node, root) else annotation
                if slot.start_of_default:
                    edits.append(Edit(end, slot.start_of_default, f": {annotation} = "))
                else:
                    edits.append(Edit(end, end, f" -> {annotation}" if key == signatures.RETURN else f": {annotation}"))
        if not edits:
            raise Unreadable("The reply adds no annotation.")
        lacking = used - {one.name for one in imports.read(root)} - _defined_after(0, root) - vars(builtins).keys()
        needed = [one for name in sorted(lacking) if (one := _import_of(name, reply))]
        if needed:
            edits.append(imports.add(root, code, needed[0]._replace(text="\n".join(one.text for one in needed))))
        return edits


def _head_in(reply: str, name: str) -> Node | None:
    """Return the last head of that name which has an annotation. It need have no body, nor even its colon."""
    syntax = PythonSyntax()
    for start in reversed(list(re.finditer(rf"\bdef {re.escape(name)}\b", reply))):
        text = "\n".join(reply[start.start() :].split("\n")[:_LONGEST_HEAD])
        for end in re.finditer(r":|`|$", text, re.MULTILINE):
            if syntax.is_valid(code := f"{text[: end.start()]}: ...\n".encode(errors="replace")):
                function = syntax.parse(code).named_children[0]
                if any(slot.annotation for slot in signatures.slots(function).values()):
                    return function
                break
    return None


def _defined_after(offset: int, root: Node) -> set[str]:
    """Return the names that the top of a file binds with a statement that ends after an offset."""
    inside = ("module", "expression_statement", "decorated_definition")
    nodes = (node for node in walk(root, lambda node: node.type in inside) if node.end_byte > offset)
    return {text_of(node.child_by_field_name("name") or node.child_by_field_name("left")) for node in nodes}


def _looks_ahead(annotation: str, function: Node, root: Node) -> bool:
    """Return whether an annotation would be evaluated before a class that it names is there."""
    is_lazy = any(node.type == "future_import_statement" and "annotations" in text_of(node) for node in root.children)
    names_a_later_one = not _defined_after(function.start_byte, root).isdisjoint(re.findall(r"\w+", annotation))
    return names_a_later_one and not is_lazy and not re.search("[\"']", annotation)


def _import_of(name: str, reply: str) -> Import | None:
    """Return the import that the reply gives for a name, or else the one that it must have meant."""
    imports = PythonImports()
    lines = "\n".join(re.findall(r"(?m)^\s*((?:from [\w.]+ )?import [\w., ]+)$", reply))
    if offered := [one for one in imports.read(PythonSyntax().parse(lines.encode())) if one.name == name]:
        return offered[0]
    for module, names in (("collections.abc", abc.__all__), ("typing", typing.__all__), ("pathlib", ["Path"])):
        if name in names:
            return Import(name, module, name, f"from {module} import {name}")
    return imports.standard(name)
