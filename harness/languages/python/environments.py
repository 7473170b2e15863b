"""Find the environment in which a project's owner runs its tests, wherever their tool keeps it."""

import base64
import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from harness.languages.python.dependencies import SITE_PACKAGES
from harness.languages.toolchain import Project

_USUAL_NAMES = (".venv", "venv")
_SHELVES = (
    *("~/.cache/pypoetry/virtualenvs/*", "~/.local/share/virtualenvs/*", "~/.local/share/pdm/venvs/*"),
    *("~/.local/share/hatch/env/virtual/*/*/*", "~/.virtualenvs/*", "~/.venvs/*", "~/.pyenv/versions/*/envs/*"),
    *("~/.conda/envs/*", "~/*conda*/envs/*", "~/*forge*/envs/*", "~/micromamba/envs/*"),
)
# For each file that shows a tool to be in use, how to ask it. It would name an active environment, whoever's that is.
_QUESTIONS = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile": ("pipenv", "--venv")}
_NONE_ACTIVE = {"VIRTUAL_ENV": "", "CONDA_PREFIX": ""}


def uses_poetry(project: Project) -> bool:
    return "poetry.lock" in project.files or "[tool.poetry" in project.read("pyproject.toml")


async def find(project: Project) -> str | None:
    """Return the project's own environment, by its path from the checkout if it lies there."""
    if (chosen := os.environ.get("UV_PROJECT_ENVIRONMENT")) and _is_environment(project, chosen):
        return _from_the_checkout(project, chosen)
    marks = (*project.glob("*/pyvenv.cfg"), *project.glob("*/conda-meta"), *project.glob(".pixi/envs/default/bin"))
    if inside := sorted(map(posixpath.dirname, marks), key=lambda name: (*_USUAL_NAMES, name).index(name)):
        return inside[0]
    active = list(filter(None, map(os.environ.get, _NONE_ACTIVE)))
    if found := next((folder for folder in active if _belongs(project, folder)), None):
        return _from_the_checkout(project, found)
    for mark, question in _QUESTIONS.items():
        is_in_use = mark in project.files or (question[0] == "poetry" and uses_poetry(project))
        answer = await project.ask(*question, **_NONE_ACTIVE) if is_in_use else []
        if answer and project.read(f"{answer[-1]}/pyvenv.cfg"):
            return _from_the_checkout(project, answer[-1])
    return next((folder for folder in _shelved(project) if _belongs(project, folder)), None)


def editable_folders(project: Project, environment: str) -> Iterator[Path]:
    """Yield the folders outside an environment from which it imports, as it does after `pip install -e`."""
    files = project.at(environment)
    for name in (*files.glob(f"{SITE_PACKAGES}/*.pth"), *files.glob(f"{SITE_PACKAGES}/__editable__*finder.py")):
        text = files.read(name)
        mapping = "".join(re.findall(r"(?m)^MAPPING\b.*", text))
        yield from map(Path, [*re.findall(r"(?m)^/.*", text), *re.findall(r"'(/[^']*)'", mapping)])


def copied_packages(project: Project, environment: str) -> Iterator[str]:
    """Yield the names of the packages that were installed from the checkout as copies, and not as editable."""
    files = project.at(environment)
    for name in files.glob(f"{SITE_PACKAGES}/*.dist-info/direct_url.json"):
        if project.root.as_uri() in files.read(name):
            record = files.read(f"{posixpath.dirname(name)}/RECORD")
            yield from re.findall(r"(?m)^(\w+)/__init__\.py,", record)


def base_python(project: Project, environment: str) -> Path | None:
    """Return the Python that an environment was made from, or its own if it is a whole installation."""
    if home := re.search(r"(?m)^home *= *(.*?)\s*$", project.read(f"{environment}/pyvenv.cfg")):
        return Path(home[1], "python3") if project.which("python3", [home[1]]) else None
    return Path(environment, "bin/python3") if os.path.isabs(environment) else None


def _is_environment(project: Project, folder: str) -> bool:
    return bool(project.at(folder).glob("bin/python*"))


def _from_the_checkout(project: Project, folder: str) -> str:
    path = Path(os.path.normpath(project.root / folder))
    return str(path.relative_to(project.root) if path.is_relative_to(project.root) else path)


def _shelved(project: Project) -> list[str]:
    home = project.at(str(Path.home()))
    on_shelves = [str(Path.home() / found) for shelf in _SHELVES for found in home.glob(shelf.removeprefix("~/"))]
    chosen_shelf = os.environ.get("WORKON_HOME") or os.environ.get("POETRY_VIRTUALENVS_PATH")
    if chosen_shelf:
        on_shelves += [posixpath.join(chosen_shelf, found) for found in project.at(chosen_shelf).glob("*")]
    known_to_conda = home.read(".conda/environments.txt").splitlines()
    return [folder for folder in (*on_shelves, *known_to_conda) if folder and _is_environment(project, folder)]


def _belongs(project: Project, environment: str) -> bool:
    """Return whether an environment has the project installed, or was made for it."""
    name = posixpath.basename(environment)
    poetrys_mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project.root)).digest()).decode()[:8]
    conda_file = project.read("environment.yml") + project.read("environment.yaml")
    return (
        f"-{poetrys_mark}-py" in name
        or name in re.findall(r"""(?m)^name: *["']?([\w.-]+)""", conda_file)
        or project.read(f"{environment}/.project").strip() == str(project.root)
        or any(folder.is_relative_to(project.root) for folder in editable_folders(project, environment))
    )
