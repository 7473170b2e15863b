"""Run the old and the new code on what the tests pass to the changed functions, and on values near to that."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec

from harness.code.source import SourceFile
from harness.code.versions import paired
from harness.gates import suite_run
from harness.gates.suite_candidate import CandidateTests
from harness.languages import RUNNERS, is_test_path
from harness.languages.runner import Selection
from harness.languages.syntax import Kind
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
        if versions := _watched(before, after):
            old[before.path], new[after.path] = versions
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
    if not any(pair.differs for pair in pairs):  # No call may have reached the change, so agreement shows nothing.
        return None
    steady = differences.steady(first, await observed(old))
    pairs = [pair for pair in pairs if pair.old in steady]
    return differences.compare(pairs, {one for one in second if not one.variation and one.test in names})


def _watched(before: SourceFile, after: SourceFile) -> tuple[bytes, bytes] | None:
    """Return both versions of a file, with a watch on each function that has changed or uses something that has."""
    both = [(one.old, one.new, one.differ) for one in paired(before, after) if one.old and one.new]
    names = {new.name for _, new, differ in both if differ and new.kind is not Kind.CLASS}
    functions = [(old, new, differ) for old, new, differ in both if old.function and new.function]
    changed = [(old, new) for old, new, differ in functions if differ]
    users = [(old, new) for old, new, differ in functions if not (differ or names.isdisjoint(new.names.all))]
    if not ((watch := after.language.call_watch) and (chosen := (changed + users)[:_MOST_FUNCTIONS])):
        return None
    old_edits, new_edits = [], []
    for old, new in chosen:
        near = [one.node for pair in ((old, new), *changed) for one in pair]
        old_edits.append(watch(old.node, before.code, old.full_name, near))
        new_edits.append(watch(new.node, after.code, new.full_name, near))
    return before.edited(old_edits).saved(), after.edited(new_edits).saved()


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
