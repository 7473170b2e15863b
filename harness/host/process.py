"""The one function that starts a child process. Deadlines and clean-up live here."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from harness.errors import HarnessError
from harness.formats.duration import spell
from harness.formats.text import lossy, one_line
from harness.host import linux, process_table
from harness.host.capture import Capture
from harness.host.process_table import Process
from harness.host.reaper import Reaper

_WATCH_INTERVAL = 0.2
_LARGEST_PIPE = 1 << 20
_started: set[int] = set()
T = TypeVar("T")
Watch = Callable[[int], Awaitable[str | None]]
"""Is given a running process's id now and then, and may return a reason to end it."""


class CannotStart(HarnessError):
    pass


class EndedBy(Enum):
    TIMEOUT = auto()
    WATCH = auto()
    """It passed a limit that the caller was watching."""


class _Ending(NamedTuple):
    by: EndedBy | None = None
    reason: str = ""


class Finished(Struct, frozen=True):
    code: int | None
    """As a shell reports it. None when we ended the process."""
    stdout: bytes
    stderr: bytes
    ended_by: EndedBy | None = None
    ended_for: str = ""
    """The same in words, to be shown."""
    is_cut: bool = False

    @property
    def timed_out(self) -> bool:
        return self.ended_by is EndedBy.TIMEOUT

    @property
    def output(self) -> str:
        return "\n".join(filter(None, (lossy(self.stdout).strip(), lossy(self.stderr).strip())))

    @property
    def status(self) -> str:
        return self.ended_for or f"exited {self.code}"

    @property
    def brief(self) -> str:
        last = one_line(lossy(self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2], 300)
        return f"{self.status}: {last}" if last else self.status


async def run(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    timeout: float | None,
    cwd: Path | None = None,
    stdin: bytes = b"",
    keep: int | None = None,
    secrets: Sequence[str] = (),
    may_detach: bool = False,
    on_start: Callable[[int], None] | None = None,
    on_cancel: Callable[[str], None] | None = None,
    on_output: Callable[[bytes], object] | None = None,
    watch: Watch | None = None,
    inherit: Sequence[int] = (),
) -> Finished:
    """Run a program to its end. On a timeout, a cancellation or a reason from `watch`, its whole tree is ended.

    `keep` caps each captured stream. With `may_detach`, whatever the program leaves behind is ended too, and all of
    it is ended if the harness is killed.
    """
    with _reaper(env) if may_detach else nullcontext() as reaper:
        child = _Child(_start(argv, env, cwd, stdin, inherit), keep, secrets, on_output)
        ending = None
        try:
            if reaper:
                reaper.watch(child.pid)
            if on_start:
                on_start(child.pid)
            ending = await _supervise(child.pid, child.exited, timeout, watch)
        finally:
            finished = await uninterrupted(child.close(may_detach, ending or _Ending()))
            if ending is None and on_cancel:
                on_cancel(finished.output)
    return finished


@contextmanager
def _reaper(env: Mapping[str, str]) -> Iterator[Reaper]:
    reaper = Reaper(env)
    _started.add(reaper.pid)
    try:
        yield reaper
    finally:
        reaper.dismiss()
        _started.discard(reaper.pid)


async def uninterrupted(step: Awaitable[T]) -> T:
    """A cancellation takes effect only once the step is over."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise


@asynccontextmanager
async def meanwhile(step: Awaitable[T]) -> AsyncIterator[Awaitable[T]]:
    """Begin a step that the block awaits when it needs the result. It does not outlive the block."""
    task = asyncio.ensure_future(step)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class _Child:
    """Waits for the exit and not for the pipes to close: a daemon that it left may hold them open."""

    def __init__(
        self,
        popen: subprocess.Popen[bytes],
        keep: int | None,
        secrets: Sequence[str],
        on_output: Callable[[bytes], object] | None,
    ) -> None:
        self._on_output = on_output
        self.pid = popen.pid
        self.exited = asyncio.Event()
        self._popen = popen
        self._loop = asyncio.get_running_loop()
        self._captures = {pipe.fileno(): Capture(keep, secrets) for pipe in (popen.stdout, popen.stderr) if pipe}
        self._exit_signal = linux.exit_signal(popen.pid)
        self._loop.add_reader(self._exit_signal, self._on_exit)
        for pipe in self._captures:
            os.set_blocking(pipe, False)
            self._loop.add_reader(pipe, self._read, pipe)

    def _on_exit(self) -> None:
        self._loop.remove_reader(self._exit_signal)
        self.exited.set()

    def _read(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(pipe, _LARGEST_PIPE):
                self._captures[pipe].feed(chunk)
                if self._on_output:
                    self._on_output(chunk)
            else:
                self._loop.remove_reader(pipe)

    async def close(self, may_detach: bool, ending: _Ending) -> Finished:
        with self._popen as popen:
            await _end_tree(popen, may_detach)
            for pipe in self._captures:
                self._read(pipe)
                self._loop.remove_reader(pipe)
            self._loop.remove_reader(self._exit_signal)
            os.close(self._exit_signal)
        stdout, stderr = self._captures.values()
        code = popen.returncode if popen.returncode >= 0 else 128 - popen.returncode
        return Finished(
            code=None if ending.by else code,
            stdout=stdout.finish(),
            stderr=stderr.finish(),
            ended_by=ending.by,
            ended_for=ending.reason,
            is_cut=bool(stdout.dropped),
        )


def _start(
    argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None, stdin: bytes, inherit: Sequence[int]
) -> subprocess.Popen[bytes]:
    linux.adopt_orphans()
    # A file, not a pipe: the child gets all of its input even if we die.
    with open(linux.memory_file(), "w+b") as source:
        source.write(stdin)
        source.seek(0)
        try:
            child = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                pass_fds=inherit,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(f"cannot start {argv[0]}: {getattr(error, 'strerror', error)}.") from None
    _started.add(child.pid)
    return child


async def _supervise(pid: int, exited: asyncio.Event, timeout: float | None, watch: Watch | None) -> _Ending:
    try:
        async with asyncio.timeout(timeout):
            while not exited.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_WATCH_INTERVAL if watch else None):
                        await exited.wait()
                if watch and not exited.is_set() and (reason := await watch(pid)):
                    return _Ending(EndedBy.WATCH, reason)
    except TimeoutError:
        return _Ending(EndedBy.TIMEOUT, f"timed out after {spell(timeout or 0)}")
    return _Ending()


async def _end_tree(child: subprocess.Popen[bytes], may_detach: bool) -> None:
    def is_root(process: Process) -> bool:
        is_orphan = process.parent == os.getpid() and process.pid not in _started
        return (process.pid == child.pid and child.returncode is None) or (may_detach and is_orphan)

    if child.poll() is None or may_detach:
        for pid in await process_table.end(is_root) - _started:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
    child.wait()
    _started.discard(child.pid)


async def system(*argv: str | Path, stdin: bytes = b"", timeout: float = 60) -> Finished:
    """One of the system's own programs, with our environment and messages in English."""
    return await run(argv, env={"PATH": os.defpath, **os.environ, "LC_ALL": "C"}, stdin=stdin, timeout=timeout)
