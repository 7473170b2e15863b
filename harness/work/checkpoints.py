"""Work that has passed and not yet landed. It is on the disk, so that a later run can land it with no request."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from harness.checks.subject import Subject
from harness.gates.candidate import Candidate, Work
from harness.host import files
from harness.host.state import short_hash
from harness.ledger.events import ProposedItem
from harness.policy.digest import digest
from harness.policy.fence import Diff, FileChange
from harness.policy.items import WorkItem, undated
from harness.work import erased
from harness.work.models import Author
from harness.work.possible_bugs import PossibleBug
from harness.work.site import Site


class Resumed(NamedTuple):
    """An earlier run's work, as a candidate on today's base. It is still to be judged."""

    candidate: Candidate
    summary: str
    author: Author
    suspects: Sequence[PossibleBug]
    """These bear on it, and had not been reported yet."""


class _Shown(Struct):
    """The fields of a `Subject` that are the work's own. The others come from the base on which it is judged."""

    output: bytes
    output_name: str
    input: bytes
    input_name: str
    encoding: str | None
    known_tags: Sequence[str]


class _Checkpoint(Struct):
    head: str
    files: Sequence[FileChange]
    pack: bytes
    works: Sequence[tuple[ProposedItem, _Shown]]
    is_part: bool
    summary: str
    author: Author
    suspects: Sequence[PossibleBug]


class Checkpoints:
    """One lane's checkpoints for one base. Each is named for all that its work was an answer to."""

    def __init__(self, site: Site) -> None:
        self._site = site
        area = site.area
        self._folder = area.state.checkpoints(site.lane.name) / short_hash(f"{area.repo_name}\n{area.base.branch}")
        self._question = digest([site.history.recipe, site.context])

    def __len__(self) -> int:
        return len(self._names())

    async def save(self, item: WorkItem, work: Resumed) -> None:
        candidate = work.candidate
        changed = candidate.diff.files
        pack = await self._site.area.private.pack_blobs(changed) if changed else b""
        works = [(its, msgspec.convert(subject, _Shown, from_attributes=True)) for its, subject in candidate.works]
        checkpoint = _Checkpoint(candidate.head, changed, pack, works, candidate.is_part, *work[1:])
        files.save(self._path(item), msgspec.msgpack.encode(checkpoint))

    def discard(self, item: WorkItem) -> None:
        self._path(item).unlink(missing_ok=True)

    def keep_only(self, items: Iterable[WorkItem]) -> set[str]:
        """Discard all but the checkpoints of these items, and return the ids of those that have one."""
        if not (names := self._names()):
            return set()
        kept = {name: item.id for item in items if (name := self._path(item).name) in names}
        for name in set(names).difference(kept):
            (self._folder / name).unlink()
        return set(kept.values())

    async def resume(self, items: Iterable[WorkItem]) -> Mapping[str, Resumed]:
        """Return the work for those of the items whose checkpoints still fit the base."""
        resumed = {}
        for item in items:
            # Another release may have written it in another shape. Then the item is only done again.
            with suppress(FileNotFoundError, msgspec.DecodeError):
                saved = msgspec.msgpack.decode(self._path(item).read_bytes(), type=_Checkpoint)
                if candidate := await self._on_the_base(saved):
                    resumed[item.id] = Resumed(candidate, saved.summary, saved.author, saved.suspects)
        return resumed

    async def _on_the_base(self, saved: _Checkpoint) -> Candidate | None:
        site = self._site
        private, head = site.area.private, site.area.base.commit
        works = [Work(item, Subject(**asdict(shown), context=site.context)) for item, shown in saved.works]
        if await erased.may_be_quoted(site, works[0].item, saved.head):
            return None
        if not saved.files:
            return Candidate(head, Diff(head), works)
        await private.receive(saved.pack)
        merged = await private.replay(saved.files, saved.head, head)
        diff = await private.diff(head, merged.tree)
        # A gate is shown the output as it was made. If that is a whole file, a merge must not have changed it.
        shows_a_whole_file = not saved.is_part and bool(works[0].item.output)
        if merged.conflicts or not diff.files or (shows_a_whole_file and list(diff.files) != list(saved.files)):
            return None
        return Candidate(head, diff, works, is_part=saved.is_part)

    def _names(self) -> Collection[str]:
        return {path.name for path in self._folder.glob("*")}

    def _path(self, item: WorkItem) -> Path:
        output = undated(self._site.lane.output, item.output)
        return self._folder / short_hash(digest([self._question, item.id, item.version, output]))
