"""What a model was shown, and so may replace, and what else its task allows."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from harness.code.definitions import Definition
from harness.code.parts import Missing, Part, Span, Window
from harness.code.source import SourceFile


@dataclass(frozen=True)
class Options:
    """What a task lets a reply do."""

    is_repair: bool = True
    """A repair must change what the code does, and leaves the docs alone: they say what it should do."""
    may_add: Collection[str] = ()
    """The names of new definitions to keep, though no new code uses them."""
    may_drop: Collection[str] = ()
    """The names of decorators that may go. Outside a repair, they may also name a directive, such as `noqa`."""


@dataclass(frozen=True)
class ShownParts:
    parts: Sequence[Part]
    files: Sequence[SourceFile]

    def targets(self, file: SourceFile) -> list[Definition | Missing | Span]:
        return [target for one, target in self.parts if one is file]

    def has(self, file: SourceFile, code: Definition | Span) -> bool:
        return self._covers(file, code.start, code.end)

    def has_head(self, file: SourceFile, owner: Definition) -> bool:
        return self._covers(file, owner.start, owner.head_end)

    def _covers(self, file: SourceFile, start: int, end: int) -> bool:
        starts, reach = self._extents[file]
        before = bisect_right(starts, start)
        return before > 0 and reach[before - 1] >= end

    @cached_property
    def _extents(self) -> dict[SourceFile, tuple[list[int], list[int]]]:
        """For each file, where its parts start, and how far they reach up to each. A window is spliced by its lines."""
        extents = {}
        for file in self.files:
            spans = sorted((one.start, one.end) for one in self.targets(file) if not isinstance(one, Missing | Window))
            extents[file] = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))
        return extents
