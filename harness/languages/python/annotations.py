"""Hold a new annotation to the values that the tests really pass."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from harness.languages.python import signatures
from harness.languages.python.imports import PythonImports
from harness.languages.python.signatures import RETURN
from harness.languages.python.startup import at_startup
from harness.languages.python.syntax import PythonSyntax
from harness.languages.runner import Aid
from harness.languages.trees import Node, text_of, walk
from harness.languages.watching import Annotation, Annotations, Seen, Shape

_NONE, _ANYTHING, _VARIABLE, _MORE = "NoneType", "object", "TypeVar", "ellipsis"
_SPELLINGS = {
    **{name: name.lower() for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type", "DefaultDict", "Deque")},
    "Any": _ANYTHING,
    "AbstractSet": "Set",
    "ContextManager": "AbstractContextManager",
    "Text": "str",
    "LiteralString": "str",
    "TypeGuard": "bool",
    "TypeIs": "bool",
    "Self": _VARIABLE,
    "AnyStr": _VARIABLE,
}
_SCALARS = ("str", "bytes", "int", "float", "bool", _NONE)
_MOST_NAMED = 2
"""If the tests show more types than this in one place, `object` is a fair name for them."""
_TAKES_ANYTHING = ("__eq__", "__ne__", "__contains__")
_DEEPEST_ALIAS = 10


class _Fault(Enum):
    WRONG = "does not fit"
    VAGUE = "is vaguer than"


class _Option(NamedTuple):
    """One member of a union."""

    name: str
    arguments: Sequence[Sequence["_Option"]] = ()


class _Names:
    """What the names in a file's annotations stand for."""

    def __init__(self, root: Node) -> None:
        self._aliases = {one.name: one.original for one in PythonImports().read(root) if one.original}
        statements = (node for statement in root.named_children for node in statement.named_children[:1])
        for node in (node for node in statements if node.type == "assignment"):
            self._aliases[text_of(node.child_by_field_name("left"))] = text_of(node.child_by_field_name("right"))

    def options(self, annotation: str, depth: int = 0) -> list[_Option]:
        try:
            return self._options(ast.parse(f"({annotation})", mode="eval").body, depth)
        except (SyntaxError, ValueError):
            return []

    def _options(self, node: ast.expr, depth: int) -> list[_Option]:
        match node:
            case ast.BinOp(left, ast.BitOr(), right):
                return self._options(left, depth) + self._options(right, depth)
            case ast.Constant(str(text)):
                return self.options(text, depth)
            case ast.Constant(value):
                return [_Option(type(value).__name__)]
            case ast.Name(name) if self._aliases.get(name, name) != name and depth < _DEEPEST_ALIAS:
                return self.options(self._aliases[name], depth + 1)
            case ast.Name(name) | ast.Attribute(attr=name):
                return [_Option(_SPELLINGS.get(name, name))]
            case ast.Call(function):  # Such as TypeVar("T").
                return self._options(function, depth)
            case ast.Subscript(generic, inside):
                arguments = [self._options(one, depth) for one in getattr(inside, "elts", [inside])]
                return [one for option in self._options(generic, depth) for one in _applied(option.name, arguments)]
        return []


def _applied(name: str, arguments: Sequence[list[_Option]]) -> list[_Option]:
    if name in ("Union", "Optional"):
        return [*(one for options in arguments for one in options), *([_Option(_NONE)] if name == "Optional" else [])]
    return arguments[0] if name == "Annotated" and arguments else [_Option(name, arguments)]


def _admits(option: _Option, shape: Shape) -> bool:
    is_promoted = option.name == "float" and "int" in shape.names
    return option.name in (*shape.names, _VARIABLE) or is_promoted


def _fault(options: Sequence[_Option], shapes: Collection[Shape], words: Collection[str]) -> _Fault | None:
    """`words` are those of the function. They excuse a type that it handles, and that no test passes."""
    kinds = {shape.names[0] for shape in shapes} - {_NONE}
    if not shapes:
        return None
    if any(option.name == _ANYTHING for option in options):
        return _Fault.VAGUE if len(kinds) <= _MOST_NAMED else None
    if not all(any(_admits(option, shape) for option in options) for shape in shapes):
        return _Fault.WRONG
    for option in options:
        own = [shape for shape in shapes if _admits(option, shape)]
        own_kinds = {shape.names[0] for shape in own}
        is_idle = not own and kinds and option.name.replace(_NONE, "None") not in words
        is_too_wide = len(own_kinds) == 1 and own_kinds <= {*_SCALARS} and option.name not in (*own_kinds, _VARIABLE)
        if is_idle or (is_too_wide and (option.name, own_kinds) != ("float", {"int"})):
            return _Fault.VAGUE
    return next(filter(None, (_fault_inside(option, options, shapes, words) for option in options)), None)


def _fault_inside(
    option: _Option, options: Sequence[_Option], shapes: Collection[Shape], words: Collection[str]
) -> _Fault | None:
    own = [shape for shape in shapes if _admits(option, shape) and any(shape.parts)]
    if not own or option.name == _VARIABLE or sum(other.name == option.name for other in options) > 1:
        return None
    if not (arguments := option.arguments):
        return _Fault.VAGUE
    is_by_position = option.name == "tuple" and [_Option(_MORE)] not in arguments
    if is_by_position and any(len(shape.parts) != len(arguments) for shape in own):
        return _Fault.WRONG
    columns = _columns(own, is_by_position)
    return next(filter(None, (_fault(*pair, words) for pair in zip(arguments, columns, strict=False))), None)


def _columns(shapes: Iterable[Shape], is_by_position: bool) -> list[set[Shape]]:
    """Gather what was seen inside some containers, for each parameter of their type."""
    columns: dict[int, set[Shape]] = {}
    for shape in shapes:
        for number, part in enumerate(shape.parts):
            columns.setdefault(number if is_by_position or "tuple" not in shape.names else 0, set()).update(part)
    return list(columns.values())


def _spelled(shapes: Collection[Shape]) -> str:
    members = []
    for name in sorted({shape.names[0] for shape in shapes}, key=lambda name: (name == _NONE, name)):
        own = [shape for shape in shapes if shape.names[0] == name]
        has_any_length = name == "tuple" and len({len(shape.parts) for shape in own}) > 1
        arguments = [*map(_spelled, _columns(own, not has_any_length)), *(["..."] if has_any_length else [])]
        usual = "None" if name == _NONE else name
        members.append(f"{usual}[{', '.join(arguments)}]" if arguments and all(arguments) else usual)
    return " | ".join(members)


def _functions(root: Node) -> dict[tuple[str, int], Node]:
    """Return each function by its name, and by how many of that name come before it."""
    found, before = {}, Counter[str]()
    for node in walk(root):
        if node.type == "function_definition":
            name = text_of(node.child_by_field_name("name"))
            found[name, before[name]] = node
            before[name] += 1
    return found


class PythonAnnotations(Annotations):
    def hook(self, env: Mapping[str, str], folder: str) -> Aid:
        return at_startup("watch_types.py", env, folder)

    def added(self, before: bytes, after: bytes, seen: Sequence[Seen]) -> list[Annotation]:
        root, old_functions = PythonSyntax().parse(after), _functions(PythonSyntax().parse(before))
        names, found = _Names(root), []
        for key, function in _functions(root).items():
            old = old_functions.get(key)
            old_slots = signatures.slots(old) if old else {}
            its_own = [one for one in seen if old and one.line == signatures.first_line(old)]
            for name, slot in signatures.slots(function).items():
                was = old_slots[name].annotation if name in old_slots else ""
                # To spell a type in a newer way is not to change it.
                if slot.annotation and not (was and _are_alike(names.options(was), names.options(slot.annotation))):
                    shapes = {one.shape for one in its_own if one.slot == name}
                    found.append(_judged(function, name, names, shapes))
        return found

    def summary(self, line: int, seen: Sequence[Seen]) -> str:
        shapes: dict[str, set[Shape]] = {}
        for one in seen:
            if one.line == line and one.slot not in PythonSyntax.self_names:
                shapes.setdefault(one.slot, set()).add(one.shape)
        lines = (
            f"it returns {_spelled(its)}" if slot == RETURN else f"`{slot}` is {_spelled(its)}"
            for slot, its in sorted(shapes.items(), key=lambda pair: (pair[0] == RETURN, pair[0]))
        )
        return "; ".join(lines)


def _are_alike(old: Sequence[_Option], new: Sequence[_Option]) -> bool:
    return sorted(map(repr, old)) == sorted(map(repr, new))


def _judged(function: Node, name: str, names: _Names, shapes: Collection[Shape]) -> Annotation:
    slots, function_name = signatures.slots(function), text_of(function.child_by_field_name("name"))
    annotation = slots[name].annotation
    place = f"`-> {annotation}` of {function_name}" if name == RETURN else f"`{name}: {annotation}` of {function_name}"
    options = names.options(annotation)
    own_names = {option.name for option in options}
    if function_name in _TAKES_ANYTHING and name != RETURN and own_names == {_ANYTHING}:
        return Annotation(place, is_shown=True)
    if own_names == {_NONE} and (name != RETURN or signatures.gives_a_value(function)):
        return Annotation(place, "is wrong: the code has a value there.")
    words = re.findall(r"\w+", " ".join(text_of(node) for node in walk(function, _is_code) if not node.child_count))
    # A type variable says something only by joining two places.
    joins_nothing = _VARIABLE in own_names and annotation != "Self" and text_of(function).count(annotation) < 2
    if fault := _fault([_Option(_ANYTHING)] if joins_nothing else options, shapes, words):
        return Annotation(place, f"{fault.value} what the tests show, which is {_spelled(shapes)}.")
    if not shapes and _ANYTHING in own_names and not slots[name].is_variadic:
        return Annotation(place, "says nothing. Name the type.")
    is_shown = any(shape.names[0] != _NONE for shape in shapes) or (own_names == {_NONE})
    return Annotation(place, is_shown=is_shown)


def _is_code(node: Node) -> bool:
    return node.type not in ("type", "string")
