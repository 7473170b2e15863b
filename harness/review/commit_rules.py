"""Hold what an accept commits to the person's own rules: their name, their signature and their hooks.

A hook runs the repo's code, which is now a model's, so it runs in the sandbox. It can refuse a commit and reword its
message. Nothing else that it writes is kept, since what lands must be what was shown and judged.
"""

import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import Budget, GatedLane
from harness.errors import HarnessError, UsageError
from harness.formats.text import clip, lossy, some
from harness.gates.area import WorkArea
from harness.host import hooks
from harness.host.authorship import Author, Commit, commits_between
from harness.host.git import OWN_EMAIL
from harness.host.hooks import Hooks
from harness.host.repo import Base, Repo
from harness.host.sandbox import OWN, working_bwrap
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy import globs
from harness.proposals.branch import subject_for
from harness.workspace import Workspace

_KEPT_OUTPUT = 100_000
_OBJECTS = OWN / "objects"
# Git sends a hook's output to standard error, so standard output holds only the answer.
_RUN = 'git hook run --ignore-missing "$1"'
_RUN_ON_FILES = f'{_RUN} && git diff-index --cached --name-only "$2"'
_RUN_ON_THE_MESSAGE = f"{_RUN} -- .git/{hooks.MESSAGE_FILE} $2 && git stripspace < .git/{hooks.MESSAGE_FILE}"
_NOT_STARTED = (126, 127)
# Of the types of a conventional commit, this one claims least, and starts no release.
_CONVENTIONAL_TYPE = "chore"


class Wishes(Struct, frozen=True):
    """What the person has asked of an accept's commit."""

    subject: str | None = None
    runs_hooks: bool = True

    def __post_init__(self) -> None:
        if self.subject is not None and len(self.subject.splitlines()) != 1:
            raise UsageError("a commit's subject is one line of text.")


class HookRefusal(HarnessError):
    """One of the person's hooks did not pass the commit. They may give it another subject, or run no hook."""

    def __init__(self, name: str, finding: str, output: str = "", could_run: bool = True) -> None:
        self.wants_a_subject = could_run and name in hooks.ON_THE_MESSAGE
        said, options = f"your {name} hook {finding}. Nothing was changed.", "--no-verify, to run no hook"
        if not could_run:
            said += " It runs in the sandbox, which must work and have its programs: see the lane's mounts."
        elif self.wants_a_subject:
            options = f"--message, for another subject, or {options}"
        else:
            said += " Mend the change with an edit, or on its branch."
        super().__init__(f"{said} `harness accept` takes {options}.\n{output}".rstrip())
        self.without_advice = f"{said}\n{output}".rstrip()
        """The message for an interface that has its own way to those options."""


class Applied(NamedTuple):
    commit: str
    subject: str | None
    """The one that it has in place of the harness's usual subject."""


class _HookRunner(Struct, frozen=True):
    hooks: Hooks
    area: WorkArea
    change: Proposal[Change]
    identity: tuple[str, str]

    async def require_fit(self, before: str, after: str, is_merge: bool) -> None:
        for name in (name for name in hooks.ON_FILES if name in self.hooks.names):
            if name == hooks.ON_A_MERGE and not is_merge:
                continue
            if rewritten := await self._run(name, [_RUN_ON_FILES, name, after], before, after, ""):
                raise HookRefusal(name, f"would change {some(rewritten.splitlines())}")

    async def reworded(self, message: str) -> str:
        """Return the message as the hooks leave it. They see only the base, so that no model's code can write it."""
        base = self.area.base.commit
        for name in (name for name in hooks.ON_THE_MESSAGE if name in self.hooks.names):
            source = "message" if name == "prepare-commit-msg" else ""
            if not (message := await self._run(name, [_RUN_ON_THE_MESSAGE, name, source], base, base, message)):
                raise HookRefusal(name, "leaves no message")
        return message

    async def _run(self, name: str, script: Sequence[str], head: str, staged: str, message: str) -> str:
        """Run a hook as if the files of the commit `staged` were about to be committed on `head`."""
        area, base, branch = self.area, self.area.base, self.change.content.branch
        kind = "remotes" if base.is_remote else "heads"
        refs = {f"refs/{kind}/{base.branch}": base.commit, f"refs/heads/{branch}": head}
        async with area.state.scratch() as folder:
            git_dir = folder / "git"
            await self.hooks.lay_out(git_dir, area.private, _OBJECTS, branch, refs, self.identity)
            (git_dir / hooks.MESSAGE_FILE).write_bytes(os.fsencode(message))
            with area.checkout() as checkout:
                checkout.reset(staged)
                shutil.copy2((await checkout.worktree()).index, git_dir / "index")
                finished = await checkout.run(
                    ["sh", "-c", script[0], "sh", *script[1:]],
                    timeout=(area.lane.budget if area.lane else Budget()).command_time,
                    keep=_KEPT_OUTPUT,
                    given={_OBJECTS: checkout.folder / "view/objects"},
                    logs={area.root / ".git": git_dir},
                    env=self.hooks.environment,
                )
        if finished.code != 0:
            said = clip(lossy(finished.stderr), 4000).rstrip()
            if finished.code in _NOT_STARTED:
                raise HookRefusal(name, "lacks a program", said, could_run=False)
            where = "It ran in the sandbox, with no network. If it lacked a tool, add that to the lane's mounts."
            raise HookRefusal(name, finished.status, f"{said}\n{where}".lstrip())
        return os.fsdecode(finished.stdout)


class CommitRules(Struct, frozen=True):
    workspace: Workspace
    ledger: Ledger
    base: Base
    author: Author
    hooks: Hooks
    subject: str | None

    @classmethod
    async def of(cls, workspace: Workspace, ledger: Ledger, repo: Repo, base: Base, wishes: Wishes) -> "CommitRules":
        found = await Hooks.of(repo)
        found = found if wishes.runs_hooks else replace(found, names=())
        return cls(workspace, ledger, base, await Author.of(repo), found, wishes.subject)

    @property
    def remake_commits(self) -> bool:
        """Whether the harness's own commits stay out of the history."""
        rewords = bool(self.subject) or any(name in hooks.ON_THE_MESSAGE for name in self.hooks.names)
        return self.author.is_the_person or rewords

    async def applied(self, change: Proposal[Change], taken: Sequence[str], before: str, after: str) -> Applied:
        """Return a commit of the same tree as `after`, whose history since `before` keeps the rules, or raise."""
        commits, subject = await commits_between(self.author.git, before, after), self.subject
        async with self._hook_runner(change) as runner:
            if runner:
                await runner.require_fit(before, after, is_merge=any(len(one.parents) > 1 for one in commits[-1:]))
            remade: dict[str, str] = {}
            for commit in commits if self.remake_commits else ():
                moved = replace(commit, parents=[remade.get(parent, parent) for parent in commit.parents])
                if _is_ours(commit, change):
                    message, subject = await _worded(commit.message, subject, taken, runner)
                    remade[commit.id] = await self.author.remake(replace(moved, message=message))
                elif moved != commit:
                    remade[commit.id] = await self.author.remake(moved, keeps_its_author=True)
        return Applied(remade.get(after, after), subject)

    @asynccontextmanager
    async def _hook_runner(self, change: Proposal[Change]) -> AsyncIterator[_HookRunner | None]:
        if not self.hooks.names:
            yield None
            return
        async with self.ledger.state.scratch() as folder:
            try:
                area = await self._area_for_hooks(change, folder)
            except HarnessError as error:
                raise HookRefusal(self.hooks.names[0], "could not be run", str(error), could_run=False) from None
            yield _HookRunner(self.hooks, area, change, await self.author.identity())

    async def _area_for_hooks(self, change: Proposal[Change], folder: Path) -> WorkArea:
        state, vault, lane = self.ledger.state, self.workspace.vault(), None
        with suppress(HarnessError):  # A change outlives its lane.
            lane = self.workspace.cleared(change.lane).lane
        its_lane = lane if isinstance(lane, GatedLane) else None
        area = await WorkArea.open(folder, state, vault, its_lane, self.hooks.repo, self.base, await working_bwrap())
        tools = await self.hooks.mounts(state.root, vault.paths)
        # The lane's `setup` may have built for this base what the checkout has for another.
        tools = replace(tools, in_tree={**tools.in_tree, **area.in_tree})
        area.private.ignore(list(map(globs.literal, tools.in_tree)))
        return area.with_mounts(tools)


async def _worded(
    message: str, subject: str | None, taken: Sequence[str], runner: _HookRunner | None
) -> tuple[str, str | None]:
    """Return the message as the hooks leave it, and the subject that it was given, if not its own."""
    if subject:
        message = "\n\n".join([subject, message.partition("\n\n")[2]])
    try:
        return await runner.reworded(message) if runner else message, subject
    except HookRefusal as refusal:
        if refusal.wants_a_subject and not subject:
            with suppress(HookRefusal):
                return await _worded(message, subject_for(_CONVENTIONAL_TYPE, taken), taken, runner)
        raise


def _is_ours(commit: Commit, change: Proposal[Change]) -> bool:
    """Return whether the harness made the commit for this change. The person may since have rebased or amended it."""
    is_for_it = commit.id in change.commits or f"\nHarness-Run: {change.run}\n" in commit.message
    return is_for_it and commit.author["GIT_AUTHOR_EMAIL"] == OWN_EMAIL
