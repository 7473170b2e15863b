"""Find runs, and proposals of which anything was decided, by the words in their record."""

from harness.ledger import proposals, runs
from harness.ledger.proposals import AnyProposal
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy.states import Topic

_MOST_WORDS = 8
_LONGEST_WORD = 200
_MENTIONS = (
    "(subject || ' ' || lane || ' ' || state GLOB ? OR EXISTS (SELECT 1 FROM events e, json_tree(e.data) field "
    "WHERE e.subject = heads.subject {} AND field.type = 'text' AND field.atom GLOB ?))"
)
_HAS_A_DECISION = (
    "(+state NOT IN ('landing', 'dropped', 'pending') OR (+state = 'pending' AND EXISTS (SELECT 1 FROM events e "
    "WHERE e.subject = heads.subject AND json_extract(e.data, '$.by') IS NOT NULL)))"
)
# A run has thousands of details. What it is known by is in its two ends.
_SCOPES = {
    Topic.PROPOSAL: (_HAS_A_DECISION, ""),
    Topic.RUN: ("1", "AND e.seq IN (heads.first, heads.last)"),
}


def latest(ledger: Ledger, topic: Topic, text: str, skip: int, limit: int) -> list[str]:
    """The ids of those that mention every word of `text`, in any case. What ended last comes first."""
    is_listed, events = _SCOPES[topic]
    patterns = list(map(_pattern, text.replace("\0", " ").split()[:_MOST_WORDS]))
    conditions = " AND ".join([is_listed, *(_MENTIONS.format(events) for _ in patterns)])
    ordered = "SELECT * FROM heads WHERE topic = ? ORDER BY last DESC LIMIT -1"
    query = f"SELECT subject FROM ({ordered}) heads WHERE {conditions} LIMIT ? OFFSET ?"
    twice = (pattern for pattern in patterns for _ in range(2))
    return [subject for (subject,) in ledger.query(query, topic, *twice, limit, skip)]


def runs_and_proposals(ledger: Ledger, text: str) -> tuple[list[Run], list[AnyProposal]]:
    """Return the runs that mention `text` or made a proposal that does, newest first, and those proposals."""
    found = [proposals.get(ledger, one) for one in latest(ledger, Topic.PROPOSAL, text, 0, -1)]
    ids = {*latest(ledger, Topic.RUN, text, 0, -1), *(proposal.run for proposal in found)}
    return sorted((runs.get(ledger, one) for one in ids), key=lambda run: run.started_at, reverse=True), found


def _pattern(word: str) -> str:
    """SQLite's LIKE knows the cases of ASCII letters only."""

    def either_case(letter: str) -> str:
        cases = {one for one in (letter, letter.lower(), letter.upper()) if len(one) == 1}
        return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter

    return f"*{''.join(map(either_case, word[:_LONGEST_WORD]))}*"
