"""Whether a lane may run, and whether an effect may be sent. `decide` is the one place that says."""

from collections.abc import Callable, Mapping
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.config import Ruling
from harness.declaration.lane import Effect
from harness.declaration.sources import LaneSource
from harness.errors import Refused
from harness.policy import boundaries, launch, tools
from harness.policy.launch import Cleared
from harness.policy.origin import is_grant

EVERY_CATEGORY = "*"


class Act(Enum):
    RUN = auto()
    """Run the lane, and send its `effect`."""
    RETRACT = auto()
    DELIVER = auto()
    """Send its `on_accept`."""
    RETRACT_DELIVERY = auto()

    @property
    def needs_approval(self) -> bool:
        return self in (Act.RUN, Act.RETRACT)

    @property
    def takes_back(self) -> bool:
        return self in (Act.RETRACT, Act.RETRACT_DELIVERY)


class Permit(Struct, frozen=True):
    """Only `decide` makes one, and nothing is sent without one."""

    cleared: Cleared
    effect: Effect | None
    waits_for_accept: bool
    command_time: float


def decide(source: LaneSource, act: Act, lapse: Callable[[], str | None]) -> Permit:
    """Permit the act, or refuse it. R3 is checked first, then the wall and the grade, the rules and the approval.

    `lapse` says why the workspace's record does not bear out the approval in the lane's file, if it does not.
    """
    if not isinstance(cleared := launch.clear(source, but_for_approval=True), Cleared):
        raise _refusal(source)
    lane = cleared.lane
    effect, is_r2 = lane.effect if act.needs_approval else lane.on_accept, lane.reversibility == tools.APPROVED

    # An R2 script on the host is one large effect, with no moment at which to ask.
    acts_by_itself = is_r2 and lane.runs_on_host
    is_ruled = (effect is not None or acts_by_itself) and not act.takes_back
    name, ruling = rule_for(cleared.config.rules, effect) if is_ruled else ("", Ruling.ALLOW)
    if ruling is Ruling.DENY or (ruling is Ruling.ASK and acts_by_itself):
        raise Refused(f'your rule "{name}": {ruling}, under effects in harness.yaml, forbids what {lane.name} sends.')

    if is_r2 and act.needs_approval:
        if any(boundaries.approval(source)):
            raise _refusal(source)
        if cause := lapse():
            raise Refused(boundaries.needs_approval(lane.name, cause))
    return Permit(cleared, effect, ruling is Ruling.ASK, min(lane.budget.command_time, lane.budget.time))


def for_origin(permit: Permit, origin: str | None) -> Permit:
    """Narrow a permit to whose intent the item was. Text that came by a grant starts no effect unattended."""
    return replace(permit, waits_for_accept=True) if is_grant(origin) else permit


def require_leave_to_push(rules: Mapping[str, Ruling], branch: str) -> None:
    """A push leaves the machine as an effect does, so the rule that stops everything stops it too."""
    if rules.get(EVERY_CATEGORY) is Ruling.DENY:
        raise Refused(f'your rule "{EVERY_CATEGORY}": deny, under effects in harness.yaml, forbids a push to {branch}.')


def rule_for(rules: Mapping[str, Ruling], effect: Effect | None) -> tuple[str, Ruling]:
    """Return the rule that applies, with its name. A category's own comes first, but `"*": deny` stops everything."""
    general = rules.get(EVERY_CATEGORY, Ruling.ALLOW)
    if general is not Ruling.DENY and effect and effect.category and effect.category in rules:
        return effect.category, rules[effect.category]
    return EVERY_CATEGORY, general


def _refusal(source: LaneSource) -> Refused:
    violations = launch.clear(source)
    assert isinstance(violations, list)
    return Refused("\n".join(map(str, violations)))
