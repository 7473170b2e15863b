"""Read a run of `cargo test`: the compiler's errors, libtest's events, and the lines that the hooks put around them."""

import posixpath
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.formats.test_results import EVERY_FILE, Result, Status
from harness.formats.text import clip
from harness.languages.runner import GroupEnded, RunnerEvent, TestReported, TestStarted, Tree
from harness.languages.rust.cargo import CompilerMessage, compiler_message
from harness.languages.rust.cases import EXAMPLE
from harness.languages.rust.doctests import examples_in
from harness.languages.rust.plan import docs_of, tests_of
from harness.languages.rust.targets import modules_of

THE_BUILD = "(the build)"
"""The name of a failure to build that no line of the project's code accounts for."""

_STATUSES = {"ok": Status.PASSED, "failed": Status.FAILED, "ignored": Status.SET_ASIDE}
_DOC_TEST = re.compile(r"(.*?) - (\S*?) ?\(line (\d+)\)")
_EVENT = '{ "type": "'
_FAILED_TESTS = 101
_MOST_LINES, _MOST_TEXT = 100, 20_000


class _Event(Struct):
    type: str
    event: str = ""
    name: str = ""
    stdout: str = ""
    message: str = ""
    exec_time: float = 0


@dataclass
class _Process:
    """What one test binary, or one run of rustdoc, has said so far."""

    stand_in: Result
    root: str = ""
    """The target's first file. Rustdoc has none here."""
    folder: str = ""
    """Where rustdoc's paths start."""
    running: Result | None = None
    is_a_program: bool = False
    has_a_failure: bool = False
    has_summed_up: bool = False
    opening: str = ""
    """What goes before the text of the running test, if it fails."""


class EventReader:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._read = tree, cache(tree.read)
        self._modules = cache(lambda root: modules_of(root, self._read))
        self._process: _Process | None = None
        self._printed: deque[str] = deque(maxlen=_MOST_LINES)
        self._errors: list[CompilerMessage] = []
        self._unbuilt: set[str] = set()

    def read(self, line: str) -> Iterator[RunnerEvent]:
        if line.startswith("{harness} "):
            yield from self._of_a_hook(*line.removeprefix("{harness} ").partition(" ")[::2])
        elif self._process and not self._process.is_a_program and (event := _event_in(line)):
            yield from self._of_libtest(self._process, event)
        elif not self._process and (error := compiler_message(line)):
            self._errors.append(error)
        elif line:
            self._printed.append(line)

    def _of_a_hook(self, word: str, rest: str) -> Iterator[RunnerEvent]:
        if word == "unbuilt":
            yield from self._build_failures()
        elif word == "ended" and self._process and (numbers := re.fullmatch(r"([0-9]+) (-?[0-9]+)", rest)):
            yield from self._end(self._process, int(numbers[1]), int(numbers[2]) / 1000)
            self._process = None
        elif word in ("tests", "program", "docs") and not self._process:
            path, _, folder = rest.partition("\t")
            name, root = (docs_of(path), "") if word == "docs" else (tests_of(path), path)
            stand_in = Result(name, Status.FAILED, self._tracked(root), is_stand_in=True, unit=name)
            self._process = process = _Process(stand_in, root, folder, is_a_program=word == "program")
            if word != "docs":  # Rustdoc compiles before its first test, and no build is on the clock.
                yield TestStarted(name, stand_in)
            if process.is_a_program:
                yield self._start(process, "main")
        self._printed.clear()

    def _of_libtest(self, process: _Process, event: _Event) -> Iterator[RunnerEvent]:
        if event.type == "suite":
            process.has_summed_up = event.event != "started"
        elif event.event == "started":
            self._printed.clear()
            yield self._start(process, event.name)
        elif (status := _STATUSES.get(event.event)) and process.running:
            said = "\n".join(filter(None, (*self._printed, event.stdout.strip(), event.message)))
            yield self._finish(process, process.running, status, said, event.exec_time)

    def _start(self, process: _Process, name: str) -> TestStarted:
        unit, process.opening = process.stand_in.unit, ""
        if process.root:
            modules = self._modules(process.root)
            file = modules[max(filter(name.startswith, modules), key=len)]
            name = f"{process.root}::{name}"
        elif found := _DOC_TEST.match(name):
            file = self._tracked(posixpath.join(process.folder, found[1]))
            example = next((one for one in examples_in(file, self._read(file)) if one.line == int(found[3])), None)
            name = example.name_in(file) if example else f"{file or found[1]} - {found[2]}"
            process.opening = EXAMPLE.format(example.code) if example else ""
        else:
            file = ""
        process.running = Result(name, Status.FAILED, self._tracked(file), unit=unit)
        return TestStarted(unit, process.running)

    def _finish(self, process: _Process, test: Result, status: Status, said: str, seconds: float) -> TestReported:
        process.running = None
        process.has_a_failure |= status is Status.FAILED
        text = process.opening + clip(said, _MOST_TEXT) if status is Status.FAILED else ""
        return TestReported(test.unit, replace(test, status=status, text=text, seconds=seconds))

    def _end(self, process: _Process, code: int, seconds: float) -> Iterator[RunnerEvent]:
        unit, printed = process.stand_in.unit, "\n".join(self._printed)
        is_cut_short = bool(process.running) and not process.is_a_program
        is_explained = code == 0 or (code in (1, _FAILED_TESTS) and process.has_a_failure)
        if process.running and process.is_a_program:
            status = Status.FAILED if code else Status.PASSED
            yield self._finish(process, process.running, status, f"{printed}\nIt exited with {code}.".strip(), seconds)
        elif process.running:
            said = f"{printed}\nThe process exited or crashed in the middle of it, with status {code}.".strip()
            yield self._finish(process, process.running, Status.FAILED, said, 0)
        elif not (is_explained and process.has_summed_up):
            text = f"Its process ended outside any test, with status {code}.\n{clip(printed, _MOST_TEXT)}"
            yield TestReported(unit, replace(process.stand_in, text=text.strip()))
        yield GroupEnded(unit, "" if is_cut_short else unit, is_cut_short)

    def _build_failures(self) -> Iterator[RunnerEvent]:
        """Fail each target that has errors, in the file of its first. Whatever else went wrong is the build's."""
        by_root: dict[str, list[CompilerMessage]] = {}
        for error in (one for one in self._errors if one.message.is_error):
            by_root.setdefault(self._tracked(error.target.src_path), []).append(error)
        others = [line for line in self._printed if re.match(r"error(?!: could not compile)", line)]
        failures = [self._build_failure(root, errors) for root, errors in by_root.items()]
        if others or not failures:
            text = clip("\n".join(dict.fromkeys(self._printed)), _MOST_TEXT)
            failures.append(Result(THE_BUILD, Status.FAILED, text=text, is_stand_in=True, unit=EVERY_FILE))
        yield from (TestReported(one.name, one) for one in failures if one.name not in self._unbuilt)
        self._unbuilt.update(one.name for one in failures)

    def _build_failure(self, root: str, errors: list[CompilerMessage]) -> Result:
        text = clip("".join(dict.fromkeys(one.message.rendered or "" for one in errors)).strip(), _MOST_TEXT)
        files = [self._tracked(place.file_name) for one in errors if (place := one.message.place)]
        if not (root and files):  # It is a dependency, or the linker.
            return Result(THE_BUILD, Status.FAILED, text=text, is_stand_in=True, unit=EVERY_FILE)
        # Any test may be waiting for a library or a program. Nothing depends on a test.
        unit = tests_of(root) if errors[0].target.kind == ["test"] else EVERY_FILE
        file = next(filter(None, files), root)
        return Result(f"{root} (build)", Status.FAILED, file, text, is_stand_in=True, unit=unit)

    def _tracked(self, path: str) -> str:
        path = posixpath.normpath(path.removeprefix(f"{self._tree.root}/"))
        return path if path in self._tree.paths else ""


def _event_in(line: str) -> _Event | None:
    """A child process of a test may have left some words at the start of the line."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line[line.find(_EVENT) :], type=_Event) if _EVENT in line else None
    return None
