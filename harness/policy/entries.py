"""The entries of a JSON report's lists, on each of which the person can decide alone."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from msgspec import Struct

from harness.errors import Unreadable
from harness.formats import filled_form
from harness.formats.schema import parse_json
from harness.formats.text import lossy, one_line
from harness.policy.items import PREPARED, WHOLE_REPO

Keys = tuple[str, ...]
_TITLE_KEYS = ("title", "task", "summary", "subject", "name", "text", "message", "description")
_FILE_KEYS = ("file", "path", "files")
_FILLERS = frozenset({"a", "an", "the", "of", "for", "some"})


class Label(Struct, frozen=True, array_like=True, gc=False):
    """What the ledger keeps of an entry."""

    id: str
    title: str
    is_edited: bool = False


class Entry(NamedTuple):
    keys: Keys
    """These lead to its list."""
    value: Any

    @property
    def _title_key(self) -> str | None:
        fields = self.value if isinstance(self.value, dict) else {}
        return next((key for key in _TITLE_KEYS if isinstance(fields.get(key), str) and fields[key].strip()), None)

    @property
    def title(self) -> str:
        return one_line(self.heading or _spelled(self.value))

    @property
    def details(self) -> dict[str, Any]:
        """These are its fields besides its title."""
        fields = self.value if isinstance(self.value, dict) else {}
        return {name: inner for name, inner in fields.items() if name != self._title_key}

    @property
    def heading(self) -> str:
        """This is its title in full, if a field gives one."""
        if isinstance(self.value, dict):
            return str(self.value[key]) if (key := self._title_key) else ""
        return _spelled(self.value)

    @property
    def text(self) -> str:
        lines = (f"{name}: {_spelled(inner)}" for name, inner in self.details.items())
        return "\n".join([self.heading, "", *lines]).strip()

    @property
    def files(self) -> tuple[str, ...]:
        named = (self.value.get(key) for key in _FILE_KEYS) if isinstance(self.value, dict) else ()
        paths = (path for one in named for path in (one if isinstance(one, list) else [one]))
        return tuple(path for path in paths if isinstance(path, str) and path)


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_spelled(inner)}" for name, inner in value.items())
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    return value if isinstance(value, str) else json.dumps(value)


def as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def gist(title: str) -> tuple[str, ...]:
    """Return what two titles share if they differ only in case, punctuation, articles and plurals."""
    words = (word for word in re.findall(r"\w+", title.casefold()) if word not in _FILLERS)
    return tuple(word.removesuffix("s") for word in words) or (title,)


def _fields(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*keys, key))
    else:
        yield keys, value


class Listed:
    """An item's output, taken apart. One that is not JSON has no entries, and nor has a form, which is sent whole."""

    def __init__(self, item_id: str, output: bytes) -> None:
        self._value = None
        with suppress(Unreadable):
            self._value = None if filled_form.in_output(output) else parse_json(lossy(output))
        self._fields = dict(_fields(self._value))
        lists = {keys: value for keys, value in self._fields.items() if isinstance(value, list)}
        self._lists = {keys: its for keys, its in lists.items() if any(isinstance(one, dict) for one in its)}
        # Among the fields that describe one file, a list of words is one more of them, as a note's tags are.
        if not self._lists and (len(lists) == len(self._fields) or item_id in (PREPARED, WHOLE_REPO)):
            self._lists = lists
        self.entries = [Entry(keys, value) for keys, values in self._lists.items() for value in values]

    @property
    def rest(self) -> str:
        """These are the fields beside the lists, one on a line."""
        others = ((keys, value) for keys, value in self._fields.items() if keys not in self._lists and value != [])
        return "\n".join(f"{'.'.join(keys)}: {_spelled(value)}" for keys, value in others)

    def holding(self, entries: Iterable[Entry]) -> bytes:
        """Return the output with these entries in place of its own."""
        lists: dict[Keys, list[Any]] = {keys: [] for keys in self._lists}
        for entry in entries:
            lists.setdefault(entry.keys, []).append(entry.value)

        def rebuilt(value: Any, keys: Keys) -> Any:
            if isinstance(value, dict):
                return {key: rebuilt(inner, (*keys, key)) for key, inner in value.items()}
            return lists.get(keys, value)

        return as_json(rebuilt(self._value, ()))

    def replacing(self, positions: Collection[int], answers: Sequence[Entry]) -> bytes:
        """Return the output with `answers` in place of some entries, but for any that repeats another entry."""
        kept = [entry for position, entry in enumerate(self.entries) if position not in positions]
        taken = {gist(one.title) for one in kept} - {gist(self.entries[position].title) for position in positions}
        fresh = [one for one in answers if one not in kept and gist(one.title) not in taken]
        return self.holding([*kept[: min(positions)], *fresh, *kept[min(positions) :]])


def labels(
    item_id: str, entries: Sequence[Entry], before: Sequence[tuple[Label, Entry]] = (), is_edit: bool = False
) -> tuple[Label, ...]:
    """Number the entries. One that is as it was `before` keeps its label, and a new one takes an id that came free."""
    start = "" if item_id in (PREPARED, WHOLE_REPO) else f"{item_id}#"
    unmatched, kept = list(before), dict[int, Label]()
    for position, entry in enumerate(entries):
        if pair := next((pair for pair in unmatched if pair[1] == entry), None):
            unmatched.remove(pair)
            kept[position] = pair[0]
    used = {label.id for label, _ in before}
    unused = (its_id for number in count(1) if (its_id := f"{start}{number}") not in used)
    free = iter([label.id for label, _ in unmatched])
    return tuple(
        kept.get(position) or Label(next(free, None) or next(unused), entry.title, is_edit)
        for position, entry in enumerate(entries)
    )
