"""Tell an error that is raised on purpose from a crash, which no test should hold the code to."""

import re

from harness.code import views
from harness.code.codebase import Codebase
from harness.code.writing.homes import Home
from harness.code.writing.targets import Target
from harness.languages.trees import is_loose_string, text_of, walk

_ERROR_TYPE = re.compile(r"(?<!assert\.)(?<!require\.)\b(?:[A-Z]\w*Error|\w*Exception)\b")
_FOUR_WORDS = re.compile(r"\b(?=([A-Za-z]+(?:[,:]? [A-Za-z]+){3}))")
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


def expects_no_accident(test: str, target: Target, home: Home) -> bool:
    """An error is meant if the target or the test itself raises it, or if the project gave it its type or its words."""
    raised_by_the_test = home.style.raising.findall(test)

    def is_meant(error: str) -> bool:
        is_the_tests_own = bool(raised_by_the_test) if error == _ANY else error in raised_by_the_test
        is_the_projects_own = error != _ANY and any(home.sources_defining(error))
        return is_the_tests_own or is_the_projects_own or raises_on_purpose(target, error, by_itself=True)

    if all(map(is_meant, _ERROR_TYPE.findall(test) or [_ANY])):
        return True
    syntax = home.file.syntax
    texts = [text_of(node) for node in walk(syntax.parse(test.encode())) if node.type in syntax.strings]
    phrases = {phrase for text in texts if not home.style.misuse.search(text) for phrase in _FOUR_WORDS.findall(text)}
    return any(_is_in_a_message(phrase, home.codebase) for phrase in phrases)


def _is_in_a_message(phrase: str, codebase: Codebase) -> bool:
    return any(
        node.type in file.syntax.strings
        and phrase in text_of(node)
        and not (node.parent and is_loose_string(node.parent))
        for file in codebase.holding(phrase)
        for node in walk(file.root, lambda node: phrase in text_of(node))
    )
