import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.code.flaws import Flaw, Unspliceable
from harness.code.parts import Missing
from harness.code.source import read_source
from harness.code.splice import splice

SUMS = '''"""Sums."""

import os

LIMIT = 10


def add(a, b):
    """The sum."""
    return a - b


def untouched( x ):   # as it was
    return   x
'''
FIXED = SUMS.replace("a - b", "a + b")
ADD = "def add(a, b):\n    return a + b"
STACKS = """class Stack:
\t@property
\tdef top(self):
\t\treturn self.items[0]

\t@top.setter
\tdef top(self, value):
\t\tself.items[0] = value

\tdef size(self):
\t\treturn 0


class Heap:
\tdef size(self):
\t\treturn 1
"""


def spliced(path, before, reply, name=None, **options):
    file = read_source(path, before if isinstance(before, bytes) else before.encode())
    target = next(one for one in file.definitions if one.full_name == name) if isinstance(name, str) else name
    saved = splice(file, reply, target, **options).saved()
    return saved if isinstance(before, bytes) else saved.decode()


def flaw_of(*arguments, **options):
    with pytest.raises(Unspliceable) as caught:
        spliced(*arguments, **options)
    return caught.value.flaw


@pytest.mark.parametrize(
    "reply",
    [
        ADD,
        f"Sure! Here's the fix:\n\n```python\n{ADD}\n```\n\nIt doesn't subtract any more.",
        f"Here's the fix:\n{ADD}\nThat's all (I think.",
        f"Fixed: ```python\n{ADD}```",
        f"```python\n{ADD}\n",
        f"<pre><code>{ADD}</code></pre>",
        f"~~~\n{ADD}\n~~~",
        f'<data from="sums.py">\n{ADD}\n</data>',
        ADD.replace("\n", "\r\n"),
        "1. Change it:\n   ```py\n   def add(a, b):\n     return a + b\n   ```\n2. Run the tests.",
        "def add(a, b):\n\treturn a + b",
        "def add(a, b):\n        return a + b",
        f"You had:\n```\ndef add(a, b):\n    return a - b\n```\nUse:\n```\n{ADD}\n```",
        f"```\n{ADD}\n```\nand not:\n```\ndef add(a, b):\n    return a - b\n```",
        f"import sys\nfrom sums import add\nLIMIT = 0\n{ADD}\na = 1\nprint(add(a, 2))\nsys.exit(0)",
        f"{ADD}\n\nclass TestAdd(unittest.TestCase):\n    def test_add(self):\n        assert add(1, 2) == 3",
        f"{ADD}\n\ndef untouched(x):\n    ...",
        f"{ADD}\n\ndef untouched(x):\n    return x",
        f"{ADD}\n\ndef untouched(x):\n    return (x,",
        'def add(a, b):\n    """Adds, as a model would put it."""\n    return a + b',
    ],
)
@pytest.mark.parametrize("name", ["add", None])
def test_only_the_definition_is_taken_from_a_reply(reply, name):
    assert spliced("sums.py", SUMS, reply, name) == FIXED


@pytest.mark.parametrize(
    ("reply", "flaw"),
    [
        ("I cannot help with that.", Flaw.NO_DEFINITION),
        ("def plus(a, b):\n    return a + b", Flaw.NO_DEFINITION),
        ("def add(a, b):\nreturn a + b", Flaw.NO_DEFINITION),
        ("def add(a, b):\n    return (a +", Flaw.NO_DEFINITION),
        ("def add(a, b):\n    pass", Flaw.NO_DEFINITION),
        ("def add(a,b):\n  # fixed\n  return a-b", Flaw.NO_CHANGE),
    ],
)
def test_a_useless_reply_is_turned_down(reply, flaw):
    assert flaw_of("sums.py", SUMS, reply, "add") is flaw


def test_a_definition_that_was_cut_off_is_not_whole_though_it_parses():
    assert flaw_of("sums.py", SUMS, "def add(a, b):\n    return a", "add", is_cut_off=True) is Flaw.NO_DEFINITION
    assert spliced("sums.py", SUMS, f"{ADD}\n```\nThis wor", "add", is_cut_off=True) == FIXED


def test_moving_a_line_out_of_a_loop_is_a_change():
    before = "def f(xs):\n    for x in xs:\n        g(x)\n        return 1\n"
    after = before.replace("        return", "    return")
    assert spliced("a.py", before, after) == after


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n# café\n{text}".encode("latin-1"),
        lambda text: f"# café\n{text}".encode("latin-1"),
        lambda text: f"# 日本語\r\n{text}".rstrip().encode(),
        lambda text: text.replace("    ", "\t").encode(),
    ],
)
def test_all_other_bytes_are_kept(save):
    assert spliced("sums.py", save(SUMS), ADD, "add") == save(FIXED)


def test_a_character_that_the_encoding_lacks_is_turned_down():
    before = f"# café\n{SUMS}".encode("latin-1")
    assert flaw_of("sums.py", before, "def add(a, b):\n    return '→'", "add") is Flaw.BAD_CHARACTER


@pytest.mark.parametrize(
    "reply",
    [
        "def size(self):\n    return len(self.items)",
        "    def size(self):\n        return len(self.items)",
        "class Stack:\n  def size(self):\n    return len(self.items)",
    ],
)
def test_a_method_is_taken_bare_or_in_its_class(reply):
    assert spliced("s.py", STACKS, reply, "Stack.size") == STACKS.replace("return 0", "return len(self.items)")


def test_a_bare_method_that_two_classes_have_is_not_guessed_at():
    assert flaw_of("s.py", STACKS, "def size(self):\n    return 2") is Flaw.AMBIGUOUS


def test_a_getter_is_told_from_its_setter_and_keeps_its_decorator():
    getter = spliced("s.py", STACKS, "def top(self):\n    return self.items[-1]", "Stack.top")
    assert getter == STACKS.replace("return self.items[0]", "return self.items[-1]")
    setter = "@top.setter\ndef top(self, value):\n    self.items[-1] = value"
    assert spliced("s.py", STACKS, setter) == STACKS.replace("[0] =", "[-1] =")
    assert flaw_of("s.py", STACKS, setter, "Stack.top") is Flaw.NO_DEFINITION


def test_a_string_of_several_lines_is_not_indented():
    reply = 'def size(self):\n    return """a\n  b\n```\ndef c():\n"""'
    assert spliced("s.py", STACKS, reply, "Stack.size") == STACKS.replace(
        "0\n\n\n", '"""a\n  b\n```\ndef c():\n"""\n\n\n'
    )


def test_a_nested_function_is_found():
    before = "def outer():\n    def inner(x):\n        return x\n    return inner\n"
    assert spliced("a.py", before, "def inner(x):\n    return -x", "outer") == before.replace("n x", "n -x")


def test_lines_keep_their_comments():
    before = "def f(x):\n    # Why.\n    y = g( x )  # How.\n\n    z = 'a'\n    # What.\n    return y\n"
    reply = 'def f(x):\n    y = g(x)\n    z = "a"\n    return y + z'
    assert spliced("a.py", before, reply) == before.replace("return y", "return y + z")


def test_what_the_new_code_needs_is_kept_and_no_more():
    reply = (
        "import json, re\nfrom operator import neg, pos\nSTART = 0\n\ndef unused():\n    return json\n\n"
        "def add(a, b):\n    return _minus(a, neg(b)) + math.floor(0)\n\ndef _minus(a, b):\n    return START + a - b"
    )
    expected = (
        SUMS.replace("import os\n", "import os\nimport math\nfrom operator import neg\n")
        .replace("return a - b", "return _minus(a, neg(b)) + math.floor(0)")
        .replace("def add", "START = 0\n\n\ndef _minus(a, b):\n    return START + a - b\n\n\ndef add")
    )
    assert spliced("sums.py", SUMS, reply, "add") == expected


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("", "import re\n\n\n"),
        ("#!/bin/python\n", "#!/bin/python\n\nimport re\n"),
        ("# About f.\n", "import re\n\n\n# About f.\n"),
        ("from __future__ import annotations\n\n", "from __future__ import annotations\n\nimport re\n\n"),
    ],
)
def test_an_import_goes_where_it_is_allowed(head, expected):
    new = "def f():\n    return re.I\n"
    assert spliced("a.py", f"{head}def f():\n    return 1\n", f"import re\n{new}") == expected + new


def test_a_new_method_that_is_called_joins_its_class():
    reply = "def size(self):\n    return self._count()\n\ndef _count(self):\n    return 2"
    expected = STACKS.replace("return 0", "return self._count()\n\n\tdef _count(self):\n\t\treturn 2")
    assert spliced("s.py", STACKS, reply, "Stack.size") == expected


def test_a_constant_is_replaced_only_when_it_was_asked_for():
    assert spliced("sums.py", SUMS, "LIMIT = 11", "LIMIT") == SUMS.replace("10", "11")
    assert flaw_of("sums.py", SUMS, "LIMIT = 11") is Flaw.NO_DEFINITION


@pytest.mark.parametrize(
    ("path", "before", "new", "added"),
    [
        ("a.py", "x = 1\n", "def mul(a, b):\n    return a * b", "\n\n{}\n"),
        ("a.go", "package a\n", "func mul(a, b int) int {\n\treturn a * b\n}", "\n{}\n"),
        ("a.mjs", "export const x = 1;\n", "function mul(a, b) {\n  return a * b;\n}", "\nexport {}\n"),
        ("a.js", "module.exports = {};\n", "const mul = (a, b) => a * b;", "\n{}\nmodule.exports.mul = mul;\n"),
    ],
)
def test_a_missing_definition_is_added(path, before, new, added):
    assert spliced(path, before, f"```\n{new}\n```", Missing("mul")) == before + added.format(new)


GO = """package text

import (
\t"fmt"
\t"unicode"
)

// Name is a name.
func (p *Person) Name() string {
\treturn fmt.Sprint(p.name)
}

func (d Dog) Name() string { return string(unicode.ToUpper('d')) }
"""


def test_a_go_method_is_found_by_its_receiver_and_its_imports_follow():
    reply = (
        "Try this:\n```go\npackage main\n\nfunc (p *Person) Name() string {\n    if p == nil {\n        return `\n  `\n"
        "    }\n    return strings.TrimSpace(p.name)\n}\n\nfunc main() {\n    fmt.Println(1)\n}\n```"
    )
    body = "if p == nil {\n\t\treturn `\n  `\n\t}\n\treturn strings.TrimSpace(p.name)"
    assert spliced("a.go", GO, reply) == GO.replace('"fmt"', '"strings"').replace("return fmt.Sprint(p.name)", body)


@pytest.mark.parametrize(
    ("path", "before", "reply"),
    [
        ("a.js", "/** Docs. */\nexport function f(a) {\n  return a - 1;\n}\n", "function f(a) {\n    return a + 1;\n}"),
        ("a.js", "function f(a) {\n  return a - 1;\n}\n", "export default function f(a) {\n  return a + 1;\n}"),
        ("a.ts", "export const f = (a: number) => a - 1;\n", "It's:\nconst f = (a: number) => a + 1;\nf(2);"),
        ("a.tsx", "const f = (a) => <b>{a - 1}</b>;\n", "```tsx\nconst f = (a) => <b>{a + 1}</b>;\n```"),
        ("a.ts", "class A {\n  @log()\n  f(a) {\n    return a - 1;\n  }\n}\n", "f(a) {\n  return a + 1;\n}"),
        ("a.js", "class A {\n  f(a) {\n    return a - 1;\n  }\n}\n", "function f(a) {\n  return a + 1;\n}"),
        ("a.js", "class A {\n  f(a) { return a - 1; }\n  g() {}\n}\n", "class A {\n  f(a) { return a + 1; }\n}"),
        ("a.cjs", "exports.f = function (a) {\n  return a - 1;\n};\n", "function f(a) {\n  return a + 1;\n}"),
        ("a.js", "const o = {\n  f: (a) => {\n    return a - 1;\n  },\n};\n", "function f(a) {\n  return a + 1;\n}"),
    ],
)
def test_a_script_keeps_its_exports_and_its_shape(path, before, reply):
    assert spliced(path, before, reply) == before.replace("a - 1", "a + 1")


def test_a_script_gets_the_import_that_it_needs():
    before = 'import a from "a";\n\nexport const f = () => a;\n'
    reply = 'import { join, sep } from "node:path";\nconst f = () => join(a);'
    expected = 'import a from "a";\nimport { join } from "node:path";\n\nexport const f = () => join(a);\n'
    assert spliced("a.mjs", before, reply) == expected


def test_outside_a_repair_docs_may_change():
    after = GO.replace("is a name", "gives the name")
    assert spliced("a.go", GO, after, is_repair=False) == after
    assert spliced("sums.py", SUMS, SUMS.replace("The sum", "Less"), is_repair=False) == SUMS.replace("The sum", "Less")


FRAGMENTS = ["def add(a, b):", "class Stack:", "    return a", "\treturn b", "```", '"""', "@x", "(", "x = 1", "\ud800"]
FRAGMENTS += ["func (d Dog) Name() string {", "}", "import os", "# a", "// b", "", "  if a:", "function add() {", "\0"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12), st.sampled_from([("a.py", SUMS), ("a.go", GO)]))
def test_any_reply_is_turned_down_or_leaves_a_file_that_parses(lines, source):
    file = read_source(source[0], source[1].encode())
    with contextlib.suppress(Unspliceable):
        assert file.syntax.is_valid(splice(file, "\n".join(lines)).code)


@pytest.mark.parametrize("mark", ["    ... existing code ...", "... existing code ...", "    ... (rest unchanged)"])
def test_a_mark_that_is_no_comment_still_stands_for_the_old_lines(mark):
    old = "def f(x):\n    a = 1\n    b = 2\n    c = 3\n    return a + x\n"
    file = read_source("a.py", old.encode())
    reply = f"```python\ndef f(x):\n    a = 1\n{mark}\n    c = 3\n    return a - x\n```"
    assert splice(file, reply, file.definitions[0]).text() == old.replace("+", "-")
