"""Find a Python project's environment."""

import posixpath
from pathlib import Path

from harness.languages.toolchain import Project, Toolchain


class PythonToolchain(Toolchain):
    name = "Python"
    gate = "tests"
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
    protected = ("**/test/**", "/setup.py", "/noxfile.py")
    sources_lie_anywhere = False
    variables = ()

    async def fit(self, project: Project) -> None:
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
