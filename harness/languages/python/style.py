"""Write tests for pytest and unittest."""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from harness.languages.imports import Import
from harness.languages.python.imports import section_of
from harness.languages.python.mutations import PythonMutations
from harness.languages.python.syntax import PythonSyntax
from harness.languages.style import RECORDED, Call, Declaration, Example, Outcome, Style
from harness.languages.trees import Edit, Node, add_to_list, text_of, walk

_SINGLETONS = {"None": "assertIsNone({})", "True": "assertIs({}, True)", "False": "assertIs({}, False)"}
_COMPARISON = re.compile(r"\(.* ([=!<>]=|[<>]|in) .*\)")
_OPERATION = re.compile(r"\(\w+ [^\w\s]+ (?!.*\)\.).*\)")
_CLASS_OF_A_MODULE = re.compile(r"(?:^|(?<=[(\[ =]))(\w+)\.(\w+)(?=\()")
_PRINTS = re.compile(r"\bp?print\w*\(")
_LONG_FLOAT = re.compile(r"-?\d*\.\d{7,}(e-?\d+)?")
_INTROSPECTION = (
    r"\b(inspect|linecache|dis|platform|pkgutil)\.|getsource|get_source|__(file|code|doc|loader|spec|cached)__"
    r"""|\.pyc?["']|\bos\.(environ(?!\[.*\] *= )|getenv|name)|\bsys\.(platform|version|executable|path|modules)"""
    r"|\b(skip|skipif|skipIf|xfail|expectedFailure)\b"
)
_OPENS_A_BLOCK = ":\n\t"
"""`test` puts the file's own indentation for the tab."""
_LOOSER_THAN_EQUALS = ("comparison_operator", "boolean_operator", "not_operator", "conditional_expression")
_LOOPS = ("for_statement", "for_in_clause")
_BINARY = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*"}
_BINARY |= {"truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^"}
_OPERATORS = {
    **{f"__{name}__": f"({{}} {sign} {{}})" for name, sign in _BINARY.items()},
    **{f"__{name}__": f"{name}({{}})" for name in ("str", "len", "bool", "int", "float", "abs", "reversed")},
    "__iter__": "list({})",
    "__neg__": "-{}",
    "__contains__": "({1} in {0})",
    "__getitem__": "{}[{}]",
    "__setitem__": "{}[{}] = {}",
    "__delitem__": "del {}[{}]",
    "__call__": "{}({listed})",
}


def _definition(node: Node) -> Node:
    return node.child_by_field_name("definition") or node


def _name(node: Node) -> str:
    return text_of(_definition(node).child_by_field_name("name"))


def _is_test(node: Node) -> bool:
    return _definition(node).type == "function_definition" and _name(node).startswith("test")


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W", "_", name).strip("_").lower()


class PythonStyle(Style):
    mutations = PythonMutations()
    call_type = "call"
    makers = (call_type,)
    collections = ("list", "tuple", "set", "dictionary")
    row_makers = ("pytest.param(", "param(")
    pairs = ("pair", "assignment", "keyword_argument")
    truths = ("True", "False")
    has_keywords = True
    operators = _OPERATORS
    assertion = re.compile(r"(?m)^\s*(assert\b|(with (.+, )?)?(\w+\.)*(assert\w+|raises|warns)\()")
    expects_an_error = re.compile(r"[rR]aises")
    raising = re.compile(r"\braise +(?:\w+\.)*(\w+)")
    failed_assertion = re.compile(r"(?m)^(E +)?(assert |AssertionError|Failed: DID NOT)")
    misuse = re.compile(
        r"NameError|ImportError|ModuleNotFound|FileNotFound|Permission|OSError|NotImplemented|fixture '\w+' not found"
        r"|TypeError: .*(argument|not callable)|AttributeError: (module|type object)"
        # A literal was passed for an object, unless the name is one that Python 2 had.
        r"|'(str|bytes|int|float|bool|list|tuple|dict)' object has no attribute '(?!decode|encode|iter|has_key)"
    )
    missing_package = re.compile(r"ModuleNotFoundError: .*")
    introspection = re.compile(_INTROSPECTION)
    frameworks = {"pytest": "import pytest"}
    printers = ("print", "pprint")

    @cached_property
    def _is_unittest(self) -> bool:
        if "def test" not in self.example:  # Its classes may inherit all of their tests.
            return "TestCase" in self.example
        return self.example.count("self.assert") > len(re.findall(r"(?m)^\s+assert ", self.example))

    @cached_property
    def _has_classes(self) -> bool:
        methods, functions = (len(re.findall(rf"(?m)^{indent}def test", self.example)) for indent in (r"[ \t]+", ""))
        return self._is_unittest or methods > functions

    def tests_in(self, root: Node) -> Iterator[Declaration]:
        yield from (Declaration(_name(node), node) for node in root.named_children if _is_test(node))
        for group in self._classes(root):
            members = group.body.named_children if group.body else ()
            yield from (Declaration(_name(node), node, group.name) for node in members if _is_test(node))

    def groups_in(self, root: Node) -> Iterator[Declaration]:
        holders = {test.group for test in self.tests_in(root)} if self._has_classes else set()
        return (group for group in self._classes(root) if group.name in holders)

    def _classes(self, root: Node) -> Iterator[Declaration]:
        for node in root.named_children:
            if _definition(node).type == "class_definition":
                yield Declaration(_name(node), node, body=_definition(node).child_by_field_name("body"))

    def is_public(self, name: str, definition: Node, root: Node) -> bool:
        if definition.type == "import_from_statement":  # A module that uses a name has not imported it for others.
            below = text_of(root).partition(text_of(definition))[2]
            return bool(re.search(rf"""["']{name}["']""", text_of(root))) or not re.search(rf"\b{name}\b", below)
        return not name.startswith("_") or name.endswith("__")

    def examples(self, docs: str) -> Iterator[Example]:
        import doctest  # It loads pdb and unittest.

        setup, earlier = list[str](), list[str]()
        with suppress(ValueError):
            for example in doctest.DocTestParser().get_examples(docs):
                source, want = example.source.strip(), example.want.strip()
                if not want:
                    setup.append(source)
                elif not (example.options or _PRINTS.search(source) or "..." in want) and _is_literal(want):
                    yield Example(Call(source, tuple(setup)), want, tuple(earlier))
                if not (example.exc_msg or source.endswith("import *")):
                    earlier.append(source)

    def as_program(self, statements: str) -> str:
        return statements

    def header(self, source: Node) -> str:
        return "from __future__ import annotations\n" * ("from __future__ import annotations" in self.example)

    def can_import(self, path: str) -> bool:
        return (name := PurePosixPath(path).stem).isidentifier() and not keyword.iskeyword(name)

    def optional(self, imports: Iterable[Import], source: Node) -> Iterator[Import]:
        set_to_none = set(re.findall(r"(?m)^\s+(\w+) = None", text_of(source)))
        return (one for one in imports if one.name in set_to_none and not one.module.startswith("."))

    def reference(self, name: str, source: tuple[str, Node], test_path: str, module: str) -> tuple[str, str]:
        path = re.sub(r"^((.*?/)?src|lib)/|(/__init__)?\.py$", "", source[0])
        return name, f"from {module or path.replace('/', '.')} import {name}"

    def joined(self, present: Sequence[Import], new: Import) -> Edit | None:
        if not new.original:
            peers = (one for one in present if section_of(one) == section_of(new) and one.module != "__future__")
            first = next((one.node for one in peers if one.original or one.name > new.name), None)
            return (
                Edit(first.start_byte, first.start_byte, f"{new.text}\n")
                if first and not first.start_point.column
                else None
            )
        statements = {
            one.node for one in present if one.node and one.module == new.module and one.original not in ("", "*")
        }
        if len(statements) != 1 or new.name != new.original:  # With several, the file has one name to a line.
            return None
        return add_to_list(statements.pop().children_by_field_name("name"), new.name)

    def columns(self, node: Node) -> tuple[Sequence[str], Node] | None:
        names, table = map(node.child_by_field_name, ("left", "right")) if node.type in _LOOPS else (None, None)
        if node.type == "call" and text_of(node.children[0]).endswith("parametrize"):
            names, table, *_ = *node.children[-1].named_children, None, None
        return (re.findall(r"\w+", text_of(names)), table) if table else None

    def constructing(self, owner: str, arguments: str) -> str:
        return f"{owner}({arguments})"

    def making(self, variable: str, expression: str) -> str:
        return f"{variable} = {expression}"

    def test_name(self, subject: str, words: Sequence[str]) -> str:
        owner, _, member = subject.rpartition(".")
        is_in_its_class = self._has_classes and (owner or any(words[:1]))
        shown = (member if owner else "") if is_in_its_class else subject
        return "_".join(filter(None, ["test", *map(_snake, shown.split(".")), *map(_snake, words)]))

    def longer_name(self, name: str, words: str) -> str:
        return f"{name}_{_snake(words)}"

    def group_name(self, subject: str) -> str:
        title = "".join(word[:1].upper() + word[1:] for word in subject.partition(".")[0].split("_"))
        suffix = re.search(r"(?m)^class (?!Test)\w+?(Tests?|TestCase)\(", self.example)
        return "" if not self._has_classes else title + suffix[1] if suffix else f"Test{title}"

    def group(self, name: str, tests: str) -> str:
        base = re.search(r"(?m)^class \w+(\([\w.]*TestCase\)):", self.example)
        return f"class {name}{base[1] if base else '(unittest.TestCase)' * self._is_unittest}:\n{tests}"

    def test(self, name: str, body: Sequence[str], indent: str) -> str:
        lines = [line for statement in body for line in statement.replace(_OPENS_A_BLOCK, f":\n{indent}").split("\n")]
        return "\n".join([self._head(name, []), *(indent + line for line in lines)])

    def _head(self, name: str, parameters: Sequence[str]) -> str:
        is_typed = re.search(r"def test\w*\(.*\) *-> *None", self.example)
        return f"def {name}({', '.join([*['self'] * self._has_classes, *parameters])}){' -> None' * bool(is_typed)}:"

    def adapted(self, test: Declaration, code: str, name: str) -> str:
        def head(found: re.Match[str]) -> str:
            return self._head(name, [one.strip() for one in found[1].split(",") if one.strip() not in ("", "self")])

        code = re.sub(rf"def {test.name}\(([^()]*)\)( *-> *None)? *:", head, code, count=1)
        data = code.encode()
        for node in reversed(list(walk(PythonSyntax().parse(data)))):
            if sides := _compared(node):
                data = data[: node.start_byte] + self._equal(*sides).encode() + data[node.end_byte :]
        return data.decode()

    def recording(self, call: Call) -> list[str]:
        recorder = '__import__("harness_runner.record").record'
        return [*call.setup, f'raise AssertionError("{RECORDED}" + {recorder}.outcome(lambda: ({call.expression})))']

    def asserting(self, call: Call, outcome: Outcome) -> list[str]:
        expression = f"{outcome.reader}({_bare(call.expression)})" if outcome.reader else call.expression
        expression = self._requoted(expression)
        if outcome.error:
            raises = "self.assertRaises" if self._is_unittest else "pytest.raises"
            return [*call.setup, f"with {raises}({outcome.error}){_OPENS_A_BLOCK}{expression}"]
        value = _CLASS_OF_A_MODULE.sub(self._as_imported, outcome.values[0])
        if not _LONG_FLOAT.fullmatch(value):
            if _LONG_FLOAT.search(value) and value[0] not in "'\"":
                return []
            return [*call.setup, self._equal(expression, self._requoted(value))]
        rounded = f"{float(value):.9g}"  # The last digits may differ between machines.
        if self._is_unittest:
            return [*call.setup, f"self.assertAlmostEqual({expression}, {value})"]
        return [*call.setup, f"assert {expression} == pytest.approx({rounded})"]

    def _as_imported(self, found: re.Match[str]) -> str:
        """An object may print as `datetime.date(...)`, where the file takes single names from that module."""
        return found[2] if f"from {found[1]} import" in self.example else found[0]

    def _equal(self, actual: str, expected: str) -> str:
        actual = _as_an_operand(actual)
        if _COMPARISON.fullmatch(actual) and expected in self.truths:
            return self._holds(actual[1:-1], expected)
        if self._is_unittest:
            actual = _bare(actual)
            special = _SINGLETONS.get(expected)
            return f"self.{special.format(actual)}" if special else f"self.assertEqual({actual}, {expected})"
        return f"assert {actual} {'is' if expected in _SINGLETONS else '=='} {_as_an_operand(expected)}"

    def _holds(self, comparison: str, truth: str) -> str:
        if self._is_unittest:
            return f"self.assert{truth}({comparison})"
        return f"assert {comparison}" if truth == "True" else f"assert not ({comparison})"

    def _requoted(self, literal: str) -> str:
        prefers_double = self.example.count('"') > self.example.count("'")
        return literal.replace("'", '"') if prefers_double and not re.search(r"\"|\\'", literal) else literal


def _bare(expression: str) -> str:
    """Return an operation without the brackets around it."""
    return expression[1:-1] if _OPERATION.fullmatch(expression) else expression


def _as_an_operand(expression: str) -> str:
    """Without brackets, `a == b is True` would be a chain, and `a or b == c` would compare only `b`."""
    statements = PythonSyntax().parse(expression.encode()).named_children
    is_loose = any(part.type in _LOOSER_THAN_EQUALS for one in statements[:1] for part in one.named_children[:1])
    is_a_tuple = any(one.type == "expression_statement" and one.named_child_count > 1 for one in statements)
    return f"({expression})" if is_loose or is_a_tuple else expression


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return False
    return True


def _compared(node: Node) -> tuple[str, str] | None:
    """Return the two sides of `assert a == b`, or of `self.assertEqual(a, b)`."""
    inner = node.named_children[0] if node.named_child_count == 1 else None
    if inner is None or "\n" in text_of(node):
        return None
    sides: Sequence[Node] = ()
    if node.type == "assert_statement" and [one.type for one in inner.children[1:2]] == ["=="]:
        sides = inner.named_children
    elif node.type == "expression_statement" and text_of(inner.child_by_field_name("function")) == "self.assertEqual":
        sides = inner.children[-1].named_children
    return (text_of(sides[0]), text_of(sides[1])) if len(sides) == 2 else None
