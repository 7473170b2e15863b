"""What a branch has broken: the tests that fail there, and not on the default branch.

They are one item, since they mostly have one cause, and a branch is of no use until it is green.
"""

import asyncio
import re
from collections.abc import Sequence

from harness.code import upgrades
from harness.declaration.lane import Gate
from harness.errors import HarnessError
from harness.formats import patch
from harness.formats.test_results import Result, Results, Status
from harness.formats.text import clip, count, lossy, some
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.languages import language_of
from harness.policy.digest import digest
from harness.policy.fence import Diff
from harness.policy.goals import Restore
from harness.policy.items import Recurs, WorkItem
from harness.testing.memory import BaseRecord
from harness.work.site import Site
from harness.work.sources.listing import Listing

_SHOWN_IN_FULL = 3
_LOCKFILE = re.compile(r"[.-]lock(b|\.\w+)?$|\.sum$|shrinkwrap\.json$")
_SHORT_PATCH = 700


async def list_items(site: Site) -> Listing:
    area, gate = site.area, site.listing_gate
    assert area.repo and site.lane.base
    default, tip = await area.repo.default_branch(site.lane.base), area.base.commit
    if await area.private.git.is_ancestor(tip, default.commit):
        return Listing([], remark=f"it holds nothing that {default.branch} lacks")
    failures = await _failures(site, gate)
    if not failures:
        return Listing([], remark="its tests pass")
    try:
        other = await area.beside(default)
        suite = await Judge([gate], other, area.vault).ready_suite(gate)
        theirs = (await suite.base(default.commit)).record
    except HarnessError as error:
        raise HarnessError(f"it is red, but cannot be compared with {default.branch}: {error}") from None
    inherited = [one.name for one in failures if _is_inherited(one, theirs)]
    if not (broken := [one for one in failures if one.name not in inherited]):
        return Listing([], remark=f"what fails here fails on {default.branch} too: {some(inherited)}")

    # A shallow clone may lack the fork.
    fork = lossy((await area.private.git.attempt("merge-base", default.commit, tip)).stdout).strip() or default.commit
    diff, names = await area.private.diff(fork, tip), [one.name for one in broken]
    subjects = await area.private.git.text("log", "-10", "--format=- %s", f"{fork}..{tip}")
    share = site.lane.budget.command_output // 2
    parts = [
        f"On the branch {area.base.branch}, these tests fail. They do not on {default.branch}.",
        _failures_in_words(broken, share),
        f"The branch's commits:\n{subjects}",
        f"What the branch changed:\n{_changes_in_words(diff, share)}",
        await _upgrades(other, area, broken, share),
    ]
    item = WorkItem(
        id=area.base.branch,
        # A rebase makes no new item of it, unless that changes the branch's own lines or what fails.
        version=digest([sorted(names), list(patch.edited_lines(b"".join(_own_work(diff))))]),
        goal=Restore(tuple(names), (*inherited, *_not_passing(theirs.results, hidden_by=broken))),
        text=area.vault.mask("\n\n".join(filter(None, parts))),
        title=f"Make {area.base.branch} pass",
        recurs=Recurs.WHILE_LISTED,
    )
    return Listing([item])


async def _failures(site: Site, gate: Gate) -> list[Result]:
    by_file = await (await site.judge.ready_suite(gate)).failures()
    return [test for tests in by_file.values() for test in tests]


def _is_inherited(failure: Result, theirs: BaseRecord) -> bool:
    """Return whether the default branch fails the test too, at times or always, or cannot even load it."""
    if same := theirs.results.get(failure.name):
        return bool(same.failures) or same.name in theirs.flaky
    return any(one.failures and one.is_stand_in and one.could_hide(failure) for one in theirs.results.values())


def _not_passing(results: Results, hidden_by: Sequence[Result]) -> list[str]:
    """Return the tests that do not pass on the default branch, of those that the branch cannot load."""
    unloadable = [one for one in hidden_by if one.is_stand_in]
    doubtful = (one for one in results.values() if one.status in (Status.FAILED, Status.SKIPPED))
    return [one.name for one in doubtful if any(failure.could_hide(one) for failure in unloadable)]


def _failures_in_words(tests: Sequence[Result], limit: int) -> str:
    """Show in full a few that end in different words, since a hundred may have one cause."""
    by_ending = {test.text.strip().rpartition("\n")[2]: test for test in reversed(tests)}
    different = set(by_ending.values())
    shown = [test for test in tests if test in different][:_SHOWN_IN_FULL]
    parts = [f"{test.name} fails:\n{clip(test.text, limit // len(shown))}" for test in shown]
    if rest := [test.name for test in tests if test not in shown]:
        parts.append(f"These fail too: {some(rest, 10)}")
    return "\n\n".join(parts)


def _patches(diff: Diff) -> dict[str, bytes]:
    """Return each file's patch, from its first hunk on, by the line that names the file."""
    parts = (
        re.fullmatch(rb"(?s)diff --git .*? \"?b/([^\n]*?)\"?\n.*?(^@@.*)?", part, re.M)
        for part in patch.by_file(diff.patch)
    )
    return {lossy(found[1]): found[2] or b"" for found in parts if found}


def _own_work(diff: Diff) -> list[bytes]:
    return [b"\n" + hunks for path, hunks in _patches(diff).items() if not _LOCKFILE.search(path)]


def _changes_in_words(diff: Diff, limit: int) -> str:
    """Show the patches, shortest first, for as long as there is room. A lockfile's is shown only if it is short."""
    shown, left_out = [], []
    for path, hunks in sorted(_patches(diff).items(), key=lambda pair: len(pair[1])):
        if limit > 0 and not (_LOCKFILE.search(path) and len(hunks) > _SHORT_PATCH):
            shown.append(f"--- {path}\n{clip(lossy(hunks), max(limit, _SHORT_PATCH)).rstrip()}")
            limit -= len(shown[-1])
        else:
            left_out.append(path)
    if left_out:
        shown.append(f"Not shown, for {count(len(left_out), 'long file')}: {some(left_out, 20)}")
    return "\n".join(shown)


async def _upgrades(before: WorkArea, after: WorkArea, broken: Sequence[Result], limit: int) -> str:
    old, new = before.environment, after.environment
    if not (old and new) or old == new:
        return ""
    sources = await after.read([path for path in await after.files() if language_of(path)])
    failures = "\n\n".join(test.text for test in broken[:50])
    said = await asyncio.to_thread(upgrades.describe, sources, failures, old, new, limit)
    return said and f"The packages that differ, with signatures from their new versions:\n{said}"
