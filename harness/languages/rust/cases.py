"""How tests are written for `cargo test`, and how they fail."""

import posixpath
import re
from collections.abc import Sequence

from harness.languages.cases import Cases, Place
from harness.languages.output import place_pattern, places_in, telling_lines
from harness.languages.rust import values
from harness.languages.rust.syntax import is_test_function
from harness.languages.trees import Edit, Node, text_of
from harness.languages.values import ValueLog

EXAMPLE = "The example:\n```rust\n{}```\n"
"""How the text of a failed doc test opens."""
_EXAMPLE = re.compile(r"(?ms)\AThe example:\n```rust\n(.*?)^```\n")
_LIBRARIES = r"^/rustc/|/(registry/src|git/checkouts|rustlib)/|/rustdoctest"
_PANIC = re.compile(r"(?m)^thread '.*' (?:\(\d+\) )?panicked at \S+:$")
_NOISE = (
    r"note: run with |Test executable failed|std(out|err):$|--> |\|$|error: aborting |For more information about"
    r"|Couldn't compile the test"
)
_TYPE = r"`&?(?:mut )?(?:\w+::)*(?P<owner>\w+)"


class RustCases(Cases):
    check = re.compile(r"(debug_)?assert")
    runner_names = ()
    contexts = ("for_expression", "match_expression", "if_expression")
    set_up_methods = ()
    affixes = re.compile(r"^tests?_|_tests?$")
    absences = (
        r"cannot find (?:function|type|struct[\w, ]*) `(?P<name>\w+)` in",
        r"no `(?P<name>\w+)` in (?:the root|`)",
        rf"no (?:method|(?:variant or |function or )?associated [\w ]+) named `(?P<name>\w+)` found for [\w ]+ {_TYPE}",
    )

    def is_test_function(self, name: str, node: Node) -> bool:
        return is_test_function(node)

    def title_at(self, node: Node) -> str | None:
        """A table of tests is often written as calls of a macro, each with the test's name first."""
        if node.type != "macro_invocation":
            return None
        around = node.parent
        if around and around.type == "expression_statement":
            around = around.parent
        first = node.children[-1].named_children[:1]
        is_an_item = around is not None and around.type in ("source_file", "declaration_list")
        return text_of(first[0]) if is_an_item and first and first[0].type == "identifier" else None

    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        if " - " in reported:  # It is a doc test.
            return 0
        *modules, last = reported.split("::")
        return 2 if name == last else name in modules  # `rstest` makes a module of each function.

    def fixture_files(self, test_path: str) -> list[str]:
        folder = posixpath.dirname(test_path)
        return [f"{folder}/{name}/mod.rs" for name in ("common", "support", "util", "utils")]

    def is_fixture(self, decorators: str) -> bool:
        return "fixture" in decorators

    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        return values.watch(check, variables, log)

    def places(self, output: str) -> list[Place]:
        if self.example(output):  # A line of an example is given as if it were one of the file's.
            output = re.sub(r"(?m)^ *--> .*", "", output)
        return places_in(output, place_pattern("rs"), _LIBRARIES)

    def arguments(self, output: str) -> list[str]:
        return []

    def example(self, output: str) -> str:
        return re.sub(r"(?m)^\s*#( |$)", "", found[1]).strip() if (found := _EXAMPLE.match(output)) else ""

    def complaint(self, output: str) -> list[str]:
        *printed, message = _PANIC.split(_EXAMPLE.sub("", output))
        # What the test printed comes last, since it is often long.
        return telling_lines("\n".join([message.split("\nstack backtrace:")[0], *printed]).split("\n"), _NOISE)
