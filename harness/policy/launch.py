"""The launch gate: every violation of a lane, or the proof that it has none."""

from msgspec import Struct

from harness.declaration.build import build_lane
from harness.declaration.config import Config, build_config
from harness.declaration.lane import GatedLane, HostScript
from harness.declaration.sources import Document, LaneSource
from harness.policy import coherence, form_keys, site_keys
from harness.policy.boundaries import BOUNDARIES, approval, judged_keys
from harness.policy.tools import mcp_parts

_COHERENCE = (coherence.lane_faults, site_keys.faults, form_keys.faults)


class Violation(Struct, frozen=True, order=True):
    file: str
    line: int
    boundary: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.boundary}: {self.message}"


class Cleared(Struct, frozen=True):
    """A lane that may run. Only `clear` makes one, and the runner takes nothing else."""

    lane: HostScript | GatedLane
    config: Config
    source: LaneSource

    @property
    def secrets(self) -> set[str]:
        """Return the names of all the secrets that a run of the lane may use."""
        lane = self.lane
        names = [model.secret for model in lane.models]
        names += lane.secrets.values()
        if lane.effect:
            names += lane.effect.secrets.values()
        names += (self.config.mcp[server].secret for server, _ in filter(None, map(mcp_parts, lane.tools)))
        return set(filter(None, names))


def clear(source: LaneSource, *, but_for_approval: bool = False) -> Cleared | list[Violation]:
    """Clear the lane, or list its violations. `permission.decide` sets `but_for_approval`, and checks that last."""
    try:
        if violations := config_violations(source.config) + _lane_violations(source, but_for_approval):
            return violations
        config = build_config(source.config.entries)
        return Cleared(build_lane(source, config), config, source)
    except Exception as error:  # Fail closed: what cannot be judged does not run.
        return [Violation(source.document.file, 1, "declaration", f"it could not be judged: {error!r}")]


def config_violations(config: Document) -> list[Violation]:
    found = [(problem.line, problem.message) for problem in config.problems]
    found += [(config.parsed.line(*where), message) for where, message in coherence.config_faults(config)]
    return sorted(Violation(config.file, line, "declaration", message) for line, message in found)


def _lane_violations(source: LaneSource, but_for_approval: bool) -> list[Violation]:
    lane = source.document
    judged = judged_keys(lane.entries)
    found = [(problem.line, "declaration", problem.message) for problem in lane.problems if problem.key not in judged]
    if not lane.fault:
        checks = [*(("declaration", faults) for faults in _COHERENCE), *BOUNDARIES.items()]
        for boundary, faults in checks if but_for_approval else [*checks, ("reversibility", approval)]:
            found += [(lane.parsed.line(*where), boundary, message) for where, message in faults(source)]
    return sorted(Violation(lane.file, *violation) for violation in found)
