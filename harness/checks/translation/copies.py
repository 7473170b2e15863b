"""Text that was left in the source's language. Names and terms may stay, and sentences may not."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.checks.translation.pairs import Pair, Pairs, Text

_SENTENCE = 3
"""Ordinary words that make a sentence of a passage."""
_PHRASE = 5
"""Ordinary words in a row that make an untranslated phrase, inside a passage that is otherwise translated."""
_STRETCH = 3
_LINK_TEXT = re.compile(r"(?<=\[)[^\[\]]+(?=\])")
_QUOTATION = re.compile(r'["“„«「《][^"“”„«»「」《》]{1,200}["”“»」》]')


def problems(pairs: Pairs, allowed_share: float | None) -> Iterator[Problem]:
    """`allowed_share` of the passages may equal their source, as long as they do not come in a stretch."""
    if allowed_share == 1:
        return
    worded = [pair for pair in pairs if pair.source.words]
    usage = _Usage(worded)
    copies = [pair for pair in worded if _is_copy(pair)]
    if allowed_share is None:
        copied, whole = (sum(pair.source.size for pair in some) for some in (copies, worded))
        are_too_many = len(copies) > len(worded) / 2 and copied > whole / 2
    else:
        are_too_many = len(copies) > allowed_share * len(worded)
    if are_too_many:
        yield Problem(
            f"{len(copies)} of {len(worded)} {pairs.unit}s are left untranslated. Translate every {pairs.unit}.",
            tuple(pair.number for pair in copies),
        )
        return
    for is_copied, group in groupby(worded, lambda pair: _is_copy(pair) and usage.ordinary(pair.output.words) > 0):
        run = list(group)
        # A list of single words may be one of packages, or of a table's types.
        if is_copied and len(run) >= _STRETCH and any(len(pair.output.words) > 1 for pair in run):
            yield pairs.problem(run, "these are left untranslated. Translate each of them.")
        elif allowed_share is None:
            for pair in run:
                if is_copied and usage.is_sentence(pair.output.words):
                    yield pairs.problem(pair, "it is left untranslated. Translate it.")
                elif phrase := _copied_phrase(pair) or usage.copied_link_text(pair):
                    yield pairs.problem(pair, f'"{phrase}" is left untranslated. Translate all of it.')


class _Usage:
    """Tells a name from an ordinary word by what the rest of the file does with it."""

    def __init__(self, pairs: list[Pair]) -> None:
        self._in_lower_case = {word for pair in pairs for word in pair.source.words if word == word.lower()}
        self._shouts = not any(map(str.islower, self._in_lower_case))
        self._dropped = Counter[str]()
        self._translated: set[str] = set()
        for pair in pairs:
            if not _is_copy(pair):
                kept = set(pair.output.folded)
                self._dropped.update({word: -1 if word in kept else 1 for word in pair.source.folded})
                self._translated.update(set(pair.source.folded) - kept)

    def ordinary(self, words: list[str]) -> int:
        """How many of the words are neither names nor terms that the translation keeps throughout."""
        plain = (word for word in words if word.lower() in self._in_lower_case or (self._shouts and word.isupper()))
        return _count([word for word in plain if self._dropped[word.casefold()] >= 0])

    def copied_link_text(self, pair: Pair) -> str | None:
        """Return a link's text that is left as it was, though each of its words is translated elsewhere."""
        for text in set(_LINK_TEXT.findall(pair.source.plain)) & set(_LINK_TEXT.findall(pair.output.plain)):
            if len(words := Text(text).folded) > 1 and all(word in self._translated for word in words):
                return str(text)
        return None

    def is_sentence(self, words: list[str]) -> bool:
        translated_elsewhere = sum(self._dropped[word.casefold()] > 1 for word in words)
        return self.ordinary(words) >= _SENTENCE or translated_elsewhere == len(words) > 1


def _is_copy(pair: Pair) -> bool:
    """A changed word or two, or a label put in front, does not make a translation."""
    known = set(pair.source.folded)
    new = [word for word in pair.output.folded if word not in known]
    is_labelled = (
        len(known) >= 4 and known <= set(pair.output.folded) and re.match(r"\W*\w+ ?[:：\]】]", pair.output.plain)
    )
    return bool(pair.output.words) and (len(new) <= len(pair.output.words) / 8 or (bool(is_labelled) and len(new) <= 4))


def _copied_phrase(pair: Pair) -> str | None:
    """A quotation, such as a program's message, may stay as it is."""
    source = set(pairwise(pair.source.folded))
    run: list[str] = []
    for word in Text(_QUOTATION.sub(" ", pair.output.plain)).words:
        run = [*run[-4 * _PHRASE :], word] if run and (run[-1].casefold(), word.casefold()) in source else [word]
        if _count([word for word in run if word == word.lower()]) >= _PHRASE:
            return " ".join(run) + " …"
    return None


def _count(words: list[str]) -> int:
    """It takes about two Chinese letters to make a word."""
    return int(sum(0.5 if scripts.of(word[0]) in scripts.ONE_LETTER_WORDS else 1 for word in words))
