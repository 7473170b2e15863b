"""Read a transform's inputs and start their drafts. That shows which items need a model, and itself needs none."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from harness.declaration.lane import Backlog, Transform
from harness.errors import Unreadable
from harness.formats.text import as_utf8
from harness.host.alarm import TooSlow
from harness.host.secrets import Vault
from harness.policy import globs
from harness.policy.items import ITS_OWN_TEXT, PREPARED, WorkItem, output_path
from harness.work import formats
from harness.work.formats.base import Draft, NeedsNothing, PassedOver, Source
from harness.work.outputs import output_obstacles
from harness.work.site import MAX_INPUT_BYTES, Site
from harness.work.workers.protocol import LeftOut, Unchanged

_READ_AT_ONCE = 200


class Drafts:
    def __init__(self, lane: Transform, site: Site, vault: Vault, is_afresh: bool) -> None:
        self._lane, self._site, self._vault = lane, site, vault
        self._format = formats.load(lane.format)(lane, site, is_afresh)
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
        except PassedOver as error:
            return Unchanged(str(error))
        except NeedsNothing:
            return Unchanged()
        if source and not item.output and not source.in_place:
            placed = replace(item, output=output_path(self._lane.output, source.name, self._site.date))
            if why := (await output_obstacles(self._site, [placed])).get(item.id):
                return LeftOut(why)
        self._sources[item.id] = source
        return None

    async def start(self, item: WorkItem, number_of_try: int) -> Draft:
        """Start a try at an item that the screening has let through."""
        first = self._first_drafts.pop(item.id, None)
        return first or await self._format.start(item, self._sources[item.id], number_of_try)

    async def _read(self, batch: Sequence[WorkItem]) -> list[Source | LeftOut | None]:
        """Return each item's own input, or why it is left out."""
        lane, area = self._lane, self._site.area
        paths = [await self._path_of(item) for item in batch]
        tree, named = await area.files(), list(filter(None, paths))
        with_outputs = [*named, *(one.output for one in batch if one.output)]
        filtered, sizes = await area.private.filtered(area.base.commit, with_outputs), await area.sizes(with_outputs)
        contents = await area.read([path for path in named if path in sizes and sizes[path] <= MAX_INPUT_BYTES])

        def source_of(item: WorkItem, path: str | None) -> Source | LeftOut | None:
            if path is None and lane.backlog is Backlog.PREPARE:
                return Source(PREPARED, self._site.prepared or b"", in_place=False)
            if path is None:
                needs_a_file = lane.makes_changes and output_path(lane.output, "a") != output_path(lane.output, "b")
                return None if needs_a_file else Source(ITS_OWN_TEXT, item.text.encode(), in_place=False)
            if path not in tree:
                return LeftOut("it is gone.")
            if path not in sizes or (item.output in tree and item.output not in sizes):
                return LeftOut(
                    "it has just changed." if lane.in_folder else "its content is not in this partial clone."
                )
            if path not in contents:
                return LeftOut("it is larger than 1 MB.")
            if path in filtered or item.output in filtered:
                return LeftOut("a git filter such as LFS manages it.")
            if self._vault.finds(contents[path]):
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
