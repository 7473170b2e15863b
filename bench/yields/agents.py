"""Aider and mini-swe-agent, set up as well as we know how for a small model.

Each try is in a folder that holds one task, and is told the faulty file and the failure. The shortest files go first.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from shlex import quote
from time import monotonic

import yaml

from bench.environments import installed
from bench.yields.confined import URL_INSIDE, confined
from bench.yields.tasks import Files, Task, command_for
from bench.yields.trial import Model, Repairs, Trial, until_time_is_up
from tests.support.world import write

AIDER, MINI = "aider-chat==0.86.2", "mini-swe-agent==2.4.6"
SHORT_FILE = 4000
"""Characters of a file that a small model can write whole."""
_LONGEST_TRY = 120
_MAX_TOKENS = 500
TESTS = command_for("test_it")
ENV = {
    "LANG": "C.UTF-8",
    "OPENAI_API_BASE": URL_INSIDE,
    "OPENAI_API_KEY": "none",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MSWEA_CONFIGURED": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",
}
# A small model copies the examples of the agent's own prompts, and takes most of a minute to read them on a CPU.
_MINI_FOR_A_SMALL_MODEL = {
    "system_template": "You mend code from a shell. Reply with exactly one ```bash block.",
    "instance_template": "{{task}}\n\nReply with one ```bash block that saves the corrected file, "
    "as in: cat > PATH <<'EOF'. For a long file, use sed.",
}
SetUp = Callable[[Task, Model, Path], Sequence[str | Path]]
"""Writes an agent's settings into a home folder, and gives its command."""


def by_agent(set_up: SetUp, trial: Trial) -> Repairs:
    def attempt(task: Task, deadline: float) -> Files | None:
        folder = Path(tempfile.mkdtemp(prefix=f"{task.name}-", dir=trial.folder))
        write(folder, {**task.sources, "test_it.py": task.tests})
        (home := folder / ".home").mkdir()
        command = confined(folder, set_up(task, trial.model, home), trial.meter)
        env, changed = {**ENV, "HOME": str(home), "PATH": f"/usr/bin:/bin:{os.environ['PATH']}"}, None
        give_up = min(deadline, monotonic() + _LONGEST_TRY)
        with (
            (home / "log").open("w") as log,
            subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as agent,
        ):
            # It is stopped as soon as the tests pass, whether or not it knows.
            seen, has_ended = task.wrong, False
            while not (changed or has_ended):
                has_ended = _ends_soon(agent) or monotonic() > give_up
                if (path := folder / task.path).is_file() and (now := path.read_text(errors="replace")) != seen:
                    seen, changed = now, None if task.failure({task.path: now}) else {task.path: now}
            agent.kill()
        return changed

    return until_time_is_up(trial, sorted(trial.tasks, key=lambda task: len(task.wrong)), attempt)


def _ends_soon(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(0.25)
    except subprocess.TimeoutExpired:
        return False
    return True


def _request(task: Task) -> str:
    return (
        f"{task.path} has a bug in one line. Mend it, and leave the tests alone. This test fails:\n{task.failure({})}"
    )


def aider(task: Task, model: Model, home: Path, runs_tests: bool = True) -> Sequence[str | Path]:
    """If it runs no tests, a try is one reply. That suits a model that learns nothing from them."""
    name, edit_format = f"openai/{model.name}", "whole" if len(task.wrong) < SHORT_FILE else "diff"
    settings = {"name": name, "edit_format": edit_format, "use_temperature": 0.7, "examples_as_sys_msg": True}
    write(
        home, {".aider.model.settings.yml": yaml.safe_dump([{**settings, "extra_params": {"max_tokens": _MAX_TOKENS}}])}
    )
    tests = f"cd {quote(str(home.parent))}; {TESTS}"  # Aider would run them beside the file.
    switched_off = "git stream pretty fancy-input analytics check-update show-model-warnings show-release-notes"
    switched_off += " suggest-shell-commands detect-urls auto-lint"
    return [
        installed(AIDER) / "aider",
        *(f"--no-{name}" for name in switched_off.split()),
        *("--model", name, "--yes-always", "--map-tokens", "0", "--test-cmd", tests),
        "--auto-test" if runs_tests else "--no-auto-test",
        *("--message", _request(task), task.path),
    ]


def mini(task: Task, model: Model, home: Path) -> Sequence[str | Path]:
    shown = f"\n\nThe file is:\n{task.wrong}" if len(task.wrong) < SHORT_FILE else ""
    steps = 20 if model.has_tool_calls else 3
    return mini_on(f"{_request(task)}{shown}\nRun the tests with: {TESTS}", model, home, steps)


def mini_on(task: str, model: Model, home: Path, steps: int, max_tokens: int = _MAX_TOKENS) -> Sequence[str | Path]:
    reading = {} if model.has_tool_calls else {"action_regex": r"```(?:mswea_bash_command|bash|sh)\s*\n(.*?)\n```"}
    agent = {"step_limit": steps, **({} if model.has_tool_calls else _MINI_FOR_A_SMALL_MODEL)}
    sampling = {"max_tokens": max_tokens, "temperature": 0.7}
    write(home, {"own.yaml": yaml.safe_dump({"agent": agent, "model": {**reading, "model_kwargs": sampling}})})
    config, kind = ("mini.yaml", "litellm") if model.has_tool_calls else ("mini_textbased.yaml", "litellm_textbased")
    return [
        installed(MINI) / "mini",
        *("--yolo", "--exit-immediately", "--model", f"openai/{model.name}", "--model-class", kind),
        *("--config", config, "--config", home / "own.yaml", "--task", task),
    ]
