"""Bring Node and a project's packages into the sandbox, or say how to install them there."""

import os
import posixpath
import re
from pathlib import Path

from harness.languages.javascript.dependencies import NodeDependencies
from harness.languages.toolchain import Install, Project, Toolchain

_DEPENDS = r'[dD]ependencies"\s*:\s*\{\s*"'
_MODULES = "node_modules"
_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "install --frozen-lockfile"),
    "yarn.lock": ("yarn", "install --frozen-lockfile"),
    "package-lock.json": ("npm", "ci"),
    "npm-shrinkwrap.json": ("npm", "ci"),
}
_SETTINGS = ("/.npmrc", "/.yarnrc*", "/patches/**")


class NodeToolchain(Toolchain):
    name = "Node"
    gate = "tests-node"
    manifests = ("package.json",)
    protected = ("*.config.*", "*.setup.*", "**/__snapshots__/**", "**/__mocks__/**")
    sources_lie_anywhere = False
    variables = ()
    dependencies = NodeDependencies()

    async def fit(self, project: Project) -> None:
        await _use_node(project)
        packages = [posixpath.dirname(name) for name in project.files if posixpath.basename(name) == "package.json"]
        project.mounts += filter(project.is_folder, (posixpath.join(package, _MODULES) for package in packages))
        if _MODULES not in project.mounts and re.search(_DEPENDS, project.read("package.json")):
            project.mounts.append(_MODULES)
            project.advice.append(
                f"Run `{_installer(project)[0]} install` in {project.root}: the tests need its packages."
            )
        if _MODULES in project.mounts:
            project.path.append(f"{_MODULES}/.bin")
        # pnpm can be told to keep the packages elsewhere, and then leaves only links in the project.
        if store := re.search(r"""virtualStoreDir"?: *["']?([^"'\n]+)""", project.read(f"{_MODULES}/.modules.yaml")):
            folder = Path(os.path.normpath(project.root / _MODULES / store[1]))
            if not folder.is_relative_to(project.root / _MODULES) and project.is_folder(str(folder)):
                project.mounts.append(str(folder))

    async def fit_to_install(self, project: Project) -> Install | None:
        await _use_node(project)
        manifests = (name for name in project.files if posixpath.basename(name) == "package.json")
        if not any(re.search(_DEPENDS, project.read(name)) for name in manifests):
            return None
        project.path.append(f"{_MODULES}/.bin")
        tool, arguments = _installer(project)
        inputs = [*self.dependencies.pin_files, *_SETTINGS]
        return Install(f"{await project.use_tool(tool)} {arguments}", inputs, [_MODULES])


async def _use_node(project: Project) -> None:
    if answer := await project.ask("node", "-p", "process.execPath"):
        project.use(Path(answer[0]), Path(answer[0]).parent.parent)
    else:
        project.advice.append("node is not on your PATH. Add its folder to the lane's mounts and env.PATH.")


def _installer(project: Project) -> tuple[str, str]:
    return next((install for lock, install in _INSTALLS.items() if lock in project.files), ("npm", "install"))
