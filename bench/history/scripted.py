"""A model that knows the true fix, and gives the parts of it that a request shows.

It never asks for other code and uses no tool, so what it fails to mend is the harness's doing.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from harness.code import views
from harness.code.definitions import Definition
from harness.code.parts import ClassHead, ImportBlock, Part, Span, Statement, holds, parts_of
from harness.code.source import SourceFile
from harness.languages.trees import text_of

NOTHING = "I see no fault in this code."
_FENCED = re.compile(r"(?ms)^(`{3,})\w*\n(.*?)\n\1$")


class Fix:
    """What the true fix does to one file."""

    def __init__(self, before: SourceFile, after: SourceFile) -> None:
        self.before, self.after = before, after
        old, new = _by_key(before), _by_key(after)
        pairs = [(old.pop(key), new.pop(key)) for key in list(old) if key in new]
        loose = [[key for key, part in side.items() if isinstance(part, Statement)] for side in (old, new)]
        pairs += [(old.pop(was), new.pop(now)) for was, now in zip(*loose, strict=False)]
        self.changed = [(was, now) for was, now in pairs if _code(before, was) != _code(after, now)]
        self.added, self.removed = list(new.values()), list(old.values())

    def answer(self, request: str) -> Iterator[str]:
        """Yield blocks of code. What is new goes with any change to the file, or to a request that names it."""
        shown, given, windows = _squeezed(request), [], []
        for was, now in self.changed:
            if any(_squeezed(text).rstrip() in shown for text in self._views(was)) or (
                isinstance(was, Definition) and f"function `{was.name}`." in request
            ):
                given.append(now)
            else:
                windows += self._windows(was, request)
        has_a_place = given or windows or (self.before.path in request and not self.changed)
        given += [one for one in self.added if has_a_place or f"`{one.name}` is missing" in request]
        if given and (imports := self._new_imports(given)):
            yield self._fenced(imports)
        outermost = [one for one in given if not any(other is not one and holds(other, one) for other in given)]
        for code in dict.fromkeys([*map(self._in_its_place, sorted(outermost, key=lambda one: one.start)), *windows]):
            yield self._fenced(code)

    def _new_imports(self, given: list[Definition | Span]) -> str:
        """Return the imports that the given code needs, if the file's own were not shown."""
        if any(isinstance(part, ImportBlock) for part in given):
            return ""
        words = set(re.findall(r"\w+", " ".join(Part(self.after, part).text for part in given)))
        needed = (one for one in self.after.imports if one.name in words - self.before.global_names)
        texts = dict.fromkeys(text_of(one.node) for one in needed)
        return "\n".join(text if re.match(r"[a-z]+ ", text) else f"import {text}" for text in texts)

    def _fenced(self, code: str) -> str:
        return f"`{self.after.path}`:\n````{self.after.language.name.lower()}\n{code}\n````"

    def _views(self, part: Definition | Span) -> list[str]:
        short = [views.without_docs(self.before, part)] if isinstance(part, Definition) else []
        return [Part(self.before, part).text, *short]

    def _windows(self, part: Definition | Span, request: str) -> Iterator[str]:
        """Yield each run of the part's lines that the request shows and the fix changes, as the fix leaves it."""
        old, new = self.before.text().split("\n"), self.after.text().split("\n")
        for lines in (found[2].split("\n") for found in _FENCED.finditer(request)):
            start = next((row - 1 for row in part.lines if old[row - 1 : row - 1 + len(lines)] == lines), None)
            if start is not None and len(lines) > 1:
                mended, moved = list(lines), -start
                for kind, first, last, new_first, new_last in SequenceMatcher(None, old, new, False).get_opcodes():
                    if kind != "equal" and start <= first and last <= start + len(lines):
                        mended[first + moved : last + moved] = new[new_first:new_last]
                        moved += (new_last - new_first) - (last - first)
                if mended != lines:
                    yield "\n".join(mended)

    def _in_its_place(self, part: Definition | Span) -> str:
        """Return a part's new code, under the line that opens its class if it has one."""
        file = self.after
        code = file.text(file.line_start(part.start), part.end)
        if isinstance(part, ClassHead):
            return Part(file, part).text + (" {}" if file.syntax.marks_ends else "\n    ...")
        node = part.outer if isinstance(part, Definition) else getattr(part, "node", None)
        if not (part.scope and node and node.parent and (owner := node.parent.parent)):
            return Part(file, part).text
        opening = file.text(file.line_start(owner.start_byte), node.parent.start_byte).split("\n#")[0].rstrip()
        return textwrap.dedent(f"{opening} {{\n{code}\n}}" if file.syntax.marks_ends else f"{opening}\n{code}")


def reply(fixes: list[Fix], request: Mapping[str, Any]) -> str:
    if request.get("tools"):
        return NOTHING
    asked = "\n".join(message["content"] for message in request["messages"] if message["role"] == "user")
    return "\n\n".join(block for fix in fixes for block in fix.answer(asked)) or NOTHING


def _by_key(file: SourceFile) -> dict[Hashable, Definition | Span]:
    seen: Counter[Hashable] = Counter()
    parts: dict[Hashable, Definition | Span] = {}
    for part in parts_of(file):
        seen[key := (type(part), part.full_name)] += 1
        parts[key, seen[key]] = part
    return parts


def _code(file: SourceFile, part: Definition | Span) -> list[str]:
    return file.syntax.normal_form(file.syntax.parse(Part(file, part).text.encode()))


def _squeezed(text: str) -> str:
    return "\n" + "".join(f"{line.strip()}\n" for line in text.split("\n") if line.strip())
