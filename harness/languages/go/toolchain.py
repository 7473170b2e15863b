"""Find Go and its module cache."""

from pathlib import Path

from harness.languages.toolchain import Project, Toolchain


class GoToolchain(Toolchain):
    name = "Go"
    gate = "tests-go"
    manifests = ("go.mod", "go.work")
    protected = ("**/testdata/**", "/vendor/**")
    sources_lie_anywhere = True
    variables = ("GOMODCACHE",)

    async def fit(self, project: Project) -> None:
        project.use_script_interpreter()
        if not (answer := await project.ask("go", "env", "GOROOT", "GOMODCACHE", GOPROXY="off")):
            project.path.append("/usr/local/go/bin")
            project.advice.append("go is not on your PATH. Add its folder to the lane's mounts and env.PATH.")
            return
        root, modules = answer
        project.use(Path(root, "bin/go"), Path(root))
        if project.is_folder(modules):
            project.mounts.append(modules)
            project.env["GOMODCACHE"] = modules
