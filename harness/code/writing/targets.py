"""The functions that are worth a test, and the way in to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.code import views
from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.code.writing.mutants import Faults
from harness.code.writing.parameters import parameters_of
from harness.code.writing.purity import impure_lines
from harness.code.writing.routes import Route, Routes
from harness.languages.style import Style
from harness.languages.syntax import Kind
from harness.languages.trees import text_of

_GENERATED = re.compile(
    r"(?im)do not (edit|modify this)|(?-i:DO NOT MODIFY)|@generated"
    r"|^\W*(this |the following )?((code|file|module|parser) )?(is |was |has been )?"
    r"(an? )?(auto-?|automatically |machine[- ])?generated\b(?! (?!by|from|with|using|code|file|auto|on|at)\w)"
)
_NOT_TO_BE_HELD = re.compile(
    r"(?i)\bdeprecated\b|pragma: *no *cover|(istanbul|[cv]8) ignore|@(abstractmethod|overload)"
)
_GIVES_A_VALUE = re.compile(r"(?m)\b(return|yield) +(?!self$|this;?$|nil$|err$)\S")
_CHANGES_A_FIELD = re.compile(
    r"\b(?:self|this|[a-z])\.(\w+)(?:(?:\[.*\])? [-+|]?= |\.(?:append|extend|add|push|update)\()"
)
_OBJECT_TYPE = re.compile(r"(^|[ *\]])(?!Optional|Union|Any|Iterable|Sequence|None)[A-Z]\w*[a-z]|\bio\.|func\(")
_BESIDE_THE_PRODUCT = re.compile(
    r"(^|/)_?(docs?|examples?|demos?|bench(marks?)?|perf(ormance)?)/|^(scripts/|tools/|setup\.py)"
)
_RUNS_ITSELF = re.compile(rb"\A#!|\nif __name__ *==")
_USES_FILES = re.compile(
    r"\b(os|fs|shutil|subprocess|ioutil|filepath)\.(?!path\.)"
    r"|\b(open|unlink|rmtree|mkdir|(read|write)(_text|_bytes|File|FileSync))\("
)
_SPECIAL_METHOD = re.compile(r"__\w+__")
_NEVER_CALLED = ("main", "init", "__del__", "__repr__")


@dataclass(frozen=True, eq=False)
class Target:
    file: SourceFile
    route: Route
    entry: Definition
    """What a test should call."""
    style: Style

    @property
    def function(self) -> Definition:
        return self.route[-1]

    @property
    def id(self) -> str:
        return f"{self.file.path}::{self.function.full_name}"

    @cached_property
    def faults(self) -> Faults:
        return Faults(self.file, self.function, self.style.mutations)

    @cached_property
    def meaning(self) -> list[str]:
        return self.file.syntax.normal_form(self.function.outer)

    @property
    def is_conditional(self) -> bool:
        """Return whether it is defined under an `if` or a `try`, and so perhaps not on this machine."""
        node = self.function.outer.parent
        while node and node.type not in ("if_statement", "try_statement"):
            node = node.parent
        return node is not None

    @property
    def is_public(self) -> bool:
        """A method that stands apart from its type is public only if that is too."""
        function = self.function
        owners = () if function.parent else function.scope
        return self.entry is function and all(
            self.style.is_public(one, function.outer, self.file.root) for one in owners
        )

    @property
    def subject(self) -> str:
        """Return what its tests are named for. A constructor's are named for its class."""
        entry = self.entry
        if holder := self.style.holder_of(entry.outer):
            return f"{holder}.{entry.name}"
        return ".".join(entry.scope) if entry.name in self.file.syntax.constructors[:1] else entry.full_name

    @property
    def called_as(self) -> str:
        """Return the name that a test of it is sure to use."""
        entry, syntax = self.entry, self.file.syntax
        is_unseen = entry.name in syntax.constructors or _SPECIAL_METHOD.fullmatch(entry.name)
        return entry.scope[-1] if entry.scope and is_unseen else entry.name

    @property
    def is_a_loose_method(self) -> bool:
        """Return whether it is assigned to an object that it works on. No class says how that object is made."""
        entry = self.entry
        return bool(self.style.holder_of(entry.outer) and re.search(r"\.prototype\.|\bthis\b", text_of(entry.outer)))

    @property
    def is_simply_made(self) -> bool:
        """Return whether it needs no object, or one that can be made with no arguments."""
        entry, syntax = self.entry, self.file.syntax
        if not entry.parent:
            return not self.is_a_loose_method
        own = [
            one for one in self.file.definitions if one.parent is entry.parent and one.name in syntax.constructors[:1]
        ]
        if not own:
            return not re.search(r"\(\w|extends |@", views.head(self.file, entry.parent))  # Another class makes it.
        return all(one.is_optional for one in parameters_of(own[-1]))

    @property
    def gives_a_value(self) -> bool:
        function = self.entry.function or self.entry.node
        declared, body = text_of(function.child_by_field_name("result")), function.child_by_field_name("body")
        is_an_expression = body is not None and not body.type.endswith("block")
        return (
            declared not in ("", "error") or is_an_expression or bool(_GIVES_A_VALUE.search(text_of(self.entry.node)))
        )

    @property
    def prints(self) -> bool:
        return not self.entry.names.all.isdisjoint((*self.style.printers, "stdout"))

    @property
    def uses_files(self) -> bool:
        return bool(_USES_FILES.search("\n".join(text_of(step.node) for step in self.route)))

    @property
    def changed_fields(self) -> list[str]:
        """Return the fields of its object that it sets or adds to."""
        return list(dict.fromkeys(_CHANGES_A_FIELD.findall(text_of(self.function.node)))) if self.entry.scope else []

    @property
    def is_plain(self) -> bool:
        """Return whether a call by its name takes and gives values, as far as its head and its body show."""
        takes_objects = self.is_a_loose_method or any(
            _OBJECT_TYPE.search(one.type) for one in parameters_of(self.entry)
        )
        has_only_its_object = bool(self.entry.scope) and not parameters_of(self.entry)
        needs_set_up = takes_objects or has_only_its_object or self.uses_files
        return self.called_as == self.entry.name and self.gives_a_value and not needs_set_up

    @property
    def callees(self) -> set[str]:
        """Return the ids of the functions of its file that it, or the way in to it, calls."""
        used = {name for step in self.route for name in step.names.all}
        others = (one for one in _functions(self.file) if one is not self.function)
        return {f"{self.file.path}::{one.full_name}" for one in others if one.name in used or one in self.route}


def targets_in(file: SourceFile) -> Iterator[Target]:
    """Yield the functions of a source whose results a test can hold: not the generated, deprecated or impure."""
    if not file.language.style or _is_generated(file) or file.root.has_error:
        return
    style, impure, seen = file.language.style(""), impure_lines(file), set()
    fit = [one for one in _functions(file) if impure.isdisjoint(one.lines) and not _is_excused(file, one)]
    routes = Routes(fit, file, style)
    for function in fit:
        if function.full_name not in seen:
            seen.add(function.full_name)
            route = routes.to(function)
            if route and (target := Target(file, route, routes.entry_to(function), style)).faults.lines:
                yield target


def is_shipped(file: SourceFile) -> bool:
    is_a_script = "/" not in file.path and _RUNS_ITSELF.search(file.code)
    return not (is_a_script or _BESIDE_THE_PRODUCT.search(file.path))


def _is_excused(file: SourceFile, function: Definition) -> bool:
    heading = "".join([*map(text_of, function.comments), views.head(file, function), text_of(function.docstring)])
    return bool(_NOT_TO_BE_HELD.search(heading))


def _is_generated(file: SourceFile) -> bool:
    """A generator says so before it defines anything. Further down, such words are about the code's own work."""
    first = min((one.node.start_byte for one in file.definitions if one.body), default=len(file.code))
    return bool(_GENERATED.search(file.text(0, min(first, 2000))))


def _functions(file: SourceFile) -> Iterator[Definition]:
    functions = (one for one in file.definitions if one.kind is Kind.FUNCTION and not one.is_local)
    return (one for one in functions if one.name not in _NEVER_CALLED)
