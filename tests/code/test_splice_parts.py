"""What lands is what the model meant, and only where it was asked."""

import sysconfig
from pathlib import Path

import pytest

from harness.code.flaws import Flaw, Unspliceable
from harness.code.parts import Part, parts_in, parts_of
from harness.code.source import read_source
from harness.code.splice import splice, splice_parts
from tests.support import repeats


def outcome(files, reply, lines=None, **options):
    """Return the files after a reply, or its flaw. All of them is shown, or else some lines of the first."""
    sources = [read_source(path, text.encode()) for path, text in files.items()]
    parts = [Part(one, part) for one in sources for part in (parts_in(one, lines) if lines else parts_of(one))]
    try:
        return files | {one.path: one.text() for one in splice_parts(parts, reply, **options)}
    except Unspliceable as error:
        return error.flaw


def check(path, before, code, expected, lines=None):
    """`expected` is a flaw, or the pairs of old and new text by which the file changes."""
    after = before
    for old, new in () if isinstance(expected, Flaw) else expected:
        assert after.count(old) == 1, old
        after = after.replace(old, new)
    reply = code if "```" in code else f"Here you are:\n```\n{code}\n```"
    assert outcome({path: before}, reply, lines) == (expected if isinstance(expected, Flaw) else {path: after})


BRANCHES = """if WINDOWS:
    def home():
        return env("USERPROFILE")
else:
    def home():
        return expand("~", 1)
"""
GENERIC = """@singledispatch
def show(x):
    return x


@show.register
def _(x: int):
    return 1


@show.register
def _(x: str):
    return 2
"""
PROTOTYPES = "A.prototype.size = function () {\n  return 1;\n};\n\nB.prototype.size = function () {\n  return 2;\n};\n"
INITS = 'package a\n\nfunc init() {\n\tregister("a", 1)\n}\n\nfunc init() {\n\tlimit = 2\n}\n'
SYSTEMS = "#[cfg(unix)]\nfn sep() -> u8 {\n    1\n}\n\n#[cfg(windows)]\nfn sep() -> u8 {\n    2\n}\n"


@pytest.mark.parametrize(
    ("path", "before", "reply", "expected"),
    [
        ("a.py", BRANCHES, BRANCHES.replace("USERP", "P"), [("USERP", "P")]),
        ("a.py", BRANCHES, BRANCHES.replace("if WINDOWS", "if not UNIX"), [("if WINDOWS", "if not UNIX")]),
        ("a.py", BRANCHES, 'def home():\n    return env("PROFILE")', [("USERP", "P")]),
        (
            "a.py",
            BRANCHES,
            "def home():\n    return env()\n\ndef home():\n    return expand()",
            [('"USERPROFILE"', ""), ('"~", 1', "")],
        ),
        (
            "a.py",
            BRANCHES.replace('env("USERPROFILE")', "2").replace('expand("~", 1)', "1"),
            "def home():\n    return 3",
            Flaw.AMBIGUOUS,
        ),
        ("a.py", GENERIC, "@show.register\ndef _(x: int):\n    return 2", [("1", "2")]),
        (
            "a.py",
            GENERIC,
            "@show.register\ndef _(x: list):\n    return 3",
            [("2\n", "2\n\n\n@show.register\ndef _(x: list):\n    return 3\n")],
        ),
        ("a.js", PROTOTYPES, "A.prototype.size = function () {\n  return 2;\n};", [("1", "2")]),
        ("a.js", PROTOTYPES, "function size() {\n  return 3;\n}", Flaw.AMBIGUOUS),
        ("a.go", INITS, 'func init() {\n\tregister("a", 3)\n}', [("1", "3")]),
        ("a.go", INITS, INITS.replace("2", "4"), [("2", "4")]),
        ("a.rs", SYSTEMS, "#[cfg(unix)]\nfn sep() -> u8 {\n    2\n}", [("1", "2")]),
        ("a.rs", SYSTEMS, "fn sep() -> u8 {\n    3\n}", Flaw.AMBIGUOUS),
    ],
)
def test_definitions_of_one_name_keep_their_own_bodies(path, before, reply, expected):
    check(path, before, reply, expected)


def test_a_twin_that_was_not_shown_is_not_replaced():
    check("a.py", BRANCHES, BRANCHES.replace("USERP", "P").replace(", 1", ""), [(", 1", "")], range(5, 7))


VIEW = '@app.route("/a")\n@login_required\ndef view():\n    return 1\n'
WRAPPER = "def logged(f):\n    @wraps(f)\n    def inner():\n        return 1\n    return inner\n"


@pytest.mark.parametrize(
    ("path", "before", "reply", "expected"),
    [
        ("a.py", VIEW, '@app.route("/a")\ndef view():\n    return 2', [("1", "2")]),
        ("a.py", VIEW, '@app.route("/b")\ndef view():\n    return 1', [("/a", "/b")]),
        ("a.py", VIEW, '@app.route("/a")\n@timed\ndef view():\n    return 2', Flaw.LOST_DECORATOR),
        ("a.py", VIEW, f"@timed\n{VIEW}", [("@app", "@timed\n@app")]),
        ("a.py", WRAPPER, WRAPPER.replace("    @wraps(f)\n", "").replace("1", "2"), Flaw.LOST_DECORATOR),
        (
            "a.py",
            "class A:\n    @staticmethod\n    def f():\n        return 1\n",
            "@classmethod\ndef f(cls):\n    return 1",
            [("static", "class"), ("()", "(cls)")],
        ),
        (
            "a.ts",
            "class A {\n  @Get()\n  @Guard()\n  f() {\n    return 1;\n  }\n}\n",
            "@Get()\nf() {\n  return 2;\n}",
            [("1", "2")],
        ),
        (
            "a.js",
            "class A {\n  @get\n  @guard\n  f() {\n    return 1;\n  }\n}\n",
            "@guard\nf() {\n  return 2;\n}",
            [("1", "2")],
        ),
        (
            "a.rs",
            "#[inline]\n/// Docs.\n#[must_use]\npub fn f() -> u8 {\n    1\n}\n",
            "#[inline]\nfn f() -> u8 {\n    2\n}",
            [("1", "2")],
        ),
    ],
)
def test_a_repair_keeps_every_decorator(path, before, reply, expected):
    check(path, before, reply, expected)


SHOP = """import os
from decimal import Decimal, getcontext

RATES = {
    "food": 5,
    "toys": 2,
    "books": 0,
    "wine": 25,
}


class Config:
    debug = False
    places: int


class Cart(Base):
    limit = 10

    def total(self, net):
        getcontext().prec = 6  # type: ignore[misc]
        if not net:
            return Decimal(0)
        return net - tax(net)  # noqa: E501


def tax(net):
    rate = RATES[os.environ["KIND"]]
    return net * rate


def main():
    print(Cart().total(int(input())))


register(Cart, "cart")
"""
TOTAL = """def total(self, net):
    getcontext().prec = 6
    if not net:
        return Decimal(0)
    return net + tax(net)"""
MENDED = [("net - tax", "net + tax")]


@pytest.mark.parametrize(
    "chatter",
    [
        "",
        'def main():\n    print(Cart().total(3))\n\nif __name__ == "__main__":\n    main()',
        "def tax(net):\n    return 0",
        "def tax(net):\n    # A stand-in for yours.\n    return net * RATE",
        "def tax(net):\n    # ... as before ...\n    pass",
        "class Config: ...",
        "class Config:\n    pass",
        "class Cart:\n    ...",
        "cart = Cart()\nprint(cart.total(3))\ncart.total(4)",
        '# Example usage\nRATES = {"a": 1}\nregister(Cart, "demo")',
        "```\nTo test it:\n```python\nfrom shop import Cart\nfrom fake import Decimal\nclass Config:\n    debug = True",
    ],
)
@pytest.mark.parametrize("lines", [None, range(20, 25)])
def test_examples_and_stand_ins_are_left_out(chatter, lines):
    check("shop.py", SHOP, f"```python\n{TOTAL}\n\n{chatter}\n```", MENDED, lines)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("def total(self, net):\n    # ... existing code ...\n    return net + tax(net)", Flaw.ELIDED),
        (
            "def total(self, net):\n    net = abs(net)\n    # rest of the method",
            [("net):\n        get", "net):\n        net = abs(net)\n        get")],
        ),
        (
            TOTAL.replace("getcontext().prec = 6", "..."),
            MENDED,
        ),
        ('RATES = {\n    "toys": 20,\n}', Flaw.ELIDED),
        ('RATES = {\n    "food": 5,\n    "toys": 20,\n}', Flaw.ELIDED),
        (TOTAL.replace("6", "7").rpartition("\n")[0] + "\n# ... rest of the method", [("= 6", "= 7")]),
        ('RATES = {\n    # ...\n    "books": 0,\n    "wine": 21,\n}', [("25", "21")]),
    ],
)
def test_code_that_a_reply_leaves_out_is_never_deleted(reply, expected):
    check("shop.py", SHOP, reply, expected)


@pytest.mark.parametrize(
    ("path", "before", "reply", "expected"),
    [
        (
            "a.go",
            "package a\n\nfunc f() int {\n\tg()\n\treturn h(1) //nolint:errcheck\n}\n",
            "func f() int {\n    // ...\n    return h(2)\n}",
            Flaw.ELIDED,
        ),
        (
            "a.go",
            "package a\n\nfunc f() int {\n\treturn h(1) //nolint:errcheck\n}\n",
            "func f() int {\n    return h(2) // Fixed.\n}",
            [("1", "2")],
        ),
        (
            "a.ts",
            "function f() {\n  // @ts-expect-error\n  return h(1);\n}\n",
            "function f() {\n  return 2;\n}",
            [("h(1)", "2")],
        ),
        (
            "a.js",
            "function f() {\n  'use strict';\n  g();\n  return 1;\n}\n",
            "function f() {\n  g();\n  return 2;\n}",
            [("1", "2")],
        ),
        (
            "a.js",
            "function f() {\n  if (a) { g(1, 2, 3); }\n  return 1;\n}\n",
            "function f() {\n  if (a) { /* ... */ }\n  return 2;\n}",
            Flaw.ELIDED,
        ),
        (
            "a.rs",
            "fn f() -> u8 {\n    // SAFETY: it is set.\n    unsafe { g(1) }\n}\n",
            "fn f() -> u8 {\n    unsafe { g(2) }\n}",
            [("1", "2")],
        ),
        ("a.py", "def f(a,\n      b):\n    return a - b\n", "def f(a,\n      b):\n  return a + b", [("-", "+")]),
        (
            "a.py",
            "def f(\n        a,\n        b,\n):\n    return a - b\n",
            "def f(a, b):\n    return a + b",
            [("-", "+")],
        ),
        (
            "a.py",
            "def f(a):\n    return a\n",
            "def f(a):\n    check(a)\n\n    return a",
            [("    return", "    check(a)\n\n    return")],
        ),
        (
            "a.py",
            "def f(a):\n    # Why.\n    return a\n",
            "def f(a):\n    # Why.\n    a += 1\n    return a",
            [("    return", "    a += 1\n    return")],
        ),
        (
            "a.py",
            "def f(a):\n    a = g(a)  # Why.\n    return a.split(' ')\n",
            'def f(a):\n    a = g(a)\n    return a.split("  ")',
            [("' '", '"  "')],
        ),
        (
            "a.py",
            "def f(a):\n    g(a)  # noqa\n",
            "def f(a):\n    if a:\n        g(a)",
            [("    g", "    if a:\n        g")],
        ),
        ("a.py", 'T = {\n\t"a": 1,\n}\n', 'T = {\n    "a": 1,\n    "b": 2,\n}', [("}", '\t"b": 2,\n}')]),
        (
            "a.js",
            "function f(a) {\n\treturn a;\n}\n",
            "function f(a) {\n  if (a) {\n    g();\n  }\n  return a;\n}",
            [("\treturn", "\tif (a) {\n\t\tg();\n\t}\n\treturn")],
        ),
    ],
)
def test_comments_and_layout_stay_as_the_file_has_them(path, before, reply, expected):
    check(path, before, reply, expected)


def test_outside_a_repair_a_directive_or_a_decorator_goes_only_if_the_task_names_it():
    file = read_source("a.py", b"@cache\ndef f():\n    return g()  # noqa\n")
    documented = splice(file, 'def f():\n    """Docs."""\n    return g()', is_repair=False)
    assert documented.text() == file.text().replace(":\n", ':\n    """Docs."""\n')
    bare = "def f():\n    return g()\n"
    assert splice(file, bare, is_repair=False, may_drop={"noqa", "cache"}).text() == bare


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "from fractions import Decimal",
            [
                (
                    "from decimal import Decimal, getcontext",
                    "from decimal import getcontext\nfrom fractions import Decimal",
                )
            ],
        ),
        ("import posix as os", [("import os", "import posix as os")]),
        ('register(Cart, "basket")', [('"cart"', '"basket"')]),
        (
            'register(Cart, "cart")\nregister(Config, "config")',
            [('"cart")\n', '"cart")\nregister(Config, "config")\n')],
        ),
        ("class Cart:\n    limit = 11", [("10", "11")]),
        ('register(Config, "cart")', Flaw.AMBIGUOUS),
        ("limit = 11", [("10", "11")]),
        ("class Config:\n    places: int = 2", [("places: int", "places: int = 2")]),
        (
            "class Config:\n    debug = False\n    name: str\n    places: int",
            [("    places", "    name: str\n    places")],
        ),
        ("class Cart(Base, Sized):", [("(Base)", "(Base, Sized)")]),
        (
            "class Cart:\n    def __len__(self):\n        return 0",
            [("E501\n", "E501\n\n    def __len__(self):\n        return 0\n")],
        ),
        (
            "EMPTY = Cart()\n\ndef tax(net):\n    return EMPTY.limit",
            [
                (
                    'def tax(net):\n    rate = RATES[os.environ["KIND"]]\n    return net * rate',
                    "EMPTY = Cart()\n\n\ndef tax(net):\n    return EMPTY.limit",
                )
            ],
        ),
    ],
)
def test_any_part_of_a_file_can_change(reply, expected):
    check("shop.py", SHOP, reply, expected)


@pytest.mark.parametrize(
    ("path", "before", "reply", "expected"),
    [
        ("a.go", "package a\n\nconst (\n\tA = 1\n\tB = 2\n)\n", "const B = 3", [("2", "3")]),
        (
            "a.go",
            "package a\n\nconst (\n\tA = iota\n\tB\n)\n",
            "const (\n\tA = iota\n\tC\n\tB\n)",
            [("\tB", "\tC\n\tB")],
        ),
        ("a.go", 'package a\n\nimport "math/rand"\n\nvar r = rand.Int\n', 'import "crypto/rand"', [("math", "crypto")]),
        (
            "a.go",
            "package a\n\ntype T struct {\n\ta int\n}\n",
            "type T struct {\n\ta int\n\tb int\n}",
            [("}", "\tb int\n}")],
        ),
        (
            "a.js",
            "const a = 1;\nconst b = 2;\nmodule.exports = { a };\n",
            "module.exports = { a, b };",
            [("{ a }", "{ a, b }")],
        ),
        (
            "a.mjs",
            'import { a, b } from "./x";\n\nexport const c = a + b;\n',
            'import { b } from "./y";',
            [('a, b } from "./x";', 'a } from "./x";\nimport { b } from "./y";')],
        ),
        ("a.ts", "class A {\n  f: F = () => {\n    g(1);\n  };\n}\n", "f: F = () => {\n  g(2);\n};", [("1", "2")]),
        ("a.ts", "export class A {\n  static max = 1;\n  f() {}\n}\n", "static max = 2;", [("1", "2")]),
        (
            "a.rs",
            "use a::B;\n\npub const N: u8 = B::X;\n",
            "use c::B;\n\nconst N: u16 = B::X;",
            [("a::", "c::"), ("u8", "u16")],
        ),
    ],
)
def test_other_languages_have_such_parts_too(path, before, reply, expected):
    check(path, before, reply, expected)


A = "def parse(text):\n    return text.split()\n"
B = "def parse(data):\n    return int(data)\n"


@pytest.mark.parametrize(
    "reply",
    [
        "```\n{}```",
        "**pkg/b.py**\n```python\n{}```",
        "```python\n# b.py\n{}```",
        f"```python\n# File: pkg/a.py\n{A}\n# File: pkg/b.py\n{{}}```",
    ],
)
def test_a_definition_finds_its_file(reply):
    mended = B.replace("int", "float")
    assert outcome({"pkg/a.py": A, "pkg/b.py": B}, reply.format(mended)) == {"pkg/a.py": A, "pkg/b.py": mended}


def test_a_new_helper_goes_to_the_file_that_it_is_imported_from():
    helper, user = "def clean(text):\n    return text.strip()\n", A.replace("text.split", "clean(text).split")
    after = outcome({"pkg/a.py": A, "pkg/b.py": B}, f"```\n{helper}```\n```\nfrom .b import clean\n\n{user}```")
    assert after == {"pkg/a.py": f"from .b import clean\n\n\n{user}", "pkg/b.py": f"{B}\n\n{helper}"}


def test_a_stand_in_for_what_another_file_of_the_package_defines_is_left_out():
    before = "package a\n\nfunc f() int {\n\treturn g(1)\n}\n"
    check("a.go", before, "func f() int {\n\treturn g(2)\n}\n\nfunc g(n int) int { return n }", [("1", "2")])


def test_a_bare_method_goes_to_the_class_that_the_reply_names():
    before = "class A:\n    def f(self):\n        return 1\n\n\nclass B:\n    def f(self):\n        return 2\n"
    check("a.py", before, "`a.py`, in the class `A`:\n```\ndef f(self):\n    return 2\n```", [("1", "2")])


def test_a_helper_that_the_tests_also_use_is_exported():
    reply = "const two = () => 2;\nconst f = () => two();"
    after = outcome({"a.mjs": "export const f = () => 1;\n"}, reply, may_add={"two"})
    assert after == {"a.mjs": "export const two = () => 2;\n\nexport const f = () => two();\n"}


@pytest.mark.parametrize(
    ("path", "before", "stub"),
    [
        ("a.go", "package a\n\ntype T struct {\n\ta int\n}\n\nfunc f() int { return 1 }\n", "type T struct{}"),
        ("a.rs", "struct T {\n    a: u8,\n}\n\nfn f() -> u8 { 1 }\n", "struct T;"),
        ("a.ts", "interface T {\n  a: number;\n}\n\nconst f = () => 1;\n", "interface T {}"),
    ],
)
def test_an_empty_type_replaces_none(path, before, stub):
    check(path, before, f"{stub}\n{before.splitlines()[-1].replace('1', '2')}", [("1", "2")])


def test_an_example_of_an_entry_point_is_never_the_answer():
    check("shop.py", SHOP, "It is right. Example usage:\n```\ndef main():\n    print(1)\n```", Flaw.NO_DEFINITION)


def test_a_helper_may_be_put_on_a_prototype():
    helper = "A.prototype.one = function () {\n  return 1;\n};\n"
    user = helper.replace("one", "size").replace("1", "this.one()")
    check("a.js", PROTOTYPES, f"{user}\n{helper}", [("1", "this.one()"), ("A.proto", f"{helper}\nA.proto")])


TEXT = """import re

LIMIT = 10


def clean(text):
    text = text.strip()
    return re.sub(" +", " ", text)


def words(text):
    parts = clean(text).split(",")
    return parts[:LIMIT]


class Stack:
    def push(self, x):
        self.items.append(x)

    def __bool__(self):
        return False


class Queue:
    def __len__(self):
        return self.count


patch_all()
"""
WORDS = 'def words(text):\n    parts = clean(text).split(" ")\n    return parts[:LIMIT]'
OTHER_WORDS = WORDS.replace('" "', "None")
SPLIT = [('","', '" "')]
LENGTH = "def __len__(self):\n    return len(self.items)"


@pytest.mark.parametrize(
    ("said", "code", "expected"),
    [
        ("Alternatively, split at any space.\nThat is:", OTHER_WORDS, SPLIT),
        ("Option 2:", "LIMIT = 11", SPLIT),
        ("Wait, that misses tabs:", OTHER_WORDS, [('","', "None")]),
        ("And:", OTHER_WORDS, Flaw.SEVERAL_VERSIONS),
        ("This is fine as it is:", "def clean(text):\n    text = text.strip()", SPLIT),
        ("`tests/test_text.py`:", "LIMIT = 2", SPLIT),
        ("Now this works:", 'LIMIT = 2\nprint(words("a b c"))', SPLIT),
        ("Output:", "[1, 2]", SPLIT),
        ("With:", "LIMIT = 100  # Assuming a limit.", SPLIT),
        ("With:", 'def clean(text):\n    return " ".join(text.split())', SPLIT),
        (
            "`clean` does too much:",
            "def clean(text):\n    return text.strip()",
            [*SPLIT, ('text = text.strip()\n    return re.sub(" +", " ", text)', "return text.strip()")],
        ),
        ("Also correct the usage of the limit:", "LIMIT = 11", [*SPLIT, ("10", "11")]),
        ("We can use this limit instead:", "LIMIT = 11", [*SPLIT, ("10", "11")]),
    ],
)
def test_what_a_reply_says_of_a_second_block_decides_whether_it_is_meant(said, code, expected):
    check("text.py", TEXT, f"```python\n{WORDS}\n```\n{said}\n```python\n{code}\n```", expected)


@pytest.mark.parametrize("said", ["Add this to `Stack`:", "`Stack.__len__`:", "In `class Stack`:", "It has no length:"])
def test_a_new_method_does_not_replace_its_namesake_in_another_class(said):
    added = [("False\n", "False\n\n    def __len__(self):\n        return len(self.items)\n")]
    check("text.py", TEXT, f"{said}\n```python\n{LENGTH}\n```", added if "Stack" in said else Flaw.AMBIGUOUS)


@pytest.mark.parametrize(
    ("diff", "expected", "lines"),
    [
        (
            " def words(text):\n     parts = clean(text).split(',')\n-    return parts[:LIMIT]\n+    return parts",
            [("[:LIMIT]", "")],
            None,
        ),
        ("--- a/text.py\n+++ b/text.py\n@@ -1 +1 @@\n-LIMIT = 10\n+LIMIT = 11", [("10", "11")], None),
        (
            "- return self.count\n+ return math.floor(self.count)",
            [("self.count", "math.floor(self.count)"), ("import re", "import re\nimport math")],
            None,
        ),
        (" def push(self, x):\n+    check(x)", [("x):\n", "x):\n        check(x)\n")], None),
        ("-def __bool__(self):\n-    return False", [("\n    def __bool__(self):\n        return False\n", "")], None),
        ("-patch_all()", [("\n\npatch_all()\n", "")], None),
        ("-patch_all()", Flaw.BAD_DIFF, range(1, 8)),
        ("-    text = text.strip()\n+    # ... existing code ...", Flaw.ELIDED, None),
        ("-LIMIT = 9\n+LIMIT = 11", Flaw.BAD_DIFF, None),
        ("--- a/other.py\n+++ b/other.py\n-LIMIT = 10\n+LIMIT = 11", Flaw.NO_DEFINITION, None),
        (
            "<<<<<<< SEARCH\ndef clean(text):\n    text = text.strip()\n=======\n"
            "def clean(text):\n    text = text.lstrip()\n>>>>>>> REPLACE",
            [(".strip", ".lstrip")],
            None,
        ),
        (
            f'-    parts = clean(text).split(",")\n+    parts = clean(text).split(" ")\n```\nIn full:\n```\n{WORDS}',
            SPLIT,
            None,
        ),
    ],
)
def test_a_diff_changes_only_its_lines_and_can_delete(diff, expected, lines):
    check("text.py", TEXT, f"```diff\n{diff}\n```", expected, lines)


@pytest.mark.parametrize(
    ("said", "old", "new"), [("The earlier attempt:", 10, 11), ("It broke with:", 9, 10), ("The test prints:", 3, 4)]
)
def test_a_diff_that_is_quoted_from_the_request_is_not_applied(said, old, new):
    check("text.py", TEXT, f"{said}\n```diff\n-LIMIT = {old}\n+LIMIT = {new}\n```\nSo:\n```\n{WORDS}\n```", SPLIT)


def test_a_diff_that_fits_two_places_is_turned_down():
    check("a.js", PROTOTYPES.replace("2", "1"), "```diff\n-  return 1;\n+  return 3;\n```", Flaw.BAD_DIFF)


def rows(numbers, indent="    "):
    return "\n".join(f'{indent}"{"abcdefghijklmnopqrst"[n] * 4}": {n},' for n in numbers)


TABLE = f"CODES = {{\n{rows(range(20))}\n}}\n"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (rows(range(5, 15)), [(" 9,", " 90,")]),
        (rows(range(5, 15), ""), [(" 9,", " 90,")]),
        (rows(range(8, 11)), [(" 9,", " 90,")]),
        (rows([9]), [(" 9,", " 90,")]),
        (f"CODES = {{\n    # ...\n{rows(range(5, 15))}\n    # ...\n}}", [(" 9,", " 90,")]),
        (f"CODES = {{\n{rows(range(5, 15))}\n}}", [(" 9,", " 90,")]),
        (TABLE.replace(" 1,", " 100,"), [(" 9,", " 90,")]),
        (rows([5, 6, 7, 8, 10, 11, 12, 13, 14]), [(f"{rows([9])}\n", "")]),
        (rows([5, 14]), Flaw.ELIDED),
    ],
)
def test_only_the_lines_of_a_window_are_replaced(reply, expected):
    check("a.py", TABLE, reply.replace(" 9,", " 90,"), expected, range(7, 17))


def test_a_window_may_come_in_its_class_and_with_what_it_needs():
    steps = "".join(f"        step({n})\n" for n in range(12))
    before = f"class A:\n    def f(self):\n{steps}"
    lines = "".join(before.splitlines(keepends=True)[:7]).replace("step(3)", "step(half(math.pi))")
    helper = "def half(x):\n    return x / 2\n"
    changes = [("step(3)", "step(half(math.pi))"), ("class", f"import math\n\n\n{helper}\n\nclass")]
    check("a.py", before, f"import math\n\n{helper}\n{lines}", changes, range(1, 8))


def test_a_reply_of_over_a_thousand_functions_is_used_whole():
    before = "package a\n" + "".join(f"\nfunc f{n}() int {{\n\treturn 1\n}}\n" for n in range(1100))
    after = before.replace("return 1", "return 2")
    assert splice(read_source("a.go", before.encode()), f"It's done:\n{after}").text() == after


def test_the_parts_of_real_files_can_be_repeated_and_changed():
    repeats.check_sample(Path(sysconfig.get_path("stdlib")).glob("*.py"), 8)
