"""Read the output of `go test -json`, which names a test's package and not its file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.formats.test_results import Result, Status
from harness.languages.runner import GroupEnded, RunnerEvent, TestPaused, TestReported, TestStarted, Tree

_STATUSES = {"pass": Status.PASSED, "skip": Status.SKIPPED, "fail": Status.FAILED}
_FRAMING = re.compile(r"(?m)^(=== (RUN|PAUSE|CONT|NAME) .*|FAIL|FAIL\t\S+\t[\d.]+s)\n")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_COMPILER_ERROR = re.compile(r"(?m)^# (\S+)\n(\S+\.go:\d+.*)")
_MOST_LINES = 300


class _Line(Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str | None = None
    output: str = ""
    elapsed: float = 0
    failed_build: str = ""


def _parse(line: str) -> _Line | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line, type=_Line)
    return None


def printed_by(line: str) -> str:
    return parsed.output if (parsed := _parse(line)) else f"{line}\n"


class Packages:
    """The packages of a tree, by their import paths."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._modules: dict[str, str] = {}
        self._test_files: defaultdict[str, list[str]] = defaultdict(list)
        self._tests: dict[str, dict[str, str]] = {}
        for path in tree.paths:
            folder, name = posixpath.split(path)
            if name == "go.mod" and (module := re.search(r'(?m)^\s*module\s+"?([^\s"]+)', tree.read(path))):
                self._modules[folder] = module[1]
        for path in sorted(path for path in tree.paths if path.endswith("_test.go")):
            self._test_files[self.in_folder(posixpath.dirname(path))].append(path)

    def in_folder(self, folder: str) -> str:
        root = folder
        while root and root not in self._modules:
            root = posixpath.dirname(root)
        inside = folder.removeprefix(root).strip("/")
        return f"{self._modules[root]}/{inside}".rstrip("/") if root in self._modules else ""

    def holding(self, name: str) -> str:
        """Return the package with tests that a name stands for, or that has a test or a test file of that name."""
        if name in self._tree.paths:
            return self.in_folder(posixpath.dirname(name))
        prefixes = (name[: dot.start()] for dot in re.finditer(r"\.|$", name))
        return max((prefix for prefix in prefixes if self._test_files.get(prefix)), key=len, default="")

    def tests(self, package: str) -> dict[str, str]:
        """Return the file of each of a package's tests."""
        if package not in self._tests:
            self._tests[package] = {
                test: path
                for path in self._test_files[package]
                for test in re.findall(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", self._tree.read(path))
            }
        return self._tests[package]

    def result(self, package: str, test: str, status: Status, text: str = "") -> Result:
        """Return the result of a test or, with none, of a package, which goes to a file that its text names."""
        top, is_subtest, _ = test.partition("/")
        if test:
            parent, file = f"{package}.{top}" if is_subtest else "", self.tests(package).get(top, "")
            return Result(f"{package}.{test}", status, file, text, unit=package, parent=parent)
        files = sorted(self._test_files[package], key=lambda file: posixpath.basename(file) not in text)
        return Result(package, status, files[0] if files else "", text, is_stand_in=True, unit=package)


@dataclass
class _Process:
    """What one package has said so far."""

    printed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    running: dict[str, None] = field(default_factory=dict)
    has_a_failure: bool = False
    has_summed_up: bool = False

    def text(self, *tests: str) -> str:
        return _FRAMING.sub("", "".join(line for test in tests for line in self.printed[test])).strip()


class EventReader:
    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._processes: dict[str, _Process] = {}
        self._compiler: list[str] = []
        self._unbuilt: set[str] = set()

    def read(self, text: str) -> Iterator[RunnerEvent]:
        line = _parse(text)
        # Before Go 1.24, the compiler's words and its verdict are plain lines.
        if not (line and line.test) and (verdict := _NOT_BUILT.match(line.output if line else text)):
            yield from self._fail_to_build(verdict[1])
        elif not line or line.action == "build-output":
            self._compiler.append(line.output if line else f"{text}\n")
        elif line.package and line.package not in self._unbuilt and line.action != "start":
            yield from self._of_a_package(line)

    def close(self) -> Iterator[RunnerEvent]:
        """Fail the packages whose output broke off in a test, and those that only the compiler has spoken of."""
        # Before Go 1.20, a package with no tests has no event if it does not build.
        for package, words in _COMPILER_ERROR.findall("".join(self._compiler)):
            if package not in self._unbuilt and "warning:" not in words:
                yield from self._fail_to_build(package)
        for package in [package for package, process in self._processes.items() if process.running]:
            yield from self._end(_Line("fail", package))

    def _fail_to_build(self, package: str) -> Iterator[RunnerEvent]:
        self._unbuilt.add(package)
        yield TestReported(package, self._packages.result(package, "", Status.FAILED, self._compiler_words(package)))
        yield GroupEnded(package, finished=package)

    def _of_a_package(self, line: _Line) -> Iterator[RunnerEvent]:
        package, test = line.package, line.test or ""
        if package not in self._processes:
            self._processes[package] = _Process()
            yield TestStarted(package, self._packages.result(package, "", Status.FAILED))
        process = self._processes[package]
        if line.action == "output":
            process.has_summed_up |= line.output in ("PASS\n", "FAIL\n")
            if len(process.printed[test]) < _MOST_LINES:
                process.printed[test].append(line.output)
            elif len(process.printed[test]) == _MOST_LINES:
                process.printed[test].append("[... the rest is cut ...]\n")
        elif line.action in ("run", "cont"):
            process.running[test] = None
            yield TestStarted(package, self._packages.result(package, test, Status.FAILED))
        elif line.action == "pause":
            process.running.pop(test, None)
            yield TestPaused(package, f"{package}.{test}")
        elif (status := _STATUSES.get(line.action)) and test:
            process.running.pop(test, None)
            process.has_a_failure |= status is Status.FAILED
            result = self._packages.result(package, test, status, "" if status is Status.PASSED else process.text(test))
            yield TestReported(package, replace(result, seconds=line.elapsed))
        elif status:
            yield from self._end(line)

    def _end(self, line: _Line) -> Iterator[RunnerEvent]:
        package, process = line.package, self._processes.pop(line.package)
        for test in process.running:
            text = f"{process.text(test, '')}\nThe process exited or crashed in the middle of it.".strip()
            yield TestReported(package, self._packages.result(package, test, Status.FAILED, text))
        is_explained = process.has_a_failure or bool(process.running)
        if line.action == "fail" and not is_explained:
            self._unbuilt.update([package] if line.failed_build else ())
            outside = f"Its process failed outside any test, as in TestMain or init.\n{process.text('')}"
            text = self._compiler_words(package) if line.failed_build else outside.removesuffix("PASS").strip()
            yield TestReported(package, self._packages.result(package, "", Status.FAILED, text))
        is_cut_short = is_explained and not process.has_summed_up  # A panic ends the package's process.
        yield GroupEnded(package, "" if is_cut_short else package, is_cut_short)

    def _compiler_words(self, package: str) -> str:
        """Return the package's own part of what the compiler said, or all if the fault is in one that it imports."""
        parts = re.split(r"(?m)^(?=# )", "".join(self._compiler))
        own = [part for part in parts if re.match(rf"# {re.escape(package)}(_test)?\s", part)]
        return "".join(own or parts).strip()
