"""Write tests for Vitest, Jest, Mocha and `node --test`."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from harness.languages.imports import Import
from harness.languages.javascript.mutations import ScriptMutations
from harness.languages.javascript.syntax import assigned_to
from harness.languages.style import RECORDED, Call, Declaration, Example, Outcome, Style
from harness.languages.trees import Edit, Node, add_to_list, text_of, walk

_RECORDER = Path(__file__).with_name("sandbox") / "record.cjs"
_ASSERTIONS = ("ok", "equal", "strictEqual", "deepEqual", "deepStrictEqual", "throws", "rejects")
CHAI_EXPECTATION = re.compile(r"\bexpect\(.*\)\s*\.(not\.)?to\.")
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LITERAL = rf"{_STRING}|-?\d+(?:\.\d+)?|true|false|null|undefined"
_PRIMITIVE = r"['\"`].*|[\w.+-]+"
_EXAMPLE = re.compile(rf"(?m)^\s*([\w.]+\(.*\));?\s*// *(?:=>|->|[Rr]eturns:?)? *({_LITERAL});?$")
_INTROSPECTION = (
    r"\breadFile|\bimport\.meta|__(dir|file)name|\bprocess\.(env(?!\.\w+ = )|platform|version|arch)|\bos\.\w+\("
    r"|\bFunction\.prototype|\.(skip|only|todo|fails|failing)\b|Snapshot\(|(toThrow|\.to\.throw)\(\)"
)


def _declared(node: Node, callers: str) -> Declaration | None:
    """Return what a statement such as `it("title", () => {})` declares."""
    call = node.children[0] if node.type == "expression_statement" else None
    if not (call and call.type == "call_expression" and re.match(rf"({callers})\b", text_of(call.children[0]))):
        return None
    arguments = call.children[-1].named_children
    if len(arguments) < 2 or arguments[0].type not in ("string", "template_string"):
        return None
    return Declaration(text_of(arguments[0])[1:-1], node, body=arguments[-1].child_by_field_name("body"))


def _is_outside_tests(node: Node) -> bool:
    return _declared(node, "it|test") is None


def _is_exported(name: str, root: Node) -> bool:
    ways = (
        r"exports\.NAME\b|exports *= *NAME\b|\bNAME *= *(module\.)?exports *=|(exports *=|export) *\{[^}]*\bNAME\b"
        r"|export (default )?((async )?function\*? |const |class )?NAME\b"
    )
    return bool(re.search(ways.replace("NAME", re.escape(name)), text_of(root)))


class ScriptStyle(Style):
    mutations = ScriptMutations()
    call_type = "call_expression"
    makers = (call_type, "new_expression")
    collections = ("array", "object")
    row_makers = ()
    pairs = ("pair", "variable_declarator")
    truths = ("true", "false")
    has_keywords = False
    operators = {}
    assertion = re.compile(
        rf"\b(expect|assume)\(|\bshould[.(]|\bassert(\.\w+)*\(|(?<![\w.])({'|'.join(_ASSERTIONS)})\("
    )
    expects_an_error = re.compile(r"toThrow|\.throw\(|\b(throws|rejects|rejectedWith)\b")
    raising = re.compile(r"\bthrow (?:new )?(\w+)")
    failed_assertion = re.compile(r"AssertionError|ERR_ASSERTION|\bexpect\(received|Expected values|\bexpected .* to ")
    misuse = re.compile(r"ReferenceError|Cannot find|ENOENT|is not a (function|constructor)|is not defined")
    missing_package = re.compile(r"Cannot find (module|package) .*")
    introspection = re.compile(_INTROSPECTION)
    frameworks = {name: f"import {{ {name} }} from 'node:assert'" for name in _ASSERTIONS}
    printers = ("console.log",)

    def _commonest(self, pattern: str, default: str) -> str:
        found = Counter(re.findall(pattern, self.example))
        return max(found, key=found.__getitem__, default=default)

    @cached_property
    def _end(self) -> str:
        return self._commonest(r"(?m)\)(;?)$", ";")

    @cached_property
    def _binder(self) -> str:
        return self._commonest(r"(?m)^\s*(const|var) ", "const")

    def _quoted(self, text: str) -> str:
        return self._requoted(json.dumps(text, ensure_ascii=False))

    def _requoted(self, literal: str) -> str:
        prefers_single = self._commonest(r"""\((['"])""", '"') == "'"
        return literal.replace('"', "'") if prefers_single and not re.search(r"""'|\\\"""", literal) else literal

    def tests_in(self, root: Node) -> Iterator[Declaration]:
        groups = list(self.groups_in(root))
        for node in walk(root, _is_outside_tests):
            if test := _declared(node, "it|test"):
                around = (one.name for one in groups if one.node.start_byte < node.start_byte < one.node.end_byte)
                yield test._replace(group=["", *around][-1])

    def groups_in(self, root: Node) -> Iterator[Declaration]:
        return (one for node in walk(root, _is_outside_tests) if (one := _declared(node, "describe|context|suite")))

    def is_public(self, name: str, definition: Node, root: Node) -> bool:
        if definition.parent and definition.parent.type == "class_body":
            return not re.match(r"(private|protected) |(\w+ )*[_#]", text_of(definition))
        if holder := self.holder_of(definition):
            return not name.startswith("_") and _is_exported(holder.partition(".")[0], root)
        return text_of(definition).startswith("export") or _is_exported(name, root)

    def holder_of(self, definition: Node) -> str:
        return assigned_to(definition).removesuffix(".prototype")

    def examples(self, docs: str) -> Iterator[Example]:
        return (Example(Call(expression), want) for expression, want in _EXAMPLE.findall(docs))

    def as_program(self, statements: str) -> str:
        return statements

    def header(self, source: Node) -> str:
        return "".join(re.findall(r"""(?m)\A['"]use strict['"];?\n""", self.example))

    def reference(self, name: str, source: tuple[str, Node], test_path: str, module: str) -> tuple[str, str]:
        path, code = source[0], text_of(source[1])
        stem, suffix = posixpath.splitext(posixpath.relpath(path, posixpath.dirname(test_path) or "."))
        written_suffix = self._commonest(r"""['"]\.\.?/[^'"]*?(\.[cm]?[jt]sx?|)['"]""", suffix)
        relative = f"{'' if stem.startswith('.') else './'}{stem}{written_suffix}"
        is_default = re.search(rf"(export default (async )?(function\*? |class )?|module\.exports = ){name}\b", code)
        names, target = name if is_default else f"{{ {name} }}", self._quoted(module or relative)
        if re.search(r"(?m)^import ", self.example):
            return name, f"import {names} from {target}{self._end}"
        if self._binder == "var" and not is_default:  # Such a project's linter may know no destructuring.
            return name, f"var {name} = require({target}).{name}{self._end}"
        return name, f"{self._binder} {names} = require({target}){self._end}"

    def joined(self, present: Sequence[Import], new: Import) -> Edit | None:
        alike = (one for one in present if one.module == new.module and not one.text.startswith("import type"))
        parts = (part for one in alike if one.node for part in walk(one.node))
        names = next((part.named_children for part in parts if part.type in ("named_imports", "object_pattern")), None)
        return add_to_list(names, new.name) if names and new.name == new.original else None

    def columns(self, node: Node) -> tuple[Sequence[str], Node] | None:
        names, table = map(node.child_by_field_name, ("left", "right"))
        if node.type == "call_expression" and re.search(r"\.forEach$|^\w+\.each\(", text_of(node.children[0])):
            callback, table = node.children[-1].named_children[-1:], node.children[0]
            names = callback[0].named_children[0] if callback and callback[0].named_children else None
        elif node.type != "for_in_statement":
            return None
        is_by_key = "{" in text_of(names)
        return (re.findall(r"(?<!: )\b\w+", text_of(names)), table) if names and table and not is_by_key else None

    def constructing(self, owner: str, arguments: str) -> str:
        return f"new {owner}({arguments})"

    def making(self, variable: str, expression: str) -> str:
        return f"{self._binder} {variable} = {expression}"

    def test_name(self, subject: str, words: Sequence[str]) -> str:
        shown = subject.partition(".")[2] if self.group_name(subject) else subject
        return " ".join(filter(None, [shown if shown or any(words[:1]) else subject, *words]))

    def group_name(self, subject: str) -> str:
        return subject.partition(".")[0] if re.search(r"(?m)^describe\(", self.example) else ""

    def group(self, name: str, tests: str) -> str:
        return f"describe({self._quoted(name)}, {self._callback()}\n{tests}\n}}){self._end}"

    def _callback(self, parameter: str = "") -> str:
        """Return how the function of a test or a group begins."""
        keyword = self._commonest(r"""(?m)^\s*(?:it|test)\(.*['"`], (?:async )?(function ?|)\(""", "")
        return f"{keyword}({parameter}) {{" if keyword else f"({parameter}) => {{"

    @cached_property
    def _declarer(self) -> str:
        imported = self._commonest(r"(?m)^(?:import|const) \{[^}]*\b(it|test)\b", "test")
        return self._commonest(r"(?m)^\s*(it|test)[(.]", imported)

    def test(self, name: str, body: Sequence[str], indent: str) -> str:
        waits = "async " * any(re.search(r"\bawait\b", statement) for statement in body)
        context = "t" * any("t.assert." in statement for statement in body)
        ended = (one if one.endswith((";", "{")) else one + self._end for one in body)
        lines = [indent + line for statement in ended for line in statement.split("\n")]
        opening = f"{self._declarer}({self._quoted(name)}, {waits}{self._callback(context)}"
        return "\n".join([opening, *lines, f"}}){self._end}"])

    def adapted(self, test: Declaration, code: str, name: str) -> str:
        code = re.sub(r"^(it|test)\b", self._declarer, code)
        return code if name == test.name else code.replace(test.name, name, 1)

    def recording(self, call: Call) -> list[str]:
        recorder = " ".join(line.strip() for line in _RECORDER.read_text().splitlines() if not line.startswith("//"))
        outcome = f"await ({recorder})(() => ({call.expression}))"
        return [*call.setup, f"// @ts-ignore\nthrow new Error('{RECORDED}' + {outcome})"]

    def asserting(self, call: Call, outcome: Outcome) -> list[str]:
        return [*call.setup, self._raises(call, outcome) if outcome.error else self._gives(call, outcome)]

    @cached_property
    def _uses_expect(self) -> bool:
        return 2 * self.example.count("expect(") >= len(self.assertion.findall(self.example))

    @cached_property
    def _uses_chai(self) -> bool:
        return bool(CHAI_EXPECTATION.search(self.example))

    @cached_property
    def _asserter(self) -> str:
        """Return what stands before an assertion's name, which is nothing if it is imported by itself."""
        names = "|".join(_ASSERTIONS)
        # A helper of the file's own may have an assertion's name, and mean something else by it.
        is_shadowed = re.search(rf"\b(function|const|let|var) ({names})\b(?! = (require|assert)\b)", self.example)
        bare = "" if is_shadowed else "|"
        return self._commonest(rf"(?<![\w.])((?:t\.)?assert\.{bare})(?:{names})\(", "assert.")

    def _raises(self, call: Call, outcome: Outcome) -> str:
        expression, is_awaited = call.expression, bool(outcome.reader)
        kind = "" if outcome.error == "Error" else outcome.error
        if self._uses_expect:
            subject = f"await expect({expression}).rejects" if is_awaited else f"expect(() => {expression})"
            return f"{subject}.{'to.throw' if self._uses_chai else 'toThrow'}({kind or self._quoted(outcome.message)})"
        wanted = kind or f"{{ message: {self._quoted(outcome.message)} }}"
        return (
            f"await {self._asserter}rejects({expression}, {wanted})"
            if is_awaited
            else f"{self._asserter}throws(() => {expression}, {wanted})"
        )

    def _gives(self, call: Call, outcome: Outcome) -> str:
        actual, value = f"{outcome.reader} {call.expression}".strip(), self._requoted(outcome.values[0])
        is_deep = not re.fullmatch(_PRIMITIVE, value)
        if self._uses_expect:
            matchers = ("to.equal", "to.deep.equal") if self._uses_chai else ("toBe", "toEqual")
            return f"expect({actual}).{matchers[is_deep]}({value})"
        is_strict_already = re.search(r"assert/strict|assert['\"]\)\.strict|strict as assert", self.example)
        names = (
            ("equal", "deepEqual")
            if is_strict_already or (not self._asserter and "strictEqual" not in self.example)
            else ("strictEqual", "deepStrictEqual")
        )
        return f"{self._asserter}{names[is_deep]}({actual}, {value})"
