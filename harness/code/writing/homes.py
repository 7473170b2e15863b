"""Fit new tests to their file: choose their group, and spell a module's names as that file would."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from harness.code import views
from harness.code.codebase import Codebase, module_of
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.writing import additions
from harness.code.writing.additions import NewTest
from harness.code.writing.flaws import Critic
from harness.code.writing.placing import bare, name_of
from harness.code.writing.targets import Target, is_shipped
from harness.code.writing.usage import Usage
from harness.languages.imports import Import
from harness.languages.style import Declaration, Style
from harness.languages.trees import is_comment, text_of

_SETS_UP = re.compile(r"\A(?:def|const|let|var|(?:async )?function) (\w+)|(?:\b(?:self|cls)\.|\A)(\w+) = ")
_LISTS_A_GROUP = re.compile(r"\b(?:makeSuite|loadTestsFromTestCase)\((\w+)")
_LICENCE = re.compile(r"(?i)copyright|SPDX-License")
_WORD = re.compile(r"[^\W\d]+")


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


def _is_a_part_of(owner: str, member: str, groups: Sequence[Declaration]) -> bool:
    """Return whether just one group is named for a member, and lies inside a group for its owner."""
    owners, members = ([one.node for one in groups if bare(one.name) == bare(name)] for name in (owner, member))
    return len(members) == 1 and any(one.start_byte < members[0].start_byte < one.end_byte for one in owners)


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
    def critic(self) -> Critic:
        return Critic(self.example)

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
        """Return the group that is named for the target or for its module, or else a name for a new one."""
        owner, _, member = target.subject.partition(".")
        declared = list(self.style.groups_in(self.file.root))
        groups = {bare(one.name): one.name for one in reversed(declared)}
        wanted = [target.subject, *[member] * _is_a_part_of(owner, member, declared), owner]
        named = (groups[name] for name in map(bare, wanted) if name in groups)
        whole_word = re.compile(rf"\b{re.escape(target.subject)}\b")
        mentioning = (name for name in groups.values() if whole_word.search(name))
        kin = (one.group for one in self.tests if one.group and bare(one.name) == bare(target.subject))
        # Among the groups of a module's own file, one with its name is for the function or class of that name.
        module = bare(name_of(self.source.path))
        is_by_module = len(groups) == 1 or module not in bare(posixpath.basename(self.path))
        modules = [name for key, name in groups.items() if is_by_module and key == module]
        return next(
            chain(named, mentioning, kin, self._listed_groups(target), modules), self.style.group_name(target.subject)
        )

    def _listed_groups(self, target: Target) -> list[str]:
        """A file that builds its suite from a list of its groups would never run a new one."""
        listed, name = _LISTS_A_GROUP.findall(self.file.text()), target.subject.partition(".")[0]
        codes = {one.name: text_of(one.node) for one in self.style.groups_in(self.file.root) if one.name in listed}
        return sorted(codes, key=lambda group: (codes[group].count(name), len(codes[group])), reverse=True)

    def group_calling(self, code: str) -> str | None:
        """Return the group that is named for what a test calls last, and that makes the most calls like it."""
        groups = list(self.style.groups_in(self.file.root))
        for call in reversed(list(re.finditer(r"(\w+)\((?=(.?))", code))):
            name, opening = call[1], call[0] + call[2]
            if named := [one for one in groups if bare(one.name) == bare(name) or f"{name}(" in one.name]:
                return max(named, key=lambda one: text_of(one.node).count(opening)).name
        return None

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
            if one.name in ("*", ".") and self.file is self.example:
                return name, None
            is_a_module = one.name != "." and one.original in ("", posixpath.basename(module_of(self.source.path)))
            spelled = one.module if one.text.endswith(f"import {one.module}") else one.name
            below = self.example.text(one.node.end_byte if one.node else 0)
            if is_a_module and re.search(rf"(?<!from )(?<![\w.]){re.escape(spelled)}\.", below):
                return f"{spelled}.{name}", one
            module = module or (one.module if one.original else "")
        spelled, statement = self.style.reference(name, (self.source.path, self.source.root), self.path, module)
        return spelled, self.parsed_import(statement)

    def sources_defining(self, name: str) -> Iterator[SourceFile]:
        """Yield the sources in this language that define a name for others to use."""
        for file in self.codebase.holding(name):
            named = (one for one in file.definitions if one.full_name == name)
            is_kin = file.language.style is self.file.language.style
            if is_kin and is_shipped(file) and any(self.style.is_public(name, one.outer, file.root) for one in named):
                yield file

    def import_from_the_project(self, name: str) -> Import | None:
        """Return the import of a name that just one source defines, by the way that other tests take if it can."""
        if name in self._names_at_hand or len(sources := list(self.sources_defining(name))) != 1:
            return None
        spelled, needed = replace(self, source=(source := sources[0])).reference(name)
        if spelled == name:
            return needed
        return self.parsed_import(self.style.reference(name, (source.path, source.root), self.path, "")[1])

    @cached_property
    def _names_at_hand(self) -> set[str]:
        """Return the names that tests use with no import, since the runner or a group provides them."""
        example = self.example
        imported = {one.name for one in example.language.imports.read(example.root, in_functions=True)}
        return names_in(example.root, example.syntax).free.difference(imported).union(*self._set_up_by_group.values())

    def parsed_import(self, statement: str) -> Import | None:
        return next(self.file.language.imports.read(self.file.syntax.parse(statement.encode())), None)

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
