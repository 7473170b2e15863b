"""What to try next for some failing tests: which suspect to ask about, and what else its replies suggest."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import NamedTuple

from harness.code import views
from harness.code.definitions import Definition
from harness.code.doubts import LineEdit, doubts
from harness.code.source import SourceFile
from harness.code.suspects import Suspect
from harness.formats.tokens import Token
from harness.languages.trees import Edit

_ALIKE = 0.75
"""How much of a line must remain for a new line to count as a correction of it."""
_CORRECTIONS_A_REPLY = 2
_MOST_LINES = 60
_LINES_OF_A_SHORT_REPLY = 15


class Guess(NamedTuple):
    before: SourceFile
    after: SourceFile


class Search:
    """Tests cost less than the model does, so a reply that fails is mined for edits of one line.

    It may have mended the faulty line and spoiled another, or have come near to writing the right word.
    """

    def __init__(self, suspects: Sequence[Suspect]) -> None:
        self.suspects = suspects
        self.asked_for: Sequence[str] = ()
        """The names that the model last gave outside its code."""
        self._turns = dict.fromkeys(range(len(suspects)), 0)
        """How many tries each suspect has had, by its place. One that is acquitted is taken out."""
        self._edits: list[tuple[float, int, SourceFile, LineEdit]] = []
        self._order = count()
        self._guessed: set[tuple[str, int, str]] = set()

    @property
    def has_suspects(self) -> bool:
        return bool(self._turns)

    def next_turn(self, is_slow: bool = False) -> tuple[Suspect, int]:
        """Return a suspect, and how many turns it has had. They share the tries by weight.

        A model that `is_slow` takes long to write out a long one, so there they share the time.
        """

        def claim(place: int) -> float:
            suspect = self.suspects[place]
            lines = (
                views.without_docs(suspect.file, target).count("\n")
                if is_slow and isinstance(target := suspect.target, Definition)
                else 0
            )
            return suspect.weight / (self._turns[place] + 1) / max(1, lines / _LINES_OF_A_SHORT_REPLY)

        place = max(self._turns, key=claim)
        self._turns[place] += 1
        return self.suspects[place], self._turns[place] - 1

    def acquit(self, suspect: Suspect) -> None:
        if suspect in self.suspects:
            self._turns.pop(self.suspects.index(suspect), None)

    def is_acquitted(self, suspect: Suspect) -> bool:
        return suspect in self.suspects and self.suspects.index(suspect) not in self._turns

    def note_names(self, reply: str) -> None:
        prose = re.sub(r"(?ms)^ *(`{3,}).*?(^ *\1|\Z)", "", reply)
        self.asked_for = re.findall(r"(\w+)(?:\(\))?`", prose)

    def note_rewrite(self, suspect: Suspect, rewritten: SourceFile) -> None:
        self._keep(suspect, _best_corrections(suspect, rewritten))

    def note_tokens(self, suspect: Suspect, tokens: Sequence[Token]) -> None:
        if isinstance(suspect.target, Definition):
            self._keep(suspect, doubts(suspect.file, suspect.target, tokens))

    def guesses(self) -> Iterator[Guess]:
        """From all the replies so far, the likeliest first, and each once."""
        while self._edits:
            *_, file, edit = heapq.heappop(self._edits)
            if (key := (file.path, edit.line, edit.text)) not in self._guessed:
                self._guessed.add(key)
                if changed := _applied(file, edit):
                    yield Guess(file, changed)

    def _keep(self, suspect: Suspect, edits: Iterable[LineEdit]) -> None:
        suspicion = math.log1p(suspect.weight / (self.suspects[0].weight or 1))
        for edit in edits:
            heapq.heappush(self._edits, (-edit.score - suspicion, next(self._order), suspect.file, edit))


def _best_corrections(suspect: Suspect, rewritten: SourceFile) -> list[LineEdit]:
    found = (
        _corrections(suspect.file, rewritten, suspect.target.lines) if isinstance(suspect.target, Definition) else ()
    )
    return sorted(found, reverse=True)[:_CORRECTIONS_A_REPLY]


def _corrections(before: SourceFile, after: SourceFile, lines: range) -> Iterator[LineEdit]:
    """Each of `lines` that has a like in `after`, replaced by that. The smaller the change, the higher its score."""
    old, new = before.text().split("\n"), after.text().split("\n")
    known = {old[line - 1].strip() for line in lines}
    kept = {text.strip() for text in new[lines.start - 1 : lines.stop - 1 + len(new) - len(old)]}
    written = sorted(kept - known)[:_MOST_LINES]
    for line in lines[1:_MOST_LINES] or lines:  # A new signature alone mends nothing.
        for text in written if old[line - 1].strip() not in kept else ():
            if (likeness := SequenceMatcher(None, old[line - 1].strip(), text).ratio()) >= _ALIKE:
                yield LineEdit(likeness, line, text)


def _applied(file: SourceFile, edit: LineEdit) -> SourceFile | None:
    """Return the edited file, or None if the edit breaks the syntax or changes only the layout."""
    *earlier, old = file.code.split(b"\n")[: edit.line]
    start = sum(map(len, earlier)) + len(earlier) + len(old) - len(old.lstrip())
    syntax = file.syntax
    if syntax.normal_form(syntax.parse(old.strip())) == syntax.normal_form(syntax.parse(edit.text.encode())):
        return None
    changed = file.edited([Edit(start, start + len(old.strip()), edit.text)])
    return changed if syntax.is_valid(changed.code) else None
