"""Fit some lines of a reply into a window: a stretch of code that was shown without the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import indent_of, width_of
from harness.code.parts import Window
from harness.code.reply import Block, ReplyCode
from harness.code.source import SourceFile
from harness.code.splicing.elisions import filled, is_elision
from harness.code.splicing.likeness import line_key, ratio, says_something
from harness.code.splicing.pairing import Pair
from harness.code.splicing.shown import ShownParts

_ALIKE = 0.6
_MARGIN = 0.05
_SLACK = 2
"""How many more lines than it writes a reply may be taken to replace, at an edge."""


class Refill(NamedTuple):
    file: SourceFile
    window: Window
    text: str
    block: Block
    rows: Sequence[int]
    """The rows of the block that it was made from."""


def refills(shown: ShownParts, code: ReplyCode, pairs: Sequence[Pair]) -> Iterator[Refill]:
    """Yield the new lines of each window that the reply has. A block is for the window that it shares most with."""
    windows = [(file, target) for file, target in shown.parts if isinstance(target, Window)]
    blocks = [block for block in code.blocks if block.is_fenced] or code.blocks
    for block in blocks if windows else ():
        its_pairs = (pair for pair in pairs if pair.new.block is block)
        paired = {row for pair in its_pairs for row in pair.new.rows[: None if pair.is_whole else 1]}
        rows = [row for row in range(len(block.lines)) if row not in paired]
        fitting = [(file, window) for file, window in windows if block.path in ("", file.path)]
        if fitting and block.is_whole and not (block.is_example and len(blocks) > 1):
            scores = [_overlap(_lines(*one), [block.lines[row] for row in rows]) for one in fitting]
            file, window = fitting[scores.index(max(scores))]
            if max(scores) >= _ALIKE:
                if scores.count(max(scores)) > 1:
                    raise Unspliceable(Flaw.AMBIGUOUS, window.name)
                rows = _own_rows(code, block, rows, file, window)
                yield Refill(file, window, _fitted(file, window, [block.lines[row] for row in rows]), block, rows)


def _lines(file: SourceFile, window: Window) -> list[str]:
    return file.text(window.start, window.end).split("\n")


def _overlap(old: Sequence[str], new: Sequence[str]) -> float:
    """Return how many lines are copied. If none is, return how like an old line the least like is."""
    new = [line for line in new if says_something(line)]
    if shared := len(set(map(line_key, old)) & set(map(line_key, new))):
        return shared if 3 * shared >= min(len(old), len(new)) else 0  # Any code may share a `return`.
    return min((max(ratio(one, line) for one in old) for line in new), default=0) if len(new) <= len(old) else 0


def _own_rows(code: ReplyCode, block: Block, rows: list[int], file: SourceFile, window: Window) -> list[int]:
    """Leave out the imports and helpers that share a block with a window's lines."""
    known = {line_key(line) for line in file.text(window.owner.start, window.owner.end).split("\n")}
    copied = [row for row in rows if says_something(block.lines[row]) and line_key(block.lines[row]) in known]
    floor = min((width_of(block.lines[row]) for row in copied), default=0)
    is_at_the_top = bool(copied) and floor == 0 and file.indent_at(window.start) == ""
    others = [one.rows for one in code.imports if one.block is block and one.rows.start < min(copied, default=0)]
    others += [
        one.rows
        for one in code.definitions
        if one.block is block
        and one.part.name != window.name
        and not one.part.parent
        and one.part.name not in window.scope
        if is_at_the_top or width_of(block.lines[one.rows.start]) < floor
    ]
    foreign = {row for some in others if not any(row in some for row in copied) for row in some}
    rows = [row for row in rows if row not in foreign]
    filled_rows = [row for row in rows if block.lines[row].strip()]
    return [row for row in rows if filled_rows and filled_rows[0] <= row <= filled_rows[-1]]


def _fitted(file: SourceFile, window: Window, new: list[str]) -> str:
    old = _lines(file, window)
    new = _indented(old, _within(file, window, new), file.indent_unit)
    marked = [is_elision(line, file.syntax) and line not in old for line in new]
    has_marks = any(marked)
    new = new[marked[:1] == [True] : len(new) - (marked[-1:] == [True])]
    matcher = SequenceMatcher(None, list(map(line_key, old)), list(map(line_key, new)), autojunk=False)
    matches = [one for one in matcher.get_matching_blocks() if any(map(says_something, old[one.a : one.a + one.size]))]
    if not matches:
        return "\n".join(new if len(old) <= len(new) + _SLACK else _line_by_line(old, new, window.name))
    first, last = matches[0], matches[-1]
    copied = sum(match.size for match in matches)
    is_in_full = 2 * copied > len(old) and not has_marks
    start = first.a - _reach(old[: first.a][::-1], new[: first.b][::-1], is_in_full, window.name)
    end = last.a + last.size
    end += _reach(old[end:], new[last.b + last.size :], is_in_full, window.name)
    text = filled("\n".join(old[start:end]), "\n".join(new), file.syntax, window.name)
    if 2 * (text.count("\n") + 1) < end - start:
        raise Unspliceable(Flaw.ELIDED, window.name)
    lines = [*old[:start], *text.split("\n"), *old[end:]]
    # Lines that are missing at an edge were left out, unless to delete them is all that the reply does.
    missing = [line for line in (*old[:start], *old[end:]) if line.strip()]
    deletes = lines == old and is_in_full and 0 < len(missing) <= _SLACK
    return text if deletes else "\n".join(lines)


def _within(file: SourceFile, window: Window, new: list[str]) -> list[str]:
    """Return only what stands for the window, if a reply also has some of the code around it."""
    owner = window.owner
    whole = file.text(file.line_start(owner.start), owner.end).split("\n")
    start, end = window.lines.start - owner.lines.start, window.lines.stop - owner.lines.start
    keys, new_keys = list(map(line_key, whole)), list(map(line_key, new))
    unshown = {*keys[:start], *keys[end:]} - {*keys[start:end]}
    goes_beyond = any(key in unshown and says_something(key) for key in (*new_keys[:2], *new_keys[-2:]))
    if not goes_beyond and len(new) < len(whole) - _SLACK:
        return new
    lines = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, keys, new_keys, False).get_opcodes():
        if tag == "equal":
            lines += [new[new_start + row - old_start] for row in range(max(old_start, start), min(old_end, end))]
        elif (old_start < end and start < old_end) or (tag == "insert" and start <= old_start <= end):
            lines += new[new_start:new_end]
    return lines


def _indented(old: Sequence[str], new: Sequence[str], unit: str) -> list[str]:
    """Move lines by as much as those that they copy were moved."""
    places = {line_key(line): line for line in old if says_something(line)}
    written = [line for line in new if line.strip()]
    copies = [(places[line_key(line)], line) for line in written if line_key(line) in places]
    copies = copies or [(max(old, key=lambda one: ratio(one, line)), line) for line in written[:1]]
    originals = set(old)
    if not copies or 2 * sum(line in originals for _, line in copies) > len(copies):
        return list(new)
    shift = Counter(width_of(before) - width_of(after) for before, after in copies).most_common(1)[0][0]
    return shifted(new, shift, unit)


def shifted(lines: Sequence[str], shift: int, unit: str) -> list[str]:
    """Move lines by some columns, and indent them with tabs if that is the file's `unit`."""
    widths = [max(width_of(line) + shift, 0) for line in lines]
    indents = ["\t" * (width // 4) + " " * (width % 4) if unit == "\t" else " " * width for width in widths]
    return [indent + line.lstrip() if line.strip() else "" for indent, line in zip(indents, lines, strict=True)]


def _reach(old: Sequence[str], new: Sequence[str], is_in_full: bool, name: str) -> int:
    """Return how many of the old lines beyond the last that was copied are replaced by the new ones there."""
    if not (any(map(str.strip, old)) and new):
        return 0
    if is_in_full and len(old) <= len(new) + _SLACK:
        return len(old)
    scores = [ratio("".join(old[:count]), "".join(new)) for count in range(len(new) + _SLACK + 1)]
    if max(scores) < _ALIKE:
        raise Unspliceable(Flaw.AMBIGUOUS, name)
    return min(scores.index(max(scores)), len(old))


def _line_by_line(old: Sequence[str], new: Sequence[str], name: str) -> list[str]:
    """Put each of a few lines, which came with none around them, in the place of the one that it is clearly like."""
    lines = list(old)
    for line in filter(str.strip, new):
        (best, row), (second, _) = sorted(((ratio(one, line), row) for row, one in enumerate(old)), reverse=True)[:2]
        if best < max(_ALIKE, second + _MARGIN) or lines[row] != old[row]:
            raise Unspliceable(Flaw.AMBIGUOUS, name)
        lines[row] = indent_of(old[row]) + line.lstrip()
    return lines
