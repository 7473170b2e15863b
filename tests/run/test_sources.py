"""Checklists and SARIF logs, as people and linters write them."""

import json

import pytest

from harness.formats import checklist, findings
from tests.support.model_server import call, material
from tests.support.world import BIN

LIST = """\
---
title: Plans
---
# Parser
- [ ] Add tests
- [x] Read dates
  - [ ] In UTC
- [ ] ~~Support XML~~ (no need)
  - [ ] Find a library
- [ ] <del>Go faster</del>
- [ ] Support ~~INI~~ TOML
- [ ] ~~Fix~~ Rewrite the lexer
- [ ] ~/bin or ~/opt

## ~~Old ideas~~
- [ ] Add colours

# Writer
**Later:**
- Output
  - [ ] Add tests
"""


def test_each_box_has_its_place_and_none_is_struck_out():
    assert [(*box.place, box.title) for box in checklist.boxes(LIST) if box.is_open] == [
        ("Parser", "Add tests"),
        ("Parser", "Read dates", "In UTC"),
        ("Parser", "Support ~~INI~~ TOML"),
        ("Parser", "~~Fix~~ Rewrite the lexer"),
        ("Parser", "~/bin or ~/opt"),
        ("Writer", "Later", "Output", "Add tests"),
    ]


def test_a_box_keeps_its_own_history_as_namesakes_come_and_go(world, model, code):
    def does_it(request):
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        return call("write_file", path=f"src/{material(request).split()[-1]}.py", content="new\n")

    def states(*headings):
        code.commit({"TODO.md": "".join(f"# {heading}\n- [ ] Add tests\n" for heading in headings)})
        return {item["title"]: item["state"] for item in world.json("items", "lane")}

    world.agent(code, each={"checklist": "TODO.md"})
    model.script(does_it)
    assert states("Parser") == {"Add tests": "due"}
    world.cli("accept", world.propose()["id"])
    assert states("Lexer", "Parser") == {"Add tests (Lexer)": "due", "Add tests (Parser)": "accepted"}
    assert world.propose()["files"] == ["src/Lexer.py"]
    states("Lexer")
    assert [item["state"] for item in world.json("items", "lane")] == ["pending", "accepted"]


def result(uri="src/app.py", base=None, **fields):
    artifact = {"uri": uri, **({"uriBaseId": base} if base else {})}
    place = {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": 1}}}
    return {"ruleId": "R1", "message": {"text": "bad {}"}, "locations": [place], **fields}


def log(**run):
    return json.dumps({"version": "2.1.0", "runs": [run]})


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({}, "R1: bad {}"),
        ({"message": {"text": "{1} {{{0}}}", "arguments": ["a", "b"]}}, "R1: b {a}"),
        ({"message": {"id": "own", "arguments": ["x"]}}, "R1: x is unused"),
        ({"ruleId": "R1/more", "message": {"id": "own", "arguments": ["x"]}}, "R1/more: x is unused"),
        ({"ruleId": None, "ruleIndex": 0, "message": {"id": "shared"}}, "R1: for all"),
        ({"ruleId": None, "rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"id": "own"}}, "X9: more"),
        ({"suppressions": [{"kind": "external", "status": "rejected"}]}, "R1: bad {}"),
        ({"suppressions": [{"kind": "inSource"}]}, None),
    ],
)
def test_a_sarif_message(fields, text):
    driver = {
        "rules": [{"id": "R1", "messageStrings": {"own": {"text": "{0} is unused"}}}],
        "globalMessageStrings": {"shared": {"text": "for all"}},
    }
    tool = {"driver": driver, "extensions": [{"rules": [{"id": "X9", "messageStrings": {"own": {"text": "more"}}}]}]}
    assert [one.text for one in findings.read(log(tool=tool, results=[result(**fields)]))] == [text] * bool(text)


def test_sarif_paths_lead_into_the_repo_and_the_rest_are_named(world, model, code):
    bases = {
        "SRC": {"uri": "src/", "uriBaseId": "ROOT"},
        "ROOT": {"uri": "file:///ci/build/"},
        "HERE": {"uri": f"{code.path.as_uri()}/src/"},
        "LOOP": {"uri": "src/", "uriBaseId": "LOOP"},
    }
    names = {"a.py": "SRC", "b.py": "HERE", "src/c.py": "%SRCROOT%", "d.py": "LOOP", "gone.h": "ROOT", "n.ipynb": None}
    sources = {f"src/{name}.py": "x = 1\n" for name in "abcd"}
    code.commit({"log": log(originalUriBaseIds=bases, results=[result(*pair) for pair in names.items()]), **sources})
    world.agent(code, each={"command": ["cat", "log"]}, budget={"attempts": 1})
    model.script("No.")
    reason = world.run("no_change")["reason"]
    assert {material(request).split()[-1] for request in model.requests} == {f"{name}:1" for name in sources}
    assert "/ci/build/gone.h (it is not in the repo)" in reason and "n.ipynb (it is a notebook" in reason


@pytest.mark.parametrize(
    "run",
    [
        {"results": [], "invocations": [{"executionSuccessful": False}]},
        {"results": [], "invocations": [{"toolExecutionNotifications": [{"level": "error", "message": {"id": "x"}}]}]},
        {"tool": {}},
    ],
)
def test_a_linter_that_failed_is_not_a_clean_repo(world, code, run):
    code.commit({"log": log(**run)})
    world.agent(code, each={"command": ["cat", "log"]})
    assert "Run 1: the tool " in world.run("failed")["reason"]


def test_the_findings_of_one_rule_in_one_file_are_all_worked_down(world, model, code):
    def documents_it(request):
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        lines = code.read("src/app.py").splitlines(keepends=True)
        lines.insert(int(material(request).rpartition(":")[2]), '    """Do it."""\n')
        return call("write_file", path="src/app.py", content="".join(lines))

    code.commit({"src/app.py": "".join(f"def {name}():\n    pass\n" for name in "aab")})
    ruff = [str(BIN / "ruff"), "check", "--select=D103", "--output-format=sarif", "src/app.py"]
    world.agent(code, each={"command": ruff}, mounts=[str(BIN)], budget={"items": 1})
    model.script(documents_it)
    for _ in range(3):
        world.cli("accept", world.propose()["id"])
    world.run("no_change")
    assert code.read("src/app.py").count("Do it.") == 3
