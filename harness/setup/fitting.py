"""Fit a shipped lane to a project: its runner, its sources, its checkers and its environment."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harness.declaration.lane import is_branch_glob
from harness.formats import strict_yaml
from harness.host.sandbox import PATH as SANDBOX_PATH
from harness.languages import LANGUAGES, LINTERS
from harness.setup.checkers import find_checkers
from harness.setup.init import offered_lanes
from harness.setup.project import Survey, examine

_TESTS, _LINT = "tests", "lint"
_TOOLCHAINS = [language.toolchain for language in LANGUAGES]


class Fitted(NamedTuple):
    """A shipped lane's file, as it should be for the person's repos."""

    text: str
    advice: Sequence[str] = ()
    has_a_project: bool = False


def shipped_keys(lane: str) -> dict[str, Any]:
    return dict(strict_yaml.parse(offered_lanes()[lane].read_text()).value)


def is_for_code(lane: str) -> bool:
    return _TESTS in shipped_keys(lane).get("gates", ())


def no_known_project() -> str:
    *others, last = (toolchain.name for toolchain in _TOOLCHAINS)
    return f"No {', '.join(others)} or {last} project was found."


class Fitter:
    """It looks at the repos once for all the lanes that need the same of them."""

    def __init__(self, repos: Sequence[Path]) -> None:
        self._repos = repos
        self._seen: dict[tuple[bool, ...], tuple[Survey | None, list[str]]] = {}

    async def fit(self, lane: str) -> Fitted:
        text, keys = offered_lanes()[lane].read_text(), shipped_keys(lane)
        names_a_toolchain = any(name in keys.get("env", {}) for one in _TOOLCHAINS for name in one.variables)
        if not self._repos or not (is_for_code(lane) or names_a_toolchain):
            return Fitted(text)
        mends_findings = _LINT in keys.get("each", {}).values()
        project, checkers = await self._survey(is_branch_glob(keys.get("base", "")), is_for_code(lane), mends_findings)
        if not project:
            return Fitted(text, [f"{no_known_project()} Fit lanes/{lane}.yaml to it by hand."])
        for key, value in _changes(keys, project, checkers, mends_findings).items():
            text = with_key(text, key, value)
        advice = list(project.advice)
        if is_for_code(lane) and not project.has_tests:
            advice.append(
                "No tests were found, so " + ("only the linter judges." if mends_findings else "it cannot run yet.")
            )
        if "warnings" in keys.get("each", {}) and not project.language.deprecations:
            advice.append(
                f"{project.language.name} code raises no warnings as it runs, so this lane will have no work."
            )
        if mends_findings and not checkers:
            advice.append(f"No linter was found. Install one of {', '.join(LINTERS)}, and name it in env.LINTERS.")
        if project.install:
            advice.append(
                f"{lane} has a setup, which builds each branch's environment with `{project.install.command}`. "
                "That runs the install scripts of the packages that a branch pins, in the sandbox but with the network."
            )
        return Fitted(text, advice, has_a_project=True)

    async def _survey(self, installs: bool, is_checked: bool, needs_a_linter: bool) -> tuple[Survey | None, list[str]]:
        if (key := (installs, is_checked, needs_a_linter)) not in self._seen:
            project = await examine(self._repos, installs)
            self._seen[key] = project, await find_checkers(project, needs_a_linter) if project and is_checked else []
        return self._seen[key]


def _changes(keys: Mapping[str, Any], project: Survey, checkers: Sequence[str], mends_findings: bool) -> dict[str, Any]:
    """Return the keys whose values must differ from the shipped ones."""
    gate = project.language.toolchain.gate
    env = {**keys.get("env", {}), **project.env, "PATH": ":".join(dict.fromkeys([*project.path, SANDBOX_PATH]))}
    env.pop("LINTERS", None)
    if checkers or mends_findings:
        env["LINTERS"] = " ".join(checkers)
    changes: dict[str, Any] = {
        "gates": _gates(keys["gates"], project, bool(checkers), mends_findings),
        "env": env,
        "mounts": list(dict.fromkeys(project.mounts)),
        "setup": project.install._asdict() if project.install else [],
    }
    if "each" in keys:
        changes["each"] = {key: gate if value == _TESTS else value for key, value in keys["each"].items()}
    if "inputs" in keys:
        changes["inputs"] = project.sources(code_only=True)
    if "writes" in keys and "{files}" not in keys["writes"]:
        documents = [glob for glob in keys["writes"] if glob.endswith(".md")]
        changes["writes"] = [*documents, *project.sources(code_only=False)]
    if keys.get("goal") == "reproduce" or keys.get("keep_tests"):  # Its gate sees to it that tests are only added.
        barred = [f"!{glob}" for glob in project.language.test_globs]
        changes["writes"] = [*(glob for glob in changes["writes"] if glob not in barred), *project.language.test_globs]
    return {key: value for key, value in changes.items() if value != keys.get(key, [])}


def _gates(shipped: Sequence[str], project: Survey, has_checkers: bool, mends_findings: bool) -> list[str]:
    gates = list(shipped)
    if mends_findings:
        gates = [name for name in gates if name != _TESTS or project.has_tests]
    elif not has_checkers:
        gates = [name for name in gates if name != _LINT]
    elif _LINT not in gates:  # Most tries fail their tests, and so never wait for a type checker.
        gates.insert(gates.index(_TESTS) + 1, _LINT)
    return [project.language.toolchain.gate if name == _TESTS else name for name in gates]


def with_key(lane: str, key: str, value: Any) -> str:
    """Set one key, or with no value remove it, and keep the rest of the file with its comments."""
    flow = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 20)
    line = f"{key}: {flow}" if value else ""
    comment = "" if value else r"(#.*\n)*"  # What is said above a key goes with it.
    lane, replaced = re.subn(rf"(?m)^{comment}{key}:.*\n( .*\n)*", lambda _: line, lane)
    return lane if replaced else lane + line
