"""Samples from the repo's own history, for a gate that judges the tree: recent commits, and a damaged one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import normpath, splitext

from msgspec import Struct
from msgspec.structs import replace

from harness.checks.subject import Subject
from harness.declaration import commands
from harness.declaration.lane import Gate, Scope
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.gates.verdict import GateError, Passed
from harness.host.git import GitError
from harness.host.private_repo import Put
from harness.policy.goals import usual_goal
from harness.policy.states import GateStatus
from harness.trust.samples import Sample, work_of

RUBBISH = '{"cut off: ((( <<<\n'
_COMMITS_TRIED = 20
_SUFFIXES_TRIED = 8
_MOST_DAMAGED_FILES = 20


class Commits(Struct, frozen=True):
    gate: Gate
    area: WorkArea
    judge: Judge
    """It has only this gate, and remembers its verdicts."""

    async def suit_the_gate(self, others: Sequence[Sample]) -> bool:
        """Return whether the gate judges the tree, so that a commit with no input or output is a fair sample.

        A gate with no scope must show it: its verdict on a recent commit changes with the code, and not with the item.
        """
        gate = self.gate
        if not (self.area.repo and gate.runs_in_sandbox):
            return False
        if gate.scope is not Scope.BOTH:
            return gate.scope is Scope.TREE
        if not (recent := await self.recent(1)):
            return False
        [commit] = recent
        if await self._status(commit) is GateStatus.ERROR:
            return True  # The samples will show the error.
        known_bad = [sample for sample in others if not sample.is_good]
        with_a_bad_item = [replace(commit, work=bad.work) for bad in known_bad if bad.work.subject.output]
        if any([await self._status(sample) is not GateStatus.PASS for sample in with_a_bad_item]):
            return False
        without_an_item = replace(gate, options={**gate.options, "scope": Scope.TREE})
        if (await self.judge.verdict(without_an_item, await commit.candidate(self.area))).status is not GateStatus.PASS:
            return False
        for bad in known_bad:
            if bad.patch and await self._status(replace(bad, work=commit.work)) is GateStatus.FAIL:
                return True
        return await self._status(await self.damaged()) is GateStatus.FAIL

    async def recent(self, how_many: int) -> list[Sample]:
        """Return the latest commits that the gate passes. One that it fails may be broken, so it proves nothing."""
        options = ("--first-parent", "--parents", f"--max-count={_COMMITS_TRIED}")
        listing = await self.area.private.git.text("rev-list", *options, self.area.base.commit)
        tried: defaultdict[GateStatus, list[Sample]] = defaultdict(list)
        for commit, *parents in (line.split() for line in listing.split("\n") if line):
            sample = replace(self._sample(f"commit/{commit[:10]}", True, [*parents, commit][0]), commit=commit)
            tried[await self._status(sample)].append(sample)
            if how_many in (len(tried[GateStatus.PASS]), len(tried[GateStatus.ERROR])):
                break
        # An old commit may have had no tests yet. Errors are worth showing only if nothing else came of it.
        return tried[GateStatus.PASS] or tried[GateStatus.ERROR]

    async def damaged(self) -> Sample:
        """Return a recent commit with rubbish at the top of its code.

        The code is taken to be the commonest kind of file whose damage the gate notices, or else the commonest kind.
        """
        private = self.area.private
        head = next((str(sample.commit) for sample in await self.recent(1)), self.area.base.commit)
        # A gate that cannot start proves nothing about the code.
        own_program = {normpath(word) for word in commands.programs(self.gate.command or "")[:1]}
        entries = {path: entry for path, entry in (await private.files(head)).items() if entry.is_plain_file}
        unnoticed = []
        for paths in _by_suffix(sorted(entries.keys() - own_program)):
            contents = await private.git.read([entries[path].blob for path in paths])
            texts = [(path, data) for path, data in zip(paths, contents, strict=True) if b"\0" not in data]
            if puts := [Put(path, entries[path].mode, RUBBISH.encode() + data) for path, data in texts]:
                unnoticed.append(sample := replace(self._sample("bad/derived", False, head), puts=puts))
                if await self._status(sample) is GateStatus.FAIL:
                    return sample
        return unnoticed[0] if unnoticed else replace(self._sample("bad/derived", False, head), patch=b"")

    def _sample(self, name: str, is_good: bool, head: str) -> Sample:
        return Sample(name, is_good, work_of(name, usual_goal(self.area.lane), Subject(b"")), head)

    async def _status(self, sample: Sample) -> GateStatus:
        try:
            judgement = await self.judge(await sample.candidate(self.area))
        except (GateError, GitError):
            return GateStatus.ERROR
        return GateStatus.PASS if isinstance(judgement, Passed) else GateStatus.FAIL


def _by_suffix(paths: Sequence[str]) -> Iterator[list[str]]:
    """Yield a few files of each of the commonest suffixes. Those nearest the root come first, and tests last."""
    groups = defaultdict(list)
    for path in sorted(paths, key=lambda path: ("test" in path, path.count("/"))):
        groups[splitext(path)[1]].append(path)
    for group in sorted(groups.values(), key=len, reverse=True)[:_SUFFIXES_TRIED]:
        yield group[:_MOST_DAMAGED_FILES]
