"""The script to beat: show the function, its docs and the failure; sample afresh, up to 12 times; splice; test.

It is told which function is at fault, which a lane has to find out.
"""

import ast
import re
import textwrap
from contextlib import suppress
from time import monotonic

import httpx

from bench.yields.tasks import Files, Task
from bench.yields.trial import Repairs, Trial, until_time_is_up

_SHORT_FILE = 1000
"""Characters of a file that is shown whole."""


def by_script(trial: Trial, samples: int = 12) -> Repairs:
    failures: dict[str, str] = {}

    def resample(task: Task, deadline: float) -> Files | None:
        failure = failures[task.name] = failures.get(task.name) or task.failure({})
        lines, old = task.wrong.split("\n"), faulty_function(task)
        function = textwrap.dedent("\n".join(lines[old.lineno - 1 : old.end_lineno])) + "\n"
        prompt = (
            f"This function has a bug.\n\n```python\n{task.wrong if len(task.wrong) < _SHORT_FILE else function}```\n\n"
            f"This test fails:\n{failure}\n\nReply with only the corrected function `{old.name}`."
        )
        for _ in range(samples):
            if (reply := _ask(trial, prompt, 200 + len(function) // 2, deadline)) is None:
                break
            if new := _function_in(reply, old.name):
                indented = textwrap.indent(new, " " * old.col_offset)
                changed = {task.path: "\n".join([*lines[: old.lineno - 1], indented, *lines[old.end_lineno :]])}
                if not task.failure(changed):
                    return changed
        return None

    return until_time_is_up(trial, trial.tasks, resample)


def faulty_function(task: Task) -> ast.FunctionDef:
    functions = (node for node in ast.walk(ast.parse(task.wrong)) if isinstance(node, ast.FunctionDef))
    return next(node for node in functions if node.lineno <= task.line <= node.end_lineno)


def _ask(trial: Trial, prompt: str, max_tokens: int, deadline: float) -> str | None:
    """None once the time is up."""
    request = {"model": trial.model.name, "messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens}
    request |= {"temperature": 0.8, "reasoning_effort": "none"}
    with suppress(httpx.TimeoutException):
        if (left := deadline - monotonic()) > 0:
            reply = httpx.post(f"{trial.meter.url}/chat/completions", json=request, timeout=left, trust_env=False)
            return reply.raise_for_status().json()["choices"][0]["message"]["content"] or ""
    return None


def _function_in(reply: str, name: str) -> str | None:
    for block in [*re.findall(r"(?s)```\w*\n(.*?)```", reply), reply]:
        with suppress(SyntaxError):
            for node in ast.walk(ast.parse(textwrap.dedent(block))):
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    node.decorator_list = []  # The old ones stay.
                    return ast.unparse(node)
    return None
