"""The code that a model is shown of a function: what it takes to reach it, and to tell what it should give."""

import re
from collections.abc import Iterator, Mapping, Sequence

from harness.code import views
from harness.code.codebase import Codebase
from harness.code.definitions import Definition
from harness.code.layout import reindent
from harness.code.source import SourceFile
from harness.code.writing.targets import Target
from harness.formats.text import clip
from harness.languages.syntax import Kind
from harness.languages.trees import text_of

Shown = dict[Definition, str]

_MOST_HELPERS = 5
_LONGEST_HEAD, _LONGEST_HELPER, _LONGEST_STEP, _LONGEST_DOCS = 600, 1200, 3000, 4000
_ROOM_FOR_CONSTANTS = 1500
_QUOTED_WORD = re.compile(r"""["']\w+["']""")


def for_tests(targets: Sequence[Target], codebase: Codebase) -> str:
    """They are of one file. What several of them need is shown once, in the fullest form that any needs."""
    file = targets[0].file
    own = {
        **{one: text for its in targets for one, text in views.nearby(file, its.function, _ROOM_FOR_CONSTANTS).items()},
        **{one: clip(views.whole(file, one), _LONGEST_HEAD) for its in targets for one in _class_constants(its)},
        **{one: _whole_or_head(file, one) for its in targets for one in _constructors(its)},
        **{one: clip(views.without_docs(file, one), _LONGEST_STEP) for its in targets for one in its.route},
        **{one: _with_docs(file, one) for its in targets for one in (its.route[0], its.function)},
    }
    around = [one for its in targets for one in (*_decorators(its, codebase), *_helpers(its, codebase))]
    return _with_others(targets, own, around) + "".join(dict.fromkeys(map(_class_docs, targets)))


def for_calls(target: Target, codebase: Codebase, with_decorators: bool) -> str:
    """A weak model reads slowly, and does better with less."""
    file = target.file
    own = {
        **{one: _whole_or_head(file, one) for one in _maker(target)},
        **{one: views.without_docs(file, one) for one in (target.route[0], target.function)},
    }
    return _with_others([target], own, _decorators(target, codebase) if with_decorators else [])


def _with_others(targets: Sequence[Target], own: Shown, others: list[tuple[SourceFile, Definition, str]]) -> str:
    file, owners = targets[0].file, {one.entry.scope[:1] for one in targets}
    heads = {one: _head(file, one) for one in file.definitions if (one.name,) in owners and one.kind is Kind.CLASS}
    shown = {**heads, **{one: text for its, one, text in others if its is file}, **own}
    return "\n\n".join([*dict.fromkeys(text for its, _, text in others if its is not file), _laid_out(file, shown)])


def _laid_out(file: SourceFile, shown: Mapping[Definition, str], parent: Definition | None = None) -> str:
    """Return some definitions in the file's order, with each member in its class."""
    parts = []
    for one in (one for one in file.definitions if one.parent is parent):
        holds_some = any(one is not other and one.holds(other) for other in shown)
        if holds_some and one.kind is Kind.CLASS:
            members = reindent(_laid_out(file, shown, one), file.syntax, file.indent_unit)
            head = _head(file, one)
            parts.append(f"{head} {{\n{members}\n}}" if text_of(one.body).startswith("{") else f"{head}\n{members}")
        elif one in shown:
            parts.append(shown[one])
        elif holds_some:
            parts.append(_laid_out(file, shown, one))
    return "\n\n".join(parts)


def _head(file: SourceFile, one: Definition) -> str:
    return clip(views.head(file, one), _LONGEST_HEAD)


def _whole_or_head(file: SourceFile, one: Definition) -> str:
    code = views.without_docs(file, one)
    return code if len(code) <= _LONGEST_HELPER else f"{views.head(file, one)} ..."


def _with_docs(file: SourceFile, one: Definition) -> str:
    """Docs that run to pages would be sent again for each private function that is tested through this one."""
    docs = text_of(one.docstring)
    if len(docs) <= _LONGEST_DOCS:
        return views.whole(file, one)
    return f"{views.without_docs(file, one)}\n\n{file.syntax.comment} Its docs begin:\n{clip(docs, _LONGEST_DOCS)}"


def _class_docs(target: Target) -> str:
    """What a constructor or an operator should do is told in the docs of its class."""
    file, its_class = target.file, target.entry.parent
    docs = views.docs(file, its_class) if its_class and its_class.name == target.called_as else ""
    return docs and f"\n\n{file.syntax.comment} The docs of {target.called_as}:\n{clip(docs, _LONGEST_STEP)}"


def _class_constants(target: Target) -> Iterator[Definition]:
    """Yield those that the function names, and the tables that have one of its texts as a key, as for a message."""
    function = target.function
    keys = [f"{text}:" for text in _QUOTED_WORD.findall(views.without_docs(target.file, function))]
    for one in target.file.definitions:
        is_a_constant = one.kind is Kind.VALUE and one.parent and one.parent is function.parent
        if is_a_constant and (one.name in function.names.all or any(key in text_of(one.node) for key in keys)):
            yield one


def _constructors(target: Target) -> list[Definition]:
    """Return how to make the object of a method, and those of the classes that the function names."""
    file, named = target.file, target.function.names.free
    constructors = (one for one in file.definitions if one.name in file.syntax.constructors[:1])
    used = [one for one in constructors if one.parent and one.parent.name in named]
    return [*_maker(target), *used[:_MOST_HELPERS]]


def _maker(target: Target) -> list[Definition]:
    """Return the constructor of a method's class, or else a function that makes one."""
    file, scope = target.file, target.entry.scope
    functions = [one for one in file.definitions if one.function] if scope else []
    constructors = [one for one in functions if one.scope == scope and one.name in file.syntax.constructors[:1]]
    return (constructors or [one for one in functions if not one.scope and scope[0] in one.names.all])[:1]


def _helpers(target: Target, codebase: Codebase) -> list[tuple[SourceFile, Definition, str]]:
    called = [(file, one) for file, one in _called(target, codebase) if not _decorates(one, target)]
    return [(file, one, _whole_or_head(file, one)) for file, one in called[:_MOST_HELPERS]]


def _decorators(target: Target, codebase: Codebase) -> list[tuple[SourceFile, Definition, str]]:
    """A decorator may change the result, so the model cannot tell what to expect without it."""
    own = ((file, one) for file, one in _called(target, codebase) if _decorates(one, target))
    return [(file, one, clip(views.without_docs(file, one), _LONGEST_STEP)) for file, one in own]


def _decorates(function: Definition, target: Target) -> bool:
    return bool(re.search(rf"(?m)^\s*@{re.escape(function.name)}\b", text_of(target.entry.outer)))


def _called(target: Target, codebase: Codebase) -> list[tuple[SourceFile, Definition]]:
    """Return the functions that the target uses, from its own file or a neighbour."""
    function, file = target.function, target.file
    used = function.names.free | set(re.findall(r"@(\w+)", views.head(file, target.entry)))
    imported = (path for one in file.imports if one.name in used for path in codebase.imported(file, one))
    paths = dict.fromkeys([file.path, *imported, *file.language.imports.implicit(file.path, codebase)])
    found: dict[str, tuple[SourceFile, Definition]] = {}
    for other in filter(None, map(codebase.file, paths)):
        for one in other.definitions:
            is_at_hand = one.kind is Kind.FUNCTION and one.scope in ((), function.scope)
            if is_at_hand and one.name in (function.names.all if one.scope else used):
                found.setdefault(one.full_name, (other, one))  # A file for another platform has the same names.
    return [(other, one) for other, one in found.values() if one not in target.route]
