"""A new test reads as the owner's own: its file, its imports, its layout and its name."""

from dataclasses import replace

import pytest

from harness.code.codebase import Codebase
from harness.code.source import read_source
from harness.code.writing import prompts
from harness.code.writing.additions import NewTest
from harness.code.writing.composer import Composer
from harness.code.writing.homes import Home
from harness.code.writing.mutants import planted
from harness.code.writing.placing import Topics, place_by_topic, place_for
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from harness.languages.style import Call, Outcome
from harness.review import shown_tests


class Scene:
    """The first file is the source, whose last function is to be tested, and the last is its test file."""

    def __init__(self, files):
        *sources, tests = files
        codebase = Codebase(sources, {path: text.encode() for path, text in files.items()}.get)
        *_, self.target = targets_in(codebase.file(sources[0]))
        example = codebase.file(tests)
        self.home = Home(self.target.file, tests, example, codebase, Usage(self.target.file, [example], codebase))
        self.composer = Composer(self.target, self.home, set().__contains__)

    def written(self, call, outcome):
        return self.home.with_tests([self.composer.asserting(Call(call), outcome)]).text()

    def prompt(self):
        return prompts.for_tests([prompts.Gaps(self.target, self.home, [], ())])


FEE = "def fee(weight):\n    return weight + 1\n"
IN_TABS = """\
import unittest
from shop.cart import (
\tcost,
\ttotal)


class TotalTest(unittest.TestCase):
\tdef test_sum(self):
\t\tself.assertEqual(total([1]), cost(1))
"""


def test_a_file_that_is_indented_with_tabs_gets_no_spaces():
    text = Scene({"shop/cart.py": FEE, "tests/test_cart.py": IN_TABS}).written("fee(-1)", Outcome(error="ValueError"))
    assert "(\n\tcost,\n\tfee,\n\ttotal)" in text and text.endswith("(ValueError):\n\t\t\tfee(-1)\n")


def test_a_test_whose_result_has_no_words_is_named_for_its_function():
    text = Scene({"shop/cart.py": FEE, "tests/test_cart.py": IN_TABS}).written("fee(cost(1))", Outcome(("1.5",)))
    assert "def test_fee(self):" in text


@pytest.mark.parametrize(
    ("rest", "module"), [("", "till"), ("FLAT = fee(0)\n", "cart"), ("FLAT = fee(0)\n__all__ = ['fee']\n", "till")]
)
def test_a_name_is_not_imported_from_a_module_that_only_uses_it(rest, module):
    till, tests = f"from shop.cart import fee\n{rest}", "from shop.till import ring\n\n\ndef test_a():\n    ring()\n"
    scene = Scene({"shop/cart.py": FEE, "shop/till.py": till, "tests/test_till.py": tests})
    assert scene.home.reference("fee")[1].module == f"shop.{module}"


MOCHA = """\
'use strict';

require('mocha');
const assert = require('assert').strict;
const cart = require('..');

const equal = (input, expected) => assert.deepEqual(cart.total(input), expected);

it('adds', () => {
  equal([1, 2], 3);
  equal([], 0);
});
"""


def test_a_helper_with_the_name_of_an_assertion_is_shown_and_not_taken_for_one():
    scene = Scene({"fee.js": "exports.fee = n => n + 1;\n", "test/cart.js": MOCHA})
    text = scene.written("fee(1)", Outcome(("2",)))
    assert "assert.equal(fee(1), 2);" in text and "require('..');\nconst { fee } = " in text
    assert "const equal = (input, expected) =>" in scene.prompt().material


@pytest.mark.parametrize(("body", "gives"), [("n + 1", True), ("{\n  n.size = n.size + 1;\n}", False)])
def test_an_arrow_function_with_a_block_may_give_no_value(body, gives):
    assert Scene({"fee.js": f"exports.fee = n => {body};\n", "test/cart.js": MOCHA}).target.gives_a_value is gives


@pytest.mark.parametrize(("body", "count"), [("cases{{Fee(1), 2}}.validate(t)", 1), ("Fee(1)", 0)])
def test_a_go_test_may_leave_its_checks_to_a_helper(body, count):
    source = "package cart\n\nfunc Fee(n int) int {\n\treturn n + 1\n}\n"
    composer = Scene({"cart.go": source, "cart_test.go": "package cart\n"}).composer
    tests = composer.reader.read(f"func TestAddsOne(t *testing.T) {{\n\t{body}\n}}").tests
    assert [composer.flaw(composer.whole(*one)) for one in tests] == [None] * count


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def load(path):\n    return len(open(path).read()) + 1\n", "any file in a temporary folder"),
        (
            "class Cart:\n    def __len__(self):\n        return 1\n",
            "`len(a)`, where `a` is a `Cart`",
        ),
    ],
)
def test_the_request_fits_the_way_that_a_function_is_used(source, words):
    assert words in Scene({"shop/cart.py": source, "tests/test_cart.py": IN_TABS}).prompt().request


@pytest.mark.parametrize(
    ("source", "home"), [("shop/fee.py", "tests/test_02_fee.py"), ("lib/fee.js", "test/shop.fee.js")]
)
def test_a_test_file_is_named_for_a_source_though_a_number_or_the_package_comes_first(source, home):
    assert place_for(source, {home.replace("fee", "cart"): 9, home: 1}, [source])[0] == home


def test_a_test_file_that_only_happens_to_run_a_source_is_not_its_home():
    reached = {"test/readme.js": 9, "test/regression.js": 3}
    assert place_for("lib/utils.js", reached, ["lib/utils.js"])[0] == "test/utils.js"
    assert place_for("lib/utils.js", {"test/all.js": 9}, ["lib/utils.js"]).path == "test/all.js"


def test_a_sample_test_is_shown_with_the_hook_that_sets_it_up():
    hook = "beforeEach(() => {\n    cart = [1, 2];\n  });"
    tests = f"describe('fee', () => {{\n  let cart;\n  {hook}\n  afterAll(tidy);\n  it('adds', () => {{\n"
    tests += "    expect(fee(cart)).toBe(3);\n  });\n});\n"
    material = Scene({"fee.js": "exports.fee = n => n + 1;\n", "test/fee.js": tests}).prompt().material
    assert "beforeEach(() => {\n  cart = [1, 2];\n});" in material and "afterAll" not in material


def test_a_statement_that_the_owner_has_excused_from_coverage_gets_no_fault():
    source = (
        "exports.fee = n => {\n  /* istanbul ignore if */\n  if (n < 0) {\n    return 1;\n  }\n  return n + 1;\n};\n"
    )
    assert Scene({"fee.js": source, "test/cart.js": MOCHA}).target.faults.lines == [6]


@pytest.mark.parametrize(
    ("above_the_source", "is_copied"),
    [("# Copyright 2019 The Shop Authors\n", True), ("# Copyright 2021 A Stranger\n", False), ("", False)],
)
def test_a_new_file_takes_a_licence_notice_only_if_its_source_has_it_too(above_the_source, is_copied):
    notice = "# Copyright 2021 The Shop Authors\n"
    scene = Scene({"shop/cart.py": above_the_source + FEE, "tests/test_tax.py": f"{notice}\n{IN_TABS}"})
    assert ("Copyright" in replace(scene.home, path="tests/test_cart.py").file.text()) is is_copied


def test_a_file_that_lists_its_classes_gets_no_class_that_it_would_not_run():
    listing = "\n\ndef suite():\n\treturn unittest.makeSuite(TotalTest)\n"
    for below, group in ((listing, "TotalTest"), ("", "FeeTest")):
        scene = Scene({"shop/cart.py": FEE, "tests/test_cart.py": IN_TABS + below})
        assert scene.home.group_for(scene.target) == group


def test_no_fault_is_planted_in_a_message_that_is_made_above_its_raise():
    source = 'def check(age):\n    if age:\n        msg = f"{age} is too old"\n        raise ValueError(msg)\n'
    assert Scene({"shop/cart.py": source, "tests/test_cart.py": IN_TABS}).target.faults.lines == [2, 4]


SCRIPT = "exports.fee = function (weight) {\n  return weight + 1;\n};\n"
SUMS = "const assert = require('assert');\n\nit('adds', () => {\n  assert.equal(1 + 1, 2);\n});\n"


@pytest.mark.parametrize(
    ("files", "reply", "statement"),
    [
        (
            {"lib/cart.js": SCRIPT, "test/cart.js": SUMS},
            "it('adds one', () => {\n  const cart = require('../lib/cart');\n  assert.equal(cart.fee(1), 2);\n});",
            "require('../lib/cart",
        ),
        (
            {"shop/cart.py": FEE, "tests/test_cart.py": "def test_sum():\n    assert 1 + 1 == 2\n"},
            "def test_adds_one():\n    from shop.cart import fee\n\n    assert fee(1) == 2",
            "from shop.cart import fee",
        ),
    ],
)
def test_an_import_inside_a_test_moves_to_the_top_of_the_file(files, reply, statement):
    scene = Scene(files)
    test = scene.composer.whole(*scene.composer.reader.read(reply).tests[0])
    assert statement not in test.code and scene.home.with_tests([test]).text().count(statement) == 1


def test_a_line_that_stands_twice_is_told_by_one_above_it():
    source = "def fee(weight):\n    if weight:\n        return 1\n    if weight is None:\n        return 1\n"
    scene = Scene({"shop/cart.py": source, "tests/test_cart.py": IN_TABS})
    faults = scene.target.faults.on_line(5, True)
    prompt = prompts.for_tests([prompts.Gaps(scene.target, scene.home, faults, ())])
    assert "- `return 1` (the first after `if weight is None:`) becomes" in prompt.material


@pytest.mark.parametrize(
    ("titles", "home"),
    [
        ({"test_cart.py": "sum", "test_gift_card.py": "sum"}, "test_gift_card.py"),
        ({"test_gift_card.py": "sum", "test_gift_card_fee.py": "sum"}, "test_gift_card_fee.py"),
        ({"test_cart.py": "sum", "test_till.py": "gift_card"}, None),
        ({"test_limits.py": "sum", "test_till.py": "giftcard_expires"}, "test_till.py"),
        ({"test_limits.py": "sum", "test_till.py": "gift"}, None),
    ],
)
def test_a_test_file_is_chosen_for_what_its_names_are_about(titles, home):
    scene = Scene({"cart.py": "class GiftCard:\n    def fee(self):\n        return 1\n", "test_cart.py": IN_TABS})
    codes = {path: f"def test_{title}():\n    assert GiftCard()\n" for path, title in titles.items()}
    tests = {path: Topics(read_source(path, code.encode())) for path, code in codes.items()}
    assert place_by_topic(scene.target, tests, ["cart.py"]) == (home and (home, home))


@pytest.mark.parametrize(("head", "is_its_home"), [("from cart import fee\n", True), ("from till import tax\n", False)])
def test_a_function_is_tested_where_it_is_imported_and_not_where_its_name_merely_stands(head, is_its_home):
    scene = Scene({"cart.py": FEE, "test_cart.py": IN_TABS})
    topics = Topics(read_source("test_rates.py", f"{head}def test_sum():\n    assert fee(tax.fee)\n".encode()))
    assert bool(place_by_topic(scene.target, {"test_rates.py": topics}, ["cart.py"])) == is_its_home


def test_a_package_with_the_name_of_a_source_is_not_taken_for_it():
    tests = "import yaml\nfrom yaml.nodes import Node\n\n\ndef test_node():\n    assert Node\n"
    assert Scene({"shop/yaml.py": FEE, "tests/test_yaml.py": tests}).home.reference("fee")[0] == "fee"


def test_each_of_the_rest_of_the_arguments_has_the_type_of_an_element():
    source = "export function join(...parts: string[]) {\n  return parts.length + 1;\n}\n"
    composer = Scene({"cart.ts": source, "cart.test.ts": SUMS}).composer
    assert composer.is_sensible("join('a', 'b')") and not composer.is_sensible("join(1)")


def test_a_title_shows_both_of_two_short_arguments():
    composer = Scene({"cart.js": "exports.same = (a, b) => a === b;\n", "test/cart.js": SUMS}).composer
    assert composer.asserting(Call("same('a/', 'a')"), Outcome(("false",))).name == "same returns false for a/ and a"


def test_a_go_method_that_a_library_may_call_is_asked_for_by_its_name():
    source = 'package cart\n\ntype Cart struct{}\n\nfunc (c Cart) String() string {\n\treturn "cart"\n}\n'
    tests = 'package cart\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {}\n'
    assert "Go through `Cart.String`" in Scene({"cart.go": source, "cart_test.go": tests}).prompt().request


def test_a_file_with_one_group_for_its_module_gets_tests_there_at_its_own_indentation():
    tests = (
        "/*\n * Ours\n */\ndescribe('cart', () => {\n\n    it('a', () => {\n        expect(2).toBe(2);\n    });\n});\n"
    )
    text = Scene({"cart.js": SCRIPT, "cart.test.js": tests}).written("fee(1)", Outcome(("2",)))
    assert text.endswith(
        "    });\n\n    it('fee returns 2 for 1', () => {\n        expect(fee(1)).toBe(2);\n    });\n});\n"
    )


def test_imports_of_a_new_kind_get_a_section_of_their_own():
    scene = Scene({"shop/cart.py": FEE, "tests/test_cart.py": "def test_sum():\n    assert sum([1]) == 1\n"})
    text = scene.written("fee(math.inf)", Outcome(error="ValueError"))
    assert text.startswith("import math\n\nimport pytest\n\nfrom shop.cart import fee\n\n\n")


def test_a_constant_is_shown_with_what_it_is_made_from():
    source = (
        "import re\n\nSIGN = '[+-]'\nSIGNED = re.compile(SIGN)\n\n\ndef fee(text):\n    return SIGNED.match(text)\n"
    )
    assert "SIGN = '[+-]'" in Scene({"shop/cart.py": source, "tests/test_cart.py": IN_TABS}).prompt().material


@pytest.mark.parametrize(
    ("opening", "is_generated"),
    [
        ("// Code generated by stringer. DO NOT EDIT.\n", True),
        ("/* eslint-disable */\n'use strict';\n// Generated by CoffeeScript 2.7.0\n", True),
        ("/** This file was automatically generated by a script. */\n", True),
        ("/** A name will be generated by replacing letters. Do not modify the list. */\n", False),
        ("// Automatically generated by foo.py\n", True),
        ("// GENERATED CODE - DO NOT MODIFY BY HAND\n", True),
        ("/** Helpers for auto-generated keys. This module reads files generated by the compiler. */\n", False),
        ("function id() {}\n// An auto-generated key.\n", False),
    ],
)
def test_a_file_is_generated_only_if_it_says_so_of_itself(opening, is_generated):
    assert (not any(targets_in(read_source("cart.js", f"{opening}{SCRIPT}".encode())))) == is_generated


def test_a_fault_leaves_an_import_whose_name_a_variable_has_elsewhere():
    source = 'package cart\n\nimport "errors"\n\nfunc count() { errors := 1; print(errors) }\n\n'
    source += "".join(f'func {name}() error {{\n\treturn errors.New("no")\n}}\n\n' for name in ("Pay", "Ship"))
    *_, target = targets_in(file := read_source("cart.go", source.encode()))
    assert 'import "errors"' in planted(file, target.faults.on_line(target.faults.lines[0], False)[0]).text()


@pytest.mark.parametrize(
    "body",
    [
        "from datetime import datetime\n    assert fee(datetime(2020, 1, 1).day) == 2",
        'text = """\n    import os\n    """\n    assert fee(len(text)) == 20',
        "try:\n        import json\n    except ImportError:\n        pass\n    assert fee(json.loads('1')) == 2",
    ],
)
def test_an_import_stays_in_a_test_unless_the_same_one_can_take_its_place(body):
    scene = Scene({"shop/cart.py": f"import datetime\n{FEE}", "tests/test_cart.py": "def test_sum():\n    assert 1\n"})
    assert body in scene.composer.whole(*scene.composer.reader.read(f"def test_adds_one():\n    {body}").tests[0]).code


def test_a_built_in_is_not_imported_from_a_module_that_has_its_name():
    scene = Scene({"shop/cart.py": f"from shop.fast import sorted\n{FEE}", "tests/test_cart.py": IN_TABS})
    assert "import sorted" not in scene.written("fee(sorted([1])[0])", Outcome(("2",)))


def test_a_test_joins_the_class_that_has_the_test_of_its_function():
    tests = "class TestPrices:\n    def test_fee(self):\n        assert 1\n\n\nclass TestOther:\n    pass\n"
    assert "class TestFee" not in Scene({"shop/cart.py": FEE, "test_cart.py": tests}).written("fee(1)", Outcome(("2",)))


def test_the_test_file_of_another_source_is_no_home():
    sources = ["src/service.ts", "src/user.service.ts"]
    assert place_for(sources[0], {"src/user.service.spec.ts": 0}, sources).path == "src/service.spec.ts"


@pytest.mark.parametrize("parameters", ["({ x })", "(x, options = {})"])
def test_an_arrow_function_gives_a_value_whatever_it_takes(parameters):
    assert Scene({"cart.js": f"export const fee = {parameters} => x + 1;\n", "a.test.js": SUMS}).target.gives_a_value


def test_an_object_is_named_for_the_last_word_of_its_class():
    source = "class LRUCache:\n    def fee(self):\n        return 1\n"
    assert Scene({"cart.py": source, "test_cart.py": IN_TABS}).composer.inputs.receiver.variable == "cache"


def test_a_private_method_is_not_tested_through_a_class_with_its_own_of_that_name():
    body = "    def {}(self):\n        return self._touch()\n\n    def _touch(self):\n        return 1\n"
    source = "class Near:\n" + body.format("get") + "\n\nclass Far:\n" + body.format("fetch")
    assert Scene({"cart.py": source, "test_cart.py": IN_TABS}).target.subject == "Far.fetch"


def test_a_plain_import_stays_in_its_section():
    tests = "import abc\n\nfrom shop.cart import fee\n\n\ndef test_sum():\n    assert fee(1)\n"
    text = Scene({"shop/cart.py": FEE, "test_cart.py": tests}).written("fee(math.inf)", Outcome(error="ValueError"))
    assert text.startswith("import abc\nimport math\n\nimport pytest\n\nfrom shop.cart import fee\n")


def test_what_a_container_gives_back_may_be_compared_with_what_was_put_in():
    composer = Scene({"shop/cart.py": FEE, "test_cart.py": IN_TABS}).composer
    reply = "def test_keeps():\n    cache = Cache(fee)\n    cache[1] = 'new'\n    assert cache[1] == 'new'"
    assert composer.flaw(composer.whole(*composer.reader.read(reply).tests[0])) is None


@pytest.mark.parametrize("body", ["assume(fee(1)).equals(2);", "let x = 0;\n  fee(() => x++);\n  expect(x).toBe(0);"])
def test_a_sound_javascript_test_is_taken(body):
    composer = Scene({"cart.js": SCRIPT, "test/cart.js": SUMS}).composer
    [test] = composer.reader.read(f"it('adds one', () => {{\n  {body}\n}});").tests
    assert composer.flaw(composer.whole(*test)) is None


def test_a_test_of_a_function_that_makes_one_is_named_for_what_that_one_is_given():
    scene = Scene({"shop/cart.py": "def fee():\n    return lambda n: [n] * n\n", "tests/test_cart.py": IN_TABS})
    assert "def test_returns_empty_list_for_zero_input(self):" in scene.written("fee()(0)", Outcome(("[]",)))


def test_an_assertion_may_come_second_in_a_with():
    scene = Scene({"shop/cart.py": FEE, "tests/test_cart.py": IN_TABS})
    reply = "def test_no_text(self):\n    with self.subTest(1), self.assertRaises(TypeError):\n        fee('1')\n"
    assert len(scene.composer.reader.read(reply).tests) == 1


def test_a_class_of_another_module_is_imported_for_the_model():
    scene = Scene({"shop/cart.py": FEE, "shop/box.py": "class Box:\n    pass\n", "tests/test_cart.py": IN_TABS})
    [written] = scene.composer.reader.read("def test_a_box():\n    assert fee(Box()) == 2\n").tests
    assert "from shop.box import Box" in scene.home.with_tests([scene.composer.whole(*written)]).text()


def test_an_only_test_file_that_is_about_one_module_is_not_the_home_of_another():
    sources, reached = ["shop/fees.py", "shop/till.py"], {"tests/test_custom_fees.py": 3}
    assert [place_for(one, reached, sources).path for one in sources] == [*reached, "tests/test_till.py"]


@pytest.mark.parametrize(("use", "home"), [("fee()", "test_c.py"), ("code", None)])
def test_where_many_files_are_about_a_class_a_method_goes_to_one_that_uses_it(use, home):
    scene = Scene({"cart.py": "class Card:\n    def fee(self):\n        return 1\n", "test_cart.py": IN_TABS})
    test = "def test_a_card_{}():\n    assert Card().{}\n"
    codes = {"test_a.py": test.format("a", "code") + test.format("b", "code"), "test_b.py": test.format("a", "code")}
    codes["test_c.py"] = test.format("a", use)
    tests = {path: Topics(read_source(path, code.encode())) for path, code in codes.items()}
    assert place_by_topic(scene.target, tests, ["cart.py"]) == (home and (home, home))


@pytest.mark.parametrize(("path", "group"), [("test/plugins.test.js", "tax"), ("test/tax.test.js", "fee")])
def test_a_file_with_a_group_for_each_module_takes_a_test_into_that_of_its_own(path, group):
    groups = "".join(f"describe('{name}', () => {{\n  it('works', () => {{}})\n}})\n" for name in ("till", "tax"))
    scene = Scene({"src/tax.js": SHOP["src/fee.js"], path: groups})
    assert scene.home.group_for(scene.target) == group
    place = place_by_topic(scene.target, {path: Topics(scene.home.file)}, ["src/tax.js"])
    assert place == ((path, path) if group == "tax" else None)


def test_the_model_is_shown_the_constants_that_its_examples_use():
    tests = "from cart import fee\n\nLIGHT = 1\nHEAVY = 99\n\n\ndef test_a():\n    assert fee(LIGHT) == 2\n"
    scene = Scene({"cart.py": FEE, "test_cart.py": tests})
    shown = str(prompts.for_tests([prompts.Gaps(scene.target, scene.home, [], ())]))
    assert "LIGHT = 1" in shown and "HEAVY" not in shown


@pytest.mark.parametrize(("folder", "home"), [("card_methods", "card_methods/test_c.py"), ("unit", None)])
def test_a_folder_that_is_named_for_a_class_is_about_it(folder, home):
    scene = Scene({"cart.py": "class Card:\n    def fee(self):\n        return 1\n", "test_cart.py": IN_TABS})
    uses = {"a": "code", "b": "code", "c": "fee()"}
    codes = {f"{folder}/test_{key}.py": f"def test_it():\n    assert Card().{use}\n" for key, use in uses.items()}
    tests = {path: Topics(read_source(path, code.encode())) for path, code in codes.items()}
    assert place_by_topic(scene.target, tests, ["cart.py"]) == (home and (home, home))


@pytest.mark.parametrize(("other", "home"), [("src/cart.ts", "__tests__"), ("cart.ts", "src/__tests__")])
def test_a_setting_at_the_top_does_not_put_tests_beside_their_sources(other, home):
    tests, sources = (
        {"__tests__/cart.test.ts": 1, "__tests__/all.test.ts": 0},
        ["eslint.config.js", other, "src/tax.ts"],
    )
    assert place_for("src/tax.ts", tests, sources).path == f"{home}/tax.test.ts"


def test_a_new_file_does_not_repeat_the_name_that_a_module_shares_with_its_package():
    tests, sources = {"tests/test_a.py": 1, "tests/test_b.py": 0}, ["shop/__init__.py", "shop/shop.py"]
    assert place_for("shop/shop.py", tests, sources).path == "tests/test_shop.py"


@pytest.mark.parametrize(("other", "home"), [("cart.js", "test/tax.test.js"), ("till.js", "test/cart.tax.test.js")])
def test_a_file_that_is_named_for_a_member_of_one_source_is_not_anothers(other, home):
    assert place_for("tax.js", {"test/cart.tax.test.js": 3, "test/till.test.js": 4}, ["tax.js", other]).path == home


def with_reply(scene, reply):
    [written] = scene.composer.reader.read(reply).tests
    return scene.composer.whole(*written)


SHOP = {
    "src/fee.js": "export function fee(item) {\n  return item.weight + 1\n}\n",
    "src/items.js": "export function book() {}\nexport function expect() {}\nfunction pen() {}\n",
    "src/check.js": "// Each item is weighed first\nexport const check = () => fail('a fee is never negative')\n",
    "examples/demo.js": "export function ruler() {}\n",
    "src/index.js": "export * from './fee.js'\nexport * from './items.js'\n",
    "test/fee.test.js": "import { it } from 'vitest'\nimport { fee } from '../src'\n\nrun(it, () => expect(fee))\n",
}


def test_a_function_of_another_module_is_imported_as_the_file_would():
    scene = Scene(SHOP)
    test = with_reply(scene, "test('adds one', () => {\n  expect(fee(book(pen(), ruler()))).toBe(2)\n})")
    written = scene.home.with_tests([test]).text()
    assert written.startswith("import { it } from 'vitest'\nimport { book, fee } from '../src'\n\nrun(")
    assert "\nit('adds one'" in written
    assert scene.prompt().material.count("from 'vitest'") == 1


@pytest.mark.parametrize(
    ("call", "message", "is_meant"),
    [
        ("check(fee(book()))", "a fee is never negative", True),
        ("fee(() => { throw new Error('no') })", "no", True),
        ("fee(null)", "Cannot read properties of null", False),
        ("fee('a fee is never negative')", "of undefined", False),
        ("fee(null) || (() => { throw new Error('no') })", "of null", False),
        ("fee(null)", "Each item is weighed first", False),
    ],
)
def test_an_error_is_meant_if_the_project_words_it_or_the_test_raises_it(call, message, is_meant):
    scene = Scene(SHOP)
    test = with_reply(scene, f"it('refuses', () => {{\n  expect(() => {call}).toThrow('{message}')\n}})")
    assert (scene.composer.flaw(test) is None) == is_meant


@pytest.mark.parametrize(("outer", "group"), [("Cart", "fee"), ("Order", "Cart")])
def test_a_method_goes_to_its_own_group_inside_that_of_its_class(outer, group):
    source = "export class Cart {\n  fee(weight) {\n    return weight + 1\n  }\n}\n"
    tests = f"describe('{outer}', () => {{\n  describe('fee', () => {{\n    it('a', () => {{}})\n  }})\n}})\n"
    scene = Scene({"src/cart.js": source, "test/cart.test.js": tests})
    assert scene.home.group_for(scene.target) == group


def test_a_go_test_names_what_a_dot_import_brings_by_itself():
    tests = 'package cart_test\n\nimport (\n\t"testing"\n\n\t. "example.com/shop/cart"\n)\n\n'
    tests += "func TestOne(t *testing.T) {\n\tif Fee(1) != 2 {\n\t\tt.Fail()\n\t}\n}\n"
    source = "package cart\n\nfunc Fee(weight int) int {\n\treturn weight + 1\n}\n"
    scene = Scene({"cart/cart.go": source, "cart/cart_test.go": tests})
    assert "Go through `Fee`" in scene.prompt().request and ":= Fee(2)" in scene.written("Fee(2)", Outcome(("3",)))


def test_a_table_of_messages_is_shown_with_the_method_that_names_one():
    source = 'class Cart:\n    errors = {"empty": "It has no items."}\n    units = {"kg": 1}\n\n'
    source += '    def first(self):\n        return self.fail("empty")\n'
    shown = Scene({"cart.py": source, "test_cart.py": "def test_a():\n    assert 1\n"}).prompt().material
    assert "It has no items." in shown and "units" not in shown


def test_no_fault_leaves_a_cause_without_its_raise():
    source = "def fee(text):\n    try:\n        return int(text)\n    except ValueError as error:\n"
    source += "        raise KeyError(\n            text\n        ) from error\n"
    target = Scene({"cart.py": source, "test_cart.py": ""}).target
    faults = [one for line in target.faults.lines for one in target.faults.on_line(line, False)]
    assert faults and all(target.file.syntax.is_valid(planted(target.file, one).code) for one in faults)


@pytest.mark.parametrize(
    ("head", "rest"),
    [
        ("class TestFee:\n", ""),
        ("class TestFee:\n    rate = 2\n\n", "rate = 2"),
        ("class TestFee(Base):\n", "Base"),
        ("class TestTotal:\n", "+class TestTotal"),
    ],
)
def test_review_shows_a_new_group_apart_only_if_it_is_more_than_a_frame(head, rest):
    old = "class TestTotal:\n    def test_a(self):\n        assert 1\n"
    new = f"{old}\n\n{head}    def test_b(self):\n        assert fee(1) == 2\n"
    patches, shown = shown_tests.split("test_cart.py", old.encode(), new.encode(), ["test_b"])
    assert "fee(1) == 2" in patches["test_b"] and rest in shown and ("+class" in shown) == bool(rest)


@pytest.mark.parametrize(
    ("body", "flaws"),
    [
        ("same(fee(1), 2)", [None]),
        ("same(fee(1), fee(1))", ["it compares `fee(1)` with itself."]),
        ("show(fee(1))", []),
        ("return gives(1, 2)", [None]),
    ],
)
def test_a_helper_of_the_file_counts_as_an_assertion_if_it_makes_one(body, flaws):
    helpers = "function same(a, b) {\n  assert.deepEqual(a, b)\n}\nconst show = (a) => String(a)\n"
    helpers += "function gives(n, want) {\n  return expect(fee(n)).resolves.toBe(want)\n}\n"
    scene = Scene({"src/fee.js": SHOP["src/fee.js"], "test/fee.test.js": helpers})
    written = scene.composer.reader.read(f"test('adds one', () => {{\n  {body}\n}})")
    assert [scene.composer.flaw(scene.composer.whole(*one)) for one in written.tests] == flaws
    assert not any("test(" in call.expression for call in written.calls)


HELPERS = """from cart import fee


def make(n, least=0):
    assert n >= least
    return n


def same(a, b):
    assert a == b


def close(a: float, b: float) -> None:
    assert abs(a - b) < EPSILON


def close_enough(a, b):
    assert rounded(a) == rounded(b)


def read(n):
    # Unlike datetime.now(), it is fixed.
    assert n
    with open("a") as file:
        return file.read()  # All of it.


class Clock:
    def __init__(self):
        self.start = time.time()


def check(n, want, error=None):
    if error:
        with pytest.raises(error):
            fee(n)
    got = fee(n)
    assert got == want


def load(key):
    '''Raises TypeError for another key.'''
    if key != "a":
        raise TypeError(key)


def exists(result):
    assert result is not None


def this_year():
    return time.gmtime().tm_year


def is_past(year):
    assert year <= this_year()


def assert_refused(n):
    with pytest.raises(ZeroDivisionError):
        fee(n)


class Base:
    def setUp(self):
        year = this_year()
        self.year = year

    def fee(self, n):
        assert n


class TestFee(Base):
    def assertFee(self, n, want):
        self.assertEqual(fee(n), want)


class TestOther:
    def setUp(self):
        self.cart = Cart(this_year())
"""


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ("check(0, 0)", None),
        ("assert fee(make(1, 1)) == 2", None),
        ("self.assertEqual(self.cart.total(), 2)", None),
        ("fee(1)\n    self.assertEqual(1, 2 - 1)", "whatever the code does"),
        ("t = fee(1)\n    assert t.real == 2", None),
        ("t = fee(1)\n    self.assertEqual(t, t)", "with itself"),
        ("fee(make(1))", "it asserts nothing"),
        ("exists(fee(1))", "it asserts nothing"),
        ("n = make(1)\n    assert fee(n) is not None", "only that there is a result"),
        ("fee(1)\n    same(1, 2 - 1)", "whatever the code does"),
        ("is_past(fee(1))", "on the clock"),
        ("assert fee(1) < this_year()", "on the clock"),
        ("this_year = 2\n    assert fee(1) == this_year", None),
        ("assert fee(load('a')) == 2", None),
        ("close(fee(1), fee(1))", "with itself"),
        ("self.assertLess(fee(1), self.year)", "on the clock"),
        ("check(0, 0, ZeroDivisionError)", "does not raise on purpose"),
        ("with pytest.raises(TypeError):\n        fee(load('a'))", "does not raise on purpose"),
        ("assert_refused(1)", "does not raise on purpose"),
        ("close(2, 2)", "with itself"),
        ("close_enough(fee(1), fee(1))", "with itself"),
        ("self.assertFee(0, 0)", None),
        ("fee(read(1))", "it asserts nothing"),
        ("assert fee(read(1)) == 2", None),
        ("assert fee(Clock()) == 2", "on the clock"),
        ("assert fee(1).start == 2", None),
    ],
)
def test_a_test_is_judged_with_the_helpers_that_it_uses(body, flaw):
    composer = Scene({"cart.py": FEE, "test_cart.py": HELPERS}).composer
    found = composer.flaw(NewTest("test_it_raises", "TestFee", f"def test_it_raises(self):\n    {body}"))
    assert flaw in found if flaw else found is None


GO_HELPERS = """package cart

var began = time.Now()

func same(t *testing.T, got, want int) {
	if got != want {
		t.Errorf("got %d", got)
	}
}

func mustParse(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func mustPanic(t *testing.T, f func()) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	f()
}
"""


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ('same(t, Fee(mustParse(t, "1")), 2)', None),
        ("same(t, Fee(1), Fee(1))", "with itself"),
        ('Fee(mustParse(t, "1"))', "it asserts nothing"),
        ("same(t, Fee(1), began.Year())", "on the clock"),
        ("mustPanic(t, func() { Fee(-1) })", "does not raise on purpose"),
    ],
)
def test_a_go_test_is_judged_with_its_helpers(body, flaw):
    source = "package cart\n\nfunc Fee(n int) int {\n\treturn n + 1\n}\n"
    composer = Scene({"cart.go": source, "cart_test.go": GO_HELPERS}).composer
    found = composer.flaw(NewTest("TestA", "", f"func TestA(t *testing.T) {{\n\t{body}\n}}"))
    assert flaw in found if flaw else found is None


SCRIPT_HELPERS = """function refuses(weight) {
  expect(() => {
    fee(weight)
  }).toThrow(TypeError)
}
describe('timed', () => {
  let start
  beforeEach(() => { start = Date.now() })
})
describe('fixed', () => {
  const start = 1
})
"""


@pytest.mark.parametrize(
    ("group", "body", "flaw"),
    [
        ("fixed", "expect(fee(start)).toBe(2)", None),
        ("timed", "expect(fee(start)).toBe(2)", "on the clock"),
        ("fixed", "refuses(null)", "does not raise on purpose"),
    ],
)
def test_a_script_test_is_judged_with_what_its_own_group_sets_up(group, body, flaw):
    composer = Scene({"src/fee.js": SHOP["src/fee.js"], "test/fee.test.js": SCRIPT_HELPERS}).composer
    found = composer.flaw(NewTest("never throws", group, f"test('never throws', () => {{\n  {body}\n}})"))
    assert flaw in found if flaw else found is None


@pytest.mark.parametrize(
    ("check", "is_meant"),
    [
        ("assert.throws(() => fee(null), TooHeavy)", True),
        ("assert.throws(() => fee(null), /a weight is never negative/)", True),
        ("expect(() => fee(null)).to.throw(Error, 'a weight is never negative')", True),
        ("expect(() => fee(null)).throws(TooHeavy)", True),
        ("assert.throws(TooHeavy)", False),
        ("assert.throws(() => fee(null), 'a weight is never negative')", False),
        ("assert.throws(() => fee(null), /Cannot read/, 'a weight is never negative')", False),
    ],
)
def test_only_the_argument_that_is_matched_shows_an_error_to_be_meant(check, is_meant):
    errors = "export class TooHeavy extends Error {}\nexport const WHY = 'a weight is never negative'\n"
    composer = Scene({"src/fee.js": SHOP["src/fee.js"], "src/errors.js": errors, "test/fee.test.js": ""}).composer
    assert (composer.flaw(NewTest("adds", "", f"test('adds', () => {{\n  {check}\n}})")) is None) is is_meant


@pytest.mark.parametrize(("value", "matcher"), [("new Fee(2)", "toEqual"), ("'a b'", "toBe"), ("-1.5", "toBe")])
def test_only_a_primitive_is_compared_by_identity(value, matcher):
    assert f".{matcher}({value})" in Scene(SHOP).written("fee(1)", Outcome((value,)))


@pytest.mark.parametrize(("error", "is_meant"), [("errors.TooHeavy", True), ("StopIteration", False)])
def test_an_error_of_the_project_is_known_by_any_name(error, is_meant):
    scene = Scene({"cart.py": FEE, "errors.py": "class TooHeavy(Exception): ...\n", "test_cart.py": "import errors\n"})
    test = with_reply(scene, f"def test_heavy():\n    with pytest.raises({error}):\n        fee(99)")
    assert (scene.composer.flaw(test) is None) == is_meant
