"""Bring a Python project's environment into the sandbox, or say how to build one there."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any

from harness.languages.python import environments
from harness.languages.python.dependencies import PythonDependencies, in_table
from harness.languages.python.owners_suite import keep_to_the_owners_suite
from harness.languages.toolchain import Install, Project, Toolchain

_VENV = ".venv"
_FOR_TESTS = re.compile(r"test(s|ing)?")
_FOR_CHECKS = re.compile(r"dev(elop(ment)?)?|lint(ing)?|typ(es|ing)|mypy")
_UNDECLARED_TOOLS = ("pytest", "ruff", "mypy", "black")
_REQUIREMENTS = re.compile(r"(requirements/base|(?=.*requirements)(requirements|dev|tests?|testing|[/_.-])+)\.txt")
_COMPILED_SOURCES = ("*.c", "*.h", "*.cpp", "*.pyx", "*.pxd", "*.rs")


class PythonToolchain(Toolchain):
    name = "Python"
    gate = "tests"
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "Pipfile")
    protected = ("**/test/**", "/setup.py", "/noxfile.py", "manage.py", "/runtests.py")
    sources_lie_anywhere = False
    variables = ()
    dependencies = PythonDependencies()

    async def fit(self, project: Project) -> None:
        _pass_on_settings(project)
        environment = await environments.find(project)
        if not environment and "uv.lock" in project.files and not os.environ.get("VIRTUAL_ENV"):
            environment = _VENV
            project.advice.append(f"Run `uv sync` in {project.root}: the tests need its .venv.")
        if not (environment := environment or await _prefix_on_the_path(project)):
            return project.use_script_interpreter()
        if os.path.isabs(environment):
            project.use(Path(environment, "bin/python3"), Path(environment))
        else:
            project.mounts.append(environment)
            project.path.append(f"{environment}/bin")
        _put_sources_first(project, environment)
        return _use_other_checkouts(project, environment)

    async def fit_to_install(self, project: Project) -> Install | None:
        _pass_on_settings(project)
        project.path.append(f"{_VENV}/bin")
        environment = await environments.find(project) or await _prefix_on_the_path(project)
        if python := environment and environments.base_python(project, environment):
            project.use(python, python.parent.parent)
        installed = {one.name for one in self.dependencies.installed(project.at(environment))} if environment else set()
        if not (command := await _install_command(project, installed)):
            project.path.remove(f"{_VENV}/bin")
            return None
        inputs, outputs = [*self.dependencies.pin_files, "/.python-version"], [_VENV, "*.egg-info"]
        inputs += [f"/{path}" for path in project.files if "/" in path and _is_a_requirements_file(path)]
        settings = project.read("pyproject.toml") + project.read("setup.py")
        outputs += [path for path in project.generated if path in settings and not path.endswith(".so")]
        if any(path.endswith(".so") for path in project.generated):
            inputs, outputs = [*inputs, *_COMPILED_SOURCES], [*outputs, "*.so", "!/build/**", "!/target/**"]
        return Install(command, inputs, outputs)


def _is_a_requirements_file(path: str) -> bool:
    """Any of them may be included by one that is installed."""
    return bool(re.search(r"(requirements|constraints).*\.(txt|in)$", path))


def _pass_on_settings(project: Project) -> None:
    if module := os.environ.get("DJANGO_SETTINGS_MODULE"):
        project.env["DJANGO_SETTINGS_MODULE"] = module
    keep_to_the_owners_suite(project)


async def _prefix_on_the_path(project: Project) -> str | None:
    return next(iter(await project.ask("python3", "-I", "-c", "import sys; print(sys.prefix)")), None)


def _put_sources_first(project: Project, environment: str) -> None:
    """An installed copy would be tested in place of each candidate. The runner sees to the root and to src."""
    marks = tuple(f"/{name}/__init__.py" for name in environments.copied_packages(project, environment))
    folders = {Path(path).parent.parent for path in project.files if path.endswith(marks)}
    if folders := {folder for folder in folders if str(folder) != "src" and "tests" not in folder.parts}:
        project.env["PYTHONPATH"] = ":".join(sorted(str(project.root / folder) for folder in folders))


def _use_other_checkouts(project: Project, environment: str) -> None:
    """Mount the packages that are installed as editable from elsewhere, and nothing else of their checkouts."""
    if not project.read(f"{environment}/pyvenv.cfg"):
        return  # A shared Python has every project that the person works on.
    declared = " ".join(project.read(path) for path in ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg"))
    for folder in environments.editable_folders(project, environment):
        if folder.is_relative_to(project.root) or project.root.is_relative_to(folder):
            continue
        marks = project.at(str(folder)).glob("__init__.py") or project.at(str(folder)).glob("*/__init__.py")
        for package in (folder / mark for mark in marks):
            name = package.parent.name
            is_a_copy_of_ours = any(f"/{path}".endswith(f"/{name}/__init__.py") for path in project.files)
            if not is_a_copy_of_ours and name.lower() in declared.lower().replace("-", "_"):
                project.mounts.append(str(package.parent))


async def _install_command(project: Project, installed: Collection[str]) -> str | None:
    settings: dict[str, Any] = {}
    with suppress(tomllib.TOMLDecodeError):
        settings = tomllib.loads(project.read("pyproject.toml"))
    extras = _needed(settings.get("project", {}).get("optional-dependencies", {}), installed)
    groups = _needed(settings.get("dependency-groups", {}), installed)
    if "uv.lock" in project.files:
        options = [*(f"--extra {name}" for name in extras), *(f"--group {name}" for name in groups)]
        return " ".join([await project.use_tool("uv"), "sync --locked", *options])
    if environments.uses_poetry(project):
        project.env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
        groups += _needed(settings.get("tool", {}).get("poetry", {}).get("group", {}), installed)
        options = [*(f"--extras {name}" for name in extras), *(f"--with {name}" for name in groups)]
        return " ".join([await project.use_tool("poetry"), "install --no-interaction", *options])
    wanted = [f"-r {quote(path)}" for path in project.files if _REQUIREMENTS.fullmatch(path)]
    if "project" in settings or "setup.py" in project.files:
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    listed = (one for name in groups for one in settings["dependency-groups"][name] if isinstance(one, str))
    if not (wanted := [*wanted, *map(quote, listed)]):
        return None
    tools = [name for name in _UNDECLARED_TOOLS if name in installed or (name == "pytest" and not installed)]
    return " ".join([f"python3 -m venv {_VENV} && {_VENV}/bin/pip install", *wanted, *tools])


def _needed(groups: Mapping[str, Any], installed: Collection[str]) -> list[str]:
    """Choose the extras or groups that are named for the tests, and those for checks that the person has installed."""
    for_tests = list(filter(_FOR_TESTS.fullmatch, groups))

    def is_wanted(name: str) -> bool:
        packages = {pin.name for pin in in_table(groups[name]) if ";" not in pin.wanted}
        return not for_tests or packages.issubset(installed)

    return [*for_tests, *filter(is_wanted, filter(_FOR_CHECKS.fullmatch, groups))]
