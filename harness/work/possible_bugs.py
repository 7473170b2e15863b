"""What looked wrong while tests were being written. It goes into a report, and never into a test."""

import textwrap
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from harness.checks.subject import Subject
from harness.code.writing.targets import Target
from harness.formats.text import clip
from harness.gates.candidate import Candidate, Work
from harness.ledger import proposals
from harness.ledger.events import ProposedItem, Report
from harness.policy.digest import digest
from harness.policy.goals import Catch, KeepGreen
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.work.site import Site

_MOST = 10


class Sign(Enum):
    """From the most telling to the least."""

    DOCS = "does not do what its docs show"
    CRASH = "crashes"
    EXPECTATION = "does not do what the model expected of it"


class PossibleBug(NamedTuple):
    id: str
    version: str
    place: str
    sign: Sign
    code: str
    outcome: str

    def as_work(self) -> Work:
        title = f"{self.id} {self.sign.value}"
        blocks = (textwrap.indent(clip(text.strip(), 1200), "    ") for text in (self.code, self.outcome))
        text = "`{}`, at {}, {}. This shows it:\n\n{}\n\nWhat came of it:\n\n{}\n".format(
            self.id.partition("::")[2], self.place, self.sign.value, *blocks
        )
        item = ProposedItem(
            self.id, self.version, "", "", title=title, files=(self.id.partition("::")[0],), goal=KeepGreen()
        )
        return Work(item, Subject(text.encode(errors="replace")))


def pinned_by(candidate: Candidate, found: Iterable[PossibleBug]) -> str | None:
    """Return a function that contradicts its docs, and whose result has gone into a recorded test of its caller."""
    relied_on = _relied_on(candidate)
    return next((bug.id for bug in found if bug.sign is Sign.DOCS and bug.id in relied_on), None)


def bearing_on(item: WorkItem, candidate: Candidate, found: Iterable[PossibleBug]) -> list[PossibleBug]:
    """Return the possible bugs of the item's own function, and of those whose results its tests hold."""
    functions = {item.id, *_relied_on(candidate)}
    return [bug for bug in found if bug.id in functions]


def _relied_on(candidate: Candidate) -> set[str]:
    return {one for goal in candidate.goals if isinstance(goal, Catch) for one in goal.relies_on}


def _reported(site: Site) -> dict[tuple[str, str], tuple[str, ProposalState]]:
    return {
        (item.id, item.version): (proposal.id, proposal.fate_of(item).state)
        for proposal in proposals.landed(site.ledger, site.lane.name)
        if isinstance(proposal.content, Report) and proposal.content.repo == site.area.repo_name
        for item in proposal.content.items
    }


def open_ones(site: Site, targets: Iterable[Target]) -> dict[str, str]:
    """Return the report of each function that has not changed since, and that the person has not cleared."""
    standing = (ProposalState.PENDING, ProposalState.ACCEPTED)
    reports = {key: proposal for key, (proposal, state) in _reported(site).items() if state in standing}
    ids = {its_id for its_id, _ in reports}
    found = {one.id: reports.get((one.id, digest(one.meaning))) for one in targets if one.id in ids}
    return {its_id: proposal for its_id, proposal in found.items() if proposal}


def worth_reporting(site: Site, found: Iterable[PossibleBug]) -> list[Work]:
    """Return the most telling sign for each function that has not been reported before, for a few functions."""
    reported, best = _reported(site), dict[str, PossibleBug]()
    for bug in sorted(found, key=lambda bug: list(Sign).index(bug.sign)):
        if (bug.id, bug.version) not in reported:
            best.setdefault(bug.id, bug)
    return [bug.as_work() for bug in list(best.values())[:_MOST]]
