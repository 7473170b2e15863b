"""What a model leaves in a passage that is no translation: chatter, escapes, loops, and another passage's text."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from html import unescape
from itertools import groupby

from harness.checks import chatter
from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.checks.translation.pairs import Pair, Pairs
from harness.formats.text import one_line

# Each counts only where the source has none of its kind.
_RESIDUE = [
    re.compile(pattern)
    for pattern in (
        r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrtN\"'/])",
        r"(%[0-9A-F]{2}){2}",
        r"[\ufffd\x00-\x08\x0b-\x1f\x7f-\x9f\ue000-\uf8ff]|[ÃÂ][\xa1-\xbf]|â€|[ä-é][\xa1-\xbf‚-›]{2}|锟斤拷|\?{4}",
        r"[{}]",
        r"^。\w|([\u4e00-\u9fff] ){6}|(\w[\u200b\u2060\ufeff]){3}",
        r"^\[\s*[\"']|[\"']\s*\]$",
        r"```|\*\*|^#+ ",
        r"</?[A-Za-z|][^<>]{0,40}>|\[/?INST\]",
        r"-->|\d\d:\d\d:\d\d[,.]\d",
        r"(?i)^(assistant|user|output|answer|cue \d+|助手|回答|输出)\s*[:：]",
    )
]
# Each counts only where the source lacks the marks of the second pattern, and they have not moved from another cue.
_ADDITIONS = [
    (re.compile(r'^"[^"]+"$|"\s*:\s*["\[]|",$'), re.compile(r"""["“”„«»「」]|^['‘]""")),
    (re.compile(r"[(（]\s*(注意?|註|备注|说明|Note|Anm\w*|Nota)\s*[:：]"), re.compile(r"[(（\[:：]|(?i:not[ei])")),
]
_ENTITY = re.compile(r"&#?\w{2,8};")
_LOOP = re.compile(r"(\S.{0,29}?)(?:\W{0,3}\1){4,}", re.DOTALL)
_DOUBLED = re.compile(r"(\w.{3,200}?)\W{0,3}\1", re.DOTALL)
_LONGEST_SEARCH = 5000
_REFRAIN = 6


def problems(pairs: Pairs) -> Iterator[Problem]:
    for index, pair in enumerate(pairs):
        sentence = pairs.around(index, 0)
        if fault := _chatter(pair, pairs.source_around(index)) or _stutter(pair):
            yield pairs.problem(pair, fault)
        if residue := _residue(pair, sentence):
            yield pairs.problem(
                pair, f'"{one_line(residue, 40)}" is not in the source. Add no escapes, quotes or notes.'
            )
    yield from _repeats(pairs)
    if pairs.unit == "cue":  # In a document's list, one ending for every item is only grammar.
        yield from _refrains(pairs, slice(4))
        yield from _refrains(pairs, slice(-4, None))


def _chatter(pair: Pair, source: str) -> str | None:
    output = pair.output.plain
    if chatter.REFUSAL.search(output) and not chatter.REGRET.search(pair.source.plain):
        return "it is a refusal. Translate what the source says."
    is_short = pair.source.size > 20 and pair.output.size < 0.75 * pair.source.size and len(output) <= 30
    if is_short and chatter.PLACEHOLDER.search(output) and not chatter.PLACEHOLDER.search(source):
        return "it is a placeholder. Translate what the source says."
    is_about_the_task = chatter.ABOUT_THE_TASK.search(output) and not chatter.TRANSLATING.search(source)
    if is_about_the_task or (chatter.PREAMBLE.search(output) and pair.output.size > 1.5 * pair.source.size):
        return "it has a remark of your own. Give the translation and nothing else."
    return None


def _residue(pair: Pair, sentence: Sequence[Pair]) -> str | None:
    """Return a mark of the output that its source does not account for. Marks may move within a sentence."""
    numbered = re.compile(rf"^\W?{pair.number}(?:[\]).:：、](?!\d)|\n)")
    sources, outputs = [one.source.plain for one in sentence], [one.output.plain for one in sentence]
    for pattern in (*_RESIDUE, numbered):
        if (found := pattern.search(pair.output.plain)) and not any(map(pattern.search, sources)):
            return found[0]
    for added, marks in _ADDITIONS:
        if (found := added.search(pair.output.plain)) and not marks.search(pair.source.plain):
            in_sources, in_outputs = (sum(len(marks.findall(text)) for text in side) for side in (sources, outputs))
            if not 0 < in_outputs <= in_sources:
                return found[0]
    # Players show an entity as its character, so one for a character of the source does no harm.
    entities = _ENTITY.findall(pair.output.plain)
    return next((one for one in entities if unescape(one) not in unescape(" ".join(sources))), None)


def _stutter(pair: Pair) -> str | None:
    def repeats(text: str) -> bool:
        text = text[:_LONGEST_SEARCH]
        return any(scripts.size(found[0]) >= 12 and scripts.words(found[0]) for found in _LOOP.finditer(text)) or any(
            scripts.size(found[1]) >= max(12, scripts.size(text) / 3) for found in _DOUBLED.finditer(text)
        )

    words = pair.source.folded
    if repeats(pair.output.plain) and len(set(words)) > 0.7 * len(words) and not repeats(pair.source.plain):
        return "it repeats itself. Translate only what the source says."
    return None


def _repeats(pairs: Pairs) -> Iterator[Problem]:
    """One text for sources that differ. "Yes" and "Yeah" may share one, so the shorter it is, the more it takes."""
    by_text: dict[tuple[str, ...], list[Pair]] = {}
    for pair in pairs:
        if pair.output.words and pair.source.words:
            by_text.setdefault(tuple(pair.output.folded), []).append(pair)
    for first, *rest in by_text.values():
        others = [pair for pair in rest if _differ(first, pair)]
        is_stuck = len({pair.source.plain for pair in others if pair.number <= first.number + 3}) >= 3
        wordy = [pair for pair in others if pair.source.size >= 15]
        is_long = first.output.size >= 12 and first.source.size >= 15
        for pair in others if is_stuck else wordy:
            is_exact = pair.output.plain == first.output.plain
            if is_stuck or len(wordy) >= 2 or (is_exact and (is_long or pair.number == first.number + 1)):
                words = f"it repeats the text of {pairs.unit} {first.number}. Translate each by itself."
                yield pairs.problem(pair, words)._replace(places=(first.number, pair.number))


def _differ(one: Pair, other: Pair) -> bool:
    return SequenceMatcher(None, one.source.folded, other.source.folded).ratio() < 0.5


def _refrains(pairs: Pairs, end: slice) -> Iterator[Problem]:
    """Cue after cue has, at one end, words that its source does not."""
    for words, group in groupby(pairs, lambda pair: pair.output.folded[end]):
        run = list(group)
        if len(words) == 4 and len({tuple(pair.source.folded[end]) for pair in run}) >= _REFRAIN:
            yield pairs.problem(run, "each has the same words added. Translate only what the source says.")
