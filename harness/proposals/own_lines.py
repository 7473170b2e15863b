"""Tell a change's own lines from the other work that came in with it: the person's commits, or the rest of a merge."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.host.private_repo import Merge, PrivateRepo
from harness.policy.fence import SUBMODULE, FileChange
from harness.proposals.branch import BranchEdit

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_MARKERS = (b"<<<<<<< ", b"=======", b">>>>>>> ")


class _Hunk(NamedTuple):
    """The lines `old` of one file became the lines `new` of another. The first line is 0."""

    old: range
    new: range

    def rewords(self, lines: range) -> bool:
        """Return whether it only replaces or removes some of these lines, and adds none."""
        return bool(self.old) and _contains(lines, self.old) and len(self.new) <= len(self.old)

    def avoids(self, lines: range) -> bool:
        return self.old.stop <= lines.start or lines.stop <= self.old.start


async def as_merged(private: PrivateRepo, own: BranchEdit, before: str, after: str) -> BranchEdit:
    """Return the part that `own` had in the step from the commit `before` to `after`, with any rewording of its lines.

    A file in which that cannot be told is given as it was proposed, so that its revert conflicts.
    """
    merged = {file.path: file for file in await private.git.changed_files(before, after)}
    unaided = await private.replay(own.files, own.made_on, before)
    proposed = {file.path: file for file in own.files}
    files = []
    for file in await private.git.changed_files(before, unaided.tree):
        result = merged.get(file.path)
        if file.path in unaided.conflicts:
            is_its_own = result and await _only_resolves(private, file, result)
            files.append(result if result and is_its_own else proposed.get(file.path, file))
        elif result:
            files.append(await _less_other_work(private, file, result.after, takes_rewordings=True))
    # A conflict that is not in the lines, as over a deleted file, may leave the file as it was.
    unseen = unaided.conflicts.intersection(proposed, merged).difference(file.path for file in files)
    return BranchEdit(before, [*files, *(proposed[path] for path in sorted(unseen))])


async def reverted(private: PrivateRepo, own: BranchEdit, commit: str) -> Merge:
    """Take the edit out of `commit`. Unlike in git, a later change to the very next line is no conflict."""
    attempt = await private.replay([file.reversed() for file in own.files], own.made_on, commit)
    if not attempt.conflicts:
        return attempt
    present, files = await private.files(commit), []
    for file in own.files:
        entry = present.get(file.path) if file.path in attempt.conflicts else None
        blob = entry.blob if entry and entry.is_plain_file else None
        files.append(await _less_other_work(private, file, blob, takes_rewordings=False))
    return await private.replay([file.reversed() for file in files], own.made_on, commit)


async def _only_resolves(private: PrivateRepo, conflicted: FileChange, result: FileChange) -> bool:
    """Return whether `result` changes only lines that the merge changed or left in conflict, and adds none."""
    if not (conflicted.before and conflicted.after and result.after):
        return False
    lines, spans, start, brought = await _lines(private, conflicted.after), [], None, 0
    for hunk in await _hunks(private, conflicted.before, conflicted.after):
        start = hunk.old.start if start is None else start
        brought += sum(not lines[number].startswith(_MARKERS) for number in hunk.new)
        # The markers split a conflict into several hunks, around the lines that the base has there.
        markers = [line for line in lines[: hunk.new.stop] if line.startswith(_MARKERS)]
        if not markers or markers[-1].startswith(_MARKERS[-1]):
            spans.append(range(start, hunk.old.stop))
            start = None
    resolved = await _hunks(private, conflicted.before, result.after)
    is_inside = all(any(_contains(span, hunk.old) for span in spans) for hunk in resolved)
    return bool(resolved) and is_inside and sum(len(hunk.new) for hunk in resolved) <= brought


async def _less_other_work(
    private: PrivateRepo, own: FileChange, result: str | None, takes_rewordings: bool
) -> FileChange:
    """Return the change that gives the blob `result` from the same without the lines of `own`, or else `own`."""
    if not (own.after and result) or own.after == result or SUBMODULE in (own.old_mode, own.new_mode):
        return own
    others, proposed = await _hunks(private, own.after, result), await _lines(private, own.after)
    if not own.before:
        is_reworded = takes_rewordings and others and all(hunk.rewords(range(len(proposed))) for hunk in others)
        return own._replace(new_blob=result) if is_reworded else own
    its = await _hunks(private, own.before, own.after)
    kept = [other for other in others if not (takes_rewordings and any(other.rewords(hunk.new) for hunk in its))]
    if not (its and others and all(other.avoids(hunk.new) for other in kept for hunk in its)):
        return own
    old, new = await _lines(private, own.before), await _lines(private, result)
    edits = [(hunk.new, old[hunk.old.start : hunk.old.stop]) for hunk in its]
    edits += [(hunk.old, new[hunk.new.start : hunk.new.stop]) for hunk in kept]
    for span, lines in sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop), reverse=True):
        proposed[span.start : span.stop] = lines
    if not all(line.endswith(b"\n") for line in proposed[:-1]):  # A last line would run into the one after it.
        return own
    without = await private.git.text("hash-object", "-w", "--stdin", stdin=b"".join(proposed))
    return own._replace(old_blob=without, new_blob=result)


async def _lines(private: PrivateRepo, blob: str) -> list[bytes]:
    [content] = await private.git.read([blob])
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


async def _hunks(private: PrivateRepo, old: str, new: str) -> Sequence[_Hunk]:
    """Compare two blobs. Binary ones have no hunks."""

    def span(first: bytes, length: bytes) -> range:
        start = int(first) - (length != b"0")  # A side with no lines gives the number of the line before.
        return range(start, start + int(length or 1))

    found = _HUNK.findall(await private.git("diff", "--unified=0", old, new))
    return [_Hunk(span(*numbers[:2]), span(*numbers[2:])) for numbers in found]


def _contains(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
