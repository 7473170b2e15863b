"""Turn a model's second thoughts into edits of one word.

Asked to mend a function, a weak model mostly copies the fault back. But it hesitates there, and the token that it
nearly wrote is often the repair.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.layout import indent_of
from harness.code.source import SourceFile
from harness.formats.tokens import Token
from harness.languages.syntax import Syntax

# A string, a number, a name, an operator or another mark. Not round brackets, which a model drops as it pleases.
_WORD = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1?|\d+\.\d*|\w+|[-+*/%<>=!&|^]+|[^\s()]""")
_FIRST_HALVES = {"&": "&&", "|": "||", "=": "==", "!": "!="}
"""Some tokenizers split these operators."""
_LONGEST_LINE = 300
# Taken off a choice's log probability. Where a model picks a name or starts a line, it has mostly some other code in
# mind, of which one word is no use.
_FOR_A_NAME, _FOR_ANOTHER_SORT, _FOR_A_FIRST_WORD, _FOR_ANOTHER_LENGTH = 2, 4, 2, 2
_HOPELESS = -8
"""An edit that scores less and passes is more likely to have found a gap in the tests than the fault."""


class LineEdit(NamedTuple):
    score: float
    """This is roughly a log probability."""
    line: int
    text: str
    """This is the line without its indentation."""


class _Sort(Enum):
    NAME = auto()
    NUMBER = auto()
    TRUTH = auto()
    OPERATOR = auto()
    OTHER = auto()


class _SplitLine:
    def __init__(self, file: SourceFile, number: int, text: str) -> None:
        self.number, self.syntax = number, file.syntax
        self._file, self._text = file, text
        self._spans = list(_WORD.finditer(text))
        self.words = [span[0] for span in self._spans]

    def is_code(self, at: int) -> bool:
        point = (self.number - 1, len(self._text[: self._spans[at].start()].encode()))
        node = self._file.root.descendant_for_point_range(point, (point[0], point[1] + 1))
        return node is not None and not re.search("comment|string", node.type)

    def replacing(self, first: int, last: int, new: str) -> str:
        before, after = self._text[: self._spans[first].start()], self._text[self._spans[last].end() :]
        return (before + new + after).removeprefix(indent_of(before)).rstrip()

    def without(self, at: int) -> str:
        return (self._text[: self._spans[at].start()] + self._text[self._spans[at].end() :].lstrip()).strip()


def doubts(file: SourceFile, target: Definition, tokens: Sequence[Token]) -> Iterator[LineEdit]:
    """Yield the edits that the tokens suggest. They may repeat, and may not parse."""
    text = file.text().split("\n")
    numbers = target.lines[1:] or target.lines  # A new signature alone mends nothing.
    lines = [_SplitLine(file, number, text[number - 1]) for number in numbers if len(text[number - 1]) <= _LONGEST_LINE]
    names = {*file.syntax.given_names, *re.findall(r"\w+", file.text())}
    last = 0
    for written in _by_line(tokens):
        if old := _being_copied(lines, "".join(token.text for token in written), last):
            yield from (edit for edit in _doubts_about(old, written, names) if edit.score > _HOPELESS)
            last = old.number


def _by_line(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    line: list[Token] = []
    for token in tokens:
        line.append(token)
        if "\n" in token.text:
            yield line
            line = []
    yield line


def _words(text: str) -> list[str]:
    return [span[0] for span in _WORD.finditer(text[:_LONGEST_LINE].partition("\n")[0])]


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """Return how many words both start with."""
    differences = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))


def _being_copied(lines: Sequence[_SplitLine], written: str, last: int) -> _SplitLine | None:
    """Return the line that starts most like `written`. A tie goes to the next after `last`."""
    words = _words(written)
    best = max(lines, key=lambda line: (_shared(line.words, words), line.number > last), default=None)
    return best if best and _shared(best.words, words) else None


def _doubts_about(old: _SplitLine, written: Sequence[Token], names: Collection[str]) -> Iterator[LineEdit]:
    so_far = ""
    for token in written:
        *whole_words, _ = _words(so_far) or [""]
        if _shared(old.words, whole_words) < len(whole_words) or len(so_far) > _LONGEST_LINE:
            return  # From here on it writes a line of its own.
        for choice in token.choices:
            new = _words(so_far + choice.text)
            at = _shared(old.words, new)
            if at < min(len(new), len(old.words)) and old.is_code(at):
                for word in _meant(new[at], old.words[at], names, old.syntax):
                    for penalty, text in _edits(old, at, word):
                        yield LineEdit(choice.logprob - penalty, old.number, text)
        so_far += token.text


def _meant(start: str, old_word: str, names: Collection[str], syntax: Syntax) -> list[str]:
    """Return the words that the model may have been starting, if that was not the old one."""
    match _sort(start, syntax):
        case _Sort.OTHER:
            return []
        case _Sort.NAME:
            return [start] if start in names and not old_word.startswith(start) else []
        case _Sort.OPERATOR if start in _FIRST_HALVES:
            return [] if old_word == _FIRST_HALVES[start] else [start, _FIRST_HALVES[start]]
    return [start]


def _edits(old: _SplitLine, at: int, word: str) -> Iterator[tuple[int, str]]:
    """Yield new lines with their penalties. `word` may replace the word at `at`, come before it, or skip ahead."""
    was, negation = old.words[at], old.syntax.negation
    sort, old_sort = _sort(word, old.syntax), _sort(was, old.syntax)
    penalty = _FOR_ANOTHER_SORT if sort is not old_sort else _FOR_A_NAME if sort is _Sort.NAME else 0
    yield penalty + (0 if at else _FOR_A_FIRST_WORD), old.replacing(at, at, word)
    if word == negation and word.isalpha() and word in old.words[at:-1]:  # Rather than `not a not in b`.
        yield _FOR_ANOTHER_LENGTH, old.without(old.words.index(word, at))
    elif word in (negation, "-") and old_sort is not _Sort.OPERATOR:
        yield _FOR_ANOTHER_LENGTH, old.replacing(at, at, f"{word} {was}" if word.isalpha() else word + was)
    if word in old.words[at + 1 : at + 3]:
        yield _FOR_ANOTHER_LENGTH, old.replacing(at, old.words.index(word, at + 1), word)


def _sort(word: str, syntax: Syntax) -> _Sort:
    if word in syntax.truths:
        return _Sort.TRUTH
    if word in syntax.word_operators or word[0] in "-+*/%<>=!&|^":
        return _Sort.OPERATOR
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", word):
        return _Sort.NUMBER
    return _Sort.NAME if word.isidentifier() else _Sort.OTHER
