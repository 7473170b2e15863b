"""Judge the calls in a new test by their arguments, and put them into words."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from harness.code.source import SourceFile
from harness.code.writing.parameters import kind_of, parameters_of
from harness.code.writing.targets import Target
from harness.languages.style import Outcome, Style
from harness.languages.trees import Node, text_of, walk

_TYPES = {
    **dict.fromkeys(("str", "string"), "text"),
    **dict.fromkeys(("int", "float", "number"), "number"),
    **dict.fromkeys(("bool", "boolean"), "truth"),
    **dict.fromkeys(("None", "Optional", "null", "undefined"), "nothing"),
    **dict.fromkeys(("list", "List", "Array"), "list"),
    **dict.fromkeys(("dict", "Dict", "Mapping", "Record"), "mapping"),
    **dict.fromkeys(("IO", "TextIO", "BinaryIO", "Callable", "Function"), "no literal"),
}
_EDGES = {
    r"""[\[({"']{1}[\])}"']""": "empty",
    r"None|null|nil|undefined": "no",
    r"0(\.0)?": "zero",
    r"-[\d.]+": "negative",
}
_USES = {
    "text": r"\b{0}\.(lower|upper|strip|split|startswith|toLowerCase|toUpperCase|trim|startsWith|charAt|match)\(",
    "number": r"\b{0} ([<>]=?|[-/%]|\*\*?|//) -?\d|\b(abs|range|round)\({0}\)",
    "nothing": r"\b{0} (is( not)?|[=!]==?) (None|null|undefined)",
}
"""How a function's body shows what it expects of a parameter."""
_LONGEST_QUOTE = 16
_FIT_FOR_A_TITLE = re.compile(r"(?:[\w=;,:.{}\[\]/+@-] ?){1,40}")


class Argument(NamedTuple):
    parameter: str
    value: str
    is_optional: bool = False

    @property
    def label(self) -> str:
        return self.parameter if len(self.parameter) > 1 else "input"

    @property
    def kind(self) -> str | None:
        return kind_of(self.value)


def calls_of(names: Collection[str], root: Node, style: Style) -> Iterator[Node]:
    """Yield the calls of some functions or classes, however their names are qualified."""
    calls = (node for node in walk(root) if node.type in style.makers)
    return (node for node in calls if text_of(node.named_children[0]).rpartition(".")[2] in names)


def literals_of_last_call(root: Node, style: Style) -> list[Argument]:
    """Return what is passed last, as to a validator that an earlier call has made."""
    calls = (node for node in walk(root) if node.type == style.call_type)
    last = max(calls, key=lambda node: node.end_byte, default=None)
    passed = (Argument("input", text_of(node)) for node in (last.children[-1].named_children if last else ()))
    return [one for one in passed if one.kind]


class Signature:
    """What a target's callers pass to it."""

    def __init__(self, target: Target, known_uses: Iterable[SourceFile], object_parameters: Collection[str]) -> None:
        self._target, self._object_parameters = target, object_parameters
        entry = target.entry
        is_its_own = target.called_as == entry.name or entry.name in target.file.syntax.constructors[:1]
        self._parameters = {one.name: one for one in parameters_of(entry)} if is_its_own else {}
        self._usual: dict[str, set[str | None]] = {}
        for argument in (one for file in known_uses for call in self.calls_in(file.root) for one in call):
            self._usual.setdefault(argument.parameter, set()).add(argument.kind)

    def calls_in(self, root: Node) -> Iterator[list[Argument]]:
        for call in calls_of({self._target.called_as}, root, self._target.style):
            if listed := call.child_by_field_name("arguments"):
                yield list(self._arguments(listed))

    def _arguments(self, listed: Node) -> Iterator[Argument]:
        for name, node in zip(self._parameters, listed.named_children, strict=False):
            if node.type == "keyword_argument":
                yield Argument(text_of(node.children[0]), text_of(node.children[-1]), is_optional=True)
            else:
                yield Argument(name, text_of(node), self._parameters[name].is_optional)

    def fits(self, argument: Argument) -> bool | None:
        """Return whether a caller might pass this, by its type or else by what others pass. None if unknown."""
        if (parameter := self._parameters.get(argument.parameter)) is None or argument.kind is None:
            return None
        declared = parameter.type.removesuffix("[]") if parameter.takes_the_rest else parameter.type
        annotation = re.sub(r"\w+(\[\])+", "Array", declared)
        annotation = re.sub(r"\b(?!Optional|Union)(\w+)[\[<].*[\]>]", r"\1", annotation)
        if argument.value == parameter.default:
            return True
        words = set(re.findall(r"\w+", annotation)) - {"Union", "t", "typing"}
        if words and words <= _TYPES.keys() and "[]" not in annotation:
            return argument.kind in {_TYPES[word] for word in words}
        if parameter.takes_the_rest:
            return None
        by_use = self._kinds_by_use(argument.parameter)
        if argument.parameter in self._object_parameters:
            return argument.kind in by_use
        usual = self._usual.get(argument.parameter, set()) | by_use
        usual |= {kind_of(parameter.default)} - {None}
        if argument.kind in usual:
            return True
        return None if None in usual or usual <= {"nothing"} else False

    def _kinds_by_use(self, parameter: str) -> set[str]:
        code = text_of(self._target.entry.body)
        return {kind for kind, use in _USES.items() if re.search(use.format(re.escape(parameter)), code)}


def effect_in_words(outcome: Outcome) -> str:
    if outcome.is_a_failure:
        return "fails" if outcome.error in ("", "Error", "panic") else f"raises {outcome.error}"
    result = _spelled("".join(outcome.values[:1]))
    return result and f"returns {result}"


def cause_in_words(arguments: Sequence[Argument], is_a_title: bool) -> str:
    """Say what is special about the arguments of a call. A title, unlike a name, can hold punctuation."""
    edges = [
        f"{word} {one.label}" for one in arguments for edge, word in _EDGES.items() if re.fullmatch(edge, one.value)
    ]
    options = [one.parameter for one in arguments if one.is_optional and one.value.lower() != "false"]
    first = next((_spelled(one.value) or _shown(one.value) * is_a_title or _described(one) for one in arguments), "")
    if is_a_title and len(arguments) == 2 and all(pair := [_shown(one.value) for one in arguments]):
        first = " and ".join(pair)
    return f"for {edges[0]}" if edges else f"with {' and '.join(options[:2])}" if options else first and f"for {first}"


def _shown(literal: str) -> str:
    bare = re.sub(r"[\"']", "", literal).strip()
    return bare if kind_of(literal) and _FIT_FOR_A_TITLE.fullmatch(bare) else ""


def _described(argument: Argument) -> str:
    if re.fullmatch(r"[\d_]{7,}|[\d.]+(e\+?\d+| ?\*\* ?\d+.*)", argument.value):
        return f"large {argument.label}"
    return {"text": "text", "number": "a fraction", "list": "a list", "mapping": "a mapping"}.get(
        argument.kind or "", ""
    )


def _spelled(literal: str) -> str:
    """Return a literal as it can stand in a name, or nothing if it is long or would lose its meaning there."""
    if re.fullmatch(next(iter(_EDGES)), literal):
        return f"empty {kind_of(literal) or 'result'}"
    bare = literal.strip("\"'")
    if bare.isdigit() and len(bare) > 6:
        return ""
    return bare if re.fullmatch(r"[A-Za-z0-9]+( [A-Za-z0-9]+)*", bare) and len(bare) <= _LONGEST_QUOTE else ""
