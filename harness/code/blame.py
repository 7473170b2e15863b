"""Weigh definitions by reading alone: by the traceback, the calls from the failing lines, and the passing tests."""

import re
from collections import Counter
from collections.abc import Iterator

from harness.code.calls import CallGraph, CallSite, Weights
from harness.code.cases import Case, failing_statement, lead_up
from harness.code.clues import ochiai
from harness.code.evidence import FailingTests, is_a_fixture
from harness.code.failures import Failure
from harness.code.names import names_in
from harness.code.source import SourceFile

_MOST_PASSING = 300


class Blame:
    def __init__(self, tests: FailingTests, graph: CallGraph) -> None:
        self._tests, self._graph = tests, graph
        self.by_failure = {failure: graph.reach(self._start(failure, case)) for failure, case in tests.failed.items()}
        """How near each definition is to each failure."""

    def scores(self) -> Weights:
        """Score the definitions by Ochiai's formula, with the call graph in the place of coverage."""
        nearness: Counter[CallSite] = Counter()
        failed: Counter[CallSite] = Counter()
        passed: Counter[CallSite] = Counter()
        for weights in self.by_failure.values():
            nearness.update(weights)
            failed.update({site: min(1, 8 * weight) for site, weight in weights.items()})
        for case in self._tests.passing[:_MOST_PASSING] if any(self._tests.failed.values()) else ():
            passed.update({site: min(1, 2 * weight) for site, weight in self._graph.reach(self._named(case)).items()})
        failures = len(self.by_failure)
        return {site: nearness[site] / failed[site] * ochiai(failed[site], passed[site], failures) for site in nearness}

    def _named(self, case: Case) -> Weights:
        """Weigh what a test names, and the fixtures that run for it."""
        graph, names, set_up_methods = self._graph, case.names, case.file.language.cases.set_up_methods
        weights = graph.used_by(names, case.file, case.scope)
        text = case.file.text(case.node.start_byte, case.node.end_byte)
        weights |= {method: 0.7 for site in weights for method in graph.operators_in(text, site)}
        for name in sorted(names.bound.union(set_up_methods)):
            for site in graph.named(name):
                if is_a_fixture(*site) or (name in set_up_methods and site.definition.scope == case.scope):
                    weights[site] = 0.8
        return weights

    def _start(self, failure: Failure, case: Case | None) -> Weights:
        graph, test = self._graph, self._tests.file
        start: Weights = {}
        if case:
            statement = failing_statement(failure, case.file, case)
            leading = lead_up(statement, case) if statement else ()
            near = {name for node in leading for name in case.names_of(node).all}
            title = _letters(" ".join((*case.scope, case.name)))
            for site, weight in self._named(case).items():
                is_named = site.definition.name in near or site.definition.name.startswith("__")
                is_aside = statement and not is_named and site.file.path in self._tests.codebase.sources
                is_in_title = _letters(site.definition.name) in title
                start[site] = weight * (0.3 if is_aside else 1) * (1 if is_in_title else 0.7)
        elif test and failure.example:
            named = graph.used_by(names_in(test.syntax.parse(failure.example.encode()), test.syntax), test)
            start = {
                site: share * (1 if site.definition.name in failure.test else 0.7) for site, share in named.items()
            }
        elif test:
            start = {site: weight / 2 for site, weight in graph.used_by(names_in(test.root, test.syntax), test).items()}
        traced = (CallSite(file, one) for file, line in frames(self._tests, failure) if (one := file.at_line(line)))
        for depth, site in enumerate(traced):
            start[site] = max(start.get(site, 0), 1.0 if depth else 1.6)
        return start


def frames(tests: FailingTests, failure: Failure) -> Iterator[tuple[SourceFile, int]]:
    """Yield the lines of the sources that a failure names, innermost first."""
    for place in failure.places:
        if (path := tests.codebase.locate(place.path, tests.path)) and (file := tests.codebase.file(path)):
            yield file, place.line


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
