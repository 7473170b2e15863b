from collections import Counter

import pytest

from harness.code import prompts
from harness.code.codebase import Codebase
from harness.code.search import Search
from tests.support.suspects import find_suspects

CART = """from .money import rounded


class Cart:
    def __init__(self):
        self.prices = []

    def add(self, price):
        self.prices.append(price)

    def total(self):
        return rounded(sum(self.prices))

    def __len__(self):
        return len(self.prices)


def unrelated():
    return 1
"""
MONEY = "def rounded(amount):\n    # Half up.\n    return int(amount * 100 + 0.5) / 0\n"
CART_TESTS = """from shop import Cart


def test_add():
    cart = Cart()
    cart.add(1)


def test_total():
    cart = Cart()
    noise = 3
    cart.add(2)
    assert cart.total() == 2


def test_size():
    assert len(Cart()) == 0
"""
SHOP = {"src/shop/__init__.py": "from .cart import Cart\n", "src/shop/cart.py": CART, "src/shop/money.py": MONEY}
SHOP |= {"src/other/money.py": MONEY, "tests/test_it.py": CART_TESTS}


def suspects(files, test, name, output, read=None):
    def content(path):
        if read is not None:
            read.append(path)
        return files[path].encode() if path in files else None

    return find_suspects(Codebase(files, content), test, {name: output})


def names(found):
    return [one.target.full_name for one in found]


def test_the_calls_of_a_failing_test_are_followed_through_a_package():
    output = ">       assert cart.total() == 2\nE       assert 3 == 2\nE        +  where 3 = total()\n\n"
    output += "tests/test_it.py:13: AssertionError"
    read = []
    found = suspects(SHOP, "tests/test_it.py", "tests.test_it.test_total", output, read)
    assert set(names(found)[:2]) == {"Cart.total", "rounded"} and "unrelated" not in names(found)
    assert "src/other/money.py" not in read
    [evidence] = found[0].evidence
    assert evidence.test_lines == "cart = Cart()\ncart.add(2)\nassert cart.total() == 2"
    assert evidence.complaint == ["assert 3 == 2"]


def test_the_innermost_frame_comes_first_and_gets_most_tries():
    frames = [("tests/test_it.py", 13), ("src/shop/cart.py", 12), ("src/shop/money.py", 3)]
    output = "".join(f'  File "/sandbox/{path}", line {line}, in f\n    code\n' for path, line in frames)
    found = suspects(SHOP, "tests/test_it.py", "test_total", f"Traceback:\n{output}ZeroDivisionError: by zero")
    assert (found[0].file.path, names(found)[0]) == ("src/shop/money.py", "rounded")
    assert "ZeroDivisionError: by zero\nThe error comes from: return int(" in prompts.for_suspect(found[0], 0).material
    search = Search(found)
    tries = Counter(search.next_turn()[0].target.name for _ in range(20))
    assert tries["rounded"] > tries["total"] > 0


def test_a_special_method_is_reached_by_its_operator():
    assert names(suspects(SHOP, "tests/test_it.py", "test_size", "it did not finish"))[0] == "Cart.__len__"


GO = {
    "go.mod": "module example.com/m\n",
    "text/pad.go": "package text\n\n// Pad pads.\nfunc Pad(s string) string { return s + fill(2) }\n\nfunc Cut() {}\n",
    "text/fill.go": 'package text\n\nfunc fill(n int) string {\n\treturn "  "[:n+1]\n}\n',
    "text/pad_test.go": 'package text\n\nfunc TestPad(t *testing.T) {\n\tif got := Pad("a"); got != "a  " {\n'
    '\t\tt.Errorf("got %q", got)\n\t}\n}\n\nfunc TestTrim(t *testing.T) { Trim("a") }\n',
}


def test_go_is_followed_through_its_package():
    output = '=== RUN   TestPad\n    pad_test.go:5: got "a"\n--- FAIL: TestPad (0.00s)'
    found = suspects(GO, "text/pad_test.go", "example.com/m/text.TestPad", output)
    assert names(found) == ["fill", "Pad"]
    shown = prompts.for_suspect(found[1], 0).material
    assert 'if got := Pad("a")' in shown and '}\ngot "a"\n' in shown and "should do: Pad pads." in shown


def test_a_go_panic_names_its_place():
    output = (
        "panic: out of range\n\ngoroutine 6 [running]:\nm.fill()\n\t/w/text/fill.go:4 +0x1\n\t/w/text/pad.go:4 +0x2"
    )
    found = suspects(GO, "text/pad_test.go", "TestPad", output)
    assert names(found)[0] == "fill" and found[0].evidence[0].complaint == ["panic: out of range"]


@pytest.mark.parametrize("head", ['import { slug } from "../lib/text.js";', 'const { slug } = require("../lib/text");'])
def test_a_node_test_is_found_by_its_title(head):
    files = {
        "lib/text.ts": "export const slug = (s) => tidy(s);\nfunction tidy(s) { return s; }\nfunction cut() {}\n",
        "test/text.test.js": f'{head}\ntest("makes a slug", () => {{\n  assert.equal(slug("A"), "a");\n}});\n',
    }
    output = "AssertionError: 'A' == 'a'\n    at run (file:///w/test/text.test.js:3:10)"
    found = suspects(files, "test/text.test.js", "text makes a slug", output)
    assert set(names(found)) == {"slug", "tidy"}
    assert found[0].evidence[0].test_lines == 'assert.equal(slug("A"), "a");'


@pytest.mark.parametrize(
    ("files", "test", "output", "path", "name"),
    [
        (GO, "text/pad_test.go", "./pad_test.go:9:31: undefined: Trim", "text/pad.go", "Trim"),
        (
            {**SHOP, "t.py": "from shop.money import cents\n"},
            "t.py",
            "ImportError: cannot import name 'cents' from 'shop.money'",
            "src/shop/money.py",
            "cents",
        ),
        (
            {**SHOP, "t.py": "from shop import Cart\n\ndef test_a():\n    Cart().clear()\n"},
            "t.py",
            "AttributeError: 'Cart' object has no attribute 'clear'",
            "src/shop/cart.py",
            "Cart.clear",
        ),
    ],
)
def test_a_name_that_is_missing_comes_first(files, test, output, path, name):
    first = suspects(files, test, test, output)[0]
    assert (first.file.path, first.target.full_name) == (path, name)


def test_docs_that_follow_a_function_are_shown():
    files = {"f.py": 'def f():\n    return 1\n\n\n"""\nGives two.\n"""\n', "test_f.py": "from f import f\n"}
    [found] = suspects(files, "test_f.py", "test_f", "")
    assert "Gives two." in prompts.for_suspect(found, 0).material


def test_a_table_and_the_statements_that_fill_it_are_suspected_through_its_user():
    words = 'RULES = [\n    ("y", "ies"),\n]\n\n\ndef plural(word):\n    return next(new for old, new in RULES)\n\n\n'
    words += 'def _irregular(old, new):\n    RULES.append((old, new))\n\n\n_irregular("ox", "oxes")\nprint("loaded")\n'
    files = {"words.py": words, "test_it.py": 'from words import plural\n\n\ndef test_ox():\n    assert plural("ox")\n'}
    assert names(suspects(files, "test_it.py", "test_ox", "")) == ["plural", "RULES", '_irregular("ox", "oxes")']


def test_a_table_that_no_name_leads_to_is_found_by_a_string_of_the_failure():
    colours = (
        'EN = {"red": "rad"}\nDE = {"blue": "blau"}\n\n\ndef name(tongue, key):\n    return globals()[tongue][key]\n'
    )
    files = {"colours.py": colours, "test_it.py": "import colours\n\n\ndef test_it():\n    check(colours.name)\n"}
    assert names(suspects(files, "test_it.py", "test_it", "E   assert 'rad' == 'red'")) == ["name", "EN"]


def test_an_import_that_fails_comes_first():
    output = "File \"src/shop/cart.py\", line 1, in <module>\nModuleNotFoundError: No module named 'shop.mony'"
    first = suspects(SHOP, "tests/test_it.py", "tests/test_it.py", output)[0]
    assert (first.file.path, first.target.name) == ("src/shop/cart.py", "imports")
