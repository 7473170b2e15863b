"""Make a check in JavaScript log its variables as it fails, and what it compared if it was given only a truth."""

import json
import re
from collections.abc import Sequence

from harness.languages.trees import Edit, Node, text_of, walk
from harness.languages.values import ValueLog, arguments_of, operands

_TAKES_A_TRUTH = re.compile(
    r"(t\.)?assert(\.ok)?\(|t\.(ok|true|false)\(|(?s:expect\(.*\)\.(toBe(Truthy|Falsy)\(|to(Be|Equal)\((true|false)\)))"
)
_LOGGING = (
    "try {{ if (typeof {value} !== 'function') process.getBuiltinModule('fs').appendFileSync({log}, '={number} ' + "
    "process.getBuiltinModule('util').inspect({value}, {{ depth: 4 }}).replace(/\\n */g, ' ') + '\\n'); "
    "}} catch (_) {{}} "
)


def watch(check: Node, variables: Sequence[str], log: ValueLog) -> list[Edit]:
    if check.type != "expression_statement":
        return []
    compared: list[Node] = []
    if _TAKES_A_TRUTH.match(text_of(check)):
        first_call = [node for node in walk(check) if node.start_byte == check.start_byte and arguments_of(node)][-1:]
        compared = [node for call in first_call for node in operands(arguments_of(call)[0])]
    # What was never evaluated has no entry, so reading it throws, and it is not logged.
    logged = {f"harnessSeen[{n}][0]": text_of(node) for n, node in enumerate(compared)} | {
        one: one for one in variables
    }
    if not logged:
        return []
    logging = "".join(
        _LOGGING.format(value=value, log=json.dumps(log.path), number=log.number(text, on_failure=True))
        for value, text in logged.items()
    )
    return [
        Edit(check.start_byte, check.start_byte, "{ const harnessSeen = []; try { "),
        *(
            Edit(one.start_byte, one.end_byte, f"(harnessSeen[{n}] = [{text_of(one)}])[0]")
            for n, one in enumerate(compared)
        ),
        Edit(check.end_byte, check.end_byte, f" }} catch (harnessError) {{ {logging}throw harnessError; }} }}"),
    ]
