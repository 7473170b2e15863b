"""A tidied note still has all that its author typed, and what was added is fit to keep."""

import re
from collections.abc import Iterator
from typing import Any

from harness.checks import chatter
from harness.checks.subject import Problem, Subject, leaves
from harness.declaration.lane import Gate
from harness.formats import frontmatter, tags
from harness.formats.text import one_line

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    before, after = frontmatter.read(subject.input), frontmatter.read(subject.output)
    if before.body.strip("\n") != after.body.strip("\n"):
        yield Problem("The note's text has changed. Change only its front matter.")
    typed = {name: value for name, value in before.fields.items() if not frontmatter.is_blank(value)}
    for name, value in typed.items():
        if after.fields.get(name) != value:
            yield Problem(f"{name}: its value has changed. Keep what the note's author typed.")
    own_words = f"{subject.input_name}\n{before.fields}\n{before.body}".casefold()
    for name, value in after.fields.items():
        if name not in typed and value != before.fields.get(name):
            faults = _tag_faults(value) if name == "tags" else _text_faults(value, own_words, name == "title")
            yield from (Problem(f"{name}: {fault}") for fault in faults)


def _tag_faults(value: Any) -> Iterator[str]:
    added = [str(tag) for tag in value] if isinstance(value, list) else tags.listed(value)
    for tag in added:
        if not tags.is_tag(tag):
            yield f'"{one_line(tag, 60)}" is not a tag. Give one word, or words joined by hyphens, and no bare number.'
    if len({tags.caseless(tag) for tag in added}) < len(added):
        yield "one tag is given twice. Give each once."


def _text_faults(value: Any, own_words: str, is_title: bool) -> Iterator[str]:
    for text in leaves(value):
        if not isinstance(text, str):
            continue
        is_chatter = chatter.REFUSAL.search(text) or chatter.PREAMBLE.search(text) or chatter.PLACEHOLDER.search(text)
        # The model is told the date, and a small one gives it back as the title.
        is_bare_date = is_title and _DATE.fullmatch(text)
        if not any(map(str.isalnum, text)) or ((is_chatter or is_bare_date) and text.casefold() not in own_words):
            yield f'"{one_line(text, 60)}" says nothing about the note. Say what the note is about.'
