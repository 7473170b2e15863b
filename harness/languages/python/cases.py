"""How tests are written for pytest and unittest, and how they fail."""

import re
from collections.abc import Sequence

from harness.languages.cases import Cases, Place
from harness.languages.output import place_pattern, places_in, telling_lines
from harness.languages.python import values
from harness.languages.trees import Edit, Node
from harness.languages.values import ValueLog

_PLACE = rf'File "([^"\n]+)", line (\d+)|{place_pattern("py")}'
_LIBRARIES = r"/(site-packages|dist-packages|lib/python[\d.]+)/"
_NOISE = r'Traceback |File "|\? |Use -v|Full diff'


class PythonCases(Cases):
    check = re.compile(r"(self\.)?assert|if (?!.*:=)|with .*[rR]aises")
    runner_names = ("self",)
    contexts = ("with_statement", "for_statement")
    set_up_methods = ("setUp", "setUpClass", "setup_method")
    describers = ("__repr__",)
    affixes = re.compile(r"^test_|_test$")
    absences = (
        r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
        r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'",
        r"(?<!module )'(?P<owner>\w+)'(?: object)? has no attribute '(?P<name>\w+)'",
        r"name '(?P<name>\w+)' is not defined",
    )

    def is_test_function(self, name: str, node: Node) -> bool:
        return name.startswith(("test", "Test"))

    def title_at(self, node: Node) -> str | None:
        return None

    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        words = set(re.findall(r"\w+", reported.partition("[")[0]))
        return 1 + words.issuperset(scope) if name in words else 0

    def fixture_files(self, test_path: str) -> list[str]:
        parts = test_path.split("/")
        return ["/".join([*parts[:depth], "conftest.py"]) for depth in range(len(parts))]

    def is_fixture(self, decorators: str) -> bool:
        return "fixture" in decorators

    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        return values.watch(check, output, log)

    def places(self, output: str) -> list[Place]:
        return places_in(output, _PLACE, _LIBRARIES)[::-1]

    def arguments(self, output: str) -> list[str]:
        head = output.split("\n\n", 1)[0].split("\n")
        return [line for line in head if re.match(r"(?!self )\w[\w. ]* = (?!<[^>]* at 0x\w+>$)", line)]

    def complaint(self, output: str) -> list[str]:
        lines = output.split("\n")
        if marked := [line[1:].strip() for line in lines if line.startswith("E  ")]:
            lines = marked
        elif frames := [row for row, line in enumerate(lines) if line.startswith('  File "')]:
            after = lines[frames[-1] + 1 :]
            lines = after[next((row for row, line in enumerate(after) if line[:1].strip()), len(after)) :]
        kept = telling_lines(lines, _NOISE)
        # The first line often gives both values whole. The diff that follows says it again, at length.
        compares = kept and re.match(r"(AssertionError: |assert ).* [!=]= ", kept[0])
        return kept[:1] if compares and not re.search(r"\.\.\.|chars\]", kept[0]) else kept
