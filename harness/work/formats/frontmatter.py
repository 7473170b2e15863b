"""The model gives the fields that a note lacks. What a person typed stays, even where the schema dislikes it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from harness.checks import grounded
from harness.checks.subject import Subject, leaves
from harness.declaration.lane import Gate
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
    PassedOver,
    Source,
    json_reply,
    require_valid,
    required,
)
from harness.work.formats.vault import NoteVault

_TEMPLATE_VARIABLE = re.compile(r"\{\{\s*(date|time|title)\b|<%[-_*]?\s*tp\.")
_COMMONEST_TAGS, _FITTING_TAGS = 40, 20
_SHORTEST_EXCERPT = 1000
_REFUSE_A_FIELD = ("additionalProperties", "propertyNames", "maxProperties")


class FrontMatter(Draft):
    def __init__(self, source: Source, schema: Schema, gates: Sequence[Gate]) -> None:
        super().__init__(source, schema)
        self.note = frontmatter.read(source.data)
        self.vault_tags = Counter[str]()
        self._gates = gates
        self._asked = simplified(schema)
        shapes = self._asked.get("anyOf", [self._asked])
        self._named = {name: inner for shape in shapes for name, inner in shape.get("properties", {}).items()}
        with alarm.limit(1, "checking its front matter against the schema"):
            self.wanted = self._wanted()
            if faults := self._lasting_faults():
                raise Unreadable(f"what is typed in it does not fit the schema, and stays: {faults[0]}.")
        frontmatter.fill(source.data, dict.fromkeys(self.wanted, "x"))  # Fail now, not after the model has worked.

    def _wanted(self) -> list[str]:
        fields, named = self.note.fields, self._named
        for name in fields.keys() - named.keys():
            if name.lower() in named.keys() - fields.keys():
                raise Unreadable(f'it has the field "{name}", which a new "{name.lower()}" would hide. Rename it.')
        return [
            name
            for name, shape in named.items()
            if name not in fields or (frontmatter.is_blank(fields[name]) and user_schemas.errors(fields[name], shape))
        ]

    def _lasting_faults(self) -> list[str]:
        """Return what no reply can mend. A note with nothing to fill in meets no gate, but the lane's schema."""
        fields = self.note.fields
        if not self.wanted:
            return self._faults(fields, of=fields)
        return [
            user_schemas.describe(error)
            for gate in self._gates
            for error in user_schemas.errors(fields, gate.schema or {})
            if (error.path[0] not in self.wanted if error.path else error.validator in _REFUSE_A_FIELD)
        ]

    def _faults(self, fields: Mapping[str, Any], of: Collection[str]) -> list[str]:
        """Return the lane's schema's faults with the whole, or the fields `of`. It has no say in unnamed ones."""

        def faults_in(seen: Mapping[str, Any]) -> list[str]:
            errors = user_schemas.errors(seen, self.schema)
            return [user_schemas.describe(error) for error in errors if not error.path or error.path[0] in of]

        return faults_in(fields) and faults_in({name: fields[name] for name in fields if name in self._named})

    async def attempt(self, ask: Ask, complaint: TurnedDown | None) -> bytes:
        if not self.wanted:
            return self.source.data
        if not isinstance(reply := json_reply(await self._reply(ask, complaint)), dict):
            raise BadReply("Reply with one JSON object.")
        values = {name: reply[name] for name in self.wanted if name in reply}
        if isinstance(values.get("tags"), list) and all(isinstance(tag, str) for tag in values["tags"]):
            values["tags"] = self._usable_tags(tags.listed(values["tags"]))
            self.known_tags = [tag for tag in values["tags"] if tag in self.vault_tags]
        self._require_valid(values)
        try:
            return frontmatter.fill(self.source.data, values)
        except Unreadable:
            raise BadReply("Those values cannot be written as front matter. Give simpler ones.") from None

    async def _reply(self, ask: Ask, complaint: TurnedDown | None) -> str:
        """Ask for the fields. A note that is too long for the window is shown by its two ends."""
        instruction = f"Reply with JSON of this shape: {outline(self.schema)}"
        instruction += "\nThe note's file name often says what it is about."
        if offered := self._tags_to_offer():  # They go last, since only their end differs from note to note.
            instruction += f"\nOther notes have these tags. Use one only if this note is about it: {', '.join(offered)}"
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
        words = set(re.findall(r"\w+", tags.folded(self.text)))
        fitting = [tag for tag in by_use[_COMMONEST_TAGS:] if words.intersection(re.split("[-/_]", tags.folded(tag)))]
        return by_use[:_COMMONEST_TAGS] + fitting[:_FITTING_TAGS]

    def _usable_tags(self, given: list[str]) -> list[str]:
        """Return the tags less those that a gate would turn down. If too few are left, the gate is to say why."""
        must_be_well_formed = any(gate.check == "note" for gate in self._gates)
        given = self._in_the_vaults_spelling(["-".join(tag.split()) for tag in given] if must_be_well_formed else given)
        usable = list(filter(tags.is_tag, given)) if must_be_well_formed else given
        if any(gate.check == "grounded" and "tags" in gate.options["fields"] for gate in self._gates):
            note = Subject(b"", input=self.source.data, input_name=self.source.name, known_tags=self.vault_tags)
            usable = grounded.own_tags(note, usable)
        return usable if usable and not user_schemas.errors(usable, self._named["tags"]) else given

    def _in_the_vaults_spelling(self, given: Sequence[str]) -> list[str]:
        spellings = {tags.caseless(tag): tag for tag, _ in reversed(self.vault_tags.most_common())}
        return list({tags.caseless(tag): spellings.get(tags.caseless(tag), tag) for tag in given}.values())

    def _require_valid(self, values: Mapping[str, Any]) -> None:
        """Check the values against the schema, and then the question. What a person typed is not the model's fault."""
        kept = {name: value for name, value in self.note.fields.items() if name not in self.wanted}
        with alarm.limit(1, "checking the reply against the schema"):
            faults = self._faults({**kept, **values}, of=values)
        if faults:
            raise BadReply("\n".join(faults[:20]))
        require_valid(values, {"properties": self._asked.get("properties", {})})


class FrontMatterFormat(Format):
    @cached_property
    def _vault(self) -> NoteVault:
        return NoteVault(self.site.area, self.lane.encoding)

    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        source = required(source)
        if source.in_place and await self._vault.is_template(source.name):
            raise PassedOver("it is a template.")
        draft = FrontMatter(source, self.lane.schema or {}, self.lane.gates)
        if source.in_place and not draft.wanted:
            raise NeedsNothing
        if source.in_place and await self._is_for_later(draft.note):
            raise PassedOver("it is a template that has not been filled in.")
        if "tags" in draft.wanted:
            draft.vault_tags = await self._vault.tags()
        return draft

    async def _is_for_later(self, note: frontmatter.ParsedNote) -> bool:
        """Return whether the note has a template's variables, or is still only its template."""
        has_variables = any(_TEMPLATE_VARIABLE.search(str(value)) for value in leaves(note.fields))
        return has_variables or await self._vault.is_untouched_template(note)
