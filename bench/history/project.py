"""A private clone of the person's repo, with what its tests need. Their own repo is only read."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from bench.yields.confined import confined
from harness.formats.test_results import Results, by_name
from harness.languages import RUNNERS
from harness.languages.runner import Runner, Selection, TestReported, Tree
from tests.support.world import BIN, World, write

LANE = "repair-code"
Files = Mapping[str, bytes | None]
"""A file that is None is removed."""

_SLOWEST_TESTS = 120
_AS_NOBODY = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "maintenance.auto=false")
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
_WITHOUT_OUR_PYTHON = ":".join(folder for folder in os.environ["PATH"].split(":") if Path(folder) != BIN)


def git(repo: Path, *arguments: str | Path) -> bytes:
    command = ["git", "--literal-pathspecs", *_AS_NOBODY, "-C", repo, *arguments]
    return subprocess.run(command, env=os.environ | _NO_SETTINGS, check=True, stdout=subprocess.PIPE).stdout


def listed(output: bytes) -> list[str]:
    """Split what git prints with `-z`."""
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def put(folder: Path, files: Files) -> None:
    for name in files:
        (folder / name).unlink(missing_ok=True)
    write(folder, {name: data for name, data in files.items() if data is not None})


@dataclass(frozen=True)
class Project:
    name: str
    home: Path
    """It holds the `clone`, and all that has been learnt of it."""

    @property
    def clone(self) -> Path:
        return self.home / "clone"

    @cached_property
    def _fitted(self) -> dict[str, Any]:
        return yaml.safe_load((self.home / "fitted.yaml").read_text())

    @property
    def outside(self) -> list[Path]:
        """The folders beyond the repo that its tests need."""
        return [path for path in map(Path, self._fitted["mounts"]) if path.is_absolute() and path.exists()]

    def env(self, checkout: Path) -> dict[str, str]:
        """Return the environment in which a checkout's tests run."""
        path = ":".join(str(checkout / folder) for folder in self._fitted["env"]["PATH"].split(":"))
        own = {"PATH": path, "HOME": str(checkout / ".git/home"), "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
        return {name: str(value) for name, value in self._fitted["env"].items()} | own

    def read(self, commit: str, paths: Collection[str]) -> dict[str, bytes | None]:
        present = listed(git(self.clone, "ls-tree", "-z", "--name-only", commit, "--", *paths)) if paths else []
        return dict.fromkeys(paths) | {path: git(self.clone, "show", f"{commit}:{path}") for path in present}

    def check_out(self, commit: str, folder: Path) -> Path:
        """Make a repo that ends at a commit, and knows nothing of what came later."""
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "-q", "--template=", "-b", "main")
        git(folder, "fetch", "-q", "--update-shallow", self.clone, commit)
        git(folder, "reset", "-q", "--hard", commit)
        self.equip(folder)
        return folder

    def equip(self, checkout: Path) -> None:
        brought = _bring(self._fitted["mounts"], self.clone, checkout)
        write(checkout, {".git/info/exclude": "".join(f"/{name}\n" for name in brought)})

    def runner(self, checkout: Path) -> Runner:
        def read(path: str) -> str:
            return (checkout / path).read_text(errors="replace") if (checkout / path).is_file() else ""

        paths = listed(git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        return RUNNERS[self._fitted["runner"]](Tree(str(checkout), set(paths), read))

    def test(self, checkout: Path, files: Collection[str]) -> Results | None:
        """Run some test files in a sandbox. Return None if they do not come to an end."""
        runner, selection, own = self.runner(checkout), Selection(frozenset(files)), checkout / ".git/home"
        launch = runner.launch(selection)
        write(checkout, launch.files)
        write(own, {"selection.json": selection.as_json(), "events": b""})
        if runner.programs:
            shutil.copytree(runner.programs, own / "harness_runner", dirs_exist_ok=True)
        places = {"TESTS": "selection.json", "EVENTS": "events", "RUNNER": "harness_runner", "CACHE": "cache"}
        env = self.env(checkout) | {f"HARNESS_{name}": str(own / place) for name, place in places.items()}
        limited = ["prlimit", "--data=4000000000", "sh", "-c", launch.script]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(confined(checkout, limited, shown=self.outside), env=env, timeout=_SLOWEST_TESTS, **quiet)
            events = [one for line in (own / "events").read_bytes().splitlines() for one in runner.events(line)]
            return by_name(one.result for one in (*events, *runner.last_events()) if isinstance(one, TestReported))
        return None


def opened(repo: Path, cache: Path) -> Project:
    """Clone a repo, or bring its clone up to date. If it has no environment, one is built as `init` advises."""
    repo = repo.expanduser().resolve()
    if not (repo / ".git").exists():
        sys.exit(f"{repo} is not the top of a git checkout. Give --history the folder that holds .git.")
    project = Project(repo.name, cache.resolve() / f"{repo.name}-{hashlib.sha256(bytes(repo)).hexdigest()[:8]}")
    if (fitted := project.home / "fitted.yaml").exists():
        git(project.clone, "fetch", "-q", "--update-shallow", repo, "HEAD")
        git(project.clone, "reset", "-q", "--hard", "FETCH_HEAD")
        return project
    shutil.rmtree(project.home, ignore_errors=True)
    project.home.mkdir(parents=True)
    git(project.home, "clone", "-q", "--no-hardlinks", "--template=", repo, project.clone)
    lane = _as_init_fits(LANE, repo)
    _bring(lane["mounts"], repo, project.clone)
    has_an_environment = any(_is_an_environment(repo, mount) for mount in lane["mounts"])
    if not has_an_environment and (setup := _as_init_fits("fix-branches", project.clone).get("setup")):
        print(f"{repo} has no environment, so its clone gets one: {setup['command']}", file=sys.stderr, flush=True)
        env = os.environ | {"PATH": _WITHOUT_OUR_PYTHON, "PIP_QUIET": "2"}
        if subprocess.run(setup["command"], shell=True, cwd=project.clone, env=env, stdout=sys.stderr).returncode:
            sys.exit(f"That failed. Install what the tests need in {repo}, and try again.")
        lane = _as_init_fits(LANE, project.clone)
    fitted.write_text(yaml.safe_dump({key: lane[key] for key in ("mounts", "env", "runner")}))
    return project


def _is_an_environment(repo: Path, mount: str) -> bool:
    """A toolchain that every project shares is not."""
    marks = ("pyvenv.cfg", "conda-meta", "cache/download") if os.path.isabs(mount) else ("",)
    return any((repo / mount / mark).exists() for mark in marks)


def _as_init_fits(name: str, repo: Path) -> dict[str, Any]:
    """Return a shipped lane's keys, with the `runner` of its tests."""
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch), "http://127.0.0.1:8000/v1")
        as_the_person = os.environ | {"PATH": _WITHOUT_OUR_PYTHON, "HARNESS_STATE_DIR": str(world.state)}
        init = world.start("init", world.root, "--lane", name, "--repo", repo, "--no-tests", env=as_the_person)
        said = "".join(init.communicate())
        if init.returncode or "by hand" in said:
            sys.exit(f"`harness init` cannot fit {name} to {repo}:\n{said}")
        lane = yaml.safe_load((world.root / f"lanes/{name}.yaml").read_text())
        gate = yaml.safe_load((world.root / f"gates/{lane['gates'][0]}.yaml").read_text())
    return {"mounts": [], **lane, "runner": gate["runner"]}


def _bring(mounts: Collection[str], source: Path, target: Path) -> list[str]:
    """Copy the mounts that lie in a checkout, such as `.venv` and `node_modules`, and return their names."""
    inside = [name for name in mounts if not os.path.isabs(name) and (source / name).exists()]
    for name in inside:
        if not (target / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(["cp", "-aHT", "--reflink=auto", source / name, target / name], check=True)
    return inside
