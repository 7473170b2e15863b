"""Find the code whose result depends on the clock, on chance or on the machine."""

import re
from collections.abc import Callable, Collection

from harness.code.source import SourceFile
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node, is_comment, text_of, walk

_CONDITION = re.compile(r"\s*(\} *)?(else +|el)?if\b")
_GIVE_A_TRUTH = frozenset(("==", "!=", "===", "!==", "in", "not", "!", "bool", "Boolean"))
_SET_BY_MACHINES = re.compile(
    r"(?i)CI|TZ|OS|OSTYPE|PWD|HOSTNAME|SHELL|COMSPEC|LOGNAME|DISPLAY|COLUMNS|LINES|EDITOR|PAGER|TEMP|MSYSTEM"
    r"|(LANG|LC_|XDG_|SSH_|WSL|USER|TMP|GITHUB_|GITLAB_|CI_|CONDA_|PYTEST_|JEST_|VITEST|npm_|HARNESS_)\w*"
    r"|\w*(HOME|PATH|TERM|COLOR|PROXY|APPDATA|_ENV)\w*"
)


def impure_lines(file: SourceFile) -> set[int]:
    """Return the lines of a file's functions that ask for such a thing, or use a constant that did."""
    return _impure_lines(file, lambda code: code)


def switch_lines(file: SourceFile, set_variables: Collection[str]) -> set[int]:
    """Return the impure lines that only ask about a switch: a variable that is unset, and that no machine sets."""
    if not file.language.style:
        return set()
    variable = file.language.style.mutations.named_variable

    def unless_set(found: re.Match[str]) -> str:
        return found[0] if found[1] in set_variables or _SET_BY_MACHINES.fullmatch(found[1]) else ""

    def without_switches(code: str) -> str:
        return variable.sub(unless_set, code)

    return impure_lines(file) - _impure_lines(file, without_switches) if variable.search(file.text()) else set()


def _impure_lines(file: SourceFile, as_a_switch: Callable[[str], str]) -> set[int]:
    """Return the lines that are impure once each condition, and each true-or-false constant, is read `as_a_switch`."""
    if not file.language.style:
        return set()
    impure = file.language.style.mutations.impure
    tainted = {one.name for one in file.imports if one.original and impure.search(f"{one.module}.{one.original}(")}

    def is_impure(code: str) -> bool:
        return bool(impure.search(code)) or not tainted.isdisjoint(re.findall(r"\w+", code) if tainted else ())

    constants = [(one.name, one.node) for one in file.definitions if one.kind is Kind.VALUE]
    last_values = dict(constants)
    for name, node in constants:
        if is_impure(code := text_of(node)) and (is_impure(as_a_switch(code)) or not _is_a_truth(last_values[name])):
            tainted.add(name)
    if not (tainted or impure.search(file.text())):
        return set()
    lines = (as_a_switch(line) if _CONDITION.match(line) else line for line in _without_prose(file).split("\n"))
    numbers = {number for number, line in enumerate(lines, 1) if is_impure(line)}
    bodies = [one.body for one in file.definitions if one.function and one.body]
    return {line for body in bodies for line in numbers if body.start_point.row < line <= body.end_point.row + 1}


def _is_a_truth(constant: Node) -> bool:
    values = (node.child_by_field_name(field) for node in walk(constant) for field in ("right", "value"))
    if not (value := next(filter(None, values), None)):
        return False
    parts = set(map(text_of, (value.children[0] if value.type == "expression_list" else value).children))
    return bool(parts & _GIVE_A_TRUTH) or parts >= {"True", "False"}


def _without_prose(file: SourceFile) -> str:
    """Return a file's text with its comments and docs blanked, and each line where it was."""
    prose = [*filter(is_comment, walk(file.root)), *(one.docstring for one in file.definitions if one.docstring)]
    return file.edited(Edit(one.start_byte, one.end_byte, "\n" * text_of(one).count("\n")) for one in prose).text()
