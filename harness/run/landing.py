"""What becomes of the work that the judge passed: an effect, a branch or a report."""

from dataclasses import replace

from harness.errors import Outcome
from harness.formats import patch
from harness.formats.text import clip, count, lossy
from harness.gates.judge import Passed
from harness.host.private_repo import Put
from harness.ledger import effects
from harness.ledger.proposals import Offer, Part
from harness.policy.digest import digest, recipe_digest
from harness.policy.fence import Change
from harness.policy.items import PREPARED
from harness.queue.land import land_change, land_text, twin
from harness.run import effect
from harness.run.job import Ending, Job

_MAX_SUMMARY = 8000
_MAX_VERDICT = 2000


async def conclude(job: Job) -> Ending | None:
    """None when the work left nothing to land."""
    if not job.run.options.lands:
        mode, outputs = job.run.options.mode.replace("_", " "), count(len(job.passed), "output")
        reason = f"{mode}: {outputs} passed the gates, and nothing was landed."
        return Ending(Outcome.NO_CHANGE, reason) if job.passed else None
    job.passed.sort(key=lambda pair: pair[0])
    sent = await _send_effects(job) if job.lane.effect and job.passed else None
    landed = await _land(job) if job.passed else None
    noted = await _land_notes(job)
    if job.unchanged or job.failed or job.unfinished:
        facts = {"unchanged": job.unchanged, "failed": job.failed, "unfinished": job.unfinished}
        job.journal.record("items", repo=job.repo_name, recipe=recipe_digest(job.lane), **facts)
    if job.lane.kind == "transform":
        job.journal.record("parked", count=len(job.parked), paths=job.parked[:20])
    return sent or landed or noted


async def _send_effects(job: Job) -> Ending:
    """Leaves in `job.passed` only what was sent, so that the queue shows what went out."""
    run, declared = job.run, job.lane.effect
    assert declared is not None
    before = {sending.plan["payload"] for sending in effects.confirmed(job.journal.ledger, job.lane.name)}
    waiting, job.passed = job.passed, []
    for part, passed in waiting:
        payload = passed.candidate.subject.output
        if digest(payload) in before:
            job.unchanged.append((part.path, part.blob))
            continue
        facts = {"repo": job.repo_name, "path": part.path, "blob": part.blob}
        sending = await effect.send(
            run.cleared, run.journal, run.vault, run.folder, "effect", declared.command, payload, facts
        )
        if sending.state == "unknown":
            return Ending(Outcome.UNKNOWN, f"the effect {sending.result['reason']}. {effect.how_to_settle(sending)}")
        if sending.state == "failed":
            return Ending(Outcome.FAILED, f"the effect sent nothing: it {sending.result['reason']}")
        before.add(digest(payload))
        job.passed.append((part, passed))
    if not job.passed:
        return Ending(Outcome.NO_CHANGE, "the same payload was confirmed before.")
    return Ending(Outcome.SUCCEEDED, f"{count(len(job.passed), 'effect')} confirmed.")


def _offer(job: Job, kind: str, content: bytes) -> Offer:
    models, mask = job.run.models, job.run.vault.mask
    verdicts = [
        {"gate": verdict.gate, "item": part.path, "words": clip(mask(verdict.words), _MAX_VERDICT // len(job.passed))}
        for part, passed in job.passed
        for verdict in passed.verdicts
    ]
    return Offer(
        kind=kind,
        digest=digest(content),
        summary=clip(mask(job.summary), _MAX_SUMMARY) if kind == "change" else "",
        lane_kind=job.lane.kind,
        model=models.used,
        by_fallback=models.by_fallback,
        recipe=recipe_digest(job.lane),
        verdicts=verdicts,
        parts=[part for part, _ in job.passed],
        repo=job.repo_name,
        base_branch=job.yard.base.branch,
        base=job.yard.base.commit,
    )


async def _whole_change(job: Job) -> Change:
    changes = [passed.candidate.change for _, passed in job.passed]
    if len(changes) == 1:
        return changes[0]
    private, base = job.yard.private, job.yard.base.commit
    puts = [Put(file.path, file.new_mode, file.new_blob) for change in changes for file in change.files]
    return await private.change(base, await private.tree_with(base, puts))


def _report(passed: list[tuple[Part, Passed]]) -> str:
    texts = {part.path: lossy(one.candidate.subject.output) for part, one in passed}
    if texts.keys() <= {"", PREPARED}:
        return next(iter(texts.values()))
    return "\n".join(f"## {path}\n\n{text.rstrip()}\n" for path, text in texts.items())


async def _land(job: Job) -> Ending | None:
    journal, kind = job.journal, job.lane.proposal_kind
    change = await _whole_change(job)
    if kind == "change" and not change.files:
        return None
    report = _report(job.passed) if kind == "report" else ""
    offer = _offer(job, kind, report.strip().encode() or patch.essence(change.patch))
    if other := twin(journal.ledger, job.lane.name, offer):
        state = "pending" if other.state == "pending" else "rejected"
        return Ending(Outcome.NO_CHANGE, f"the same {kind} is already {state}, in {other.id}.")
    subjects = [passed.candidate.subject for _, passed in job.passed]
    evidence = {
        f"{n}.{side}": getattr(subject, side) for n, subject in enumerate(subjects) for side in ("input", "output")
    }
    if kind == "report":
        proposal_id, size = await land_text(journal, offer, report, evidence), "a report"
    else:
        evidence["change.patch"] = job.run.vault.masked(change.patch)
        proposal_id = await land_change(journal, offer, job.yard.private, change, evidence)
        size = f"{count(len(change.files), 'file')} (+{change.added} -{change.removed})"
    journal.tell("note", f"landed as {proposal_id}")
    fallback = f", made by the fallback model {offer.model}" if offer.by_fallback else ""
    return Ending(Outcome.PROPOSED, f"{proposal_id}: {size}{fallback}.")


async def _land_notes(job: Job) -> Ending | None:
    landed = []
    for note in job.memory_notes:
        offer = replace(_offer(job, "memory", note.encode()), summary=note, repo=None, parts=[], verdicts=[])
        is_known = " ".join(note.split()) in " ".join(job.lane.memory.split())
        if not is_known and not twin(job.journal.ledger, job.lane.name, offer):
            landed.append(await land_text(job.journal, offer, note + "\n", {}))
    return Ending(Outcome.PROPOSED, f"{', '.join(landed)}: {count(len(landed), 'memory note')}.") if landed else None
