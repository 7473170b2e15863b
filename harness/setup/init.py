"""Make a workspace, and add the lanes that ship with the harness."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harness.errors import HarnessError
from harness.formats import strict_yaml
from harness.host.sandbox import PATH as SANDBOX_PATH
from harness.languages import LANGUAGES, LINTERS
from harness.setup.checkers import find_checkers
from harness.setup.project import Survey, examine
from harness.workspace import CONFIG, FOLDERS, name_for

BUNDLED = Path(__file__).parent.parent / "bundled"
_CONFIG = """\
name: {name}
models:
  default:
    url: http://127.0.0.1:8000/v1   # `harness serve-model` starts a server here
    model: qwen
    concurrency: 4
"""
_BACKED_UP = "~/src"


def offered_lanes() -> dict[str, Path]:
    return {path.stem: path for folder in ("lanes", "examples") for path in sorted((BUNDLED / folder).glob("*.yaml"))}


class Fitted(NamedTuple):
    """A shipped lane's file, as it should be for the person's repos."""

    text: str
    advice: Sequence[str] = ()


async def fit(lane: str, repos: Sequence[Path]) -> Fitted:
    """A lane that works on code gets the project's runner, sources and toolchain."""
    text = offered_lanes()[lane].read_text()
    keys = strict_yaml.parse(text).value
    gates = keys.get("gates", [])
    toolchains = [language.toolchain for language in LANGUAGES]
    names_a_toolchain = any(name in keys.get("env", {}) for toolchain in toolchains for name in toolchain.variables)
    if not repos or not ("tests" in gates or names_a_toolchain):
        return Fitted(text)
    if not (project := await examine(repos)):
        *others, last = (toolchain.name for toolchain in toolchains)
        known = f"{', '.join(others)} or {last}"
        return Fitted(text, [f"No {known} project was found. Fit lanes/{lane}.yaml to it by hand."])
    checkers = await find_checkers(project, needs_a_linter="lint" in gates) if "tests" in gates else []
    changes = _for_project(keys, project, checkers)
    for key, value in changes.items():
        text = _with_key(text, key, value)
    advice = list(project.advice)
    if "tests" in gates and not project.has_tests:
        advice.append(
            "No tests were found, so " + ("only the linter judges." if "lint" in gates else "it cannot run yet.")
        )
    if "warnings" in keys.get("each", {}) and not project.language.deprecations:
        advice.append(f"{project.language.name} code raises no warnings as it runs, so this lane will have no work.")
    if "lint" in gates and not checkers:
        advice.append(f"No linter was found. Install one of {', '.join(LINTERS)}, and name it in env.LINTERS.")
    return Fitted(text, advice)


def _for_project(keys: Mapping[str, Any], project: Survey, checkers: Sequence[str]) -> dict[str, Any]:
    gate = project.language.toolchain.gate
    gates = [gate if name == "tests" else name for name in keys["gates"]]
    env = {**keys.get("env", {}), **project.env, "PATH": ":".join(dict.fromkeys([*project.path, SANDBOX_PATH]))}
    changes = {"gates": gates, "env": env, "mounts": list(dict.fromkeys(project.mounts))}
    if checkers or "lint" in gates:
        env["LINTERS"] = " ".join(checkers)
    if "lint" in gates:
        changes["gates"] = [name for name in gates if name != gate or project.has_tests]
    elif checkers:  # Most tries fail their tests, and so never wait for a type checker.
        gates.insert(gates.index(gate) + 1, "lint")
    if "inputs" in keys:
        changes["inputs"] = project.sources(code_only=True)
    if "writes" in keys and "{files}" not in keys["writes"]:
        documents = [glob for glob in keys["writes"] if glob.endswith(".md")]
        changes["writes"] = [*documents, *project.sources(code_only=False)]
    if keys.get("goal") == "reproduce":  # Its gate sees to it that tests are only added.
        barred = [f"!{glob}" for glob in project.language.test_globs]
        changes["writes"] = [*(glob for glob in changes["writes"] if glob not in barred), *project.language.test_globs]
    each = keys.get("each", {})
    if "tests" in each.values():
        changes["each"] = {key: gate if value == "tests" else value for key, value in each.items()}
    return {key: value for key, value in changes.items() if value != keys.get(key, [])}


def _with_key(lane: str, key: str, value: Any) -> str:
    """Set one key, or with no value remove it, and keep the rest of the file with its comments."""
    flow = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 20)
    line = f"{key}: {flow}" if value else ""
    lane, replaced = re.subn(rf"(?m)^{key}:.*\n( .*\n)*", lambda _: line, lane)
    return lane if replaced else lane + line


def initialise(root: Path, lane: str | None, repos: Sequence[Path], text: str | None = None) -> list[str]:
    """Returns what was created. `text` is the lane's file, if it is not to be as shipped."""
    if lane and list(root.glob(f"lanes/{lane}.y*ml")):
        raise HarnessError(f"{root} already has the lane {lane}. Edit it, or rename it first.")
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    created = [CONFIG] if _create(root / CONFIG, _CONFIG.format(name=json.dumps(name_for(root))).encode()) else []
    if lane:
        text = text or offered_lanes()[lane].read_text()
        for name in _needed_by(text):
            if not (root / name).exists():
                source = BUNDLED / name
                for path in [source] if source.is_file() else source.rglob("*"):
                    if path.is_file() and "__pycache__" not in path.parts:
                        _create(root / path.relative_to(BUNDLED), path.read_bytes())
                created.append(name)
        _create(root / f"lanes/{lane}.yaml", _with_repos(text, repos).encode())
        created.append(f"lanes/{lane}.yaml")
    return created


def _needed_by(lane: str) -> list[str]:
    gates = [
        name
        for gate in strict_yaml.parse(lane).value.get("gates", ())
        for name in (f"gates/{gate}.yaml", f"gates/{gate}")
    ]
    return [*gates, *dict.fromkeys(re.findall(r"scripts/[\w-]+", lane))]


def _with_repos(lane: str, repos: Sequence[Path]) -> str:
    if not repos:
        return lane
    paths = ", ".join(json.dumps(str(repo.expanduser().resolve()), ensure_ascii=False) for repo in repos)
    line = f"repo: {paths}" if len(repos) == 1 else f"repo: [{paths}]"
    lane, replaced = re.subn(r"(?m)^repo: .*", lambda _: line, lane)
    return lane if replaced else lane.replace(f"{_BACKED_UP},", f"{paths},")


def _create(path: Path, data: bytes) -> bool:
    if path.exists():
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if data.startswith(b"#!"):  # A wheel need not keep the mode.
        path.chmod(0o755)
    return True
