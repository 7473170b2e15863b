"""Which definitions a piece of code may run, judged by names alone."""

import heapq
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from harness.code.codebase import Codebase
from harness.code.definitions import Definition
from harness.code.names import Names
from harness.code.source import SourceFile
from harness.languages.syntax import Kind
from harness.languages.trees import walk

_STEP = 0.6
"""What is left of a suspicion after one more call."""
_FAINTEST = 0.01
# Grammars agree on these words in the types of their nodes.
_LOGIC = re.compile(
    r"_operator$|^(binary|unary|if|for|while|index|slice|subscript|augmented|compound|conditional)(_|$)"
)


class CallSite(NamedTuple):
    file: SourceFile
    definition: Definition


Weights = dict[CallSite, float]


def substance(definition: Definition) -> float:
    """How much there is to get wrong, from 0 to 1. A line that only calls something else has little."""
    logic = sum(bool(_LOGIC.search(node.type)) for node in walk(definition.body or definition.node))
    return math.sqrt(min(1, (1 + logic) / 8))


class CallGraph:
    def __init__(self, codebase: Codebase, files: Sequence[SourceFile]) -> None:
        self._codebase = codebase
        self.sites = [CallSite(file, one) for file in files for one in file.all_definitions if not one.is_local]
        self._by_name: dict[str, list[CallSite]] = {}
        self._members: dict[str, list[CallSite]] = {}
        self._callees: dict[CallSite, Weights] = {}
        for site in self.sites:
            self._by_name.setdefault(site.definition.name, []).append(site)
            if site.definition.scope:
                self._members.setdefault(site.definition.scope[-1], []).append(site)

    def named(self, name: str) -> list[CallSite]:
        return self._by_name.get(name, [])

    def used_by(self, names: Names, file: SourceFile, scope: tuple[str, ...] = ()) -> Weights:
        """What some names may mean. A name with several meanings gives each a share."""
        weights: Weights = {}
        meanings = [self._plain(name, file) for name in sorted(names.free)]
        meanings += [self._member(owner, name, names, file, scope) for owner, name in sorted(names.members)]
        for sites in meanings:
            for site in sites:
                weights[site] = max(weights.get(site, 0), len(sites) ** -0.5)
        return weights

    def operators_in(self, text: str, owner: CallSite) -> list[CallSite]:
        """The special methods of a class that some code seems to use."""
        members = self._members.get(owner.definition.name, ()) if owner.definition.kind is Kind.CLASS else ()
        patterns = {site: site.file.syntax.operator_uses.get(site.definition.name) for site in members}
        return [site for site, pattern in patterns.items() if pattern and re.search(pattern, text, re.MULTILINE)]

    def _plain(self, name: str, file: SourceFile) -> list[CallSite]:
        sources = [one for one in file.imports if one.name == name]  # Two functions may each import their own.
        originals = dict.fromkeys(one.original or name for one in sources) or [name]
        sites = [site for original in originals for site in self.named(original) if not site.definition.scope]
        homes = [path for one in sources for path in self._codebase.imported(file, one)] if sources else [file.path]
        if not homes:
            return []  # It comes from a library.
        return [site for site in sites if site.file.path in homes] or sites

    def _member(self, owner: str, name: str, names: Names, file: SourceFile, scope: tuple[str, ...]) -> list[CallSite]:
        sites = self.named(name)
        if sources := [one for one in file.imports if one.name == owner and owner not in names.bound]:
            homes = [path for one in sources for path in self._codebase.imported(file, one)]
            return ([site for site in sites if site.file.path in homes] or sites) if homes else []
        members = [site for site in sites if site.definition.scope]
        known = scope[-1:] if owner in file.syntax.self_names else names.all
        return [site for site in members if site.definition.scope[-1] in known] or members or sites

    def _called_by(self, site: CallSite) -> Weights:
        if site not in self._callees:
            one = site.definition
            if one.kind is Kind.CLASS:
                self._callees[site] = dict(self._parts_of(site))
            else:
                used = self.used_by(one.names, site.file, one.scope)
                only_passes_on = one.is_test or site.file.path not in self._codebase.sources or substance(one) < 0.6
                step = 0.9 if only_passes_on else _STEP
                self._callees[site] = {callee: weight * step for callee, weight in used.items()}
        return self._callees[site]

    def _parts_of(self, site: CallSite) -> Iterator[tuple[CallSite, float]]:
        """What runs when a class is used, though no one names it: its constructor, its operators, its bases."""
        syntax = site.file.syntax
        for member in self._members.get(site.definition.name, ()):
            name = member.definition.name
            if member.file is site.file or syntax.methods_stand_apart:
                # A block for a trait, such as an iterator's, is often all that its type is used through.
                unseen = 0.5 if member.definition.container else 0.15
                is_called_unseen = syntax.called_unseen.fullmatch(name)
                yield member, 0.6 if name in syntax.constructors else unseen if is_called_unseen else 0.05
        head = site.file.text(
            site.definition.node.start_byte, (site.definition.body or site.definition.node).start_byte
        )
        for name in re.findall(r"\w+", head)[2:]:
            yield from ((base, _STEP) for base in self._plain(name, site.file))

    def reach(self, start: Mapping[CallSite, float]) -> Weights:
        """Everything that `start` leads to, each with the weight of its strongest path."""
        order = count()
        pending = [(-weight, next(order), site) for site, weight in start.items()]
        heapq.heapify(pending)
        reached: Weights = {}
        while pending:
            negated, _, site = heapq.heappop(pending)
            if site not in reached:
                reached[site] = -negated
                for callee, share in self._called_by(site).items():
                    if callee not in reached and -negated * share > _FAINTEST:
                        heapq.heappush(pending, (negated * share, next(order), callee))
        return reached
