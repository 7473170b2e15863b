"""A lane's yield: how many items went in and came out, and where most tries were lost."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from harness.errors import Loss
from harness.ledger import proposals, runs
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy.states import ItemStatus, ProposalState

RUNS = 14
_REMEDIES: dict[str, tuple[str, str]] = {
    Loss.FENCE: ("a change outside its writes, or too large", "widen writes, or raise budget.changed_lines"),
    Loss.FORMAT: ("a reply that was not in the format", "raise budget.tries, or simplify the schema"),
    Loss.REPLY: ("a reply that was cut off or empty", "raise sampling.max_tokens, or set thinking: false"),
    Loss.WINDOW: ("a prompt too long for the window", "raise the server's context window"),
    Loss.UNCHANGED: ("a model that changed nothing", "raise budget.tries, or sharpen the prompt"),
    Loss.LOOP: ("a model that went round in circles", "use a transform, or a larger model"),
    Loss.SERVER: ("a fault of the server", "lower the model's concurrency, and read the server's log"),
    Loss.GATE_TIME: ("a gate that did not finish", "raise the gate's timeout"),
    Loss.SCRIPT: ("a script that failed", "read its output with harness show"),
    Loss.TURNS: ("too few turns", "raise budget.turns"),
    Loss.TOKENS: ("too few tokens", "raise budget.tokens"),
    Loss.SIZE: ("too much change for one night", "raise budget.changed_lines or budget.changed_bytes"),
    Loss.TIME: ("too little time", "raise budget.time"),
}


class Funnel(NamedTuple):
    """Over the lane's latest runs."""

    items: int
    tries: int
    passed: int
    accepted: int
    loss: str | None
    remedy: str | None


def of(ledger: Ledger, lane: str, newest_first: Sequence[Run]) -> Funnel:
    recent = newest_first[:RUNS]
    items = [item for run in recent for item in runs.items_of(ledger, run.id)]
    landed = [proposals.get(ledger, its_id) for its_id in {its_id for run in recent for its_id in run.proposals}]
    accepted = sum(one.fate_of(item).state is ProposalState.ACCEPTED for one in landed for item in one.content.items)
    losses = sum((Counter(item.losses) for item in items if item.losses), Counter[str]())
    loss = remedy = None
    for name, _ in losses.most_common(1):
        by_a_gate = (f"the gate {name}", f"raise budget.tries, or teach the lane with harness distill {lane}")
        loss, remedy = _REMEDIES.get(name, by_a_gate)
    passed = sum(item.status is ItemStatus.PASSED for item in items)
    return Funnel(len(items), sum(item.tries for item in items), passed, accepted, loss, remedy)
