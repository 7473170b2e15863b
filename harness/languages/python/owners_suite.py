"""Learn from a project's CI, tox and Makefile which of its test files pytest is meant to run."""

import posixpath
import re
from collections.abc import Collection
from itertools import pairwise
from pathlib import PurePosixPath
from shlex import quote

from harness.formats.text import some
from harness.languages.toolchain import Project

_RECIPE = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|tox\.(ini|toml)|noxfile\.py|Makefile")
_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_CALL = re.compile(r"(?:\bcd +(?P<folder>\S+) *&& *(?:\S+ -m )?)?\bpy\.?test(?![\w.=<>~\]-])(?P<rest>[^&|;#]*)")
_IS_NO_CALL = re.compile(r"\s*(#|(- +)?name:|deps\b)|.*\binstall\b[^&;]*$")
_ANOTHER_WAY = re.compile(
    r"(?i)working-directory|changedir|\bchdir|\$[({]+ *\w*test|\bunittest\b|\b(nose\w*|trial|stestr)\b"
    r"|test[\w-]*\.(sh|bat)\b|run_?tests"
    r"|\b(hatch|pdm|poe|just|invoke|task|setup\.py|manage\.py)( run)? \S*test\b(?<!pytest)"
)
"""What may run tests that no call of pytest names, or give its paths another meaning."""
_TAKES_A_VALUE = re.compile(r"--[\w-]+|-[kmpcoWnr]")


def keep_to_the_owners_suite(project: Project) -> None:
    """Leave out the test files that no command of the owner's runs: they may be slow, or need other packages."""
    if any("testpaths" in project.read(name) for name in _SETTINGS):
        return
    recipes = "\n".join(project.read(path) for path in project.files if _RECIPE.fullmatch(path)).replace("\\\n", " ")
    tracked = {str(one) for path in map(PurePosixPath, project.files) for one in (path, *path.parents[:-1])}
    calls = [call for line in recipes.splitlines() if not _IS_NO_CALL.match(line) for call in _CALL.finditer(line)]
    given = [_paths_given(call["folder"] or ".", call["rest"].split(), tracked) for call in calls]
    if not (given and all(given)) or _ANOTHER_WAY.search(recipes):
        return
    paths = sorted(set[str]().union(*given))
    others = [path for path in project.files if _TEST_FILE.search(path) and not _is_within(path, paths)]
    has_tests = any(_is_within(path, paths) for path in project.files if _TEST_FILE.search(path))
    if has_tests and others and not any(_is_named(path, recipes) for path in others):
        project.env["PYTEST_ADDOPTS"] = f"-o {quote('testpaths=' + ' '.join(paths))}"
        project.advice.append(
            f"The project runs pytest only on {some(paths)}, and so do the lanes. "
            f"To run {some(others)} too, take PYTEST_ADDOPTS out of their env."
        )


def _paths_given(folder: str, words: list[str], tracked: Collection[str]) -> set[str]:
    """Return the paths that a call of pytest may be kept to, or none if it may run everything."""
    sure, doubtful = set[str](), set[str]()
    for before, word in pairwise(["", *words]):
        path = posixpath.normpath(posixpath.join(folder, re.sub(r"^\{posargs:|\}$", "", word)))
        if path in tracked:
            (doubtful if _TAKES_A_VALUE.fullmatch(before) else sure).add(path)
        elif not (word.startswith("-") or word == "{posargs}" or _TAKES_A_VALUE.fullmatch(before)):
            return set()  # A variable, a glob or "." could stand for any test.
    sure = sure or {posixpath.normpath(folder)}.intersection(tracked)
    return sure | doubtful if sure else set()


def _is_within(path: str, paths: Collection[str]) -> bool:
    return any(map(PurePosixPath(path).is_relative_to, paths))


def _is_named(path: str, recipes: str) -> bool:
    """Another command may run it, by its own name or its folder's."""
    names = PurePosixPath(path).with_suffix("").parts
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", recipes) for name in names[-2:])
