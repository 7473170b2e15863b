"""The sides, and for each the replies with which a model that knew the answer would mend a task."""

import shlex
import textwrap
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench.yields import agents
from bench.yields.lanes import by_lane
from bench.yields.resampling import by_script, faulty_function
from bench.yields.tasks import Task
from bench.yields.trial import Model, Repairs, Trial
from tests.support.model_server import Reply, call

Script = list[Reply | dict[str, object] | str]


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


def _as_aiders_edit(task: Task, _: Model) -> Script:
    edit = "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n".format(*_function(task))
    return [f"{task.path}\n```python\n{task.right if len(task.wrong) < agents.SHORT_FILE else edit}```"]


def _as_a_shell_command(task: Task, model: Model) -> Script:
    line = task.right.split("\n")[task.line - 1].replace("\\", "\\\\")
    command = shlex.join(["sed", "-i", f"{task.line}c\\{line}", task.path])
    return [call("bash", command=command) if model.has_tool_calls else f"```bash\n{command}\n```"]


OURS, SCRIPT = "repair-code", "script"
SIDES = {
    OURS: Side(partial(by_lane, OURS), _as_a_function),
    SCRIPT: Side(by_script, _as_a_function),
    "script-in-turn": Side(partial(by_script, samples=1), _as_a_function),
    "fix-failing-tests": Side(partial(by_lane, "fix-failing-tests"), _as_our_tool_call),
    "aider": Side(partial(agents.by_agent, agents.aider), _as_aiders_edit, agents.AIDER),
    "mini-swe-agent": Side(partial(agents.by_agent, agents.mini), _as_a_shell_command, agents.MINI),
}
