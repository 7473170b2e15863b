"""The named fields' values occur in the input. A tag may also be in the note's path, or in use in its vault."""

import re
from collections.abc import Iterator, Sequence
from posixpath import splitext
from typing import Any

from harness.checks.subject import Problem, Subject, leaves
from harness.declaration.lane import Gate
from harness.formats import tags
from harness.formats.text import lossy, one_line

# Combining marks are part of a word, and so is the end of C++ or C#.
_WORD = re.compile(r"\d+(?:[.,]\d+)*|(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0eff])+(?:[+#]+(?![\w^]))?")
_ENDINGS = ("", "s", "es", "ed", "ing")
_PLURALS = {"s": "", "es": "", "ies": "y"}
_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def _words(text: str) -> str:
    """Case, spacing and punctuation aside: `slow-cooking` occurs in `Slow cooking`."""
    return " ".join(_WORD.findall(tags.caseless(text)))


def _field(value: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield value
    elif isinstance(value, list):
        for inner in value:
            yield from _field(inner, steps)
    elif isinstance(value, dict) and steps[0] in value:
        yield from _field(value[steps[0]], steps[1:])


def _occurs(value: str, source: str, source_words: str) -> bool:
    words = _words(value)
    if not words:
        return not value.isascii() and value.strip() in source  # An emoji counts, and punctuation does not.
    if _UNSPACED_SCRIPTS.search(words):
        return words in source_words
    return any(f" {words}{ending} " in source_words for ending in _ENDINGS)


def _searchable(source: str) -> str:
    """Twice: whole, and with a Latin word set free from the Chinese or Thai that it touches."""
    return f" {_words(source)} | {_words(_UNSPACED_SCRIPTS.sub(' ', source))} "


def own_tags(subject: Subject, given: Sequence[str]) -> list[str]:
    """Return the tags that the vault uses, or that are words of the note or its path, accents and plurals aside."""
    source = lossy(subject.input)
    words = _searchable(tags.folded(source)) + _searchable(tags.folded(splitext(subject.input_name)[0]))

    def is_own(tag: str) -> bool:
        plain = tags.folded(tag)
        singulars = [plain.removesuffix(end) + was for end, was in _PLURALS.items() if plain[3:].endswith(end)]
        return tag in subject.known_tags or any(_occurs(form, source, words) for form in (plain, *singulars))

    return list(filter(is_own, given))


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    document, source = subject.value(None), lossy(subject.input)
    source_words = _searchable(source)
    fields = {name: list(_field(document, name.split("."))) for name in gate.options["fields"]}
    if not any(fields.values()):
        yield Problem(f"The output has none of the fields {', '.join(fields)}.")
    for name, found in fields.items():
        values = [str(leaf) for leaf in leaves(found) if leaf is not None]
        its_tags = own_tags(subject, values) if name == "tags" else []
        for value in values:
            if not (value in its_tags or _occurs(value, source, source_words)):
                words = f'"{one_line(value, 80)}" does not occur in the input. Use the input\'s own words.'
                yield Problem(f"{name}: {words}")
