import re
from pathlib import Path

import pytest

from tests.support.model_server import call


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"    def f():\n        return 1\n", "    def f():\n        return 1", "def f():\n    return 1", None),
        (b"a = 1\nb = 2\n", "a = 1\n", "a = 3; ", b"a = 3; b = 2\n"),
        (b"# caf\xe9 \x85\r\nx = 1\r\n", "x = 1", "x = 2\ny = 3", b"# caf\xe9 \x85\r\nx = 2\r\ny = 3\r\n"),
        (b"dos\r\nunix\n", "unix", "one\ntwo", b"dos\r\none\ntwo\n"),
        ("\ufeffé = 1\n".encode("utf-16-be"), "1", "日", "\ufeffé = 日\n".encode("utf-16-be")),
    ],
    ids=["dedent", "join", "latin-1", "mixed line ends", "utf-16"],
)
def test_an_edit_changes_exactly_what_it_names(world, model, code, before, old, new, after):
    code.commit({"src/x": before})
    world.agent(code)
    model.script(call("read_file", path="src/x"), call("edit_file", path="src/x", old=old, new=new), "done")
    assert code.blob(world.propose()["branch"], "src/x") == (after or new.encode() + b"\n")
    assert old.strip() in model.tool_results()[0]


def test_a_file_that_is_not_utf8_takes_no_letter_that_it_may_not_have(world, model, code):
    code.commit({"src/x": b"caf\xe9\n", "src/y": b"\0\xe9"})
    world.agent(code)
    model.script(call("edit_file", path="src/x", old="caf", new="ü"), call("read_file", path="src/y"), "done")
    world.run("no_change")
    foreign, binary = model.tool_results()
    assert "Add only ASCII" in foreign and "binary" in binary


def test_a_made_up_folder_is_refused_and_the_real_file_is_named(world, model, code):
    world.agent(code)
    paths = ("/home/user/src/app.py", "/home/user/src/none.py", "../" * 20 + "etc/passwd")
    model.script(*(call("read_file", path=path) for path in paths), "done")
    world.run("no_change")
    assert all("outside the repo" in result for result in model.tool_results())
    assert [result.partition("root.")[2] for result in model.tool_results()] == [" Did you mean src/app.py?", "", ""]


def test_memory_follows_what_is_shown(world, model, code):
    code.commit({"src/big": "a line\n" * 5_000_000})
    world.agent(code)
    path = {"path": "src/big"}
    peaks = []

    def measure(_):
        peaks.extend(re.findall(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{world.started[-1].pid}/status").read_text()))
        return "done"

    model.script(call("read_file", **path, limit=5), call("write_file", **path, content="a"), measure)
    assert world.start("run", "lane").wait() == 0
    page, refusal = model.tool_results()
    assert page.count("a line") == 5 and "lines 1-5 of at least" in page and "not read all" in refusal
    assert int(peaks[0]) < 100_000
