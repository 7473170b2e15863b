"""Put back the code for which a reply has only a mark, such as `# ... existing code ...`."""

import re
from difflib import SequenceMatcher

from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import indent_of, tokens_in
from harness.code.splicing.likeness import line_key, ratio
from harness.languages.syntax import Syntax
from harness.languages.trees import is_comment, text_of

_THINGS = r"(code|logic|implementation|body|function|method|class|table|lines|entries|items|fields|cases|rows|checks)"
_ELISION = re.compile(
    r"^\W*(\.\.\.|…)|^\W*(snip|etc|unchanged|omitted|no changes?)\W*$"
    rf"|^\W*(keep |all |the )*(rest of|remaining|existing|other|previous|original|same)\b[\w ]{{0,30}}?\b{_THINGS}s?"
    r"( (goes |stays? |remains? )?(here|as is|below|above))?\W*$"
    r"|\b(remains?|stays?|is|are|rest|code) (unchanged|the same|as before|omitted)\W*$|\bsame as before\b|for brevity",
    re.IGNORECASE,
)
_ALIKE = 0.5
_DOTS = ("...", "…")


def is_elision(line: str, syntax: Syntax) -> bool:
    """Return whether a line is only a mark for code that is left out."""
    code, mark, comment = line.partition(syntax.comment if syntax.comment in line else "/*")
    code = code.strip().rstrip(",;")
    return code in _DOTS or (code in ("", "pass") and bool(mark and _ELISION.search(comment)))


def filled(old: str, new: str, syntax: Syntax, name: str) -> str:
    """Return new code with the old lines in the place of each mark. Both must be in the file's indentation.

    Raises `Unspliceable` unless the lines on both sides of a mark say exactly what it stands for.
    """
    before, after = old.split("\n"), new.split("\n")
    known = set(map(line_key, before))
    marks = {row for row, line in enumerate(after) if is_elision(line, syntax) and line_key(line) not in known}
    if not marks:
        if len(line_key(new)) < len(line_key(old)) and _count_marks(new, syntax) > _count_marks(old, syntax):
            raise Unspliceable(Flaw.ELIDED, name)
        return new
    lines: list[str] = []
    matcher = SequenceMatcher(None, _keys(before), _keys(after), autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        gone = before[old_start:old_end]
        written = [row for row in range(start, end) if after[row].strip()]
        if marks.isdisjoint(written):
            if not written and any(map(str.strip, gone)) and not _is_comment(gone, syntax):
                raise Unspliceable(Flaw.ELIDED, name)  # It may be deleted, or be what a mark nearby stands for.
            lines += after[start:end]
        elif marks.issuperset(written):
            lines += gone
        else:
            # A line beside a mark is new only if it is like none of the old. Otherwise it may replace one.
            is_alike = any(_is_alike(one, after[row]) for row in written if row not in marks for one in gone)
            if is_alike or (gone and len(marks.intersection(written)) > 1):
                raise Unspliceable(Flaw.ELIDED, name)
            lines += [line for row in range(start, end) for line in (gone if row in marks else [after[row]])]
    return "\n".join(lines)


def _is_alike(old: str, new: str) -> bool:
    return ratio(old, new) >= _ALIKE or re.findall(r"\w+", old)[:1] == re.findall(r"\w+", new)[:1]


def _keys(lines: list[str]) -> list[object]:
    """A blank line matches no other, since it says nothing of where a mark begins or ends."""
    return [indent_of(line) + line_key(line) if line.strip() else object() for line in lines]


def _is_comment(lines: list[str], syntax: Syntax) -> bool:
    return all(line.lstrip().startswith(syntax.comment) for line in lines if line.strip())


def _count_marks(code: str, syntax: Syntax) -> int:
    """Count the marks that share a line with code, as in `[1, 2, ...]` or `{ /* ... */ }`."""
    tokens = tokens_in(syntax.parse(code.encode()), syntax)
    return sum(
        bool(_ELISION.search(text_of(token)))
        if is_comment(token)
        else token.type == "ellipsis" and not re.search(r"\w\[[^]]*$", code.encode()[: token.start_byte].decode())
        for token in tokens
    )
