"""The sides, and for each the replies with which a model that knew the answer would mend a task."""

import re
import shlex
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from bench.yields import agents
from bench.yields.lanes import by_lane
from bench.yields.resampling import by_script, faulty_function
from bench.yields.tasks import Task
from bench.yields.trial import Model, Repairs, Trial
from tests.support.model_server import Reply, call

Script = list[object]
"""As `ModelServer.script` takes it."""
_A_TEST_FAILS = r"(FAIL|ERROR): test\w* \(test_it\."


class Side(NamedTuple):
    mend: Callable[[Trial], Repairs]
    answer: Callable[[Task, Model], Script]
    requirement: str | None = None


def _function(task: Task) -> tuple[str, str]:
    """With the fault, and without."""
    node = faulty_function(task)
    wrong, right = ("\n".join(text.split("\n")[node.lineno - 1 : node.end_lineno]) for text in (task.wrong, task.right))
    return wrong, right


def _as_a_function(task: Task, _: Model) -> Script:
    return [f"```python\n{textwrap.dedent(_function(task)[1])}\n```"]


def _as_our_tool_call(task: Task, model: Model) -> Script:
    edit = dict(zip(("path", "old", "new"), (task.path, *_function(task)), strict=True))
    if model.has_tool_calls:
        return [call("edit_file", **edit), "Done."]
    return [{"tool": "edit_file", "arguments": edit}, {"answer": "Done."}]


def _once_it_shows(pattern: str, answer: Reply | str) -> Callable[[dict[str, Any]], Reply | str]:
    """An agent is told the answer only when its own run of the tests has worked."""
    return lambda request: answer if re.search(pattern, request["messages"][-1]["content"]) else "I cannot tell."


def _as_aiders_edits(task: Task, _: Model, runs_tests: bool = True) -> Script:
    def edit(old: str, new: str) -> str:
        whole = task.wrong.replace(wrong, new)
        block = f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
        return f"{task.path}\n```python\n{whole if len(task.wrong) < agents.SHORT_FILE else block}```"

    wrong, right = _function(task)
    if not runs_tests:
        return [edit(wrong, right)]
    still_wrong = f"{wrong}  # Not yet."
    return [edit(wrong, still_wrong), _once_it_shows(_A_TEST_FAILS, edit(still_wrong, right))]


def _as_shell_commands(task: Task, model: Model) -> Script:
    def run(command: str) -> Reply | str:
        return call("bash", command=command) if model.has_tool_calls else f"```bash\n{command}\n```"

    line = task.right.split("\n")[task.line - 1].replace("\\", "\\\\")
    mend = shlex.join(["sed", "-i", f"{task.line}c\\{line}", task.path])
    return [run(agents.TESTS), _once_it_shows(_A_TEST_FAILS, run(mend))]


OURS = "repair-code"
SIDES = {
    OURS: Side(partial(by_lane, OURS), _as_a_function),
    "script": Side(by_script, _as_a_function),
    "script-in-turn": Side(partial(by_script, samples=1), _as_a_function),
    "fix-failing-tests": Side(partial(by_lane, "fix-failing-tests"), _as_our_tool_call),
    "aider": Side(partial(agents.by_agent, agents.aider), _as_aiders_edits, agents.AIDER),
    "aider-one-reply": Side(
        partial(agents.by_agent, partial(agents.aider, runs_tests=False)),
        partial(_as_aiders_edits, runs_tests=False),
        agents.AIDER,
    ),
    "mini-swe-agent": Side(partial(agents.by_agent, agents.mini), _as_shell_commands, agents.MINI),
}
