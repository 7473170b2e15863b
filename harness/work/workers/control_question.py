"""Tell a weak model from a capable one that has met awkward code, by a question whose answer is known."""

import re

from harness.work.formats.base import Question

CODE = """\
def code(words, width):
    kept = [word[0] + word[-1] for word in words if len(word) != width]
    return "-".join(reversed(kept)) or "none"
"""
RESULTS = {
    'code(["red", "blue"], 5)': "be-rd",
    'code(["sun", "moon"], 3)': "mn",
    'code(["tea"], 3)': "none",
    'code(["north", "up"], 4)': "up-nh",
}
_ENOUGH = 3

QUESTION = Question(
    "control.py",
    f"```python\n{CODE}```",
    closing="What do these calls return? Write only `call == result`, one on each line.\n" + "\n".join(RESULTS),
    max_tokens=100,
)


def is_answered_by(reply: str) -> bool:
    given = dict(re.findall(r"""(code\(.*\)) *== *["'](.*?)["']""", reply))
    given = {call.replace("'", '"'): result for call, result in given.items()}
    return sum(given.get(call) == result for call, result in RESULTS.items()) >= _ENOUGH
