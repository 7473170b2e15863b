import json
from collections.abc import Sequence
from functools import cached_property

from harness.checks.subject import leaves
from harness.formats.schema import Schema
from harness.gates.verdict import TurnedDown
from harness.model.messages import Overflow, as_data
from harness.model.outline import outline
from harness.policy.entries import Listed, as_json, gist
from harness.policy.items import WorkItem
from harness.proposals import reports
from harness.work.formats.base import (
    Ask,
    Draft,
    Format,
    NeedsNothing,
    Source,
    json_reply,
    require_valid,
    required,
)

_EARLIER_SHOWN = 60
_TOKENS_TO_REPLY = 1500
_CHARACTERS_A_TOKEN = 3
_SHORTEST_INPUT = 2000
_CUT = "\n[The rest does not fit.]"


class Json(Draft):
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        require_valid(value := json_reply(await self._reply(ask, complaint)), self.schema)
        return as_json(value)

    async def _reply(self, ask: Ask, complaint: TurnedDown | None) -> str:
        return await self.ask_about_the_whole(ask, complaint)


class JsonReport(Json):
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        """Only empty lists are an honest "nothing to report", which a gate would press the model to fill."""
        output = await super().attempt(ask, complaint)
        if not list(leaves(json.loads(output))):
            raise NeedsNothing
        return output


class NewEntries(JsonReport):
    """A report of suggestions. The model is shown the earlier ones, and any that it repeats is dropped."""

    def __init__(self, source: Source, schema: Schema, item_id: str, earlier: Sequence[str]) -> None:
        super().__init__(source, schema)
        self._item_id, self._earlier = item_id, earlier

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        report = Listed(self._item_id, output := await super().attempt(ask, complaint))
        if ask.is_revising:  # What was sent back may keep its title.
            return output
        seen, fresh = set(map(gist, self._earlier)), []
        for entry in report.entries:
            if gist(entry.title) not in seen:
                seen.add(gist(entry.title))
                fresh.append(entry)
        if not fresh:
            raise NeedsNothing
        return report.holding(fresh)

    async def _reply(self, ask: Ask, complaint: TurnedDown | None) -> str:
        """Ask about as much of the input's start as fits, since suggestions need not cover all of it."""
        instruction = f"Reply with JSON of this shape: {outline(self.schema)}"
        if self._earlier and not ask.is_revising:
            earlier = as_data("\n".join(self._earlier[-_EARLIER_SHOWN:]), "your earlier reports")
            instruction = f"Give none of these again, in any words:\n{earlier}\n\n{instruction}"
        if room := await ask.room():
            self._cut_to((room - _TOKENS_TO_REPLY) * _CHARACTERS_A_TOKEN - len(instruction + self.last_reply))
        while True:
            try:
                return await self.ask_about_the_whole(ask, complaint, instruction)
            except Overflow:
                if len(self.text) <= 2 * _SHORTEST_INPUT:
                    raise
                self._cut_to(len(self.text) // 2)

    def _cut_to(self, size: int) -> None:
        if len(self.text) > (size := max(size, _SHORTEST_INPUT)):
            start = self.text[:size]
            self.text = (start.rpartition("\n")[0] or start) + _CUT


class JsonFormat(Format):
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        schema = self.lane.schema or {}
        if self.lane.only_new:
            return NewEntries(required(source), schema, item.id, self._earlier)
        return (Json if self.lane.makes_changes else JsonReport)(required(source), schema)

    @cached_property
    def _earlier(self) -> list[str]:
        """These are the titles that the lane has reported, oldest first. A replay would find its own among them."""
        site = self.site
        earlier = [] if site.is_replay else reports.of_lane(site.ledger, self.lane.name, site.area.repo_name)
        return list(dict.fromkeys(title for report in earlier for title in reports.titles(site.ledger, report)))
