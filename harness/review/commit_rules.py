"""Hold what an accept commits to the person's own rules: their name, their signature and their hooks.

A hook runs the repo's code, which is now a model's, so it runs in the sandbox. It can refuse a commit and reword its
message. Nothing else that it writes is kept, since what lands must be what was shown and judged.
"""

import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import Budget, GatedLane
from harness.errors import HarnessError
from harness.formats.text import clip, lossy, some
from harness.gates.area import WorkArea
from harness.host import hooks
from harness.host.authorship import Author, Commit, commits_between
from harness.host.git import OWN_EMAIL
from harness.host.hooks import Hooks
from harness.host.repo import Base, Repo
from harness.host.sandbox import OWN, NoSandbox, working_bwrap
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy import globs
from harness.workspace import Workspace

_KEPT_OUTPUT = 100_000
_OBJECTS = OWN / "objects"
# Git sends a hook's output to standard error, so standard output holds only the answer.
_RUN_ON_FILES = 'git hook run "$1" && git diff-index --cached --name-only "$2"'
_RUN_ON_THE_MESSAGE = f'git hook run "$1" -- .git/{hooks.MESSAGE_FILE} $2 && git stripspace < .git/{hooks.MESSAGE_FILE}'


class Wishes(Struct, frozen=True):
    """What the person has asked of an accept's commit."""

    subject: str | None = None
    runs_hooks: bool = True


class _HookRunner(Struct, frozen=True):
    hooks: Hooks
    area: WorkArea
    change: Proposal[Change]
    identity: tuple[str, str]

    async def require_fit(self, before: str, after: str) -> None:
        for name in (name for name in hooks.ON_FILES if name in self.hooks.names):
            advice = f"Mend it with `harness edit {self.change.id}`, or on its branch"
            if rewritten := await self._run(name, [_RUN_ON_FILES, name, after], before, after, "", advice):
                raise self._refusal(name, f"would change {some(rewritten.splitlines())}", advice)

    async def reworded(self, message: str) -> str:
        """Return the message as the hooks leave it. They see only the base, so that no model's code can write it."""
        base, advice = self.area.base.commit, "Give `harness accept` another subject, with --message"
        for name in (name for name in hooks.ON_THE_MESSAGE if name in self.hooks.names):
            source = "message" if name == "prepare-commit-msg" else ""
            if not (message := await self._run(name, [_RUN_ON_THE_MESSAGE, name, source], base, base, message, advice)):
                raise self._refusal(name, "leaves no message", advice)
        return message

    async def _run(self, name: str, script: Sequence[str], head: str, staged: str, message: str, advice: str) -> str:
        """Run a hook as if the files of the commit `staged` were about to be committed on `head`."""
        area = self.area
        async with area.state.scratch() as folder:
            git_dir = folder / "git"
            await self.hooks.lay_out(git_dir, area.private, _OBJECTS, self.change.content.branch, head, self.identity)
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
            where = "It ran in the sandbox, with no network. If it lacked a tool, add that to the lane's mounts."
            raise self._refusal(name, finished.status, advice, f"\n{said}\n{where}")
        return os.fsdecode(finished.stdout)

    def _refusal(self, name: str, finding: str, advice: str, details: str = "") -> HarnessError:
        skip = "To run no hook, give `harness accept` --no-verify"
        return HarnessError(f"your {name} hook {finding}. Nothing was changed. {advice}. {skip}.{details}")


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

    async def applied(self, change: Proposal[Change], before: str, after: str) -> str:
        """Return a commit of the same tree as `after`, whose history since `before` keeps the rules, or raise."""
        async with self._hook_runner(change) as runner:
            if runner:
                await runner.require_fit(before, after)
            remade: dict[str, str] = {}
            for commit in await commits_between(self.author.git, before, after) if self.remake_commits else ():
                moved = replace(commit, parents=[remade.get(parent, parent) for parent in commit.parents])
                if _is_ours(commit, change):
                    message = commit.message
                    if self.subject:
                        message = "\n\n".join([self.subject, message.partition("\n\n")[2]])
                    message = await runner.reworded(message) if runner else message
                    remade[commit.id] = await self.author.remake(replace(moved, message=message))
                elif moved != commit:
                    remade[commit.id] = await self.author.remake(moved, keeps_its_author=True)
        return remade.get(after, after)

    @asynccontextmanager
    async def _hook_runner(self, change: Proposal[Change]) -> AsyncIterator[_HookRunner | None]:
        if not self.hooks.names:
            yield None
            return
        try:
            bwrap = await working_bwrap()
        except NoSandbox as error:
            raise HarnessError(
                f"your commit hooks run in the sandbox, unless you add --no-verify, and {error}"
            ) from None
        state, vault, lane = self.ledger.state, self.workspace.vault(), None
        with suppress(HarnessError):  # A change outlives its lane.
            lane = self.workspace.cleared(change.lane).lane
        async with state.scratch() as folder:
            its_lane = lane if isinstance(lane, GatedLane) else None
            area = await WorkArea.open(folder, state, vault, its_lane, self.hooks.repo, self.base, bwrap)
            tools = await self.hooks.mounts(state.root, vault.paths)
            # The lane's `setup` may have built for this base what the checkout has for another.
            tools = replace(tools, in_tree={**tools.in_tree, **area.in_tree})
            area.private.ignore(list(map(globs.literal, tools.in_tree)))
            yield _HookRunner(self.hooks, area.with_mounts(tools), change, await self.author.identity())


def _is_ours(commit: Commit, change: Proposal[Change]) -> bool:
    """Return whether the harness made the commit for this change. The person may since have rebased or amended it."""
    is_for_it = commit.id in change.commits or f"\nHarness-Run: {change.run}\n" in commit.message
    return is_for_it and commit.author["GIT_AUTHOR_EMAIL"] == OWN_EMAIL
