"""A run loads a heavy library only if it uses it, since most of a short run is imports."""

from tests.support.model_server import call

HEAVY = {"detect_secrets", "flask", "httpx", "markdown_it", "mcp", "py3langid", "rich", "tree_sitter"}


def loaded_by_a_run(world):
    timings = world.cli("run", "lane", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def test_an_edit_loads_no_heavy_library_but_the_http_client(world, model, code):
    model.script(call("edit_file", path="src/app.py", old="41", new="42"), "Done.")
    world.gate("ok", "grep -q 42 src/app.py", scope="tree")
    world.agent(code, tools=["edit_file"])
    assert loaded_by_a_run(world) & HEAVY == {"httpx"}
    assert code.branches()


def test_a_night_with_nothing_due_loads_no_http_client(world, notes):
    world.transform(notes)
    world.propose()
    loaded = loaded_by_a_run(world)
    assert "yaml" in loaded and "httpx" not in loaded
