"""The calls that `add-tests` makes up with no model, from what a project's tests and code show."""

from datetime import date
from ipaddress import ip_network

import pytest

from harness.code.codebase import Codebase
from harness.code.source import SourceFile
from harness.code.writing.composer import Composer
from harness.code.writing.conditions import guard_in_words
from harness.code.writing.flaws import Critic
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from harness.languages import language_of
from harness.languages.javascript.style import ScriptStyle
from harness.languages.python.sandbox.record import outcome
from harness.languages.style import Call, Outcome

PATHS = {
    "py": ("shop.py", "test_shop.py"),
    "go": ("shop.go", "shop_test.go"),
    "ts": ("shop.ts", "shop.test.ts"),
}
SLUG = {
    "py": "def slug(title):\n    return title.lower()\n",
    "go": "package shop\n\nfunc Slug(title string) string {\n\treturn title + title\n}\n",
    "ts": "export function slug(title: string) {\n  return title.trim();\n}\n",
}
GO_TEST = "package shop\n\nfunc TestSlug(t *testing.T) {{\n\tfor _, c := range {} {{\n\t\tSlug({})\n\t}}\n}}\n"


def last_target(language, source, tests):
    source_path, test_path = PATHS[language]
    codebase = Codebase([source_path], {source_path: source.encode(), test_path: tests.encode()}.get)
    *_, target = targets_in(file := codebase.file(source_path))
    example = codebase.file(test_path)
    return target, Home(file, test_path, example, codebase, Usage(file, [example], codebase))


def made_up(language, source, tests=""):
    return [str(call) for call in Inputs(*last_target(language, source, tests)).made_up() if not call.is_spoiled]


@pytest.mark.parametrize(
    ("language", "tests"),
    [
        (
            "py",
            'def test():\n    title = "A b"\n    slug(title)\n    slug("C")\n    with raises(E):\n        slug(1)\n',
        ),
        (
            "py",
            '@mark.parametrize("want, it", [(1, "A b"), pytest.param(2, "C")])\ndef test(want, it):\n    slug(it)\n',
        ),
        ("py", 'CASES = {"A b": 1, "C": 2}\n\n\ndef test():\n    for it, want in CASES.items():\n        slug(it)\n'),
        ("py", 'def test():\n    for arguments in (["A b"], ["C"]):\n        slug(*arguments)\n'),
        ("go", GO_TEST.format('[]struct{ want, in string }{{"x", "A b"}, {want: "y", in: "C"}}', "c.in")),
        ("py", '@mark.parametrize(("it",), [("A b",), ("C",)])\ndef test(it):\n    slug(it)\n'),
        ("go", GO_TEST.format('[]string{"A b", "C"}', "c")),
        ("ts", 'it("x", () => {\n  for (const c of [{ input: "A b" }, { input: "C" }]) slug(c.input);\n});\n'),
        ("ts", 'it.each([[1, "A b"], [2, "C"]])("x", (want, input) => {\n  slug(input);\n});\n'),
    ],
)
def test_arguments_are_read_from_the_tables_of_the_tests(language, tests):
    assert {call.lower() for call in made_up(language, SLUG[language], tests)} == {'slug("a b")', 'slug("c")'}


def test_an_option_takes_the_values_that_the_code_compares_it_with():
    source = "def cut(text, unit='word', strict=False):\n    if unit in ('line', 'page'):\n        return 1\n"
    calls = made_up("py", source, 'def test():\n    cut("a b")\n')
    assert {"cut(\"a b\", unit='line')", "cut(\"a b\", unit='page')", 'cut("a b", strict=True)'} <= set(calls)


def test_an_operator_gets_objects_that_are_made_as_the_tests_make_them():
    source = "class Size:\n    def __init__(self, text):\n        self.n = text\n\n    def __lt__(self, other):\n"
    tests = 'import shop\n\n\ndef test():\n    shop.Size("1k")\n    shop.Size("2m")\n'
    calls = made_up("py", f"{source}        return self.n < other.n\n", tests)
    assert 'size = Size("1k")\n(size < Size("2m"))' in calls


def test_an_object_that_comes_with_an_error_gets_a_statement_of_its_own():
    source = "package shop\n\ntype Size struct{ n int }\n\nfunc Parse(s string) (*Size, error) { return nil, nil }\n\n"
    source += "func (s *Size) Less(other *Size) bool {\n\treturn s.n < other.n\n}\n"
    [call] = made_up("go", source, 'package shop\n\nfunc TestParse(t *testing.T) {\n\tParse("1k")\n}\n')
    made = '{}, err := Parse("1k")\nif err != nil {{\n\tt.Fatal(err)\n}}\n'
    assert call == made.format("size") + made.format("other") + "size.Less(other)"


def test_a_setter_is_seen_through_its_getter():
    source = "class Tag:\n    def label(self):\n        return self._label\n\n    def rename(self, label: str):\n"
    assert made_up("py", f"{source}        self._label = label\n") == ['tag = Tag()\ntag.rename("label")\ntag.label()']


@pytest.mark.parametrize(
    "source",
    [
        "def parse(text: str):\n    return text.split()\n",
        "def load(number: int):\n    return open(number).read()\n",
        "def drop(number: int):\n    return (ROOT / str(number)).unlink()\n",
        "def set_level(level: int):\n    LEVELS.append(level)\n    return level\n",
    ],
)
def test_nothing_is_made_up_without_an_example_or_where_a_call_would_leave_a_mark(source):
    assert made_up("py", source) == []


def test_a_line_is_named_for_the_condition_under_which_it_runs():
    source = "def fee(unit, n):\n    if unit == 'kg':\n        return 1\n    if n > 1 or unit:\n        return 2\n"
    target, _ = last_target("py", source, "")
    assert [guard_in_words(target, line) for line in (2, 3, 5)] == ["", "when unit is kg", ""]


def test_a_name_that_another_class_uses_gets_its_subject_and_no_number():
    source, tests = "class AnyOf:\n    def size(self):\n        return 1\n", "class TestA:\n    def test_a(self): ...\n"
    composer = Composer(*last_target("py", source, tests), {"test_size_returns_1"}.__contains__)
    test = composer.asserting(Call("AnyOf().size()"), Outcome(("1",)))
    assert [one.name for one in composer.named([test], [[]])] == ["test_size_returns_1_in_any_of"]


@pytest.mark.parametrize(("passed", "is_refused"), [('Version("1")', True), ("version", True), ('"1"', False)])
def test_a_text_is_refused_where_the_tests_pass_only_objects_under_that_name(passed, is_refused):
    source = "class Version: ...\n\n\ndef newest(version):\n    return version\n\n\n"
    source += "class Always:\n    def match(self, version):\n        return True\n"
    tests = f"def test(text):\n    version = Version(text)\n    newest({passed})\n"
    composer = Composer(*last_target("py", source, tests), lambda name: False)
    test = composer.asserting(Call("Always().match('*')"), Outcome(("True",)))
    assert bool(composer.flaw(test)) is is_refused


@pytest.mark.parametrize("call", ['slug("a", "b")', 'slug(f"{word}!")'])
def test_no_argument_comes_from_a_namesake_that_takes_more_or_from_an_f_string(call):
    assert made_up("py", SLUG["py"], f'def test():\n    word = "a"\n    {call}\n') == []


def test_a_class_may_be_named_in_any_script():
    assert made_up("py", "class 商品:\n    def size(self):\n        return 1\n") == ["subject = 商品()\nsubject.size()"]


def test_an_object_is_recorded_as_code_that_makes_its_equal_or_else_as_text():

    class Plain:
        def __str__(self):
            return "plain"

    def recorded(value):
        return bytes.fromhex(outcome(lambda: value)).decode()

    assert recorded([date(2027, 1, 2)]) == '{"values": ["[datetime.date(2027, 1, 2)]"]}'
    assert "IPv4Network('10.0.0.0/8')" in recorded(ip_network("10.0.0.0/8"))
    assert recorded(Plain()) == '{"values": ["\'plain\'"], "reader": "str"}'
    assert recorded(object()) == '{"values": []}'


@pytest.mark.parametrize(
    ("example", "written"),
    [
        ("import { equal } from 'node:assert';\nit('a', () => { equal(f(), 1); });\n", "() => {\n  equal(f(2), 3);"),
        ("test('a', t => { t.assert.equal(f(), 1); });\n", "(t) => {\n  t.assert.strictEqual(f(2), 3);"),
        ("test('a', () => { expect(f()).toBe(1); });\n", "() => {\n  expect(f(2)).toBe(3);"),
    ],
)
def test_a_script_asserts_as_its_file_does(example, written):
    style = ScriptStyle(example)
    assert written in style.test("b", style.asserting(Call("f(2)"), Outcome(("3",))), "  ")


@pytest.mark.parametrize(
    ("check", "is_flawed"),
    [('expect(join("a")).toBe("a")', False), ("expect(add(n, n)).toBe(4)", False), ("expect(f(1)).toBe(f(1))", True)],
)
def test_a_result_that_equals_an_argument_is_no_comparison_of_a_thing_with_itself(check, is_flawed):
    critic = Critic(SourceFile("a.test.js", language_of("a.js"), b""))
    assert bool(critic.flaw_in(f"it('a', () => {{ {check}; }});")) is is_flawed
