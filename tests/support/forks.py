"""Run the command's entry point in a fork of a process that has imported it, since imports are half of a short command.

Each is still a process of its own, with its own environment, folder, locks and exit code.
"""

import gc
import json
import os
import pkgutil
import select
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

_PROJECT = Path(__file__).parents[2]
_IMPORTED_LATE = (
    "concurrent.futures.thread",
    "httpcore",
    "anyio._backends._asyncio",
    "jsonschema",
    "junitparser",
    "markdown_it",
    "platformdirs",
    "tzlocal",
    "detect_secrets.core.plugins.util",
)
_SELDOM_USED = ("harness.__main__", "harness.web", "harness.gates.pytest_timeout")
"""Each megabyte that is loaded makes every fork slower."""


@cache
def _server(source):
    """It ends when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        number = theirs.fileno()
        command = [sys.executable, "-m", __name__, str(number), source]
        env = {"LANG": "C.UTF-8", "PATH": os.environ["PATH"]}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=_PROJECT, env=env, pass_fds=[number], **pipes)
    return ours, process


def run(args, env, cwd, stdin="", settings=None, source=_PROJECT):
    """`source` is the folder that holds the package."""
    wanted = json.dumps([args, env, str(cwd), settings or {}]).encode()
    with ExitStack() as stack:
        streams = [stack.enter_context(TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        ours, theirs = map(stack.enter_context, socket.socketpair())
        socket.send_fds(_server(source)[0], [b"run"], [one.fileno() for one in (theirs, *streams)])
        theirs.close()
        ours.settimeout(600)
        ours.sendall(wanted + b"\n")
        code = int(ours.recv(16))
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(args, code, streams[1].read(), streams[2].read())


def _serve(requests):
    launcher = import_module("tests.support.launcher")
    for module in pkgutil.walk_packages(import_module("harness").__path__, "harness."):
        if not module.name.startswith(_SELDOM_USED):
            import_module(module.name)
    for name in _IMPORTED_LATE:
        import_module(name)
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # The first is slow to make.
    gc.freeze()
    running = {}  # By pidfd: the child, and the caller who waits for its exit code.
    while True:
        ready, _, _ = select.select([requests, *running], [], [])
        for ended in running.keys() & ready:
            child, caller = running.pop(ended)
            os.close(ended)
            with suppress(OSError), caller:
                caller.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        if requests not in ready:
            continue
        if not (descriptors := socket.recv_fds(requests, 16, 4)[1]):
            return
        caller, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with caller.makefile() as lines:
            wanted = json.loads(lines.readline())
        if not (child := os.fork()):
            for one in (requests, caller, *(other for _, other in running.values())):
                one.close()
            _become_the_command(launcher, streams, *wanted)
        running[os.pidfd_open(child)] = child, caller
        for stream in streams:
            os.close(stream)


def _become_the_command(launcher, streams, args, env, cwd, settings):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    try:
        launcher.launch(args, settings)
    except SystemExit as ending:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code or 0)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[2])
    _serve(socket.socket(fileno=int(sys.argv[1])))
