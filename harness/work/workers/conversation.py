"""The tool loop."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct, field

from harness.errors import Loss, OutOfBudget
from harness.formats.text import one_line
from harness.ledger.events import ToolUsed
from harness.ledger.journal import Journal
from harness.model.messages import CutOff, Message, Overflow, Reply, Request, ToolCall, ToolSpec, Unusable, as_data
from harness.policy import tools as rules
from harness.policy.digest import digest
from harness.tools import toolbox
from harness.tools.context import Denied, Shown, ToolContext, ToolError
from harness.tools.toolbox import Tool
from harness.work.workers.protocol import Stuck

MAX_REPEATS = 5
MAX_UNUSABLE_REPLIES = 3
DROPPED = "[This old output was dropped to fit the context window. Call the tool again if you need it.]"


class Effort(Struct):
    """What a parent and its children spend and learn together, in one try."""

    ask: Callable[[Request, str], Awaitable[Reply]]
    journal: Journal
    progress: Callable[[str], None]
    most_turns: int
    label: str
    evidence: list[str]
    turns: int = 0
    repeats: Counter[str] = field(default_factory=Counter)
    edits: set[str] = set()


class Conversation:
    def __init__(
        self, effort: Effort, system: str, tools: Sequence[Tool], context: ToolContext, is_child: bool = False
    ) -> None:
        self._effort, self._tools, self._context, self._is_child = effort, tools, context, is_child
        self._label = ", ".join(filter(None, (effort.label, "helper" if is_child else "")))
        self._journal = effort.journal
        self._specs = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in tools]
        self._history = [Message("system", system)]

    async def ask(self, text: str) -> str:
        """Go on until the model replies without calling a tool."""
        self._say(text)
        while True:
            reply = await self._next_reply()
            self._history.append(reply.as_message())
            if not reply.calls:
                return reply.text
            for call in reply.calls:
                self._history.append(Message("tool", await self._use(call), answers=call.id))

    def _say(self, text: str) -> None:
        self._history.append(Message("user", self._journal.vault.mask(text)))
        self._tell("prompt", "the model is told", text)

    def _tell(self, kind: str, title: str, text: str = "") -> None:
        self._journal.tell(kind, f"{self._label}: {title}" if self._label else title, text)

    async def _next_reply(self) -> Reply:
        unusable = 0
        while True:
            if self._effort.turns >= (turns := self._effort.most_turns):
                raise OutOfBudget(
                    f"its budget of {turns} turns is spent. Raise budget.turns, or narrow the task.", Loss.TURNS
                )
            try:
                reply = await self._effort.ask(Request(self._history, self._specs), self._label)
            except Overflow:
                if not self._drop_old_output():
                    raise
            except Unusable as error:
                self._effort.turns += 1
                self._tell("error", str(error))
                if isinstance(error, CutOff) and error.is_crowded and self._drop_old_output():
                    continue
                if (unusable := unusable + 1) == MAX_UNUSABLE_REPLIES or self._effort.turns >= turns:
                    raise
                self._say(error.advice)
            else:
                self._effort.turns += 1
                return reply

    def _drop_old_output(self) -> bool:
        """The older half at once, since each edit of the history costs the server its cached prefix."""
        sizes = {n: size for n, message in enumerate(self._history) if (size := _droppable_size(message))}
        excess = sum(sizes.values()) / 2
        for n, size in sizes.items():
            if excess > 0:
                old = self._history[n]
                self._history[n] = old._replace(text=DROPPED) if old.role == "tool" else old._replace(reasoning="")
                excess -= size
        if sizes:
            self._tell("note", "old tool output and reasoning were dropped to fit the context window")
        return bool(sizes)

    async def _use(self, call: ToolCall) -> str:
        mask, arguments = self._journal.vault.mask, json.dumps(call.arguments, ensure_ascii=False)
        name = one_line(mask(call.name), 80)
        self._tell("call", f"calls {name}", arguments)
        self._effort.progress(f"{name} {one_line(mask(arguments), 100)}")
        status = "interrupted"
        try:
            result = await toolbox.use(self._tools, self._context, call.name, call.arguments)
            status, text = "ok", mask(self._framed(result))
        except ToolError as error:
            status, text = "refused" if isinstance(error, Denied) else "error", mask(f"Error: {error}")
        finally:
            brief = one_line(mask(arguments), 300)
            self._journal.record(ToolUsed(name, status, brief, self._is_child))
        self._tell("result" if status == "ok" else status, f"{name}: {status}", text)
        self._notice_loop(call, status, text)
        return text

    def _framed(self, result: Shown | str) -> str:
        if isinstance(result, str):
            return result
        self._effort.evidence.append(framed := self._journal.vault.mask(as_data(result.text, result.source)))
        return f"{framed}\n{result.note}".rstrip()

    def _notice_loop(self, call: ToolCall, status: str, result: str) -> None:
        effort, key = self._effort, digest([call.name, call.arguments, result])
        # After a new edit, running the same tests again is progress and not a loop.
        if call.name in rules.WRITING and status == "ok" and key not in effort.edits:
            effort.edits.add(key)
            effort.repeats.clear()
        effort.repeats[key] += 1
        if effort.repeats[key] >= MAX_REPEATS:
            raise Stuck(
                f"the model is in a loop: it repeated one {one_line(call.name, 60)} call five times, "
                "with the same result."
            )


def _droppable_size(message: Message) -> int:
    is_long_output = message.role == "tool" and len(message.text) > len(DROPPED)
    return len(message.text if is_long_output else message.reasoning)
