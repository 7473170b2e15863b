"""Which tests run which lines of the sources. Probes tell, so it needs no coverage tool in the project."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

from msgspec import Struct

from harness.formats.test_results import Result, Results
from harness.languages import language_of
from harness.testing.runs import SuiteRun

Lines = Mapping[str, Collection[int]]
"""Lines by the path of their file."""

_NEXT_TEST = "@"
"""A runner that can do so writes this and a test's name to the probes' log, as the test starts."""
_FILES_IN_A_NAMED_RUN = 25


class Probes:
    """Sources with a probe on some of their lines."""

    def __init__(self, sources: Mapping[str, bytes], lines: Lines, log: str, any_part: bool = False) -> None:
        self.edits: dict[str, bytes] = {}
        self._places: dict[str, list[tuple[str, int]]] = {}
        for number, (path, its_lines) in enumerate(lines.items()):
            if its_lines and (language := language_of(path)):
                self.edits[path], probed = language.with_probes(sources[path], its_lines, log, f"f{number}", any_part)
                self._places |= {token: [(path, line) for line in found] for token, found in probed.items()}

    @property
    def places(self) -> set[tuple[str, int]]:
        return {place for places in self._places.values() for place in places}

    def hits(self, run: SuiteRun) -> Iterator[tuple[str, tuple[str, int]]]:
        """Yield each line that ran, with the test that ran it if the runner said."""
        test = ""
        for entry in run.probes_hit:
            if entry.startswith(_NEXT_TEST):
                test = entry.removeprefix(_NEXT_TEST)
            else:
                yield from ((test, place) for place in self._places.get(entry, ()))


class Reach(Struct):
    groups: list[list[str]] = []
    """Sets of tests that cannot be told apart."""
    by_line: dict[str, dict[int, list[int]]] = {}
    """For each line that has a probe, the groups that run it."""
    unmeasured: list[str] = []
    """Tests that did not pass with the probes in place, and so may run any line."""
    in_failures: dict[str, list[int]] = {}
    """The lines that the base's failing tests run, by path. Any of them may hold the bug."""
    trouble: str = ""
    """What went wrong, if no test at all passed with the probes in place. Any fault would then seem to be caught."""

    @classmethod
    def of(cls, probes: Probes, runs: Sequence[tuple[Sequence[Result], SuiteRun]], failing: SuiteRun | None) -> "Reach":
        """Each of `runs` comes with the base's sound tests that it was to run. `failing` is a run of the others."""
        reach, numbers, found = cls(), dict[tuple[str, ...], int](), defaultdict[tuple[str, int], set[int]](set)
        for tests, run in runs:
            names, known = tuple(one.name for one in tests), {one.name for one in tests}
            whole = numbers.setdefault(names, len(numbers))
            for test, place in probes.hits(run):
                found[place].add(numbers.setdefault((test,), len(numbers)) if test in known else whole)
            failed = {one.name for one in run.results.values() if one.failures}
            is_sound = not run.fault and not any(run.results[name].is_stand_in for name in failed)
            reach.unmeasured += [name for name in names if name in failed or not is_sound]
        if runs and not any(one.passes for _, run in runs for one in run.results.values() if not run.fault):
            _, run = runs[0]
            reach.trouble = run.explanation if run.fault else "\n".join(one.text for one in run.results.values())
        if not found:  # The tests may use a build of the sources, or run where a probe cannot write.
            reach.unmeasured = [one.name for tests, _ in runs for one in tests]
        reach.groups = list(map(list, numbers))
        for path, line in sorted(probes.places):
            reach.by_line.setdefault(path, {})[line] = sorted(found[path, line])
        for path, line in sorted({place for _, place in probes.hits(failing)}) if failing else ():
            reach.in_failures.setdefault(path, []).append(line)
        return reach

    def has_probe(self, path: str, line: int) -> bool:
        return line in self.by_line.get(path, ())

    def is_reached(self, path: str, line: int) -> bool:
        return bool(self.by_line.get(path, {}).get(line))

    def runs_any_of(self, path: str) -> bool:
        return any(self.by_line.get(path, {}).values())

    def tests_of(self, path: str, line: int) -> set[str]:
        """Return the tests that could notice a fault on a line."""
        return {name for group in self.by_line[path][line] for name in self.groups[group]}.union(self.unmeasured)

    def lines_by_test_file(self, path: str, results: Results) -> dict[str, int]:
        """Count the lines of a source that each test file runs."""
        counts = dict.fromkeys((one.file for one in results.values() if one.file and one.passes), 0)
        files_of: dict[int, set[str]] = {}
        for groups in self.by_line.get(path, {}).values():
            for group in (group for group in groups if group not in files_of):
                files_of[group] = {results[name].file for name in self.groups[group] if name in results}
            for file in {file for group in groups for file in files_of[group]}.intersection(counts):
                counts[file] += 1
        return counts


def batches(tests: Sequence[Result], names_its_tests: bool) -> list[list[Result]]:
    """Part the tests into runs. Unless the runner names each test to the probes, a run is one file or package."""

    def unit(test: Result) -> str:
        return test.unit or test.file

    units = [list(group) for _, group in groupby(sorted(tests, key=unit), key=unit)]
    if not names_its_tests:
        return units
    runs = max(min(2, len(units)), len(units) // _FILES_IN_A_NAMED_RUN)
    return [[test for one in units[start::runs] for test in one] for start in range(runs)]
