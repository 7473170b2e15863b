"""Turn what a model wrote, and what calls were seen to do, into tests that fit their file."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, count, takewhile
from pathlib import PurePosixPath

from harness.code import views
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.writing import calls, conditions, errors
from harness.code.writing.additions import NewTest
from harness.code.writing.calls import Argument, Signature
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.parameters import kind_of
from harness.code.writing.placing import bare
from harness.code.writing.replies import ReplyReader
from harness.code.writing.targets import Target
from harness.languages.imports import Import
from harness.languages.mutation import Mutant
from harness.languages.style import Call, Declaration, Outcome
from harness.languages.trees import Edit, Node, text_of, walk

_LONGEST_VALUE = 160
_GIBBERISH = re.compile(r"\[object Object\]|%!\w?\(|\(func\(|\b(nan|NaN)\b|[\"'].*(None|undefined|<nil>).*[\"']$")
"""A result like this comes of an argument that the function was not made for, or is nothing that a person writes."""
_SAYS_NOTHING = re.compile(r"(?i)tests?|cases?|examples?|function|works|[\d\W_]")


class Composer:
    def __init__(self, target: Target, home: Home, is_taken: Callable[[str], bool]) -> None:
        """`is_taken` tells whether another test has a name."""
        self._target, self._home, self._is_taken = target, home, is_taken
        self._wanted_names: dict[str, str] = {}
        self._words: dict[str, tuple[str, str]] = {}
        """The effect and the cause that a name was made from."""
        self._style, self._language = home.style, home.file.language
        self._group, self._indent = home.group_for(target), home.example.indent_unit
        self.inputs = Inputs(target, home)
        self.reader = ReplyReader(
            self._language, self._style, home.critic.check, target.called_as, self.inputs.receiver
        )
        self.offered_imports: list[Import] = []
        """These come from the model's reply."""
        docs = views.docs(target.file, target.entry)
        only_prints = target.prints and not target.gives_a_value  # What stands under an example is then no result.
        examples = (
            one._replace(call=self.reader.with_setup(one.call.expression, one.call.setup))
            for one in self._style.examples("" if only_prints else docs)
        )
        self.examples = [one for one in examples if target.called_as in str(one.call)]
        known_uses = [home.example, *(self._parsed(str(one.call)) for one in self.examples)]
        self._signature = Signature(target, known_uses, self.inputs.object_parameters)

    def whole(self, test: Declaration, code: str) -> NewTest:
        own_words = re.sub(f"(?i){re.escape(self._target.called_as)}", "", test.name)
        name = self._claim(test.name) if _SAYS_NOTHING.sub("", own_words) else self._name(code, Outcome())
        printing = "|".join(map(re.escape, self._style.printers))
        code = re.sub(rf"(?m)^\s+({printing})\(.*\);?\n", "", f"{code}\n").rstrip()
        return self._fitted(name, self._style.adapted(test, self._without_own_imports(code), name))

    def _without_own_imports(self, code: str) -> str:
        """Take out the imports that open a test, if each is, or will be put, at the top of its file."""
        piece = self._parsed(code)
        body = next(filter(None, (node.child_by_field_name("body") for node in walk(piece.root))), None)
        statements = (one for one in (body.named_children if body else ()) if not piece.syntax.is_filler(one))
        needless = takewhile(self._is_a_needless_import, statements)
        cuts = (Edit(one.start_byte, one.next_sibling.start_byte, "") for one in needless if one.next_sibling)
        return piece.edited(cuts).text().rstrip()

    def _is_a_needless_import(self, statement: Node) -> bool:
        imports = [one for one in self._language.imports.read(statement) if one.node == statement]
        source, file = self._target.file, self._home.file
        own = {PurePosixPath(source.path).stem, *(one.name for one in source.definitions if not one.scope)}

        def is_provided(one: Import) -> bool:
            if one.name in own - file.global_names:
                return bool(self._home.codebase.imported(file, one))
            others = filter(None, [*file.imports, self._import_of(one.name)])
            other = next((other for other in others if other.name == one.name), None)
            return bool(other and (other.module, other.original) == (one.module, one.original))

        return bool(imports) and all(map(is_provided, imports))

    def checking(self, check: Call) -> NewTest:
        """Return a test around an assertion that stood alone."""
        name = self._name(self._style.as_program(str(check)), Outcome())
        code = self._style.test(name, [*check.setup, check.expression], self._indent)
        return self._fitted(name, self._style.adapted(Declaration(name, self._parsed(code).root), code, name))

    def recording(self, call: Call, number: int) -> NewTest:
        name = self._test_name([f"recording {number} x"])
        return self._fitted(name, self._style.test(name, self._style.recording(call), self._indent))

    def asserting(self, call: Call, outcome: Outcome) -> NewTest | None:
        """Return the test that holds a call to its outcome, unless that cannot be written or would be hard to read."""
        if not outcome.error and not 0 < sum(map(len, outcome.values)) <= _LONGEST_VALUE:
            return None
        if _GIBBERISH.search("".join(outcome.values)) and not _GIBBERISH.search(call.expression):
            return None
        if not (body := self._style.asserting(call, outcome)):
            return None
        name = self._name(self._style.as_program(str(call)), outcome)
        return self._fitted(name, self._style.test(name, body, self._indent))

    def named(self, chosen: Sequence[NewTest], faults: Sequence[Sequence[Mutant]]) -> list[NewTest]:
        """Give the tests that were chosen their final names. `faults` has those that each one catches."""
        if not chosen:  # Others that were written may yet be chosen.
            return []
        wanted, self._wanted_names = self._wanted_names, {}
        names = [
            self._claim(self._best_name(test, wanted[test.name], its)) for test, its in zip(chosen, faults, strict=True)
        ]
        return [test.renamed(name) for test, name in zip(chosen, names, strict=True)]

    def _best_name(self, test: NewTest, wanted: str, faults: Sequence[Mutant]) -> str:
        """Name a made-up call for the condition that it meets, which says more than its arguments do.

        New tests are told apart by name alone, so one whose name is in use in another group adds what it tests.
        """
        owner = self._target.subject.partition(".")[0]
        if test.name not in self._words:
            is_taken = self._group and self._is_taken(wanted)
            return self._style.longer_name(wanted, f"in {owner}") if is_taken else wanted
        effect, cause = self._words[test.name]
        guards = (conditions.guard_in_words(self._target, one.line) for one in faults if test.is_made_up)
        unused = (one for one in guards if one and self._test_name([effect, one]) not in self._wanted_names)
        words = [effect, next(unused, cause)]
        if self._group and self._is_taken(self._test_name(words)):
            words.append(f"in {owner}")
        return self._test_name(words)

    def _test_name(self, words: Sequence[str]) -> str:
        """A name leaves out what it tests only if its group says that."""
        subject = self._target.subject
        name = self._style.test_name(subject, words)
        is_said = "." in subject or bare(subject) in bare(self._group + name)
        return name if is_said else self._style.test_name(subject, [subject, *words])

    def arguments_of(self, call: Call) -> dict[str, str]:
        """Return those that are literals, by their parameters."""
        return {one.parameter: one.value for one in self._arguments(self._style.as_program(str(call))) if one.kind}

    def _claim(self, wanted: str) -> str:
        separator = " " if " " in wanted else "_"
        names = chain([wanted], (f"{wanted}{separator}{number}" for number in count(2)))
        name = next(name for name in names if name not in self._wanted_names and not self._is_taken(name))
        self._wanted_names[name] = wanted
        return name

    def essence(self, test: NewTest) -> list[str]:
        """Return what is the same in two tests that differ only in name and layout."""
        piece = self._parsed(test.code.replace(test.name, "_", 1))
        return piece.syntax.normal_form(piece.root)

    def flaw(self, test: NewTest) -> str | None:
        """Return why a test is not worth a run."""
        if flaw := self._home.critic.flaw_in(test.code, self._target.function.name, test.group):
            return flaw
        if test.code.encode(self._home.file.encoding, "replace").count(b"?") > test.code.count("?"):
            return f"it holds a character that the encoding of {self._home.path} lacks."
        expecting = errors.with_checks_of_helpers(test.code.replace(test.name, "_", 1), test.group, self._home)
        if self._style.expects_an_error.search(expecting):
            is_meant = errors.expects_no_accident(expecting, self._target, self._home)
            name = self._target.function.full_name
            return None if is_meant else f"it expects an error that `{name}` itself does not raise on purpose."
        misfits = [one for one in self._arguments(test.code) if self._signature.fits(one) is False]
        return f"no caller would pass {misfits[0].value} as `{misfits[0].parameter}`." if misfits else None

    def gives_nothing_by_chance(self, outcome: Outcome) -> bool:
        """A call that falls through to no result has most likely been given something that was never meant for it."""
        code = text_of(self._target.function.node)
        is_nothing = any(kind_of(value) == "nothing" for value in outcome.values)
        return (
            is_nothing
            and self._target.gives_a_value
            and not re.search(r"(?m)\breturn( None| null| undefined)?;?$", code)
        )

    def is_sensible(self, code: str) -> bool:
        """Return whether there is reason to think that a caller would pass each of these arguments."""
        return all(self._signature.fits(one) or one.kind is None for one in self._arguments(code))

    def _arguments(self, code: str) -> list[Argument]:
        return [one for call in self._signature.calls_in(self._parsed(code).root) for one in call]

    def _name(self, code: str, outcome: Outcome) -> str:
        arguments = next(self._signature.calls_in(root := self._parsed(code).root), [])
        if not arguments and outcome != Outcome():  # Only then is the code a call, and no assertion.
            arguments = calls.literals_of_last_call(root, self._style)
        is_a_title = " " in self._test_name(["two words"])
        effect, cause = calls.effect_in_words(outcome), calls.cause_in_words(arguments, is_a_title)
        if self._target.entry.name in self._style.operators:
            cause = "".join(
                f"with {kind}" for kind in re.findall(r" [^\w\s]=? ([A-Z]\w+)\(", code.rpartition("\n")[2])[:1]
            )
        name = self._claim(self._test_name([effect, cause]))
        self._words[name] = effect, cause
        return name

    def _parsed(self, code: str) -> SourceFile:
        return SourceFile("", self._language, f"{code}\n".encode())

    def _fitted(self, name: str, code: str) -> NewTest:
        """Spell the source's names as the test file does, and gather the imports that the test needs."""
        piece, loose = (
            self._parsed(self._unqualified(code)),
            (one for one in self._target.file.definitions if not one.scope),
        )
        defined = {one.name for one in loose if not self._style.holder_of(one.outer)}
        free = names_in(piece.root, piece.syntax).free - {one.name for one in piece.imports}
        references = {one: self._home.reference(one) for one in sorted(free & defined - self._home.file.global_names)}
        piece = piece.edited(_respellings(piece, {one: spelled for one, (spelled, _) in references.items()}))
        needs = (free - defined - self._home.file.global_names).union(re.findall(r"\bself\.(\w+)", code))
        is_by_another_way = self._target.subject.partition(".")[0] not in free and self._target.called_as not in code
        usual = (is_by_another_way and self._home.group_calling(code)) or self._group
        group = self._home.group_having(needs, usual)
        frame = self._parsed(self._style.group(group, "")).root if group else piece.root
        others = free.union(names_in(frame, piece.syntax).free) - defined
        imports = [*map(self._import_of, sorted(others)), *(needed for _, needed in references.values())]
        return NewTest(name, group, piece.text().rstrip(), list(filter(None, imports)))

    def _unqualified(self, code: str) -> str:
        """Drop the source's own module or package from before a name, where the test file does not import that."""
        source = self._target.file
        package = re.findall(r"(?m)^package (\w+)", self._style.header(source.root))
        own = {PurePosixPath(source.path).stem, *package} - self._home.file.global_names
        for module in own.intersection(names_in(self._parsed(code).root, source.syntax).owners):
            code = re.sub(rf"""(?<![\w."'/]){re.escape(module)}\.(?=[A-Za-z_])""", "", code)
        return code

    def _import_of(self, name: str) -> Import | None:
        home = self._home
        is_built_in = name in home.file.syntax.given_names and name not in home.example.global_names
        if name in home.file.global_names or is_built_in:
            return None
        candidates = (*home.example.imports, *home.source.imports)
        known = {one.module for one in (*candidates, *home.usage.imports)}
        offered = (*self.offered_imports, *home.usage.imports)
        plausible = (one for one in offered if one.module in known or self._is_found(one))
        for one in (*candidates, *plausible):
            is_relative = one.module.startswith(".")
            if one.name == name and (not is_relative or one in home.example.imports):
                return one
        framework = home.parsed_import(self._style.frameworks.get(name, ""))
        return framework or self._language.imports.standard(name) or home.import_from_the_project(name)

    def _is_found(self, one: Import) -> bool:
        first = re.split(r"[./]", one.module)[0]
        return bool(self._language.imports.standard(first) or self._home.codebase.imported(self._home.file, one))


def _respellings(piece: SourceFile, spellings: dict[str, str]) -> Sequence[Edit]:
    edits = []
    for node in walk(piece.root):
        if node.type in piece.syntax.plain_names and (spelled := spellings.get(text_of(node))):
            before, after = node.prev_sibling, node.next_sibling
            if not (before and before.type == ".") and not (after and after.type == "="):
                edits.append(Edit(node.start_byte, node.end_byte, spelled))
    return edits
