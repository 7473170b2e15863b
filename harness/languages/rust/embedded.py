"""The tests inside a source: the examples in its docs, and the code that is compiled only for tests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from harness.formats.text import lossy
from harness.languages.language import EmbeddedTest
from harness.languages.planted import PLANTED
from harness.languages.rust.doctests import examples_in, qualified_name
from harness.languages.rust.imports import imported_by
from harness.languages.rust.syntax import RustSyntax, attributes_of, is_item, squeezed
from harness.languages.trees import Node, text_of, walk

_SYNTAX = RustSyntax()
_ASKS_IF_TESTED = re.compile(r"(#\[cfg|(\w+::)?cfg!)(?=\().*[(,](doc)?test[,)]|#\[cfg_attr\(.*test.*path=")
# A macro of the same name, further up a file or in a parent module, would take the place of any of these.
_FAILING_CALLS = {"assert": "1 > 2", "assert_eq": "1, 2", "assert_ne": "1, 1", "panic": "", "unreachable": ""}
_FAILING_TESTS = "".join(f"    #[test] fn {name}() {{ {name}!({args}); }}\n" for name, args in _FAILING_CALLS.items())
PLANTED_MODULE = (
    f"\n#[cfg(test)]\n#[allow(warnings, unused)]\nmod zz_{PLANTED} {{\n    use super::*;\n{_FAILING_TESTS}}}\n"
)


def examples(code: bytes) -> Iterator[tuple[str, EmbeddedTest]]:
    for one in examples_in(".rs", lossy(code)):
        if not one.is_ignored:
            yield one.owner, EmbeddedTest(one.code, " ".join(one.tags), ())


def tests_in(code: bytes) -> dict[str, list[EmbeddedTest]]:
    found = defaultdict(list)
    root = _SYNTAX.parse(code)
    for owner, test in (*examples(code), *_test_code(root, _SYNTAX.is_test_code(root), [])):
        found[owner].append(test)
    # This is listed even if there is none, so that code cannot begin to do one thing in tests and another outside them.
    found["each `cfg(test)` among the code"] = [EmbeddedTest(" ".join(_switches(root)), "", (), is_example=False)]
    return found


def _switches(root: Node) -> Iterator[str]:
    """Yield each condition by which code that is not a test's asks whether it is being tested."""

    def is_code(node: Node) -> bool:
        is_in_a_module = node.parent is None or node.parent.type in ("source_file", "declaration_list")
        return not (is_in_a_module and _SYNTAX.is_test_code(node))

    for node in walk(root, is_code):
        if node.type in ("attribute_item", "macro_invocation") and _ASKS_IF_TESTED.match(text := squeezed(node)):
            subject: Node | None = node
            while subject and not is_item(subject):
                subject = subject.next_named_sibling
            if subject and is_code(subject):
                yield text


def _test_code(module: Node, is_for_tests: bool, outer: list[tuple[str, str]]) -> Iterator[tuple[str, EmbeddedTest]]:
    """Yield a module's test code item by item, so that tests can be added anywhere among them.

    With each item go the names that it takes from other test code. A new `fn add` in `mod tests` would hide the real
    one, and so counts as a change to each test that calls it.
    """
    items = [node for node in module.named_children if is_item(node) and node.type != "empty_statement"]
    own = [item for item in items if is_for_tests or _SYNTAX.is_test_code(item)]
    bindings = sorted([*outer, *(binding for item in own for binding in _bindings(item))])
    for item in items:
        body = item.child_by_field_name("body") if item.type in _SYNTAX.containers else None
        is_own = item in own
        if body and (item.type == "mod_item" or not is_own):
            yield from _test_code(body, is_own, bindings)
        elif is_own and (item.type != "use_declaration" or "*" in text_of(item)):
            source = " ".join(word for node in (*attributes_of(item), item) for word in _SYNTAX.normal_form(node))
            words = _free_words(item)
            taken = " ".join(meaning for name, meaning in bindings if name in words)
            yield _title(item), EmbeddedTest(source, taken, (), is_example=False)


def _bindings(item: Node) -> list[tuple[str, str]]:
    if item.type == "use_declaration":
        return [(one.name, one.text) for one in imported_by(item)]
    name = text_of(item.child_by_field_name("name"))
    return [(name, name)] if name else []


def _free_words(item: Node) -> set[str]:
    """Return the names that an item may take from its module: not its variables, and nothing after a dot."""
    tokens = [node for node in walk(item) if not node.child_count]
    variables = {text_of(node.child_by_field_name("pattern")) for node in walk(item) if node.type == "let_declaration"}
    called = {text_of(node) for node, after in pairwise(tokens) if after.type in ("(", "::", "!")}
    names = {text_of(node) for before, node in pairwise([item, *tokens]) if before.type not in (".", "::")}
    return names - (variables - called)


def _title(item: Node) -> str:
    if item.child_by_field_name("name"):
        return qualified_name(item)
    names = [text_of(node) for node in walk(item) if node.type in (*_SYNTAX.plain_names, "super")]
    return f"`{' '.join(names[:2])}` in {qualified_name(item.parent) or 'the file'}"
