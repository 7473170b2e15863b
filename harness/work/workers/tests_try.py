"""One try at tests for a function: first its docs' examples, and then what the model writes."""

from collections.abc import Sequence
from functools import partial
from itertools import starmap

from harness.checks.subject import Subject
from harness.code.writing.additions import NewTest
from harness.code.writing.answers import Answer
from harness.code.writing.composer import Composer
from harness.code.writing.prompts import Ask
from harness.code.writing.replies import Written
from harness.errors import Loss
from harness.gates.candidate import Candidate, Work
from harness.gates.new_tests import diff_with
from harness.gates.verdict import TurnedDown
from harness.languages.style import Outcome
from harness.ledger.events import ProposedItem
from harness.policy.digest import digest
from harness.policy.goals import Catch
from harness.work.possible_bugs import PossibleBug, Sign
from harness.work.workers.protocol import Assignment, ItemResult, Produced, Try, Unchanged
from harness.work.workers.sifting import Catcher, Sifter
from harness.work.workers.tests_questions import Questions
from harness.work.workers.tests_state import ENOUGH_TESTS, Function, Night

_ALL_CAUGHT = Unchanged("the tests catch every fault that was planted in it.")
_CAUGHT_TONIGHT = Unchanged("another new test catches its faults.", is_settled=False)
_MOST_COMPLAINTS = 8
_PUT_OFF = TurnedDown("its turn", "The harness found no test of its own, so it waits for the model.", is_put_off=True)
_WELL_TESTED = TurnedDown("its turn", "The tests caught its likeliest faults, so it waits.", is_put_off=True)
_FULL = TurnedDown("its turn", "Its test file has enough new tests for one night.", is_put_off=True)
_NO_TEST = "It had no test of this function."
_NO_CATCH = "No test catches any of the faults. Choose arguments for which a fault changes the result."


class TestsTry(Try):
    def __init__(self, night: Night, function: Function | None, assignment: Assignment, number: int) -> None:
        self._night, self._function, self._assignment, self._number = night, function, assignment, number
        self._questions = Questions(night, assignment, number)
        # A weak model's turn comes after the harness has tried its own calls on every function.
        self._may_wait = not number and night.lane.budget.tries > 1 and not assignment.revising
        self._asked: Ask | None = None
        self._sees_no_effect = False

    async def attempt(self, complaint: TurnedDown | None) -> ItemResult:
        if not (function := self._function):
            return _ALL_CAUGHT
        if function.home.means_another_by(name := function.target.subject.partition(".")[0]):
            return Unchanged(f"in {function.home.path}, the name {name} stands for something else.")
        await self._withdraw(function)
        composer = Composer(function.target, function.home, partial(self._is_taken, function))
        if self._may_wait and self._night.record.is_weak and not (composer.examples or composer.inputs.made_up()):
            return _PUT_OFF
        sifter = Sifter(function.lab, function.target, function.home, composer, partial(self._suspect, function))
        if no_work := await self._narrow_faults(function, sifter):
            return no_work
        from_docs = await self._from_docs(composer, sifter)
        if Sign.DOCS in function.signs:
            return Unchanged("it does not do what its docs show, so no test holds it to that.")
        candidate = await self._chosen(function, composer, sifter, from_docs)
        if not candidate and self._has_enough(function):  # Others may have filled its file meanwhile.
            return _FULL
        if not candidate and function.faults:
            candidate = await self._best_from_the_model(function, composer, sifter, complaint)
        return Produced(candidate) if candidate else self._without_a_test(function, sifter)

    async def _narrow_faults(self, function: Function, sifter: Sifter) -> Unchanged | TurnedDown | None:
        """Keep the faults that neither the base's tests nor tonight's catch. Return why there is no work, if none."""
        if function.surviving:
            # Lines that no test runs need no trial, and are work enough for a weak model.
            function.faults = (self._night.record.is_weak and function.unreached) or function.faults
            if (surviving := await function.surviving(function.faults, self._may_wait)) is None:
                return _WELL_TESTED
            function.faults, function.surviving = surviving, None
        if not function.faults:
            return _ALL_CAUGHT
        if trouble := await self._load_trouble(function, sifter):
            return Unchanged(f"a test cannot run it: {trouble}")
        function.faults = await sifter.missed_by([*self._night.offered[function.home.path].tests], function.faults)
        return None if function.faults else _CAUGHT_TONIGHT

    async def _best_from_the_model(
        self, function: Function, composer: Composer, sifter: Sifter, complaint: TurnedDown | None
    ) -> Candidate | None:
        first = await self._from_the_model(function, composer, sifter, complaint)
        if self._asked is Ask.RESULTS and self._night.record.is_mostly_right and not function.signs:
            # It has passed its trial. The tests that it writes and names itself will read better.
            sifter.complaints.clear()
            whole = await self._from_the_model(function, composer, sifter, complaint)
            if candidate := await self._chosen(function, composer, sifter, whole):
                return candidate
        return await self._chosen(function, composer, sifter, first)

    def _without_a_test(self, function: Function, sifter: Sifter) -> Unchanged | TurnedDown:
        """Say why there is none. What is turned down gets another try."""
        is_trusted = self._night.record.is_trusted
        if not function.faults:
            return _CAUGHT_TONIGHT
        if sifter.lack:
            if not function.lab.reach.runs_any_of(path := function.target.file.path):
                self._night.load_troubles[path] = sifter.lack
            return Unchanged(f"a test cannot run it: {sifter.lack}")
        if sifter.impurity and is_trusted:  # Asked again, it would reach into the internals.
            return Unchanged(f"its test was dropped: {sifter.impurity}")
        if self._sees_no_effect:
            return Unchanged("the model finds that its faults change nothing for a caller.")
        if function.signs and is_trusted:
            return Unchanged("it may have a bug, so no test holds it to what it does.")
        if not self._asked:
            return _PUT_OFF
        complaints = list(dict.fromkeys(sifter.complaints))[:_MOST_COMPLAINTS]
        was_passed_over = self._asked is Ask.TESTS and not function.last_reply
        function.complaint = "\n".join(complaints) or (_NO_TEST if was_passed_over else _NO_CATCH)
        return TurnedDown("format", function.complaint, loss=Loss.FORMAT)

    def _has_enough(self, function: Function) -> bool:
        return len(self._night.offered[function.home.path].tests) >= ENOUGH_TESTS and not self._assignment.revising

    async def _withdraw(self, function: Function) -> None:
        """A function gets another try only if its tests were turned down. Their faults are then still to be caught."""
        async with (offered := self._night.offered[function.home.path]).lock:
            offered.tests = [test for test in offered.tests if test not in function.offered]
            function.offered = []

    async def _load_trouble(self, function: Function, sifter: Sifter) -> str:
        """Loading may read the clock, or need a package that is not installed. That is found out once for each file."""
        path, home, troubles = function.target.file.path, function.home.path, self._night.load_troubles
        async with self._night.offered[home].lock:
            if home not in troubles:
                troubles[home] = await sifter.impurity_at_load()
        if path not in troubles and not function.lab.reach.runs_any_of(path):
            troubles.setdefault(path, await sifter.load_trouble())
        return troubles[home] or troubles.get(path, "")

    async def _from_docs(self, composer: Composer, sifter: Sifter) -> list[NewTest]:
        """Return the examples that the code agrees with, as tests. They need no model."""
        if self._number or self._assignment.revising:
            return []
        return await sifter.documented(composer.examples)

    async def _from_the_model(
        self, function: Function, composer: Composer, sifter: Sifter, complaint: TurnedDown | None
    ) -> list[NewTest]:
        """Return the tests that pass on the base: those with the model's expectations, and those with recorded ones."""
        record, questions, was_disputed = self._night.record, self._questions, Sign.EXPECTATION in function.signs
        async with record.turn(self._may_wait, function.target.is_plain) as ask:
            self._asked = ask = Ask.TESTS if self._assignment.revising else ask
            answer = await questions.put(ask, function, composer, complaint) if ask else Answer("", function.target)
            written = _read(answer, composer)
            own_part = "\n\n".join(code for _, code in written.tests) if answer.others else answer.text
            function.last_reply = own_part if ask is Ask.TESTS else ""
            expecting = await sifter.passing(_with_expectations(written, composer), if_not=Sign.EXPECTATION)
            if ask is not Ask.CALLS and function.target.called_as in own_part and not sifter.lack:
                # Around a call and its result, the test is the harness's, and so is the blame if it cannot be run.
                held, disproved, broken = sifter.fates
                record.note(held, disproved + (broken if ask is Ask.TESTS else 0))
            if not (sifter.lack or self._assignment.revising):
                await record.take_control(questions.passes_control)
        self._sees_no_effect = ask is Ask.TESTS and answer.says_no_effect and not record.is_in_doubt
        if written.for_others and not (written.tests or written.checks or written.calls or self._sees_no_effect):
            # A test that goes through a caller may have been meant for this function.
            return await sifter.passing(list(starmap(composer.whole, written.for_others)), if_not=None)
        if record.only_guesses:
            bugs, was_disputed = self._night.context.possible_bugs, False
            bugs[:] = [bug for bug in bugs if bug.sign is not Sign.EXPECTATION]
        # To record what a suspect function does could be to pin its bug. A weak model's guess taints only its own call.
        if was_disputed or (ask in (Ask.TESTS, Ask.RESULTS) and Sign.EXPECTATION in function.signs):
            return expecting
        is_capable = record.is_mostly_right or self._assignment.revising or (ask is Ask.TESTS and written.tests)
        return [*expecting, *await _recorded(function, composer, sifter, written, not is_capable)]

    async def _chosen(
        self, function: Function, composer: Composer, sifter: Sifter, tests: Sequence[NewTest]
    ) -> Candidate | None:
        """Return a candidate of those tests that catch a fault which none of the file's other new tests does."""
        if not (tests := [test for test in tests if digest(composer.essence(test)) not in self._night.refused]):
            return None
        async with (offered := self._night.offered[function.home.path]).lock:
            catchers = await sifter.catchers(tests, function.faults, offered.tests)
            function.faults = [fault for fault in function.faults if fault not in sifter.caught_earlier]
            catchers = catchers[:1] if self._assignment.revising else catchers
            named = composer.named([one.test for one in catchers], [one.faults for one in catchers])
            offered.tests += named
            function.offered = named
        catchers = [one._replace(test=test) for one, test in zip(catchers, named, strict=True)]
        return await self._candidate(function, composer, catchers) if catchers else None

    def _is_taken(self, function: Function, name: str) -> bool:
        home, is_one_namespace = function.home.path, function.home.file.syntax.methods_stand_apart
        files = (its for path, its in self._night.offered.items() if path == home or is_one_namespace)
        tonight = (test.name for offered in files for test in offered.tests)
        return name in (*(one.name for one in function.home.tests), *tonight) or f" {name}(" in function.neighbours

    def _suspect(self, function: Function, sign: Sign, code: str, outcome: str) -> None:
        target = function.target
        function.signs.add(sign)
        # One test may fail for each of the private functions behind a public one. A docs' example is told of for each,
        # since that is what keeps their callers' results from being recorded.
        if (key := (target.file.path, target.entry.full_name, code)) in self._night.told and sign is not Sign.DOCS:
            return
        self._night.told.add(key)
        place = f"{target.file.path}:{target.function.lines[0]}"
        self._night.context.possible_bugs.append(
            PossibleBug(target.id, digest(target.meaning), place, sign, code, outcome)
        )

    async def _candidate(self, function: Function, composer: Composer, catchers: Sequence[Catcher]) -> Candidate:
        area, item, home, works = self._night.context.site.area, self._assignment.item, function.home, []
        for test, faults in catchers:
            its_id = (
                item.id if self._assignment.revising else "::".join(filter(None, (home.path, test.group, test.name)))
            )
            relies_on = tuple(sorted(function.target.callees)) if test.is_recorded else ()
            goal = Catch(faults, area.base.commit, test.name, test.group, test.is_recorded, relies_on)
            title = f"Test {function.target.subject} of {function.target.file.path}"
            its = ProposedItem(
                its_id,
                item.version,
                home.path,
                digest(composer.essence(test)),
                title=title,
                files=item.files,
                goal=goal,
            )
            works.append(Work(its, Subject(test.code.encode(), home.path)))
        return Candidate(
            area.base.commit,
            await diff_with(area, home.with_tests([one.test for one in catchers])),
            works,
            is_part=True,
        )


def _read(answer: Answer, composer: Composer) -> Written:
    written = composer.reader.read(answer.text)
    composer.offered_imports = written.imports
    written.for_others = [(test, code) for test, code in written.tests if not answer.is_for_it(test.name, code)]
    written.tests = [one for one in written.tests if one not in written.for_others]
    return written


async def _recorded(
    function: Function, composer: Composer, sifter: Sifter, written: Written, needs_help: bool
) -> list[NewTest]:
    """Return tests for a reply's bare calls, and for calls of the harness's own if the model `needs_help`."""
    calls = [call for call in written.calls if call.expression not in written.guesses]
    if calls and await sifter.is_run_by_a_failure(list(starmap(composer.whole, written.for_others))):
        function.signs.add(Sign.EXPECTATION)
        return []
    made_up = composer.inputs.made_up(list(map(composer.arguments_of, calls))) if needs_help else []
    recorded = await sifter.recorded(calls, [call for call in made_up if call not in written.calls])
    return await sifter.passing(recorded if sifter.has_run(function.faults) else [], if_not=None)


def _with_expectations(written: Written, composer: Composer) -> list[NewTest]:
    tests, guesses = [*starmap(composer.whole, written.tests), *map(composer.checking, written.checks)], written.guesses
    guessed = [(call, guesses[call.expression]) for call in written.calls if call.expression in guesses]
    return [*tests, *filter(None, (composer.asserting(call, Outcome((guess,))) for call, guess in guessed))]
