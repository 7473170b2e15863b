"""A lane's yield: how many items went in and came out, and where most tries were lost."""

from collections import Counter, defaultdict
from typing import NamedTuple

from harness.errors import Loss, Outcome
from harness.ledger import proposals, runs
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy.states import ItemStatus, ProposalState, RunState

RUNS = 14
_REMEDIES: dict[str, tuple[str, str]] = {
    Loss.FENCE: (
        "a change outside its writes, or too large",
        "widen writes, or raise budget.changed_lines or changed_bytes",
    ),
    Loss.FORMAT: ("a reply that was not in the format", "raise budget.tries, or use a larger model"),
    Loss.REPLY: ("a reply that was cut off or empty", "raise sampling.max_tokens, or set thinking: false"),
    Loss.WINDOW: ("a prompt too long for the window", "raise the server's context window"),
    Loss.UNCHANGED: ("a model that changed nothing", "raise budget.tries, or sharpen the prompt"),
    Loss.LOOP: ("a model that went round in circles", "use a transform, or a larger model"),
    Loss.SERVER: ("a fault of the server", "lower the model's concurrency, and read the server's log"),
    Loss.SITE: ("a form's page that could not be read", "check the lane's form, and that the site is up"),
    Loss.NO_DRAFT: ("a form that was not drafted", "read why with harness log"),
    Loss.GATE_TIME: ("a gate that did not finish", "raise the gate's timeout"),
    Loss.GATE_ERROR: ("an error in a gate", "check its command, and the lane's mounts and env"),
    Loss.SCRIPT: ("a script that failed", "read its output with harness show"),
    Loss.TURNS: ("too few turns", "raise budget.turns"),
    Loss.TOKENS: ("too few tokens", "raise budget.tokens"),
    Loss.SIZE: ("too much change for one night", "raise budget.changed_lines or budget.changed_bytes"),
    Loss.TIME: ("too little time", "raise budget.time"),
    Loss.NOT_LANDED: ("work that passed and did not land", "read why with harness log"),
}
_LEAVE_THEIR_WORK = (RunState.RUNNING, Outcome.STOPPED, Outcome.INTERRUPTED)
"""What has passed in such a run is still to land."""


class Funnel(NamedTuple):
    """Over the lane's latest runs that had work to do."""

    items: int
    tries: int
    passed: int
    accepted: int
    loss: str | None
    remedy: str | None


def of(ledger: Ledger, lane: str) -> Funnel:
    """An item counts once, however many runs and revisions it takes, and has passed when a proposal holds it."""
    recent = runs.that_tried_items(ledger, lane, RUNS)
    landed = {its_id: proposals.get(ledger, its_id) for run in recent for its_id in run.proposals}
    fates = [proposal.fate_of(item).state for proposal in landed.values() for item in proposal.content.items]
    tries, losses = 0, Counter[str]()
    has_landed = defaultdict[tuple[str | None, str], bool](bool)
    for run in reversed(recent):
        proposed = {item.id for its_id in run.proposals for item in landed[its_id].content.items}
        for item in runs.items_of(ledger, run.id):
            tries += item.tries
            has_passed = item.status is ItemStatus.PASSED
            has_landed[item.repo, item.id] |= item.id in proposed and has_passed
            if run.start.version == recent[0].start.version:  # An edit of the lane may have mended the older losses.
                losses.update(item.losses)
                if has_passed and item.id not in proposed and run.outcome not in _LEAVE_THEIR_WORK:
                    losses[Loss.NOT_LANDED] += 1
    loss, remedy = _commonest(losses, recent[0]) if losses else (None, None)
    items = len(fates) + list(has_landed.values()).count(False)
    return Funnel(items, tries, len(fates), fates.count(ProposalState.ACCEPTED), loss, remedy)


def _commonest(losses: Counter[str], latest: Run) -> tuple[str, str]:
    """The loss in words, and its remedy."""
    [(loss, _)] = losses.most_common(1)
    if loss in _REMEDIES:
        return _REMEDIES[loss]
    if latest.end.model is None and latest.outcome is not RunState.RUNNING:
        return f"the gate {loss}", f"read its complaint with harness show {latest.id}"
    limit = "time" if Loss.TIME in losses else "tries"
    return f"the gate {loss}", f"raise budget.{limit}, or teach the lane with harness distill {latest.lane}"
