"""A repo or a folder that has moved keeps its history."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from harness.errors import Refused
from harness.host import folder, locks
from harness.host.repo import open_repo
from harness.ledger import places, proposals
from harness.ledger.events import Moved
from harness.ledger.proposal import is_change
from harness.ledger.store import Ledger
from harness.proposals import saved
from harness.workspace import RepoUse


def is_any_missing(ledger: Ledger) -> bool:
    return not all(Path(path).exists() for path in places.known(ledger))


async def follow(ledger: Ledger, named: Mapping[Path, RepoUse]) -> None:
    """Match each place that lanes name and the ledger has never seen with one that is no longer where it was."""
    known = places.known(ledger)
    if not (new := [path for path in named if str(path) not in known and path.is_dir()]) or not known:
        return

    def was_exchanged(old: str, names: Collection[str], path: Path) -> bool:
        """Return whether `path` replaces `old`. A repo that is still named is only away, unless a lane left it."""
        if Path(old) not in named:
            return True
        leavers = named[path].lanes - named[Path(old)].lanes
        return any(places.last_served(ledger, lane, name) for lane in leavers for name in names)

    async with locks.held(ledger.state.lock("queue")):
        for path in new:
            known, is_folder = places.known(ledger), named[path].is_folder
            origins = [
                old
                for old, names in known.items()
                if was_exchanged(old, names, path) and await _has_moved(ledger, old, names, path, is_folder)
            ]
            namesakes = [old for old in origins if Path(old).name == path.name]
            if str(path) not in known and len(origins := namesakes or origins) == 1:
                await _record(ledger, origins[0], path, is_folder)


async def _has_moved(ledger: Ledger, old: str, names: Collection[str], path: Path, is_folder: bool) -> bool:
    if is_folder:
        is_known_folder = ledger.state.folder_history(old).exists()
        return is_known_folder and not Path(old).exists() and await folder.resembles(ledger.state, old, path)
    commits = [commit for name in names for commit in places.recent_commits(ledger, name)]
    return await _holds_any(path, commits) and (Path(old).resolve() == path or not await _holds_any(Path(old), commits))


async def _holds_any(path: Path, commits: list[str]) -> bool:
    with suppress(Refused):
        return any(await (await open_repo(path)).git.look_up(commits))
    return False


async def _record(ledger: Ledger, old: str, path: Path, is_folder: bool) -> None:
    if is_folder:
        folder.copy_history(ledger.state, old, path)
    else:
        repo = await open_repo(path)
        tips = await repo.branches()
        for change in filter(is_change, proposals.pending(ledger)):
            content = change.content
            # A fresh clone lacks the commit too. Where it is there, the person has deleted the branch.
            base, commit = await repo.git.look_up([content.base, change.commits[-1]])
            if content.repo == old and base and not commit and content.branch not in tips:
                await saved.restore(ledger, change, repo)
                await repo.create_branch(content.branch, change.commits[-1])
    ledger.append(Moved(old, str(path)))
