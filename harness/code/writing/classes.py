"""What a source's classes show of how their objects come about."""

import re
from collections.abc import Sequence

from harness.code import views
from harness.code.definitions import Definition
from harness.code.writing.parameters import parameters_of
from harness.code.writing.routes import bases_of
from harness.code.writing.targets import Target
from harness.languages.syntax import Kind
from harness.languages.trees import text_of


class Classes:
    def __init__(self, target: Target, definitions: Sequence[Definition]) -> None:
        self._file, self._style, self._definitions = target.file, target.style, definitions
        self.by_name = {one.name: one for one in definitions if one.kind is Kind.CLASS and not one.is_local}

    def heirs(self, owner: str) -> list[str]:
        return [name for name in self.by_name if owner in self._bases(name)]

    def makers(self, owner: str) -> dict[str, bool]:
        """Return the public functions that are declared to give one of a class, and whether an error comes with it."""
        functions = (one for one in self._definitions if one.function and not one.scope and self.is_public(one))
        results = {one.name: _result_of(one) for one in functions}
        with_an_error = re.compile(rf"\((\w+ )?\*?{re.escape(owner)}, (\w+ )?error\)")
        return {name: its != owner for name, its in results.items() if its == owner or with_an_error.fullmatch(its)}

    def making_methods(self, owner: str) -> list[Definition]:
        """Return the public methods of other classes that take nothing, and are declared to give one of a class."""
        methods = (one for one in self._definitions if one.function and one.scope and one.scope[-1] != owner)
        return [one for one in methods if _result_of(one) == owner and self.is_public(one) and not parameters_of(one)]

    def constructor(self, owner: str) -> Definition | None:
        its_class, names = self.by_name.get(owner), self._file.syntax.constructors[:1]
        own = (one for one in self._definitions if one.name in names and one.parent is its_class)
        return next(own, None) if its_class and self.is_public(its_class) else None

    def takes_nothing(self, owner: str) -> bool:
        """Return whether a class has no constructor, inherits none, and is not there only as a base."""
        if not (self._file.syntax.constructors and owner in self.by_name and self.is_public(self.by_name[owner])):
            return False
        has_none = all(name in self.by_name and not self.constructor(name) for name in (owner, *self._bases(owner)))
        return has_none and not self.heirs(owner) and "@" not in self._head(owner)

    def members(self, owner: str) -> list[str]:
        """Return the constants of an enumeration, which stand in its class or in one declaration of its type."""
        constants = [one for one in self._definitions if one.kind is Kind.VALUE and not one.name.startswith("_")]
        if any(base.endswith(("Enum", "Flag")) for base in self._bases(owner)):
            return [one.full_name for one in constants if one.scope[-1:] == (owner,)]
        opens_them = re.compile(rf"const \((\s*//.*\n)*\s*\w+ +({re.escape(owner)} +=|= {re.escape(owner)}\()")
        return [one.name for one in constants if opens_them.match(text_of(one.node.parent))]

    def _head(self, owner: str) -> str:
        its_class = self.by_name.get(owner)
        return views.head(self._file, its_class) if its_class and its_class in self._file.definitions else ""

    def _bases(self, owner: str) -> list[str]:
        return bases_of(self._file, self.by_name[owner]) if self._head(owner) else []

    def is_public(self, one: Definition) -> bool:
        return self._style.is_public(one.name, one.outer, self._file.root)


def _result_of(function: Definition) -> str:
    node = function.function or function.node
    return text_of(node.child_by_field_name("result") or node.child_by_field_name("return_type")).lstrip("*: ")
