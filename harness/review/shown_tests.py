"""Part the change to a test file into one patch for each new test, and one for all the rest."""

from collections.abc import Collection

from harness.code.source import read_source
from harness.code.writing import additions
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
    rest = new.edited(additions.cutting(new, one) for one in tests)
    return patches, text_patch(path, old.text(), rest.text())
