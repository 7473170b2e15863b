"""How tests are written for `go test`, and how they fail."""

import re
from collections.abc import Sequence

from harness.languages.cases import Cases, Place
from harness.languages.go import values
from harness.languages.output import place_pattern, places_in, telling_lines
from harness.languages.trees import Edit, Node
from harness.languages.values import ValueLog

_LIBRARIES = r"/(pkg/mod|src/(runtime|testing))/"
_NOISE = r"exit status|\? |\[signal|# \S+( \[.*\])?$"


class GoCases(Cases):
    check = re.compile(r"assert|if (?!.*:=)")
    runner_names = ("t",)
    contexts = ("for_statement",)
    set_up_methods = ()
    affixes = re.compile(r"_test$")
    absences = (
        r"undefined: (?:\w+\.)?(?P<name>\w+)",
        r"type \*?(?:\w+\.)?(?P<owner>\w+) has no field or method (?P<name>\w+)",
    )

    def is_test_function(self, name: str, node: Node) -> bool:
        return name.startswith(("Test", "test", "Example", "Fuzz"))

    def title_at(self, node: Node) -> str | None:
        return None

    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        return name in re.findall(r"\w+", reported)

    def fixture_files(self, test_path: str) -> list[str]:
        return []

    def is_fixture(self, decorators: str) -> bool:
        return False

    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        return values.watch(check, variables, log)

    def places(self, output: str) -> list[Place]:
        return places_in(output, place_pattern("go"), _LIBRARIES)

    def arguments(self, output: str) -> list[str]:
        return []

    def complaint(self, output: str) -> list[str]:
        before_stacks = re.split(r"\n\s*goroutine \d+", output)[0]
        lines = telling_lines(before_stacks.split("\n"), _NOISE)
        return list(dict.fromkeys(filter(None, (re.sub(r"^\w+_test\.go:\d+:( |$)", "", line) for line in lines))))
