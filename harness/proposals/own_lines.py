"""Tell a change's own lines from the other work that a merge made with plain git may have brought in with it."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from harness.host.private_repo import PrivateRepo
from harness.ledger.events import Change, Decision
from harness.policy.fence import FileChange


async def as_merged(
    private: PrivateRepo, content: Change, own: Sequence[FileChange], merge: Decision, merged: Sequence[FileChange]
) -> list[FileChange]:
    """Return the change's `own` files. Where the person rewrote its lines and no others, that file is as `merged`."""
    before, after = str(merge.before), str(merge.after)
    # A merge into an older branch also brings it the base's commits.
    if not (await private.has(after) and await private.git.is_ancestor(content.base, before)):
        return list(own)
    rewritten = (await private.replay([file.reversed() for file in own], content.commit, after)).conflicts
    files = {file.path: file for file in own}
    for file in (file for file in merged if file.path in rewritten):
        unaided = await private.replay([files[file.path]], content.base, before)
        old, proposed, new = [await _lines(private, tree, file.path) for tree in (before, unaided.tree, after)]
        its_spans = _changed_spans(old, proposed)
        if all(any(_touch(span, its) for its in its_spans) for span in _changed_spans(old, new)):
            files[file.path] = file
    return list(files.values())


async def _lines(private: PrivateRepo, tree: str, path: str) -> list[bytes]:
    return (await private.git.attempt("cat-file", "blob", f"{tree}:{path}")).stdout.splitlines()


def _changed_spans(old: Sequence[bytes], new: Sequence[bytes]) -> list[range]:
    return [
        range(start, end) for tag, start, end, _, _ in SequenceMatcher(None, old, new).get_opcodes() if tag != "equal"
    ]


def _touch(one: range, other: range) -> bool:
    return one.start <= other.stop and other.start <= one.stop
