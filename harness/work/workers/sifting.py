"""Run what was written for one function, and keep the few tests that catch its faults."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from harness.code.writing import additions
from harness.code.writing.additions import NewTest
from harness.code.writing.composer import Composer
from harness.code.writing.errors import raises_on_purpose
from harness.code.writing.homes import Home
from harness.code.writing.targets import Target
from harness.formats.test_results import Result, Status
from harness.formats.text import one_line
from harness.gates.lab import TERSE, Lab, Tried
from harness.languages.mutation import Mutant
from harness.languages.style import RECORDED, Call, Example, Outcome
from harness.work.possible_bugs import Sign

_MOST_CALLS, _MOST_TESTS = 12, 60
_ESTIMATE, _FULL_FLOAT = re.compile(r"-?\d+\.\d{3,}"), re.compile(r"-?\d+\.\d{10,}")


class Fates(NamedTuple):
    """What came of running some tests on the base."""

    held: int = 0
    disproved: int = 0
    """These failed by an assertion, or inside the code."""
    broken: int = 0
    """These could not be run as they were written."""


class Catcher(NamedTuple):
    test: NewTest
    faults: tuple[Mutant, ...]
    """All that it catches. No other new test catches the first."""


class Sifter:
    def __init__(
        self, lab: Lab, target: Target, home: Home, composer: Composer, suspect: Callable[[Sign, str, str], None]
    ) -> None:
        """`suspect` is told of each possible bug, with the code that shows it and what came of that."""
        self._lab, self._target, self._home, self._composer, self._report = lab, target, home, composer, suspect
        self._lines_run: set[tuple[str, int]] = set()
        self._has_run_impure_lines = False
        self.caught_earlier: set[Mutant] = set()
        """The faults that a test for another function has turned out to catch."""
        self.fates = Fates()
        """Of the tests that `passing` was last given, less those with a flaw."""
        self.lack = ""
        """What kept the code from running here, if anything did: a package that is missing, or a skip."""
        self.impurity = ""
        """Why the last test that ran an impure line was dropped."""
        self.complaints: list[str] = []
        """What the model could do better. None gives away a result, which it would only copy."""

    async def load_trouble(self) -> str:
        """Return why a test cannot get hold of the target, if it cannot."""
        name, file = self._target.subject.partition(".")[0], self._home.file
        naming = self._composer.recording(Call(name), 0)
        imports = [*naming.imports, *(one for one in file.imports if one.name == name)]
        if not any(self._home.codebase.imported(file, one) for one in imports):
            return ""
        optional = self._home.style.optional(self._target.file.imports, self._target.file.root)
        naming = naming._replace(imports=[*naming.imports, *optional])
        tried = await self._lab.try_out(self._home.with_tests([naming]), [naming.name])
        if (outcome := _outcome_in(tried.results.get(naming.name))) and outcome.error:  # Its import may be tried.
            return one_line(f"{outcome.error}: {outcome.message}")
        return one_line(" ".join(self._home.file.language.cases.complaint(tried.trouble)))

    async def impurity_at_load(self) -> str:
        """Return why every test of the file would be dropped, if merely to load it runs an impure line."""
        if not (impure := await self._lab.impure_lines()):
            return ""
        tried = await self._lab.try_out(self._home.file, [], watching=impure, env=TERSE)
        return await self._lab.why_impure(*min(tried.lines_run)) if tried.lines_run else ""

    async def documented(self, examples: Sequence[Example]) -> list[NewTest]:
        """Return tests for the examples of the docs that hold by themselves."""
        pairs = [(test, one) for one in examples if (test := self._composer.asserting(one.call, Outcome((one.want,))))]
        by_name = {test.name: one for test, one in pairs}

        async def holds_in_its_place(test: NewTest) -> bool:
            call, want, earlier = by_name[test.name]
            if earlier == call.setup:
                return False
            whole = self._composer.asserting(call._replace(setup=earlier), Outcome((want,)))
            return bool(whole and any(one.passes for one in (await self._results([whole], TERSE)).values()))

        passing = await self.passing([test for test, _ in pairs], if_not=Sign.DOCS, is_excused=holds_in_its_place)
        self.complaints.clear()
        return passing

    async def recorded(self, calls: Sequence[Call], made_up: Sequence[Call] = ()) -> list[NewTest]:
        """Make the calls, and return a test for each that had a result, or raised an error on purpose.

        A crash is not worth the person's time if the harness has `made_up` the call, or its set-up could be to blame.
        """
        calls = [*calls[:_MOST_CALLS], *made_up]
        recordings = [self._composer.recording(call, number) for number, call in enumerate(calls)]
        results, tests = await self._results(recordings, TERSE), []
        for call, recording in zip(calls, recordings, strict=False):
            outcome = _outcome_in(results.get(recording.name))
            if not outcome or (call.is_spoiled and not outcome.is_a_failure):
                continue
            if self._composer.gives_nothing_by_chance(outcome):
                continue
            said = f"{outcome.error}: {outcome.message}"
            if missing := self._home.style.missing_package.search(said):
                self.lack = one_line(missing[0])
            elif outcome.error and self._home.style.misuse.search(said):
                self.complaints.append(f"`{call.expression}` gives {one_line(said)}")
            elif outcome.error and not raises_on_purpose(self._target, outcome.error):
                if call not in made_up and self._composer.inputs.needs_no_more(call):
                    self._suspect_a_crash(str(call), said)
            elif test := self._composer.asserting(call, outcome):
                tests.append(
                    test._replace(is_recorded=True, is_made_up=call in made_up, is_dull=_is_dull(call, outcome))
                )
        return tests

    async def passing(
        self,
        tests: Sequence[NewTest],
        if_not: Sign | None,
        is_excused: Callable[[NewTest], Awaitable[bool]] | None = None,
    ) -> list[NewTest]:
        """Return the sound tests that pass on the base. One whose assertion fails is the sign of a possible bug."""
        flaws = {test.name: self._composer.flaw(test) for test in tests}
        self.complaints += [f"{name}: {flaw}" for name, flaw in flaws.items() if flaw]
        sound = [test for test in tests if not flaws[test.name]][:_MOST_TESTS]
        results, style, cases = await self._results(sound), self._home.style, self._home.file.language.cases
        disproved = 0
        for test in sound:
            if (result := results.get(test.name)) and result.status is Status.SKIPPED:
                self.lack = "its tests are skipped"
            elif result and result.failures and not result.timed_out:
                said, places = "\n".join(cases.complaint(result.text)), cases.places(result.text)
                is_raised_there = places and self._target.file.path.endswith(
                    places[0].path.removeprefix(f"{self._root}/")
                )
                if is_raised_there and (missing := style.missing_package.search(said)):
                    self.lack = one_line(missing[0])
                    continue
                is_wrong = style.failed_assertion.search(result.text) or (is_raised_there and if_not is Sign.DOCS)
                if not (is_wrong or is_raised_there):
                    self.complaints.append(f"{test.name}: {one_line(said)}")
                    continue
                if is_wrong and if_not is Sign.EXPECTATION and _is_only_rounded(test.code, said):
                    self.complaints.append(f"{test.name}: it expects a rounded number. Compare within a tolerance.")
                    continue
                if await (is_excused or self._fails_elsewhere)(test):
                    continue
                disproved += 1
                if not is_wrong:
                    self._suspect_a_crash(test.code, said, if_not)
                    self.complaints.append(f"{test.name}: the code raised an error for it.")
                elif if_not:  # A helper's bare assertion names no value, but the test's variables do.
                    self._suspect(if_not, test.code, "\n".join([said, *cases.arguments(result.text)]))
        passed = [test for test in sound if (result := results.get(test.name)) and result.status is Status.PASSED]
        self.fates = Fates(len(passed), disproved, broken=len(sound) - len(passed) - disproved)
        return await self._pure(passed) if self._has_run_impure_lines else passed

    async def _pure(self, tests: Sequence[NewTest]) -> list[NewTest]:
        """Drop the tests that run an impure line. For one of them, the gate would turn down all."""
        if not tests:
            return []
        file, names = self._home.with_tests(tests), [one.name for one in tests]
        tried = await self._lab.try_out(file, names, watching=await self._lab.impure_lines())
        if not tried.lines_run:
            return list(tests)
        if middle := len(tests) // 2:
            return [*await self._pure(tests[:middle]), *await self._pure(tests[middle:])]
        self.impurity = await self._lab.why_impure(*min(tried.lines_run))
        self.complaints.append(f"{names[0]}: {self.impurity}")
        return []

    async def _fails_elsewhere(self, test: NewTest) -> bool:
        """Return whether a failing test neither names the function nor runs it."""
        names_it = re.search(rf"\b{re.escape(self._target.called_as)}\b", test.code)
        return not (names_it or await self.is_run_by_a_failure([test]))

    async def is_run_by_a_failure(self, tests: Sequence[NewTest]) -> bool:
        """Return whether one of some tests, which were written for other functions, runs this one and fails."""
        results = await self._results(tests, TERSE)
        if not (failing := [test for test in tests if (result := results.get(test.name)) and result.failures]):
            return False
        file, own = self._home.with_tests(failing), {self._target.file.path: self._target.faults.lines}
        return bool((await self._lab.try_out(file, [test.name for test in failing], watching=own)).lines_run)

    async def missed_by(self, earlier: Sequence[NewTest], faults: Sequence[Mutant]) -> list[Mutant]:
        """Return the faults that the new tests for other functions do not catch on their way."""
        if not (earlier and faults):
            return list(faults)
        file, names = self._home.with_tests(earlier), [test.name for test in earlier]
        watching = {self._target.file.path: {one.line for one in faults}}
        tried = await self._lab.try_out(file, names, watching=watching, env=TERSE)
        reached = [one for one in faults if (one.path, one.line) in tried.lines_run]
        failing = await self._lab.failing_with_each(reached, file, names)
        return [one for one in faults if not failing.get(one)]

    def has_run(self, faults: Sequence[Mutant]) -> list[Mutant]:
        """Return the faults whose lines the new tests have run."""
        return [fault for fault in faults if (fault.path, fault.line) in self._lines_run]

    async def catchers(
        self, tests: Sequence[NewTest], faults: Sequence[Mutant], earlier: Sequence[NewTest]
    ) -> list[Catcher]:
        """Plant each fault that the tests reach, and choose the fewest tests that catch all that they can."""
        reached = self.has_run(faults) if tests else []
        # A test for another function may have taken one of these names meanwhile, and results go by name.
        taken = {test.name for test in tests}
        earlier = [one.renamed(f"{one.name}_earlier") if one.name in taken else one for one in earlier]
        file, names = self._home.with_tests([*earlier, *tests]), [test.name for test in (*earlier, *tests)]
        failing = await self._lab.failing_with_each(reached, file, names)
        open_faults = [fault for fault in reached if failing[fault].isdisjoint(test.name for test in earlier)]
        self.caught_earlier.update(set(reached).difference(open_faults))
        caught = {test.name: [one for one in open_faults if test.name in failing[one]] for test in tests}
        # A made-up call is less lifelike, so it may add to what was written, but not take its place.
        spoken_for = {one.faults[0] for one in _fewest([test for test in tests if not test.is_made_up], caught)}
        return _fewest([one for one in tests if not one.is_made_up or spoken_for.isdisjoint(caught[one.name])], caught)

    @property
    def _root(self) -> str:
        return str(self._lab.tests.area.root)

    def _suspect(self, sign: Sign, code: str, said: str) -> None:
        """What went wrong before any of the function had run is no sign of a bug in it."""
        if sign is Sign.DOCS or self._lines_run:
            self._report(sign, code, said)

    def _suspect_a_crash(self, code: str, said: str, weaker_sign: Sign | None = None) -> None:
        """A crash speaks for itself if it is no refusal, and the arguments are known to be fair."""
        error = re.search(r"\w*(Error|Exception)\b|panic", said)
        is_refusal = error and raises_on_purpose(self._target, error[0])
        sign = Sign.CRASH if self._composer.is_sensible(code) else weaker_sign
        if sign and not is_refusal and not self._home.style.misuse.search(said):
            self._suspect(sign, code, said)

    async def _results(self, tests: Sequence[NewTest], env: Mapping[str, str] | None = None) -> Mapping[str, Result]:
        """Run some tests on the base. If one keeps the file from loading, run the others without it."""
        if not tests:
            return {}
        path, own, impure = self._target.file.path, self._target.faults.lines, await self._lab.impure_lines()
        watching = {**impure, path: sorted({*own, *impure.get(path, ())})}
        tried = await self._lab.try_out(
            self._home.with_tests(tests), [one.name for one in tests], watching=watching, env=env
        )
        if not tried.trouble:
            self._lines_run.update((its, line) for its, line in tried.lines_run if its == path and line in own)
            self._has_run_impure_lines |= any(line in impure.get(its, ()) for its, line in tried.lines_run)
            return tried.results
        if culprits := tests if len(tests) == 1 else self._blamed(tests, tried):
            self.complaints.append(one_line(" ".join(self._home.file.language.cases.complaint(tried.trouble)), 400))
            return await self._results([test for test in tests if test not in culprits], env)
        middle = len(tests) // 2
        return {**await self._results(tests[:middle], env), **await self._results(tests[middle:], env)}

    def _blamed(self, tests: Sequence[NewTest], tried: Tried) -> list[NewTest]:
        file = self._home.with_tests(tests)
        places = file.language.cases.places(tried.trouble)
        rows = [line - 1 for path, line in places if path.rpartition("/")[2] == file.path.rpartition("/")[2]]
        spans = {
            one.name: range(one.node.start_point.row, one.node.end_point.row + 1) for one in additions.declared_in(file)
        }
        return [test for test in tests if any(row in spans.get(test.name, ()) for row in rows)]


def _is_only_rounded(test: str, failure: str) -> bool:
    """Return whether a test expected a float to three places or more, and got just that with all its digits."""
    written = set(_ESTIMATE.findall(test))
    return any(
        abs(float(expected) - float(actual)) < 10 ** -len(expected.partition(".")[2])
        for expected in written.intersection(_ESTIMATE.findall(failure))
        for actual in set(_FULL_FLOAT.findall(failure)) - written
    )


def _is_dull(call: Call, outcome: Outcome) -> bool:
    return any(
        value in str(call) or not re.search(r"[1-9]|[^\W\d]", value.partition("(")[2] or value)
        for value in outcome.values[:1]
    )


def _outcome_in(result: Result | None) -> Outcome | None:
    if result and (found := re.search(rf"{RECORDED}((?:[0-9a-f]{{2}})+)", result.text)):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(bytes.fromhex(found[1]), type=Outcome)
    return None


def _fewest(tests: Sequence[NewTest], caught: Mapping[str, Sequence[Mutant]]) -> list[Catcher]:
    """Drop each test whose faults the others catch too, the recorded first, then those that catch least."""

    def merit(test: NewTest) -> tuple[int, ...]:
        return not test.is_recorded, len(caught[test.name]), not test.is_dull, not test.is_made_up, -len(test.code)

    kept = sorted(tests, key=merit)

    def its_own(test: NewTest) -> list[Mutant]:
        others = {fault for other in kept if other is not test for fault in caught[other.name]}
        return [fault for fault in caught[test.name] if fault not in others]

    for test in list(kept):
        if not its_own(test):
            kept.remove(test)
    return [Catcher(test, tuple(dict.fromkeys([*its_own(test), *caught[test.name]]))) for test in tests if test in kept]
