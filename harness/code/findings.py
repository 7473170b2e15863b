"""Show a model the one piece of code that holds some findings, and put its answer back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from harness.code import views
from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import reindent
from harness.code.prompts import Prompt, fenced
from harness.code.reply import code_in
from harness.code.source import SourceFile
from harness.code.splice import require_sound, splice
from harness.formats.text import unix_lines
from harness.languages.linting import Insertion
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, line_end, text_of, walk

_FENCED = re.compile(r"(?ms)^\s*(`{3,})[\w+#-]*\n(.*?)^\s*\1")
_LONGEST_STATEMENT = 30
"""In lines. Of a longer one, only the finding's line is rewritten."""
_LONGEST_EXCERPT = 2500
"""The characters that are shown of code that is only to be read."""
_ROOM_FOR_AN_INSERTION = 200


@dataclass(frozen=True)
class Piece(ABC):
    file: SourceFile
    lines: range

    @property
    def is_about_types(self) -> bool:
        return False

    @abstractmethod
    def prompt(self, notes: Sequence[str]) -> Prompt:
        """`notes` say what is wrong with the piece, and what else is known of it."""

    @abstractmethod
    def rewritten(self, reply: str, is_cut_off: bool, imports: Sequence[str]) -> SourceFile:
        """Return the file with the reply in it. Raises `Unspliceable` or `Unreadable` if that holds nothing of use.

        `imports` are known to be right for their names, which a weak model's own seldom are.
        """


def piece_at(file: SourceFile, line: int, rule: str, is_local: bool = False) -> Piece:
    """Return the least that a model must write again to mend a finding. If `is_local`, that is its statement."""
    insertions = file.language.lints.insertions if file.language.lints else ()
    if insertion := next((one for one in insertions if one.rules.fullmatch(rule)), None):
        holders = [one for one in file.definitions if line in one.lines and one.kind is not Kind.VALUE]
        holder = holders[-1] if holders and rule not in insertion.file_rules else None
        return _Host(file, holder.lines if holder else range(1, line + 1), holder, insertion)
    target = file.at_line(line)
    if target and not any(one.parent is target and target.kind is Kind.CLASS for one in file.definitions):
        statement = _simple_statement(file, target, line) if is_local else None
        whole = (file, target.lines, target, line)
        return _Statement(*whole, statement) if statement else _Whole(*whole)
    around = target.body if target and target.body else file.root
    spans = (range(node.start_point.row + 1, node.end_point.row + 2) for node in around.named_children)
    span = next((span for span in spans if line in span and len(span) <= _LONGEST_STATEMENT), range(line, line + 1))
    return _Lines(file, span)


def _simple_statement(file: SourceFile, target: Definition, line: int) -> "_Lines | None":
    """Return the lines of the statement at a line, if it has them to itself and holds no other statement."""
    blocks = file.syntax.blocks
    for node in walk(target.node):
        span = range(node.start_point.row + 1, node.end_point.row + 2)
        if line in span and node.is_named and node.parent and node.parent.type in blocks:
            is_alone = not file.code[file.line_start(node.start_byte) : node.start_byte].strip()
            if is_alone and not any(part.type in blocks for part in walk(node)):
                return _Lines(file, span)
    return None


@dataclass(frozen=True)
class _Whole(Piece):
    """A function or a constant."""

    target: Definition
    line: int
    """The finding's line. A decorator or a directive there may be what is wrong, and so may go."""

    def prompt(self, notes: Sequence[str]) -> Prompt:
        file, target = self.file, self.target
        findings_text = "\n".join(notes)
        docs = {line.strip() for line in views.whole(file, target).split("\n")}
        docs -= {line.strip() for line in views.without_docs(file, target).split("\n")}
        is_in_the_docs = any(line in findings_text for line in docs if line)
        needs_docs = is_in_the_docs or re.search(r"(?i)doc|comment", findings_text)
        code = views.whole(file, target) if needs_docs else views.without_docs(file, target)
        named = target.names.free.intersection(re.findall(r"\w+", findings_text))
        used = dict.fromkeys(one.text for one in file.language.imports.read(file.root) if one.name in named)
        shown = "\n".join([*used, "", code]).lstrip("\n")
        request = f"Write the new version of `{target.name}`, in full. Reply with only the code."
        return Prompt("\n\n".join([fenced(file, shown), *notes]), request, len(shown))

    def rewritten(self, reply: str, is_cut_off: bool, imports: Sequence[str]) -> SourceFile:
        """The old docs and comments are kept, unless they are all that the reply changes."""
        reply = reply if is_cut_off else "\n".join([reply, *imports])
        words = re.findall(r"\w+", self.file.text().split("\n")[self.line - 1])
        try:
            return splice(self.file, reply, self.target, is_cut_off=is_cut_off, may_drop=words)
        except Unspliceable as error:
            if error.flaw is not Flaw.NO_CHANGE:
                raise
        return splice(self.file, reply, self.target, is_repair=False, is_cut_off=is_cut_off, may_drop=words)


@dataclass(frozen=True)
class _Statement(_Whole):
    """One statement of a function. A weak model that copies the rest of it seldom leaves that as it was."""

    statement: "_Lines"

    def prompt(self, notes: Sequence[str]) -> Prompt:
        code = self.statement.code
        request = (
            f"Write the new version of only this statement:\n{fenced(self.file, code)}\nReply with only that code."
        )
        return super().prompt(notes)._replace(request=request)

    def rewritten(self, reply: str, is_cut_off: bool, imports: Sequence[str]) -> SourceFile:
        written = code_in(reply, [self.file], is_cut_off)
        if not any(one.part.name == self.target.name for one in written.definitions):
            own_imports = {text_of(one.imported.node).strip() for one in written.imports}
            rest = "\n".join(line for line in reply.split("\n") if line.strip() not in own_imports)
            edited = self.statement.rewritten(rest, is_cut_off, ())
            if not (function := edited.at_line(self.lines[0])):
                raise Unspliceable(Flaw.NO_DEFINITION)
            reply, is_cut_off = "\n".join([*own_imports, views.whole(edited, function)]), False
        return super().rewritten(reply, is_cut_off, imports)


@dataclass(frozen=True)
class _Host(Piece):
    """A definition, or else the file, that only lacks something."""

    target: Definition | None
    insertion: Insertion

    @property
    def is_about_types(self) -> bool:
        return self.insertion.is_about_types

    def prompt(self, notes: Sequence[str]) -> Prompt:
        file, target = self.file, self.target
        code = views.without_docs(file, target) if target else file.text().strip()
        request = self.insertion.request.format(subject=f"`{target.full_name}`" if target else f"the file {file.path}")
        material = "\n\n".join([fenced(file, code[:_LONGEST_EXCERPT]), *notes])
        return Prompt(material, request, _ROOM_FOR_AN_INSERTION + (len(views.head(file, target)) if target else 0))

    def rewritten(self, reply: str, is_cut_off: bool, imports: Sequence[str]) -> SourceFile:
        file, node = self.file, self.target.node if self.target else self.file.root
        require_sound(file, result := file.edited(self.insertion.edits(node, file.code, unix_lines(reply))))
        return result


@dataclass(frozen=True)
class _Lines(Piece):
    """Code that is in no function, such as an import or the head of a class."""

    @property
    def _span(self) -> tuple[int, int]:
        lines = self.file.code.split(b"\n")
        start, last = (sum(len(line) + 1 for line in lines[: row - 1]) for row in (self.lines[0], self.lines[-1]))
        return start, line_end(self.file.code, last)

    @property
    def code(self) -> str:
        return reindent(self.file.text(*self._span), self.file.syntax, "")

    def prompt(self, notes: Sequence[str]) -> Prompt:
        request = "Write the new version of just these lines. Reply with only the code."
        return Prompt("\n\n".join([fenced(self.file, self.code), *notes]), request, len(self.code))

    def rewritten(self, reply: str, is_cut_off: bool, imports: Sequence[str]) -> SourceFile:
        file, (start, end) = self.file, self._span
        block = _FENCED.search(reply := unix_lines(reply))
        if is_cut_off and not block:
            raise Unspliceable(Flaw.NO_DEFINITION)
        code = (block[2] if block else reply).strip("\n").rstrip()
        text = reindent(code, file.syntax, file.indent_at(start), file.indent_unit)
        result = file.edited(
            [Edit(start, end, text) if text else Edit(start, file.code.find(b"\n", end) + 1 or end, "")]
        )
        if result.code == file.code:
            raise Unspliceable(Flaw.NO_CHANGE)
        if _count_functions(result) > _count_functions(file):  # It has made up an example around the lines.
            raise Unspliceable(Flaw.NO_DEFINITION)
        require_sound(file, result)
        return result


def _count_functions(file: SourceFile) -> int:
    return sum(one.kind is not Kind.VALUE for one in file.definitions)
