import json

from harness.checks.subject import leaves
from harness.gates.verdict import TurnedDown
from harness.policy.items import WorkItem
from harness.work.formats.base import Ask, Draft, Format, NeedsNothing, Source, json_reply, require_valid, required


class Json(Draft):
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        require_valid(value := json_reply(await self.ask_about_the_whole(ask, complaint)), self.schema)
        return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


class JsonReport(Json):
    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        """Only empty lists are an honest "nothing to report", which a gate would press the model to fill."""
        output = await super().attempt(ask, complaint)
        if not list(leaves(json.loads(output))):
            raise NeedsNothing
        return output


class JsonFormat(Format):
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        kind = Json if self.lane.makes_changes else JsonReport
        return kind(required(source), self.lane.schema or {})
