"""Look at a project, and say what a lane needs in order to test it in the sandbox."""

import os
import posixpath
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from shlex import quote

from harness.errors import HarnessError, Refused
from harness.formats.text import lossy
from harness.host import ignored, process, sandbox
from harness.host.mounts import is_ignored, is_system
from harness.host.on_disk import OnDisk
from harness.host.repo import Repo, open_repo
from harness.languages import LANGUAGES, has_test_code, is_test_path
from harness.languages.language import Language
from harness.languages.toolchain import Install, Project
from harness.policy import globs
from harness.policy.ignored import is_generated

_NOT_SOURCES = re.compile(r"\..*|docs?|examples?|bench(marks?)?|build|dist|vendor|node_modules|gates|lanes")
_MOST_NAMED = 3
_MARKS_OF_A_HOME = ("pyvenv.cfg", "package.json", "lib/python3*")


@dataclass
class Survey(OnDisk, Project):
    """What a lane needs for a repo. The language's toolchain fills it in."""

    language: Language
    files: list[str]
    mounts: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    generated: list[str] = field(default_factory=list)
    install: Install | None = None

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

    def at(self, folder: str) -> OnDisk:
        return OnDisk(self.root / folder)

    def which(self, program: str, folders: Sequence[str] | None = None) -> Path | None:
        path = None if folders is None else ":".join(str(self.root / folder) for folder in folders)
        return Path(found) if (found := shutil.which(program, path=path)) else None

    async def ask(self, *argv: str, **env: str) -> list[str]:
        if not shutil.which(argv[0]):
            return []
        # In the repo, a version manager's shim leads to the project's own version.
        finished = await process.run(argv, env={**os.environ, **env}, cwd=self.root, timeout=30)
        return lossy(finished.stdout).splitlines() if finished.code == 0 else []

    async def use_tool(self, name: str) -> str:
        if not (found := self.which(name)):
            self.advice.append(f"{name} is not on your PATH. Add its folder to the lane's mounts and env.PATH.")
            return name
        behind_shim = await self.ask("pyenv", "which", name) if "shims" in found.parts else []
        program = Path(next(iter(behind_shim), found)).resolve()
        if all(is_system(path) or any(map(path.is_relative_to, self.mounts)) for path in (found, program)):
            self.use(found)
            return name
        # A program that is written in Python or JavaScript needs the environment or the package around it.
        homes = (home for home in program.parents[:2] if any(map(self.at(str(home)).glob, _MARKS_OF_A_HOME)))
        self.use(program, next(homes, None))
        return name if program.name == name else quote(str(program))

    def use_script_interpreter(self) -> None:
        if not shutil.which("python3", path=sandbox.PATH):
            self.use(Path(sys.base_prefix, "bin/python3"), Path(sys.base_prefix))

    def use(self, program: Path, home: Path | None = None) -> None:
        home = home or program
        holds_too_much = Path.home().is_relative_to(home) or home == Path.home() / ".local"
        if not (is_system(program) or any(map(program.is_relative_to, self.mounts))):
            self.mounts.append(str(program if holds_too_much else home))
        if str(program.parent) not in sandbox.PATH.split(":"):
            self.path.append(str(program.parent))


async def examine(paths: Sequence[Path], installs: bool = False) -> Survey | None:
    """Return what a lane needs for all of these repos, or None if none of them is a project that is known here.

    A lane that `installs` builds an environment for each base, and does not use the checkout's.
    """
    projects = {path: project for path in paths if (project := await _examine(path.expanduser(), installs))}
    if not projects:
        return None
    first = next(iter(projects.values()))
    for path, other in projects.items():
        if _own_needs(other) != _own_needs(first):
            raise HarnessError(
                f"{path} needs other gates or mounts than {next(iter(projects))}. Give each a lane of its own."
            )
        if other is not first:
            first.files += other.files
            first.mounts += other.mounts
            first.advice += other.advice
    return first


def _own_needs(project: Survey) -> tuple[object, ...]:
    """Return what another repo of the lane must agree with. Of two Pythons, only the first would be used."""
    return project.language, _in_tree(project), project.path, project.env, project.install


def _in_tree(project: Survey) -> list[str]:
    return [mount for mount in project.mounts if not os.path.isabs(mount)]


async def _examine(path: Path, installs: bool) -> Survey | None:
    try:
        repo = await open_repo(path)
    except Refused:
        return None  # It may be made later, and `doctor` says what is wrong with it.
    files = await repo.git.fields("ls-files", "-z")

    def evidence(language: Language) -> tuple[bool, bool, int]:
        project = Survey(repo.path, language, files)
        has_manifest = not set(language.toolchain.manifests).isdisjoint(files)
        return project.has_tests and has_manifest, project.has_tests or has_manifest, len(project.code)

    project = Survey(repo.path, max(LANGUAGES, key=evidence), files)
    if not any(evidence(project.language)):
        return None
    project.generated = await _generated(repo, files)
    if not installs:
        await project.language.toolchain.fit(project)
    elif install := await project.language.toolchain.fit_to_install(project):
        in_use = [glob for glob in install.inputs if any(map(globs.matcher([glob]), files))]
        project.install = install._replace(inputs=in_use)
    is_built = globs.matcher(project.install.outputs if project.install else ())
    project.mounts += _with_globs([path for path in project.generated if not is_built(path)], project)
    for mount in _in_tree(project):
        if (repo.path / mount).exists() and not await is_ignored(repo, mount):
            project.advice.append(f"Add {mount} to {repo.path / '.gitignore'}: only an ignored folder can be mounted.")
    return project


async def _generated(repo: Repo, tracked: Sequence[str]) -> list[str]:
    """Return the ignored files that are plainly part of the program. A run of the tests shows if others are needed."""
    files = [path for path in await ignored.ignored_in(repo) if (repo.path / path).is_file()]
    generated = [path for path in files if is_generated(path, ignored.head_of(repo.path / path), tracked)]
    return ignored.sort_out(repo.path, generated).harmless


def _with_globs(paths: Sequence[str], project: Survey) -> list[str]:
    """Name many files of one kind, such as translations, by a glob that matches only them."""
    by_suffix = defaultdict(list)
    for path in paths:
        by_suffix[PurePosixPath(path).suffix].append(path)
    names = []
    for suffix, alike in by_suffix.items():
        folder = posixpath.commonpath(alike)
        pattern = f"{folder}/**/*{suffix}"
        names += [pattern] if len(alike) > _MOST_NAMED and folder and project.glob(pattern) == alike else alike
    return names
