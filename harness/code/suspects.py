"""Rank the definitions that may be at fault when tests fail.

Three things count: a place in a traceback, nearness to the failing lines by the call graph, and few passing tests that
reach it too. Nothing is run, so ranking needs nothing from the repo's own tools.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from harness.code.calls import CallGraph, CallSite, Weights, substance
from harness.code.cases import Case, case_of, cases_in, excerpt, failing_statement, lead_up
from harness.code.codebase import MOST_FILES, Codebase, module_of
from harness.code.definitions import Definition
from harness.code.failures import Absent, Failure
from harness.code.names import names_in
from harness.code.parts import Missing
from harness.code.source import SourceFile
from harness.languages import language_of
from harness.languages.protocol import Kind, Language

_MOST_FAILURES = 30
_MOST_PASSING = 300
_MOST_SUSPECTS = 12


@dataclass(frozen=True)
class ShownFailure:
    """One failure, as a model is shown it."""

    test_lines: str
    complaint: Sequence[str]
    raised_at: str = ""
    """The suspect's own line in the traceback."""


@dataclass(frozen=True)
class Suspect:
    file: SourceFile
    target: Definition | Missing
    weight: float
    evidence: Sequence[ShownFailure]
    """The most telling failure comes first."""


def find_suspects(codebase: Codebase, test_path: str, outputs: Mapping[str, str]) -> list[Suspect]:
    """Return the suspects, likeliest first, for what each failing test of one file printed."""
    # The tests' file may be unknown, or a script in a language that has no home.
    if not (language := language_of(test_path) or codebase.main_language()):
        return []
    failures = [Failure(name, output, language) for name, output in outputs.items()]
    test = codebase.file(test_path)
    cases = list(cases_in(test)) if test else []
    failed = {failure: case_of(failure, test, cases) if test else None for failure in failures}
    passing = [case for case in cases if case not in failed.values()][:_MOST_PASSING]
    failed = dict(islice(failed.items(), _MOST_FAILURES))
    fixtures = list(filter(None, map(codebase.file, language.cases.fixture_files(test_path))))
    seeds = _seeds(codebase, language, test_path, list(failed), fixtures)
    # A test may load its subject in a way that no import shows.
    files = codebase.reached(test, seeds) or codebase.reached(None, sorted(codebase.sources)[:MOST_FILES])
    graph = CallGraph(codebase, list(dict.fromkeys([*files, *filter(None, [test, *fixtures])])))

    def evidence(failure: Failure, site: CallSite | None = None) -> ShownFailure:
        case = failed[failure]
        lines = [*failure.arguments, excerpt(failure, test, case)] if test and case else [failure.example]
        line = next((line for one, line in _frames(codebase, test_path, failure) if one == site), 0)
        raised_at = site.file.text().split("\n")[line - 1].strip() if site and line else ""
        return ShownFailure("\n".join(lines), failure.complaint, raised_at)

    reached = {failure: _blamed(codebase, graph, test, test_path, failure, case) for failure, case in failed.items()}
    cleared = [_run_by(graph, test, case) for case in passing if test and any(failed.values())]
    scores = _scores(list(reached.values()), cleared)
    ranked = [site for site in sorted(scores, key=lambda site: -scores[site]) if _is_mendable(codebase, site)]
    ranked = ranked or [site for site in graph.sites if _is_mendable(codebase, site)]
    suspects = []
    for site in ranked[:_MOST_SUSPECTS]:
        telling = sorted(failed, key=lambda failure: -reached[failure].get(site, 0))[:3]
        suspects.append(Suspect(*site, scores.get(site, 1), [evidence(failure, site) for failure in telling]))
    top = max((one.weight for one in suspects), default=1)
    for failure in failed if test else ():
        for absent in failure.absent:
            found = test and _missing(codebase, graph, test, files, absent)
            if test and found and all((one.file, one.target) != found for one in suspects):
                users = [case for case in cases if absent.name in case.names.all][:3]
                shown = [ShownFailure(excerpt(Failure("", "", language), test, case), ()) for case in users]
                suspects.append(Suspect(*found, 4 * top, shown or [evidence(failure)]))
    return sorted(suspects, key=lambda one: -one.weight)


def _seeds(
    codebase: Codebase, language: Language, test_path: str, failures: Sequence[Failure], fixtures: Sequence[SourceFile]
) -> list[str]:
    """Return the sources that a traceback, the test file's name or a fixture's imports point to."""
    traced = [codebase.locate(place.path, test_path) for failure in failures for place in failure.places]
    namesakes = codebase.named(language.cases.affixes.sub("", posixpath.basename(module_of(test_path))))
    imported = [path for file in fixtures for one in file.imports for path in codebase.imported(file, one)]
    itself = [test_path] if test_path in codebase.sources else []
    return [*itself, *filter(None, traced), *(namesakes if len(namesakes) == 1 else ()), *imported]


def _frames(codebase: Codebase, test_path: str, failure: Failure) -> Iterator[tuple[CallSite, int]]:
    for place in failure.places:
        file = codebase.file(path) if (path := codebase.locate(place.path, test_path)) else None
        if file and (definition := file.at_line(place.line)):
            yield CallSite(file, definition), place.line


def _named_by(graph: CallGraph, test: SourceFile, case: Case) -> Weights:
    """Weigh what a test names, and the fixtures that run for it."""
    names, style = case.names, test.language.cases
    weights = graph.used_by(names, test, case.scope)
    text = test.text(case.node.start_byte, case.node.end_byte)
    weights |= {method: 0.7 for site in weights for method in graph.operators_in(text, site)}
    for name in sorted(names.bound.union(style.set_up_methods)):
        for site in graph.named(name):
            is_fixture = style.is_fixture(site.file.text(site.definition.start, site.definition.node.start_byte))
            if is_fixture or (name in style.set_up_methods and site.definition.scope == case.scope):
                weights[site] = 0.8
    return weights


def _run_by(graph: CallGraph, test: SourceFile, case: Case) -> Weights:
    return graph.reach(_named_by(graph, test, case))


def _blamed(
    codebase: Codebase, graph: CallGraph, test: SourceFile | None, test_path: str, failure: Failure, case: Case | None
) -> Weights:
    start: Weights = {}
    if test and case:
        statement = failing_statement(failure, test, case)
        near = {name for node in lead_up(statement, case) for name in case.names_of(node).all} if statement else set()
        title = _letters(" ".join((*case.scope, case.name)))
        for site, weight in _named_by(graph, test, case).items():
            is_named = site.definition.name in near or site.definition.name.startswith("__")
            is_aside = statement and not is_named and site.file.path in codebase.sources
            is_in_title = _letters(site.definition.name) in title
            start[site] = weight * (0.3 if is_aside else 1) * (1 if is_in_title else 0.7)
    elif test and failure.example:
        named = graph.used_by(names_in(test.syntax.parse(failure.example.encode()), test.syntax), test)
        start = {site: weight * (1 if site.definition.name in failure.test else 0.7) for site, weight in named.items()}
    elif test:
        start = {site: weight / 2 for site, weight in graph.used_by(names_in(test.root, test.syntax), test).items()}
    for depth, (site, _) in enumerate(_frames(codebase, test_path, failure)):
        start[site] = max(start.get(site, 0), 1.0 if depth else 1.6)
    return graph.reach(start)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _scores(failing: Sequence[Weights], passing: Sequence[Weights]) -> Weights:
    """Score the suspects by Ochiai's formula, with the call graph in the place of coverage."""
    nearness: Counter[CallSite] = Counter()
    failed: Counter[CallSite] = Counter()
    passed: Counter[CallSite] = Counter()
    for weights in failing:
        nearness.update(weights)
        failed.update({site: min(1, 8 * weight) for site, weight in weights.items()})
    for weights in passing:
        passed.update({site: min(1, 2 * weight) for site, weight in weights.items()})
    return {
        site: (nearness[site] / failed[site])
        * (failed[site] ** 2 / (len(failing) * (failed[site] + passed[site])))
        * (substance(site.definition) if site.definition.kind is Kind.FUNCTION else 0.2)
        for site in nearness
    }


def _is_mendable(codebase: Codebase, site: CallSite) -> bool:
    one = site.definition
    if one.is_test or site.file.path not in codebase.sources:
        return False
    if one.kind is Kind.CLASS:  # Its methods are suspects, one by one.
        is_data = not any(part.parent is one and part.kind is Kind.FUNCTION for part in site.file.definitions)
        return is_data and site.file.syntax.classes_hold_values
    imported = site.file.language.imports.read(site.file.root)
    return bool(one.scope) or all(one.name != source.name for source in imported)


def _missing(
    codebase: Codebase, graph: CallGraph, test: SourceFile, files: Sequence[SourceFile], absent: Absent
) -> tuple[SourceFile, Missing] | None:
    """Return where to add a name that the test uses and no source has."""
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
