"""Find the code whose result depends on the clock, on chance or on the machine."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

from harness.code.codebase import Codebase
from harness.code.source import SourceFile
from harness.languages.imports import Import
from harness.languages.mutation import Mutations
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node, is_comment, text_of, walk

_CONDITION = re.compile(r"\s*(\} *)?(else +|el)?if\b")
_GIVE_A_TRUTH = frozenset(("==", "!=", "===", "!==", "in", "not", "!", "bool", "Boolean"))
_ASKS_A_TEXT = re.compile(r"(?i)\.(startswith|endswith|includes)$")
_NAME, _MEMBER = re.compile(r"\w+"), re.compile(r"\b(?=(\w+\.\w+))")
_MAKES_A_LOGGER = r"""\s*(new |require\(['"])?(?=[\w.]*(logg|log\.|logrus|pino|zap\.|debug))[\w.]+['"]?\)?\("""
_LOGGER = re.compile(rf"(?is)_*log(ger)?\b[^=]*=({_MAKES_A_LOGGER}|.*\bconsole\.)")
_PLATFORM = re.compile(r"\bplatform\.|\bprocess\.arch")
_WHOLE_EXPORT = re.compile(r"(?m)(?:export default|module\.exports =) (\w+);?$")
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


def survey(codebase: Codebase, set_variables: Collection[str]) -> Survey:
    files = [file for path in sorted(codebase.sources) if (file := codebase.file(path)) and file.language.style]
    borrowed = _borrowed_variables(files, codebase, set_variables)
    impure = {file: lines for file in files if (lines := impure_lines(file, borrowed[file]))}
    switches = {one.path: lines for one in impure if (lines := switch_lines(one, set_variables, borrowed[one]))}
    return Survey({file.path: lines for file, lines in impure.items()}, switches)


def impure_lines(file: SourceFile, borrowed: Collection[str] = ()) -> set[int]:
    """Return the lines of a file's functions that ask for such a thing, or use a variable that was set by one."""
    return _Reading(file, borrowed, excused=lambda code: code).lines()


def switch_lines(file: SourceFile, set_variables: Collection[str], borrowed: Collection[str] = ()) -> set[int]:
    """Return the impure lines that only ask about a switch: a variable that is unset, and that no machine sets."""
    if not _mutations(file).named_variable.search(file.text()):
        return set()
    return impure_lines(file, borrowed) - _Reading(file, borrowed, _without_switches(file, set_variables)).lines()


def _mutations(file: SourceFile) -> Mutations:
    assert file.language.style
    return file.language.style.mutations


def _without_switches(file: SourceFile, set_variables: Collection[str]) -> Callable[[str], str]:
    def unless_set(found: re.Match[str]) -> str:
        return found[0] if found[1] in set_variables or _SET_BY_MACHINES.fullmatch(found[1]) else ""

    return partial(_mutations(file).named_variable.sub, unless_set)


class _Reading:
    """The impure variables and lines of one file."""

    def __init__(self, file: SourceFile, borrowed: Collection[str], excused: Callable[[str], str]) -> None:
        """`excused` takes out of a condition, or of a true-or-false constant, what is not to count there."""
        self._file, self._excused, self._mutations = file, excused, _mutations(file)
        imported = (one for one in file.imports if one.original)
        self.variables = {
            one.name for one in imported if self._mutations.impure.search(f"{one.module}.{one.original}(")
        }
        self.variables.update(borrowed)
        self._initialisers = {
            one: names for one in file.definitions if (names := self._mutations.set_at_load(one.node)) is not None
        }
        settings = list(self._settings()) if self._is_impure(file.text()) else []
        while new := {name for name, code in settings if name not in self.variables and self._is_impure(code)}:
            self.variables |= new

    def lines(self) -> set[int]:
        if not self._is_impure(self._file.text()):
            return set()
        lines = self._with_conditions_excused(_without_prose(self._file))
        numbers = {number for number, line in enumerate(lines, 1) if self._is_impure(line)}
        functions = (one for one in self._file.definitions if one.function and one not in self._initialisers)
        bodies = [one.body for one in functions if one.body]
        return {line for body in bodies for line in numbers if body.start_point.row < line <= body.end_point.row + 1}

    def _settings(self) -> Iterator[tuple[str, str]]:
        """Yield each variable with code that sets it as the file loads."""
        values = (one for one in self._file.definitions if one.kind is Kind.VALUE)
        constants = [one for one in values if not _LOGGER.match(text_of(one.declared))]
        last_values = {one.name: one.node for one in constants}
        for one in constants:
            code = text_of(one.node)
            yield one.name, self._excused(code) if _is_a_truth(last_values[one.name]) else code
        for one, names in self._initialisers.items():
            yield from ((name, "\n".join(self._with_conditions_excused(text_of(one.node)))) for name in names)

    def _with_conditions_excused(self, code: str) -> Iterator[str]:
        return (self._excused(line) if _CONDITION.match(line) else line for line in code.split("\n"))

    def _is_impure(self, code: str) -> bool:
        names = chain.from_iterable(pattern.findall(code) for pattern in (_NAME, _MEMBER)) if self.variables else ()
        return bool(self._mutations.impure.search(code)) or not self.variables.isdisjoint(names)


def _borrowed_variables(
    files: Sequence[SourceFile], codebase: Codebase, set_variables: Collection[str]
) -> Mapping[SourceFile, set[str]]:
    """Return how each file spells the impure variables of others. One that names a switch or a platform is not lent."""
    users = defaultdict[str, list[tuple[SourceFile, Import | None]]](list)
    for file in files:
        ways = [(path, one) for one in file.imports for path in codebase.imported(file, one)]
        for path, way in (*ways, *zip(file.language.imports.implicit(file.path, codebase), repeat(None))):
            users[path].append((file, way))
    borrowed, lenders = {file: set[str]() for file in files}, set(files)
    while lenders:
        lender = lenders.pop()
        variables = _lent_by(lender, borrowed[lender], set_variables)
        for file, way in users[lender.path] if variables else ():
            if file is not lender and (new := set(_spellings(variables, lender, way)) - borrowed[file]):
                borrowed[file] |= new
                lenders.add(file)
    return borrowed


def _lent_by(file: SourceFile, borrowed: Collection[str], set_variables: Collection[str]) -> set[str]:
    without_switches = _without_switches(file, set_variables)
    reading = _Reading(file, borrowed, lambda code: _PLATFORM.sub("", without_switches(code)))
    return set(filter(str.isidentifier, reading.variables))


def _spellings(variables: Collection[str], lender: SourceFile, way: Import | None) -> Iterable[str]:
    """`way` is None for a file of the same package, which needs no import."""
    if way is None or way.name in ("*", "."):
        return variables
    is_one_of_them = way.original in variables or not set(_WHOLE_EXPORT.findall(lender.text())).isdisjoint(variables)
    owners = {way.name, way.module.rpartition(".")[2]}
    return [way.name] if is_one_of_them else [f"{owner}.{name}" for owner in owners for name in variables]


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
