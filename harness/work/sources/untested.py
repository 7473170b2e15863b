"""The functions with lines that no test runs, or with planted faults that no test is known to catch."""

import asyncio
import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from harness.code.writing.placing import Place, Topics, place_by_topic, place_for
from harness.code.writing.targets import Target, targets_in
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
from harness.work.sources_to_test import codebase_of, lab_of

_RECENT_COMMITS = 50
_LARGEST_LOG = 20_000_000
_HURDLE = 2.0
"""Each thing that a test must set up makes one about this many times less likely."""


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

    @cache
    def words_in(path: str) -> Counter[str]:
        return Counter(re.findall(r"\w+", lossy(codebase.read(path) or b"")))

    @cache
    def topics_of(path: str) -> Topics | None:
        file = codebase.file(path) if is_test_path(path) else None
        return Topics(file) if file and file.language.style else None

    @cache
    def usual_place(path: str) -> Place | None:
        return place_for(path, reaching[path], codebase.sources)

    def place_of(target: Target) -> Place | None:
        path = target.file.path
        if target.file.syntax.methods_stand_apart:  # Each file of a Go package has its tests beside it.
            return usual_place(path)
        callers = {test: topics for test, reached in reaching[path].items() if reached and (topics := topics_of(test))}
        return place_by_topic(target, callers, codebase.sources) or usual_place(path)

    held, caught = _held(site.history), Caught(lab)
    uses = Counter(word for path in codebase.sources for word in words_in(path).elements())
    test_files = filter(is_test_path, {test for tests in reaching.values() for test in tests})
    tested = {word for test in test_files for word in words_in(test)}
    ages, suspected, waiting = await _ages(site), possible_bugs.open_ones(site, targets), _pending_files(site.history)
    in_failures = {one.id for one in targets if set(one.faults.lines) & set(reach.in_failures.get(one.file.path, ()))}
    ranked, obstacles, apart = [], {}, _projects_apart(await site.area.files(), lab)
    for target in targets:
        every = list(_faults_in(target, lab))
        faults = [one for one in every if one.place not in held and not caught.holds(target, one)]
        if not faults or not (place := place_of(target)):
            continue
        unreached = [one for one in faults if not reach.is_reached(one.path, one.line)]
        if unreached:
            title, likely = f"no test runs {count(len(unreached), 'line')}", float(min(len(unreached), 5))
        else:
            chances = sorted(target.faults.chance_to_survive(one.line) for one in faults)
            title, likely = f"{count(len(faults), 'planted fault')} to try", sum(chances[-5:]) / _HURDLE
        # What is learnt of a fault tonight does not make the function new again tomorrow.
        version = digest([target.meaning, [one.after for one in every if one.place not in held]])
        goal, files = Catch(tuple(faults), site.area.base.commit), (target.file.path, place.example)
        item = WorkItem(target.id, version, goal, files=files, output=place.path, title=title)
        ranked.append(((target.is_public, likely * _worth(target, uses, ages, tested)), item))
        if proposal := waiting.get(item.output):
            obstacles[item.id] = f"it waits for your decision on {proposal}."
        elif folder := next(filter(target.file.path.startswith, apart), None):
            obstacles[item.id] = f"{folder} is a project of its own, and the gate runs none of its code or tests."
        elif not (target.is_shipped or reach.runs_any_of(target.file.path)):
            obstacles[item.id] = "it is a script, an example, a benchmark or in the docs, and no test runs its file."
        elif suspected and (suspect := next(filter(suspected.get, (target.id, *sorted(target.callees))), None)):
            obstacles[item.id] = f"{suspect} may have a bug: see {suspected[suspect]}."
        elif broken := in_failures & {target.id, *target.callees}:
            obstacles[item.id] = f"a failing test runs {min(broken)}, so a new test could pin its bug."
    return Listing([item for _, item in sorted(ranked, key=lambda pair: pair[0], reverse=True)], obstacles)


def _faults_in(target: Target, lab: Lab) -> Iterator[Mutant]:
    path = target.file.path
    for line in target.faults.lines:
        if lab.reach.has_probe(path, line):
            fault = target.faults.on_line(line, is_reached := lab.reach.is_reached(path, line))
            # The probe of a `case` is in its body, so tests may well run a condition that seems unreached.
            if is_reached or not fault.before.startswith("case "):
                yield fault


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


async def _ages(site: Site) -> dict[str, int]:
    """Return how many commits ago each line that the latest commits added came in."""
    options = ("--no-merges", "--min-parents=1", f"-{_RECENT_COMMITS}", "-U0", "--no-ext-diff", "--format=%x00")
    log = await site.area.private.git.attempt("log", *options, site.area.base.commit, keep=_LARGEST_LOG)
    ages: dict[str, int] = {}
    for age, commit in enumerate(lossy(log.stdout).split("\0")[1:]):
        for line in re.findall(r"(?m)^\+\s*(\S.{8,}?)\s*$", commit):
            ages.setdefault(line, age)
    return ages


def _worth(target: Target, uses: Counter[str], ages: Mapping[str, int], tested: Collection[str]) -> float:
    """Weigh a function by how often it is used, how lately it changed, and how little a test of it must set up.

    `tested` holds the words of the tests, which show how an object of a class that they name is made.
    """
    function = target.function
    age = min(ages.get(line.strip(), math.inf) for line in target.file.text(function.start, function.end).split("\n"))
    usage = 1 + math.log(min(uses[target.called_as], 30) or 1)
    recency = 1 + 1 / (1 + age / 10)
    has_no_example = bool(function.scope) and function.scope[-1] not in tested
    hurdles = [bool(function.scope), has_no_example, has_no_example and not target.is_simply_made, not target.is_plain]
    return usage * recency / math.sqrt(5 + len(target.faults.lines)) / _HURDLE ** sum(hurdles)
