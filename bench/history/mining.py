"""Find the commits that fixed a bug, and came with a test that shows it. What the lane can do plays no part."""

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bench.history.project import Files, Project, git, listed, put
from harness.code.cases import case_of, cases_in
from harness.code.failures import Failure
from harness.code.source import SourceFile, read_source
from harness.languages import LANGUAGES, is_test_path, language_of
from harness.languages.trees import Edit
from harness.policy import globs
from tests.support.world import write

_SAYS_IT_FIXES = re.compile(
    r"(?i)\b(\w*fix(e[sd]|ing)?|bugs?|regression|crash\w*|panic\w*|broken?|wrong\w*|(in)?correct\w*|handl(e|es|ing))\b"
)
_SAYS_IT_ADDS = re.compile(r"(?i)(fix\w* #\d+\W+)*(add|deprecate|drop|implement|rename|feat)")
_MOST_LINES = 80
"""A commit that adds and removes more lines of source than this is taken for a feature."""


class Bug(Struct, frozen=True):
    commit: str
    """It made the fix."""
    subject: str
    sources: list[str]
    tests: list[str]
    """The test files that the commit changed."""
    failing: list[str] = []
    """The files in which a test fails without the fix. With it, none does."""
    stale: dict[str, list[str]] = {}
    """The tests that fail in today's environment even with the fix, by their file. They are cut out."""


def name_of(project: Project, bug: Bug) -> str:
    return f"{project.name}-{bug.commit[:7]}"


def mined(project: Project, wanted: Sequence[str] = ()) -> Iterator[Bug]:
    """Yield the bugs, newest first, or only those whose names hold one of `wanted`. No commit is tried twice."""
    fixes_seen = set()
    with tempfile.TemporaryDirectory() as scratch:
        for candidate in _candidates(project):
            name = name_of(project, candidate)
            if wanted and not any(part in name for part in wanted):
                continue
            # A merge repeats the fix that it brings in.
            marks = {candidate.subject, tuple(re.findall(rb"(?m)^[+-].*", true_fix(project, candidate)))}
            if marks & fixes_seen:
                continue
            if not (kept := project.home / f"commits/{candidate.commit}.json").exists():
                write(kept.parent, {kept.name: msgspec.json.encode(bug := _tried(project, candidate, Path(scratch)))})
                print(f"{name} {'shows a' if bug.failing else 'shows no'} bug: {bug.subject}", file=sys.stderr)
            if (bug := msgspec.json.decode(kept.read_bytes(), type=Bug)).failing:
                fixes_seen |= marks
                yield bug


def true_fix(project: Project, bug: Bug) -> bytes:
    return git(project.clone, "diff", "--no-renames", f"{bug.commit}^", bug.commit, "--", *bug.sources)


def put_back(project: Project, bug: Bug, folder: Path) -> Path:
    """Make a repo as it was before the fix, and commit the fix's tests to it."""
    project.check_out(git(project.clone, "rev-parse", f"{bug.commit}^").decode().strip(), folder)
    put(folder, files := {**_todays_pins(project, folder), **_new_tests(project, bug)})
    git(folder, "add", "--all", "--force", "--", *files)
    git(folder, "commit", "-q", "-m", "Add tests")
    return folder


def _todays_pins(project: Project, checkout: Path) -> Files:
    """A lane refuses a base whose pins differ from today's environment. A manifest says more, so it stays."""
    toolchains = [one.toolchain for one in LANGUAGES if not one.toolchain.dependencies.follow_the_tree]
    manifests = [f"!{name}" for one in toolchains for name in one.manifests if not name.endswith(".txt")]
    only_pins = globs.matcher([*(glob for one in toolchains for glob in one.dependencies.pin_files), *manifests])
    return project.read("HEAD", list(filter(only_pins, listed(git(checkout, "ls-files", "-z")))))


def _new_tests(project: Project, bug: Bug) -> Files:
    """Return the tests and their data as the commit left them. Its docs and changelog would give the fix away."""
    changed = listed(git(project.clone, "diff", "-z", "--name-only", "--no-renames", f"{bug.commit}^", bug.commit))
    files = project.read(bug.commit, list(filter(is_test_path, changed)))
    return files | {path: _without(stale, read_source(path, files[path])) for path, stale in bug.stale.items()}


def _without(names: Sequence[str], file: SourceFile) -> bytes:
    cases = list(cases_in(file))
    nodes = {case.node for name in names if (case := case_of(Failure(name, "", file.language), file, cases))}
    return file.edited(Edit(node.start_byte, node.end_byte, "") for node in nodes).saved()


def _candidates(project: Project) -> Iterator[Bug]:
    """Yield the small commits to both sources and tests that say that they fix something, or that define nothing."""
    options = ("-z", "--numstat", "--no-renames", "--diff-merges=first-parent", "--min-parents=1")
    for entry in git(project.clone, "log", *options, "--format=%x01%H %B").decode(errors="replace").split("\1")[1:]:
        head, *changes = entry.split("\0")
        commit, _, message = head.partition(" ")
        rows = [change.lstrip("\n").split("\t", 2) for change in changes if change.strip()]
        code = {path: int(new) + int(old) for new, old, path in rows if language_of(path) and new.isdigit()}
        sources = {path: lines for path, lines in code.items() if not is_test_path(path)}
        tests = [path for path in code if path not in sources]
        lines = [line.strip() for line in message.split("\n") if line.strip()] or [""]
        subject = next((line for line in lines if not line.startswith("Merge ")), lines[0])
        if tests and 0 < sum(sources.values()) <= _MOST_LINES and not _SAYS_IT_ADDS.match(subject):
            bug = Bug(commit, subject, list(sources), tests)
            if _SAYS_IT_FIXES.search(message) or _names(project, bug, commit) == _names(project, bug, f"{commit}^"):
                yield bug


def _names(project: Project, bug: Bug, commit: str) -> set[str]:
    files = (read_source(path, data) for path, data in project.read(commit, bug.sources).items() if data)
    return {one.full_name for file in files for one in file.definitions if not one.is_local}


def _tried(project: Project, bug: Bug, checkout: Path) -> Bug:
    """Run a commit's test files without its fix and with it."""
    if not (checkout / ".git").exists():
        git(checkout, "clone", "-q", "--shared", "--template=", project.clone, ".")
        project.equip(checkout)
    git(checkout, "reset", "-q", "--hard", f"{bug.commit}^")
    git(checkout, "clean", "-qfd")
    put(checkout, _new_tests(project, bug))
    tests = [path for path in bug.tests if (checkout / path).is_file()]
    before = [one for one in ((tests and project.test(checkout, tests)) or {}).values() if one.failures]
    if not (failing := sorted({one.file for one in before}.intersection(tests))):
        return bug
    put(checkout, project.read(bug.commit, bug.sources))
    after = (project.test(checkout, failing) or {}).values()
    if not any(one.passes for one in after):
        return bug
    if not (stale := [one for one in after if one.failures]):
        return replace(bug, failing=failing + _also_failing(project, bug, checkout, failing))
    can_be_cut_out = all(one.file in failing and not one.is_stand_in for one in stale)
    if bug.stale or not can_be_cut_out or {one.name for one in before} <= {one.name for one in stale}:
        return bug
    by_file = {file: [one.name for one in stale if one.file == file] for file in {one.file for one in stale}}
    return _tried(project, replace(bug, stale=by_file), checkout)


def _also_failing(project: Project, bug: Bug, checkout: Path, known: Sequence[str]) -> list[str]:
    """Return the other test files that the fix makes pass, such as one that inherits a changed test."""

    def failing_among(files: Sequence[str]) -> set[str]:
        results = project.test(checkout, files)
        return set(files) if results is None else {one.file for one in results.values() if one.failures and one.file}

    put(checkout, project.read(f"{bug.commit}^", bug.sources))
    others = sorted(failing_among(()).difference(known))
    put(checkout, project.read(bug.commit, bug.sources))
    return sorted(set(others) - failing_among(others)) if others else []
