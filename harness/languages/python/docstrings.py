"""Tell a Python file's docs from its meaning. The examples that doctest runs are on the side of meaning."""

import ast
from collections.abc import Hashable, Iterator
from itertools import count

from harness.languages.language import EmbeddedTest
from harness.languages.python.syntax import PythonSyntax, is_docs, module_in
from harness.languages.trees import Node, is_comment, text_of, walk

_SCOPES = ("function_definition", "class_definition")


class _WithoutDocs(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node


def meaning(code: bytes) -> Hashable:
    if not (module := module_in(code)):
        return code
    shebang = code.partition(b"\n")[0].rstrip() if code.startswith(b"#!") else b""
    try:
        return shebang, ast.dump(_WithoutDocs().visit(module)), tuple(doctests(code).items())
    except (RecursionError, ValueError):  # It nests too deeply, or holds a number that is too long to print.
        return code


def doctests(code: bytes) -> dict[str, tuple[EmbeddedTest, ...]]:
    """Return each docstring's examples. The grammar reads them, as the project's Python may be newer than ours."""
    found: dict[str, tuple[EmbeddedTest, ...]] = {}
    for owner, literal in _docstrings(PythonSyntax().parse(code)) if b">>>" in code else ():
        if examples := _examples(literal):
            names = (owner if number == 1 else f"{owner}#{number}" for number in count(1))
            found[next(name for name in names if name not in found)] = examples
    return found


def _docstrings(root: Node) -> Iterator[tuple[str, Node]]:
    for node in walk(root, lambda node: node.type != "assignment"):
        if node.type == "assignment" and text_of(node.children[0]).startswith("__test__"):
            yield from (("__test__", part) for part in walk(node) if part.type == "string")
        elif body := node if node == root else node.child_by_field_name("body") if node.type in _SCOPES else None:
            first = next((child for child in body.named_children if not is_comment(child)), None)
            if first and is_docs(first):
                yield _qualified_name(node) or "<module>", first


def _qualified_name(node: Node | None) -> str:
    names = []
    while node:
        if node.type in _SCOPES:
            names.append(text_of(node.child_by_field_name("name")))
        node = node.parent
    return ".".join(reversed(names))


def _examples(literal: Node) -> tuple[EmbeddedTest, ...]:
    import doctest  # It loads pdb and unittest.

    source = (literal.text or b"").decode(errors="backslashreplace")
    if ">>>" not in source:
        return ()
    try:
        match module_in(source):
            case ast.Module(body=[ast.Expr(value=ast.Constant(value=str(text)))]):
                examples = doctest.DocTestParser().get_examples(text)
                return tuple(EmbeddedTest(one.source, one.want, tuple(sorted(one.options.items()))) for one in examples)
    except ValueError:
        pass
    return (EmbeddedTest(source, "", ()),)  # What doctest cannot read is held whole.
