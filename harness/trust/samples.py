"""A gate's known-good and known-bad samples: its folders, accepted outputs, and the repo's recent commits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.checks.subject import Subject
from harness.declaration import commands
from harness.declaration.lane import Gate, Lane
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.gates.chain import Candidate
from harness.gates.yard import Yard
from harness.host import files
from harness.host.git import GitError
from harness.host.private_repo import PLAIN_FILE, PrivateRepo, Put
from harness.ledger import proposals
from harness.ledger.store import Ledger
from harness.policy.fence import Change
from harness.queue.reconcile import saved_objects

KINDS = ("good", "bad")
_ACCEPTED = 20


@dataclass(frozen=True)
class Sample:
    name: str
    is_good: bool
    subject: Subject
    patch: bytes | None = None
    base_files: Mapping[str, File] = field(default_factory=dict)
    """The gate's own small project, `base/`, for a patch that is written against it and not the lane's repo."""
    head: str | None = None
    commit: str | None = None
    objects: bytes = b""

    async def candidate(self, yard: Yard) -> Candidate:
        private, head = yard.private, self.head or yard.base.commit
        if self.objects:
            await private.receive(self.objects)
        if self.base_files and self.patch:
            puts = [
                Put(name, "100755" if file.executable else PLAIN_FILE, file.data)
                for name, file in self.base_files.items()
            ]
            own = await private.commit(await private.tree_with(await private.empty_commit(), puts), (), "Sample")
            head = own if await self._applies(private, own) else head
        if self.commit:
            tree = await private.tree_of(self.commit)
        elif self.patch is not None:
            tree = await private.apply(head, self.patch) if self.patch.strip() else head
        else:
            tree = await private.tree_with(head, [Put(self.subject.output_name, PLAIN_FILE, self.subject.output)])
        return Candidate(head, Change(head) if tree == head else await private.change(head, tree), self.subject)

    async def _applies(self, private: PrivateRepo, commit: str) -> bool:
        try:
            await private.apply(commit, self.patch or b"")
        except GitError:
            return False
        return True


def from_folders(gate: Gate) -> Iterator[Sample]:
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

        yield Sample(
            name, name.startswith("good/"), subject, case["change.patch"].data if "change.patch" in case else None, base
        )


def from_accepted(ledger: Ledger, gate: Gate, lanes: Sequence[Lane], repo: str | None) -> list[Sample]:
    samples = []
    for proposal in (one for lane in lanes for one in proposals.landed(ledger, lane.name, 5 * _ACCEPTED)):
        offer = proposal.offer
        in_this_repo = offer.kind == "change" and offer.repo == repo
        if offer.kind == "change" and gate.command and not in_this_repo:
            continue
        for number, part in enumerate(offer.parts):
            source, output = (
                files.read(proposal.evidence(ledger, number, side), 1 << 30) for side in ("input", "output")
            )
            if (
                proposal.state_of(part) != "accepted"
                or output.fault
                or (proposal.decision.get("only") and not part.output)
            ):
                continue
            name = f"accepted/{proposal.id} {part.path}".strip()
            output_name = part.output if PurePosixPath(part.output).suffix and offer.kind == "change" else "output.txt"
            subject = Subject(output.data, output_name, source.data, part.path or "input.txt")
            if not (in_this_repo and gate.command):
                samples.append(Sample(name, True, subject))
            elif part.output:
                samples.append(Sample(name, True, subject, head=offer.base))
            else:
                objects = files.read(saved_objects(ledger, proposal), 1 << 30).data
                samples.append(Sample(name, True, subject, head=offer.base, commit=offer.commit, objects=objects))
    return samples[-_ACCEPTED:]


def judges_a_tree(gate: Gate) -> bool:
    """A command that never looks at an item's output or input, such as a test suite."""
    programs = [file.data for path, file in gate.files.items() if path.partition("/")[0] not in KINDS]
    texts = [commands.spell(gate.command).encode(), *programs] if gate.command else []
    return bool(texts) and not any(b"HARNESS_OUTPUT" in text or b"HARNESS_INPUT" in text for text in texts)


async def from_commits(yard: Yard, how_many: int) -> list[Sample]:
    listing = await yard.private.git.text(
        "rev-list", "--first-parent", "--parents", f"--max-count={how_many}", yard.base.commit
    )
    lines = (line.split() for line in listing.split("\n") if line)
    return [
        Sample(f"commit/{commit[:10]}", True, Subject(b""), head=[*parents, commit][0], commit=commit)
        for commit, *parents in lines
    ]
