"""The functions with lines that no test runs, or with planted faults that no test is known to catch."""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from harness.code.codebase import Codebase
from harness.code.writing import additions
from harness.code.writing.placing import Places
from harness.code.writing.targets import Target, is_shipped, targets_in
from harness.errors import Unreadable
from harness.formats.text import count, lossy
from harness.gates.lab import Lab
from harness.languages import LANGUAGES, is_test_path
from harness.languages.mutation import Mutant
from harness.policy.digest import digest
from harness.policy.goals import Catch
from harness.policy.history import History
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.work import possible_bugs
from harness.work.caught import Caught
from harness.work.site import Site
from harness.work.sources.listing import Listing
from harness.work.sources.ranking import Ranking, ages_of_lines
from harness.work.sources_to_test import codebase_of, lab_of


async def list_items(site: Site) -> Listing:
    lab, codebase = await lab_of(site), await codebase_of(site)

    def find_targets() -> list[Target]:
        files = filter(None, map(codebase.file, sorted(codebase.sources)))
        return [target for file in files for target in targets_in(file)]

    lines: dict[str, list[int]] = {}
    for target in (targets := await asyncio.to_thread(find_targets)):
        lines.setdefault(target.file.path, []).extend(target.faults.lines)
    if not lines:
        return Listing([], remark="no file that `inputs` names has a function that tests could be written for")
    reach = await lab.measure_reach(lines)
    if reach.trouble:
        raise Unreadable(f"no test passes once a probe is in the sources, so no fault can be tried. {reach.trouble}")
    reaching = {path: reach.lines_by_test_file(path, lab.results) for path in lines}
    test_files = filter(is_test_path, {test for tests in reaching.values() for test in tests})
    uses, tested = (_words_in(paths, codebase) for paths in (codebase.sources, test_files))
    ranking, places = Ranking(reach, uses, tested, await ages_of_lines(site)), Places(codebase, reaching)
    held, caught = _held(site.history), Caught(lab)
    in_the_way = _Obstacles(site, lab, codebase, targets, await site.area.files())
    ranked, obstacles = [], {}
    for target in targets:
        every = [one for one in _faults_in(target, lab) if one.place not in held]
        faults = [one for one in every if not caught.holds(target, one)]
        if not faults or not (place := places.of(target)):
            continue
        unreached = {one.line for one in faults if not reach.is_reached(one.path, one.line)}
        to_try = f"{count(len(faults), 'planted fault')} to try"
        title = f"no test runs {count(len(unreached), 'line')}" if unreached else to_try
        # What is learnt of a fault tonight does not make the function new again tomorrow.
        version = digest([target.meaning, [(one.after, reach.is_reached(one.path, one.line)) for one in every]])
        goal, files = Catch(tuple(faults), site.area.base.commit), (target.file.path, place.example)
        item = WorkItem(target.id, version, goal, files=files, output=place.path, title=title)
        ranked.append((ranking.rank(target, faults), item))
        if obstacle := in_the_way.of(target, place.path):
            obstacles[item.id] = obstacle
    return Listing([item for _, item in sorted(ranked, key=lambda pair: pair[0], reverse=True)], obstacles)


class _Obstacles:
    """Why a function gets no test tonight."""

    def __init__(
        self, site: Site, lab: Lab, codebase: Codebase, targets: Sequence[Target], tree: Iterable[str]
    ) -> None:
        self._codebase, self._of_files = codebase, dict[tuple[str, str], str | None]()
        self._reach, failing = lab.reach, lab.reach.in_failures
        self._waiting, self._apart = _pending_files(site.history), _projects_apart(tree, lab)
        self._passing_files = {one.file for one in lab.results.values() if one.passes}
        self._suspected = possible_bugs.open_ones(site, targets)
        self._in_failures = {one.id for one in targets if set(one.faults.lines) & set(failing.get(one.file.path, ()))}

    def of(self, target: Target, home: str) -> str | None:
        if (key := (target.file.path, home)) not in self._of_files:
            self._of_files[key] = self._of_its_files(target, home)
        return self._of_files[key] or self._of_the_function(target)

    def _of_its_files(self, target: Target, home: str) -> str | None:
        if proposal := self._waiting.get(home):
            return f"it waits for your decision on {proposal}."
        if folder := next(filter(target.file.path.startswith, self._apart), None):
            return f"{folder} is a project of its own, and the gate runs none of its code or tests."
        is_run = self._reach.runs_any_of(target.file.path)
        if not is_run and target.style.is_for_some_builds(target.file.path, target.file.root):
            return "its file is only for some builds, and no test of this one runs it."
        if not (is_run or is_shipped(target.file)):
            return "it is a script, an example, a benchmark or in the docs, and no test runs its file."
        if not target.style.can_import(target.file.path):
            return "no test can import a file of that name."
        if home not in self._passing_files and (file := self._codebase.file(home)) and additions.declared_in(file):
            return f"no test of {home} passes in the gate, so what they would catch is not known."
        return None

    def _of_the_function(self, target: Target) -> str | None:
        if target.is_conditional and not any(self._reach.is_reached(target.file.path, n) for n in target.faults.lines):
            return "it is defined only under a condition, and no test runs it."
        involved = [target.id, *sorted(target.callees)] if self._suspected or self._in_failures else []
        if suspect := next(filter(self._suspected.get, involved), None):
            return f"{suspect} may have a bug: see {self._suspected[suspect]}."
        if broken := self._in_failures.intersection(involved):
            return f"a failing test runs {min(broken)}, so a new test could pin its bug."
        return None


def _words_in(paths: Iterable[str], codebase: Codebase) -> Counter[str]:
    return Counter(word for path in paths for word in re.findall(r"\w+", lossy(codebase.read(path) or b"")))


def _faults_in(target: Target, lab: Lab) -> Iterator[Mutant]:
    path = target.file.path
    for line in target.faults.lines:
        if lab.reach.has_probe(path, line):
            faults = target.faults.on_line(line, is_reached := lab.reach.is_reached(path, line))
            # The probe of a `case` is in its body, so tests may well run a condition that seems unreached.
            if is_reached or not faults[0].before.startswith("case "):
                # Where each fault costs a run, a line's subtle ones wait until it has a test.
                yield from faults if is_reached or lab.tries_faults_at_once else faults[:1]


def _projects_apart(tree: Iterable[str], lab: Lab) -> list[str]:
    """Return the folders with a manifest of their own, such as a nested Go module, that the tests never enter."""
    manifests = {name for language in LANGUAGES for name in language.toolchain.manifests}
    folders = {f"{folder}/" for folder, name in map(posixpath.split, tree) if folder and name in manifests}
    entered = {
        *filter(lab.reach.runs_any_of, lab.reach.by_line),
        *(one.file for one in lab.results.values() if one.file),
    }
    return sorted(folder for folder in folders if not any(path.startswith(folder) for path in entered))


def _held(history: History) -> Collection[object]:
    """Return the lines that a test has been offered for, and that the base has not taken."""
    submissions = (one for its in history.submissions.values() for one in its)
    standing = (one for one in submissions if one.is_refused or one.is_on_its_way or one.state is ProposalState.PENDING)
    return {fault.place for one in standing if isinstance(one.goal, Catch) for fault in one.goal.faults}


def _pending_files(history: History) -> dict[str, str]:
    submissions = (one for its in history.submissions.values() for one in its)
    return {one.output: one.proposal for one in submissions if one.state is ProposalState.PENDING}
