"""Put work in the queue, as a new proposal or as a revision of one. The intent is recorded before git is touched."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import asdict, replace

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError
from harness.formats import filled_form, patch
from harness.formats.text import clip, count, lossy, one_line, some
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.verdict import Passed, Verdict
from harness.host import files, locks
from harness.host.private_repo import as_puts
from harness.host.repo import BRANCH_PREFIX
from harness.host.secrets import Vault
from harness.host.state import new_id
from harness.ledger import proposals
from harness.ledger.events import Change, Content, Decision, Evidence, Note, ProposedItem, Report, Revised
from harness.ledger.proposal import Proposal, is_change, parts_of
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy import entries
from harness.policy.digest import digest, recipe_digest
from harness.policy.fence import Diff
from harness.policy.goals import Mend
from harness.policy.states import Decider, ProposalState, Topic
from harness.proposals import branch, reports, saved
from harness.proposals.reconcile import file_report, locked_queue

_MAX_SUMMARY = 8000
_MAX_VERDICT = 2000


class Overtaken(HarnessError):
    """The proposal has changed since it was read."""


def digest_of(candidate: Candidate) -> str:
    """Return a digest that is equal for the same work, wherever in its files that has moved to."""
    return digest(patch.essence(candidate.diff.patch) or _report_text(candidate).strip().encode())


def find_duplicate(
    ledger: Ledger, lane: str, its_digest: str, repo: str | None = None, branch: str | None = None
) -> AnyProposal | None:
    """Return a pending or refused proposal with this digest, or one whose refused part has it."""
    for other in proposals.mentioning(ledger, lane, its_digest):
        refusals = [fate for fate in other.fates.values() if fate.is_refusal]
        is_same = any(revision.content.digest == its_digest for revision in other.revisions)
        still_stands = other.state is ProposalState.PENDING or len(refusals) == len(other.fates)
        is_the_rest = any(fate.decision.rest == its_digest for fate in refusals)
        if other.content.is_for(repo, branch) and ((is_same and still_stands) or is_the_rest):
            return other
    return None


class Proposer(Struct, frozen=True):
    """Puts the work of one lane and run on one repo into the queue."""

    ledger: Ledger
    lane: GatedLane
    area: WorkArea
    vault: Vault
    run_id: str
    model: str | None
    by_fallback: bool
    prepared: bytes | None = None
    origin: str | None = None
    found: Mapping[str, str] = {}
    """All that the source found of each item, by its id."""

    async def propose(self, passed: Passed, summary: str) -> AnyProposal:
        assert not passed.candidate.is_part
        ledger, proposal_id = self.ledger, self._fresh_id()
        common, kept = self._described(passed.candidate, passed.verdicts, summary, revision=1)
        if not self.lane.makes_changes:
            found = self.vault.mask(self.found.get(common.items[0].id, ""))
            text = saved.led_by(found, _report_text(passed.candidate))
            if found:
                kept[saved.FOUND] = found.encode()
                common = replace(common, facts=reports.start_of(found, ledger.state.inbox(proposal_id)))
            return await self._land_text(proposal_id, _report(common, text), text, kept)
        change, packs = await self._committed(common, passed.candidate, proposal_id, revision=1)
        assert self.area.repo is not None
        async with locks.held(ledger.state.lock("queue")) as lock:
            await self.area.repo.receive(packs["objects.pack"])
            proposal = self._open(proposal_id, change, kept | packs)
            await self.area.repo.holding(lock).create_branch(change.branch, change.commit)
            proposal.record(ledger, Decision({}), ProposalState.PENDING)
        return proposals.get(ledger, proposal_id)

    async def propose_note(self, note: str) -> AnyProposal:
        authorship = self._authorship(digest(note.encode()))
        content = replace(Note(**asdict(authorship)), title=one_line(note), summary=note, added=len(note.splitlines()))
        return await self._land_text(self._fresh_id(), content, note + "\n", {})

    async def propose_findings(self, works: Sequence[Work], title: str) -> AnyProposal:
        """Land a report of what the harness saw beside the lane's work. No gate has a say, and it claims none."""
        masked = [Work(item, replace(subject, output=self.vault.masked(subject.output))) for item, subject in works]
        candidate = Candidate(self.area.base.commit, Diff(self.area.base.commit), masked)
        common, kept = self._described(candidate, [], "", revision=1)
        # With no recipe, to reject it does not count against the lane. With no model, it cannot be sent back.
        common, text = replace(common, title=title, recipe="", model=None), _report_text(candidate)
        return await self._land_text(self._fresh_id(), _report(common, text), text, kept)

    async def revise(self, old: AnyProposal, passed: Passed, summary: str, absorbs: str | None) -> AnyProposal:
        """Replace all that is pending with a run's work. `absorbs` is the tip of the person's own commits."""
        return await self._replace(old, passed, summary, absorbs, None)

    async def correct(self, old: AnyProposal, passed: Passed, absorbs: str | None) -> AnyProposal:
        """Replace all that is pending with the person's edit."""
        return await self._replace(old, passed, old.content.summary, absorbs, Decider.PERSON)

    async def _replace(
        self, old: AnyProposal, passed: Passed, summary: str, absorbs: str | None, by: Decider | None
    ) -> AnyProposal:
        ledger, candidate, revision = self.ledger, passed.candidate, len(old.revisions) + 1
        common, kept = self._described(candidate, passed.verdicts, summary, revision)
        common = replace(common, judged_whole=not passed.overruled, origin=old.content.origin)
        if by is Decider.PERSON:
            common = replace(common, recipe=old.content.recipe)
        held = {item.id for item in old.content.items if item.is_held}
        fresh = {item.id: replace(item, is_held=item.id in held) for item in common.items}
        for item in (item for item in old.content.items if item.id in fresh and fresh[item.id].entries):
            now = entries.Listed(item.id, kept[f"{fresh[item.id].evidence}.output"]).entries
            labels = entries.labels(item.id, now, reports.labelled(ledger, old, item), by is Decider.PERSON)
            fresh[item.id] = replace(fresh[item.id], entries=labels)
        items = [fresh.get(item.id, item) for item in old.content.items]
        common = replace(common, items=items, title=common.title if len(items) == 1 or candidate.adds_tests else "")
        content: Change | Report
        if is_change(old):
            content, packs = await self._committed(common, candidate, old.id, revision, absorbs)
            left_out = old.files.keys() - candidate.diff.paths
            gone = left_out.intersection(old.parts(ProposalState.PENDING))
            decided = sorted(left_out - gone)
            parts, earlier = parts_of(content), saved.patches(ledger, old)
            items = [item for item in content.items if item.output not in gone]
            content = replace(content, items=items, files=[*content.files, *(old.files[path] for path in decided)])
            kept[f"{saved.prefix(revision)}change.patch"] += b"".join(earlier[path] for path in decided)
            kept |= packs
            since = await self._patch_since(old, candidate)
        else:
            before = {item.id: saved.sides(ledger, old, item)[1] for item in old.content.items}
            after = before | {work.item.id: work.subject.output for work in candidate.works}
            text = saved.led_by(saved.found(ledger, old), saved.as_report(after))
            content = _report(replace(common, facts=common.facts or old.content.facts), text)
            decided = sorted(old.fates.keys() - old.parts(ProposalState.PENDING))
            parts = [part for part in parts_of(content) if part not in decided]
            since = "".join(saved.text_patch(one_line(p), lossy(before[p]), lossy(after[p])) for p in fresh).encode()
        kept[saved.since_name(revision)] = self.vault.masked(since)
        async with locked_queue(ledger) as lock:
            if proposals.get(ledger, old.id).seq != old.seq:
                raise Overtaken(f"{old.id} has changed meanwhile, so this revision of it was dropped.")
            files.save_new(ledger.state.proposal(old.id), kept)
            old.record(ledger, Revised(content, by, parts, absorbs, passed.overruled), run=self.run_id)
            new = proposals.get(ledger, old.id)
            if is_change(new) and (repo := self.area.repo):
                await branch.keep_in_step(
                    ledger, repo.holding(lock), new, (await repo.branches()).get(new.content.branch)
                )
            else:
                file_report(ledger, new)
        return new

    async def _patch_since(self, old: Proposal[Change], candidate: Candidate) -> bytes:
        """Return what the new revision changes of the old. Both are put on today's base, so its commits stay out."""
        private, head = self.area.private, candidate.head
        pending = [old.files[path] for path in old.parts(ProposalState.PENDING)]
        earlier = await private.replay(pending, old.content.base, head)
        tree = await private.tree_with(head, as_puts(pending)) if earlier.conflicts else earlier.tree
        return (await private.diff(tree, candidate.tree)).patch

    def _authorship(self, its_digest: str) -> Content:
        return Content(
            digest=its_digest,
            lane_kind=self.lane.kind,
            model=self.model,
            by_fallback=self.by_fallback,
            recipe=recipe_digest(self.lane),
            origin=self.origin,
        )

    def _described(
        self, candidate: Candidate, verdicts: Sequence[Verdict], summary: str, revision: int
    ) -> tuple[Content, dict[str, bytes]]:
        """Return what a change and a report have in common, and the files that are kept with them."""
        start, works = saved.prefix(revision), candidate.works
        items = [
            replace(work.item, evidence=f"{start}{number}", tests=_mended_by(work.item, verdicts, len(works) == 1))
            for number, work in enumerate(works)
        ]
        # An effect sends an output whole, or not at all.
        if not (self.lane.makes_changes or self.lane.effect):
            items = [
                replace(item, entries=entries.labels(item.id, entries.Listed(item.id, work.subject.output).entries))
                for item, work in zip(items, works, strict=True)
            ]
        kept = {f"{start}change.patch": self.vault.masked(candidate.diff.patch)} if candidate.diff.files else {}
        for item, one in zip(items, works, strict=True):
            kept |= {f"{item.evidence}.input": one.subject.input, f"{item.evidence}.output": one.subject.output}
        about = items[0].id if len(items) == 1 else ""
        common = replace(
            self._authorship(digest_of(candidate)),
            title=_title(candidate),
            summary=clip(self.vault.mask(summary), _MAX_SUMMARY) if candidate.diff.files or self.lane.form else "",
            verdicts=[
                Evidence(one.gate, about, clip(one.output, _MAX_VERDICT), one.caveats, one.comparison)
                for one in verdicts
            ],
            also_mends=sorted({file for one in verdicts for file in one.also_mended}),
            facts="" if self.lane.makes_changes else self.vault.mask(reports.facts_in(self.prepared)),
            judged_whole=True,
            items=items,
            repo=self.area.repo_name,
            in_folder=self.lane.in_folder,
            base_branch=self.area.base.branch,
            base_is_remote=self.area.base.is_remote,
            base_is_matched=self.lane.follows_branches,
            base=self.area.base.commit,
        )
        return common, kept

    async def _committed(
        self,
        common: Content,
        candidate: Candidate,
        proposal_id: str,
        revision: int,
        absorbs: str | None = None,
    ) -> tuple[Change, dict[str, bytes]]:
        private, diff, name = self.area.private, candidate.diff, self.lane.name
        its_branch = f"{BRANCH_PREFIX}{name}/{proposal_id}"
        common = replace(common, added=diff.added, removed=diff.removed)
        change = Change(**asdict(common), files=diff.files, branch=its_branch, commit="")
        gates = (verdict.gate for verdict in change.verdicts)
        message = branch.commit_message(branch.subject_for(name, diff.paths), name, self.run_id, change, gates)
        commit = await private.commit(diff.tree, filter(None, (candidate.head, absorbs)), message)
        packs = {
            f"{saved.prefix(revision)}objects.pack": await private.pack(commit, [candidate.head]),
            f"{saved.prefix(revision)}blobs.pack": await private.pack_blobs(diff.files),
        }
        return replace(change, commit=commit), packs

    def _fresh_id(self) -> str:
        while self.ledger.state_of(proposal_id := new_id("p", 7)):
            pass
        return proposal_id

    def _open(self, proposal_id: str, content: Content, kept: Mapping[str, bytes]) -> AnyProposal:
        self.ledger.append(content, proposal_id, self.lane.name, self.run_id, (Topic.PROPOSAL, ProposalState.LANDING))
        files.save_new(self.ledger.state.proposal(proposal_id), kept)
        return proposals.get(self.ledger, proposal_id)

    async def _land_text(self, proposal_id: str, content: Content, text: str, kept: Mapping[str, bytes]) -> AnyProposal:
        async with locks.held(self.ledger.state.lock("queue")):
            proposal = self._open(proposal_id, content, kept)
            files.save(self.ledger.state.inbox(proposal_id), text.encode())
            proposal.record(self.ledger, Decision({}), ProposalState.PENDING)
        return proposals.get(self.ledger, proposal_id)


def _title(candidate: Candidate) -> str:
    items = [work.item for work in candidate.works]
    if candidate.adds_tests:
        return f"Add {count(len(items), 'test')} of {some(dict.fromkeys(item.files[0] for item in items), 2)}"
    return items[0].title if len(items) == 1 else ""


def _mended_by(item: ProposedItem, verdicts: Sequence[Verdict], is_alone: bool) -> tuple[str, ...]:
    """Return the tests that a gate saw mended, and that can be credited to this item."""
    mended = dict.fromkeys(test for verdict in verdicts for test in verdict.mended)
    if isinstance(item.goal, Mend):
        return tuple(test for test in item.goal.tests if test in mended)
    return tuple(mended) if is_alone else ()


def _report_text(candidate: Candidate) -> str:
    return saved.as_report({work.item.id: work.subject.output for work in candidate.works})


def _report(common: Content, text: str) -> Report:
    title, form = common.title, filled_form.in_output(text.encode())
    if not title and form:
        title = one_line(f"A form for {form.page}")
    elif not title and len(common.items) == 1:
        title = some((label.title for label in common.items[0].entries), 1) or _title_of(text)
    report = Report(**asdict(common), is_a_form=form is not None)
    return replace(report, title=title, digest=digest(text.strip().encode()), added=len(text.splitlines()))


def _title_of(report: str) -> str:
    """Return the report's first heading, or else its first line. JSON has neither."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse(report[:_MAX_SUMMARY])
    headings = (text.content for opening, text in pairwise(tokens) if opening.type == "heading_open")
    first_line = report.strip().partition("\n")[0]
    return one_line(next(headings, "" if first_line.startswith(("{", "[", "```")) else first_line))
