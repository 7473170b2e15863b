"""Each passage is in the target language. Its script mostly tells; an identifier is loaded only where it cannot."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from math import sqrt

from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.checks.translation.pairs import Pair, Pairs, stretches
from harness.errors import Unreadable
from harness.formats import locales

_SHARED_SCRIPTS = {"LATIN", "CYRILLIC", "ARABIC", "DEVANAGARI"}
# What a model slips into. Against all that the identifier knows, a short text would often lose to a close relative.
_RIVALS = [
    "en",
    "de",
    "es",
    "fr",
    "it",
    "pt",
    "nl",
    "pl",
    "cs",
    "sv",
    "tr",
    "id",
    "vi",
    "ro",
    "hu",
    "fi",
    "ru",
    "uk",
    "ar",
    "fa",
    "hi",
]
_KNOWN_AS = {"nb": "no", "fil": "tl"}
_KIN = ({"no", "nn", "da", "sv"}, {"cs", "sk"}, {"id", "ms"}, {"gl", "es", "pt"}, {"af", "nl"})
# A rival's lead over the target, in the identifier's scores: for one passage, and added up over a stretch.
_SURE, _SURE_OF_STRETCH = 4.0, 9.0
_FOREIGN_WORDS = 5
_EVERYDAY_BIG5 = (b"\xa4\x40", b"\xc6\x7e")
# Right in simplified text, though GB 2312 lacks them.
_ALSO_SIMPLIFIED = set("瞭妳祂吋呎濛玥昇珮")


def problems(pairs: Pairs, language: str) -> Iterator[Problem]:
    own = scripts.used_by(language)
    for index, pair in enumerate(pairs):
        if _is_in_another_script(pair, own, pairs.source_around(index)):
            yield pairs.problem(pair, f"it is {_advice(language)}")
    for scores, enough in _evidence_against(pairs.all, language, own):
        for stretch in stretches(scores, enough):
            found = pairs.all[stretch]
            yield pairs.problem(found, f"{'it is' if len(found) == 1 else 'these are'} {_advice(language)}")


@cache
def _advice(language: str) -> str:
    name = "that language"
    with suppress(Unreadable):
        name = locales.named(language).english_name
    return f"not in the target language, {language}. Translate into {name}, and no other language."


def _is_in_another_script(pair: Pair, own: set[str], source: str) -> bool:
    """Any language borrows Latin names and terms, and whatever its source has. Words of the model's own are judged."""
    known = {word.casefold() for word in scripts.words(source)}
    new = [word for word in pair.output.words if word.casefold() not in known and scripts.of(word[0]) not in own]
    latin = [word for word in new if scripts.of(word[0]) == "LATIN"]
    if sum(map(len, new)) - sum(map(len, latin)) >= 2:
        return True
    if own.isdisjoint(scripts.counts(pair.output.plain)):
        return sum(len(word) > 1 for word in latin) >= 2
    runs = (
        list(run) for is_latin, run in groupby(pair.output.words, lambda w: scripts.of(w[0]) == "LATIN") if is_latin
    )
    return any(sum(word.islower() and word in latin for word in run) >= _FOREIGN_WORDS for run in runs)


def _evidence_against(pairs: Sequence[Pair], language: str, own: set[str]) -> Iterator[tuple[list[float], float]]:
    """Where two languages share a script: a score for each passage, and the sum that settles it."""
    code, *subtags = language.split("-")
    if code == "zh":
        is_traditional = "Hans" not in subtags and not {"Hant", "TW", "HK", "MO"}.isdisjoint(subtags)
        codecs = ["big5hkscs"] if is_traditional else ["gb2312"] if subtags else ["gb2312", "big5hkscs"]
        yield [_other_characters(pair.output.plain, codecs) for pair in pairs], 1
        if codecs == ["gb2312"]:
            yield [1 if _has_a_traditional_character(pair) else -1 for pair in pairs], 1
    elif code == "ja":
        letters = (scripts.counts(pair.output.plain) for pair in pairs)
        # Headings and names may be all kanji, but sentences have kana.
        yield [-10 if found["KANA"] else found["CJK"] - 4 for found in letters], 16
    elif own <= _SHARED_SCRIPTS:
        leads = [_lead_of_rivals(pair, _KNOWN_AS.get(code, code), own) for pair in pairs]
        yield [_SURE_OF_STRETCH if lead >= _SURE else lead - 0.5 for lead in leads], _SURE_OF_STRETCH


def _other_characters(text: str, codecs: Sequence[str]) -> float:
    """The old national character sets hold just the simplified, or the traditional, characters in common use."""
    letters = "".join(letter for letter in text if scripts.of(letter) == "CJK")
    others = min(letters.encode(codec, "replace").count(b"?") for codec in codecs)
    return others - len(letters) / 16 - 0.4


def _has_a_traditional_character(pair: Pair) -> bool:
    """One of Big5's everyday characters that GB 2312 lacks. A rare one may be right, as in a name."""
    return any(
        _EVERYDAY_BIG5[0] <= letter.encode("big5", "ignore") <= _EVERYDAY_BIG5[1]
        and not letter.encode("gb2312", "ignore")
        for letter in set(pair.output.plain) - set(pair.source.plain) - _ALSO_SIMPLIFIED
    )


def _lead_of_rivals(pair: Pair, code: str, own: set[str]) -> float:
    names = {word for word in pair.source.words if not word.islower()}
    text = " ".join(word for word in pair.output.words if scripts.of(word[0]) in own and word not in names)
    if len(text) < 8 or pair.output.folded == pair.source.folded:
        return 0
    scores = _scores(text)
    if code not in scores:
        return 0
    kin = next((group for group in _KIN if code in group and code not in _RIVALS), {code})
    return (max(scores[rival] for rival in _RIVALS if rival not in kin) - scores[code]) / sqrt(len(text.encode()))


def identify(text: str) -> str:
    scores = _scores(text)
    return max(scores, key=scores.__getitem__)


def leaning(text: str, language: str, other: str) -> float:
    """Return how much more the text is like one language than the other, or 0 if the identifier lacks either."""
    code = language.partition("-")[0]
    scores, code = _scores(f" {text} "), _KNOWN_AS.get(code, code)
    return scores[code] - scores[other] if {code, other} <= scores.keys() else 0


def _scores(text: str) -> dict[str, float]:
    import py3langid  # type: ignore[import-untyped]

    return dict(py3langid.rank(text))
