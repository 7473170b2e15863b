"""Find what may be at fault for an item's failing tests, among the files that its lane may change."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from harness.code.clues import Change, Clues, Spectrum, changes_in
from harness.code.codebase import MOST_FILES, Codebase
from harness.code.evidence import FailingTests
from harness.code.overview import Overview
from harness.code.parts import ImportBlock, parts_of
from harness.code.source import SourceFile
from harness.code.suspects import Ranking, Suspect, failing_tests
from harness.code.watching import watched
from harness.formats.text import as_utf8, lossy
from harness.gates.candidate import untouched
from harness.gates.diagnosis import Diagnosis
from harness.gates.suite_run import PROBE_LOG
from harness.languages.values import ValueLog
from harness.policy import globs
from harness.policy.items import WorkItem
from harness.testing.reach import Probes
from harness.work.site import Site

_MOST_PROBED = 800_000
"""Bytes of source that get probes for one test file, the nearest first. So a large project costs no more."""


class Suspects:
    """It is made once for each repo of a run, so that each file is parsed once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._codebase: Codebase | None = None
        self._probes = lru_cache(maxsize=1)(_probes_in)
        self._found: dict[str, list[Suspect]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def has_any(self, item: WorkItem) -> bool:
        """Tell without running a test."""
        tests = await self._tests_of(item)
        return tests is not None and await asyncio.to_thread(lambda: any(map(parts_of, tests.sources)))

    async def of(self, item: WorkItem) -> list[Suspect]:
        """Run the item's tests again for clues, the first time that it is asked."""
        async with self._locks[item.id]:
            if item.id not in self._found:
                tests = await self._tests_of(item)
                assert tests
                suite = await self._site.judge.ready_suite(self._site.listing_gate)
                base = await suite.tests_of(untouched(self._site.area.base.commit))
                diagnosis = Diagnosis(base, [failure.test for failure in tests.failed])
                spectrum = await self._spectrum(tests, diagnosis)
                clues = Clues(spectrum, await _changes(tests, diagnosis, spectrum), await _values(tests, diagnosis))
                self._found[item.id] = await asyncio.to_thread(lambda: Ranking(tests, clues).suspects())
        return self._found[item.id]

    async def _tests_of(self, item: WorkItem) -> FailingTests | None:
        return await asyncio.to_thread(failing_tests, await self._opened(), item.id, item.failures)

    async def _spectrum(self, tests: FailingTests, diagnosis: Diagnosis) -> Spectrum:
        if not diagnosis.can_probe:
            return Spectrum()
        return await diagnosis.spectrum(await asyncio.to_thread(lambda: self._probes(_worth_probing(tests))))

    async def overview(self, suspects: list[Suspect]) -> Overview:
        return await asyncio.to_thread(Overview, await self._opened(), suspects)

    async def _opened(self) -> Codebase:
        """Return the codebase for use in another thread, which waits there for each file that it turns out to need."""
        lane, area, loop = self._site.lane, self._site.area, asyncio.get_running_loop()

        def read(path: str) -> bytes | None:
            data = asyncio.run_coroutine_threadsafe(area.read([path]), loop).result().get(path)
            return as_utf8(data, lane.encoding) if data and lane.encoding else data

        paths = await area.files()
        self._codebase = self._codebase or Codebase(filter(globs.matcher(lane.inputs), paths), read, paths)
        return self._codebase


def _worth_probing(tests: FailingTests) -> frozenset[SourceFile]:
    """In a small project that is every source, since a test may reach one in a way that no import shows."""
    codebase = tests.codebase
    others = sorted(codebase.sources) if len(codebase.sources) <= MOST_FILES else ()
    files = list(dict.fromkeys([*tests.sources, *filter(None, map(codebase.file, others))]))
    sizes = accumulate(len(file.code) for file in files)
    return frozenset(file for file, size in zip(files, sizes, strict=True) if size <= _MOST_PROBED)


def _probes_in(files: frozenset[SourceFile]) -> Probes:
    sources = {file.path: file for file in sorted(files, key=lambda file: file.path)}
    parts = {
        path: [one for one in parts_of(file) if not isinstance(one, ImportBlock)] for path, file in sources.items()
    }
    lines = {path: {line for part in its_parts for line in part.lines} for path, its_parts in parts.items()}
    return Probes({path: file.saved() for path, file in sources.items()}, lines, str(PROBE_LOG))


async def _changes(tests: FailingTests, diagnosis: Diagnosis, spectrum: Spectrum) -> Sequence[Change]:
    reached = await asyncio.to_thread(lambda: {file.path for file in tests.sources})
    before = await diagnosis.last_passing(sorted(reached.union(path for path, _ in spectrum.failing)))

    def compare() -> list[Change]:
        files = filter(None, map(tests.codebase.file, sorted(tests.codebase.sources.intersection(before))))
        return [change for file in files for change in changes_in(file, lossy(before[file.path] or b""))]

    return await asyncio.to_thread(compare)


async def _values(tests: FailingTests, diagnosis: Diagnosis) -> dict[str, list[str]]:
    log = ValueLog(str(PROBE_LOG))
    return log.read(await diagnosis.logged(*await asyncio.to_thread(watched, tests, log)))
