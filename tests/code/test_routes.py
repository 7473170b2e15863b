"""Which public function a private one is tested through, and what the model is shown of the way there."""

import pytest

from harness.code.codebase import Codebase
from harness.code.writing import excerpts
from harness.code.writing.targets import targets_in


def targets(source, path="cart.py"):
    codebase = Codebase([path], {path: source.encode()}.get)
    return {one.function.full_name: one for one in targets_in(codebase.file(path))}, codebase


def shown(source, name, path="cart.py"):
    found, codebase = targets(source, path)
    return excerpts.for_tests([found[name]], codebase)


FEE = "def _fee(n):\n    return n + 1\n\n\n"
SHAPES = """\
class Shape:
    def show(self):
        return "\\n".join(self._lines())

    def _lines(self):
        return [repr(self)]


class Box(Shape):
    EDGE = "#"
    UNUSED = 1

    def __init__(self, width):
        self.width = width

    def _lines(self):
        return [self.EDGE * (self.width + 2)]


class Other:
    def _lines(self):
        return [1]
"""


@pytest.mark.parametrize(
    ("rest", "route"),
    [
        ("def _sum(n):\n    return _fee(n)\n\n\ndef total(n):\n    return _sum(n)\n", ["total", "_sum", "_fee"]),
        ("_BY_KIND = {'a': _fee}\n\n\ndef total(n):\n    return _BY_KIND['a'](n)\n", ["total", "_BY_KIND", "_fee"]),
        ("class _A:\n    def __init__(s):\n        _fee(1)\n\n\ndef make():\n    _A()\n", ["make", "__init__", "_fee"]),
        ("def _sum(n):\n    return _fee(n) + _sum(n)\n", None),
        ("def total(_fee):\n    return _fee\n", None),
        ("def total(n):\n    return _fee(n) + time.time()\n", None),
        ("def total(n):\n    '''Deprecated.'''\n    return _fee(n)\n", None),
    ],
)
def test_a_private_function_is_reached_by_the_fewest_steps_that_a_test_can_hold(rest, route):
    target = targets(FEE + rest)[0].get("_fee")
    assert (target and [step.name for step in target.route]) == route


def test_a_method_that_overrides_is_tested_on_its_own_class_through_the_base():
    found, _ = targets(SHAPES)
    assert (found["Box._lines"].subject, found["Shape._lines"].subject) == ("Box.show", "Shape.show")
    assert "Other._lines" not in found
    assert "Box._lines" not in targets(SHAPES.replace("    UNUSED = 1", "    def show(self):\n        return 1"))[0]


def test_a_private_base_is_tested_on_a_public_heir():
    found, _ = targets(SHAPES.replace("Shape", "_Shape"))
    assert found["_Shape.show"].subject == found["Box._lines"].subject == "Box.show"


def test_the_excerpt_keeps_each_member_in_its_class_with_the_constants_that_it_uses():
    left_out = ("\n    def _lines(self):\n        return [repr(self)]\n\n", "    UNUSED = 1\n")
    expected = SHAPES.partition("\n\n\nclass Other")[0].replace(left_out[0], "").replace(left_out[1], "")
    assert shown(SHAPES, "Box._lines") == expected


def test_an_operator_is_shown_with_the_docs_of_its_class_and_how_to_make_what_it_names():
    source = "class Coin:\n    def __init__(self, cents):\n        self.cents = cents\n" + "        pass\n" * 20
    source += (
        "\n\nclass Purse:\n    '''It holds ten.'''\n\n    def __contains__(self, it):\n        return Coin(1) == it\n"
    )
    excerpt = shown(source, "Purse.__contains__")
    assert "class Coin:\n    def __init__(self, cents):" in excerpt and excerpt.endswith("It holds ten.")


def test_a_class_with_braces_is_closed():
    source = "export class Cart {\n  fee(n) {\n    return n + 1\n  }\n}\n"
    assert shown(source, "Cart.fee", "cart.js") == source.rstrip()


@pytest.mark.parametrize(("base", "is_reached"), [("textwrap.TextWrapper", True), ("object", False)])
def test_a_method_that_a_foreign_base_calls_is_reached_through_what_makes_its_object(base, is_reached):
    source = f"class _Wrapper({base}):\n    def _split(self, text):\n        return [text[1:]]\n\n\n"
    found, _ = targets(source + "def wrap(text):\n    return _Wrapper().wrap(text)\n")
    assert [one.subject for name, one in found.items() if name == "_Wrapper._split"] == ["wrap"] * is_reached
