"""Put the definitions of a reply over their namesakes in a file, and keep all other bytes."""

import re
from collections.abc import Collection, Sequence

from harness.code import views
from harness.code.definitions import Definition, start_of
from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import keep_remarks, reindent
from harness.code.names import names_in
from harness.code.parts import Missing, Part, Span, Target
from harness.code.reply import ReplyCode, Written, code_in
from harness.code.source import SourceFile
from harness.languages.protocol import Imports, Kind
from harness.languages.trees import Edit, Node, is_comment, is_loose_string, line_end, text_of

# A model writes these for a body that it leaves out, in any language.
_PLACEHOLDER = re.compile(r"pass|\.\.\.|(todo|unimplemented)!\(\);?|")


def splice_parts(
    parts: Sequence[Part], reply: str, *, is_cut_off: bool = False, may_add: Collection[str] = ()
) -> list[SourceFile]:
    """Return the files that a repair changes. `parts` are all that the model was shown and may replace."""
    changed: dict[str, SourceFile] = {}
    flaws = [Unspliceable(Flaw.NO_DEFINITION)]
    for file, target in parts:
        if file.path not in changed and not isinstance(target, Span):
            try:
                changed[file.path] = splice(file, reply, target, is_cut_off=is_cut_off, may_add=may_add)
            except Unspliceable as error:
                flaws.append(error)
    if not changed:
        raise flaws[-1]
    return list(changed.values())


def splice(
    file: SourceFile,
    reply: str,
    target: Target | None = None,
    *,
    is_repair: bool = True,
    is_cut_off: bool = False,
    may_add: Collection[str] = (),
) -> SourceFile:
    """The file with the reply's code in it. `target` is what the model was asked for, if it was one thing.

    A repair must change what the code does, and leaves the docs alone: they say what it should do.
    A definition that is new to the file is kept if it is the target, if new code uses it, or if `may_add` names it.
    """
    code = code_in(reply, file.language, is_cut_off)
    pairs = _pair_up(file, code, target)
    wanted = (
        [target]
        if isinstance(target, Missing)
        else [Missing(name) for name in may_add if name not in file.global_names]
    )
    added = {
        missing: new
        for new in code.definitions
        for missing in wanted
        if _is_for(new, missing)
        and (missing is target or (new.definition.kind is not Kind.VALUE and not new.is_member))
    }
    if not pairs and not added:
        raise Unspliceable(Flaw.NO_DEFINITION)
    changed = {old: new for old, new in pairs.items() if not is_repair or _differs(old, new)}
    edits = [_replacement(file, old, new, is_repair) for old, new in changed.items()]
    edits += [_addition(file, new, missing) for missing, new in added.items()]
    needed = _helpers(file, code, [*changed.values(), *added.values()])
    edits[:0] = [_helper_edit(file, helper, next(iter(changed), None)) for helper in needed]
    result = _with_imports(file, file.edited(edits), code, [*changed.values(), *added.values(), *needed])
    if result.code == file.code or (is_repair and result.does_the_same_as(file)):
        raise Unspliceable(Flaw.NO_CHANGE)
    require_sound(file, result)
    return result


def require_sound(before: SourceFile, after: SourceFile) -> None:
    # A file may use syntax that the parser lacks. Then each new piece has parsed alone, and the tests must do the rest.
    if not after.syntax.is_valid(after.code) and before.syntax.is_valid(before.code):
        raise Unspliceable(Flaw.BAD_SYNTAX)
    try:
        after.saved()
    except UnicodeEncodeError:
        raise Unspliceable(Flaw.BAD_CHARACTER) from None


def _is_for(new: Written, target: Target) -> bool:
    is_bare = not new.scope and not new.piece.syntax.has_receivers
    return new.definition.name == target.name and (new.scope == target.scope or is_bare)


def _pair_up(file: SourceFile, code: ReplyCode, target: Target | None) -> dict[Definition, Written]:
    """Each old definition with its new text. Of several versions, the last that differs is taken."""
    by_name: dict[str, list[Definition]] = {}
    for one in file.definitions:
        by_name.setdefault(one.name, []).append(one)
    pairs: dict[Definition, Written] = {}
    for new in code.definitions:
        old = _namesake(by_name.get(new.definition.name, []), new, target)
        if old and _may_replace(file, old, new, target) and (old not in pairs or _differs(old, new)):
            pairs[old] = new
    return {old: new for old, new in pairs.items() if not any(one is not old and one.holds(old) for one in pairs)}


def _namesake(candidates: list[Definition], new: Written, target: Target | None) -> Definition | None:
    if new.definition.is_local:
        return None
    fitting = [old for old in candidates if old.scope == new.scope and not (new.is_member and not old.scope)]
    if isinstance(target, Definition) and target in candidates and _is_for(new, target) and not fitting:
        return next((old for old in candidates if old.scope == target.scope and _same_role(old, new)), target)
    if not fitting and not new.scope and not new.piece.syntax.has_receivers:
        members = [old for old in candidates if new.is_member or old.is_local]
        fitting = [old for old in members if target and old.scope == target.scope] or members
        fitting = fitting or candidates
        if len({old.scope for old in fitting}) > 1:
            return None  # Several classes have it, and nothing says which is meant.
    fitting = [old for old in fitting if old.role == new.definition.role] or fitting
    return next((old for old in fitting if old is target), fitting[-1] if fitting else None)


def _same_role(old: Definition, new: Written) -> bool:
    return bool(old.role) and old.role == new.definition.role


def _may_replace(file: SourceFile, old: Definition, new: Written, target: Target | None) -> bool:
    is_an_example = old.name == "main" and target is not None and old is not target
    if old.kind is not new.definition.kind or is_an_example:
        return False
    if old.kind is Kind.FUNCTION:
        body = new.definition.body
        statements = [one for one in body.named_children if not is_comment(one)] if body else []
        is_stub = all(is_loose_string(one) or _PLACEHOLDER.fullmatch(text_of(one)) for one in statements)
        return body is not None and not (is_stub and body.type.endswith("block"))
    # A class is mended a method at a time, since a reply leaves out the rest. An assignment is most often an example.
    has_methods = any(one.parent is old and one.kind is Kind.FUNCTION for one in file.definitions)
    return not has_methods and (old is target or (target is None and old.kind is Kind.CLASS))


def _differs(old: Definition, new: Written) -> bool:
    if _has_own_prefix(old, new.definition):
        return old.syntax.normal_form(old.outer) != old.syntax.normal_form(new.definition.outer)
    return old.syntax.normal_form(old.node) != old.syntax.normal_form(new.definition.node)


def _has_own_prefix(old: Definition, new: Definition) -> bool:
    """Whether the reply's decorators replace the old ones. What a file exports, and how, is not the model's choice."""
    return new.start < new.node.start_byte and {old.outer.type, new.outer.type}.isdisjoint(old.syntax.exports)


def _replacement(file: SourceFile, old: Definition, written: Written, keeps_docs: bool) -> Edit:
    new, piece = written.definition, written.piece
    old_start, new_start, old_end, new_end = (
        old.node.start_byte,
        new.node.start_byte,
        old.node.end_byte,
        new.node.end_byte,
    )
    forms = {old.node.type, new.node.type}
    if len(forms) > 1 and not forms.issubset(file.syntax.interchangeable) and old.body and new.body:
        # A method came back as a function, say. Its head must stay, so that it still fits where it stands.
        old_start, new_start, old_end, new_end = (
            old.body.start_byte,
            new.body.start_byte,
            old.body.end_byte,
            new.body.end_byte,
        )
    elif _has_own_prefix(old, new):
        old_start, new_start = old.start, new.start
    if (marker := _visibility(old)) and not _visibility(new) and old_start <= marker.start_byte:
        piece = piece.edited([Edit(new.node.start_byte, new.node.start_byte, f"{text_of(marker)} ")])
        new_end += len(piece.code) - len(written.piece.code)
    text = _placed(file, piece, new_start, new_end, file.indent_at(old_start))
    if old.docstring and (keeps_docs or not new.docstring):
        text = _with_docstring(file, old, text)
    if keeps_docs:
        text = keep_remarks(file.text(old_start, old_end), text, file.syntax)
    elif new.comments:
        indent, first = file.indent_at(old.start), old.comments[0].start_byte if old.comments else old.start
        comments = _placed(file, piece, new.comments[0].start_byte, new.comments[-1].end_byte, indent)
        return Edit(first, old_end, f"{comments.rstrip()}\n{indent}{file.code[old.start : old_start].decode()}{text}")
    return Edit(old_start, old_end, text)


def _visibility(one: Definition) -> Node | None:
    return next((word for word in one.node.children[:1] if word.type in one.syntax.exports), None)


def _placed(file: SourceFile, piece: SourceFile, start: int, end: int, indent: str) -> str:
    """Part of a reply in the file's indentation, but for its first line, which goes where the old text began."""
    text = piece.indent_at(start) + piece.text(start, end)
    return reindent(text, file.syntax, indent, file.indent_unit).lstrip(" \t")


def _with_docstring(file: SourceFile, old: Definition, text: str) -> str:
    piece = SourceFile("", file.language, (file.indent_at(old.start) + text).encode())
    new = next(iter(piece.definitions), None)
    if not (new and new.body and old.docstring):
        return text
    docs = file.text(old.docstring.start_byte, old.docstring.end_byte)
    if new.docstring:
        edit = Edit(new.docstring.start_byte, new.docstring.end_byte, docs)
    else:
        head = new.node.children[: new.node.children.index(new.body)]
        head_end = next(child for child in reversed(head) if not is_comment(child))
        indent = file.indent_at(old.start) + file.indent_unit
        if new.body.start_point.row == head_end.start_point.row:
            edit = Edit(head_end.end_byte, new.body.start_byte, f"\n{indent}{docs}\n{indent}")
        else:
            has_gap = re.match(rb"[ \t\r]*\n[ \t\r]*\n", file.code[old.docstring.end_byte : old.end])
            end = line_end(piece.code, head_end.end_byte)
            gap = "\n" if has_gap and not piece.code.startswith(b"\n\n", end) else ""
            edit = Edit(end, end, f"\n{indent}{docs}{gap}")
    return piece.edited([edit]).text().lstrip(" \t")


def _helpers(file: SourceFile, code: ReplyCode, users: Sequence[Written]) -> list[Written]:
    """The new definitions that `users` need, directly or through each other, in the reply's order."""
    present = {(one.scope, one.name) for one in file.definitions} | {((), one.name) for one in file.imports}
    present |= {((), one.name) for one in code.imports} | {(one.scope, one.definition.name) for one in users}
    methods = {one.name for one in file.definitions if one.scope}
    spare = {
        one.definition.name: one
        for one in code.definitions
        if not one.definition.is_local
        and (one.scope, one.definition.name) not in present
        and not (one.is_member and not one.scope and one.definition.name in methods)
    }
    needed: list[Written] = []
    pending = list(users)
    while pending:
        names = pending.pop().definition.names
        members = {member for _, member in names.members}
        for name, one in list(spare.items()):
            is_method = one.is_member or one.scope
            is_inside = any(other.piece is one.piece and other.definition.holds(one.definition) for other in needed)
            if name in (members if is_method else names.free) and not is_inside:
                needed.append(spare.pop(name))
                pending.append(one)
    return [one for one in code.definitions if one in needed]


def _helper_edit(file: SourceFile, helper: Written, user: Definition | None) -> Edit:
    scope = helper.scope or (user.scope if user and helper.is_member else ())
    if scope or user is None:
        return _addition(file, helper, Missing(helper.definition.name, scope), is_exported=False)
    while user.parent:
        user = user.parent
    start = file.line_start(start_of(user.container if user.scope and user.container else user.outer, file.syntax))
    indent = file.indent_at(start)
    return Edit(start, start, indent + _whole(file, helper, indent) + _gap(file, indent))


def _addition(file: SourceFile, new: Written, target: Missing, is_exported: bool = True) -> Edit:
    """Put a new definition after the last member of its class, or else after the file's other code."""
    members = [one for one in file.definitions if one.scope == target.scope and _can_stand_beside(one, new.definition)]
    if members:
        indent, end = file.indent_at(members[-1].start), line_end(file.code, members[-1].end)
        return Edit(end, end, _gap(file, indent) + indent + _whole(file, new, indent))
    text = _whole(file, new, "")
    if target.scope and (container := new.definition.container):
        head, indent = views.head_of_container(new.piece, container), file.indent_unit
        text = f"{head} {{\n{indent}{_whole(file, new, indent)}\n}}"
    elif target.scope and file.syntax.containers:
        text = file.syntax.forms(text, target.scope[-1])[-1]
    elif is_exported:
        text = file.language.imports.exported(text, target.name, file.code)
    end = _end_of_code(file)
    return Edit(end, end, _gap(file, "") + text if end else text + "\n")


def _can_stand_beside(member: Definition, new: Definition) -> bool:
    """Return whether a member's class, or its block of methods, can take a new one. A block may be for one trait."""
    if not (member.scope and member.container):
        return member.parent is not None
    return member.syntax.role(member.container) == (new.syntax.role(new.container) if new.container else "")


def _end_of_code(file: SourceFile) -> int:
    """Return where a file's code ends, before any tests that close it."""
    end = len(file.code)
    for node in reversed(file.root.named_children):
        if node.start_byte < end:
            if not file.syntax.is_test_code(node):
                break
            end = start_of(node, file.syntax)
    return len(file.code[:end].rstrip())


def _whole(file: SourceFile, new: Written, indent: str) -> str:
    one = new.definition
    start = one.node.start_byte if one.outer.type in file.syntax.exports else one.start
    return _placed(file, new.piece, start, one.node.end_byte, indent)


def _gap(file: SourceFile, indent: str) -> str:
    return "\n\n" if indent else file.syntax.gap


def _with_imports(before: SourceFile, file: SourceFile, code: ReplyCode, users: Collection[Written]) -> SourceFile:
    """Add the imports that the new code needs, and drop those that it leaves unused if the compiler refuses them."""
    imports = file.language.imports
    free = {name for one in users for name in _not_imported(one.definition, imports)} - file.global_names
    old = names_in(before.root, file.syntax)
    owners = {name for one in users for name in one.definition.names.owners}
    offered = {one.name: one for one in code.imports if not imports.is_of_itself(one, file.path)}
    called = {name for one in users for name in one.definition.names.all}
    free |= {name for name, one in offered.items() if not called.isdisjoint(one.provides)} - file.global_names
    for name in sorted(free):
        is_forgotten = name in owners and name not in old.bound and "*" not in file.global_names
        if new := offered.get(name) or (imports.standard(name) if is_forgotten else None):
            file = file.edited([imports.add(file.root, file.code, new)])
    unused = {owner for owner, _ in old.members} - {owner for owner, _ in names_in(file.root, file.syntax).members}
    return file.edited(imports.drop([one for one in file.imports if one.name in unused], file.code))


def _not_imported(definition: Definition, imports: Imports) -> set[str]:
    own = imports.read(definition.outer, in_functions=True)
    return definition.names.free - {name for one in own for name in (one.name, one.module)}
