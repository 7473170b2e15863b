"""A transform: one question to the model for each item, with no tools. Its format says what to ask and to write."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from harness.declaration.lane import Backlog, Transform
from harness.errors import Loss, Unreadable
from harness.formats import patch
from harness.formats.text import as_saved, as_utf8
from harness.gates.candidate import Candidate, shown
from harness.gates.verdict import TurnedDown
from harness.host.alarm import TooSlow
from harness.host.private_repo import PLAIN_FILE, Put
from harness.model.messages import Unusable
from harness.policy import globs
from harness.policy.digest import digest
from harness.policy.fence import Diff
from harness.policy.items import PREPARED, WorkItem, output_path
from harness.work import formats, kept
from harness.work.formats.base import BadReply, Draft, NeedsNothing, Source
from harness.work.outputs import output_obstacles
from harness.work.site import MAX_INPUT_BYTES
from harness.work.workers.asking import Asker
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
_READ_AT_ONCE = 200


class TransformWorker:
    asks_again = False

    def __init__(self, lane: Transform, context: WorkerContext) -> None:
        self.attempts = lane.budget.attempts
        # Twice the model's places, so that the next request is ready while a reply is judged.
        self.width = 2 * max(model.concurrency for model in lane.models)
        self._lane, self._context, self._site = lane, context, context.site
        self._format = formats.load(lane.format)(lane, context.site, context.is_afresh)
        self._sources: dict[str, Source | None] = {}
        self._first_drafts: dict[str, Draft] = {}

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        screened: dict[str, LeftOut | Unchanged] = {}
        for start in range(0, len(items), _READ_AT_ONCE):
            batch = items[start : start + _READ_AT_ONCE]
            for number, (item, source) in enumerate(zip(batch, await self._read(batch), strict=True), start):
                if number - len(screened) == wanted:
                    return screened
                if result := source if isinstance(source, LeftOut) else await self._screen(item, source):
                    screened[item.id] = result
        return screened

    async def _screen(self, item: WorkItem, source: Source | None) -> LeftOut | Unchanged | None:
        try:
            self._first_drafts[item.id] = await self._format.start(item, source, 0)
        except (Unreadable, TooSlow) as error:
            return LeftOut(str(error))
        except NeedsNothing:
            return Unchanged()
        if source and not item.output and not source.in_place:
            placed = replace(item, output=output_path(self._lane.output, source.name, self._site.date))
            if why := (await output_obstacles(self._site, [placed])).get(item.id):
                return LeftOut(why)
        self._sources[item.id] = source
        return None

    @asynccontextmanager
    async def start(self, assignment: Assignment, number: int) -> AsyncIterator["DraftTry"]:
        item = assignment.item
        draft = self._first_drafts.pop(item.id, None) or await self._format.start(item, self._sources[item.id], number)
        judged_before = len(assignment.judged)
        yield DraftTry(self._lane, self._context, item, draft, Asker(self._lane, self._context, assignment, number))
        if len(assignment.judged) > judged_before:
            draft.end(assignment.judged[-1].complaint)

    async def _read(self, batch: Sequence[WorkItem]) -> list[Source | LeftOut | None]:
        """Return each item's own input, or why it is left out."""
        lane, area = self._lane, self._site.area
        paths = [await self._path_of(item) for item in batch]
        tree, named = await area.files(), list(filter(None, paths))
        filtered = await area.private.filtered(area.base.commit, [*named, *(one.output for one in batch if one.output)])
        sizes = dict(zip(named, await area.private.git.look_up([tree[path].blob for path in named]), strict=True))
        fitting = [path for path, found in sizes.items() if found and found[1] <= MAX_INPUT_BYTES]
        contents = await area.read(fitting)

        def source_of(item: WorkItem, path: str | None) -> Source | LeftOut | None:
            if path is None and lane.backlog is Backlog.PREPARE:
                return Source(PREPARED, self._site.prepared or b"", in_place=False)
            if path is None:
                needs_a_file = lane.makes_changes and output_path(lane.output, "a") != output_path(lane.output, "b")
                return None if needs_a_file else Source("the item", item.text.encode(), in_place=False)
            if path not in contents:
                return LeftOut(
                    "it is larger than 1 MB." if sizes[path] else "its content is not in this partial clone."
                )
            if path in filtered or item.output in filtered:
                return LeftOut("a git filter such as LFS manages it.")
            if self._context.journal.vault.finds(contents[path]):
                return LeftOut("it holds one of your secrets.")
            try:
                in_place = lane.makes_changes and output_path(lane.output, path, self._site.date) == path
                is_raw = self._format.takes_any_bytes and not lane.encoding
                return Source(path, contents[path] if is_raw else as_utf8(contents[path], lane.encoding), in_place)
            except Unreadable as error:
                return LeftOut(str(error))

        return [source_of(item, path) for item, path in zip(batch, paths, strict=True)]

    async def _path_of(self, item: WorkItem) -> str | None:
        """Return the first of the item's files that the lane takes, or else the lane's only input."""
        if self._lane.backlog in (Backlog.FILES, Backlog.PREPARE):
            return next(iter(item.files), None)
        tree, is_input = await self._site.area.files(), globs.matcher(self._lane.inputs or ["*"])
        own = [path for path in item.files if path in tree and is_input(path) and tree[path].is_plain_file]
        inputs = own or [path for path in tree if self._lane.inputs and is_input(path)]
        return inputs[0] if own or len(inputs) == 1 else None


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
        return Candidate(base, diff, [shown(lane, its, before, output, site.context)])

    async def _as_written(self, source: Source, output: bytes) -> tuple[str, bytes, bytes]:
        """Return where an output goes, and its input and itself in the file's own encoding."""
        lane, site, before = self._lane, self._context.site, source.data
        if lane.encoding and source.in_place:
            before = (await site.area.read([source.name]))[source.name]
            output = as_saved(output, before, lane.encoding)
        path = self._item.output or (output_path(lane.output, source.name, site.date) if lane.makes_changes else "")
        return path, before, output
