"""The tool loop."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.errors import HarnessError, OutOfBudget
from harness.formats.text import one_line
from harness.model.messages import CutOff, Message, Overflow, Reply, Request, ToolCall, ToolSpec, Unusable, as_data
from harness.policy import tools as rules
from harness.policy.digest import digest
from harness.run.job import Job
from harness.tools import toolbox
from harness.tools.desk import Denied, Desk, Shown, ToolError
from harness.tools.toolbox import Tool

MAX_REPEATS = 5
MAX_UNUSABLE_REPLIES = 3
DROPPED = "[This old output was dropped to fit the context window. Call the tool again if you need it.]"


@dataclass
class Shared:
    """What a parent and its children spend and learn together."""

    job: Job
    evidence: list[str]
    turns: int = 0
    repeats: Counter[str] = field(default_factory=Counter)
    edits: set[str] = field(default_factory=set)


class Conversation:
    def __init__(self, shared: Shared, system: str, tools: Sequence[Tool], desk: Desk, label: str = "") -> None:
        self._shared, self._tools, self._desk, self._label = shared, tools, desk, label
        self._run = shared.job.run
        self._specs = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in tools]
        self._history = [Message("system", system)]

    async def ask(self, text: str) -> str:
        """Go on until the model replies without calling a tool."""
        self._say(text)
        while True:
            reply = await self._next_reply()
            self._history.append(Message("assistant", reply.text, reply.calls))
            if not reply.calls:
                return reply.text
            for call in reply.calls:
                self._history.append(Message("tool", await self._use(call), answers=call.id))

    def _say(self, text: str) -> None:
        self._history.append(Message("user", self._run.vault.mask(text)))
        self._tell("prompt", "the model is told", text)

    def _tell(self, kind: str, title: str, text: str = "") -> None:
        self._run.journal.tell(kind, f"{self._label}: {title}" if self._label else title, text)

    async def _next_reply(self) -> Reply:
        unusable = 0
        while True:
            if self._shared.turns >= (turns := self._run.lane.budget.turns):
                raise OutOfBudget(f"its budget of {turns} turns is spent. Raise budget.turns, or narrow the task.")
            try:
                reply = await self._run.models.ask(Request(self._history, self._specs), self._label)
            except Overflow:
                if not self._drop_old_output():
                    raise
            except Unusable as error:
                self._shared.turns += 1
                self._tell("error", str(error))
                if isinstance(error, CutOff) and error.is_crowded and self._drop_old_output():
                    continue
                if (unusable := unusable + 1) == MAX_UNUSABLE_REPLIES or self._shared.turns >= turns:
                    raise
                self._say(error.advice)
            else:
                self._shared.turns += 1
                self._run.models.allowance()
                return reply

    def _drop_old_output(self) -> bool:
        """The older half at once, since each edit of the history costs the server its cached prefix."""
        sizes = {
            n: len(one.text)
            for n, one in enumerate(self._history)
            if one.role == "tool" and len(one.text) > len(DROPPED)
        }
        excess = sum(sizes.values()) / 2
        for n, size in sizes.items():
            if excess > 0:
                self._history[n] = self._history[n]._replace(text=DROPPED)
                excess -= size
        if sizes:
            self._tell("note", "old tool output was dropped to fit the context window")
        return bool(sizes)

    async def _use(self, call: ToolCall) -> str:
        mask, arguments = self._run.vault.mask, json.dumps(call.arguments, ensure_ascii=False)
        name = one_line(mask(call.name), 80)
        self._tell("call", f"calls {name}", arguments)
        self._run.options.progress(f"{name} {one_line(mask(arguments), 100)}")
        status = "interrupted"
        try:
            result = await toolbox.use(self._tools, self._desk, call.name, call.arguments)
            status, text = "ok", mask(self._framed(result))
        except ToolError as error:
            status, text = "refused" if isinstance(error, Denied) else "error", mask(f"Error: {error}")
        finally:
            brief = one_line(mask(arguments), 300)
            self._run.journal.record("tool", tool=name, status=status, arguments=brief, child=bool(self._label))
        self._tell("result" if status == "ok" else status, f"{name}: {status}", text)
        self._notice_loop(call, status, text)
        return text

    def _framed(self, result: Shown | str) -> str:
        if isinstance(result, str):
            return result
        self._shared.evidence.append(framed := self._run.vault.mask(as_data(result.text, result.source)))
        return f"{framed}\n{result.note}".rstrip()

    def _notice_loop(self, call: ToolCall, status: str, result: str) -> None:
        shared, key = self._shared, digest([call.name, call.arguments, result])
        # After a new edit, running the same tests again is progress and not a loop.
        if call.name in rules.WRITING and status == "ok" and key not in shared.edits:
            shared.edits.add(key)
            shared.repeats.clear()
        shared.repeats[key] += 1
        if shared.repeats[key] >= MAX_REPEATS:
            raise HarnessError(
                f"the model is in a loop: it repeated one {one_line(call.name, 60)} call five times, "
                "with the same result."
            )
