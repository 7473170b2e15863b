"""Put new tests into a test file, find them there, and take them out again."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.code import views
from harness.code.layout import reindent
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.languages.imports import Import
from harness.languages.style import Declaration, Style
from harness.languages.trees import Edit, is_comment, line_end, text_of


class NewTest(NamedTuple):
    name: str
    group: str
    code: str
    """It starts at the margin."""
    imports: Sequence[Import] = ()
    is_recorded: bool = False
    is_made_up: bool = False
    """The harness chose its arguments, which may be less lifelike than a model's."""
    is_dull: bool = False
    """Its result is empty, or is what went in."""

    def renamed(self, name: str) -> "NewTest":
        return self._replace(name=name, code=self.code.replace(self.name, name, 1))


def style_of(file: SourceFile) -> Style:
    assert file.language.style
    return file.language.style(file.text())


def declared_in(file: SourceFile) -> list[Declaration]:
    return list(style_of(file).tests_in(file.root)) if file.language.style else []


def code_of(file: SourceFile, test: Declaration) -> str:
    return views.code_of(file, test.node)


def added_to(before: SourceFile | None, after: SourceFile) -> list[NewTest]:
    """Return the tests that are new in a file, each with the new imports that it needs."""
    old = {(one.group, one.name) for one in declared_in(before)} if before else set()
    imports = [one for one in after.imports if not (before and one.name in before.global_names)]
    new = (one for one in declared_in(after) if (one.group, one.name) not in old)
    tests = [NewTest(one.name, one.group, code_of(after, one)) for one in new]

    def needed_by(test: NewTest) -> list[Import]:
        code = style_of(after).group(test.group, reindent(test.code, after.syntax, "\t")) if test.group else test.code
        used = names_in(after.syntax.parse(code.encode()), after.syntax).plain
        return [one for one in imports if one.name in used]

    return [test._replace(imports=needed_by(test)) for test in tests]


def with_tests(file: SourceFile, tests: Collection[NewTest], example: SourceFile | None = None) -> SourceFile:
    """Add each test at the end of its group, or of the file. `example` sets the style, if the file is too new to."""
    style, unit = style_of(example or file), (example or file).indent_unit
    known = file.global_names
    for group in dict.fromkeys(test.group for test in tests):
        code = ("\n\n" if group else file.syntax.gap).join(test.code for test in tests if test.group == group)
        file = file.edited([_insertion(file, group, code, style, unit)])
    new = {one.name: one for test in tests for one in test.imports if one.name not in known}
    for needed in sorted(new.values(), key=lambda one: one.module.startswith(".")):
        file = file.edited([_importing(file, needed, style)])
    return file


def _insertion(file: SourceFile, group: str, code: str, style: Style, unit: str) -> Edit:
    groups = [one for one in style.groups_in(file.root) if one.name == group and one.body] if group else []
    if groups and groups[0].body and (members := groups[0].body.named_children):
        end = line_end(file.code, members[-1].end_byte)
        return Edit(end, end, "\n\n" + reindent(code, file.syntax, file.indent_at(members[-1].start_byte), unit))
    code = reindent(code, file.syntax, unit if group else "", unit)
    code = style.group(group, code) if group else code
    if not file.code.strip():
        return Edit(0, len(file.code), f"{code}\n")
    last = next((node for node in reversed(file.root.named_children) if not is_comment(node)), None)
    if last and last.type == "if_statement":  # It runs the tests above it, when the file is run as a program.
        return Edit(last.start_byte, last.start_byte, code + file.syntax.gap)
    end = len(file.code.rstrip())
    return Edit(end, end, file.syntax.gap + code)


def _importing(file: SourceFile, new: Import, style: Style) -> Edit:
    imports = file.language.imports
    return style.joined(list(imports.read(file.root)), new) or imports.add(file.root, file.code, new)


def without_tests(file: SourceFile, names: Collection[str], before: SourceFile | None) -> SourceFile:
    """Take out some of the tests that were added to `before`, with the groups and imports that only they needed."""
    style, new = style_of(file), {(one.group, one.name) for one in added_to(before, file) if one.name in names}
    tests = declared_in(file)
    leaving = [one for one in tests if (one.group, one.name) in new]
    emptied = {one.group for one in leaving} - {one.group for one in tests if one not in leaving}
    emptied -= {one.name for one in style.groups_in(before.root)} if before else set()
    groups = [one for one in style.groups_in(file.root) if one.name in emptied]
    file = file.edited(cutting(file, one) for one in (*groups, *(one for one in leaving if one.group not in emptied)))
    for name in file.global_names - (before.global_names if before else set()):
        imported = next((one for one in file.imports if one.name == name), None)
        if imported and (edit := _dropping_if_unused(file, imported)):
            file = file.edited([edit])
    return file


def cutting(file: SourceFile, one: Declaration) -> Edit:
    return Edit(len(file.code[: one.node.start_byte].rstrip()), one.node.end_byte, "")


def _dropping_if_unused(file: SourceFile, imported: Import) -> Edit | None:
    node, name = imported.node, re.escape(imported.name)
    if node is None:
        return None
    below = (one for one in file.root.named_children if one.start_byte >= node.end_byte)
    if any(imported.name in names_in(one, file.syntax).plain for one in below):
        return None
    if sum(one.node == node for one in file.imports) > 1:
        return Edit(node.start_byte, node.end_byte, re.sub(rf"\b{name},\s*|,\s*{name}\b", "", text_of(node), count=1))
    start, end = file.line_start(node.start_byte), file.code.find(b"\n", node.end_byte) + 1 or len(file.code)
    is_a_section = (not start or file.code.endswith(b"\n\n", 0, start)) and file.code.startswith(b"\n", end)
    return Edit(start, end + is_a_section, "")
