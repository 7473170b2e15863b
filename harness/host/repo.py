"""The person's repository. A run only reads it and adds a branch; only `accept` and `undo` move their base."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import is_branch_glob
from harness.errors import HarnessError, Refused
from harness.formats.text import lossy, one_line
from harness.host.checkout import fast_forward
from harness.host.git import Git, joined
from harness.host.process import uninterrupted

BRANCH_PREFIX = "harness/"
_PUSHED_PROPOSAL = re.compile(rf"/{BRANCH_PREFIX}[^/]+/p[0-9a-f]{{7}}")
_USUAL_DEFAULTS = ("main", "master", "trunk")
_KEPT_VARIABLES = (
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)


class Base(NamedTuple):
    branch: str
    commit: str
    is_remote: bool = False
    """A remote's branch, such as origin/main."""

    @property
    def is_proposal(self) -> bool:
        """Return whether the branch holds a model's work, here or as it was pushed for a pull request."""
        return self.branch.startswith(BRANCH_PREFIX) or bool(_PUSHED_PROPOSAL.search(self.branch))


class Repo(Struct, frozen=True):
    path: Path
    git_dir: Path
    object_format: str
    is_bare: bool
    git: Git

    def holding(self, lock: int) -> "Repo":
        return replace(self, git=replace(self.git, holding=(lock,)))

    async def branches(self, *filters: str) -> dict[str, str]:
        """The tip of each. With no filter, that includes the remotes' branches, under names such as origin/main."""
        found = await self._bases(*filters, "refs/heads", *(() if filters else ("refs/remotes",)))
        return {name: base.commit for name, base in found.items()}

    async def _bases(self, *arguments: str) -> dict[str, Base]:
        """As in git, a local branch hides a remote's of the same name."""
        listing = await self.git.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *arguments)
        found: dict[str, Base] = {}
        for ref, commit, target in (line.split(" ") for line in listing.split("\n") if line):
            _, kind, name = ref.split("/", 2)
            if not target:
                found.setdefault(name, Base(name, commit, is_remote=kind == "remotes"))
        return found

    async def tips(self, *names: str) -> dict[str, Base]:
        return await self._bases(*(f"refs/{kind}/{name}" for kind in ("heads", "remotes") for name in names))

    async def base(self, wanted: str | None) -> Base:
        """Return the branch that a lane's `base` names. Where one must stand for a glob, that is the default branch."""
        if wanted and is_branch_glob(wanted):
            return await self.default_branch(wanted)
        if wanted and (found := (await self.tips(wanted)).get(wanted)):
            return found
        layout = "--format=%(refname:lstrip=2) %(objectname) %(symref:lstrip=3) %(HEAD)"
        listing = await self.git.text("for-each-ref", layout, "refs/heads", "refs/remotes/origin/HEAD")
        rows = [line.split(" ", 3) for line in listing.split("\n") if line]
        tips = {name: commit for name, commit, target, _ in rows if not target}
        if not tips:
            raise Refused(f"{self.path} has no commit on any branch. Commit the files that the lane should see.")
        if wanted:
            raise Refused(f'{self.path} has no branch "{wanted}". Create or fetch it, or correct the lane\'s base.')
        named = [target for name, _, target, _ in rows if name == "origin/HEAD" and target in tips]
        current = [name for name, _, _, mark in rows if mark == "*" and not name.startswith(BRANCH_PREFIX)]
        if not (branch := next(iter(named + current), None)):
            raise Refused(
                f"{self.path} has a detached HEAD or is on a proposal. Check out a branch, or set the lane's base."
            )
        return Base(branch, tips[branch])

    async def bases(self, wanted: str | None) -> list[Base]:
        """Return the one branch that a lane's `base` names, or all that it matches. No glob matches a proposal."""
        if not (wanted and is_branch_glob(wanted)):
            return [await self.base(wanted)]
        names_a_remote = not is_branch_glob(wanted.partition("/")[0])
        found = await self._bases("refs/heads", *(["refs/remotes"] if names_a_remote else []))
        return [base for name, base in found.items() if fnmatchcase(name, wanted) and not base.is_proposal]

    async def default_branch(self, beside: str) -> Base:
        """Return the branch that others start from. It is a remote's if the name or glob `beside` is that remote's."""
        found, prefix = await self._bases("refs/heads", "refs/remotes"), beside.partition("/")[0]
        heads = (f"refs/remotes/{remote}/HEAD" for remote in (prefix, "origin") if not is_branch_glob(remote))
        named = (await self.git.text("for-each-ref", "--format=%(symref:lstrip=3)", *heads)).split()
        names = [*named, *_USUAL_DEFAULTS]
        remote = [found[full] for name in names if (full := f"{prefix}/{name}") in found and found[full].is_remote]
        local = [found[full] for name in names for full in (name, f"origin/{name}") if full in found]
        default = next(iter(remote + local), None) or await self.base(None)
        if not (remote or local) and fnmatchcase(default.branch, beside):
            raise Refused(
                f"{self.path} has no default branch to compare {beside} with. "
                "Check that branch out, or run `git remote set-head origin --auto`."
            )
        return default

    async def new_name_of(self, branch: str, commit: str | None) -> str | None:
        """Return the new name of a branch that is gone. With a `commit` of it, a bare repo's one branch may be that."""
        holders = [name for name in await self._bases("refs/heads") if not name.startswith(BRANCH_PREFIX)]
        was_renamed = re.compile(rf"^Branch: renamed refs/heads/{re.escape(branch)} to ", re.MULTILINE)
        for name in holders:
            reflog = await self.git.attempt("log", "--walk-reflogs", "--format=%gs", f"refs/heads/{name}", "--")
            if was_renamed.search(lossy(reflog.stdout)):
                return name
        # A bare repo keeps no reflog.
        if commit and self.is_bare and len(holders) == 1 and await self.git.is_ancestor(commit, holders[0]):
            return holders[0]
        return None

    async def earlier_tips(self, remote_branch: str) -> list[str]:
        """Return where a remote's branch has stood, as far as its reflog goes back."""
        reflog = await self.git.attempt("rev-list", "--walk-reflogs", f"refs/remotes/{remote_branch}", "--")
        return reflog.stdout.decode().split()

    async def uncommitted(self, branch: str) -> list[str]:
        """The files whose edits an accept onto `branch` would meet, and a run does not see."""
        if self.is_bare:
            return []
        # To compare a file, git would run the filter that manages it.
        keys = (await self.git.attempt("config", "-z", "--name-only", "--get-regexp", r"^filter\.")).stdout
        off = [f"{os.fsdecode(key)}=" for key in keys.split(b"\0") if key and b"=" not in key]
        flags = ("--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        header, *entries = await replace(self.git, settings=off).fields("status", "--porcelain", "-z", *flags)
        is_checked_out = header.removeprefix("## ").partition("...")[0] == branch
        return [entry[3:] for entry in entries] if is_checked_out else []

    async def blobs_at(self, commit: str, paths: Sequence[str]) -> dict[str, str | None]:
        found = await self.git.look_up([f"{commit}:{path}" for path in paths])
        return {path: entry[0] if entry else None for path, entry in zip(paths, found, strict=True)}

    async def stored_with_lf(self, paths: Sequence[str]) -> set[str]:
        """Those of `paths` whose line ends git always converts as it stores them."""
        fields = await self.git.fields("check-attr", "-z", "--stdin", "text", "eol", stdin=joined(paths))
        rules = zip(fields[::6], fields[2::6], fields[5::6], strict=True)
        return {path for path, text, eol in rules if text == "set" or (text == "unspecified" and eol in ("lf", "crlf"))}

    @property
    def is_partial(self) -> bool:
        return any((self.git_dir / "objects/pack").glob("*.promisor"))

    async def ignores(self, path: str) -> bool:
        return (await self.git.attempt("check-ignore", "-q", "--", f"./{path}")).code == 0

    async def require_room_for(self, lane: str) -> None:
        for name in {BRANCH_PREFIX.rstrip("/"), BRANCH_PREFIX + lane} & (await self.branches()).keys():
            raise Refused(f"{self.path} has a branch {name}, so git can hold none below that name. Rename it.")

    async def receive(self, pack: bytes) -> None:
        await self.git("unpack-objects", "-q", stdin=pack)

    async def create_branch(self, branch: str, commit: str) -> None:
        await self.git("update-ref", "-m", "harness: propose", f"refs/heads/{branch}", commit, "")

    async def move_branch(self, branch: str, old: str, new: str) -> bool:
        """False if the person is using it."""
        if await self._is_in_use(branch):
            return False
        return (
            await self.git.attempt("update-ref", "-m", "harness: update", f"refs/heads/{branch}", new, old)
        ).code == 0

    async def delete_branch(self, branch: str, ours: Sequence[str]) -> str | None:
        """Delete a branch whose tip is one of `ours`, or say why it stays."""
        tip = (await self.branches()).get(branch)
        if tip is None:
            return None
        if tip not in ours:
            return "it holds commits of yours"
        if await self._is_in_use(branch):
            return "it is checked out"
        deletion = await self.git.attempt("update-ref", "-d", f"refs/heads/{branch}", tip)
        return None if deletion.code == 0 else f"git could not delete it ({one_line(lossy(deletion.stderr), 120)})"

    async def advance(self, base: Base, commit: str) -> None:
        """Fast-forward a branch and the checkout that has it, or change nothing."""
        assert not base.is_remote
        if self._is_being_rebased(base.branch):
            raise HarnessError(f"{base.branch} is being rebased or bisected. Finish that first.")
        checkout = await self.checkout_of(base.branch)
        if checkout is None:
            await self.git("update-ref", "-m", "harness: decide", f"refs/heads/{base.branch}", commit, base.commit)
            return
        if not checkout.is_dir():
            raise HarnessError(f"{base.branch} is checked out in {checkout}, which is gone. Run `git worktree prune`.")
        await uninterrupted(fast_forward(replace(self.git, cwd=checkout), base.branch, base.commit, commit))

    async def _is_in_use(self, branch: str) -> bool:
        return bool(await self.checkout_of(branch)) or self._is_being_rebased(branch)

    async def checkout_of(self, branch: str) -> Path | None:
        folder = None
        for line in await self.git.fields("worktree", "list", "--porcelain", "-z"):
            if line.startswith("worktree "):
                folder = Path(line.removeprefix("worktree "))
            elif line == f"branch refs/heads/{branch}":
                # With a separate git folder, git names that folder as the main worktree.
                return self.path if folder == self.git_dir else folder
        return None

    def _is_being_rebased(self, branch: str) -> bool:
        notes = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
        paths = (folder / note for folder in (self.git_dir, *self.git_dir.glob("worktrees/*")) for note in notes)
        return any(path.exists() and path.read_text().strip().removeprefix("refs/heads/") == branch for path in paths)


async def open_repo(path: Path) -> Repo:
    path = path.resolve()
    if not path.is_dir():
        raise Refused(f"the repo {path} does not exist. Mount or clone it, or correct the lane's repo.")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in _KEPT_VARIABLES}
    # Without the ceiling, an empty mount point would resolve to the repository above it.
    git = Git(path, {**env, "GIT_CEILING_DIRECTORIES": str(path.parent)}, ("core.fsync=objects,reference",))
    facts = ("--path-format=absolute", "--git-common-dir", "--show-object-format", "--is-bare-repository")
    if (found := await git.attempt("rev-parse", *facts)).code != 0:
        said = one_line(lossy(found.stderr), 400)
        advice = "Run `git init` and commit there, or name the repository's top folder."
        raise Refused(f"{path} is not a git repository. {advice}" if "not a git repo" in said else f"{path}: {said}")
    git_dir, object_format, is_bare = os.fsdecode(found.stdout).rstrip("\n").rsplit("\n", 2)
    return Repo(path, Path(git_dir), object_format, is_bare == "true", await git.without_hooks())
