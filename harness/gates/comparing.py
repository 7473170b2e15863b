"""Run the old and the new code on what the tests pass to the changed functions, and on values near to that."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec

from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.code.versions import paired
from harness.gates import suite_run
from harness.gates.suite_candidate import CandidateTests
from harness.languages import RUNNERS, is_test_path
from harness.languages.protocol import Kind
from harness.languages.runner import Selection
from harness.policy import differences
from harness.policy.differences import Comparison, Observation
from harness.testing.baseline import QUICK_SECONDS
from harness.testing.runs import Limits

_RUNS, _SECONDS_A_RUN = 3, 15
_MOST_FUNCTIONS, _MOST_TESTS = 8, 50


async def compare(tests: CandidateTests, mended: Sequence[str], seconds_left: float) -> Comparison | None:
    """Return None where nothing could be compared."""
    runner, seconds = tests.gate.runner, min(_SECONDS_A_RUN, seconds_left / _RUNS)
    if not (runner and RUNNERS[runner].names_tests_to_probes and seconds > 1):
        return None
    change = await tests.change()
    old = {file.path: file.before for file in change.files if not is_test_path(file.path)}
    new = {}
    for before, after in change.rewrites:
        if functions := list(_affected(before, after))[:_MOST_FUNCTIONS]:
            old[before.path], new[after.path] = _watched(before, functions, 0), _watched(after, functions, 1)
    if not new:
        return None
    selection, names = _selection(tests, mended), set(mended)
    env = {
        "HARNESS_WATCH_LOG": str(suite_run.PROBE_LOG),
        "HARNESS_MENDED": json.dumps(mended[:_MOST_TESTS]),
        "PYTHONHASHSEED": "0",
    }

    async def observed(edits: suite_run.Edits) -> list[Observation]:
        limits = Limits(seconds, seconds, seconds)
        run = await suite_run.run(tests.area, tests.gate, tests.candidate, selection, limits, edits, env=env)
        return list(_read(map(tests.area.vault.mask, run.probes_hit)))

    if not (first := await observed(old)):
        return None
    pairs = differences.pairs_of(first, second := await observed(new))
    if any(pair.differs for pair in pairs):
        steady = differences.steady(first, await observed(old))
        pairs = [pair for pair in pairs if pair.old in steady]
    return differences.compare(pairs, {one for one in second if not one.variation and one.test in names})


def _affected(before: SourceFile, after: SourceFile) -> Iterator[tuple[Definition, Definition]]:
    """Yield both versions of each function that has changed, and then of each that uses a value that has."""
    if not after.language.call_watch:
        return
    both = [(one.old, one.new, one.differ) for one in paired(before, after) if one.old and one.new]
    values = {new.name for _, new, differ in both if differ and new.kind is Kind.VALUE}
    yield from ((old, new) for old, new, differ in both if differ and old.function and new.function)
    for old, new, differ in both if values else ():
        if not differ and new.function and not values.isdisjoint(new.names.all):
            yield old, new


def _watched(file: SourceFile, functions: Sequence[tuple[Definition, Definition]], side: int) -> bytes:
    watched = file.language.call_watch
    assert watched
    edits = [watched(its[side].node, file.code, its[side].full_name, [one.node for one in its]) for its in functions]
    return file.edited(edits).saved()


def _selection(tests: CandidateTests, mended: Sequence[str]) -> Selection:
    """Select a quick suite whole. Of another, take the mended tests and the quickest of those near the change."""
    base, changed = tests.base, tests.candidate.diff.paths
    if base.record.seconds <= QUICK_SECONDS:
        return base.whole(including=mended)
    own = [base.results[name] for name in mended if name in base.results]
    files = {one.file for one in (*own, *base.namesakes(changed)) if one.file}.union(filter(is_test_path, changed))
    return base.cheapest(frozenset(files), including=own)


def _read(lines: Iterable[str]) -> Iterator[Observation]:
    for line in lines:
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(line, type=Observation)
