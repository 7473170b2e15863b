"""Log the types that the project's functions take and give. It is loaded as `sitecustomize`, as any runner allows."""

from __future__ import annotations

import builtins
import os
import re
import sys
import threading
from collections import Counter, abc, deque
from contextlib import AbstractContextManager, suppress
from dis import opname
from functools import lru_cache
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_VARARGS, CO_VARKEYWORDS
from io import BufferedIOBase, IOBase, TextIOBase
from itertools import islice
from json import dumps
from os import O_APPEND, O_WRONLY, close, write
from os import open as open_file
from types import CodeType, FrameType
from typing import Any
from urllib.parse import quote

_LOG, _ROOT = os.environ["HARNESS_WATCH_LOG"], os.environ["HARNESS_WATCH_ROOT"] + os.sep
_NOT_OWN = re.compile(r"site-packages|/\.harness-")
_STAND_IN = re.compile(r"(^|\.)(mock|conftest|tests?|test_\w+|\w+_test)(\.|$)")
_PROTOCOLS = {
    **{name: getattr(abc, name) for name in abc.__all__ if name not in ("ByteString", "Buffer")},
    "PathLike": os.PathLike,
    "AbstractContextManager": AbstractContextManager,
    "IO": IOBase,
    "TextIO": TextIOBase,
    "BinaryIO": BufferedIOBase,
}
_BUILT_IN = {*vars(builtins), "NoneType"}
_FOR_THE_NAMELESS = ("Iterator", "Callable", "Coroutine", "KeysView", "ValuesView", "ItemsView", "Mapping")
_MOST_LOOKS = 30
"""At the contents of values, for each type in each slot."""
_MOST_ELEMENTS = 20
_DEEPEST = 3

_arguments: dict[tuple[int, CodeType], list[tuple[str, Any]]] = {}
"""For each call that is under way. One that ends in an error shows nothing: its test may pass nonsense on purpose."""
_looks: Counter[tuple[CodeType, str, int]] = Counter()
_logged: set[str] = set()


def _shape(value: Any, depth: int = 0) -> Any:
    """Describe a value without running any of its code. A test's stand-in has no shape."""
    kind = type(value)
    if _STAND_IN.search(kind.__module__):
        return None
    names = [base.__name__ for base in kind.__mro__] + [name for name, it in _PROTOCOLS.items() if issubclass(kind, it)]
    if kind.__module__ in ("builtins", "itertools") and names[0] not in _BUILT_IN:  # No annotation can name it.
        names[0] = next((name for name in _FOR_THE_NAMELESS if name in names), f"{names[0].title()}Type")
    columns: list[Any] = []
    if depth < _DEEPEST and kind.__module__ in ("builtins", "collections"):
        if isinstance(value, dict):
            columns = [value.keys(), value.values()]
        elif isinstance(value, tuple):
            columns = [[element] for element in value[:_MOST_ELEMENTS]]
        elif isinstance(value, (list, deque, abc.Set)):
            columns = [value]
    return [names, [_distinct(_shape(one, depth + 1) for one in islice(column, _MOST_ELEMENTS)) for column in columns]]


def _distinct(shapes: abc.Iterable[Any]) -> list[Any]:
    return list({str(shape): shape for shape in shapes if shape}.values())


def _is_worth_a_look(code: CodeType, slot: str, value: Any) -> bool:
    _looks[key := (code, slot, id(type(value)))] += 1
    return _looks[key] <= _MOST_LOOKS


def _arguments_of(frame: FrameType) -> list[tuple[str, Any]]:
    code, values = frame.f_code, frame.f_locals
    names = iter(code.co_varnames)
    passed = [(name, values.get(name)) for name in islice(names, code.co_argcount + code.co_kwonlyargcount)]
    if code.co_flags & CO_VARARGS:
        name = next(names)
        passed += [(name, value) for value in values[name][:_MOST_ELEMENTS]]
    if code.co_flags & CO_VARKEYWORDS:
        name = next(names)
        passed += [(name, value) for value in values[name].values()]
    return [(name, _shape(value)) for name, value in passed if _is_worth_a_look(code, name, value)]


def _on_return(frame: FrameType, value: Any) -> None:
    code, seen = frame.f_code, []
    has_returned = opname[code.co_code[frame.f_lasti]].startswith("RETURN")
    is_paused = not has_returned and code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)
    if code.co_flags & CO_GENERATOR:
        if value is not None and is_paused and _is_worth_a_look(code, "return", value):
            names = ["Iterator", "Generator", "Iterable", "object"]
            seen.append(("return", [names, [_distinct([_shape(value, 1)])]]))
    elif has_returned and not code.co_flags & CO_ASYNC_GENERATOR and _is_worth_a_look(code, "return", value):
        seen.append(("return", _shape(value)))
    arguments = (_arguments.get if is_paused else _arguments.pop)((id(frame), code), [])
    for slot, shape in [*arguments, *seen] if has_returned or seen else ():
        if shape and (entry := dumps([code.co_filename, code.co_firstlineno, slot, shape])) not in _logged:
            _logged.add(entry)
            log = open_file(_LOG, O_WRONLY | O_APPEND)
            write(log, f"{quote(entry)}\n".encode())
            close(log)


@lru_cache(maxsize=None)  # noqa: UP033 (the project's Python may be 3.8)
def _is_own(path: str) -> bool:
    return path.startswith(_ROOT) and not _NOT_OWN.search(path, len(_ROOT) - 1)


def _profile(frame: FrameType, event: str, value: Any) -> None:
    if event != "call" and event != "return":
        return
    code = frame.f_code
    if _is_own(code.co_filename) and code.co_name[0] != "<":
        with suppress(Exception):  # A fault here must not become a test's.
            if event == "return":
                _on_return(frame, value)
            elif (id(frame), code) not in _arguments:  # Else it only goes on from a yield.
                _arguments[id(frame), code] = _arguments_of(frame)


threading.setprofile(_profile)
sys.setprofile(_profile)
