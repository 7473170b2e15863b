"""Put one try's questions about a function to the model."""

from collections.abc import Sequence

from harness.code.prompts import Prompt
from harness.code.writing import prompts
from harness.code.writing.answers import Answer
from harness.code.writing.composer import Composer
from harness.code.writing.prompts import Ask, Gaps
from harness.gates import new_tests
from harness.gates.verdict import TurnedDown
from harness.model.messages import CutOff, Unusable
from harness.policy.goals import Catch
from harness.work.formats.base import Question
from harness.work.formats.code_draft import CHARACTERS_A_TOKEN, SAMPLING
from harness.work.workers import control_question
from harness.work.workers.asking import Asker
from harness.work.workers.protocol import Assignment
from harness.work.workers.tests_state import Function, Night

_MOST_ADDED_TOKENS, _LIKELY_WINDOW = 3000, 8000


class Questions:
    def __init__(self, night: Night, assignment: Assignment, number_of_try: int) -> None:
        self._night, self._assignment = night, assignment
        self._asker = Asker(night.lane, night.context, assignment, number_of_try)

    async def put(self, ask: Ask, function: Function, composer: Composer, complaint: TurnedDown | None) -> Answer:
        if ask is Ask.TESTS:
            return await self._for_tests(function, complaint.output if complaint else function.complaint)
        target, with_results = function.target, ask is Ask.RESULTS
        prompt = prompts.for_calls(target, function.home, composer.inputs, function.faults, with_results)
        return Answer(await self._reply_to(self._question(function, prompt), is_on_trial=with_results), target)

    async def passes_control(self) -> bool:
        try:
            return control_question.is_answered_by(await self._reply_to(control_question.QUESTION))
        except Unusable:
            return False

    async def _for_tests(self, function: Function, feedback: str) -> Answer:
        # Once a test has run the lines in vain, the model must see every fault.
        unreached = () if feedback else {one.line for one in function.unreached}
        half_the_window = (await self._asker.room() or _LIKELY_WINDOW) // 2

        def fit(members: Sequence[Gaps]) -> bool:
            """Functions behind one long entry have the most to share, so what counts is how much the others add."""
            first, whole = (_tokens_for(some) for some in (members[:1], members))
            return whole <= min(first + _MOST_ADDED_TOKENS, half_the_window)

        async def send(members: Sequence[Gaps]) -> str:
            return await self._reply_to(self._question(function, prompts.for_tests(members), feedback))

        gaps = Gaps(function.target, function.home, function.faults, unreached)
        may_share = self._night.record.is_trusted and not (feedback or self._assignment.revising)
        sharing = self._night.sharing
        with self._assignment.allowance.in_line():
            return await (sharing.together(gaps, send, fit) if may_share else sharing.alone(gaps, send))

    def _question(self, function: Function, prompt: Prompt, feedback: str = "") -> Question:
        lane, revising = self._night.lane, self._assignment.revising
        return Question(
            function.target.file.path,
            prompt.material,
            closing=prompt.request,
            feedback=feedback,
            last_reply=function.last_reply if feedback else "",
            sampling={key: value for key, value in SAMPLING.items() if key not in lane.sampling},
            max_tokens=None if lane.thinking else prompt.answer_size // CHARACTERS_A_TOKEN,
            earlier_answer=self._test_sent_back(revising.output) if revising else None,
        )

    async def _reply_to(self, question: Question, is_on_trial: bool = False) -> str:
        try:
            return await self._asker(question)
        except CutOff as error:
            if not error.text.strip():
                raise
            if is_on_trial:
                self._night.record.note_a_runaway()
            return error.text.rpartition("\n")[0]

    def _test_sent_back(self, output: bytes) -> str:
        item = self._assignment.item
        assert isinstance(item.goal, Catch)
        return new_tests.code_in(item.output, output, item.goal).decode()


def _tokens_for(members: Sequence[Gaps]) -> int:
    return len(prompts.for_tests(members).material) // CHARACTERS_A_TOKEN
