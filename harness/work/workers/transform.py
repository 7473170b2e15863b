"""A transform: one question to the model for each item, with no tools. Its format says what to ask and to write."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from harness.declaration.lane import Transform
from harness.errors import Loss, Unreadable
from harness.formats import patch
from harness.formats.text import as_saved
from harness.gates.candidate import Candidate, shown
from harness.gates.verdict import TurnedDown
from harness.host.private_repo import PLAIN_FILE, Put
from harness.model.messages import Unusable
from harness.policy.digest import digest
from harness.policy.fence import Diff
from harness.policy.items import WorkItem, output_path
from harness.work import kept
from harness.work.formats.base import BadReply, Draft, NeedsNothing, Source
from harness.work.workers.asking import Asker
from harness.work.workers.drafts import Drafts
from harness.work.workers.protocol import (
    Assignment,
    ItemResult,
    LeftOut,
    Produced,
    Try,
    Unchanged,
    WorkerContext,
    proposed,
)

FORMAT = "format"


class TransformWorker:
    asks_again = False

    def __init__(self, lane: Transform, context: WorkerContext) -> None:
        self.attempts = lane.budget.attempts
        # Twice the model's places, so that the next request is ready while a reply is judged.
        self.width = 2 * max(model.concurrency for model in lane.models)
        self._lane, self._context = lane, context
        self._drafts = Drafts(lane, context.site, context.journal.vault, context.is_afresh)

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        return await self._drafts.screen(items, wanted)

    @asynccontextmanager
    async def start(self, assignment: Assignment, number: int) -> AsyncIterator["DraftTry"]:
        item = assignment.item
        draft = await self._drafts.start(item, number)
        judged_before = len(assignment.judged)
        yield DraftTry(self._lane, self._context, item, draft, Asker(self._lane, self._context, assignment, number))
        if len(assignment.judged) > judged_before:
            draft.end(assignment.judged[-1].complaint)


class DraftTry(Try):
    def __init__(self, lane: Transform, context: WorkerContext, item: WorkItem, draft: Draft, asker: Asker) -> None:
        self._lane, self._context, self._item, self._draft, self._asker = lane, context, item, draft, asker

    async def attempt(self, complaint: TurnedDown | None) -> ItemResult:
        try:
            output = await self._draft.attempt(self._asker, complaint)
            candidate = await self._candidate((self._draft.source, output), *self._draft.other_files)
            kept.keep(self._context.journal, self._context.site.area.repo_name, candidate)
            return Produced(candidate)
        except (BadReply, Unreadable) as error:
            return TurnedDown(FORMAT, str(error), loss=Loss.FORMAT)
        except NeedsNothing:
            return Unchanged("the model found nothing to report.")
        except Unusable:
            self._draft.last_reply = ""
            raise

    async def guesses(self) -> AsyncIterator[Candidate]:
        for guess in self._draft.guesses():
            with suppress(Unreadable):
                yield replace(await self._candidate(guess), is_guess=True)

    def goes_on(self, passed: Candidate | None) -> bool:
        return self._draft.goes_on(passed.works[0].subject.output if passed else None)

    async def _candidate(self, *files: tuple[Source, bytes]) -> Candidate:
        lane, site, area = self._lane, self._context.site, self._context.site.area
        item, base = replace(self._item, goal=self._draft.goal or self._item.goal), area.base.commit
        written = [await self._as_written(*file) for file in files]
        diff = Diff(base)
        if lane.makes_changes:
            tree = await area.files()
            puts = [Put(path, tree[path].mode if path in tree else PLAIN_FILE, output) for path, _, output in written]
            diff = await area.private.normalised(
                base, await area.private.diff(base, await area.private.tree_with(base, puts))
            )
        if len(written) > 1:  # Like an agent's, this item has no one output, and owns the whole change.
            its = proposed(item, digest(patch.essence(diff.patch)))
            inputs = b"\n".join(before for _, before, _ in written)
            return Candidate(base, diff, [shown(lane, its, inputs, diff.patch, site.context)])
        [(source, _)], [(path, before, output)] = files, written
        result = diff.files[0].new_blob if diff.files else area.private.blob_id(output)
        if result != area.private.blob_id(output):
            [output] = await area.private.git.read([result])
        its = proposed(item, result, path, source.name, self._draft.known_tags)
        its = replace(its, doubts=self._draft.doubts(files[0][1]))
        return Candidate(base, diff, [shown(lane, its, before, output, site.context)])

    async def _as_written(self, source: Source, output: bytes) -> tuple[str, bytes, bytes]:
        """Return where an output goes, and its input and itself in the file's own encoding."""
        lane, site, before = self._lane, self._context.site, source.data
        if lane.encoding and source.in_place:
            before = (await site.area.read([source.name]))[source.name]
            output = as_saved(output, before, lane.encoding)
        path = self._item.output or (output_path(lane.output, source.name, site.date) if lane.makes_changes else "")
        return path, before, output
