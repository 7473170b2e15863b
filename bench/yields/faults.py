"""One-token faults to plant in real source code, chosen by a seed."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from harness.code.source import read_source
from harness.code.views import without_docs
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, walk

_SWAPS = [("<", "<="), (">", ">="), ("==", "!="), ("+", "-"), ("+=", "-="), ("*", "/"), ("and", "or"), ("&&", "||")]
_SWAPS += [("True", "False"), ("true", "false"), ("0", "1"), ("min", "max"), ("any", "all"), ("in", "not in")]
_OTHER = dict(_SWAPS) | {right: left for left, right in _SWAPS}


@dataclass(frozen=True)
class Fault:
    path: str
    definition: str
    line: int
    wrong: bytes
    """The whole file, with the fault in it."""


def faults(files: dict[str, bytes], seed: int, longest: int = 1000) -> Iterator[Fault]:
    """At most one for each function of up to `longest` lines, less its docs. The tests may not notice it."""
    chance = random.Random(seed)
    parsed = [read_source(path, data) for path, data in sorted(files.items())]
    functions = [(file, one) for file in parsed for one in file.definitions if one.kind is Kind.FUNCTION]
    chance.shuffle(functions)
    for file, function in functions:
        tokens = [node for node in walk(function.body or function.node) if not node.child_count]
        tokens = [node for node in tokens if node.text.decode() in _OTHER and "string" not in node.parent.type]
        if tokens and not function.is_local and without_docs(file, function).count("\n") < longest:
            token = chance.choice(tokens)
            wrong = file.edited([Edit(token.start_byte, token.end_byte, _OTHER[token.text.decode()])])
            if file.syntax.is_valid(wrong.code):
                yield Fault(file.path, function.full_name, token.start_point.row + 1, wrong.saved())
