"""Find a Python project's environment and linters."""

import posixpath
import re
from pathlib import Path

from harness.languages.python.linters import LINTS
from harness.languages.toolchain import Project, Toolchain

_LINTERS = [linter.name for linter in LINTS.linters]


class PythonToolchain(Toolchain):
    name = "Python"
    gate = "tests"
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
    protected = ("**/test/**", "/setup.py", "/noxfile.py")
    sources_lie_anywhere = False
    variables = ()

    async def fit(self, project: Project, lints: bool) -> None:
        found = sorted(map(posixpath.dirname, project.glob("*/pyvenv.cfg")), key=lambda name: name != ".venv")
        if not found and "uv.lock" in project.files:
            found = [".venv"]
            project.advice.append(f"Run `uv sync` in {project.root}: the tests need its .venv.")
        own_programs = [f"{name}/bin" for name in found[:1]]
        if found:
            project.mounts.append(found[0])
            project.path += own_programs
        elif prefix := await project.ask("python3", "-I", "-c", "import sys; print(sys.prefix)"):
            project.use(Path(prefix[0], "bin/python3"), Path(prefix[0]))
        else:
            project.use_script_interpreter()
        if lints:
            await _find_linters(project, own_programs)


async def _find_linters(project: Project, own_programs: list[str]) -> None:
    """Take those that the project has installed or has settings for, or else the first that is on this machine."""
    settings = " ".join([*project.files, project.read("pyproject.toml"), project.read("setup.cfg")])
    used = [
        name
        for name in _LINTERS
        if project.which(name, own_programs) or re.search(rf"\[(tool\.)?{name}\b|\b{name}\.(toml|ini)\b", settings)
    ]
    for name in used or list(filter(project.which, _LINTERS))[:1]:
        if not project.which(name, own_programs):
            if not (found := project.which(name)):
                project.advice.append(f"Install {name} in the project's environment, and add it to env.LINTERS.")
                continue
            behind_shim = await project.ask("pyenv", "which", name) if "shims" in found.parts else []
            program = Path(next(iter(behind_shim), found)).resolve()
            project.use(program, None if name == "ruff" else program.parent.parent)
        project.linters.append(name)
