"""Several new tests share one file, so their candidates are joined and parted test by test, and not file by file."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from harness.checks.subject import Subject
from harness.code.source import SourceFile, read_source
from harness.code.writing import additions
from harness.code.writing.additions import NewTest
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.host.private_repo import PLAIN_FILE, Put
from harness.ledger.events import ProposedItem
from harness.policy.fence import Diff, FileChange
from harness.policy.goals import Catch


async def diff_with(area: WorkArea, file: SourceFile) -> Diff:
    private, head, tree = area.private, area.base.commit, await area.files()
    put = Put(file.path, tree[file.path].mode if file.path in tree else PLAIN_FILE, file.saved())
    return await private.normalised(head, await private.diff(head, await private.tree_with(head, [put])))


async def joined(area: WorkArea, candidates: Sequence[Candidate]) -> Candidate:
    """Return one candidate with the tests that these add to the same file."""
    _, file = await _sides(area, candidates[0])
    for other in candidates[1:]:
        file = additions.with_tests(file, await added_by(area, other))
    return Candidate(area.base.commit, await diff_with(area, file), [work for one in candidates for work in one.works])


async def added_by(area: WorkArea, candidate: Candidate) -> Sequence[NewTest]:
    return additions.added_to(*await _sides(area, candidate))


async def without(area: WorkArea, candidate: Candidate, item_ids: Collection[str]) -> Candidate:
    before, file = await _sides(area, candidate)
    leaving = (work.item.goal for work in candidate.works if work.item.id in item_ids)
    file = additions.without_tests(file, [goal.test for goal in leaving if isinstance(goal, Catch)], before)
    works = [work for work in candidate.works if work.item.id not in item_ids]
    return replace(candidate, diff=await diff_with(area, file), works=works)


async def moved(area: WorkArea, change: FileChange, items: Sequence[ProposedItem]) -> Candidate:
    """Return some of the tests that a change added to a file, added to that file as the base has it now."""
    path, names = change.path, [item.goal.test for item in items if isinstance(item.goal, Catch)]
    *before, after = (
        read_source(path, data)
        for data in await area.private.git.read(list(filter(None, (change.before, change.after))))
    )
    added = additions.added_to(next(iter(before), None), after)
    tests = [next(test for test in added if test.name == name) for name in names]
    if (now := (await area.read([path])).get(path)) is None:
        file = additions.without_tests(after, [test.name for test in added if test not in tests], None)
    else:
        file = additions.with_tests(read_source(path, now), tests)
    works = [Work(item, Subject(test.code.encode(), path)) for item, test in zip(items, tests, strict=True)]
    return Candidate(area.base.commit, await diff_with(area, file), works)


def code_in(path: str, data: bytes, goal: Catch) -> bytes:
    """Return the test for a goal as a file has it, or nothing if it has gone or has another name."""
    file = read_source(path, data)
    tests = (one for one in additions.declared_in(file) if one.name == goal.test)
    return "".join(additions.code_of(file, one) for one in tests).encode()


async def _sides(area: WorkArea, candidate: Candidate) -> tuple[SourceFile | None, SourceFile]:
    """Return the candidate's test file as the base has it, and as the candidate does."""
    path = candidate.works[0].item.output
    before, [after] = (await area.read([path])).get(path), await area.private.git.read([f"{candidate.tree}:{path}"])
    return None if before is None else read_source(path, before), read_source(path, after)
