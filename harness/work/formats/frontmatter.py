"""The model gives the fields that a note lacks. What a person typed stays, even where the schema dislikes it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from harness.checks.subject import leaves
from harness.errors import Unreadable
from harness.formats import frontmatter, tags, user_schemas
from harness.formats.schema import Schema
from harness.formats.text import clip
from harness.gates.verdict import TurnedDown
from harness.host import alarm
from harness.model.decodable import simplified
from harness.model.messages import Overflow
from harness.model.outline import outline
from harness.policy.items import WorkItem
from harness.work.formats.base import (
    Ask,
    BadReply,
    Draft,
    Format,
    NeedsNothing,
    Source,
    json_reply,
    require_valid,
    required,
)
from harness.work.formats.vault import NoteVault

_TEMPLATE_VARIABLE = re.compile(r"\{\{\s*(date|time|title)\b|<%[-_*]?\s*tp\.")
_COMMONEST_TAGS, _FITTING_TAGS = 40, 20
_SHORTEST_EXCERPT = 1000


class FrontMatter(Draft):
    def __init__(self, source: Source, schema: Schema, gate_schemas: Sequence[Schema]) -> None:
        super().__init__(source, schema)
        self.note = frontmatter.read(source.data)
        self.vault_tags = Counter[str]()
        self._asked = simplified(schema)
        with alarm.limit(1, "checking its front matter against the schema"):
            self.wanted = self._wanted()
            # With nothing to fill in, no gate will see the note, so its faults are named here.
            for held_to in gate_schemas if self.wanted else [schema]:
                self._require_mendable(held_to)
        frontmatter.fill(source.data, dict.fromkeys(self.wanted, "x"))  # Fail now, not after the model has worked.

    def _wanted(self) -> list[str]:
        fields = self.note.fields
        shapes = self._asked.get("anyOf", [self._asked])
        named = {name: inner for shape in shapes for name, inner in shape.get("properties", {}).items()}
        for name in fields.keys() - named.keys():
            if name.lower() in named.keys() - fields.keys():
                raise Unreadable(f'it has the field "{name}", which a new "{name.lower()}" would hide. Rename it.')
        return [
            name
            for name, shape in named.items()
            if name not in fields or (frontmatter.is_blank(fields[name]) and user_schemas.errors(fields[name], shape))
        ]

    def _require_mendable(self, schema: Schema) -> None:
        for error in user_schemas.errors(self.note.fields, schema):
            if not self.wanted or (error.path and error.path[0] not in self.wanted):
                raise Unreadable(
                    f"what is typed in it does not fit the schema, and stays: {user_schemas.describe(error)}."
                )

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        if not self.wanted:
            return self.source.data
        if not isinstance(reply := json_reply(await self._reply(ask, complaint)), dict):
            raise BadReply("Reply with one JSON object.")
        values = {name: reply[name] for name in self.wanted if name in reply}
        if isinstance(values.get("tags"), list) and all(isinstance(tag, str) for tag in values["tags"]):
            values["tags"] = self._in_the_vaults_spelling(values["tags"])
            self.known_tags = [tag for tag in values["tags"] if tag in self.vault_tags]
        self._require_valid(values)
        try:
            return frontmatter.fill(self.source.data, values)
        except Unreadable:
            raise BadReply("Those values cannot be written as front matter. Give simpler ones.") from None

    async def _reply(self, ask: Ask, complaint: TurnedDown | None) -> str:
        """Ask for the fields. A note that is too long for the window is shown by its two ends."""
        instruction = f"Reply with JSON of this shape: {outline(self.schema)}"
        if offered := self._tags_to_offer():
            instruction += f"\nOther notes have these tags. Prefer one where it fits this note: {', '.join(offered)}"
        while True:
            try:
                return await self.ask_about_the_whole(ask, complaint, instruction)
            except Overflow:
                if (size := len(self.text.encode()) // 2) < _SHORTEST_EXCERPT:
                    raise
                self.text = clip(self.text, min(size, max(2 * (await ask.room() or size), _SHORTEST_EXCERPT)))

    def _tags_to_offer(self) -> list[str]:
        """Return the commonest tags, and rarer ones that have a word of this note."""
        by_use = [tag for tag, _ in self.vault_tags.most_common()]
        words = set(re.findall(r"\w+", self.text.casefold()))
        fitting = [tag for tag in by_use[_COMMONEST_TAGS:] if words.intersection(re.split("[-/_]", tag.casefold()))]
        return by_use[:_COMMONEST_TAGS] + fitting[:_FITTING_TAGS]

    def _in_the_vaults_spelling(self, given: Sequence[str]) -> list[str]:
        spellings = {tag.casefold(): tag for tag, _ in reversed(self.vault_tags.most_common())}
        return list(dict.fromkeys(spellings.get(tag.casefold(), tag) for tag in tags.listed(list(given))))

    def _require_valid(self, values: Mapping[str, Any]) -> None:
        """Check the values against the schema, and then the question. What a person typed is not the model's fault."""
        kept = {name: value for name, value in self.note.fields.items() if name not in self.wanted}
        with alarm.limit(1, "checking the reply against the schema"):
            errors = user_schemas.errors({**kept, **values}, self.schema)
        if faults := [user_schemas.describe(error) for error in errors if not error.path or error.path[0] in values]:
            raise BadReply("\n".join(faults[:20]))
        require_valid(values, {"properties": self._asked.get("properties", {})})


class FrontMatterFormat(Format):
    @cached_property
    def _vault(self) -> NoteVault:
        return NoteVault(self.site.area, self.lane.encoding)

    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        source = required(source)
        if source.in_place and await self._vault.is_template(source.name):
            raise NeedsNothing
        draft = FrontMatter(source, self.lane.schema or {}, [gate.schema for gate in self.lane.gates if gate.schema])
        if source.in_place and (not draft.wanted or await self._is_for_later(draft.note)):
            raise NeedsNothing
        if "tags" in draft.wanted:
            draft.vault_tags = await self._vault.tags()
        return draft

    async def _is_for_later(self, note: frontmatter.ParsedNote) -> bool:
        """Return whether the note has a template's variables, or is still only its template."""
        has_variables = any(_TEMPLATE_VARIABLE.search(str(value)) for value in leaves(note.fields))
        return has_variables or await self._vault.is_untouched_template(note)
