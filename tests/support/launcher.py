"""Run the command with what no test can otherwise choose: the date, the moment of a crash, or a guard removed."""

import json
import os
import signal
import sys
import time

# With one of these left in, bwrap would not start at all.
_NEEDED_BY = {"--unshare-user": ["--disable-userns"], "--unshare-pid": ["--as-pid-1"]}


def _die_at(last_step, every_step):
    """Kill the command after a step. Without `every_step`, only the steps that recovery acts on are counted."""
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


def _set_clock(now):
    """Move the clock. This must come before harness loads, since its modules import `time` by name."""
    real_time = time.time
    offset = now - real_time()
    time.time = lambda: real_time() + offset


def launch(args, settings):
    if "now" in settings:
        _set_clock(settings["now"])
    if "die_at" in settings:
        _die_at(settings["die_at"], settings.get("every_step"))
    if "without" in settings:
        _remove(settings["without"])
    from harness.cli import main

    sys.argv = ["harness", *args]
    main()


if __name__ == "__main__":
    launch(sys.argv[1:], json.loads(os.environ.pop("LAUNCH")))
