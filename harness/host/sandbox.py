"""The one function that builds a sandbox. There is no way to run a lane's command without it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from harness.declaration.commands import Command, argv, expand_home
from harness.errors import HarnessError, Refused
from harness.formats.text import lossy, one_line
from harness.host import network, process
from harness.host.layers import Layering
from harness.host.mounts import SYSTEM_FOLDERS, Mounts
from harness.host.process import CannotStart, Finished, Watch
from harness.host.watchdog import MAX_PROCESSES, Quota, Watchdog
from harness.host.worktree import Worktree
from harness.languages.toolchain import DOWNLOADS

OWN = Path("/run/harness")
"""Where the sandbox finds what the harness gives it."""
_HOME, _CACHE, _DOWNLOADS = OWN / "home", OWN / "cache", Path(DOWNLOADS)
ROOT_WITHOUT_REPO = Path("/work")
PATH = "/usr/local/bin:/usr/bin:/bin"
MAX_TEMPORARY_BYTES = 1 << 30
_LARGEST_COPY = 1 << 20
"""A command gets its own copy of a mounted file up to this size, since a tool may update an ignored lockfile."""

_NO_NETWORK = "--unshare-net"
ISOLATION = (
    "--unshare-user",
    "--unshare-pid",
    _NO_NETWORK,
    "--unshare-ipc",
    "--unshare-uts",
    "--disable-userns",
    "--die-with-parent",
    "--as-pid-1",
)
NO_CAPABILITIES = ("--cap-drop", "ALL")
# Without this, / and /dev are large writable folders, and root can write /proc/sys.
SEALED = ("/proc", "/dev", "/")
_SYSTEM_FILES = ("/etc/passwd", "/etc/group", "/etc/alternatives", "/etc/ld.so.cache")
_HOSTS = "127.0.0.1 localhost\n::1 localhost\n"
# As process 1, this shell reaps orphans, and the kernel ends every process before bwrap reports its exit.
_INIT = ("/bin/sh", "-c", '"$@"; exit $?', "sh")
_NOT_STARTED = re.compile(
    r"^(prlimit: failed to execute|(/bin/)?sh: (line )?\d+: .*(not found|denied)|\S*/env: ).*", re.M
)
_layerings: dict[tuple[Path, ...], Layering] = {}


class NoSandbox(Refused):
    pass


def downloaded_tools() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("harness") / "tools"


def find_bwrap() -> str | None:
    return shutil.which("bwrap") or shutil.which("bwrap", path=downloaded_tools() / "bubblewrap/bin")


class Sandbox(Struct, frozen=True):
    bwrap: str
    root: Path = ROOT_WITHOUT_REPO
    """Where the worktree appears: at the repo's own path, so that an editable install tests the candidate."""
    env: Mapping[str, str] = {}
    mounts: Mounts = field(default_factory=Mounts)
    memory: int = 1 << 30
    secrets: Sequence[str] = ()
    cache: Path | None = None
    """What commands find in `$HARNESS_CACHE`, so that a compiler need not start afresh for each candidate."""
    downloads: Path | None = None
    """The folder in which `setup` leaves what its outputs link to. Other commands can only read it."""
    installs_in: Path | None = None
    """It is set only for `setup`, which has the network, and keeps its home folder and /tmp here, on the disk."""

    @property
    def _quota(self) -> Quota:
        return Quota.for_installing(self.installs_in.parent) if self.installs_in else Quota()

    async def run(
        self,
        command: Command,
        worktree: Worktree,
        git_dir: Path,
        *,
        writable: bool,
        timeout: float | None,
        keep: int,
        given: Mapping[Path, Path],
        env: Mapping[str, str],
        logs: Mapping[Path, Path],
        fills_cache: bool,
        watch: Watch | None,
    ) -> Finished:
        """Run a command in a worktree. A PATH in `env` goes ahead of the lane's.

        `given` maps paths in the sandbox to read-only sources, and `logs` to files that the command may write.
        Only a command that runs none of the model's code may fill the cache.
        """
        binds = ["--bind" if writable else "--ro-bind", str(worktree.path), str(self.root)]
        worktree.path.chmod(0o755)  # An earlier command may have locked us out.
        layers = {self.root / inside: source for inside, source in self.mounts.in_tree.items() if source.is_dir()}
        if self.cache and fills_cache:
            self.cache.mkdir(exist_ok=True)
            binds += ["--bind", str(self.cache), str(_CACHE)]
        elif self.cache and any(self.cache.glob("*")):
            layers[_CACHE] = self.cache
        layering = await self._layering(layers)
        if _CACHE in layers and layering is not Layering.NONE:  # Else the command starts with an empty one.
            binds += layering.bind(layers[_CACHE], _CACHE)
        for inside, source in sorted({".git": git_dir, **self.mounts.in_tree}.items()):
            _make_mount_point(worktree.path, inside, source.is_dir())
            place = self.root / inside
            if source.is_file() and source.stat().st_size <= _LARGEST_COPY:
                copy = worktree.path.with_name("mounted") / inside
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                binds += ["--bind" if writable else "--ro-bind", str(shutil.copy2(source, copy)), str(place)]
            else:
                binds += (layering if place in layers else Layering.NONE).bind(source, place)
        hosts = worktree.path.with_name("hosts")
        hosts.write_text(_HOSTS)
        if not self.installs_in:
            binds += ["--ro-bind", str(hosts), "/etc/hosts"]
        if self.downloads:
            binds += ["--bind" if self.installs_in else "--ro-bind", str(self.downloads), str(_DOWNLOADS)]
        for place, source in given.items():
            binds += ["--ro-bind", str(source), str(place)]
        for place, source in logs.items():
            binds += ["--bind", str(source), str(place)]
        in_memory = [] if layering is Layering.NONE else list(layers)
        on_disk = [self.installs_in, self.downloads] if self.installs_in else [self.cache] if fills_cache else []
        watchdog = Watchdog(worktree, self.memory, self._quota, in_memory, list(filter(None, on_disk)))

        async def reason_to_end(pid: int) -> str | None:
            return await watchdog.reason_to_end(pid) or (await watch(pid) if watch else None)

        finished = await process.run(
            layering.wrap(self.arguments(command, binds, self.root, env), layers.values()),
            env={},
            timeout=timeout,
            keep=keep,
            secrets=self.secrets,
            watch=reason_to_end,
        )
        if finished.code == 1 and finished.stderr.startswith(b"bwrap: "):
            raise CannotStart(f"the sandbox did not start: {one_line(lossy(finished.stderr))}")
        return finished

    async def _layering(self, layers: Mapping[Path, Path]) -> Layering:
        """The best way that has been seen to work for these folders. It depends on their file systems too."""
        sources, key = layers.values(), (Path(self.bwrap), *layers.values())
        if layers and key not in _layerings:
            for way in Layering:
                binds = [word for number, source in enumerate(sources) for word in way.bind(source, OWN / str(number))]
                probe = way.wrap(self.arguments(["true"], binds, Path("/"), {}), sources)
                with suppress(CannotStart):
                    if (await process.run(probe, env={}, timeout=20, keep=1000)).code == 0:
                        break
            _layerings[key] = way
        return _layerings.get(key, Layering.NONE)

    def arguments(self, command: Command, binds: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[str]:
        isolation = [flag for flag in ISOLATION if not (self.installs_in and flag == _NO_NETWORK)]
        words = [self.bwrap, *isolation, *NO_CAPABILITIES, *_system(), "--proc", "/proc", "--dev", "/dev"]
        for folder in ("/tmp", "/dev/shm", str(_HOME), str(_CACHE)):
            words += ["--size", str(MAX_TEMPORARY_BYTES), "--tmpfs", folder]
        if self.installs_in:
            words += _installers_binds(self.installs_in)
        for place, source in sorted(self.mounts.outside.items()):
            words += ["--ro-bind", str(source), str(place)]
        for place, target in self.mounts.links.items():
            if not any(place.is_relative_to(mount) for mount in self.mounts.outside):
                words += ["--symlink", str(target), str(place)]
        # To the command, ~ is its own home folder, so what the lane names by ~ is there too.
        for inside, source in sorted(self.mounts.in_home.items()):
            words += ["--ro-bind", str(source), str(_HOME / inside)]
        if self.mounts.repo_in_home:
            words += ["--symlink", str(self.root), str(_HOME / self.mounts.repo_in_home)]
        for path in self.mounts.hidden:
            words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        words += binds
        for folder in SEALED:
            words += ["--remount-ro", folder]
        for name, value in self._environment(env).items():
            words += ["--setenv", name, value]
        limits = (f"--nproc={MAX_PROCESSES}", f"--data={self.memory}", f"--fsize={self._quota.one_file}", "--core=0")
        command = argv(command if isinstance(command, str) else [expand_home(word, _HOME) for word in command])
        return [*words, "--chdir", str(cwd), "--", *_INIT, "/usr/bin/prlimit", *limits, "--", *command]

    def _environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        # Python's caches would count as changes in a repo that does not ignore them.
        env = {"HOME": str(_HOME), "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1", "PATH": PATH}
        env |= {"HARNESS_CACHE": str(_CACHE), "GOCACHE": str(_CACHE / "go-build")}
        if self.downloads:
            env["UV_PYTHON_INSTALL_DIR"] = str(_DOWNLOADS / "python")
        env |= {**(network.trust() if self.installs_in else {}), **self.env}
        folders = [extra["PATH"]] if "PATH" in extra else []
        folders += [str(self.root / folder) for folder in env["PATH"].split(":")]
        return {**env, **extra, "PATH": ":".join(folders)}


def _system() -> Iterator[str]:
    for folder in SYSTEM_FOLDERS:
        yield from ("--symlink", os.readlink(folder)) if folder.is_symlink() else ("--ro-bind-try", str(folder))
        yield str(folder)
    for name in _SYSTEM_FILES:
        yield from ("--ro-bind-try", name, name)


def _installers_binds(temporary: Path) -> Iterator[str]:
    """A package manager's cache can be far larger than a folder in memory may be."""
    for place in (Path("/tmp"), _HOME, _CACHE):
        (temporary / place.name).mkdir(parents=True, exist_ok=True)
        yield from ("--bind", str(temporary / place.name), str(place))
    for name in network.FILES:
        yield from ("--ro-bind-try", name, name)


def _make_mount_point(tree: Path, inside: str, is_folder: bool) -> None:
    """Older bubblewraps would follow a link that an earlier command left on the way."""
    point = tree / inside
    try:
        if point.resolve() != point:
            raise HarnessError(f"a symlink has been put in the way of the mount {inside}.")
        (point if is_folder else point.parent).mkdir(parents=True, exist_ok=True)
        if not point.exists():
            point.touch()
    except (OSError, RuntimeError) as error:
        raise HarnessError(f"something has been put in the way of the mount {inside}: {error}") from None


def start_fault(finished: Finished) -> str | None:
    """The shell's own words, if the command was not found or could not be run."""
    found = _NOT_STARTED.search(lossy(finished.stderr)) if finished.code in (126, 127) else None
    return one_line(found[0].removeprefix("prlimit: ")) if found else None


async def working_bwrap() -> str:
    """The path of a bubblewrap that has just been seen to confine a process."""
    if not (bwrap := find_bwrap()):
        raise NoSandbox("there is no sandbox: bwrap is missing. Install it: sudo apt install bubblewrap")
    probe = Sandbox(bwrap).arguments(["readlink", "/proc/self/ns/net"], (), Path("/"), {})
    try:
        finished = await process.run(probe, env={}, timeout=20, keep=4000)
    except CannotStart as error:
        raise NoSandbox(f"there is no sandbox: {error} Install bubblewrap again.") from None
    namespace = lossy(finished.stdout).strip()
    if finished.code == 0 and namespace.startswith("net:") and namespace != os.readlink("/proc/self/ns/net"):
        return bwrap
    said = one_line(lossy(finished.stderr), 300) or "bwrap did not confine a process"
    raise NoSandbox(f"the sandbox does not work ({said}). {_remedy(said)}")


def _remedy(said: str) -> str:
    if "Unknown option" in said:
        return "Install bubblewrap 0.8 or later."
    if "prlimit" in said:
        return "Install util-linux, which has prlimit."
    if "Microsoft" in os.uname().release or "does not support user namespaces" in said:
        return "This kernel has no user namespaces. On WSL1, move to WSL2: wsl --set-version DISTRO 2"
    if "uid map" in said or "RTM_NEWADDR" in said:
        return (
            "AppArmor bars user namespaces, as on Ubuntu 24.04. Allow them for bwrap: sudo apt install "
            "apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ "
            "&& sudo systemctl reload apparmor"
        )
    return (
        "User namespaces are barred. In a container, start it with --security-opt seccomp=unconfined --security-opt "
        "apparmor=unconfined --security-opt systempaths=unconfined. "
        "On a host: sudo sysctl user.max_user_namespaces=15000"
    )
