"""Rank the parts of the code that may be at fault when tests fail.

Reading the code gives one ranking, and needs nothing to be run. Coverage and history add to it where they can be had.
Data never runs, so a table is suspected through the functions that use it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from harness.code.blame import Blame, frames
from harness.code.calls import CallGraph, CallSite, substance
from harness.code.cases import excerpt
from harness.code.clues import Clues, Spectrum
from harness.code.codebase import Codebase
from harness.code.definitions import Definition
from harness.code.evidence import FailingTests, ShownFailure
from harness.code.failures import Absent, Failure
from harness.code.names import names_in
from harness.code.parts import Missing, Span, Statement, Target, parts_of
from harness.code.source import SourceFile
from harness.languages import language_of
from harness.languages.syntax import Kind

_MOST_SUSPECTS = 40
_FAILURES_SHOWN = 3
_NOT_RUN = 0.1
"""What is left of a suspicion of code that no failing test runs. It may be what they should have run."""
_WORDS, _READING, _COVERAGE, _HISTORY = 0.3, 1, 2.5, 5
"""What each kind of clue gives to its likeliest suspect."""
_QUOTED = re.compile(r"""["']([^"'\s][^"'\n]{1,60})["']""")
_MOST_STRINGS = 20
_RARE = 4
"""A string that the sources have more often than this points nowhere."""

Site = tuple[SourceFile, Definition | Span]
Scores = dict[Site, float]


@dataclass(frozen=True)
class Suspect:
    file: SourceFile
    target: Target
    weight: float
    evidence: Sequence[ShownFailure]
    """The most telling failure comes first."""
    lines: Sequence[int] = ()
    """Its most suspicious lines, the worst first."""
    change: str = ""
    """A diff of what was done to it since the tests passed."""


def failing_tests(codebase: Codebase, test_path: str, outputs: Mapping[str, str]) -> FailingTests | None:
    """Read what each failing test of one file printed. The file may be unknown, or in a language that has no home."""
    language = language_of(test_path) or codebase.main_language()
    return FailingTests(codebase, test_path, outputs, language) if language else None


class Ranking:
    def __init__(self, tests: FailingTests, clues: Clues) -> None:
        self._tests, self._clues, codebase = tests, clues, tests.codebase
        paths = dict.fromkeys([*(path for path, _ in clues.spectrum.failing), *(one.path for one in clues.changes)])
        self._files = list(dict.fromkeys([*tests.sources, *filter(None, map(codebase.file, paths))]))
        known = dict.fromkeys([*self._files, *filter(None, [tests.file, *tests.helping])])
        self._graph = CallGraph(codebase, list(known))
        self._blame = Blame(tests, self._graph)
        self._owners = cache(_parts_by_line)
        self._traced = {failure: list(frames(tests, failure)) for failure in tests.failed}

    def suspects(self) -> list[Suspect]:
        scores = _summed(self._by_reading(), self._by_running())
        scores = _summed(scores, self._by_use(scores), self._by_words(), self._by_history())
        ranked = sorted(filter(self._is_mendable, scores), key=lambda site: -scores[site])
        ranked = ranked or [(file, part) for file in self._files for part in parts_of(file)]
        # Coverage gives a little to all that ran, which would spread the tries too thinly.
        sharpness = 2 if self._clues.spectrum.failures else 1
        suspects = [self._suspect(site, scores.get(site, 1) ** sharpness) for site in ranked[:_MOST_SUSPECTS]]
        return [*self._missing(4 * max((one.weight for one in suspects), default=1)), *suspects]

    def _by_reading(self) -> Scores:
        spectrum, scores = self._clues.spectrum, Scores()
        for (file, one), score in self._blame.scores().items():
            if one.kind is Kind.FUNCTION:
                score *= substance(one) * (_NOT_RUN if spectrum.rules_out(file.path, one.lines) else 1)
            scores[file, one] = score if one.kind is Kind.FUNCTION else score / 5
        scores = _scaled({site: score for site, score in scores.items() if self._is_mendable(site)}, _READING)
        for traced in self._traced.values():  # An error may be raised as a module is loaded.
            for depth, site in enumerate(self._sites_at(traced)):
                if not _is_a_function(site):
                    scores[site] = max(scores.get(site, 0), 0.3 if depth else 1.5)
        return scores

    def _by_running(self) -> Scores:
        spectrum, scores = self._clues.spectrum, Scores()
        files = {file.path: file for file in self._files}
        for path, number in spectrum.failing:
            for site in self._sites_at([(files[path], number)]):
                scores[site] = max(scores.get(site, 0), spectrum.suspicion((path, number)))
        cases = filter(None, self._tests.failed.values())
        tests = " ".join(case.file.text(case.node.start_byte, case.node.end_byte) for case in cases)
        for file, part in scores:  # A runner calls these to write its report, and so only when a test fails.
            if part.name in file.language.cases.describers and not re.search(
                file.syntax.operator_uses[part.name], tests
            ):
                scores[file, part] *= _NOT_RUN
        return _scaled({site: score * _substance(site) for site, score in scores.items()}, _COVERAGE)

    def _by_use(self, scores: Scores) -> Scores:
        """Suspect the data that the chief suspects use, and the loose statements that set up either."""
        chief = sorted(scores, key=lambda site: -scores[site])[:_MOST_SUSPECTS]
        data = Scores()
        for file, user in chief:
            used = self._graph.used_by(user.names, file, user.scope) if isinstance(user, Definition) else {}
            for site, share in used.items():
                if site.definition.kind is Kind.VALUE:
                    data[site] = max(data.get(site, 0), scores[file, user] * share * _bulk(site.definition))
        setters: defaultdict[Site, list[Site]] = defaultdict(list)
        for file in dict.fromkeys(file for file, _ in (*chief, *data)):
            for part in dict.fromkeys(self._owners(file).values()):
                for touched in self._touched_by(file, part) if isinstance(part, Statement) else ():
                    setters[touched].append((file, part))
        statements = Scores()
        for subject, sites in setters.items():
            score = data[subject] / 2 if subject in data else scores.get(subject, 0) / 20
            statements |= {site: max(statements.get(site, 0), score / math.sqrt(len(sites))) for site in sites if score}
        return data | statements

    def _touched_by(self, file: SourceFile, statement: Statement) -> set[CallSite]:
        """Return what a statement names, and the data that it reaches through one call."""
        named = self._graph.used_by(names_in(statement.node, file.syntax), file, statement.scope)
        called = (site for site in named if site.definition.kind is Kind.FUNCTION)
        beyond = (one for its_file, function in called for one in self._graph.used_by(function.names, its_file))
        return {*named, *(site for site in beyond if site.definition.kind is Kind.VALUE)}

    def _by_words(self) -> Scores:
        """Suspect the data that holds a rare string of the failures. No name may lead to it."""
        shown = map(self._shown, list(self._tests.failed)[:_FAILURES_SHOWN])
        told = " ".join(text for one in shown for text in (one.failed_at, *one.complaint[:2], *one.values))
        scores: Counter[Site] = Counter()
        for string in list(dict.fromkeys(_QUOTED.findall(told)))[:_MOST_STRINGS]:
            quoted = re.compile(rb"[\"'`]%b[\"'`]" % re.escape(string.encode(errors="replace")))
            found = ((file, one.start()) for file in self._files for one in quoted.finditer(file.code))
            if len(places := list(islice(found, _RARE + 1))) <= _RARE:
                lines = ((file, file.line_at(offset)) for file, offset in places)
                scores.update(site for site in dict.fromkeys(self._sites_at(lines)) if not _is_a_function(site))
        return _scaled(dict(scores), _WORDS)

    def _by_history(self) -> Scores:
        files, spectrum = {file.path: file for file in self._files}, self._clues.spectrum
        lines = ((files[one.path], line) for one in self._clues.changes if one.path in files for line in one.lines)
        changed = dict.fromkeys(self._sites_at(lines))
        idle = {site for site in changed if _is_a_function(site) and spectrum.rules_out(site[0].path, site[1].lines)}
        share = _HISTORY / math.sqrt(len(changed) - len(idle) or 1)
        return {site: share * (_NOT_RUN if site in idle else 1) for site in changed}

    def _sites_at(self, lines: Iterable[tuple[SourceFile, int]]) -> Iterator[Site]:
        return ((file, part) for file, line in lines if (part := self._owners(file).get(line)))

    def _is_mendable(self, site: Site) -> bool:
        file, one = site
        if file.path not in self._tests.codebase.sources or not isinstance(one, Definition):
            return file.path in self._tests.codebase.sources
        if one.kind is Kind.CLASS:  # Its methods are suspects, one by one.
            is_data = not any(part.parent is one and part.kind is Kind.FUNCTION for part in file.definitions)
            return is_data and not one.is_test and file.syntax.classes_hold_values
        return not one.is_test and (bool(one.scope) or one.node not in {source.node for source in file.imports})

    def _suspect(self, site: Site, weight: float) -> Suspect:
        file, part = site
        raised = {
            failure: [line for its_file, line in traced if its_file is file and line in part.lines]
            for failure, traced in self._traced.items()
        }

        def bearing(failure: Failure) -> float:
            return self._blame.by_failure[failure].get(CallSite(file, part), 0) if isinstance(part, Definition) else 0

        evidence = []
        for failure in sorted(self._tests.failed, key=bearing, reverse=True)[:_FAILURES_SHOWN]:
            raised_at = file.text().split("\n")[raised[failure][0] - 1].strip() if raised[failure] else ""
            evidence.append(replace(self._shown(failure), raised_at=raised_at))
        changes = [one for one in self._clues.changes if one.path == file.path and set(one.lines) & set(part.lines)]
        lines = [
            *(line for one in changes for line in one.lines if line in part.lines),
            *(line for its_lines in raised.values() for line in its_lines),
            *_most_suspicious(self._clues.spectrum, file.path, part.lines),
        ]
        return Suspect(*site, weight, evidence, list(dict.fromkeys(lines)), "\n...\n".join(one.diff for one in changes))

    def _shown(self, failure: Failure) -> ShownFailure:
        shown = self._tests.shown(failure)
        return replace(shown, values=[*self._clues.values.get(failure.test, ()), *shown.values])

    def _missing(self, weight: float) -> Iterator[Suspect]:
        tests, seen = self._tests, set()
        for failure, its_case in tests.failed.items():
            for absent in failure.absent:
                if self._traced[failure] and its_case and absent.name not in its_case.names.all:
                    continue  # The code asked for it, and has more likely been handed the wrong thing.
                if (found := _place_for(tests, self._graph, absent)) and found not in seen:
                    seen.add(found)
                    users = [case for case in tests.cases if absent.name in case.names.all][:_FAILURES_SHOWN]
                    nothing = Failure("", "", tests.language)
                    shown = [ShownFailure(excerpt(nothing, case.file, case), ()) for case in users]
                    yield Suspect(*found, weight, shown or [self._shown(failure)])


def _parts_by_line(file: SourceFile) -> dict[int, Definition | Span]:
    """Return the innermost part on each line."""
    return {line: part for part in parts_of(file) for line in part.lines}


def _most_suspicious(spectrum: Spectrum, path: str, lines: range) -> list[int]:
    suspicions = {line: spectrum.suspicion((path, line)) for line in lines}
    top = max(suspicions.values(), default=0)
    return [line for line, suspicion in suspicions.items() if suspicion == top > 0]


def _is_a_function(site: Site) -> bool:
    return isinstance(site[1], Definition) and site[1].kind is Kind.FUNCTION


def _substance(site: Site) -> float:
    return substance(site[1]) if isinstance(site[1], Definition) and _is_a_function(site) else 0.2


def _bulk(value: Definition) -> float:
    """Return a value's share of the suspicion of its user. A table or a long pattern has more to get wrong."""
    return min(0.1 + (value.end - value.start) / 400, 0.7)


def _scaled(scores: Scores, to: float) -> Scores:
    top = max(scores.values(), default=0)
    return {site: to * score / top for site, score in scores.items() if score}


def _summed(*several: Scores) -> Scores:
    total: Counter[Site] = Counter()
    for scores in several:
        total.update(scores)
    return dict(total)


def _place_for(tests: FailingTests, graph: CallGraph, absent: Absent) -> tuple[SourceFile, Missing] | None:
    """Return where to add a name that the test uses and no source has."""
    codebase, files = tests.codebase, tests.sources
    if not (test := tests.file):
        return None
    names = names_in(test.root, test.syntax)
    sources = [one for one in test.imports if absent.name in (one.name, one.original)]
    if absent.name not in names.all or not files:
        return None
    if absent.owner:
        owners = [site for site in graph.named(absent.owner) if site.file.path in codebase.sources]
        is_called = re.search(rf"[.:]{absent.name}\(", test.text())
        return (owners[0].file, Missing(absent.name, (absent.owner,))) if owners and is_called else None
    owners_used = {owner for owner, member in names.members if member == absent.name}
    sources += [one for one in test.imports if one.name in owners_used]
    homes = [path for one in sources for path in codebase.imported(test, one)]
    if not homes and owners_used:  # It is a method, and the error does not name its class.
        classes = [
            site for site in graph.sites if site.definition.kind is Kind.CLASS and site.definition.name in names.all
        ]
        classes = [site for site in classes if site.file.path in codebase.sources]
        return (classes[0].file, Missing(absent.name, (classes[0].definition.name,))) if classes else None
    home = next((file for file in files if file.path in homes), files[0])
    return None if absent.name in home.global_names else (home, Missing(absent.name))
