"""Run the command's entry point in a process that is warm already, since starting one is most of a short command.

A process takes one command at a time, with that command's environment, folder and streams, and is then used again. One
that was altered for its command, or killed by it, is not.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module

_PATIENCE = 600
_LASTING_SETTINGS = {"die_at", "without"}
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.preloaded"])
_idle = defaultdict(list)


def run(args, env, cwd, stdin="", settings=None, source=None):
    """`source` is a folder that holds another release of the package."""
    settings = settings or {}
    is_reusable = _LASTING_SETTINGS.isdisjoint(settings)
    process, connection = (is_reusable and _take_idle(source)) or _start(source)
    with ExitStack() as stack:
        streams = [stack.enter_context(open(os.memfd_create("stream"), "w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].flush()
        paths = [f"/proc/{os.getpid()}/fd/{stream.fileno()}" for stream in streams]
        connection.send((args, env, cwd, settings, paths))
        assert connection.poll(_PATIENCE), f"{args} never ended"
        try:
            code = connection.recv()
        except EOFError:
            process.join()
            code, is_reusable = process.exitcode, False
        if is_reusable:
            _idle[source].append((process, connection))
        else:
            connection.close()
        return subprocess.CompletedProcess(args, code, streams[1].read(), streams[2].read())


def _take_idle(source):
    try:
        return _idle[source].pop()
    except IndexError:
        return None


def _start(source):
    ours, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn") if source else _forks
    process = context.Process(target=_serve, args=(theirs, source), daemon=True)
    with theirs:
        process.start()
    return process, ours


def _serve(connection, source):
    if source:
        sys.path.insert(0, str(source))
    launcher = import_module("tests.support.launcher")
    while True:
        try:
            args, env, cwd, settings, paths = connection.recv()
        except EOFError:
            return
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        time.tzset()
        with ExitStack() as streams:
            for number, (name, mode) in enumerate((("stdin", "r"), ("stdout", "a"), ("stderr", "a"))):
                stream = streams.enter_context(open(paths[number], mode, encoding="utf-8"))
                os.dup2(stream.fileno(), number)
                setattr(sys, name, stream)
            try:
                launcher.launch(args, settings)
            except SystemExit as ending:
                code = ending.code or 0
        connection.send(code)
