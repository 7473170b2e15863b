"""Give new code the comments and the layout of the old, so that the diff holds only the change."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate

from harness.code.layout import continued_rows, indent_of, tokens_in
from harness.languages.syntax import Syntax
from harness.languages.trees import Node, is_comment, is_loose_string, last_row, text_of

_ALIKE = 0.5
"""How much of a line must remain for its comment to be still about it."""
_MOST_COMPARISONS = 10_000


@dataclass(frozen=True)
class _Line:
    """A line of code. A string does not end it, whatever newlines it holds."""

    key: tuple[str, ...]
    """Its tokens."""
    code: str
    trailing: str
    """The comment after it, with the space before that."""
    above: tuple[str, ...]
    """The comments, docs and blank lines above it."""
    level: str
    """Its indentation, or that of the line which it goes on from."""

    @property
    def text(self) -> str:
        return "\n".join([*self.above, self.code + self.trailing])

    @property
    def remarks(self) -> list[str]:
        return [line for line in self.above if line.strip()]


def keep_remarks(old: str, new: str, syntax: Syntax, is_kept: Callable[[str], bool], keeps_layout: bool = True) -> str:
    """Return new code with the comments that it lacks, if `is_kept` picks them, and its untouched lines as they were.

    Both texts begin with the indentation of their first line.
    """
    before, after = _lines_in(old, syntax), _lines_in(new, syntax)
    if keeps_layout:
        after = _with_old_head(before, after)
    present = {text.strip() for line in after for text in (*line.above, line.trailing)}
    has_blank_lines = "\n\n" in new

    def is_lost(comment: str) -> bool:
        return bool(comment.strip()) and comment.strip() not in present and is_kept(comment)

    sources = dict(_sources(before, after, syntax))
    indents: dict[str, str] = {}
    merged = []
    for row, line in enumerate(after):
        source = before[sources[row]] if row in sources else None
        if source and keeps_layout and (source.key, source.level) == (line.key, line.level):
            indents[indent_of(line.code)] = indent_of(source.code)
            follows_the_same = row == 0 or sources.get(row - 1) == sources[row] - 1
            keeps_gap = follows_the_same and (row == 0 or after[row - 1].key == before[sources[row] - 1].key)
            if line.remarks == source.remarks or not (
                line.remarks or any(one.strip() in present for one in source.remarks)
            ):
                line = replace(line, above=source.above if keeps_gap or not has_blank_lines else line.above)
            line = replace(line, code=source.code)
        elif (indent := indent_of(line.code)) != line.level and indent in indents:
            line = replace(line, code=indents[indent] + line.code.lstrip())
        merged.append(_with_comments(line, source, syntax, is_lost) if source else line)
    return "\n".join(line.text for line in merged)


def _with_comments(line: _Line, source: _Line, syntax: Syntax, is_lost: Callable[[str], bool]) -> _Line:
    """The reply's own comment takes the place of an old one, but never that of a directive."""
    is_same = line.trailing.strip() == source.trailing.strip()
    if is_same or (is_lost(source.trailing) and (not line.trailing or _loses_directive(source, line, syntax))):
        line = replace(line, trailing=source.trailing)
    if line.remarks == source.remarks:
        return line
    lost = [one for one in source.remarks if is_lost(one) and (not line.remarks or syntax.directives.search(one))]
    moved = (indent_of(line.code) + one.removeprefix(indent_of(source.code)) for one in lost)
    return replace(line, above=(*line.above, *moved))


def _loses_directive(source: _Line, line: _Line, syntax: Syntax) -> bool:
    return not set(syntax.directives.findall(source.trailing)).issubset(syntax.directives.findall(line.trailing))


def _sources(before: Sequence[_Line], after: Sequence[_Line], syntax: Syntax) -> Iterator[tuple[int, int]]:
    """Yield the row of each new line that is a version of an old one, with the row of that."""
    matcher = SequenceMatcher(None, [line.key for line in before], [line.key for line in after], autojunk=False)
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        olds, news = range(old_start, old_end), range(start, end)
        if tag == "equal":
            yield from zip(news, olds, strict=True)
            continue
        olds_with_remarks = [row for row in olds if before[row].trailing or before[row].remarks]
        if len(olds_with_remarks) * len(news) > _MOST_COMPARISONS:
            continue
        scores = [
            (SequenceMatcher(None, before[old].key, after[new].key).ratio(), old, new)
            for old in olds_with_remarks
            for new in news
        ]
        taken: dict[int, int] = {}
        for score, old, new in sorted(scores, key=lambda one: -one[0]):
            is_close = score >= _ALIKE or syntax.directives.search(" ".join([*before[old].above, before[old].trailing]))
            if is_close and new not in taken and old not in taken.values():
                taken[new] = old
        yield from taken.items()


def _with_old_head(before: list[_Line], after: list[_Line]) -> list[_Line]:
    """If the new code only breaks its first statement or its signature into other lines, give it the old ones."""
    old_heads = {key: count for count, key in enumerate(accumulate(line.key for line in before[:50]), 1)}
    for count, key in enumerate(accumulate(line.key for line in after[:50]), 1):
        if key in old_heads:
            is_bare = not any(line.trailing or line.remarks for line in after[:count])
            return [*before[: old_heads[key]], *after[count:]] if is_bare else after
    return after


def _lines_in(code: str, syntax: Syntax) -> list[_Line]:
    rows = code.split("\n")
    root = syntax.parse(code.encode())
    brackets = continued_rows(root, syntax)
    groups: dict[int, list[Node]] = defaultdict(list)
    first = reached = -1
    for token in tokens_in(root, syntax):
        first = first if token.start_point.row <= reached else token.start_point.row
        reached = last_row(token)
        groups[first].append(token)
    lines, levels, done = [], dict[int, str](), 0
    for first, tokens in groups.items():
        words = [token for token in tokens if not (is_comment(token) or _is_docs(token))]
        if words:
            end = last_row(tokens[-1]) + 1
            text = "\n".join(rows[first:end])
            comment = next((one for one in tokens if is_comment(one) and one.start_byte >= words[-1].end_byte), None)
            bare = text[: text.rindex(text_of(comment).rstrip())].rstrip() if comment else text
            bracket = brackets.get(first)
            levels[first] = levels.get(bracket.row, "") if bracket else indent_of(text)
            key = tuple(syntax.spelling(word) for word in words if not syntax.is_filler(word))
            lines.append(_Line(key, bare, text[len(bare) :], tuple(rows[done:first]), levels[first]))
            done = end
    if done < len(rows):
        lines.append(_Line((), rows[-1], "", tuple(rows[done:-1]), indent_of(rows[-1])))
    return lines


def _is_docs(token: Node) -> bool:
    return token.parent is not None and is_loose_string(token.parent)
