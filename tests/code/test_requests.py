"""What a request for a repair shows, and that it passes no part off as the whole."""

from harness.code import prompts
from harness.code.cheats import cheats_in
from harness.code.codebase import Codebase
from harness.code.failure_text import in_brief, in_full
from harness.code.overview import Overview, close_up, companions
from harness.code.search import Search
from harness.code.source import read_source
from harness.code.splice import splice_parts
from tests.support.suspects import find_suspects

ROWS = "".join(f"    --flag{n}   what the flag numbered {n} does\n" for n in range(30))
METHOD = 'func (v level) String() string { return "low" }'
TEST = 'func TestUsage(t *testing.T) {\n\tif got := Usage(level(1)); got != wanted {\n\t\tt.Errorf("%s", got)\n\t}\n}'
GO = {
    "usage.go": 'package a\n\nfunc Usage(v any) string {\n\treturn ""\n}\n',
    "usage_test.go": f"package a\n\n{TEST}\n\ntype level int\n\n{METHOD}\n\nconst wanted = `{ROWS}`\n",
}
OUTPUT = f"usage_test.go:5: \n--- Got:\n{ROWS.replace('29 does', '29 did')}--- Wanted:\n{ROWS}".rstrip()


def found(files, test, name, output):
    codebase = Codebase(files, lambda path: files[path].encode() if path in files else None, files)
    return codebase, find_suspects(codebase, test, {name: output})


def evidence():
    return found(GO, "usage_test.go", "a.TestUsage", OUTPUT)[1][0].evidence


def test_a_large_window_has_the_test_its_helpers_and_its_output_as_they_are():
    told = in_full(evidence(), 10_000)
    assert all(text in told for text in (TEST, METHOD, f"`{ROWS}`", OUTPUT))
    assert "cut" not in told and "…" not in told


def test_only_the_longest_texts_are_cut_and_each_cut_is_marked():
    told = in_full(evidence(), 1500)
    assert TEST in told and METHOD in told and told.count("bytes cut ...]") == 2 and len(told) < 1800


def test_a_brief_failure_keeps_its_labels_and_marks_its_cuts():
    complaint, helpers = in_brief(evidence(), 1).split("The tests' own code:")
    assert "\n--- Got:\n" in complaint and complaint.endswith("\n…\n\n") and "\n…\n`" in helpers


SOURCE = """STRICT = False


class Printer:
    def __init__(self):
        self.width = 3


show = Printer()


def total(prices):
    return sum(rounded(price) for price in prices if price > show.width)


def receipt(prices):
    return total(prices)
"""
SHOP = {
    "shop.py": f"from money import rounded\n\n{SOURCE}",
    "money.py": "def rounded(price):\n    return price // 1\n",
    "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total([4]) == shop.STRICT\n",
}


def shop():
    return found(SHOP, "test_shop.py", "test_total", "test_shop.py:5: in test_total\nE   assert 4 == False")


def test_a_suspect_comes_with_the_next_ones_and_the_data_that_the_failure_names():
    first, *rest = shop()[1]
    others = companions(first, rest, ())
    prompt = prompts.for_one(close_up(first, others), [first, *others], "a diff", 5000)
    assert all(text in prompt.material for text in ("def total", "def rounded", "STRICT = False"))
    assert prompt.material.endswith("a diff")


def test_a_short_view_has_the_class_of_a_value_and_the_users_of_a_suspect():
    codebase, suspects = shop()
    [total] = [one for one in suspects if one.target.name == "total"]
    shown = "\n".join(run.text for run in Overview(codebase, [total]).view(480, 480))
    assert "self.width = 3" in shown and "def receipt" in shown and "STRICT" not in shown


def test_names_are_taken_from_the_prose_of_a_reply_that_has_code():
    search = Search([])
    search.note_names("```go\nvar a = `raw`\n```\nThe rest is in `Repr.setUp()`.")
    assert search.asked_for == ["setUp"]


def test_a_method_inside_a_function_can_be_changed_as_the_request_says():
    body = "".join(f"            step{n} = {n}\n" for n in range(9))
    old = f"def make():\n    class Wrapper:\n        def call(self):\n{body}\n    return Wrapper\n"
    files = {"a.py": old, "test_a.py": "from a import make\n\n\ndef test_it():\n    assert make()\n"}
    [suspect] = [one for one in found(files, "test_a.py", "test_it", "")[1] if one.target.name == "make"]
    near = "".join(body.splitlines(keepends=True)[2:7]).replace("= 4", "= 40")
    reply = f"```python\ndef make():\n    # ... existing code ...\n{near}    # ... existing code ...\n```"
    [after] = splice_parts([part for run in close_up(suspect) for part in run.parts], reply)
    assert after.text() == old.replace("= 4", "= 40")


def test_a_branch_for_how_nothing_is_printed_is_no_cheat():
    old = "package a\n\nfunc conv(text string) (any, error) {\n\treturn parse(text)\n}\n"
    new = old.replace("\treturn", '\tif text == "<nil>" {\n\t\treturn net.IP(nil), nil\n\t}\n\treturn')
    assert not cheats_in([[read_source("a.go", code.encode()) for code in (old, new)]], "invalid address: <nil>")
