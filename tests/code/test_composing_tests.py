"""From a reply to a test that fits its file, with nothing run."""

import pytest

from harness.code.codebase import Codebase
from harness.code.source import SourceFile, read_source
from harness.code.writing import additions, prompts
from harness.code.writing.answers import Answer
from harness.code.writing.composer import Composer
from harness.code.writing.flaws import Critic
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.placing import place_for
from harness.code.writing.prompts import Gaps
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from harness.languages import language_of
from harness.languages.style import Call, Outcome
from tests.support.cart import CART, OLD, SOURCE, TESTS, composer_for


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("assert shipping(25) == shipping(25)", "with itself"),
        ("want = shipping(25)\n    assert shipping(25) == want", "with itself"),
        ("shipping(25)\n    assert True", "whatever the code does"),
        ("import inspect\n    assert 'return 15' in inspect.getsource(shipping)", "it uses `inspect."),
        ("import time\n    assert shipping(int(time.time())) == 15", "the clock"),
        ("with pytest.raises(TypeError):\n        shipping(None)", "not raise on purpose"),
        ("with pytest.raises(Exception):\n        shipping(None)", "not raise on purpose"),
        ("assert shipping(3) is not None", "Check the value"),
        ("assert isinstance(shipping(3), int)", "Check the value"),
        ("assert not isinstance(shipping(3), ValueError)", "Check the value"),
        ("assert shipping(True) == 5", "no caller would pass True"),
    ],
)
def test_a_test_that_proves_nothing_is_seen_without_a_run(body, words):
    composer = composer_for(CART)
    [written] = composer.reader.read(f"```python\ndef test_it():\n    {body}\n```").tests
    assert words in composer.flaw(composer.whole(*written))


def test_two_modules_of_one_name_get_a_file_each():
    sources, reached = ["src/a/utils.py", "src/b/utils.py"], {"tests/test_utils.py": 0}
    assert place_for(sources[1], reached, sources) == ("tests/test_b_utils.py", "tests/test_utils.py")


def test_a_weak_model_is_given_an_object_and_the_values_that_conditions_name():
    source = (
        "class Cart:\n    def fee(self, weight):\n        if weight > 20:\n            return 15\n        return 5\n"
    )
    composer = composer_for(source)
    [call] = composer.reader.read("1. `my_cart.fee(3)`").calls
    assert str(call) == "cart = Cart()\ncart.fee(3)"
    made_up = composer.inputs.made_up([composer.arguments_of(call)])
    assert {one.expression for one in made_up} == {f"cart.fee({weight})" for weight in (3, 19, 20, 21)}


@pytest.mark.parametrize(
    ("reply", "guesses"),
    [
        ("shipping(1) == Decimal(5)", ["Decimal(5)"]),
        ("shipping(1) == Rate.LOW", ["Rate.LOW"]),
        ("shipping(1) == result", []),
        ("shipping(1)  # light (cheap)", []),
    ],
)
def test_an_expected_result_may_be_an_object(reply, guesses):
    assert list(composer_for(CART).reader.read(reply).guesses.values()) == guesses


@pytest.mark.parametrize(("between", "table"), [("", "[(1, 5), (30, 15)]"), ("CASES.append((2, 5))\n", "CASES")])
def test_a_table_beside_a_test_is_written_into_it_unless_it_is_changed(between, table):
    test = '@pytest.mark.parametrize("weight, fee", {})\ndef test_fee(weight, fee):\n    assert shipping(weight) == fee'
    reply = f"CASES = [(1, 5), (30, 15)]\n{between}\n\n{test.format('CASES')}\n"
    assert [code for _, code in composer_for(CART).reader.read(reply).tests] == [test.format(table)]


@pytest.mark.parametrize(
    ("title", "is_its_own"),
    [("costs %i for %s", True), ("costs $fee for $cart.size", True), ("weighs %s", False), ("%s", False)],
)
def test_the_rows_of_a_javascript_table_test_are_known_by_its_title(title, is_its_own):
    assert bool(language_of("a.js").cases.likeness("cart > costs 5 for two", title, ())) == is_its_own


def test_the_class_of_an_error_that_is_returned_counts_as_a_result():
    composer = composer_for(CART)
    [written] = composer.reader.read("def test_it():\n    assert isinstance(shipping(3), ValidationError)").tests
    assert composer.flaw(composer.whole(*written)) is None


@pytest.mark.parametrize(
    ("path", "code", "fault"),
    [
        ("a.py", "def f():\n    return False\n", "return True"),
        ("a.js", "export function f() {\n  return false;\n}\n", "return true;"),
        ("a.js", "export function f(a) {\n  return a ^ a;\n}\n", "return void (a ^ a);"),
    ],
)
def test_the_fault_for_a_result_is_one_that_a_caller_would_notice(path, code, fault):
    [target] = targets_in(read_source(path, code.encode()))
    assert target.faults.on_line(2, is_reached=False)[0].after == fault


def test_a_call_from_the_docs_takes_the_quotes_of_the_test_file():
    style = language_of("a.py").style('assert total("a") == 1')
    assert style.asserting(Call("label('b')"), Outcome(("'c'",))) == ['assert label("b") == "c"']


def test_what_a_model_expects_of_a_property_is_kept():
    source = "class Cart:\n    @property\n    def size(self):\n        return 3\n"
    assert composer_for(source).reader.read("Cart().size == 3").guesses == {"Cart().size": "3"}


@pytest.mark.parametrize(
    ("source", "home"),
    [("index.js", "test/index.test.js"), ("lib/index.js", "lib/index.test.js"), ("lib/fee.js", "lib/fee.test.js")],
)
def test_a_test_file_beside_a_source_is_that_ones_and_shows_where_its_neighbours_go(source, home):
    sources = ["index.js", "lib/index.js", "lib/tax.js", "lib/fee.js"]
    reached = {"lib/index.test.js": 1, "lib/tax.test.js": 0, "test/basic.test.js": 9, "test/cli.test.js": 3}
    assert place_for(source, reached, sources)[0] == home


@pytest.mark.parametrize(("weight", "group"), [("self.weight", "TestFees"), ("1", "TestShipping")])
def test_a_test_goes_into_the_class_that_sets_up_what_it_uses(weight, group):
    tests = "import unittest\n\n\nclass TestFees(unittest.TestCase):\n    def setUp(self):\n        self.weight = 1\n\n"
    composer = composer_for(CART, tests + "    def test_a(self):\n        self.assertEqual(self.weight, 1)\n")
    [written] = composer.reader.read(f"def test_light(self):\n    self.assertEqual(shipping({weight}), 5)").tests
    assert composer.whole(*written).group == group


@pytest.mark.parametrize(
    ("method", "check", "is_sound"),
    [
        ("__eq__", "assert Box(1) == Box(1)", True),
        ("__eq__", "box = Box(1)\n    assert box == box", False),
        ("__add__", "assert Box(1) == Box(1)", False),
        ("cached", "first = Box(1).cached(2)\n    assert Box(1).cached(2) is first", True),
        ("cached", "first = Box(1).cached(2)\n    assert first is first", False),
    ],
)
def test_two_like_calls_may_be_compared_to_test_equality_or_a_cache(method, check, is_sound):
    composer = composer_for(f"class Box:\n    def {method}(self, other):\n        return other.size > 1\n")
    [written] = composer.reader.read(f"def test_it():\n    {check}").tests
    assert (composer.flaw(composer.whole(*written)) is None) == is_sound


def composer_in_typescript(source, index):
    path, tests = "src/fee.ts", "test/fee.test.ts"
    example = 'import { it, expect } from "vitest";\nimport { total } from "../src";\n'
    files = {path: source, "src/index.ts": index, tests: example}
    codebase = Codebase([path, "src/index.ts"], {name: text.encode() for name, text in files.items()}.get)
    [target], file = targets_in(codebase.file(path)), codebase.file(tests)
    return Composer(
        target, Home(target.file, tests, file, codebase, Usage(target.file, [file], codebase)), set().__contains__
    )


FEE = "export function fee(codes: string | string[]) {\n  return codes.length + 1;\n}\n"


@pytest.mark.parametrize(("verb", "module"), [("export", "../src"), ("import", "../src/fee")])
def test_a_name_is_imported_from_an_index_only_if_that_exports_it(verb, module):
    composer = composer_in_typescript(FEE, f'{verb} {{ fee }} from "./fee";\n')
    assert [one.module for one in composer.asserting(Call('fee("a")'), Outcome(("2",))).imports] == [module]


def test_a_title_shows_a_short_argument_and_an_array_fits_its_type():
    composer = composer_in_typescript(FEE, "")
    test = composer.asserting(Call('fee(["a=1"])'), Outcome(("2",)))
    assert test.name == "fee returns 2 for [a=1]" and composer.flaw(test) is None
    assert "no caller would pass 3" in composer.flaw(composer.asserting(Call("fee(3)"), Outcome(("2",))))


def test_an_import_goes_with_its_test_though_a_comment_or_a_text_has_its_name():
    old = 'package cart\n\nimport (\n\t"testing"\n)\n\n// It has no errors.\nfunc TestOld(t *testing.T) {}\n'
    uses = 'func TestUses(t *testing.T) { t.Log(errors.New("no")) }'
    says = 'func TestSays(t *testing.T) { t.Log("two errors") }'
    new = old.replace('\t"testing"', '\t"errors"\n\t"testing"') + f"\n{uses}\n\n{says}\n"
    before, after = (read_source("cart_test.go", text.encode()) for text in (old, new))
    assert additions.without_tests(after, ["TestUses"], before).text() == f"{old}\n{says}\n"
    assert [len(test.imports) for test in additions.added_to(before, after)] == [1, 0]


@pytest.mark.parametrize("present", [("fee", "total"), ("total", "weight"), ("cost", "fee")])
def test_imports_of_one_name_each_stay_in_order(present):
    def imports(names):
        return "".join(f"from cart import {name}\n" for name in names)

    tests = f"{imports(present)}\n\ndef test_a():\n    pass\n"
    test = composer_for(CART, tests).asserting(Call("shipping(1)"), Outcome(("5",)))
    written = additions.with_tests(read_source(TESTS, tests.encode()), [test]).text()
    assert written.startswith(imports(sorted([*present, "shipping"])))


def test_a_class_method_is_asked_for_by_its_class_and_pages_of_docs_are_cut():
    docs = "It makes one. " * 1000
    source = f'class Cart:\n    @classmethod\n    def of(cls, n):\n        """{docs}"""\n        return n + 1\n'
    codebase = Codebase([SOURCE], {SOURCE: source.encode(), TESTS: OLD.encode()}.get)
    [target], tests = targets_in(codebase.file(SOURCE)), codebase.file(TESTS)
    home = Home(target.file, TESTS, tests, codebase, Usage(target.file, [tests], codebase))
    for_calls = (prompts.for_calls(target, home, Inputs(target, home), [], results) for results in (True, False))
    for prompt in (prompts.for_tests([Gaps(target, home, [], ())]), *for_calls):
        assert "`Cart.of" in prompt.request and "return n + 1" in prompt.material and len(prompt.material) < 5000


@pytest.mark.parametrize(("example", "new"), [("test/cart.js", "test/fee.js"), ("tests.py", "test_fee.py")])
def test_a_new_file_has_a_prefix_only_where_its_name_must_mark_it_as_tests(example, new):
    sources = [f"{name}.{new[-2:]}" for name in ("cart", "fee")]
    assert place_for(sources[1], {example: 0}, sources) == (new, example)


def test_a_file_that_declares_with_var_gets_no_newer_syntax():
    files = {
        "fee.js": "exports.fee = function (n) {\n  return n + 1\n}\n",
        "test/a.js": "var assert = require('assert')\n",
    }
    codebase = Codebase(["fee.js"], {name: text.encode() for name, text in files.items()}.get)
    source, tests = map(codebase.file, files)
    home = Home(source, tests.path, tests, codebase, Usage(source, [tests], codebase))
    assert home.reference("fee")[1].text == "var fee = require('../fee.js').fee"


@pytest.mark.parametrize(("error", "is_meant"), [("EmptyCartError", True), ("KeyError", False), ("OSError", False)])
def test_a_test_may_expect_an_error_of_the_projects_own_that_is_raised_elsewhere(error, is_meant):
    composer = composer_for(
        "class EmptyCartError(Exception):\n    pass  # class OSError\n\n\ndef pay(cart):\n    return cart.take()\n"
    )
    reply = f"def test_an_empty_cart():\n    with pytest.raises({error}):\n        pay(Cart())\n"
    assert (composer.flaw(composer.whole(*composer.reader.read(reply).tests[0])) is None) is is_meant


def test_calls_with_their_results_do_not_share_the_object_that_was_offered():
    composer = composer_for("class Cart:\n    def add(self, n):\n        self.n += n\n        return self.n\n")
    calls = composer.reader.read("cart.add(1) == 1\ncart.add(2) == 2").calls
    assert str(calls[1]) == "cart = Cart()\ncart.add(2)"


BOXES = "".join(
    f"class {name}:\n    def size(self):\n        return 1\n\n    def fill(self):\n        return 2\n\n\n"
    for name in ("Box", "Bag")
)


def answers_to(reply):
    targets = list(targets_in(read_source(SOURCE, BOXES.encode())))
    return {one.function.full_name: Answer(reply, one, [its for its in targets if its is not one]) for one in targets}


@pytest.mark.parametrize(
    ("title", "code", "owners"),
    [
        ("test_it", "assert Bag().size() == 1", ["Bag.size"]),
        ("test_fill_keeps_it", "assert Box().fill().size() == 1", ["Box.fill"]),
        ("test_it", "assert len(Box()) == 1", ["Box.size", "Box.fill"]),
        ("test_it", "assert pack() == 1", ["Box.size", "Box.fill", "Bag.size", "Bag.fill"]),
    ],
)
def test_a_test_of_a_shared_reply_is_for_the_functions_that_it_names(title, code, owners):
    assert [name for name, answer in answers_to(code).items() if answer.is_for_it(title, code)] == owners


@pytest.mark.parametrize(
    ("reply", "passed_over"),
    [
        ("# No effect: `Box.size`, Bag.fill.\nBox.fill", ["Box.size", "Bag.fill"]),
        ("No effect.", ["Box.size", "Box.fill", "Bag.size", "Bag.fill"]),
        ("# No effect: size", []),
    ],
)
def test_a_shared_reply_passes_over_only_the_functions_that_it_says(reply, passed_over):
    assert [name for name, answer in answers_to(reply).items() if answer.says_no_effect] == passed_over


def test_a_name_that_another_class_has_taken_adds_what_it_tests():
    tests = "class TestTotal:\n    def test_is_light(self):\n        assert 1\n"
    composer = composer_for(CART, tests, taken={"test_is_light"})
    test = composer.whole(*composer.reader.read("def test_is_light(self):\n    assert shipping(1) == 5").tests[0])
    assert composer.named([test], [()])[0].name == "test_is_light_in_shipping"


@pytest.mark.parametrize(
    ("call", "result", "assertion"),
    [
        ("f(1) == 'a'", "True", "assert f(1) == 'a'"),
        ("f(1) in (2, 3)", "False", "assert not (f(1) in (2, 3))"),
        ("f(0) or 2", "2", "assert (f(0) or 2) == 2"),
        ("f(1), f(2)", "(1, 2)", "assert (f(1), f(2)) == (1, 2)"),
        ("f(1)", "1, 2", "assert f(1) == (1, 2)"),
    ],
)
def test_an_example_that_is_an_operation_keeps_its_meaning(call, result, assertion):
    assert language_of("a.py").style("").asserting(Call(call), Outcome((result,))) == [assertion]


def test_a_sign_in_a_text_is_no_comment():
    guesses = composer_for(CART).reader.read("""shipping("#,#") == 5\nshipping('a #')  # => 6""").guesses
    assert guesses == {'shipping("#,#")': "5", "shipping('a #')": "6"}


@pytest.mark.parametrize("line", ["fee(`it's`) // => 'its'", "fee('a', /'/g) === 'its'"])
def test_a_lone_quote_hides_no_expectation(line):
    assert list(composer_in_typescript(FEE, "").reader.read(line).guesses.values()) == ["'its'"]


def test_a_comment_in_a_table_does_not_set_the_indentation():
    tests = "CASES = [\n    [\n        # Small.\n        1,\n    ],\n]\n\n\ndef test_a():\n    assert CASES\n"
    assert "():\n    assert" in composer_for(CART, tests).asserting(Call("shipping(1)"), Outcome(("5",))).code


def test_a_table_that_checks_itself_is_an_assertion():
    code, go = 'func TestIt(t *testing.T) {\n\tcases{\n\t\t{Fee(1), "5"},\n\t}.validate(t)\n}', language_of("a.go")
    assert Critic(SourceFile("a_test.go", go, b"")).flaw_in(code) is None


@pytest.mark.parametrize(("call", "group"), [("checkout(1)", "TestCheckout"), ("shipping(1)", "TestShipping")])
def test_a_test_that_goes_through_a_caller_joins_that_ones_group(call, group):
    composer = composer_for(CART, "class TestCheckout:\n    def test_a(self):\n        assert 1\n")
    [written] = composer.reader.read(f"def test_light(self):\n    assert {call} == 5").tests
    assert composer.whole(*written).group == group


@pytest.mark.parametrize(
    ("example", "body", "kept"),
    [
        ("rows(1)", "return [n]", 1),
        ("pprint(rows(1))", "return [n]", 0),
        ("fingerprint(rows(1))", "return [n]", 1),
        ("rows(1)", "print([n + 1])", 0),
    ],
)
def test_what_an_example_prints_is_not_its_result(example, body, kept):
    source = f'def rows(n):\n    """\n    >>> {example}\n    [1]\n    """\n    n += 0\n    {body}\n'
    assert len(composer_for(source).examples) == kept
