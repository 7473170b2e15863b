"""The numbers in a text, read so that one value matches however a language writes it: 50,000, 50 000, 5万."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

Reading = tuple[str, ...]

_DIGITS = r"\d{1,3}(?:[ \xa0\u202f,.'’]\d{3}){1,9}(?!\d)(?:[.,]\d{1,30})?|\d{1,60}(?:[.,]\d{1,30}){0,9}"
_SCALE_WORDS = {
    3: r"(?-i:[kK])|thousand|tausend|mille|mila|mil|тыс\w*",
    5: r"lakhs?|लाख",
    7: r"crores?|करोड़",
    9: r"(?-i:B)|bn|billions?|mrd|mil+[ijy]ar\w*|mil millones|bilh\w+|млрд|миллиард\w*",
    12: r"trillions?",
    6: r"(?-i:M)|mio|mln|mil+[ijy][oó]\w+|mill[oó]n\w*|milh[ãõ]\w+|млн|миллион\w*",
}
_SCALE = "|".join(f"(?P<e{power}>{_SCALE_WORDS[power]})" for power in sorted(_SCALE_WORDS, reverse=True))
_NUMBER = re.compile(
    rf"(?P<sign>(?<![A-Za-zÀ-ԯ\d).-])[-−])?(?P<digits>{_DIGITS})(?:\s?(?:{_SCALE})(?![a-zа-я]))?", re.I
)

_HAN_DIGITS = {**{digit: n for n, digit in enumerate("零一二三四五六七八九")}, "〇": 0, "两": 2, "兩": 2}
_POWERS = {"十": 1, "百": 2, "백": 2, "千": 3, "천": 3, "万": 4, "萬": 4, "만": 4, "亿": 8, "億": 8, "억": 8}
_AMOUNT = rf"\d[\d,]{{0,20}}(?:\.\d{{1,9}})?|[{''.join(_HAN_DIGITS)}]"
# 千 is also the "kilo" of a unit, and 百分 is "per cent".
_POWER = rf"(?!千[克米瓦卡赫字]|百分)[{''.join(_POWERS)}]"
_EASTERN = re.compile(
    rf"(?:(?:{_AMOUNT}|(?=十))(?: ?多?{_POWER}){{1,3}}零?){{1,9}}(?:{_AMOUNT})?|[{''.join(_HAN_DIGITS)}]"
)
_EASTERN_TOKEN = re.compile(rf"{_AMOUNT}|{_POWER}")


class Number(NamedTuple):
    text: str
    readings: frozenset[Reading]
    bare: frozenset[Reading]
    """The readings of its digits alone, for a language whose word for "million" is not known here."""

    def is_among(self, readings: set[Reading]) -> bool:
        return not readings.isdisjoint(self.readings | self.bare)


def in_digits(text: str) -> list[Number]:
    return [number for number in _numbers(text) if any(map(str.isdecimal, number.text))]


def readings(texts: Iterable[str]) -> set[Reading]:
    """Every value that the texts may state, in digits or in Chinese numerals."""
    found: set[Reading] = set()
    for number in (number for text in texts for number in _numbers(text)):
        found |= number.readings
        if re.fullmatch(r"[\d ]+", number.text):  # "128 256" may be two numbers.
            found |= {(part,) for part in number.text.split()}
    return found


def _numbers(text: str) -> Iterator[Number]:
    for found in _EASTERN.finditer(text):
        yield Number(found[0], frozenset({_reading(_eastern_value(found[0]))}), frozenset())
    for found in _NUMBER.finditer(_EASTERN.sub("|", text)):
        sign = ("",) if found["sign"] else ()
        digits = re.sub(r"\d", lambda digit: str(int(digit[0])), found["digits"])
        # `1,000.5` is `1 000,5` in French, but `3.5` is not `35`.
        spellings = (digits, re.sub(r"(?<=\d)\D(?=\d{3}(?!\d))", "", digits))
        bare = [tuple(re.split(r"\D", spelling)) for spelling in spellings]
        power = next((power for power in _SCALE_WORDS if found[f"e{power}"]), 0)
        scaled = [_reading(Decimal(".".join(one)).scaleb(power)) for one in bare if power and len(one) <= 2]
        signed = (frozenset(sign + one for one in kind) for kind in (scaled or bare, bare))
        yield Number(found[0].replace("−", "-"), *signed)


def _eastern_value(text: str) -> Decimal:
    """Each power multiplies all the smaller terms before it: 1亿2千万 is 10⁸ and 2,000 times 10⁴."""
    terms: list[tuple[Decimal, int]] = []
    for token in _EASTERN_TOKEN.findall(text):
        if power := _POWERS.get(token):
            smaller = [value for value, rank in terms if rank < power]
            terms = [term for term in terms if term[1] >= power]
            terms.append((sum(smaller, Decimal(not smaller)).scaleb(power), power))
        else:
            terms.append((Decimal(_HAN_DIGITS.get(token, token.replace(",", ""))), 0))
    return sum((value for value, _ in terms), Decimal())


def _reading(value: Decimal) -> Reading:
    return tuple(f"{value.normalize():f}".split("."))
