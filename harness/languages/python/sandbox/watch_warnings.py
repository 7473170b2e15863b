"""Log each deprecation warning. It is loaded as `sitecustomize`, so that it works under any runner."""

from __future__ import annotations

import os
import sys
import warnings
from contextlib import suppress
from json import dumps
from os import O_APPEND, O_WRONLY, close, write
from os import open as open_file
from typing import Any
from urllib.parse import quote

_LOG = os.environ["HARNESS_WATCH_LOG"]
_FAMILY = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_RUNNERS = ("_pytest.warnings", "_pytest.config")
"""The modules that record warnings for a runner's own summary. Whoever else records them is expecting some."""
_logged: set[str] = set()
_show, _enter, _exit = warnings.showwarning, warnings.catch_warnings.__enter__, warnings.catch_warnings.__exit__


def _log(message: object, category: type[Warning], path: str, line: int, is_expected: bool) -> None:
    is_bad_escape = issubclass(category, SyntaxWarning) and "invalid escape" in str(message)
    if issubclass(category, _FAMILY) or is_bad_escape:
        entry = quote(dumps([os.path.abspath(path), line or 1, category.__name__, str(message)[:1000], is_expected]))
        if entry not in _logged:
            _logged.add(entry)
            with suppress(OSError):
                log = open_file(_LOG, O_WRONLY | O_APPEND)
                write(log, f"{entry}\n".encode())
                close(log)


def _showwarning(message: Any, category: type[Warning], filename: str, lineno: int, *rest: Any, **more: Any) -> None:
    _log(message, category, filename, lineno, is_expected=False)
    if not issubclass(category, (DeprecationWarning, PendingDeprecationWarning)):  # A test may read stderr.
        _show(message, category, filename, lineno, *rest, **more)


def _on_enter(self: Any) -> Any:
    caller = sys._getframe(1).f_globals.get("__name__", "")
    recorded = _enter(self)
    self._harness_watch = recorded, not caller.startswith(_RUNNERS)
    return recorded


def _on_exit(self: Any, *error: Any) -> None:
    recorded, is_expected = getattr(self, "_harness_watch", (None, False))
    for one in recorded or ():
        _log(one.message, one.category, one.filename, one.lineno, is_expected)
    _exit(self, *error)


warnings.showwarning = _showwarning
warnings.catch_warnings.__enter__ = _on_enter  # type: ignore[method-assign]
warnings.catch_warnings.__exit__ = _on_exit  # type: ignore[method-assign]
if not sys.warnoptions:
    for _category in _FAMILY:
        warnings.simplefilter("default", _category)
