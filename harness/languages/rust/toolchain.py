"""Find the Rust toolchain and the sources of a project's dependencies. Cargo's credentials are never mounted."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.languages.rust.cargo import NO_DOWNLOADS
from harness.languages.rust.dependencies import CargoDependencies
from harness.languages.rust.manifest import MANIFEST, manifest_in
from harness.languages.toolchain import DOWNLOADS, Install, Project, Toolchain

_LOCK = "Cargo.lock"
_WHERE_CRATES_ARE = ("source", "registries", "patch", "paths")
_MAY_BE_SECRET = re.compile(r"(?m)token|secret-key|credential|^\s*\[?env\b|[^\s/\"']@")


class RustToolchain(Toolchain):
    name = "Rust"
    gate = "tests-rust"
    manifests = (MANIFEST,)
    protected = ("/build.rs", "/*/build.rs", "/crates/*/build.rs", "/vendor/**", "**/benches/**", "/fuzz/**")
    sources_lie_anywhere = True
    variables = ("CARGO_NET_OFFLINE",)
    dependencies = CargoDependencies()

    async def fit(self, project: Project) -> None:
        if not await _use_rust(project):
            return
        if _LOCK not in project.files and project.read(_LOCK):
            project.mounts.append(_LOCK)
        _use_cargo_home(project, Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute())
        await _choose_packages(project)

    async def fit_to_install(self, project: Project) -> Install | None:
        await _use_rust(project)
        if not any("dependencies" in project.read(path) for path in project.files if path.endswith(MANIFEST)):
            return None
        project.env["CARGO_HOME"] = f"{DOWNLOADS}/cargo"
        install = Install.of_downloads("CARGO_NET_OFFLINE=false cargo fetch", self.dependencies.pin_files)
        return install if _LOCK in project.files else install._replace(outputs=[*install.outputs, _LOCK])


async def _use_rust(project: Project) -> bool:
    """Bring the project's toolchain into the sandbox, and return whether it is installed."""
    project.env["CARGO_NET_OFFLINE"] = "true"
    # In the repo, rustup answers with the toolchain that the project asks for.
    sysroot = await project.ask("rustc", "--print", "sysroot", **NO_DOWNLOADS)
    if not (sysroot and (cargo := project.which("cargo", [f"{sysroot[0]}/bin"]) or project.which("cargo"))):
        project.advice.append(
            "cargo is not on your PATH, or the project's toolchain is not installed. "
            "Add the folder that `rustc --print sysroot` names to the lane's mounts, and its bin to env.PATH."
        )
        return False
    project.use(Path(sysroot[0], "bin/rustc"), Path(sysroot[0]))
    if not cargo.is_relative_to(sysroot[0]):
        project.use(cargo.resolve())
    return True


def _use_cargo_home(project: Project, home: Path) -> None:
    """Mount the parts of cargo's own folder that hold sources. The folder itself holds `credentials.toml`."""
    uses_git = re.search(r'"git\+|\bgit *=', project.read(_LOCK) + project.read(MANIFEST))
    folders = [home / "registry", *([home / "git"] if uses_git else [])]
    mounts = [str(folder) for folder in folders if project.is_folder(str(folder))] + _settings(project, home)
    if mounts:
        project.mounts += mounts
        project.env["CARGO_HOME"] = str(home)
    if home.is_relative_to("/usr") and any(
        project.read(str(home / name)) for name in ("credentials.toml", "credentials")
    ):
        project.advice.append(f"The sandbox can read all of /usr. Move cargo's credentials out of {home}.")


def _settings(project: Project, home: Path) -> list[str]:
    """Return the person's settings and the folders that they name, if they say where crates come from."""
    path = next((str(home / name) for name in ("config", "config.toml") if project.read(str(home / name))), "")
    text = project.read(path) if path else ""
    settings: dict[str, Any] = {}
    with suppress(tomllib.TOMLDecodeError):
        settings = tomllib.loads(text)
    if settings.keys().isdisjoint(_WHERE_CRATES_ARE):
        return []
    if _MAY_BE_SECRET.search(text):
        project.advice.append(
            f"{path} may hold a secret, so it is not mounted. If the tests need its sources or registries, "
            "copy those tables into the repo's .cargo/config.toml."
        )
        return []
    if "rustc-wrapper" in text:  # A cache such as sccache is not in the sandbox.
        project.env["RUSTC_WRAPPER"] = ""
    named = re.findall(r"""(?m)\b(?:directory|local-registry) *= *["'](.*?)["']""", text)
    folders = [os.path.normpath(home.parent / folder) for folder in named]
    return [path, *(folder for folder in folders if project.is_folder(folder) and not folder.startswith("/usr/"))]


async def _choose_packages(project: Project) -> None:
    """Test all of a workspace, unless its owner has fetched only what the package at its top needs."""
    manifest = manifest_in("", project.read)
    if not (manifest.package and manifest.workspace and manifest.workspace.default_members is None):
        return

    async def is_fetched(*packages: str) -> bool:
        return bool(await project.ask("cargo", "tree", "--frozen", *packages, **NO_DOWNLOADS))

    if not await is_fetched("--workspace") and await is_fetched():
        project.env["CARGO_PACKAGES"] = ""
        project.advice.append(
            f"Only {manifest.package.name} is tested, since the other members' dependencies have not been fetched. "
            "To test them too, run `cargo fetch`, and remove env.CARGO_PACKAGES."
        )
