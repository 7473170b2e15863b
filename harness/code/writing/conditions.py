"""What a function's conditions say: the values that decide them, and their meaning in words."""

import re
from collections.abc import Iterator, Sequence

from harness.code.writing.parameters import Parameter, kind_of
from harness.code.writing.targets import Target
from harness.languages.trees import Node, text_of, walk

_STRING = r""""(?:\\.|[^"\\\n]){0,30}"|'(?:\\.|[^'\\\n]){0,30}'"""
_NUMBER = r"(?<![\w.\[])-?\d+(?:\.\d+)?(?![\w.])"
_CONSTANT = r"\b(?:\w+\.)?[A-Z]\w*\b(?![.(])"
_VALUE = rf"(?:{_STRING}|{_NUMBER}|\b(?:null|undefined|nil|true|false)\b|{_CONSTANT})"
_COMPARISON = r"(?:[=!]==?|[<>]=?|is not|is)"
_EMPTY = {"text": '""', "list": "[]", "mapping": "{}"}
_WORDS = {
    **dict.fromkeys(("==", "==="), "is"),
    **dict.fromkeys(("!=", "!=="), "is not"),
    **dict.fromkeys(('""', "''"), "empty"),
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "!": "not",
    "instanceof": "is",
}
_MOST_WORDS = 6


def deciding_values(parameter: Parameter, code: str, usual: Sequence[str], is_alone: bool) -> Iterator[str]:
    """Yield the values of a parameter, or of the field of its name, at which some code takes another way.

    `usual` holds values that it is known to take. It `is_alone` if it is the only one that a call must have.
    """
    name = parameter.name
    variable = rf"(?<![\w.])(?:(?:self|this|[a-z])\._?)?{re.escape(name)}\b(?![.(\[])"
    compared = re.findall(rf"{variable} {_COMPARISON} ({_VALUE})", code)
    compared += re.findall(rf"({_VALUE}) {_COMPARISON} {variable}", code)
    choices = re.findall(rf"{variable} (?:not )?in [(\[{{]([^)\]}}]*)", code)
    if re.search(rf"\b(switch|match) \(?{variable}", code):
        choices += re.findall(r"\bcase (.*):", code)
    compared += re.findall(_VALUE, ", ".join(choices))
    kinds = [kind_of(value) for value in (*usual, *compared)]
    if "number" in kinds:  # What is computed from it may be compared too.
        tests = re.findall(r"(?m)^.*\b(?:if|elif|case|while)\b.*", code)
        compared += re.findall(_NUMBER, "\n".join(one for one in tests if is_alone or re.search(variable, one)))
    if "text" in map(kind_of, compared) and re.search(rf"\b(raise|throw|Errorf)\b.*\b{re.escape(name)}\b", code):
        compared.append('"unknown"')
    for value in compared:
        yield value
        if re.fullmatch(r"-?\d+", value) and re.search(rf"[<>]=? {value}\b|\b{value} [<>]", code):
            yield from (str(int(value) + 1), str(int(value) - 1))
    if re.search(rf"(\blen\(|\bnot |!){variable}|\b{re.escape(name)}\.length\b", code):
        yield from [_EMPTY[kind] for kind in kinds if kind in _EMPTY][:1]
    for text in [value for value in usual if kind_of(value) == "text" and len(value) > 2][:1]:
        yield from _with_affixes(re.escape(name), code, text)


def _with_affixes(name: str, code: str, text: str) -> Iterator[str]:
    quote, words = text[-1], text[1:-1]
    for prefix in re.findall(rf"(?:\b{name}\.starts[wW]ith\(|HasPrefix\({name}, )({_STRING})", code):
        yield quote + prefix[1:-1] + words + quote
    for suffix in re.findall(rf"(?:\b{name}\.ends[wW]ith\(|HasSuffix\({name}, )({_STRING})", code):
        yield quote + words + suffix[1:-1] + quote


def tested_types(name: str, code: str) -> list[str]:
    """Return the types that some code asks whether a parameter has."""
    found = re.findall(rf"isinstance\({re.escape(name)}, ([\w., (]+)|\b{re.escape(name)} instanceof (\w+)", code)
    return re.findall(r"\w+", " ".join(map("".join, found)))


def guard_in_words(target: Target, line: int) -> str:
    """Say under which condition a line runs, such as "when level is major", if that is short and plain."""
    conditionals = (one for one in walk(target.function.node) if one.type in target.style.mutations.conditionals)
    guards = [one for one in conditionals if _holds(one.child_by_field_name("consequence"), line)]
    condition = text_of(guards[-1].child_by_field_name("condition")) if guards else ""
    condition = re.sub(r"^\(?(?:not |!)(?!is|has)(\w+)\)?$", r"no \1", condition)
    condition = re.sub(r"\b(self|this|cls)\._?|\btypeof ", "", condition)
    condition = re.sub(r"isinstance\((\w+), (?:\w+\.)?(\w+)\)", r"\1 is \2", condition)
    condition = re.sub(r"\blen\((\w+)\) == 0|\b(\w+)\.length ===? 0", r"\1\2 is empty", condition)
    condition = re.sub(r"\blen\((\w+)\)|\b(\w+)\.length\b", r"length of \1\2", condition)
    tokens = re.findall(r"""\"\"|''|[=!<>]=*|\w+|[^\s()."']""", condition)
    words = " ".join(_WORDS.get(token, token) for token in tokens)
    is_plain = re.fullmatch(r"[\w ]+", words) and not re.search(r"\b(and|or|[a-z]|err|ok)\b", words)
    return f"when {words}" if is_plain and 1 < len(words.split()) <= _MOST_WORDS else ""


def _holds(block: Node | None, line: int) -> bool:
    statements = block.named_children or [block] if block else []
    return bool(statements) and statements[0].start_point.row < line <= statements[-1].end_point.row + 1
