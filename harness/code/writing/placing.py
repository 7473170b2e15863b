"""Choose the test file for a function. One that merely runs it will not do: a new file is better than a wrong one."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.code.codebase import Codebase, module_of
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.writing import additions
from harness.code.writing.targets import Target
from harness.languages import is_test_path, language_of

_NUMBER_OR_PACKAGE = re.compile(r"^(\d+[_-]|[\w-]+\.)")
"""As in `test_01_cart.py` or `shop.cart.js`."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MOST_ABOUT_A_CLASS = 2
"""If more test files are about one class, each is about some part of it."""


class Place(NamedTuple):
    path: str
    """The test file, which may be new."""
    example: str
    """The test file to take its style from."""


class Topics:
    """What a test file is about, by the names of its tests and their groups, and by what it imports."""

    def __init__(self, file: SourceFile) -> None:
        groups = list(additions.style_of(file).groups_in(file.root))
        self._groups = {bare(one.name) for one in groups}
        self._titles = "|".join(_spaced(one.name) for one in (*additions.declared_in(file), *groups))
        self._names = names_in(file.root, file.syntax).all
        self._members = Counter(re.findall(r"\.(\w+)", file.text()))
        words = Counter(re.findall(r"\w+", file.text()))
        self._imported = {one.name: words[one.name] for one in file.imports}

    def uses(self, name: str) -> bool:
        return name in self._names

    def has_a_group_for(self, source: str) -> bool:
        return bare(name_of(source)) in self._groups

    def interest_in(self, name: str, is_a_function: bool) -> tuple[int, int]:
        """Count the titles that have a name, and the uses of it. Objects are often used only to test something else."""
        return self._titles_with(name), self._imported.get(name, 0) if is_a_function else 0

    def interest_in_member(self, name: str) -> tuple[int, int]:
        return (self._titles_with(name), uses) if (uses := self._members[name]) else (0, 0)

    def _titles_with(self, name: str) -> int:
        return sum(map(self._titles.count, {_spaced(name), f" {_squashed(name)} "}))


class Places:
    def __init__(self, codebase: Codebase, reaching: Mapping[str, Mapping[str, int]]) -> None:
        """`reaching` gives, for each source, the number of its lines that each test file runs."""
        self._codebase, self._reaching = codebase, reaching
        self._topics = cache(self._read_topics)
        self._usual = cache(lambda source: place_for(source, reaching[source], codebase.sources))

    def of(self, target: Target) -> Place | None:
        path = target.file.path
        if target.file.syntax.methods_stand_apart:  # Each file of a Go package has its tests beside it.
            return self._usual(path)
        callers = {test: its for test, lines in self._reaching[path].items() if lines and (its := self._topics(test))}
        return place_by_topic(target, callers, self._codebase.sources) or self._usual(path)

    def _read_topics(self, path: str) -> Topics | None:
        file = self._codebase.file(path) if is_test_path(path) else None
        return Topics(file) if file and file.language.style else None


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _spaced(name: str) -> str:
    return f" {' '.join(words_of(name))} "


def _subject_of(test_path: str) -> str:
    language = language_of(test_path)
    assert language
    return language.cases.affixes.sub("", PurePosixPath(test_path).stem)


def name_of(source_path: str) -> str:
    name = posixpath.basename(module_of(source_path)).lstrip("_")
    return PurePosixPath(source_path).stem if name in ("", "src", "lib") else name


def bare(name: str) -> str:
    """Return a name without its case, its punctuation and what marks it as a test's."""
    return _squashed(re.sub(r"^[Tt]ests?(?![a-z])|([Tt]ests?|TestCase)$", "", name))


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _mate(test_path: str, sources: Collection[str]) -> str | None:
    """Return the source of a test file's own name that lies beside it."""
    without_suffix = PurePosixPath(test_path).parent / _subject_of(test_path)
    return next((path for path in sources if path.rpartition(".")[0] == str(without_suffix)), None)


def _is_named_for(test_path: str, source: str, sources: Collection[str]) -> bool:
    subject = _subject_of(test_path)
    has_its_name = name_of(source) in (subject, _NUMBER_OR_PACKAGE.sub("", subject))
    if has_its_name and "." in subject and subject != name_of(source):  # `cart.tax.js` is for a member of `cart.js`.
        has_its_name = subject.partition(".")[0] not in map(name_of, sources)
    mate = _mate(test_path, sources) if has_its_name or subject == PurePosixPath(source).stem else None
    return mate == source if mate else has_its_name


def _nearness(path: str, other: str) -> tuple[bool, int]:
    folders, others = (set(PurePosixPath(one).parent.parts) for one in (path, other))
    return folders == others, len(folders & others) - len(folders ^ others)


def place_for(source: str, tests: Mapping[str, int], sources: Collection[str]) -> Place | None:
    """Return the place for a source's tests. `tests` gives the number of its lines that each test file reaches."""
    language = language_of(source)
    assert language
    kin = [path for path in tests if is_test_path(path) and (its := language_of(path)) and its.style is language.style]
    if not kin:
        return None
    is_in_packages = _is_in_a_package(source)
    within_reach = [path for path in kin if _nearness(path, source)[0]] if is_in_packages else kin
    namesakes = [path for path in within_reach if _is_named_for(path, source, sources)]
    has_twins = sum(name_of(path) == name_of(source) for path in sources) > 1
    is_the_only_pair = len(namesakes) == 1 and not has_twins
    if fitting := [path for path in namesakes if tests[path] or _nearness(path, source)[0] or is_the_only_pair]:
        best = max(fitting, key=lambda path: (_nearness(path, source), tests[path]))
        return Place(best, best)
    beside = [] if is_in_packages else [path for path in kin if _nearness(path, source)[0] and _mate(path, sources)]
    if len(beside) > 1:  # Its neighbours each have their tests beside them.
        example = max(beside, key=tests.__getitem__)
        return Place(_like(example, source, sources, PurePosixPath(source).stem), example)
    example = max(within_reach or kin, key=lambda path: (tests[path], _nearness(path, source)))
    topics = {_subject_of(example), *words_of(_subject_of(example))[-1:]}.intersection(map(name_of, sources))
    if tests[example] and within_reach == [example] and topics <= {name_of(source)}:
        return Place(example, example)  # It holds all the tests that there are.
    folder = PurePosixPath(source).parent.name
    qualified = f"{folder}_" if folder not in ("", name_of(source)) and has_twins and not is_in_packages else ""
    return Place(_like(example, source, sources, qualified + name_of(source)), example)


def place_by_topic(target: Target, tests: Mapping[str, Topics], sources: Collection[str]) -> Place | None:
    """Return the test file that is named for a target, or else, if its module has none, the one most about it."""
    name = target.subject.partition(".")[0]
    users = [path for path, topics in tests.items() if topics.uses(name)]
    # As `test_gift_card.py` is for `GiftCard` in `cart.py`, and `cart.total.js` is for `cart.total`.
    titles = [(title, path) for path in users for title in (PurePosixPath(path).stem, _subject_of(path))]
    wanted = [_squashed(target.subject), _squashed(name)]
    named = sorted((wanted.index(_squashed(title)), path) for title, path in titles if _squashed(title) in wanted)
    candidates = [path for _, path in named if _mate(path, sources) in (None, target.file.path)]
    if not any(_is_named_for(path, target.file.path, sources) for path in tests):
        about_it = _most_first({path: tests[path].interest_in(name, not target.entry.scope) for path in users})
        in_its_folder = [path for path in users if _is_in_a_folder_for(name, path)]
        has_a_folder = len(in_its_folder) > _MOST_ABOUT_A_CLASS
        if target.entry.scope and (has_a_folder or len(about_it) > _MOST_ABOUT_A_CLASS):
            about_parts = in_its_folder if has_a_folder else users
            about_it = _most_first({path: tests[path].interest_in_member(target.entry.name) for path in about_parts})
        candidates += [*about_it, *(path for path in tests if tests[path].has_a_group_for(target.file.path))]
    return Place(candidates[0], candidates[0]) if candidates else None


def _is_in_a_folder_for(name: str, test_path: str) -> bool:
    """As `cart_methods/` and `test_cart/` are for `Cart`."""
    folder = PurePosixPath(test_path).parent.name
    return _squashed(name) in (bare(folder), *words_of(folder))


def _most_first(interest: Mapping[str, tuple[int, int]]) -> list[str]:
    return sorted((path for path, its in interest.items() if any(its)), key=interest.__getitem__, reverse=True)


def _is_in_a_package(source: str) -> bool:
    """Return whether a source's folder is what gets built and tested, so that its tests must lie there."""
    language = language_of(source)
    return bool(language and language.syntax.methods_stand_apart)


def _like(example: str, source: str, sources: Collection[str], stem: str) -> str:
    """Return a path that stands to a source as a test file does to its own."""
    folder, name = posixpath.split(example)
    subject, inner = _subject_of(example), "__tests__" if posixpath.basename(folder) == "__tests__" else ""
    beside, source_folder = posixpath.dirname(folder) if inner else folder, posixpath.dirname(source)
    namesakes = {posixpath.dirname(path) for path in sources if PurePosixPath(path).stem == subject}
    # The top folder may hold a script or a setting, and also the tests for a folder of sources.
    tests_from_the_top = not beside and "" not in namesakes and source_folder in namesakes
    if beside in map(posixpath.dirname, sources) and (_is_in_a_package(source) or not tests_from_the_top):
        folder = posixpath.join(source_folder, inner)
    stands_alone = name in ("test.py", "tests.py")
    before, _, after = name.rpartition(subject) if name.startswith("test") else name.partition(subject)
    return posixpath.join(folder, f"{'test_' if stands_alone else before}{stem}{after}")
