"""What there is to read of a proposal or a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import Refused
from harness.formats.text import lossy
from harness.host import files
from harness.host.git import GitError
from harness.host.repo import open_repo
from harness.ledger import effects, runs
from harness.ledger.journal import read_transcript
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.queue.reconcile import fork_point, with_change

_LIMIT = 200_000_000


class Pair(NamedTuple):
    """A transform's source beside its output."""

    source_name: str
    source: str
    output_name: str
    output: str

    @property
    def in_place(self) -> bool:
        return self.source_name == self.output_name


@dataclass(frozen=True)
class Contents:
    diff: str
    text: str
    pairs: list[Pair]
    warning: str = ""
    paths: Sequence[str] = ()
    tip: str | None = None
    """The commit that is shown."""


def _text(path: Path) -> str:
    return lossy(files.read(path, _LIMIT).data)


async def of_proposal(ledger: Ledger, proposal: Proposal) -> Contents:
    pairs = [
        Pair(
            part.path,
            _text(proposal.evidence(ledger, n, "input")),
            part.output,
            _text(proposal.evidence(ledger, n, "output")),
        )
        for n, part in enumerate(proposal.offer.parts)
        if part.path
    ]
    if proposal.offer.kind != "change":
        return Contents("", _text(ledger.state.inbox(proposal.id)), pairs)
    if edited := await _edited(ledger, proposal):
        return edited
    diff = _text(ledger.state.proposal(proposal.id) / "change.patch")
    warning = "" if diff else "Its saved copy has expired."
    return Contents(_with_utf16(diff, pairs), "", pairs, warning, proposal.paths, proposal.offer.commit)


async def _edited(ledger: Ledger, proposal: Proposal) -> Contents | None:
    """What is shown must be what `accept` would merge."""
    offer = proposal.offer
    with suppress(Refused, GitError):
        repo = await open_repo(Path(str(offer.repo)))
        tips = await repo.branches() if proposal.state in ("pending", "superseded") else {}
        if (tip := tips.get(str(offer.branch), offer.commit)) != offer.commit and tip:
            async with ledger.state.scratch() as folder:
                private = await with_change(ledger, folder, repo, proposal)
                ancestor = await fork_point(private, proposal, tips.get(offer.base_branch, offer.base), tip)
                change = await private.change(ancestor, tip)
            warning = "Its branch has changed since the gates passed it. This is the branch as it is now."
            return Contents(lossy(change.patch), "", [], warning, change.paths, tip)
    return None


def _with_utf16(diff: str, pairs: list[Pair]) -> str:
    """Git takes UTF-16 for binary."""
    for pair in pairs if "\nBinary files " in diff else ():
        for old_name, old in (
            (f"a/{pair.output_name}", pair.source if pair.in_place else ""),
            ("/dev/null", ""),
        ):
            lines = unified_diff(
                old.splitlines(), pair.output.splitlines(), old_name, f"b/{pair.output_name}", lineterm=""
            )
            diff = diff.replace(f"\nBinary files {old_name} and b/{pair.output_name} differ", "\n" + "\n".join(lines))
    return diff


def of_run(ledger: Ledger, run_id: str) -> dict[str, Any]:
    run = runs.get(ledger, run_id)
    events = [
        {"type": event.type, "at": runs.timestamp(event.at), **event.data} for event in runs.events_of(ledger, run_id)
    ]
    sendings = [
        {
            "kind": one.topic,
            "state": one.state,
            **{name: _text(ledger.state.effect(one.id) / name) for name in ("payload", "receipt")},
        }
        for one in effects.of_run(ledger, run_id)
    ]
    patch = "" if run.outcome == "proposed" else _text(ledger.state.run(run_id) / "change.patch")
    return {
        **run.document(),
        "transcript": read_transcript(ledger.state, run_id),
        "patch": patch,
        "effects": sendings,
        "events": events,
    }
