import pytest

from tests.support.model_server import call


def test_a_gate_sees_the_candidate_its_own_folder_and_the_four_paths(world, model, notes):
    script = """#!/bin/sh -ex
        [ "$(cat "$HARNESS_CHANGED")" = a.md ]
        [ "$(cat "$HARNESS_INPUT") $(cat "$HARNESS_OUTPUT") $(cat a.md)" = "alpha new new" ]
        [ "$(git diff --name-only)" = a.md ]
        [ -f "$HARNESS_GATE/judge" ] && ! touch "$HARNESS_GATE/x"
        [ "$COLOUR" = blue ]
    """
    world.write({"gates/ok/judge": script})
    world.gate("ok", ["judge"])
    world.gate("second", ["sh", "-e", "./judge"])
    world.write({"gates/second/judge": script})
    world.transform(notes, inputs=["a.md"], gates=["ok", "second"], env={"COLOUR": "blue"})
    model.script("new")
    world.run("proposed")


def test_nothing_that_a_gate_writes_lands_or_reaches_the_next_gate(world, model, notes):
    world.gate(
        "ok", "! test -e cache && ! grep -q spoilt *.md && mkdir cache && echo spoilt | tee -a cache/x a.md b.md"
    )
    world.gate("next", "! test -e cache && ! grep -q spoilt *.md")
    world.transform(notes, gates=["ok", "next"], budget={"attempts": 1})
    proposal = world.propose()
    assert (proposal["files"], notes.blob(proposal["branch"], "a.md")) == (["a.md", "b.md"], b"done\n")


def test_a_gate_does_not_see_ignored_files_that_the_model_left(world, model, code):
    code.commit({".gitignore": "*.local\n"})
    world.gate("ok", "test -e src/flag.local")
    world.agent(code, budget={"attempts": 1})
    model.script(call("execute_code", command="touch src/flag.local src/new.py"), "done")
    world.run("gate_failed")


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"command": "sleep 60", "timeout": "300ms"}, "timed out"),
        ({"command": ["no-such-program"]}, "could not start"),
        ({"command": "no-such-program --flag"}, "could not start"),
        ({"check": "json_schema", "schema": "slow.json", "timeout": "300ms"}, "timed out"),
    ],
)
def test_a_gates_own_error_blocks_and_fails_the_run(world, model, notes, gate, words):
    world.write({"gates/ok/slow.json": '{"pattern": "^(a+)+$"}'})
    world.gate("ok", **gate)
    world.transform(notes, inputs=["a.md"], output="a.yaml")
    model.script("a" * 60 + "!")
    assert words in world.run("failed")["reason"]
    assert (len(model.requests), notes.branches()) == (1, [])


def test_an_edit_of_the_workspace_in_mid_run_does_not_reach_it(world, model, notes):
    world.write({"gates/ok/judge": "#!/bin/sh\nexit 1\n"})
    world.gate("ok", ["judge"])
    world.transform(notes)
    model.script(lambda _: world.write({"gates/ok/judge": "#!/bin/sh\n", "gates/ok.yaml": "command: 'true'"}) or "new")
    world.run("gate_failed")
