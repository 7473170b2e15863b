"""The command, with what no test can otherwise choose, such as the date, the moment of a crash or a guard removed."""

import json
import os
import signal
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

# Modules take `time` by name as they load, so the clock is replaced before any of them.
_real_time, _offset = time.time, 0
time.time = lambda: _real_time() + _offset

# With one of these left in, bwrap would not start at all.
_NEEDED_BY = {"--unshare-user": ["--disable-userns"], "--unshare-pid": ["--as-pid-1"]}


def _die_at(last_step, every_step):
    """Without `every_step`, only those count that recovery acts on."""
    from harness.host import files, process
    from harness.ledger.store import Ledger

    steps = 0

    def counted(function, is_a_step=lambda *_: True):
        def wrapper(*args, **keywords):
            nonlocal steps
            result = function(*args, **keywords)
            steps += is_a_step(*args)
            if steps == last_step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return wrapper

    def changes_the_world(argv, *_):
        return argv[0] != "git" or bool({"update-ref", "merge", "unpack-objects"} & set(argv))

    files.save, files.save_new = map(counted, (files.save, files.save_new))
    Ledger.append = counted(Ledger.append, lambda _, event, *rest: every_step or not event.IS_DETAIL)
    process._start = counted(process._start, (lambda *_: True) if every_step else changes_the_world)


def _remove(guard):
    from harness.host import sandbox
    from harness.policy import boundaries

    boundaries.BOUNDARIES.pop(guard, None)
    arguments = sandbox.Sandbox.arguments

    def without_guard(self, command, *rest):
        words = "\0".join(arguments(self, command, *rest))
        is_probe = command == ["readlink", "/proc/self/ns/net"]
        for flag in () if is_probe else (guard, *_NEEDED_BY.get(guard, ())):
            words = words.replace("\0" + flag.replace(" ", "\0") + "\0", "\0")
        return words.split("\0")

    sandbox.Sandbox.arguments = without_guard


def _rerunning_once():
    reruns = ("_RERUNS_TO_LIST", "_RERUNS_TO_CREDIT", "_RERUNS_TO_BLAME", "_REPEATS")
    return patch.multiple("harness.gates.suite", **dict.fromkeys(reruns, 1))


def launch(args, settings):
    global _offset
    _offset = settings["now"] - _real_time() if "now" in settings else 0
    if "die_at" in settings:
        _die_at(settings["die_at"], settings.get("every_step"))
    if "without" in settings:
        _remove(settings["without"])
    from harness.cli import main

    sys.argv = ["harness", *args]
    with _rerunning_once() if settings.get("rerun_once") else nullcontext():
        main()


if __name__ == "__main__":
    launch(sys.argv[1:], json.loads(os.environ.pop("LAUNCH")))
