"""A gate's known-good and known-bad samples: its folders, accepted outputs, and the repo's recent commits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs
from msgspec.structs import replace

from harness.checks.subject import Subject
from harness.declaration.lane import Gate, GatedLane, ModelLane, Scope
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work, shown
from harness.gates.judge import Judge
from harness.host.git import GitError
from harness.host.private_repo import PLAIN_FILE, PrivateRepo, Put, as_puts
from harness.ledger import proposals
from harness.ledger.events import ProposedItem
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.fence import Diff, FileChange
from harness.policy.goals import KeepGreen
from harness.policy.states import GateStatus, ProposalState
from harness.proposals import saved

KINDS = ("good", "bad")
_ACCEPTED = 20
_COMMITS_TRIED = 20


class Sample(Struct, frozen=True):
    name: str
    is_good: bool
    work: Work
    patch: bytes | None = None
    base_files: Mapping[str, File] = {}
    """The gate's own small project, `base/`, for a patch that is written against it and not the lane's repo."""
    head: str | None = None
    commit: str | None = None
    files: Sequence[FileChange] = ()
    packs: Sequence[Path] = ()

    async def candidate(self, area: WorkArea) -> Candidate:
        private, subject = area.private, self.work.subject
        head = self.head if self.head and await private.has(self.head) else area.base.commit
        for pack in self.packs:
            await private.receive(pack.read_bytes())
        work, lane = self.work, area.lane
        if isinstance(lane, ModelLane) and lane.each and not work.item.text:
            # A backlog's repo may be red, so a sample there is judged as one of its items would be.
            work = work._replace(item=structs.replace(work.item, goal=KeepGreen()))
        if self.base_files and self.patch:
            puts = [
                Put(name, "100755" if file.executable else PLAIN_FILE, file.data)
                for name, file in self.base_files.items()
            ]
            own = await private.commit(await private.tree_with(await private.empty_commit(), puts), (), "Sample")
            if await self._applies(private, own):
                head, work = own, self.work
        if self.commit:
            tree = await private.tree_of(self.commit)
        elif self.patch is not None:
            tree = await private.apply(head, self.patch) if self.patch.strip() else head
        else:
            puts = as_puts(self.files) or [Put(subject.output_name, PLAIN_FILE, subject.output)]
            tree = await private.tree_with(head, puts)
        return Candidate(head, Diff(head) if tree == head else await private.diff(head, tree), [work])

    async def _applies(self, private: PrivateRepo, commit: str) -> bool:
        try:
            await private.apply(commit, self.patch or b"")
        except GitError:
            return False
        return True


def from_folders(gate: Gate, context: Mapping[str, bytes]) -> Iterator[Sample]:
    cases: defaultdict[str, dict[str, File]] = defaultdict(dict)
    for path, file in gate.files.items():
        kind, *rest = path.split("/", 2)
        if kind in KINDS and len(rest) == 2:
            cases[f"{kind}/{rest[0]}"][rest[1]] = file
    base = {path.removeprefix("base/"): file for path, file in gate.files.items() if path.startswith("base/")}
    for name, case in sorted(cases.items()):
        output, source = (
            next((file for file in case if file.partition(".")[0] == side), None) for side in ("output", "input")
        )
        if not output and "change.patch" not in case:
            raise HarnessError(f"the sample gates/{gate.name}/{name} holds neither output.* nor change.patch. Add one.")
        subject = Subject(
            case[output].data if output else b"",
            output or "output.txt",
            case[source].data if source else b"",
            source or "input.txt",
        )

        work = Work(ProposedItem(source or name, "", "", ""), replace(subject, context=context))
        patch = case["change.patch"].data if "change.patch" in case else None
        yield Sample(name, name.startswith("good/"), work, patch, base)


async def from_accepted(ledger: Ledger, gate: Gate, lanes: Sequence[GatedLane], area: WorkArea) -> list[Sample]:
    samples = []
    for lane in lanes:
        context = await area.read(lane.context if isinstance(lane, ModelLane) else ())
        for proposal in proposals.landed(ledger, lane.name, 5 * _ACCEPTED):
            # A command can be tried on a change only in the repo that it was made for.
            in_its_repo = is_change(proposal) and bool(gate.command)
            if not saved.has_evidence(ledger, proposal) or (in_its_repo and proposal.content.repo != area.repo_name):
                continue
            for item in _known_good(proposal, gate)[-_ACCEPTED:]:
                work = shown(lane, item, *saved.sides(ledger, proposal, item), context)
                sample = Sample(f"accepted/{proposal.id} {item.id}", True, work)
                if in_its_repo:
                    files = [proposal.files[path] for path in proposal.parts_of_item(item)]
                    sample = replace(
                        sample, head=proposal.content.base, files=files, packs=saved.packs(ledger, proposal)
                    )
                samples.append(sample)
    return samples[-_ACCEPTED:]


def _known_good(proposal: AnyProposal, gate: Gate) -> list[ProposedItem]:
    """The items that were accepted whole, and not over this gate's word."""

    def is_good(part: str) -> bool:
        fate = proposal.fates[part]
        return fate.state is ProposalState.ACCEPTED and gate.name not in fate.decision.overruled

    return [item for item in proposal.content.items if all(map(is_good, proposal.parts_of_item(item)))]


def _without_an_item(name: str, head: str, commit: str) -> Sample:
    return Sample(name, True, Work(ProposedItem(name, "", "", ""), Subject(b"")), head=head, commit=commit)


async def looks_only_at_the_tree(gate: Gate, area: WorkArea, judge: Judge) -> bool:
    """Such as a test suite. A command that does not say so is tried on the base, to see if it opens an item's files."""
    if not gate.command or gate.scope is not Scope.BOTH:
        return bool(gate.command) and gate.scope is Scope.TREE
    base = await _without_an_item("base", area.base.commit, area.base.commit).candidate(area)
    verdict = await judge.verdict(gate, base)
    return verdict.status is not GateStatus.FAIL


async def from_commits(gate: Gate, area: WorkArea, judge: Judge, how_many: int) -> list[Sample]:
    """A commit that the gate fails may well have broken the tests, so it is known to be neither good nor bad."""
    options = ("--first-parent", "--parents", f"--max-count={_COMMITS_TRIED}")
    listing = await area.private.git.text("rev-list", *options, area.base.commit)
    tried: defaultdict[GateStatus, list[Sample]] = defaultdict(list)
    for commit, *parents in (line.split() for line in listing.split("\n") if line):
        sample = _without_an_item(f"commit/{commit[:10]}", [*parents, commit][0], commit)
        tried[(await judge.verdict(gate, await sample.candidate(area))).status].append(sample)
        if how_many in (len(tried[GateStatus.PASS]), len(tried[GateStatus.ERROR])):
            break
    # An old commit may have had no tests yet. Errors are worth showing only if nothing else came of it.
    return tried[GateStatus.PASS] or tried[GateStatus.ERROR]
