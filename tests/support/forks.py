"""Run the command's entry point in a fork of a process that has imported it, since imports are half of a short command.

Each is still a process of its own, with its own environment, folder, locks and exit code.
"""

import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

_IMPORTED_LATE = ("httpcore", "anyio._backends._asyncio", "jsonschema", "markdown_it", "platformdirs", "tzlocal")


@cache
def _server():
    """It ends when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-m", __name__]
        env = {"LANG": "C.UTF-8", "PATH": os.environ["PATH"]}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        number = theirs.fileno()
        process = subprocess.Popen(
            [*command, str(number)], cwd=Path(__file__).parents[2], env=env, pass_fds=[number], **pipes
        )
    return ours, process


def run(args, env, cwd, stdin, settings, timeout):
    with ExitStack() as stack:
        streams = [stack.enter_context(TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        ours, theirs = map(stack.enter_context, socket.socketpair())
        socket.send_fds(_server()[0], [b"run"], [one.fileno() for one in (theirs, *streams)])
        theirs.close()
        ours.settimeout(timeout)
        ours.sendall(json.dumps([args, env, str(cwd), settings]).encode() + b"\n")
        code = int(ours.recv(16))
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(args, code, streams[1].read(), streams[2].read())


def _serve(requests):
    launcher = import_module("tests.support.launcher")
    for module in pkgutil.walk_packages(import_module("harness").__path__, "harness."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    for name in _IMPORTED_LATE:
        import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 16, 4)[1]:
        if not os.fork():
            requests.close()
            _attend(launcher, socket.socket(fileno=descriptors[0]), descriptors[1:])
        for descriptor in descriptors:
            os.close(descriptor)


def _attend(launcher, caller, streams):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with caller.makefile() as lines:
        args, env, cwd, settings = json.loads(lines.readline())
    if child := os.fork():
        caller.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    caller.close()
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
    _serve(socket.socket(fileno=int(sys.argv[1])))
