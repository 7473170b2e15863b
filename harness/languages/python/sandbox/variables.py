"""Say what a failed test was given, and what the variables of its failing line held."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator, Mapping
from traceback import walk_tb
from types import FrameType, ModuleType, TracebackType

from .reporter import is_own

_MOST_VALUES = 12
_LONGEST_VALUE = 600
_LONGEST_STATEMENT = 10
_TOLD_WHOLE = 25
"""The runners shorten a value that is longer than this, when they say how a comparison failed."""


def described(trace: TracebackType | None, arguments: Mapping[str, object], compared: tuple[object, ...] = ()) -> str:
    """Return a paragraph with a line such as `size = 3` for each value, or nothing."""
    frames = list(walk_tb(trace))
    own = [(frame, line) for frame, line in frames if is_own(frame.f_code.co_filename)]
    values = dict(arguments)
    for frame, line in own:  # The test comes first, and then any helpers beside it.
        if frame.f_code.co_filename == own[0][0].f_code.co_filename:
            values.update(_variables(frame, line))
    texts = {name: _text(value) for name, value in list(values.items())[:_MOST_VALUES]}
    for asserting in (frame.f_locals for frame, _ in frames if frame.f_code.co_name == "assertEqual"):
        compared = (asserting.get("first"), asserting.get("second"))
    sides = {"the left side": _text(compared[0]), "the right side": _text(compared[1])} if compared else {}
    if any(len(text) > _TOLD_WHOLE for text in sides.values()):
        texts.update({name: text for name, text in sides.items() if text not in texts.values()})
    lines = "".join(f"{name} = {text}\n" for name, text in texts.items() if text)
    return f"{lines}\n" if lines else ""


def _variables(frame: FrameType, line: int) -> Iterator[tuple[str, object]]:
    statement, variables = "", frame.f_locals
    for number in range(line, line + _LONGEST_STATEMENT):
        statement += linecache.getline(frame.f_code.co_filename, number)
        if statement.count("(") <= statement.count(")"):
            break
    fields = getattr(variables.get("self"), "__dict__", {})
    for owner, name in re.findall(r"(?<![\w.'\"])(self\.)?(\w+)", statement):
        scope = fields if owner else variables
        if name in scope and name != "self" and not (callable(scope[name]) or isinstance(scope[name], ModuleType)):
            yield owner + name, scope[name]


def _text(value: object) -> str:
    try:
        text = re.sub(r"\n\s*", " ", repr(value))
    except BaseException:  # It runs the project's code, which may be what is broken.
        return ""
    if type(value).__repr__ is object.__repr__:
        return ""
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
