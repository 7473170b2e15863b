"""Make a check in Python log what it compares. The runner itself tells the variables."""

import re

from harness.languages.trees import Edit, Node, text_of
from harness.languages.values import ValueLog, arguments_of, operands

_EXPLAINED_BY_PYTEST = re.compile(r"(?m)^E +(AssertionError: )?assert ")
_LOGGING = "(lambda value: print('={number}', *repr(value).splitlines(), file=open({log!a}, 'a')) or value)({code})"


def watch(check: Node, output: str, log: ValueLog) -> list[Edit]:
    if check.type == "assert_statement" and not _EXPLAINED_BY_PYTEST.search(output):
        conditions = check.named_children[:1]
    elif re.match(r"self\.assert(True|False|_)\(", text_of(check)):
        conditions = arguments_of(check.named_children[0])[:1]
    else:
        return []
    edits = []
    for node in (node for condition in conditions for node in operands(condition)):
        number = log.number(text_of(node), on_failure=False)
        edits.append(
            Edit(node.start_byte, node.end_byte, _LOGGING.format(number=number, log=log.path, code=text_of(node)))
        )
    return edits
