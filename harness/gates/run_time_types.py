"""Hold the annotations that a change adds to the types that the base's tests show."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence

from harness.formats.text import some
from harness.gates.verdict import GateError
from harness.gates.watching import Watcher
from harness.languages import language_of
from harness.languages.watching import Annotations, Seen
from harness.policy.fence import Changed


class RunTimeTypes:
    """It watches each base's tests once, and only when an annotation calls for it."""

    def __init__(self, watcher: Watcher | None) -> None:
        self._watcher = watcher
        self._seen: dict[tuple[str, Annotations], Mapping[str, Sequence[Seen]]] = {}
        self._lock = asyncio.Lock()

    async def summary(self, head: str, path: str, line: int) -> str:
        """Say what the tests show of the function that begins on a line, if they call it."""
        annotations = _annotations_of(path)
        return annotations.summary(line, await self._seen_in(head, annotations, path)) if annotations else ""

    async def review(self, head: str, changed: Sequence[Changed]) -> tuple[list[str], list[str]]:
        """Return the complaints and the caveats."""
        complaints, unshown = [], []
        for path, before, after in changed:
            if before and after and (annotations := _annotations_of(path)) and annotations.added(before, after, ()):
                added = annotations.added(before, after, await self._seen_in(head, annotations, path))
                complaints += [f"{path}: {one.place} {one.fault}" for one in added if one.fault]
                unshown += [one.place for one in added if not one.is_shown]
        return complaints, [f"No test shows that these are right: {some(unshown, 8)}."] if unshown else []

    async def _seen_in(self, head: str, annotations: Annotations, path: str) -> Sequence[Seen]:
        if not self._watcher:
            return ()
        async with self._lock:
            if (head, annotations) not in self._seen:
                watched = await self._watcher.on_the_base(head, [annotations.hook])
                if watched.fault:
                    raise GateError(f"the types that the tests pass could not be seen. {watched.fault}")
                self._seen[head, annotations] = by_path = defaultdict(list)
                for one in watched.entries(Seen):
                    by_path[one.path].append(one)
        return self._seen[head, annotations].get(path, ())


def _annotations_of(path: str) -> Annotations | None:
    language = language_of(path)
    return language.lints.annotations if language and language.lints else None
