import json

import pytest

from harness.errors import Unreadable
from harness.formats.test_results import Status
from harness.languages.runner import Tree
from harness.testing import reports

FAILING = '<testsuite><testcase classname="c" name="t"><failure>{}</failure></testcase></testsuite>'


def read(*texts, errors=b"", files=None):
    files = files or {}
    tree = Tree("/r", files, lambda path: files.get(path, ""))
    return reports.read([one if isinstance(one, bytes) else one.encode() for one in texts], errors, tree)


def go(*events):
    return "\n".join(one if isinstance(one, str) else json.dumps({"Package": "p", **one}) for one in events)


@pytest.mark.parametrize(
    "text", ["\x1b[31mred\x1b[0m", "&#27;[1;31mred&#x1B;[m", "#x1B[31mred", "r\0e&#0;d\x07&#xD800;"]
)
def test_what_xml_forbids_is_left_out(text):
    assert read(FAILING.format(text))["c.t"].text == "red"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reports_are_read_in_a_row_and_among_other_output(encoding):
    first, second = (f'<?xml version="1.0"?>\r\n<testsuite><testcase name="{name}"/></testsuite>\r\n' for name in "ab")
    assert list(read(f"starting\n{first}{second}done".encode(encoding), FAILING.format("x"))) == ["a", "b", "c.t"]


@pytest.mark.parametrize("report", ["", "all good", FAILING[:-12], FAILING.format("&secret;")])
def test_a_report_that_cannot_be_read_is_an_error(report):
    with pytest.raises(Unreadable):
        read(FAILING, report)


def test_nodes_todo_is_no_failure_and_its_suites_tell_tests_apart():
    todo = '<testcase name="t" classname="test"><skipped type="todo"/><failure/></testcase>'
    plain = '<testcase name="t" classname="test"/>'
    results = read(f'<testsuites>{todo}<testsuite name="cart">{plain}{plain}</testsuite></testsuites>')
    assert {name: (one.status, one.passes) for name, one in results.items()} == {
        "t": (Status.SET_ASIDE, 0),
        "cart.t": (Status.PASSED, 2),
    }


def test_a_go_build_failure_holds_the_compilers_words():
    words = "# p [p.test]\n./a.go:3:2: undefined: x"
    printed = json.dumps({"ImportPath": "p [p.test]", "Action": "build-output", "Output": words})
    since_1_24 = read(go(printed, {"Action": "fail", "FailedBuild": "p [p.test]"}))
    before = read("FAIL\tp [build failed]\n", errors=f"# q\nother\n{words}\n".encode())
    assert since_1_24 == before
    assert [(one.name, one.failures, one.text, one.is_stand_in) for one in before.values()] == [("p", 1, words, True)]


def test_a_go_test_that_never_ended_is_the_failure():
    results = read(go({"Action": "run", "Test": "A"}, {"Action": "output", "Output": "timed out"}, {"Action": "fail"}))
    assert [(one.name, one.failures, one.text[:9]) for one in results.values()] == [("p.A", 1, "timed out")]


def failure(name, text="", file=""):
    return f'<testsuite><testcase name="{name}" file="{file}"><failure>{text}</failure></testcase></testsuite>'


@pytest.mark.parametrize(
    ("report", "file"),
    [
        (failure("tests.test_cart.Cart.test_two[a.b]"), "tests/test_cart.py"),
        (failure("unittest.loader._FailedTest.test_cart"), "tests/test_cart.py"),
        (failure("setUpClass (test_cart.Cart)"), "tests/test_cart.py"),
        (failure("shop.CartTest.adds"), "src/test/java/shop/CartTest.java"),
        (failure("web/cart.test.js.adds up"), "web/cart.test.js"),
        (failure("cart.adds", "at /r/cart.py:1\nat (file:///r/web/cart.test.js:2)"), "web/cart.test.js"),
        (failure("t", file="/r/./tests/test_cart.py"), "tests/test_cart.py"),
        (failure("t", file="../../etc/passwd"), ""),
        (go({"Action": "fail", "Package": "x.io/cart", "Test": "TestA/sub"}), "a_test.go"),
        (go({"Action": "fail", "Package": "x.io/cart/cart", "Test": "TestA"}), "cart/b_test.go"),
    ],
    ids=range(10),
)
def test_a_tests_file_is_found(report, file):
    files = dict.fromkeys(["cart.py", "tests/test_cart.py", "src/test/java/shop/CartTest.java", "web/cart.test.js"], "")
    files |= {"go.mod": "module x.io/cart", "a_test.go": "func TestA(t", "cart/b_test.go": "func TestA(t"}
    assert [one.file for one in read(report, files=files).values()] == [file]
