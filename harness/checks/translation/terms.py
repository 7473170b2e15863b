"""What a translation is not free to choose: a number's value, and a glossary's terms."""

import re
from collections.abc import Iterable, Iterator, Mapping

from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.checks.translation.language import identify, leaning
from harness.checks.translation.pairs import Pairs
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats import glossary, numbers


def changed_numbers(pairs: Pairs) -> Iterator[Problem]:
    """A number may be spelled out, or move to the next cue. It may not give way to another."""
    for index, pair in enumerate(pairs):
        if wanted := numbers.in_digits(pair.source.plain):
            present = numbers.readings([pair.output.plain])
            known = numbers.readings([pairs.source_around(index)])
            lost = [number for number in wanted if not number.is_among(present)]
            new = [number for number in numbers.in_digits(pair.output.plain) if not number.readings & known]
            if lost and new:
                yield pairs.problem(pair, f"the number {lost[0].text} has become {new[0].text}. Keep it as it is.")


def read_glossary(gate: Gate, context: Mapping[str, bytes], language: str | None) -> list[tuple[str, str]] | None:
    """Return the gate's glossary. A sample is judged without a lane, and so may have none."""
    name = gate.options.get("glossary", "")
    data = context.get(name, gate.files[name].data if name in gate.files else None)
    try:
        return None if data is None else glossary.read(data, language)
    except Unreadable as error:
        raise Unreadable(f"the glossary {name}: {error}") from None


def unused(pairs: Pairs, rows: list[tuple[str, str]], language: str | None) -> Iterator[Problem]:
    by_source = {_flat(term.source): term for term in glossary.terms(_source_first(rows, pairs, language))}
    any_term = _any_of(by_source)
    reach = 1 if pairs.unit == "cue" else 0
    for index, pair in enumerate(pairs):
        output = _flat(" ".join(near.output.plain for near in pairs.around(index, reach)))
        for term in (by_source[found] for found in any_term.findall(_flat(pair.source.plain))):
            if not any(_is_used(_flat(translation), output) for translation in term.translations):
                yield pairs.problem(
                    pair, f'translate "{term.source}" as "{term.translations[0]}", as the glossary says.'
                )


def _source_first(rows: list[tuple[str, str]], pairs: Pairs, language: str | None) -> list[tuple[str, str]]:
    """Turn round the rows that have the translation first. Their script tells, or else the file and the identifier."""
    source = " ".join(pair.source.plain for pair in pairs)
    language = language or identify(" ".join(pair.output.plain for pair in pairs))
    own, letters = scripts.used_by(language), scripts.counts(source)
    if letters and (of_source := letters.most_common(1)[0][0]) not in own:

        def is_swapped(first: str, second: str) -> bool:
            in_first, in_second = scripts.counts(first), scripts.counts(second)
            return not own.isdisjoint(in_first) and own.isdisjoint(in_second) and of_source in in_second

        return [row[::-1] if is_swapped(*row) else row for row in rows]
    swapped = [row[::-1] for row in rows]
    as_given, as_swapped = (
        len(set(_any_of(_flat(term.source) for term in glossary.terms(way)).findall(_flat(source))))
        for way in (rows, swapped)
    )
    # To find a translation in the source is not enough: the French for an oven is an English number.
    if as_swapped and as_swapped >= as_given:
        firsts, seconds = (leaning(" ".join(column), language, identify(source)) for column in zip(*rows, strict=True))
        return swapped if firsts > seconds else rows
    return rows


def _any_of(terms: Iterable[str]) -> re.Pattern[str]:
    # The longest first, so that "bread oven" is not also held to the entry for "oven".
    return re.compile("|".join(map(_whole, sorted(terms, key=len, reverse=True))))


def _flat(text: str) -> str:
    return " ".join(text.casefold().split())


def _whole(term: str) -> str:
    """Matches the term as whole words, in the singular or the plural, where its script has spaces."""
    if scripts.of(term[0]) in scripts.UNSPACED:
        return re.escape(term)
    return rf"(?<!\w){re.escape(term)}(?=(?:e?s)?(?!\w))"


def _is_used(translation: str, output: str) -> bool:
    if scripts.UNSPACED.intersection(scripts.counts(translation)):
        return translation.replace(" ", "") in output.replace(" ", "")
    # A long word's ending may be inflected.
    return all((word[:-1] if len(word) > 4 else word) in output for word in translation.split())
