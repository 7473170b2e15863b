"""The edits that are made of what a model nearly wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.code.search import Search
from harness.code.source import read_source
from harness.code.suspects import Suspect
from harness.formats.tokens import Choice, Token


def guessed(source, tokens, path="a.py"):
    file = read_source(path, source if isinstance(source, bytes) else source.encode())
    suspect = Suspect(file, file.definitions[-1], 1, ())
    choices = [token if isinstance(token, dict) else {token: 0} for token in tokens]
    search = Search([suspect])
    search.note_tokens(suspect, [Token(next(iter(one)), tuple(map(Choice, one, one.values()))) for one in choices])
    return [guess.after.saved() for guess in search.guesses()]


@pytest.mark.parametrize(
    ("old", "tokens", "expected"),
    [
        ("a < b", [" a", {" <": 0, " <=": -2}, " b"], ["a <= b"]),
        ("a < b", [" a", " <", {" b": 0, "=": -2}], ["a <= b"]),
        ("a<b", [" a", {" <": 0, " >": -2}, " b"], ["a>b"]),
        ("(a == 1)", [" a", " ==", " ", {"1": 0, "0": -2}], ["(a == 0)"]),
        ("a[+b]", [" a", {"[+": 0, "[-": -2}, "b", "]"], ["a[-b]"]),
        ("any(a)", [{" any": 0, " all": -1, " unheard": -1, " an": -1}, "(a", ")"], ["all(a)"]),
        ("a", [{" a": 0, " not": -1}], ["not a"]),
        ("a not in b", [{" a": 0, " not": -1}], ["a in b"]),
        ("1 + b", [" ", {"1": 0, "b": -1}, " +", " b"], ["b", "b + b"]),
        ("a + 1", [" a", {" +": 0, " -": -4}, " ", {"1": 0, "2": -3, "3": -20}], ["a + 2", "a - 1"]),
        ("a + b", [{" a": 0, " b": -3}, {" +": 0, " -": -4}], ["a - b", "b + b", "b"]),
        ("a + 1", [" b", {" +": 0, " -": -1}, " 1"], ["b + 1"]),
        ("'a + 1'", [" '", "a", {" +": 0, " -": -1}, " 1", "'"], []),
        ("a  # 1", [" a", " #", " ", {"1": 0, "2": -1}], []),
    ],
)
def test_each_guess_changes_one_word_and_the_likeliest_comes_first(old, tokens, expected):
    function = "def f(a, b):\n    return {}\n".format
    found = guessed(function(old), ["```python\n", "def f(a, b):", "\n   ", " return", *tokens])
    assert found == [function(new).encode() for new in expected]


def test_an_operator_that_is_split_is_finished():
    function = "package p\n\nfunc f(a, b bool) bool {{\n\treturn a {} b\n}}\n".format
    tokens = ["    return", " a", {" |": 0, " &": -2}, "|", " b"]
    assert function("&&").encode() in guessed(function("||"), tokens, "a.go")


def test_of_two_lines_alike_the_one_being_copied_is_changed_and_other_bytes_stay():
    def saved(last):
        return f"def f(a):\r\n\tif a == 'é':\r\n\t\treturn 1\r\n\ta = 2\r\n\treturn {last}  # é\r\n".encode("latin-1")

    tokens = ["if a == 'é':\n", "return 1\n", "a = 2\n", "return ", {"1": 0, "0": -1}]
    assert guessed(saved(1), tokens) == [saved(0)]


def test_the_docs_and_the_signature_are_never_changed():
    source = 'def f(a=1):\n    """\n    return 1\n    """\n    pass\n'
    assert guessed(source, ["def f(a=", {"1": 0, "2": -1}, '):\n"""\n', "return ", {"1": 0, "2": -1}]) == []


TEXTS = st.sampled_from([" return", " a", " <", "=", "\n", "1", "(", '"', "#", " not", "\\"]) | st.text(max_size=3)


@given(st.lists(st.dictionaries(TEXTS, st.floats(), min_size=1, max_size=4), max_size=12))
def test_whatever_the_tokens_a_guess_parses_and_changes_one_line(tokens):
    source = "def f(a):\n    a = a < 1\n    return a < 1\n"
    for guess in guessed(source, [" return", *tokens]):
        compile(guess, "a.py", "exec")
        assert sum(old != new for old, new in zip(source.split("\n"), guess.decode().split("\n"), strict=True)) == 1
