"""One call of a function: how it reads, the calls near to it, and what it does."""

from __future__ import annotations

import asyncio
import errno
import inspect
import os
import random
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from os import _exit
from time import process_time
from types import CodeType, FrameType
from typing import Any

from .describe import MOST_ITEMS, described
from .variations import Stream, near

_CPU_SECONDS, WAITING_SECONDS = 0.5, 3
_LONGEST_ARGUMENT, _LONGEST_RESULT = 120, 2000
_HAS_EFFECTS = re.compile(
    r"os\.(remove|rename|rmdir|mkdir|truncate|chmod|(sym)?link|kill|system|exec|fork|posix_spawn)"
    r"|subprocess\.|shutil\.|socket\.(connect|bind|send|get)|sqlite3\.connect"
)

Entry = Any
"""The fields of an `Observation`."""
WATCHED: set[CodeType] = set()


class _Hang(BaseException):
    pass


def _interrupt(*_: object) -> None:
    raise _Hang


def _refuse_effects(event: str, arguments: Any) -> None:
    """A made-up argument must not spoil what the tests go on to use."""
    if _HAS_EFFECTS.match(event) or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        _exit(0)


class Call:
    def __init__(self, function: Any, name: str, arguments: dict[Any, Any]) -> None:
        """`arguments` are by position or by keyword."""
        self._function, self.name, self._arguments = function, name, arguments
        self._is_a_method = 0 in arguments and function.__code__.co_varnames[:1] in (("self",), ("cls",))

    def __str__(self) -> str:
        texts = [
            ("" if isinstance(key, int) else f"{key}=") + _cut(described(value), _LONGEST_ARGUMENT)
            for key, value in self._arguments.items()
        ]
        owner, _, name = self.name.rpartition(".")
        if not self._is_a_method:
            return f"{self.name}({', '.join(texts)})"
        return f"{owner if name == '__init__' else f'{texts[0]}.{name}'}({', '.join(texts[1:])})"

    def _with(self, changes: dict[Any, Any]) -> Call:
        return Call(self._function, self.name, {**self._arguments, **changes})

    def with_streams(self) -> Call:
        """Read each short iterator that is built in. A long one is left as good as it was."""
        changes: dict[Any, Any] = {}
        for key, value in self._arguments.items():
            if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
                head = Stream(islice(value, MOST_ITEMS))
                changes[key] = head if len(head) < MOST_ITEMS else chain(head, value)
        return self._with(changes)

    def variations(self, literals: Sequence[Any]) -> Iterator[tuple[str, Call]]:
        """Yield calls that each differ in one argument, with a label for how. The arguments take turns."""
        positional = sum(isinstance(key, int) for key in self._arguments)
        unpassed = list(inspect.signature(self._function).parameters.values())[positional:]
        defaults = {one.name: one.default for one in unpassed if type(one.default) in (bool, int, float, str)}
        rows = []
        for key, value in list({**self._arguments, **defaults, **self._arguments}.items())[self._is_a_method :]:
            others = [*near(value, literals)] if len(described(value)) <= _LONGEST_ARGUMENT else []
            others[1:1] = [None] * bool(others and None in literals)
            rows.append([(f"{key}:{number}", self._with({key: other})) for number, other in enumerate(others)])
        return filter(None, chain.from_iterable(zip_longest(*rows)))

    def outcome(self) -> Entry:
        """Make the call, and return how it ended and which lines of the watched functions it ran."""
        lines: set[int] = set()

        def trace(frame: FrameType, event: str, _: object) -> Any:
            if frame.f_code not in WATCHED:
                return None
            lines.add(frame.f_lineno)
            return trace

        random.seed(0)
        signal.alarm(WAITING_SECONDS)
        signal.signal(signal.SIGPROF, _interrupt)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        sys.addaudithook(_refuse_effects)
        sys.settrace(trace)
        began = process_time()
        try:
            ending, text = "returns", self._result()
        except _Hang:
            return {"ending": "hangs", "text": f"(stopped after {_CPU_SECONDS} seconds)", "lines": []}
        except (Exception, SystemExit) as error:
            if getattr(error, "errno", None) == errno.EBADF:  # The fork has closed the test's files.
                return None
            ending, text = "raises", f"{type(error).__name__}: {error}".rstrip(": ")
        is_nearly_a_hang = process_time() - began > _CPU_SECONDS / 5
        return not is_nearly_a_hang and {"ending": ending, "text": _cut(text, _LONGEST_RESULT), "lines": sorted(lines)}

    def _result(self) -> str:
        """Describe what the call returns, and what it does to its arguments."""
        before = list(map(described, self._arguments.values()))
        given = {key: iter(value) if type(value) is Stream else value for key, value in self._arguments.items()}
        positional = [given.pop(key) for key in list(given) if isinstance(key, int)]
        value = self._function(*positional, **given)
        if self.name.endswith(".__init__"):
            return described(self._arguments[0])
        result = described(asyncio.run(value) if inspect.iscoroutine(value) else value, reads=True)
        changed = [text for index, text in enumerate(map(described, self._arguments.values())) if text != before[index]]
        return f"{result}, and leaves {', '.join(changed)}" if changed else result


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
