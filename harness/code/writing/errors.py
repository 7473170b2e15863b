"""Tell an error that is raised on purpose from a crash, which no test should hold the code to."""

import re
from collections.abc import Iterator
from itertools import pairwise

from harness.code import views
from harness.code.codebase import Codebase
from harness.code.writing.homes import Home
from harness.code.writing.targets import Target
from harness.languages.trees import Node, ancestors, is_loose_string, text_of, walk

_ERROR_TYPE = re.compile(r"(?<!assert\.)(?<!require\.)\b(?:[A-Z]\w*Error|\w*Exception)\b")
_FOUR_WORDS = re.compile(r"\b(?=([A-Za-z]+(?:[,:]? [A-Za-z]+){3}))")
_WORDED_BY_THE_RUNTIME = re.compile(r"Cannot (read|set|convert|destruct)|not (a function|iterable)|out of range")
_CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]\w*")
_TAKES_THE_CODE_FIRST = re.compile(r"(\w+\.)*(throws|rejects)")
_ANY = "Error"


def raises_on_purpose(target: Target, error: str, by_itself: bool = False) -> bool:
    """Return whether the target, or a function of its file that it calls, raises or documents such an error.

    `by_itself` counts only its private helpers. What a public function refuses is for that one's tests to hold.
    """
    file, style = target.file, target.style
    called = (one for one in file.definitions if one.name in target.function.names.all)
    helpers = (one for one in called if not (by_itself and style.is_public(one.name, one.outer, file.root)))
    used = {one.name for one in (*helpers, *target.route)}
    code = "\n".join(views.whole(file, one) for one in file.definitions if one.name in used)
    raised = style.raising.findall(code)
    return bool(raised) if error == _ANY else error in raised or bool(re.search(rf"(?i)raises?\b.*{error}", code))


def with_checks_of_helpers(test: str, group: str, home: Home) -> str:
    """Return a test, and after it the calls by which its helpers expect an error.

    A helper may expect one only when it is given one. So a call in a branch is left out, unless an error is named.
    """
    style, helpers = home.style, home.critic.helpers.used_by(test, group)
    calls = (node for helper in helpers for node in walk(helper) if node.type == style.call_type)
    checks = [call for call in calls if style.expects_an_error.search(f"{_callee_of(call)}()")]
    whole = "\n".join([test, *map(text_of, checks)])
    return test if all(map(_is_in_a_branch, checks)) and not _ERROR_TYPE.search(whole) else whole


def expects_no_accident(test: str, target: Target, home: Home) -> bool:
    """An error is meant if the target or the test raises it, or if the project gave it its type.

    Where a test names no type, it may give the project's own words in its place.
    """

    def is_meant(error: str) -> bool:
        is_known = error in home.style.raising.findall(test) or any(home.sources_defining(error))
        return is_known or raises_on_purpose(target, error, by_itself=True)

    def shows_purpose(argument: Node) -> bool:
        if argument.type in (*home.file.syntax.strings, "regex"):
            return _is_worded_on_purpose(text_of(argument)[1:-1], test, home)
        name = text_of(argument).rpartition(".")[2]
        return bool(_CLASS_NAME.fullmatch(name)) and any(home.sources_defining(name))

    if types := _ERROR_TYPE.findall(test):
        return all(map(is_meant, types))
    if raises_on_purpose(target, _ANY, by_itself=True):
        return True
    expected = list(_expected_errors(test, home))
    return bool(expected) and all(one and shows_purpose(one) for one in expected)


def _is_worded_on_purpose(message: str, test: str, home: Home) -> bool:
    if not message or _WORDED_BY_THE_RUNTIME.search(message):
        return False
    is_the_tests_own = bool(re.search(rf"(?:{home.style.raising.pattern})\W*{re.escape(message)}", test))
    return is_the_tests_own or any(_is_in_a_message(one, home.codebase) for one in _FOUR_WORDS.findall(message))


def _expected_errors(test: str, home: Home) -> Iterator[Node | None]:
    """Yield, for each call that checks for an error, the argument that says which, if it has one."""
    style, syntax = home.style, home.file.syntax
    for call in (node for node in walk(syntax.parse(test.encode())) if node.type == style.call_type):
        callee, arguments = _callee_of(call), call.children[-1].named_children
        takes_the_code = bool(_TAKES_THE_CODE_FIRST.fullmatch(callee))
        matchers = arguments[1:] if takes_the_code else arguments
        if takes_the_code and not re.search(r"\bchai\b", style.example):  # To Node, a string only labels the failure.
            yield next((one for one in matchers[:1] if one.type not in syntax.strings), None)
        elif style.expects_an_error.search(f"{callee}("):
            yield next((one for one in matchers if text_of(one) not in ("t", _ANY)), None)


def _callee_of(call: Node) -> str:
    """Return the last step of a chain of calls."""
    return text_of(call.children[0]).rpartition(")")[2]


def _is_in_a_branch(node: Node) -> bool:
    return any(
        around.type == "if_statement" and part == around.child_by_field_name("consequence")
        for part, around in pairwise((node, *ancestors(node)))
    )


def _is_in_a_message(phrase: str, codebase: Codebase) -> bool:
    return any(
        node.type in file.syntax.strings
        and phrase in text_of(node)
        and not (node.parent and is_loose_string(node.parent))
        for file in codebase.holding(phrase)
        for node in walk(file.root, lambda node: phrase in text_of(node))
    )
