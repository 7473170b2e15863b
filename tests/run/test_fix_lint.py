"""The shipped `fix-lint`, with the real ruff."""

import sys

import pytest

from harness.languages.python.annotations import PythonAnnotations
from harness.languages.watching import Seen, Shape
from tests.support.model_server import material
from tests.support.projects import OUR_PYTHON, shipped, states

TEST = "import cart\n\n\ndef test_it():\n    assert (cart.label('a'), list(cart.Cart().each([1.5]))) == ('a!', [1.5])\n"
CART = """\
def label(name, mark="!"):
    # It ends with a mark.
    return name + mark


class Cart:
    def each(self, prices):
        yield from prices

    def unused(self): return self
"""
TWO_KINDS = "def f():\n    try:\n        unused = f()\n    except OSError as error:\n        pass\n"


def fix_lint(world, rules, files, **keys):
    config = f"lint.select = {rules}\nextend-exclude = ['test_*']\n"
    repo = world.repo({"test_cart.py": TEST, "cart.py": CART, "ruff.toml": config, **files})
    shipped(world, "fix-lint", repo, **keys)
    return repo


def by_name(**replies):
    """Answer for the definition that is asked about, with each of its replies in turn."""
    left = {name: list(texts) for name, texts in replies.items()}

    def reply(request):
        asked = request["messages"][1]["content"].rpartition("</data>")[2]
        texts = next(texts for name, texts in left.items() if f"{name}`" in asked)
        return texts.pop(0) if len(texts) > 1 else texts[0]

    return reply


def test_the_linters_own_fixes_need_no_model_and_keep_to_their_rule(world, model):
    old = "import os\nimport sys\nfrom typing import List\n\nA: List[int] = []\nB: List[str] = []\n"
    repo = fix_lint(world, ["F401", "UP006"], {"old.py": old})
    model.close()
    assert states(world, "fix-lint") == {"old.py:F401": "due", "old.py:UP006": "due"}
    world.cli("accept", world.propose("--item", "old.py:UP006", lane="fix-lint")["id"])
    assert repo.read("old.py") == "import os\nimport sys\n\nA: list[int] = []\nB: list[str] = []\n"


def test_what_the_fixer_has_done_lands_though_the_model_is_away(world, model):
    old = "print(\n    (\n        1\n    )\n)\n"
    repo = fix_lint(world, ["UP034", "F841"], {"old.py": old, "two.py": TWO_KINDS})
    model.close()
    world.cli("accept", *world.run("proposed", lane="fix-lint")["proposals"])
    assert (repo.read("old.py"), repo.read("two.py")) == ("print(\n        1\n)\n", TWO_KINDS.replace(" as error", ""))


def test_a_bad_reply_costs_only_its_own_finding_and_the_rest_stay_due(world, model):
    cart = "def label(name):\n    return name + '!' if not name == None else ''\n\n\n"
    cart += (
        "def other(a):\n    return a == None\n\n\nif __name__ == None:\n    print(1)\n\n\n"
        + CART.partition("\n\n\n")[2]
    )
    repo = fix_lint(world, ["E711"], {"cart.py": cart}, budget={"tries": 1, "attempts": 2})
    wrong = [
        "def label(name):\n    return ''",
        "def label(name):\n    return name + '!' if name != None else ''  # noqa",
    ]
    model.script(*wrong, "def other(a):\n    return a is None", "```python\nif __name__ is None:\n    print(1)\n```")
    world.cli("accept", world.propose(lane="fix-lint")["id"])
    assert repo.read("cart.py") == cart.replace("a == None", "a is None").replace("__ == None", "__ is None")
    assert "label" not in material(model.requests[2]) and states(world, "fix-lint") == {"cart.py:E711": "due"}


def test_only_the_docstring_is_taken_from_a_reply(world, model):
    repo = fix_lint(world, ["D101", "D102"], {})
    model.script(
        by_name(Cart=['"""A cart."""'], each=['def each(self):\n  """Yield."""\n  boom'], unused=['"""Me."""'])
    )
    world.cli("accept", *world.run("proposed", "--item", "cart.py:D102", lane="fix-lint")["proposals"])
    world.cli("accept", world.propose(lane="fix-lint")["id"])
    assert repo.read("cart.py").endswith(
        'class Cart:\n    """A cart."""\n\n'
        '    def each(self, prices):\n        """Yield."""\n        yield from prices\n\n'
        '    def unused(self):\n        """Me."""\n        return self\n'
    )


def test_an_annotation_is_held_to_what_the_tests_show(world, model):
    repo = fix_lint(world, ["ANN201"], {}, budget={"tries": 1, "attempts": 3})
    heads = [
        "def label(name: object, mark: str) -> str:",
        "def label(name: str) -> int",
        "def label(name: str, mark: str) -> str",
    ]
    each = ["def each(self, prices: list[float]) -> Iterator[float]:\n    return prices"]
    model.script(by_name(label=heads, each=each, unused=["def unused(self) -> None", "def unused(self) -> Cart: ..."]))
    proposal = world.propose(lane="fix-lint")["id"]
    assert "`mark` is str; `name` is str; it returns str" in material(model.requests[0])
    told = [request["messages"][-1]["content"] for request in model.requests]
    assert "`name: object` of label is vaguer" in told[1] and "`-> int` of label does not fit" in told[2]
    assert 'No test shows that these are right: `-> "Cart"` of unused.' in world.cli("show", proposal).stdout
    world.cli("accept", proposal)
    assert repo.read("cart.py") == "from collections.abc import Iterator\n\n\n" + (
        CART.replace('name, mark="!")', 'name: str, mark: str = "!") -> str')
        .replace("self, prices)", "self, prices: list[float]) -> Iterator[float]")
        .replace("unused(self)", 'unused(self) -> "Cart"')
    )


TEXT, NUMBER, NOTHING = (Shape((name, "Hashable", "object")) for name in ("str", "int", "NoneType"))
TEXTS = Shape(("list", "Sequence", "Iterable"), ((TEXT,),))


@pytest.mark.parametrize(
    ("shapes", "passing", "failing"),
    [
        (
            [TEXT],
            ["str", "'str'", "t.Text", "str | bytes"],
            ["Any", "Vague", "Hashable", "str | int", "str | None", "T"],
        ),
        ([TEXT, NOTHING], ["Optional[str]", "Union[None, str]"], ["str", "object | None"]),
        ([NUMBER], ["int", "float"], ["bool", "Unknown"]),
        ([TEXTS], ["List[str]", "Iterable[str]"], ["list", "list[Any]", "list[int]", "set[str]"]),
        ([Shape(("tuple",), ((TEXT,), (NUMBER,)))], ["tuple[str, int]", "tuple[str | int, ...]"], ["tuple[str]"]),
        ([TEXT, NUMBER, TEXTS], ["object"], ["str | int"]),
        ([], ["int"], ["object", "None"]),
    ],
)
def test_what_counts_as_wrong_or_vague(shapes, passing, failing):
    def passes(annotation):
        before = "Vague = object\nT = TypeVar('T')\ndef f(a):\n    isinstance(a, bytes)\n"
        seen = [Seen("a.py", 3, "a", shape) for shape in shapes]
        [added] = PythonAnnotations().added(before.encode(), before.replace("(a)", f"(a: {annotation})").encode(), seen)
        return not added.fault

    assert list(filter(passes, [*passing, *failing])) == passing


def test_sarif_findings_that_differ_only_by_their_line_are_all_worked_down(world, model):
    repo = world.repo({"a.py": "".join(f"def {name}():\n    return 1\n\n\n" for name in "abc")})
    command = ["ruff", "check", "--select=D103", "--output-format=sarif", "--no-cache"]
    keys = {"format": "code", "mounts": [sys.prefix], "env": OUR_PYTHON, "inputs": ["*.py"], "output": None}
    world.transform(repo, each={"command": command}, **keys)
    model.script(by_name(**{name: [f'def {name}():\n    """One."""\n    return 1'] for name in "abc"}))
    first, second, third = states(world, "lane")
    world.cli("reject", world.propose("--item", second)["id"])
    world.cli("accept", world.propose("--item", first)["id"])
    assert states(world, "lane") == {first: "accepted", second: "rejected", third: "due"}
