"""Find Node and a project's packages."""

import posixpath
import re
from pathlib import Path

from harness.languages.toolchain import Project, Toolchain

_DEPENDS = r'[dD]ependencies"\s*:\s*\{\s*"'


class NodeToolchain(Toolchain):
    name = "Node"
    gate = "tests-node"
    manifests = ("package.json",)
    protected = ("*.config.*", "*.setup.*", "**/__snapshots__/**", "**/__mocks__/**")
    sources_lie_anywhere = False
    variables = ()

    async def fit(self, project: Project) -> None:
        if answer := await project.ask("node", "-p", "process.execPath"):
            project.use(Path(answer[0]), Path(answer[0]).parent.parent)
        else:
            project.advice.append("node is not on your PATH. Add its folder to the lane's mounts and env.PATH.")
        packages = [posixpath.dirname(name) for name in project.files if posixpath.basename(name) == "package.json"]
        project.mounts += filter(project.is_folder, (posixpath.join(package, "node_modules") for package in packages))
        if "node_modules" not in project.mounts and re.search(_DEPENDS, project.read("package.json")):
            project.mounts.append("node_modules")
            project.advice.append(f"Run `npm install` in {project.root}: the tests need its node_modules.")
        if "node_modules" in project.mounts:
            project.path.append("node_modules/.bin")
