"""How tests are written for `node --test`, Jest, Vitest and Mocha, and how they fail."""

import re
from collections.abc import Sequence

from harness.languages.cases import Cases, Place
from harness.languages.javascript import values
from harness.languages.output import place_pattern, places_in, telling_lines
from harness.languages.trees import Edit, Node, text_of
from harness.languages.values import ValueLog

_NOISE = r"at .*:\d+|❯ "
_FILLED_IN = re.compile(r"%[sdifjoOp#$]|\$\w+(?:\.\w+)*")
"""`it.each` puts the values of a row in these places of a title."""
_HOOK = re.compile(r"(\w+\.)?before(Each|All)?\(")


class ScriptCases(Cases):
    check = re.compile(r"assert|expect\(|if ")
    runner_names = ("t",)
    contexts = ("for_statement",)
    set_up_methods = ()
    affixes = re.compile(r"^test_|_test$|\.(test|spec)$")
    absences = (
        r"(?:provide an export named|Named export) '(?P<name>\w+)'",
        r"\b(?P<name>\w+)\)? is not a (?:function|constructor)",
    )

    def is_test_function(self, name: str, node: Node) -> bool:
        return False

    def title_at(self, node: Node) -> str | None:
        if node.type != "call_expression" or not re.match(r"(t\.)?(test|it)\b", text_of(node.children[0])):
            return None
        title = next(iter(node.children[-1].named_children), None)
        return text_of(title)[1:-1] if title and title.type in ("string", "template_string") else None

    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        if reported.endswith(name):
            return 1 + len(name)
        words = _FILLED_IN.split(name)
        is_a_row = len(words) > 1 and re.search(".*".join(map(re.escape, words)) + r"\Z", reported, re.DOTALL)
        return len("".join(words).strip()) if is_a_row else 0

    def fixture_files(self, test_path: str) -> list[str]:
        return []

    def is_fixture(self, decorators: str) -> bool:
        return False

    def hooks_around(self, test: Node) -> list[Node]:
        hooks: list[Node] = []
        around = test.parent
        while around:
            hooks += (one for one in around.named_children if _HOOK.match(text_of(one)))
            around = around.parent
        return hooks

    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        return values.watch(check, variables, log)

    def places(self, output: str) -> list[Place]:
        return places_in(output, place_pattern("[cm]?[jt]sx?"), "/node_modules/")

    def arguments(self, output: str) -> list[str]:
        return []

    def complaint(self, output: str) -> list[str]:
        kept = telling_lines(output.split("\n"), _NOISE)
        gives_both_values = kept and re.match(r"AssertionError: .* [!=]= ", kept[0]) and "..." not in kept[0]
        return kept[:1] if gives_both_values else kept
