"""Look at a project, and say what a lane needs in order to test it in the sandbox."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from harness.errors import HarnessError, Refused
from harness.formats.text import lossy
from harness.host import process, sandbox
from harness.host.mounts import is_ignored, is_system
from harness.host.repo import open_repo
from harness.languages import LANGUAGES, has_test_code, is_test_path
from harness.languages.protocol import Language
from harness.languages.toolchain import Project
from harness.policy import globs

_NOT_SOURCES = re.compile(r"\..*|docs?|examples?|bench(marks?)?|build|dist|vendor|node_modules|gates|lanes")


@dataclass
class Survey(Project):
    """What a lane needs for a repo. The language's toolchain fills it in."""

    language: Language
    root: Path
    files: list[str]
    mounts: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)

    @property
    def has_tests(self) -> bool:
        return any(map(is_test_path, self.code)) or any(
            has_test_code(name, self.read(name).encode()) for name in self.code
        )

    @property
    def code(self) -> list[str]:
        return [name for name in self.files if name.endswith(self.language.suffixes)]

    def sources(self, code_only: bool) -> list[str]:
        """Return globs for what a model may change: never the tests, nor what decides how they run."""
        barred = (*self.language.test_globs, *self.language.toolchain.protected)
        is_barred = globs.matcher(barred)
        found = []
        for path in (PurePosixPath(name) for name in self.code if not is_barred(name)):
            top = re.sub(r"([*?\[\\!#{])", r"\\\1", path.parts[0])
            if self.language.toolchain.sources_lie_anywhere:
                found.append(f"*{path.suffix}")
            elif len(path.parts) == 1:
                found.append(f"/*{path.suffix}")
            elif not _NOT_SOURCES.fullmatch(top):
                found.append(f"{top}/**/*{path.suffix}" if code_only else f"{top}/**")
        everywhere = [f"*{suffix}" for suffix in self.language.suffixes]
        return [*(sorted(set(found)) or everywhere), *(f"!{glob}" for glob in barred)]

    def read(self, name: str) -> str:
        return lossy(path.read_bytes()) if (path := self.root / name).is_file() else ""

    def glob(self, pattern: str) -> list[str]:
        return [str(path.relative_to(self.root)) for path in self.root.glob(pattern)]

    def is_folder(self, path: str) -> bool:
        return (self.root / path).is_dir()

    def which(self, program: str, folders: Sequence[str] | None = None) -> Path | None:
        path = None if folders is None else ":".join(str(self.root / folder) for folder in folders)
        return Path(found) if (found := shutil.which(program, path=path)) else None

    async def ask(self, *argv: str, **env: str) -> list[str]:
        if not shutil.which(argv[0]):
            return []
        # In the repo, a version manager's shim leads to the project's own version.
        finished = await process.run(argv, env={**os.environ, **env}, cwd=self.root, timeout=30)
        return lossy(finished.stdout).splitlines() if finished.code == 0 else []

    def use_script_interpreter(self) -> None:
        if not shutil.which("python3", path=sandbox.PATH):
            self.use(Path(sys.base_prefix, "bin/python3"), Path(sys.base_prefix))

    def use(self, program: Path, home: Path | None = None) -> None:
        home = home or program
        holds_too_much = Path.home().is_relative_to(home) or home == Path.home() / ".local"
        if not is_system(program):
            self.mounts.append(str(program if holds_too_much else home))
        if str(program.parent) not in sandbox.PATH.split(":"):
            self.path.append(str(program.parent))


async def examine(paths: Sequence[Path]) -> Survey | None:
    """Return what a lane needs for all of these repos, or None if none of them is a project that is known here."""
    projects = {path: project for path in paths if (project := await _examine(path.expanduser()))}
    if not projects:
        return None
    first = next(iter(projects.values()))
    for path, other in projects.items():
        if (other.language, _in_tree(other)) != (first.language, _in_tree(first)):
            raise HarnessError(
                f"{path} needs other gates or mounts than {next(iter(projects))}. Give each a lane of its own."
            )
        if other is not first:
            first.files += other.files
            first.mounts += other.mounts
            first.advice += other.advice
    return first


def _in_tree(project: Survey) -> list[str]:
    return [mount for mount in project.mounts if not os.path.isabs(mount)]


async def _examine(path: Path) -> Survey | None:
    try:
        repo = await open_repo(path)
    except Refused:
        return None  # It may be made later, and `doctor` says what is wrong with it.
    files = await repo.git.fields("ls-files", "-z")

    def evidence(language: Language) -> tuple[bool, bool, int]:
        project = Survey(language, repo.path, files)
        has_manifest = not set(language.toolchain.manifests).isdisjoint(files)
        return project.has_tests and has_manifest, project.has_tests or has_manifest, len(project.code)

    project = Survey(max(LANGUAGES, key=evidence), repo.path, files)
    if not any(evidence(project.language)):
        return None
    await project.language.toolchain.fit(project)
    for mount in _in_tree(project):
        if (repo.path / mount).exists() and not await is_ignored(repo, mount):
            project.advice.append(f"Add {mount} to {repo.path / '.gitignore'}: only an ignored folder can be mounted.")
    return project
