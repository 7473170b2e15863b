"""Put probes in a file, to learn which changed lines a run of the tests reaches. Each home says where they fit."""

import hashlib
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from harness.languages.syntax import Syntax
from harness.languages.trees import Edit, Node, is_comment

PROBE = "\0"
"""Stands for the probe in the text of a `Slot`."""
_PUNCTUATION = frozenset("()[]{},;:\n\0")


class Probed(NamedTuple):
    code: bytes
    lines: Mapping[str, Sequence[int]]
    """For each probe's token, without its newline, the changed lines that it stands for."""


class Slot(NamedTuple):
    """A place for one probe, with the text to put before and after some code."""

    start: int
    end: int
    before: str
    after: str = ""


def around(node: Node, before: str, after: str = "") -> Slot:
    return Slot(node.start_byte, end_of(node), before, after)


def at(offset: int, text: str) -> Slot:
    return Slot(offset, offset, text)


def end_of(node: Node) -> int:
    """Return where a node's code ends. The node may take in a comment after that."""
    while parts := [child for child in node.children if not is_comment(child)]:
        node = parts[-1]
    return node.end_byte


def first_slot(slots: Iterable[Slot | None]) -> Slot | None:
    return next(filter(None, slots), None)


class Prober(Protocol):
    functions: Collection[str]
    """The types of node whose code runs only when it is called."""

    @abstractmethod
    def is_inert(self, node: Node) -> bool:
        """Return whether a node holds only docs or types, or cannot be probed safely."""

    @abstractmethod
    def slot(self, node: Node, outer: Slot | None) -> Slot | None:
        """Return the slot whose probe shows that a node ran. `outer` is its parent's."""

    @abstractmethod
    def probe(self, key: str, number: int) -> str:
        """Return an expression that reports the token of that number. `key` keeps one file's names from another's."""

    @abstractmethod
    def runtime(self, root: Node, code: bytes, key: str, log: str, tokens: Sequence[str]) -> list[Edit]:
        """Return the insertions that define what the probes call. Each token is a whole line of the log."""

    def insert(
        self, syntax: Syntax, code: bytes, changed_lines: Collection[int], log: str, label: str, any_part: bool
    ) -> Probed:
        root = syntax.parse(code)
        slots = {} if root.has_error else self._lines_by_slot(syntax, root, sorted(changed_lines), any_part)
        lines = {f"{label}:{number}": found for number, found in enumerate(slots.values())}
        key = hashlib.sha256(ascii(label).encode()).hexdigest()[:12]
        if not (runtime := slots and self.runtime(root, code, key, log, [f"{token}\n" for token in lines])):
            return Probed(code, {})
        # At one offset, what closes comes first and innermost first. What opens comes last, and outermost first.
        insertions = [(edit.start, 1, 0, edit.text) for edit in runtime]
        for number, slot in enumerate(slots):
            insertions.append((slot.start, 2, -slot.end, slot.before.replace(PROBE, self.probe(key, number))))
            insertions.append((slot.end, 0, -slot.start, slot.after))
        parts, done = [], 0
        for offset, _, _, text in sorted(insertions):
            parts += [code[done:offset], text.encode()]
            done = offset
        probed = b"".join([*parts, code[done:]])
        return Probed(probed, lines) if syntax.is_valid(probed) else Probed(code, {})

    def _lines_by_slot(
        self, syntax: Syntax, root: Node, changed: Sequence[int], any_part: bool
    ) -> dict[Slot, list[int]]:
        """Give each line to the first code on it. A function that opens there wins, as defining it runs none of it.

        With `any_part`, the line goes to each function that has code on it.
        """
        by_depth: dict[int, dict[int, Slot | None]] = {}
        for line, depth, slot in self._code_on(syntax, root, changed):
            by_depth.setdefault(line, {}).setdefault(depth, slot)
        slots: dict[Slot, list[int]] = {}
        for line, its in sorted(by_depth.items()):
            depths = [depth for depth in its if depth == max(its) or (any_part and depth)]
            for slot in dict.fromkeys(filter(None, map(its.get, depths))):
                slots.setdefault(slot, []).append(line)
        return slots

    def _code_on(self, syntax: Syntax, root: Node, changed: Sequence[int]) -> Iterator[tuple[int, int, Slot | None]]:
        """Yield each changed line once for each token on it, with the token's depth in functions and its slot."""
        pending: list[tuple[Node, int, Slot | None]] = [(child, 0, None) for child in reversed(root.children)]
        while pending:
            node, depth, outer = pending.pop()
            first, last = node.start_point.row + 1, node.end_point.row + 1
            lines = changed[bisect_left(changed, first) : bisect_left(changed, last + 1)]
            if not lines or is_comment(node) or node.type in _PUNCTUATION or self.is_inert(node):
                continue
            depth, slot = depth + (node.type in self.functions), self.slot(node, outer)
            if node.type in syntax.strings or not node.child_count:
                yield from ((line, depth, slot) for line in lines)
            pending += [(child, depth, slot) for child in reversed(node.children)]
