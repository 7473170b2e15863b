"""The harness command, with what no test can otherwise choose: the date, the moment of a crash, or a guard removed."""

import json
import os
import signal
import sys
import time

settings = json.loads(os.environ.pop("LAUNCH"))

if "now" in settings:
    real_time, offset = time.time, settings["now"] - time.time()
    time.time = lambda: real_time() + offset

if "die_at" in settings:
    from harness.host import files, process
    from harness.ledger.store import Ledger

    steps = 0

    def step():
        global steps
        steps += 1
        if steps == settings["die_at"]:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(function, is_a_step=lambda *_: True):
        def wrapper(*args, **keywords):
            result = function(*args, **keywords)
            if is_a_step(*args):
                step()
            return result

        return wrapper

    def changes_the_world(argv, *_):
        return argv[0] != "git" or bool({"update-ref", "merge", "unpack-objects"} & set(argv))

    Ledger.append, files.save, files.save_new = map(counted, (Ledger.append, files.save, files.save_new))
    process._start = counted(process._start, (lambda *_: True) if settings.get("every_child") else changes_the_world)

if "without" in settings:
    from harness.host import sandbox
    from harness.policy import boundaries

    guard = settings["without"]
    boundaries.BOUNDARIES.pop(guard, None)
    arguments = sandbox.Sandbox.arguments

    def without_guard(self, command, *rest):
        words = "\0".join(arguments(self, command, *rest))
        is_probe = command == ["readlink", "/proc/self/ns/net"]
        return (words if is_probe else words.replace("\0" + guard.replace(" ", "\0") + "\0", "\0")).split("\0")

    sandbox.Sandbox.arguments = without_guard

from harness.cli import main  # noqa: E402

sys.argv[0] = "harness"
main()
