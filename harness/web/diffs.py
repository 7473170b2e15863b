"""A unified diff as two columns."""

import re
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")
_NOTEWORTHY = ("new file", "deleted file", "old mode", "new mode", "Binary")


class Side(NamedTuple):
    number: int | str = ""
    text: str = ""
    style: str = "gap"


@dataclass
class FileDiff:
    name: str
    notes: list[str]
    rows: list[tuple[Side, Side]] = field(default_factory=list)


def side_by_side(diff: str) -> list[FileDiff]:
    return [
        _file(part) for part in diff.replace("\r\n", "\n").removeprefix("diff --git ").split("\ndiff --git ") if part
    ]


def _file(part: str) -> FileDiff:
    header, *hunks = re.split(r"\n(?=@@ )", part.removesuffix("\n"))
    names, *facts = header.split("\n")
    # The first line names the file twice, as a/NAME and b/NAME.
    file = FileDiff(
        names[len(names) // 2 + 1 :].strip('"')[2:], [fact for fact in facts if fact.startswith(_NOTEWORTHY)]
    )
    for hunk in hunks:
        title, *lines = hunk.split("\n")
        old, new = map(int, found.groups()) if (found := _HUNK.match(title)) else (0, 0)
        if max(old, new) > 1:
            file.rows.append((Side("⋯", "", "hunk"), Side("⋯", "", "hunk")))
        file.notes += ["no final newline"] * lines[-1].startswith("\\") if lines else []
        for is_context, group in groupby(
            (line for line in lines if line[:1] != "\\"), key=lambda line: line[:1] == " "
        ):
            block = list(group)
            left = [
                Side(n, line[1:], "same" if is_context else "old")
                for n, line in enumerate((one for one in block if one[:1] != "+"), old)
            ]
            right = [
                Side(n, line[1:], "same" if is_context else "new")
                for n, line in enumerate((one for one in block if one[:1] != "-"), new)
            ]
            file.rows += zip_longest(left, right, fillvalue=Side())
            old, new = old + len(left), new + len(right)
    return file
