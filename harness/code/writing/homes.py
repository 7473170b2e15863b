"""Choose the test file for a module, and spell the module's names as that file would."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from harness.code import views
from harness.code.codebase import Codebase, module_of
from harness.code.source import SourceFile
from harness.code.writing import additions
from harness.code.writing.additions import NewTest
from harness.code.writing.targets import Target
from harness.code.writing.usage import Usage
from harness.languages import is_test_path, language_of
from harness.languages.protocol import Import
from harness.languages.style import Declaration, Style
from harness.languages.trees import is_comment, text_of

_SETS_UP = re.compile(r"\A(?:def|const|let|var|(?:async )?function) (\w+)|\b(?:self|cls)\.(\w+) = ")
_NUMBER_OR_PACKAGE = re.compile(r"^(\d+[_-]|[\w-]+\.)")
"""As in `test_01_cart.py` or `shop.cart.js`."""
_LISTS_A_GROUP = re.compile(r"\b(?:makeSuite|loadTestsFromTestCase)\((\w+)")
_LICENCE = re.compile(r"(?i)copyright|SPDX-License")
_WORD = re.compile(r"[^\W\d]+")


def _subject_of(test_path: str) -> str:
    language = language_of(test_path)
    assert language
    return language.cases.affixes.sub("", PurePosixPath(test_path).stem)


def _name_of(source_path: str) -> str:
    return posixpath.basename(module_of(source_path)).lstrip("_") or PurePosixPath(source_path).stem


def bare(name: str) -> str:
    """Return a name without its case, its punctuation and what marks it as a test's."""
    return re.sub(r"^[Tt]ests?(?![a-z])|([Tt]ests?|TestCase)$|[\W_]", "", name).lower()


def _mate(test_path: str, sources: Collection[str]) -> str | None:
    """Return the source of a test file's own name that lies beside it."""
    bare = PurePosixPath(test_path).parent / _subject_of(test_path)
    return next((path for path in sources if path.rpartition(".")[0] == str(bare)), None)


def _is_named_for(test_path: str, source: str, sources: Collection[str]) -> bool:
    subject = _subject_of(test_path)
    mate = _mate(test_path, sources) if subject in (_name_of(source), PurePosixPath(source).stem) else None
    return mate == source if mate else _name_of(source) in (subject, _NUMBER_OR_PACKAGE.sub("", subject))


def _nearness(path: str, other: str) -> tuple[bool, int]:
    folders, others = (set(PurePosixPath(one).parent.parts) for one in (path, other))
    return folders == others, len(folders & others) - len(folders ^ others)


def place_for(
    source: str, tests: Mapping[str, int], sources: Collection[str], strangers: Collection[str] = ()
) -> tuple[str, str] | None:
    """Return the test file for a source, which may be new, and the one to take its style from.

    `tests` gives the number of the source's lines that each test file reaches. The `strangers` name nothing of it.
    """
    language = language_of(source)
    assert language
    kin = [path for path in tests if is_test_path(path) and (its := language_of(path)) and its.style is language.style]
    if not kin:
        return None
    is_in_packages = bool(language.syntax.methods_stand_apart)
    within_reach = [path for path in kin if _nearness(path, source)[0]] if is_in_packages else kin
    namesakes = [path for path in within_reach if _is_named_for(path, source, sources)]
    has_twins = sum(_name_of(path) == _name_of(source) for path in sources) > 1
    is_the_only_pair = len(namesakes) == 1 and not has_twins
    if fitting := [path for path in namesakes if tests[path] or _nearness(path, source)[0] or is_the_only_pair]:
        return (best := max(fitting, key=lambda path: (_nearness(path, source), tests[path]))), best
    beside = [] if is_in_packages else [path for path in kin if _nearness(path, source)[0] and _mate(path, sources)]
    if len(beside) > 1:  # Its neighbours each have their tests beside them.
        example = max(beside, key=tests.__getitem__)
        return _like(example, source, sources, PurePosixPath(source).stem), example
    example = max(within_reach or kin, key=lambda path: (tests[path], _nearness(path, source)))
    names = set(map(_name_of, sources))
    is_one_for_each = 2 * sum(_subject_of(path) in names for path in kin) > len(kin)
    is_about_others = example in strangers and len(kin) > 1
    if tests[example] and example in within_reach and not (is_one_for_each or is_about_others):
        return example, example
    qualified = f"{PurePosixPath(source).parent.name}_" if has_twins and not is_in_packages else ""
    return _like(example, source, sources, qualified + _name_of(source)), example


def place_by_use(target: Target, tests: Mapping[str, Counter[str]], sources: Collection[str]) -> tuple[str, str] | None:
    """Return the test file that names a target most, unless its module's own file will do. `tests` counts words."""
    name = target.subject.partition(".")[0]
    uses = {path: words[name] for path, words in tests.items() if language_of(path)}
    if own := [path for path in uses if _is_named_for(path, target.file.path, sources)]:
        # As `test_decoded_url.py` is for `DecodedURL`, though that is in `url.py`.
        uses = {path: uses[path] for path in uses if path not in own and bare(_subject_of(path)) == bare(name)}
    best = max(uses, key=uses.__getitem__, default=None)
    return (best, best) if best and uses[best] else None


def _like(example: str, source: str, sources: Collection[str], stem: str) -> str:
    """Return a path that stands to a source as a test file does to its own."""
    folder, name = posixpath.split(example)
    source_folders = set(map(posixpath.dirname, sources))
    if folder in source_folders:
        folder = posixpath.dirname(source)
    elif posixpath.basename(folder) == "__tests__" and posixpath.dirname(folder) in source_folders:
        folder = posixpath.join(posixpath.dirname(source), "__tests__")
    subject = _subject_of(example)
    stands_alone = PurePosixPath(example).stem in ("test", "tests")
    before, _, after = name.rpartition(subject) if name.startswith("test") else name.partition(subject)
    return posixpath.join(folder, f"{'test_' if stands_alone else before}{stem}{after}")


def _opening_comment(file: SourceFile) -> str:
    opening = ""
    for node in file.root.named_children:
        if not is_comment(node) or (opening and node.start_point.row > opening.count("\n")):
            break
        opening += f"{text_of(node)}\n"
    return opening


def _common_notice(source: SourceFile, example: SourceFile) -> str:
    """Return the licence notice that both open with, whatever its years. One file's own says who wrote that file."""
    notice = _opening_comment(example)
    is_common = _WORD.findall(notice) == _WORD.findall(_opening_comment(source))
    return notice if is_common and _LICENCE.search(notice) else ""


@dataclass(frozen=True, eq=False)
class Home:
    """The test file for one source."""

    source: SourceFile
    path: str
    example: SourceFile
    """The file itself, unless it is yet to be made."""
    codebase: Codebase
    usage: Usage

    @cached_property
    def style(self) -> Style:
        return additions.style_of(self.example)

    @cached_property
    def file(self) -> SourceFile:
        if self.example.path == self.path:
            return self.example
        parts = [_common_notice(self.source, self.example), self.style.header(self.source.root)]
        return SourceFile(self.path, self.example.language, "\n".join(filter(None, parts)).encode())

    @cached_property
    def tests(self) -> list[Declaration]:
        return additions.declared_in(self.example)

    def with_tests(self, tests: Collection[NewTest]) -> SourceFile:
        return additions.with_tests(self.file, tests, self.example)

    def group_for(self, target: Target) -> str:
        """Return the group that is named for the target, or is its module's only one, or else a name for a new one."""
        wanted = bare(target.subject), bare(target.subject.partition(".")[0])
        groups = {bare(one.name): one.name for one in reversed(list(self.style.groups_in(self.file.root)))}
        named = (groups[name] for name in wanted if name in groups)
        whole_word = re.compile(rf"\b{re.escape(target.subject)}\b")
        mentioning = (name for name in groups.values() if whole_word.search(name))
        sole = [name for key, name in groups.items() if len(groups) == 1 and key == bare(_name_of(self.source.path))]
        return next(chain(named, mentioning, self._listed_groups(target), sole), self.style.group_name(target.subject))

    def _listed_groups(self, target: Target) -> list[str]:
        """A file that builds its suite from a list of its groups would never run a new one."""
        listed, name = _LISTS_A_GROUP.findall(self.file.text()), target.subject.partition(".")[0]
        codes = {one.name: text_of(one.node) for one in self.style.groups_in(self.file.root) if one.name in listed}
        return sorted(codes, key=lambda group: (codes[group].count(name), len(codes[group])), reverse=True)

    def group_having(self, needs: set[str], usual: str) -> str:
        """Return the group that sets up the most of the names that a test needs, or else the usual one."""
        provided = {usual: set[str](), **self._set_up_by_group}
        return max(provided, key=lambda name: len(needs & provided[name]))

    @cached_property
    def _set_up_by_group(self) -> dict[str, set[str]]:
        return {
            group: {one[1] or one[2] for text in members for one in _SETS_UP.finditer(text)}
            for group, members in self._other_members.items()
        }

    @cached_property
    def _other_members(self) -> dict[str, list[str]]:
        """Return what each group holds besides its tests."""
        tests, found = [one.node for one in additions.declared_in(self.file)], dict[str, list[str]]()
        for group in self.style.groups_in(self.file.root):
            members = group.body.named_children if group.body else ()
            found.setdefault(group.name, [views.code_of(self.file, one) for one in members if one not in tests])
        return found

    def set_up_for(self, code: str) -> list[str]:
        """Return the hooks and helpers with which a group gives a test the names that it uses."""
        names = set(re.findall(r"\w+", code))
        group = self.group_having(names, "")
        given = names & self._set_up_by_group.get(group, set())
        defining = re.compile(rf"\b({'|'.join(given)}) = |\A(def|function) ({'|'.join(given)})\(")
        members = (text for text in self._other_members.get(group, ()) if not re.match(r"describe|context|suite", text))
        return [text for text in members if given and defining.search(text)]

    def means_another_by(self, name: str) -> bool:
        """Return whether the file has taken a name of the source's from some other source, or defines it itself."""
        imported = [one for one in self.file.imports if one.name == name and self.codebase.imported(self.file, one)]
        is_from_elsewhere = imported and all(one.name != name for one in self._imports_exposing(name))
        return bool(is_from_elsewhere) or any(
            one.name == name and not one.scope for one in self.file.definitions if one.function
        )

    def reference(self, name: str) -> tuple[str, Import | None]:
        """Return how a test spells a name that the source defines, and the import that it needs."""
        if any(one.name == name for one in self.file.imports):
            return name, None
        module, is_beside = "", posixpath.dirname(self.path) == posixpath.dirname(self.example.path)
        for one in self._imports_exposing(name) if is_beside else ():
            is_a_module = one.original in ("", posixpath.basename(module_of(self.source.path)))
            spelled = one.module if one.text.endswith(f"import {one.module}") else one.name
            below = self.example.text(one.node.end_byte if one.node else 0)
            if is_a_module and re.search(rf"(?<!from )(?<![\w.]){re.escape(spelled)}\.", below):
                return f"{spelled}.{name}", one
            if one.name == "*" and self.file is self.example:
                return name, None
            module = module or (one.module if one.original else "")
        spelled, statement = self.style.reference(name, (self.source.path, self.source.root), self.path, module)
        return spelled, next(self.file.language.imports.read(self.file.syntax.parse(statement.encode())), None)

    def _imports_exposing(self, name: str) -> Iterator[Import]:
        for one in self.example.language.imports.read(self.example.root):
            if any(self._exposes(path, name) for path in self.codebase.imported(self.example, one)):
                yield one

    def _exposes(self, path: str, name: str, depth: int = 3) -> bool:
        if path == self.source.path:
            return True
        if not (depth and (file := self.codebase.file(path))):
            return False
        # In JavaScript, a module does not pass on a name that it only imports.
        exported = (one for one in file.imports if one.node and self.style.is_public(name, one.node, file.root))
        passing_on = (one for one in exported if one.name in (name, "*"))
        inner = (inner for one in passing_on for inner in self.codebase.imported(file, one))
        return any(self._exposes(other, name, depth - 1) for other in inner)
