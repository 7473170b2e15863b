"""The package that every side writes tests for: its files, an environment for it, and a way to run its suite."""

import hashlib
import json
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os.path import commonpath
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from bench.yields.confined import confined
from bench.yields.packages import source_archive
from harness.languages import is_test_path
from tests.support.world import PROJECT, write

Files = Mapping[str, bytes]
CACHE = PROJECT / ".cache/new-tests"
_NOT_COPIED = shutil.ignore_patterns(".git", ".venv", "venv", ".tox", "__pycache__", ".*_cache")
_PYTEST_OPTIONS = ("-p", "no:cacheprovider", "-o", "addopts=", "-o", "python_files=test*.py *_test.py")
_SLOWEST_SUITE = 300
_NOTE_FAILURES = """\
def pytest_runtest_logreport(report):
    if report.failed:
        with open("failures", "a") as log:
            print(f"--deselect={report.nodeid}", file=log)

def pytest_collectreport(report):
    if report.failed:
        with open("failures", "a") as log:
            print(f"--ignore={report.nodeid.partition('::')[0]}", file=log)
"""


class Coverage(NamedTuple):
    lines: set[tuple[str, int]]
    branches: set[tuple[str, int, int]]
    missed_lines: set[tuple[str, int]]
    failing: list[str]
    """The options that leave out each test that failed."""
    seconds: float


@dataclass(frozen=True)
class Subject:
    home: Path
    """It holds the `project`, its `environment`, and all that has been measured of it."""

    @property
    def project(self) -> Path:
        return self.home / "project"

    @property
    def programs(self) -> Path:
        return self.home / "environment/bin"

    @property
    def site_packages(self) -> Path:
        return next(self.home.glob("environment/lib/*/site-packages"))

    @cached_property
    def _installed(self) -> list[str]:
        """The modules that the package installs, less its tests. Only it was installed from a folder."""
        [origin] = self.site_packages.glob("*.dist-info/direct_url.json")
        paths = (row.partition(",")[0] for row in origin.with_name("RECORD").read_text().splitlines())
        return [path for path in paths if path.endswith(".py") and not (_is_test(path) or path.startswith(".."))]

    @cached_property
    def import_root(self) -> Path:
        """The folder of the project from which the package is imported."""
        folders = [Path(), *sorted(path.relative_to(self.project) for path in self.project.glob("*/"))]
        return max(folders, key=lambda one: sum((self.project / one / path).is_file() for path in self._installed))

    @cached_property
    def sources(self) -> dict[str, bytes]:
        paths = (self.import_root / path for path in self._installed)
        return {str(path): (self.project / path).read_bytes() for path in paths if (self.project / path).is_file()}

    @cached_property
    def modules(self) -> dict[str, str]:
        """The path of each source that can be imported, by its name. A peer would waste its time on any other."""
        paths = {path: Path(path).relative_to(self.import_root).with_suffix("") for path in self.sources}
        named = {".".join(inside.parts).removesuffix(".__init__"): path for path, inside in paths.items()}
        with self._copy_with({}) as folder:
            return {
                name: path for name, path in named.items() if not self._python(folder, ["-c", f"import {name}"], (), 60)
            }

    @cached_property
    def tests_folder(self) -> str:
        return commonpath([str(Path(path).parent) for path in test_files(self.project) if _holds_tests(path)]) or "."

    @cached_property
    def published(self) -> Coverage:
        """What the package's own suite reaches."""
        return self.coverage({})

    def env(self, left_out: Sequence[str] = ()) -> dict[str, str]:
        """The environment in which pytest, at the top of a copy, tests that copy."""
        return {
            "PATH": f"{self.programs}:/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            "PYTHONPATH": f"{self.import_root}:.",
            "PYTHONHASHSEED": "0",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": shlex.join([*_PYTEST_OPTIONS, *left_out]),
        }

    def copy_to(self, folder: Path) -> Path:
        return shutil.copytree(self.project, folder, symlinks=True, dirs_exist_ok=True)

    @contextmanager
    def _copy_with(self, files: Files) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            write(self.copy_to(Path(folder)), files)
            yield Path(folder)

    def _python(self, folder: Path, arguments: Sequence[str], left_out: Sequence[str], seconds: float) -> int:
        limited = ["prlimit", "--data=2000000000", "timeout", "--signal=KILL", f"{seconds:.0f}"]
        command = confined(folder, [*limited, self.programs / "python", *arguments])
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.run(command, env=self.env(left_out), **quiet).returncode

    def coverage(self, added: Files, left_out: Sequence[str] = ()) -> Coverage:
        """Run the whole suite with some files added."""
        settings = "[run]\nbranch = true\ninclude =\n" + "".join(f"    {path}\n" for path in self.sources)
        own = {"note_failures.py": _NOTE_FAILURES.encode(), "failures": b"", "bench.rc": settings.encode()}
        pytest = ["-m", "pytest", "-p", "note_failures", "--continue-on-collection-errors", self.tests_folder]
        with self._copy_with({**added, **own}) as folder:
            began = monotonic()
            self._python(folder, ["-m", "coverage", "run", "--rcfile=bench.rc", *pytest], left_out, _SLOWEST_SUITE)
            seconds = monotonic() - began
            if self._python(folder, ["-m", "coverage", "json", "--rcfile=bench.rc", "-o", "bench.json"], (), 60):
                sys.exit(f"The tests of {self.home.name} hang, or run none of its code. Try --with for what they need.")
            files = json.loads((folder / "bench.json").read_text())["files"].items()
            return Coverage(
                {(path, line) for path, file in files for line in file["executed_lines"]},
                {(path, *branch) for path, file in files for branch in file["executed_branches"]},
                {(path, line) for path, file in files for line in file["missing_lines"]},
                sorted({*left_out, *(folder / "failures").read_text().splitlines()}),
                seconds,
            )

    def fails(self, changed: Files, tests: Sequence[str], known: Coverage) -> bool:
        """Return whether a test fails or hangs, besides those that are known to fail."""
        with self._copy_with(changed) as folder:
            return self._python(folder, ["-m", "pytest", "-x", *tests], known.failing, 10 + 3 * known.seconds) != 0


def _is_test(path: str) -> bool:
    return is_test_path(path) or Path(path).name == "test.py"


def test_files(folder: Path) -> list[str]:
    paths = (str(path.relative_to(folder)) for path in folder.rglob("*.py"))
    return sorted(path for path in paths if _is_test(path) and not path.startswith("."))


def _holds_tests(path: str) -> bool:
    return "test" in Path(path).stem and Path(path).stem != "conftest" and not path.startswith(("doc", "example"))


def prepared(package: str, also: Sequence[str] = ()) -> Subject:
    """`package` is a folder, or a requirement on PyPI. `also` is what else its tests need."""
    with tempfile.TemporaryDirectory() as scratch:
        if (source := Path(package).expanduser()).is_dir():
            copy = shutil.copytree(source, Path(scratch, source.resolve().name), symlinks=True, ignore=_NOT_COPIED)
        else:
            with tarfile.open(source_archive(package)) as archive:
                archive.extractall(scratch, filter="data")
            [copy] = Path(scratch).iterdir()
        if not any(map(_holds_tests, test_files(copy))):
            sys.exit(f"{package} comes with no tests. Give the folder of a checkout that has them.")
        subject = Subject(CACHE / f"{copy.name}-{_digest(copy, also)}")
        if not (done := subject.home / "environment/complete").exists():
            shutil.copytree(copy, subject.project, symlinks=True, dirs_exist_ok=True)
            venv.create(done.parent, with_pip=True, symlinks=True, clear=True)
            built = source if (source / ".git").exists() else copy  # Its version may come from git.
            wanted = [f"{built.resolve()}[test,tests,testing]", "pytest", "pytest-cov", *also]
            subprocess.run([subject.programs / "pip", "install", "-qq", *wanted], check=True, stdout=sys.stderr)
            done.touch()
    return subject


def _digest(folder: Path, also: Sequence[str]) -> str:
    contents = [(str(path.relative_to(folder)), path.read_bytes()) for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(repr([contents, sorted(also)]).encode()).hexdigest()[:8]
