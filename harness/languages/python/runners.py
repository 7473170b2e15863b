"""pytest and unittest. The programs in `sandbox/` drive them under the project's own Python."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from shlex import quote
from typing import ClassVar

from harness.formats.test_results import Results
from harness.formats.text import lossy
from harness.languages.runner import Aid, Launch, Runner, Selection

_PROGRAMS = Path(__file__).with_name("sandbox")
# The driver is imported as a package from its parent folder, which takes the place of the tree on the path.
_DRIVE = "import os, sys; sys.path[0] = os.path.dirname(os.environ['HARNESS_RUNNER']); from harness_runner import drive"
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_REQUIREMENT_LISTS = ("requirements*.txt", "pyproject.toml", "setup.*")
_DJANGO_SCRIPT = re.compile(r"runtests\.py|((?!examples?/|demo/|docs/)[^/]+/)?manage\.py")
_PYTESTS_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_ANY_NAME = "-o python_files=test*.py"
_PYTESTS_SECTION = re.compile(r"(?m)^\[(tool[.:])?pytest")


class _PythonRunner(Runner):
    programs = _PROGRAMS
    names_tests_to_probes = True
    _prefers_pytest: ClassVar[bool]

    def launch(self, selection: Selection) -> Launch:
        arguments = (self._wants_pytest(), self._imports_from_src(), self._django_script())
        options = f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {_ANY_NAME}"; ' * self._hides_its_tests_from_pytest()
        return Launch(f"{options}exec python3 -c {quote(f'{_DRIVE}; drive.main{arguments!r}')}")

    def by_hand(self) -> str:
        python = "PYTHONPATH=src python3" if self._imports_from_src() else "python3"
        if (script := self._django_script()) and not self._wants_pytest():
            return f"{python} {quote(script)} {'test ' * script.endswith('manage.py')} # A dotted name may follow."
        with_unittest = f"{python} -m unittest TEST_FILE"
        with_pytest = f"{python} -m pytest -q TEST_FILE  # If there is no pytest: {with_unittest}"
        return with_pytest if self._prefers_pytest else with_unittest

    def _django_script(self) -> str:
        """Return the script with which Django runs the project's tests, if it has one."""
        scripts = sorted(filter(_DJANGO_SCRIPT.fullmatch, self.tree.paths), key=lambda path: (path.count("/"), path))
        return next((path for path in scripts if "django" in self.tree.read(path).lower()), "")

    def _wants_pytest(self) -> bool:
        """A project of Django's is tested with pytest only if it is set up for that."""
        if not (self._prefers_pytest and self._django_script()):
            return self._prefers_pytest
        names = {path: posixpath.basename(path) for path in self.tree.paths}
        settings = (self.tree.read(path) for path, name in names.items() if name in _PYTESTS_SETTINGS)
        return "conftest.py" in names.values() or any(map(_PYTESTS_SECTION.search, settings))

    def _hides_its_tests_from_pytest(self) -> bool:
        """Return whether all the tests are in files such as `tests.py`, which pytest runs only if it is told to."""
        names = {path: posixpath.basename(path) for path in self.tree.paths}
        if any(fnmatch(name, "test_*.py") or fnmatch(name, "*_test.py") for name in names.values()):
            return False
        return not any("python_files" in self.tree.read(path) for path in names if path in _PYTESTS_SETTINGS)

    def _imports_from_src(self) -> bool:
        """Return whether `src` holds the packages, and is not one itself. They are then tested with no install."""
        in_python = [path for path in self.tree.paths if path.endswith(".py")]
        if "src/__init__.py" in in_python or not any(path.startswith("src/") for path in in_python):
            return False
        tests = (path for path in in_python if not path.startswith("src/"))
        return not any(re.search(r"(?m)^(from|import) src\b", self.tree.read(path)) for path in tests)

    def stack(self, lines: Sequence[bytes]) -> str:
        frames = []
        for path, number, name in reversed(_FRAME.findall(lossy(b"\n".join(lines)))):
            if (path := path.removeprefix(f"{self.tree.root}/")) in self.tree.paths:
                source = "".join(self.tree.read(path).split("\n")[int(number) - 1 : int(number)])
                frames.append(f'  File "{path}", line {number}, in {name}\n    {source.strip()}\n')
        return f"Traceback (most recent call last):\n{''.join(frames)}" if frames else ""

    def missing(self, results: Results) -> str:
        lists = [path for path in self.tree.paths if any(fnmatch(path, glob) for glob in _REQUIREMENT_LISTS)]
        asked_for = " ".join(["pytest", *map(self.tree.read, lists)]).lower().replace("-", "_")
        absences = [one.is_stand_in and re.search(r"No module named '(\w+)'", one.text) for one in results.values()]
        modules = [found[1] for found in absences if found and found[1].lower() in asked_for]
        is_every_failure = modules and len(modules) == len(results)
        return f"No test can be loaded: its Python has no module named {modules[0]}." if is_every_failure else ""


class Unittest(_PythonRunner):
    _prefers_pytest = False


class Pytest(_PythonRunner):
    """Where the project's Python has no pytest, and every test is a `TestCase`, unittest runs them."""

    _prefers_pytest = True
    tries_faults_at_once = True

    @classmethod
    def aid(cls, env: Mapping[str, str], folder: str) -> Aid:
        """By itself, pytest runs no test if one file cannot be loaded, and waits for ever on a test that hangs."""
        options = {"PYTEST_ADDOPTS": f"--continue-on-collection-errors {env.get('PYTEST_ADDOPTS', '')}"}
        if "TEST_TIMEOUT" not in env:
            return Aid(options)
        plugin = {
            "harness_timeout.py": (_PROGRAMS / "timeout_plugin.py").read_bytes(),
            "harness_timeout-1.dist-info/METADATA": b"Name: harness_timeout\nVersion: 1\n",
            "harness_timeout-1.dist-info/entry_points.txt": b"[pytest11]\nharness_timeout = harness_timeout\n",
        }
        return Aid({**options, "PYTHONPATH": ":".join(filter(None, (env.get("PYTHONPATH"), folder)))}, plugin)
