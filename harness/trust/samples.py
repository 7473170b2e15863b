"""A gate's known-good and known-bad samples, from its folders and from what the person has accepted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.checks.subject import Subject
from harness.declaration.lane import Gate, GatedLane
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work, shown
from harness.host.folder import Folder
from harness.host.git import GitError
from harness.host.private_repo import PLAIN_FILE, PrivateRepo, Put, as_puts
from harness.ledger import proposals
from harness.ledger.events import ProposedItem
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.fence import ABSENT, Diff
from harness.policy.goals import AllPass, Goal, usual_goal
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.trust import sample_file

KINDS = ("good", "bad")
CHANGE, BEFORE = "change.patch", "before.patch"
_ACCEPTED = 20


class Sample(Struct, frozen=True):
    """A change to judge. It is the `commit`, or else the `patch`, or else the `puts`, or else the item's output."""

    name: str
    is_good: bool
    work: Work
    head: str = ""
    """The commit that the change was made on. If the repo lacks it, the lane's base stands in."""
    before: bytes | None = None
    """A patch that creates the files which `patch` touches, as `head` had them."""
    commit: str | None = None
    patch: bytes | None = None
    puts: Sequence[Put] = ()
    packs: Sequence[Path] = ()
    replaced: Sequence[Put] = ()
    """What `head` had in place of the `puts`."""

    async def candidate(self, area: WorkArea) -> Candidate:
        private, subject = area.private, self.work.subject
        for pack in self.packs:
            await private.receive(pack.read_bytes())
        head = await self._head(area)
        if self.commit:
            tree = await private.tree_of(self.commit)
        elif self.patch is not None:
            tree = await private.apply(head, self.patch) if self.patch.strip() else head
        else:
            tree = await private.tree_with(head, self.puts or [Put(subject.output_name, PLAIN_FILE, subject.output)])
        return Candidate(head, Diff(head) if tree == head else await private.diff(head, tree), [self.work])

    async def _head(self, area: WorkArea) -> str:
        """Return the sample's own head, or else the lane's base with the touched files put back as they were."""
        private, base = area.private, area.base.commit
        name = f"{self.head}^{{commit}}"
        has_no_contents = isinstance(area.repo, Folder) and any(await area.repo.git.look_up([name]))
        if self.head and not has_no_contents and (found := (await private.git.look_up([name]))[0]):
            return found[0]
        if has_no_contents and self.replaced:
            return await private.commit(await private.tree_with(base, self.replaced), [base], "Sample")
        if self.before is None or not self.patch:
            return base
        rows = await private.git.fields("apply", "--numstat", "-z", "--recount", stdin=self.patch)
        tree = await private.tree_with(base, [Put(row.split("\t", 2)[2], ABSENT, "") for row in rows])
        return await private.commit(await private.apply(tree, self.before) if self.before else tree, [base], "Sample")


def work_of(item_id: str, goal: Goal, subject: Subject) -> Work:
    return Work(ProposedItem(item_id, "", "", "", goal=goal), subject)


async def from_folders(gate: Gate, area: WorkArea, context: Mapping[str, bytes]) -> list[Sample]:
    cases: defaultdict[str, dict[str, File]] = defaultdict(dict)
    for path, file in gate.files.items():
        kind, *rest = path.split("/", 2)
        if kind in KINDS and len(rest) == 2:
            cases[f"{kind}/{rest[0]}"][rest[1]] = file
    own_base, samples = await _own_base(gate, area.private), []
    for name, case in sorted(cases.items()):
        folder = f"gates/{gate.name}/{name}"
        output, source = (
            next((file for file in case if file.partition(".")[0] == side), None) for side in ("output", "input")
        )
        if not output and CHANGE not in case:
            raise HarnessError(f"the sample {folder} holds neither output.* nor {CHANGE}. Add one.")
        facts = sample_file.read(folder, case)
        patch, before = (case[file].data if file in case else None for file in (CHANGE, BEFORE))
        head, goal = facts.base, usual_goal(area.lane)
        if own_base and patch and not head and await _applies(area.private, own_base, patch):
            head, goal = own_base, AllPass()
        subject = Subject(
            case[output].data if output else b"",
            facts.output_name or output or "output.txt",
            case[source].data if source else b"",
            facts.input_name or source or "input.txt",
            context=context,
            known_tags=facts.known_tags,
        )
        work = work_of(facts.item or source or name, facts.goal or goal, subject)
        samples.append(Sample(name, name.startswith("good/"), work, head, before, patch=patch))
    return samples


async def _own_base(gate: Gate, private: PrivateRepo) -> str | None:
    """Return a commit of the gate's own small project, `base/`, if it has one."""
    puts = [
        Put(path.removeprefix("base/"), "100755" if file.executable else PLAIN_FILE, file.data)
        for path, file in gate.files.items()
        if path.startswith("base/")
    ]
    if not puts:
        return None
    return await private.commit(await private.tree_with(await private.empty_commit(), puts), (), "Sample")


async def _applies(private: PrivateRepo, commit: str, patch: bytes) -> bool:
    try:
        await private.apply(commit, patch)
    except GitError:
        return False
    return True


async def from_accepted(ledger: Ledger, gate: Gate, lanes: Sequence[GatedLane], area: WorkArea) -> list[Sample]:
    samples = []
    for lane in lanes:
        context = await area.read(lane.context)
        for proposal in proposals.landed(ledger, lane.name, 5 * _ACCEPTED):
            # A command can be tried on a change only in the repo that it was made for.
            in_its_repo = is_change(proposal) and gate.runs_in_sandbox
            if not saved.has_evidence(ledger, proposal) or (in_its_repo and proposal.content.repo != area.repo_name):
                continue
            for item in _known_good(proposal, gate)[-_ACCEPTED:]:
                if proposal.content.in_folder and not saved.is_still_in_its_folder(proposal, item):
                    continue
                work = shown(lane, item, *saved.sides(ledger, proposal, item), context)
                work = work._replace(subject=replace(work.subject, is_out_of_its_tree=True))
                sample = Sample(f"accepted/{proposal.id} {item.id}", True, work)
                if in_its_repo:
                    files, packs = proposal.files_of(item), saved.packs(ledger, proposal)
                    puts, replaced = as_puts(files), as_puts(file.reversed() for file in files)
                    sample = replace(sample, head=proposal.content.base, puts=puts, packs=packs, replaced=replaced)
                samples.append(sample)
    return samples[-_ACCEPTED:]


def _known_good(proposal: AnyProposal, gate: Gate) -> list[ProposedItem]:
    """Return the items that were accepted whole, and without overruling this gate."""

    def is_good(part: str) -> bool:
        fate = proposal.fates[part]
        return fate.state is ProposalState.ACCEPTED and gate.name not in fate.decision.overruled

    return [item for item in proposal.content.items if all(map(is_good, proposal.parts_of_item(item)))]
