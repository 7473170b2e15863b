"""Gate a tree that differs from the one that the run gated."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks.subject import Subject
from harness.declaration.lane import Lane
from harness.errors import HarnessError, Refused
from harness.formats import patch
from harness.formats.text import clip
from harness.gates.chain import Candidate, GateRunner
from harness.gates.yard import Yard
from harness.host.repo import Base, Repo
from harness.host.sandbox import working_bwrap
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.workspace import Workspace


async def gate_again(
    workspace: Workspace,
    ledger: Ledger,
    folder: Path,
    repo: Repo,
    base: Base,
    proposal: Proposal,
    commit: str,
    pack: bytes,
    only: Sequence[str],
) -> None:
    lane = _gating_lane(workspace, proposal)
    vault = workspace.vault()
    bwrap = await working_bwrap() if any(gate.command for gate in lane.gates) else None
    yard = await Yard.open(folder, ledger.state, vault, lane, repo, base, bwrap)
    await yard.private.receive(pack)
    runner = GateRunner(yard)
    async for candidate in _candidates(ledger, yard, proposal, commit, only):
        for gate in lane.gates:
            verdict = await runner.verdict(gate, candidate)
            ledger.append(
                "proposal.gate", proposal.id, proposal.lane, proposal.run, gate=gate.name, status=verdict.status
            )
            if verdict.status != "pass":
                how = "fails" if verdict.status == "fail" else "had an error on"
                raise HarnessError(
                    f'the gate "{gate.name}" {how} the merged result. Nothing was changed, and {proposal.id} stays '
                    f"pending.\n{clip(vault.mask(verdict.words), 4000)}"
                )


def _gating_lane(workspace: Workspace, proposal: Proposal) -> Lane:
    advice = f"Mend the lane, or merge it yourself: git merge {proposal.offer.branch}"
    try:
        lane = workspace.cleared(proposal.lane).lane
    except Refused as error:
        raise HarnessError(f"the merged result must be gated, but the lane does not load:\n{error}\n{advice}") from None
    if not lane.gates:
        raise HarnessError(f"the merged result must be gated, but the lane has no gates now. {advice}")
    return lane


async def _candidates(
    ledger: Ledger, yard: Yard, proposal: Proposal, commit: str, only: Sequence[str]
) -> AsyncIterator[Candidate]:
    """Each part as the run showed it, but in the merged tree."""
    private, head = yard.private, yard.base.commit
    whole = await private.change(head, await private.tree_of(commit))
    for number, part in enumerate(proposal.offer.parts):
        if only and part.output and part.output not in only:
            continue
        source, output = (proposal.evidence(ledger, number, side).read_bytes() for side in ("input", "output"))
        if not part.output:
            yield Candidate(head, whole, Subject(output, input=source))
            continue
        found = await private.git.look_up([f"{head}:{part.path}", f"{commit}:{part.output}"])
        source, output = [
            (await private.read([now[0]]))[0] if now else then
            for now, then in zip(found, (source, output), strict=True)
        ]
        own = [file for file in whole.files if file.path == part.output]
        diffs = [diff for diff in patch.by_file(whole.patch) if part.output.encode() in diff.partition(b"\n")[0]]
        change = replace(whole, files=own, patch=b"".join(diffs)) if own else whole
        yield Candidate(head, change, Subject(output, part.output, source, part.path))
