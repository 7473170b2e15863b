"""Faults planted in real packages, which are downloaded when they are first needed. The lane was tuned on none."""

import ast
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bench.yields.faults import faults
from bench.yields.tasks import Task
from tests.support.world import PROJECT

_LONGEST_FUNCTION = 30


class Package(NamedTuple):
    name: str
    version: str
    code: str
    """The folder or module in its source archive."""
    faulty: str
    """The file that gets the fault, from the folder that holds `code`."""
    tests: str


PACKAGES = (
    Package("addict", "2.4.0", "addict", "addict/addict.py", "test_addict.py"),
    Package("cachetools", "5.5.2", "src/cachetools", "cachetools/keys.py", "tests/test_keys.py"),
    Package("dotmap", "1.3.30", "dotmap", "dotmap/__init__.py", "dotmap/test.py"),
    Package("jsonpointer", "2.4", "jsonpointer.py", "jsonpointer.py", "tests.py"),
    Package("roman", "5.2", "src/roman", "roman/__init__.py", "src/tests.py"),
    Package("schedule", "1.2.2", "schedule", "schedule/__init__.py", "test_schedule.py"),
    Package("shortuuid", "1.0.13", "shortuuid", "shortuuid/main.py", "shortuuid/test_shortuuid.py"),
)


def planted(seed: int) -> Iterator[Task]:
    """In each package, the seed's first fault that the tests on show notice."""
    for package in PACKAGES:
        sound = _as_published(package)
        assert not sound.failure({}) and not sound.failure({}, sound.held_out), f"{package.name} fails as published"
        for fault in faults({sound.path: sound.right.encode()}, seed, _LONGEST_FUNCTION):
            if sound.failure(changed := {sound.path: fault.wrong.decode()}):
                yield replace(sound, sources={**sound.sources, **changed})
                break


def _as_published(package: Package) -> Task:
    with tarfile.open(source_archive(f"{package.name}=={package.version}")) as archive:
        files = {
            member.name.partition("/")[2]: archive.extractfile(member).read().decode()
            for member in archive
            if member.name.endswith(".py")
        }
    tests, code = files.pop(package.tests), PurePosixPath(package.code)
    own = (path for path in map(PurePosixPath, files) if path.is_relative_to(code))
    sources = {f"src/{path.relative_to(code.parent)}": files[str(path)] for path in own}
    path = f"src/{package.faulty}"
    return Task(f"{package.name}_package", sources, path, sources[path], _less_a_third(tests), tests, is_planted=True)


def source_archive(requirement: str) -> Path:
    """Return the sdist of `name` or of `name==version`."""
    folder = PROJECT / ".cache/packages" / requirement.replace("==", "-")
    if not any(folder.glob("*.tar.gz")):
        wanted = ["--no-deps", "--no-binary", requirement.partition("==")[0], requirement]
        subprocess.run([sys.executable, "-m", "pip", "download", "-qq", "--dest", folder, *wanted], check=True)
    return next(folder.glob("*.tar.gz"))


def _less_a_third(tests: str) -> str:
    """Every third test is held out."""
    functions = (node for node in ast.walk(ast.parse(tests)) if isinstance(node, ast.FunctionDef))
    lines = tests.split("\n")
    for test in sorted((one for one in functions if one.name.startswith("test")), key=lambda one: -one.lineno)[2::3]:
        first = min(node.lineno for node in (test, *test.decorator_list))
        lines[first - 1 : test.end_lineno] = [" " * test.col_offset + "pass"]
    return "\n".join(lines)
