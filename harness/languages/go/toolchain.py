"""Find Go and its module cache, or say how to fill one in the sandbox."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.languages.dependencies import Dependencies, Pin
from harness.languages.toolchain import DOWNLOADS, Install, Project, Toolchain


class GoModules(Dependencies):
    pin_files = ("go.mod", "go.sum", "go.work", "go.work.sum")
    follow_the_tree = True

    def pins(self, path: str, text: str) -> Iterator[Pin]:
        for line in text.splitlines():
            statement = re.sub(r"//.*|^\s*require\b|[()]", "", line)
            if words := statement.split():
                yield Pin(words[0], " ".join(words[1:]))


class GoToolchain(Toolchain):
    name = "Go"
    gate = "tests-go"
    manifests = ("go.mod", "go.work")
    protected = ("**/testdata/**", "/vendor/**")
    sources_lie_anywhere = True
    variables = ("GOMODCACHE",)
    dependencies = GoModules()

    async def fit(self, project: Project) -> None:
        if (modules := await _use_go(project)) and project.is_folder(modules):
            project.mounts.append(modules)
            project.env["GOMODCACHE"] = modules

    async def fit_to_install(self, project: Project) -> Install | None:
        await _use_go(project)
        if "vendor/modules.txt" in project.files or "require" not in project.read("go.mod"):
            return None
        project.env["GOMODCACHE"] = f"{DOWNLOADS}/go"
        return Install.of_downloads("go mod download -modcacherw", self.dependencies.pin_files)


async def _use_go(project: Project) -> str | None:
    """Bring Go into the sandbox, and return where the person's module cache is."""
    project.use_script_interpreter()
    if not (answer := await project.ask("go", "env", "GOROOT", "GOMODCACHE", GOPROXY="off")):
        project.path.append("/usr/local/go/bin")
        project.advice.append("go is not on your PATH. Add its folder to the lane's mounts and env.PATH.")
        return None
    root, modules = answer
    project.use(Path(root, "bin/go"), Path(root))
    return modules
