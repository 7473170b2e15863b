"""Run a lane's `setup` on a base, unless its environment is already built.

It is given a base and never a tree, so no candidate can reach the one command that has the network.
"""

import asyncio
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration import commands
from harness.declaration.lane import GatedLane, Setup
from harness.errors import HarnessError, Refused
from harness.formats.text import clip, some
from harness.gates.checkout import Checkout
from harness.host import environments, files, ignored
from harness.host.environments import Environment
from harness.host.git_view import GitView
from harness.host.mounts import Mounts
from harness.host.private_repo import Entry, PrivateRepo
from harness.host.process import Finished
from harness.host.repo import Base
from harness.host.sandbox import Sandbox, start_fault
from harness.host.state import State
from harness.policy import globs
from harness.policy.digest import digest
from harness.policy.ignored import is_named_as_a_secret
from harness.policy.items import parents

_KEPT_OUTPUT, _SHOWN_OUTPUT = 100_000, 2000
_MOST_OUTPUTS = 500
"""Each is a mount of its own."""
_TIME_TO_STORE = 900
Announce = Callable[[str, str], None]
"""It is given a title and a text as the command starts, and as it ends."""


class SetupFailed(HarnessError):
    pass


def key_of(lane: GatedLane, repo: Path, tracked: Mapping[str, Entry]) -> str:
    """Digest all that decides what `setup` builds. The repo's path counts, since an environment names it."""
    setup = lane.setup
    assert setup
    # A file that git has among the outputs counts too, so that no other base's output is mounted over it.
    is_input, is_output = globs.matcher(setup.inputs), globs.matcher(setup.outputs)
    inputs = {path: [one.mode, one.blob] for path, one in tracked.items() if is_input(path) or is_output(path)}
    scripts = {name: file.data for name, file in setup.scripts.items()}
    whole = digest([str(repo), setup.command, scripts, setup.outputs, lane.env, lane.mounts, inputs])
    return whole.removeprefix("sha256:")[:32]


def other_mounts(lane: GatedLane) -> list[str]:
    """Return the lane's mounts, less those of the checkout whose place an output takes."""
    is_output = globs.matcher(lane.setup.outputs if lane.setup else ())
    return [name for name in lane.mounts if os.path.isabs(name) or not is_output(f"{os.path.normpath(name)}/")]


class Builder(Struct, frozen=True):
    lane: GatedLane
    setup: Setup
    state: State
    private: PrivateRepo
    base: Base
    sandbox: Sandbox
    announce: Announce

    @property
    def _timeout(self) -> float:
        return min(self.lane.budget.command_time, self.lane.budget.time)

    async def environment(self, work: Path, tracked: Mapping[str, Entry]) -> Environment:
        """Return the base's environment, which is kept for as long as the folder `work` exists."""
        branch = self.base.branch
        if self.base.is_proposal:
            raise Refused(f"{branch} is a proposal, and setup never runs on a model's work. Correct the lane's base.")
        if not any(map(globs.matcher(self.setup.inputs), tracked)):
            raise Refused(f"setup.inputs ({some(self.setup.inputs)}) match no file on {branch}. Correct them.")
        key = key_of(self.lane, self.sandbox.root, tracked)
        environment = environments.named(self.state, key)
        async with environments.locked(self.state, key, self._timeout + _TIME_TO_STORE):
            if not environment.is_whole:
                try:
                    await environment.replace_with(await self._build(work / "setup", tracked))
                finally:
                    await files.remove_tree(work / "setup")
            environment.hold_for(work)
        return environment

    async def _build(self, folder: Path, tracked: Collection[str]) -> Environment:
        draft = Environment(folder / "draft")
        draft.downloads.mkdir(parents=True)
        sandbox = replace(
            self.sandbox,
            mounts=_without_secrets(self.sandbox),
            cache=None,
            downloads=draft.downloads,
            installs_in=folder / "temporary",
        )
        history = self.state.history(self.private.source.git_dir) if self.private.source else None
        checkout = Checkout(folder, self.private, GitView(self.private, folder / "view", self.base, history), sandbox)
        checkout.reset(self.base.commit)
        self.announce(f"setup on {self.base.branch}: {commands.spell(self.setup.command)}", "")
        finished = await checkout.run_own(self.setup.command, self.setup.scripts, self._timeout, _KEPT_OUTPUT)
        self.announce(f"setup {finished.status}", finished.output)
        if finished.code != 0:
            said = clip(finished.output, _SHOWN_OUTPUT)
            raise self._failure(f"{finished.status}. Nothing of it was kept. {self._advice(finished)}\n{said}".strip())
        tree = (await checkout.worktree()).path
        draft.take(tree, await asyncio.to_thread(self._outputs_in, tree, tracked))
        return draft

    def _outputs_in(self, tree: Path, tracked: Collection[str]) -> list[str]:
        in_git = {*tracked, *(folder for path in tracked for folder in parents(path))}
        made = sorted(_untracked_matches(tree, globs.matcher(self.setup.outputs), in_git))
        if len(made) > _MOST_OUTPUTS:
            raise self._failure(f"made {len(made)} outputs, such as {some(made)}. Name their folders in setup.outputs.")
        for name in made:
            # To mount a link would bring in whatever of the host's it names.
            if (tree / name).is_symlink() or not ((tree / name).is_dir() or (tree / name).is_file()):
                raise self._failure(f"made {name}, which is no plain folder or file. Correct setup.outputs.")
        spelled = [f"{name}/" if (tree / name).is_dir() else name for name in made]
        required = [name for name in self.setup.outputs if not (globs.has_wildcard(name) or name.startswith("!"))]
        missing = [name for name in required if not any(map(globs.matcher([name]), spelled))]
        if missing or not made:
            raise self._failure(
                f"did not make {some(missing or self.setup.outputs)}. "
                "Correct its command, or setup.outputs: what git tracks is no output."
            )
        return made

    def _advice(self, finished: Finished) -> str:
        if finished.timed_out:
            limit = "command_time" if self._timeout < self.lane.budget.time else "time and budget.command_time"
            return f"Mend its command, or raise budget.{limit}."
        if start_fault(finished):
            return "Add the program's folder to the lane's mounts and env.PATH."
        return "Mend its command, or the branch."

    def _failure(self, what: str) -> SetupFailed:
        return SetupFailed(f"setup on {self.base.branch} {what}")


def _without_secrets(sandbox: Sandbox) -> Mounts:
    """A lane may mount a file such as `.env` for its tests. An install script, which has the network, never sees it."""
    mounts = sandbox.mounts
    from_the_checkout = [name for name, source in mounts.in_tree.items() if source.is_relative_to(sandbox.root)]
    secrets = ignored.sort_out(sandbox.root, from_the_checkout).secrets
    return replace(
        mounts,
        in_tree={name: source for name, source in mounts.in_tree.items() if name not in secrets},
        outside={path: source for path, source in mounts.outside.items() if not is_named_as_a_secret(str(path))},
        in_home={path: source for path, source in mounts.in_home.items() if not is_named_as_a_secret(str(path))},
    )


def _untracked_matches(tree: Path, matches: Callable[[str], bool], in_git: Collection[str]) -> Iterator[str]:
    """Yield the outermost paths that match and hold nothing of git's. No link is followed."""
    folders = [""]
    while folders:
        folder = folders.pop()
        for entry in list(os.scandir(tree / folder)):
            path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            if entry.name == ".git":
                continue
            if path not in in_git and matches(f"{path}/" if is_folder else path):
                yield path
            elif is_folder:
                folders.append(f"{path}/")
