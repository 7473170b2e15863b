"""A run loads nothing that it does not use. Most of a short one is imports."""

from tests.support.model_server import call


def loaded_by_a_run(world):
    timings = world.cli("run", "lane", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def test_an_edit_loads_no_validator_and_no_parser(world, model, code):
    model.script(call("edit_file", path="src/app.py", old="41", new="42"), "Done.")
    world.agent(code, tools=["edit_file"])
    loaded = loaded_by_a_run(world)
    assert code.branches() and "httpx" in loaded
    assert not loaded & {
        "jsonschema",
        "markdown_it",
        "tree_sitter",
        "git",
        "flask",
        "rich",
        "harness.formats.frontmatter",
    }


def test_a_night_with_nothing_due_loads_no_http_client(world, notes):
    world.transform(notes)
    world.propose()
    loaded = loaded_by_a_run(world)
    assert "yaml" in loaded and not loaded & {"httpx", "jsonschema", "harness.tools"}
