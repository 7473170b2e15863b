"""One digest, for approval, calibration and "has this lane changed"."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from harness.declaration.lane import Gate, GatedLane
from harness.declaration.sources import File, LaneSource
from harness.policy.tools import mcp_parts

_PACKAGE = Path(__file__).parent.parent
_CODE_OF_CHECKS: Mapping[str | None, tuple[str, ...]] = {
    "lint": (
        "gates/lint.py",
        "gates/checkers.py",
        "languages/*/annotations.py",
        "policy/lint_rules.py",
        "languages/*/linters.py",
    ),
    "tests_ran": (
        *(
            "gates/suite*.py",
            "gates/catching.py",
            "gates/lab.py",
            "testing/*.py",
            "policy/test_rules.py",
            "formats/test_results.py",
            "languages/runner.py",
        ),
        *("languages/*/runners.py", "languages/*/events.py", "languages/*/sandbox/*"),
        *("languages/**/planted.py", "languages/**/probes.py"),
    ),
}
"""Globs for the package's files that count in the calibration of a gate with that check and no command of its own."""


def digest(value: Any) -> str:
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=digest).encode()
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _contents(files: Mapping[str, File]) -> dict[str, str]:
    return {name: digest(file.data) for name, file in files.items()}


@cache
def _code_digest(globs: tuple[str, ...]) -> str:
    paths = (path for glob in globs for path in _PACKAGE.glob(glob) if path.is_file())
    return digest({str(path.relative_to(_PACKAGE)): path.read_bytes() for path in paths})


def gate_digest(gate: Gate) -> str:
    code = [] if gate.command or gate.check not in _CODE_OF_CHECKS else [_code_digest(_CODE_OF_CHECKS[gate.check])]
    return digest([gate.options, _contents(gate.files), *code])


def recipe_digest(lane: GatedLane) -> str:
    """Digest what shapes the lane's work. When this changes, rejected and parked items get another try."""
    return digest([*lane.recipe, lane.landing, [model.model for model in lane.models[:1]]])


def approval_terms(source: LaneSource) -> dict[str, Any]:
    """Return all that an approval covers, by name, so that `approve` can say which part changed."""
    lane, config = source.document, source.config
    terms: dict[str, Any] = {"name": source.name}
    terms |= {key: value for key, value in lane.entries.items() if key != "approved"}
    terms |= {f"file {name}": content for name, content in _contents(source.files).items()}
    terms.pop(f"file {source.memory_file}", None)
    for name, gate in source.gates.items():
        terms[f"gate {name}"] = [gate.document.entries, digest(_contents(gate.files))]
    for name in (lane.get_valid("model", "default"), lane.get_valid("fallback")):
        if lane.get_valid("kind") != "script" and (model := config.get_valid("models", {}).get(name)):
            terms[f"model {name}"] = [model["url"], model["model"]]
    for name, _ in filter(None, map(mcp_parts, lane.get_valid("tools", ()))):
        terms[f"mcp {name}"] = config.get_valid("mcp", {}).get(name, {}).get("url")
    return terms


def approval_digest(source: LaneSource) -> str:
    return digest(approval_terms(source))
