"""Judge a repair by tests that the bench runs itself, and by the fix that the project made."""

import tempfile
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path

from bench.history.mining import Bug, put_back
from bench.history.project import Files, Project, put
from bench.history.scripted import Fix
from harness.code.source import read_source
from harness.languages import language_of


class Agreement(StrEnum):
    """From best to worst."""

    SAME_CODE = "the same code"
    SAME_PLACE = "other code, in the same place"
    ELSEWHERE = "other code, elsewhere"
    WRONG = "fails a later test"
    """The true fix passes that test, as the project's newest commit has it."""
    NOT_MENDED = "not mended"


def fixes_in(before: Files, after: Files) -> list[Fix]:
    paths = [path for path in after if language_of(path)]
    return [Fix(read_source(path, before.get(path) or b""), read_source(path, after[path] or b"")) for path in paths]


def judged(project: Project, bug: Bug, repair: Files) -> Agreement:
    paths = {*bug.sources, *repair}
    wrong = project.read(f"{bug.commit}^", paths)
    right, ours = wrong | project.read(bug.commit, bug.sources), wrong | repair
    if all(map(language_of, paths)) and not _places(right, ours):
        return Agreement.SAME_CODE
    with tempfile.TemporaryDirectory() as scratch:
        checkout = put_back(project, bug, Path(scratch))

        def breaks_any(files: Collection[str]) -> bool:
            put(checkout, right)
            passing = [one.name for one in (project.test(checkout, files) or {}).values() if one.passes]
            put(checkout, ours)
            results = project.test(checkout, files) or {}
            return not all(name in results and not results[name].failures for name in passing)

        if breaks_any(()):
            return Agreement.NOT_MENDED
        put(checkout, later := {path: data for path, data in project.read("HEAD", bug.failing).items() if data})
        if later and breaks_any(later):
            return Agreement.WRONG
    return Agreement.SAME_PLACE if _places(wrong, ours) & _places(wrong, right) else Agreement.ELSEWHERE


def _places(before: Files, after: Files) -> set[tuple[str, str]]:
    return {
        (fix.before.path, part.full_name)
        for fix in fixes_in(before, after)
        for part in (*(was for was, _ in fix.changed), *fix.added, *fix.removed)
    }
