"""Say what the packages that a branch has raised now offer, of what the project uses or a failure names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain

from harness.code.signatures import Signature, signatures_in
from harness.languages import language_of
from harness.languages.language import Language
from harness.languages.packages import Installed, Package, Packages

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_PLACES = re.compile(r"\S*/\S*\.\w\S*|\b(at|in|line|File)\b")
_MOST_PACKAGES, _MOST_FILES, _MOST_REPLACEMENTS, _MOST_OVERLOADS = 4, 400, 6, 3
_MOST_OTHERS = 40
_ALIKE = 0.6
_NEW = "  (new)"


@dataclass
class _Use:
    """What the project's files do with one package."""

    language: Language
    packages: Packages
    folders: set[str] = field(default_factory=set)
    taken: set[str] = field(default_factory=set)
    """The names that they import from it, or reach through what they import."""
    words: set[str] = field(default_factory=set)


def describe(sources: Mapping[str, bytes], failures: str, old: Installed, new: Installed, limit: int) -> str:
    """Compare two environments, in about `limit` characters. The packages that the failures name come first."""
    upgrades = [
        upgrade
        for name, use in _uses(sources, failures).items()
        if (upgrade := _upgrade(name, use, failures, old, new))
    ]
    upgrades.sort(key=lambda one: one.after.name not in failures)
    shown, rest = upgrades[:_MOST_PACKAGES], upgrades[_MOST_PACKAGES:]
    parts = ["\n".join([one.heading, *_within(one.lines(), limit // len(shown))]) for one in shown]
    return "\n\n".join([*parts, *(one.heading for one in rest[:20])])


def _uses(sources: Mapping[str, bytes], failures: str) -> dict[str, _Use]:
    uses: dict[str, _Use] = {}
    for path, code in sources.items():
        if not ((language := language_of(path)) and (packages := language.packages)):
            continue
        text = code.decode(errors="replace")
        words = set(_WORD.findall(text))
        for one in language.imports.read(language.syntax.parse(code), in_functions=True):
            if name := packages.name_of(one.module):
                use = uses.setdefault(name, _Use(language, packages))
                use.folders.add(posixpath.dirname(path))
                reached = re.findall(rf"(?<![\w$.]){re.escape(one.name)}((?:\.[\w$]+)+)", text)
                # What a file calls a whole module is a name of the package's only if the module is a function.
                own = one.original or (one.name if f"{one.name}(" in text else "")
                use.taken.update([own], *map(_WORD.findall, [one.module.removeprefix(name), *reached]))
                use.words |= words
    for packages, language in {use.packages: use.language for use in uses.values()}.items():
        for name in packages.named_in(failures):
            uses.setdefault(name, _Use(language, packages, {""}))
    return uses


def _upgrade(name: str, use: _Use, failures: str, old: Installed, new: Installed) -> "_Upgrade | None":
    """Return how the package differs, if it does. Each part of a workspace may have a version of its own."""
    pairs = ((use.packages.find(name, one, old), use.packages.find(name, one, new)) for one in sorted(use.folders))
    for before, after in dict.fromkeys(pairs):
        if after and (upgrade := _Upgrade(use, failures, before, after, old, new)).differs:
            return upgrade
    return None


@dataclass
class _Upgrade:
    use: _Use
    failures: str
    before: Package | None
    after: Package
    old: Installed
    new: Installed

    @property
    def differs(self) -> bool:
        if self.before and self.before.version and self.after.version:
            return self.before.version != self.after.version
        return self._files(self.before, self.old) != self._files(self.after, self.new)

    @property
    def heading(self) -> str:
        name, version, path = self.after
        was = f", and was {self.before.version or 'another'}" if self.before else ", and was not installed"
        return f"{name} is now {version or 'a new version'}{was}. It is in {path}."

    def _files(self, package: Package | None, installed: Installed) -> dict[str, bytes]:
        """Return a package's sources, by their paths from the folder that holds it."""
        if package is None:
            return {}
        paths = self.use.packages.sources(package, installed)[:_MOST_FILES]
        return {posixpath.relpath(path, posixpath.dirname(package.path)): installed.read(path) for path in paths}

    def _signatures(self, files: Mapping[str, bytes]) -> dict[str, list[Signature]]:
        """Return the signatures by name. A package that ships a file in several builds has each of them once."""
        found: defaultdict[str, dict[str, Signature]] = defaultdict(dict)
        for path, code in files.items():
            syntax = (language_of(path) or self.use.language).syntax
            for one in signatures_in(path, code, syntax, self.use.packages.bare_declarations):
                found[one.full_name].setdefault(one.text, one)
        # A function says more than an alias of it.
        return {name: sorted(forms.values(), key=lambda one: not one.parameters) for name, forms in found.items()}

    @cached_property
    def _complained_of(self) -> set[str]:
        """The words in which the failures say what went wrong, and the package's functions that they passed through."""
        complaints = (self.use.language.cases.complaint(failure) for failure in self.failures.split("\n\n"))
        frames = [line for line in self.failures.split("\n") if self.after.name in self.use.packages.named_in(line)]
        text = "\n".join([*chain.from_iterable(complaints), *frames])
        return set(_WORD.findall(_PLACES.sub(" ", text)))

    def _is_wanted(self, one: Signature) -> bool:
        use, is_named = self.use, one.name in self._complained_of
        if not one.owner:
            # A failure's plain words, such as "value", are the names of many a variable.
            return one.name in use.taken or (is_named and (bool(one.parameters) or one.name[:1].isupper()))
        is_called = one.name in use.words or one.name in use.language.syntax.constructors
        return is_named or (is_called and (one.owner in use.taken or one.owner in self._complained_of))

    def lines(self) -> Iterator[str]:
        """Yield what a reader most needs first, and last what lies beside that, or in the package's first file."""
        files = self._files(self.after, self.new)
        old, new = self._signatures(self._files(self.before, self.old)), self._signatures(files)
        added = [one for name, forms in new.items() if name not in old for one in forms if _is_public(one)]

        def turn(name: str) -> tuple[bool, bool, bool]:
            is_called_as_before = name in new and (name not in old or _parameters(old[name]) == _parameters(new[name]))
            return is_called_as_before, name.rpartition(".")[2] not in self._complained_of, "." in name

        wanted = sorted((name for name, forms in (old | new).items() if self._is_wanted(forms[0])), key=turn)
        for name in wanted:
            if name in new:
                yield from _as_it_is(new[name], old.get(name, []))
            elif not (gone := old[name][0]).owner or gone.owner in new:
                yield from _as_it_was(gone, new, added)
        at_fault = [forms[0] for forms in (old | new).values() if forms[0].name in self._complained_of]
        scopes = [*map(_scope, at_fault), next(iter(files), "")]
        callables = (one for one, *_ in new.values() if one.parameters and not one.name.startswith("_"))
        others = sorted((one for one in callables if _scope(one) in scopes), key=lambda one: scopes.index(_scope(one)))
        yield from map(_line, others[:_MOST_OTHERS])


def _scope(one: Signature) -> str:
    return one.owner or one.path


def _as_it_was(gone: Signature, new: Mapping[str, Sequence[Signature]], added: Collection[Signature]) -> Iterator[str]:
    """Say that something is gone, and yield what may take its place."""
    note = f" ({gone.deprecation})" if gone.deprecation else ""
    yield f"{gone.path}: {gone.full_name} is gone{note}. It was: {gone.text}"
    recommended = (one for word in _WORD.findall(gone.deprecation) for one in new.get(word, ()))
    yield from (_line(one) for one in recommended if one not in added)
    yield from (f"{_line(one)}{_NEW}" for one in _replacements(gone, added))


def _as_it_is(forms: Sequence[Signature], before: Sequence[Signature]) -> Iterator[str]:
    """Yield a name's signatures, and what it was if its parameters have changed. One that only gains types has not."""
    yield from map(_line, forms[:_MOST_OVERLOADS])
    if before and _parameters(before) != _parameters(forms):
        last = max(before, key=lambda one: len(one.parameters))
        yield f"  {last.full_name} was: {last.text}"
        kept = {name for one in forms for name in one.parameters}
        if kept and (lost := [name for name in last.parameters if name not in kept]):
            yield f"  {last.full_name} no longer takes {', '.join(lost)}"


def _is_public(one: Signature) -> bool:
    return not (one.owner.startswith("_") or (one.name.startswith("_") and not one.name.endswith("__")))


def _parameters(forms: Iterable[Signature]) -> set[tuple[str, ...]]:
    return {one.parameters for one in forms if one.parameters}


def _replacements(gone: Signature, added: Collection[Signature]) -> Sequence[Signature]:
    """Return what is new in the place of something that is gone, with the likeliest names first."""

    def likeness(one: Signature) -> float:
        is_recommended = one.name in _WORD.findall(gone.deprecation)
        takes_the_same = bool(gone.parameters) and one.parameters == gone.parameters
        signs = 2 * is_recommended + (one.path == gone.path) + takes_the_same
        return SequenceMatcher(None, gone.name, one.name).ratio() + signs * _ALIKE

    beside = [one for one in added if (one.owner == gone.owner or one.name == gone.name) and likeness(one) >= _ALIKE]
    return sorted(beside, key=likeness, reverse=True)[:_MOST_REPLACEMENTS]


def _line(one: Signature) -> str:
    owner = f"in {one.owner}: " if one.owner else ""
    return f"{one.path}: {owner}{one.text}" + (f"  ({one.deprecation})" if one.deprecation else "")


def _within(lines: Iterable[str], limit: int) -> Iterator[str]:
    seen: set[str] = set()
    for line in lines:
        if line not in seen:
            if (limit := limit - len(line)) < 0:
                return
            seen.add(line.removesuffix(_NEW))
            yield line
