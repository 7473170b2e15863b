"""Make an `if` around a report that gives no value, such as `t.Fail()`, log what it compared."""

import json
import re
from collections.abc import Sequence

from harness.languages.trees import Edit, Node, root_of, text_of
from harness.languages.values import ValueLog, is_a_call, operands

_BARE_REPORT = re.compile(r'\w+\.(Fail|FailNow|Errorf?|Fatalf?)\(\s*("([^"\\]|\\.)*"|`[^`]*`)?\s*\)')
_IMPORTS = '; import (harnessFormat "fmt"; harnessSystem "os")'
_RUNTIME = """
func harnessValue(number int, value interface{{}}) {{
	if log, err := harnessSystem.OpenFile({log}, harnessSystem.O_WRONLY|harnessSystem.O_APPEND, 0); err == nil {{
		harnessFormat.Fprintf(log, "=%d %#v\\n", number, value)
		log.Close()
	}}
}}
"""


def watch(check: Node, variables: Sequence[str], log: ValueLog) -> list[Edit]:
    condition, body = check.child_by_field_name("condition"), check.child_by_field_name("consequence")
    if not (condition and body and _BARE_REPORT.search(text_of(body))):
        return []
    # A call must be made once, so it moves ahead of the condition. Where that could change the order, it is left.
    can_move = not (check.child_by_field_name("initializer") or re.search(r"&&|\|\|", text_of(condition)))
    calls = {f"harnessValue{n}": node for n, node in enumerate(operands(condition)) if can_move and is_a_call(node)}
    logged = {**{name: text_of(node) for name, node in calls.items()}, **{name: name for name in variables}}
    if not logged:
        return []
    root = root_of(check)
    package = next(node for node in root.children if node.type == "package_clause")
    moved = f"{', '.join(calls)} := {', '.join(map(text_of, calls.values()))}; " if calls else ""
    logging = "".join(f"harnessValue({log.number(text, on_failure=True)}, {name}); " for name, text in logged.items())
    return [
        Edit(package.end_byte, package.end_byte, _IMPORTS),
        Edit(condition.start_byte, condition.start_byte, moved),
        *(Edit(node.start_byte, node.end_byte, name) for name, node in calls.items()),
        Edit(body.start_byte + 1, body.start_byte + 1, logging),
        Edit(root.end_byte, root.end_byte, _RUNTIME.format(log=json.dumps(log.path))),
    ]
