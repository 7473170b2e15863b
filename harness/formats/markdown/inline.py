"""What must keep its bytes inside a paragraph. The model gets a numbered slot, such as {1}, in place of each."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from markdown_it.common.utils import normalizeReference
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats.markdown import markup

SLOT = re.compile(r"\{(\d{1,5})\}")
CODE = r"(?P<ticks>(?<!`)`+(?!`)).+?(?<!`)(?P=ticks)(?!`)"
END_OF_WIKI_LINK = r"\]\](?!\([^\s()]*[./\#][^\s()]*\))"
"""Before an address, as in `[[1]](notes.md)`, the brackets end a plain link whose text is in brackets."""
_KEPT = re.compile(
    CODE
    + r"""
    | (?<=\]\() (?:<[^<>\n]*>(?=\))|(?:\\.|[^()\\]|\((?:[^()]|\([^()]*\))*\))+) (?=\))  # a link's target and title
    | \\\(.{1,500}?\\\) | \$(?![\s$])[^$\n]+(?<!\s)\$(?![\d$])   # a formula, but not two prices
    | \{(?:\+\+|--|==|~~|>>) | (?:\+\+|--|==|~~|<<)\}            # the ends of a tracked change
    | <[\w.+-]+[:@][^\s<>]+>                                     # an address
    | (?P<markup>[<{]|%%|\$\$|\\\[|\\begin\{)
    | \\[!-/:-@\[-`{-~] | &\#?\w{1,30};                          # an escape, an entity
    | (?:\\|(?<![ ])[ ]{2,})\n                                   # a hard line break
    | (?<![\w+])\+\+[\w"-]+(?:\+[\w"-]+)*\+\+                    # keys to press
    | (?<=(?<!!)\[\[) [^\[\]|\n]+\| (?=[^\[\]\n]+\]\])           # the target of a wiki link that has a text
    | (?:!\[\[[^\[\]\n]+|\[\[[^\[\]|\n]+)"""
    + END_OF_WIKI_LINK
    + r"""                                                       # an embedded file, or any other wiki link
    | \[[\^@][^\[\]\n]+\](?![(\[]) | \[\^[^\[\]\s]+\]            # a citation, a footnote
    | (?:https?://|(?<![a-z])www\.)(?:[!#-'*-;=?-Z^_a-z~\xc0-\u1fff]|\(\w*\))+(?<![.,;:!?*_'])
    | (?<![A-Za-z0-9._+-])[A-Za-z0-9._+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+
    | (?<![A-Za-z\d]):[a-z][a-z0-9_+-]+:(?![A-Za-z\d])           # an emoji's name
    | (?<![!-~])\#[A-Za-z][A-Za-z0-9_/\xc0-\u1fff-]*             # a tag
    | (?<![A-Za-z\d@])@[A-Za-z][A-Za-z0-9_/-]*                   # a mention
    | (?<![A-Za-z\d_:-])[A-Za-z][A-Za-z\d_-]*::[ ]               # the name of one of Dataview's fields
    | (?P<label>\[[^\[\]]+\](?!\()(?:\[\])?)                     # perhaps a link's label
    """,
    re.VERBOSE | re.DOTALL,
)
_SHORT_LINK = re.compile(r"(?<![\]\[\\])\[(?!\^)([^\[\]]+)\](?:\[\]|(?!\(|\[[^^]))|(?<!!)\[\[([^\[\]|\n]+)\]\]")
_HIDDEN_IN_A_NAME = re.compile(r"^[^#]*/|\.md(?=#|$)|#\^.*|^#")


class Syntax(NamedTuple):
    """What decides how the brackets of a text are read."""

    labels: Collection[str] = ()
    """The document defines these, for links such as [text][label]."""
    wiki_separator: str = ""
    """It comes before the text of a wiki link. It is empty where those are not links."""


class Prose(Struct, frozen=True):
    text: str
    """It has a slot for each thing that is kept."""
    kept: Sequence[str]
    short_links: Sequence[tuple[str, str]] = ()
    """Each link whose text is also its target, as it is spelled out in `text`, and as it was written."""

    @property
    def words(self) -> str:
        return SLOT.sub(" ", self.text)

    @property
    def spelled_out(self) -> str:
        return self._with_kept(self.text)

    def _with_kept(self, text: str) -> str:
        return SLOT.sub(lambda slot: self.kept[int(slot[1]) - 1], text)

    def filled(self, text: str) -> str:
        """Return `text`, which is a model's version of this one, with each slot's bytes put back."""
        found = Counter(int(number) for number in SLOT.findall(text))
        wanted = Counter(range(1, len(self.kept) + 1))
        if missing := wanted - found:
            raise Unreadable(f"{{{min(missing)}}} is missing. Keep each number in braces, where it belongs.")
        if extra := found - wanted:
            raise Unreadable(f"it has one {{{min(extra)}}} too many. Keep each number in braces once, and add none.")
        text = self._with_kept(text)
        for spelled_out, short in self.short_links:
            text = text.replace(spelled_out, short, 1)
        return text


def mask(text: str, syntax: Syntax) -> Prose:
    text, short_links = _with_links_spelled_out(text, syntax)
    shown: list[str] = []
    kept: list[str] = []
    done = 0
    for start, stop in _kept_spans(text, syntax.labels):
        kept.append(text[start:stop])
        shown += [text[done:start], f"{{{len(kept)}}}"]
        done = stop
    return Prose("".join(shown) + text[done:], kept, short_links)


def _with_links_spelled_out(text: str, syntax: Syntax) -> tuple[str, list[tuple[str, str]]]:
    """Write `[plan]` as `[plan][plan]`, and `[[Plan]]` as `[[Plan|Plan]]`, so that the text can change alone."""
    if "[" not in text:
        return text, []
    whole_slots, changed = set(_kept_spans(text, syntax.labels)), []

    def spelled_out(found: re.Match[str]) -> str:
        label, note = found.groups()
        if found.span() not in whole_slots or "$" in found[0]:  # Two dollar signs would make a formula.
            return found[0]
        if label and normalizeReference(label) in syntax.labels and _has_words(label):
            changed.append((f"[{label}][{label}]", found[0]))
        elif note and syntax.wiki_separator and _has_words(name := shown_name(note)):
            changed.append((f"[[{note}{syntax.wiki_separator}{name}]]", found[0]))
        else:
            return found[0]
        return changed[-1][0]

    return _SHORT_LINK.sub(spelled_out, text), changed


def shown_name(wiki_target: str) -> str:
    """Return what a reader sees of a wiki link that has no text of its own."""
    return _HIDDEN_IN_A_NAME.sub("", wiki_target).replace("#", " > ")


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, mask(text, Syntax()).words))


def _kept_spans(text: str, labels: Collection[str]) -> Iterator[tuple[int, int]]:
    at = 0
    while found := _KEPT.search(text, at):
        stop: int | None = found.end()
        if found["markup"]:
            stop = markup.end_of(text, found.start()) or (found.end() if found[0] == "\\[" else None)
        elif found["label"] and not _is_label(text, found, labels):
            stop = None
        if stop is not None:
            yield found.start(), stop
        at = stop or found.start() + 1


def _is_label(text: str, found: re.Match[str], labels: Collection[str]) -> bool:
    """Return whether brackets name a link's target. A site may define it elsewhere, as mkdocstrings does."""
    follows_a_text = text.endswith("]", 0, found.start()) and not text.endswith("\\]", 0, found.start())
    if follows_a_text or found[0].endswith("[]"):
        return True
    is_link_text = text.startswith("[", found.end()) and not text.startswith("[^", found.end())
    return not is_link_text and normalizeReference(found[0][1:-1]) in labels
