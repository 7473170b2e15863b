"""Log what a function does with the arguments that the tests give it, and with others near to them.

Each call is made in a fork, so it has the test's own objects, cannot disturb the test, and can be ended if it hangs.
"""

from __future__ import annotations

import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, wraps
from io import StringIO
from itertools import chain, islice
from json import dumps, loads
from os import _exit, close, closerange, fork, pipe, read, waitpid, write
from time import monotonic
from typing import Any

from .calls import WAITING_SECONDS, WATCHED, Call, Entry
from .reporter import Reporter

_LOG = os.open(os.environ["HARNESS_WATCH_LOG"], os.O_WRONLY | os.O_APPEND)
_MENDED = set(loads(os.environ["HARNESS_MENDED"]))
_SECONDS = 3
"""For the calls of the mended tests, and as much again for those of the others."""
_MOST_INPUTS = 250
_CALLS, _VARIED_CALLS, _VARIATIONS, _MOST_HANGS = 30, 3, 40, 2

_is_a_fork = False
_calls: Counter[tuple[str, str]] = Counter()
_seconds = {True: 0.0, False: 0.0}
_inputs: dict[bool, set[str]] = {True: set(), False: set()}


def watch(name: str, literals: Sequence[Any]) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        WATCHED.add(function.__code__)
        is_private = re.search(r"\b_\w*[^_]$", name)

        @wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            if not _is_a_fork:
                # A helper may count on its caller for what it is given, so it is the caller's input that is varied.
                may_vary = not (is_private and sys._getframe(1).f_code in WATCHED)
                _observe(Call(function, name, {**dict(enumerate(args)), **kwargs}), literals, may_vary)
            return function(*args, **kwargs)

        return watched

    return decorate


def _observe(call: Call, literals: Sequence[Any], may_vary: bool) -> None:
    test = Reporter.running
    is_mended, began = test in _MENDED, monotonic()
    _calls[test, call.name] += 1
    number, known = _calls[test, call.name], _inputs[is_mended]
    has_room = len(known) < _MOST_INPUTS
    if _seconds[is_mended] > _SECONDS or not (is_mended or (has_room and number <= _CALLS)):
        return
    variations = _VARIATIONS if may_vary and has_room and number <= _VARIED_CALLS else 0
    entries = _in_a_fork(partial(_try_out, call, literals, variations, known, began + _SECONDS / 2)) or []
    _seconds[is_mended] += monotonic() - began
    known.update(entry["call"] for entry in entries)
    with suppress(OSError):
        write(_LOG, "".join(dumps({**entry, "test": test}) + "\n" for entry in entries).encode())
    if entries and entries[0]["ending"] == "hangs" and not entries[0]["variation"]:
        raise TimeoutError("The call is not waited for a second time.")


def _try_out(call: Call, literals: Sequence[Any], variations: int, known: set[str], give_up: float) -> list[Entry]:
    signal.alarm(2 * WAITING_SECONDS)
    call = call.with_streams()
    entries, hangs = [], 0
    for variation, one in chain([("", call)], islice(call.variations(literals), variations)):
        if hangs == _MOST_HANGS or monotonic() > give_up:
            break
        if ((text := str(one)) not in known or not variation) and (outcome := _in_a_fork(one.outcome)):
            known.add(text)
            entries.append({"call": text, "variation": variation, **outcome})
            hangs += outcome["ending"] == "hangs"
    return entries


def _in_a_fork(work: Callable[[], Any]) -> Any:
    """Return what some work gives, by way of JSON, or None if it does not get to its end."""
    global _is_a_fork
    reading, writing = pipe()
    if not (child := fork()):
        try:
            _is_a_fork = sys.dont_write_bytecode = True
            sys.stdout = sys.stderr = StringIO()
            closerange(0, writing)
            closerange(writing + 1, 1024)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            write(writing, dumps(work()).encode())
        finally:
            _exit(0)
    close(writing)
    data = b"".join(iter(partial(read, reading, 1 << 16), b""))
    close(reading)
    with suppress(ChildProcessError):
        waitpid(child, 0)
    with suppress(ValueError):
        return loads(data)
    return None
