"""Run each command in a fork of its own, from a server that has loaded the commonest libraries.

The server loads nothing of harness. So no state passes from one command to the next, and an import that is missing or
circular fails here as it would in the installed command.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from importlib import import_module
from multiprocessing.connection import wait

_PATIENCE = 600
_LIBRARIES = [
    "anyio._backends._asyncio",
    "asyncio",
    "click",
    "concurrent.futures.thread",
    "cronsim",
    "httpcore",
    "httpx",
    "jsonschema",
    "markdown_it",
    "msgspec",
    "pathspec",
    "pytest",  # Each fork runs the main script again, which imports this.
    "sqlite3",
    "yaml",
]
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(_LIBRARIES)
# Starting a process also reaps those that have ended, and an exit code can be read only once.
_reaping = threading.Lock()


def run(args, env, cwd, stdin="", settings=None, source=None):
    """Run the command to its end. `source` is a folder that holds another release of the package."""
    with ExitStack() as stack:
        streams = [stack.enter_context(open(os.memfd_create("stream"), "w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].flush()
        paths = [f"/proc/{os.getpid()}/fd/{stream.fileno()}" for stream in streams]
        fork = _forks.Process(target=_command, args=(args, env, cwd, settings or {}, paths, source), daemon=True)
        with _reaping:
            fork.start()
        if not wait([fork.sentinel], _PATIENCE):
            fork.kill()
            raise AssertionError(f"{args} never ended")
        with _reaping:
            fork.join()
        return subprocess.CompletedProcess(args, fork.exitcode, streams[1].read(), streams[2].read())


def _command(args, env, cwd, settings, paths, source):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.dont_write_bytecode = False  # Otherwise each fork would compile harness again.
    if source:
        sys.path.insert(0, str(source))
    for number, (name, mode) in enumerate((("stdin", "r"), ("stdout", "a"), ("stderr", "a"))):
        stream = open(paths[number], mode, encoding="utf-8")  # noqa: SIM115
        os.dup2(stream.fileno(), number)
        setattr(sys, name, stream)
    import_module("tests.support.launcher").launch(args, settings)
