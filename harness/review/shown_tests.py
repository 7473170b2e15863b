"""Part the change to a test file into one patch for each new test, and one for all the rest."""

from collections.abc import Collection, Sequence

from harness.code.source import SourceFile, read_source
from harness.code.writing import additions
from harness.languages.style import Declaration
from harness.languages.trees import text_of
from harness.proposals.saved import text_patch


def split(path: str, before: bytes, after: bytes, names: Collection[str]) -> tuple[dict[str, str], str]:
    old, new = read_source(path, before), read_source(path, after)
    added = {(one.group, one.name) for one in additions.added_to(old, new) if one.name in names}
    tests = [one for one in additions.declared_in(new) if (one.group, one.name) in added]
    patches = {}
    for test in tests:
        first, lines = test.node.start_point.row + 1, additions.code_of(new, test).split("\n")
        head = f"diff --git a/{path} b/{path}\n@@ -{first - 1},0 +{first},{len(lines)} @@\n"
        patches[test.name] = head + "".join(f"+{line}\n" for line in lines)
    style = additions.style_of(new)
    old_groups = {one.name for one in style.groups_in(old.root)}
    frames = [one for one in style.groups_in(new.root) if one.name not in old_groups and _only_holds(one, tests, new)]
    loose = [one for one in tests if all(one.node.parent != frame.body for frame in frames)]
    rest = new.edited(additions.cutting(new, one) for one in (*frames, *loose))
    return patches, text_patch(path, old.text(), rest.text())


def _only_holds(group: Declaration, tests: Sequence[Declaration], file: SourceFile) -> bool:
    """Return whether a group is no more than the usual frame around some new tests, whose ids give its name."""
    if not (own := [one for one in tests if group.body and one.node.parent == group.body]):
        return False
    inside = file.text(file.line_start(own[0].node.start_byte), own[-1].node.end_byte)
    usual = additions.style_of(file).group(group.name, inside)
    has_no_more = group.body and group.body.named_child_count == len(own)
    return bool(has_no_more) and usual.split() == text_of(group.node).split()
