"""What can be offered of a bug that no try has fixed: its test alone, marked as expected to fail."""

from collections.abc import AsyncIterator, Iterator, Sequence

from msgspec import structs
from msgspec.structs import replace

from harness.code import added_tests
from harness.formats import patch
from harness.gates.candidate import Candidate, Work
from harness.gates.suite_reproduce import Reproduction
from harness.host.private_repo import Put
from harness.policy.digest import digest
from harness.work.site import Site


async def tests_alone(site: Site, draft: Candidate) -> AsyncIterator[Candidate]:
    """Yield a draft's tests without its fix, once for each mark that may suit their framework."""
    for gate in (gate for gate in site.lane.gates if gate.runs_tests):
        proof = Reproduction(await (await site.judge.ready_suite(gate)).tests_of(draft))
        if await proof.unproved_bug():
            continue
        tests = {file.path: file.after for file in proof.change.tests if file.after is not None}
        modes = {file.path: file.new_mode for file in draft.diff.files}
        for marked in _with_each_mark(proof):
            puts = [Put(path, modes[path], data) for path, data in (tests | marked).items()]
            yield await _candidate(site, draft, puts)


def _with_each_mark(proof: Reproduction) -> Iterator[dict[str, bytes]]:
    """Yield the files that hold the failing tests, with one kind of mark on them all."""
    names: dict[str, set[str]] = {}
    for test in (test for test in proof.shown if not test.mark):
        if test.case is None:
            return
        names.setdefault(test.result.file, set()).add(added_tests.name_of(test.case))
    files = [proof.change.test_sources[path] for path in names]
    for mark in files[0].language.bug_tests.marks if files else ():
        marked = [added_tests.marked(file, names[file.path], mark) for file in files]
        if all(marked):
            yield {file.path: file.saved() for file in marked if file}


async def _candidate(site: Site, draft: Candidate, puts: Sequence[Put]) -> Candidate:
    private, [(item, subject)] = site.area.private, draft.works
    diff = await private.diff(draft.head, await private.tree_with(draft.head, puts))
    item = structs.replace(item, result=digest(patch.essence(diff.patch)))
    # The model's last words may claim a fix.
    return Candidate(draft.head, diff, [Work(item, replace(subject, output=b""))])
