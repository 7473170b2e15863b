"""The files that keep an item's last input, output and patch beside the transcript."""

import json

import msgspec

from harness.gates.candidate import Candidate
from harness.host.state import short_hash
from harness.ledger.journal import Journal
from harness.policy.goals import Goal
from harness.policy.items import WHOLE_REPO

LAST_PATCH = "change.patch"
_WHOLE_REPOS = {"input": "input.txt", "output": "output.txt", "patch": LAST_PATCH, "facts": "facts.json"}


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a gate is told of a candidate, besides its input, output and patch."""

    item: str = ""
    goal: Goal | None = None
    base: str = ""
    input_name: str = ""
    output_name: str = ""
    known_tags: tuple[str, ...] = ()


def name(repo: str | None, item_id: str, side: str) -> str:
    return _WHOLE_REPOS[side] if item_id == WHOLE_REPO else f"{stem(repo, item_id)}.{side}"


def stem(repo: str | None, item_id: str) -> str:
    return short_hash(f"{repo}\n{item_id}")


def keep(journal: Journal, repo: str | None, candidate: Candidate) -> None:
    """Keep all that is needed to judge an item's candidate again, so that it can become a gate's sample."""
    [(item, subject)] = candidate.works
    facts = Facts(item.id, item.goal, candidate.head, subject.input_name, subject.output_name, item.known_tags)
    keep_sides(journal, repo, item.id, subject.input, subject.output)
    journal.keep(name(repo, item.id, "patch"), candidate.diff.patch)
    journal.keep(name(repo, item.id, "facts"), json.dumps(msgspec.to_builtins(facts)).encode())


def keep_sides(journal: Journal, repo: str | None, item_id: str, source: bytes, output: bytes) -> None:
    journal.keep(name(repo, item_id, "input"), source)
    journal.keep(name(repo, item_id, "output"), output)


def keep_patch(journal: Journal, repo: str | None, item_id: str, patch: bytes) -> None:
    for its_name in {name(repo, item_id, "patch"), LAST_PATCH}:
        journal.keep(its_name, patch)
