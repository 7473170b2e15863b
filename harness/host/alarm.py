"""A deadline for code that does not await, such as a regular expression from a user's schema."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import HarnessError
from harness.formats.duration import spell


class TooSlow(HarnessError):
    pass


@contextmanager
def limit(seconds: float, what: str) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise TooSlow(f"{what} timed out after {spell(seconds)}")

    # Only the main thread gets signals. The review page's threads have a person waiting, who can press Ctrl-C.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.01))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
