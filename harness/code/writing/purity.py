"""Find the code whose result depends on the clock, on chance or on the machine."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from posixpath import dirname
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.languages.mutation import Mutations
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node, is_comment, text_of, walk

_CONDITION = re.compile(r"\s*(\} *)?(else +|el)?if\b")
_GIVE_A_TRUTH = frozenset(("==", "!=", "===", "!==", "in", "not", "!", "bool", "Boolean"))
_ASKS_A_TEXT = re.compile(r"(?i)\.(startswith|endswith|includes)$")
_BARE_CALL = re.compile(r"(?<![\w.])(\w+)\(")
_SET_BY_MACHINES = re.compile(
    r"(?i)CI|TZ|OS|OSTYPE|PWD|HOSTNAME|SHELL|COMSPEC|LOGNAME|DISPLAY|COLUMNS|LINES|EDITOR|PAGER|TEMP|MSYSTEM"
    r"|(LANG|LC_|XDG_|SSH_|WSL|USER|TMP|GITHUB_|GITLAB_|CI_|CONDA_|PYTEST_|JEST_|VITEST|npm_|HARNESS_)\w*"
    r"|\w*(HOME|PATH|TERM|COLOR|PROXY|APPDATA|_ENV)\w*"
)


class Survey(NamedTuple):
    """Lines by path."""

    impure: dict[str, set[int]]
    switches: dict[str, set[int]]
    """Those of the impure lines that only ask about a switch."""


def survey(sources: Iterable[SourceFile], set_variables: Collection[str]) -> Survey:
    borrowed = _borrowed_variables(files := list(sources))
    impure = {file: lines for file in files if (lines := impure_lines(file, borrowed[file.path]))}
    switches = {one.path: lines for one in impure if (lines := switch_lines(one, set_variables, borrowed[one.path]))}
    return Survey({file.path: lines for file, lines in impure.items()}, switches)


def impure_lines(file: SourceFile, borrowed: Collection[str] = ()) -> set[int]:
    """Return the lines of a file's functions that ask for such a thing, or use a variable that was set by one."""
    return _impure_lines(file, _as_it_is, borrowed)


def switch_lines(file: SourceFile, set_variables: Collection[str], borrowed: Collection[str] = ()) -> set[int]:
    """Return the impure lines that only ask about a switch: a variable that is unset, and that no machine sets."""
    if not file.language.style:
        return set()
    variable = file.language.style.mutations.named_variable

    def unless_set(found: re.Match[str]) -> str:
        return found[0] if found[1] in set_variables or _SET_BY_MACHINES.fullmatch(found[1]) else ""

    def without_switches(code: str) -> str:
        return variable.sub(unless_set, code)

    if not variable.search(file.text()):
        return set()
    return impure_lines(file, borrowed) - _impure_lines(file, without_switches, borrowed)


def _borrowed_variables(files: Sequence[SourceFile]) -> dict[str, set[str]]:
    """Return for each file the names by which it may use the impure variables of others.

    A true-or-false one is left out: it only chooses a branch, as for a platform.
    """
    borrowed: dict[str, set[str]] = {file.path: set() for file in files}
    lenders = set(files)
    while lenders:
        lender = lenders.pop()
        variables = _impure_variables(lender, _as_it_is, borrowed[lender.path])
        for name in variables - _truths(lender) if variables else ():
            for file in (one for one in files if one is not lender):
                if new := set(_names_for(name, lender, file)) - borrowed[file.path]:
                    borrowed[file.path] |= new
                    lenders.add(file)
    return borrowed


def _names_for(variable: str, lender: SourceFile, file: SourceFile) -> Iterator[str]:
    """An import from any module counts, since a package may pass the variable on."""
    if file.language.style is lender.language.style and variable.encode() in file.code:
        yield from (one.name for one in file.imports if one.original == variable)
        is_one_package = file.syntax.methods_stand_apart and dirname(lender.path) == dirname(file.path)
        if is_one_package or any(f"{one.name}.{variable}".encode() in file.code for one in file.imports):
            yield variable


def _as_it_is(code: str) -> str:
    return code


def _impure_lines(file: SourceFile, as_a_switch: Callable[[str], str], borrowed: Collection[str]) -> set[int]:
    """Return the lines that are impure once each condition, and each true-or-false constant, is read `as_a_switch`."""
    if not file.language.style:
        return set()
    mutations, variables = file.language.style.mutations, _impure_variables(file, as_a_switch, borrowed)
    if not (variables or mutations.impure.search(file.text())):
        return set()
    lines = (as_a_switch(line) if _CONDITION.match(line) else line for line in _without_prose(file).split("\n"))
    numbers = {number for number, line in enumerate(lines, 1) if _is_impure(line, mutations, variables)}
    bodies = [one.body for one in file.definitions if one.function and one.body and not _only_sets_up(one, mutations)]
    return {line for body in bodies for line in numbers if body.start_point.row < line <= body.end_point.row + 1}


def _impure_variables(file: SourceFile, as_a_switch: Callable[[str], str], borrowed: Collection[str]) -> set[str]:
    if not file.language.style:
        return set()
    mutations = file.language.style.mutations
    imported = (one for one in file.imports if one.original)
    found = {*borrowed, *(one.name for one in imported if mutations.impure.search(f"{one.module}.{one.original}("))}
    not_variables = {*file.syntax.given_names, *mutations.initialisers, *(one.name for one in file.imports)}
    for one in (one for one in file.definitions if one.kind is Kind.VALUE or _only_sets_up(one, mutations)):
        if not _is_impure(code := text_of(one.node), mutations, found):
            continue
        if one.kind is not Kind.VALUE:
            found |= one.names.plain - not_variables
        elif _is_impure(as_a_switch(code), mutations, found) or one.name not in _truths(file):
            found.add(one.name)
    return found


def _only_sets_up(one: Definition, mutations: Mutations) -> bool:
    """No test can call an initialiser. If it calls nothing of the project's, it changes only the variables it names."""
    if one.full_name not in mutations.initialisers:
        return False
    return set(_BARE_CALL.findall(text_of(one.body))).issubset(one.syntax.given_names)


def _is_impure(code: str, mutations: Mutations, variables: Set[str]) -> bool:
    return bool(mutations.impure.search(code) or (variables and not variables.isdisjoint(re.findall(r"\w+", code))))


def _truths(file: SourceFile) -> set[str]:
    """Return the constants whose last value is true or false."""
    last_values = {one.name: one.node for one in file.definitions if one.kind is Kind.VALUE}
    return {name for name, node in last_values.items() if _is_a_truth(node)}


def _is_a_truth(constant: Node) -> bool:
    values = (node.child_by_field_name(field) for node in walk(constant) for field in ("right", "value"))
    if not (value := next(filter(None, values), None)):
        return False
    parts = set(map(text_of, (value.children[0] if value.type == "expression_list" else value).children))
    return bool(parts & _GIVE_A_TRUTH or any(map(_ASKS_A_TEXT.search, parts))) or parts >= {"True", "False"}


def _without_prose(file: SourceFile) -> str:
    """Return a file's text with its comments and docs blanked, and each line where it was."""
    prose = [*filter(is_comment, walk(file.root)), *(one.docstring for one in file.definitions if one.docstring)]
    return file.edited(Edit(one.start_byte, one.end_byte, "\n" * text_of(one).count("\n")) for one in prose).text()
