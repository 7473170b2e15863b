"""A workspace's files as they were read, before anything has judged them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from harness.declaration import validate
from harness.declaration.validate import Misfit
from harness.errors import Unreadable
from harness.formats import strict_yaml, user_schemas
from harness.formats.schema import Schema
from harness.formats.strict_yaml import Parsed, Where
from harness.formats.text import decode

MAX_BYTES = 1_000_000


class File(Struct, frozen=True):
    data: bytes = b""
    executable: bool = False
    fault: str = ""
    """Why it could not be read."""


class Document(Struct, frozen=True, dict=True):
    file: str
    schema_name: str
    parsed: Parsed
    fault: Misfit | None = None
    """Why nothing in it can be judged."""
    saved: File = File()

    @property
    def entries(self) -> dict[str, Any]:
        return {} if self.fault else self.parsed.value

    @cached_property
    def problems(self) -> list[Misfit]:
        return [self.fault] if self.fault else validate.problems(self.parsed, self.schema_name)

    def get_valid(self, key: str, default: Any = None) -> Any:
        """Return the value of a key, if it has the shape that the schema asks for."""
        return default if any(problem.key == key for problem in self.problems) else self.entries.get(key, default)


class GateSource(Struct, frozen=True):
    document: Document
    files: Mapping[str, File] = {}
    """The folder `gates/NAME/`, and the schema if that lies outside it."""


class LaneSource(Struct, frozen=True):
    """All that one lane depends on, frozen at one moment."""

    name: str
    root: Path
    home: Path
    config: Document
    document: Document
    gates: Mapping[str, GateSource] = {}
    files: Mapping[str, File] = {}
    """The prompt, schema, memory and programs, under the names that the lane gives them."""
    programs: Sequence[str] = ()
    """Which of `files` are programs."""
    lost_scripts: Mapping[str, str] = {}
    """The files under `scripts/` that its commands start with and that do not exist, each with the command's key."""

    @property
    def memory_file(self) -> str:
        return memory_file(self.name)


def memory_file(lane: str) -> str:
    return f"memory/{lane}.md"


def read_document(file: str, source: File, schema_name: str) -> Document:
    try:
        if source.fault:
            raise Unreadable(source.fault)
        if len(source.data) > MAX_BYTES:
            raise Unreadable("it is larger than 1 MB. Make it smaller.")
        parsed = strict_yaml.parse(decode(source.data))
        if parsed.lookalike:
            raise parsed.lookalike
        if parsed.value is None and schema_name == "harness":
            parsed.value = {}
        if not isinstance(parsed.value, dict):
            raise Unreadable("it is empty." if parsed.value is None else "it must be a set of `key: value` lines.")
    except Unreadable as error:
        return Document(file, schema_name, Parsed(), Misfit(error.line, "", str(error)), source)
    for where, spelling in parsed.spellings.items():
        if _is_word(where):
            _put(parsed.value, where, spelling)
    return Document(file, schema_name, parsed, saved=source)


def _is_word(where: Where) -> bool:
    """Return whether a number or boolean here is the word as written, as in `[sleep, 5]` and `{DEBUG: true}`."""
    holds_words = ("command", "prepare", "retract", "status", "args", "env")
    return len(where) > 1 and where[-2] in holds_words and "<<" not in where


def _put(value: Any, where: Where, word: str) -> None:
    for step in where[:-1]:
        value = value[step]
    value[where[-1]] = word


def text_of(files: Mapping[str, File], name: str) -> str:
    return decode(_data(files, name))


def schema_of(files: Mapping[str, File], name: str) -> Schema:
    return user_schemas.load(_data(files, name), name)


def _data(files: Mapping[str, File], name: str) -> bytes:
    file = files.get(name, File(fault="it does not exist."))
    if file.fault:
        raise Unreadable(file.fault)
    return file.data
