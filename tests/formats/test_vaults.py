"""`tidy-notes`, through the installed command."""

import json

import pytest

from tests.support.model_server import Reply, material
from tests.support.world import write

LANE = "tidy-notes"


def tidy(world, files):
    repo = world.repo(files)
    world.cli("init", "--lane", LANE, "--repo", repo.path)
    return repo


def changed(repo):
    [branch] = repo.branches()
    names = repo.git("diff", "--name-only", "main", branch).split("\n")
    return {name: repo.blob(branch, name).decode() for name in names}


def test_templates_are_left_alone_without_a_complaint(world, model):
    repo = tidy(
        world,
        {
            "vault/Vorlagen/book.md": "---\nday: {{date}}\n---\n",
            "vault/Vorlagen/day.md": "## Today\n",
            "vault/2026-01-01.md": "## Today\n",
            "Templates/empty.md": "",
            "elsewhere.md": '---\nday: "<% tp.date.now() %>"\n---\nText\n',
            ".trash/old.md": "Old soup.\n",
            "Vorlagen/soup.md": "Lentil soup.\n",
        },
    )
    write(repo.path, {"vault/.obsidian/templates.json": '{"folder": "/Vorlagen/"}'})
    model.script({"title": "Soup", "tags": ["soup"]})
    listed = {item["id"]: item["state"] for item in world.json("items", LANE)}
    assert listed.pop("Vorlagen/soup.md") == "due" and set(listed.values()) == {"left_out"}
    run = world.run("proposed", lane=LANE)
    assert "left out" not in run["reason"]
    assert (list(changed(repo)), len(model.requests)) == (["Vorlagen/soup.md"], 1)


def test_the_vaults_own_tags_are_offered_and_pass_from_run_to_timer(world, model):
    repo = tidy(
        world,
        {
            "Templates/book.md": "---\nday: {{date}}\ntags:\n  - to-read\n---\n",
            "done.md": "---\ntitle: Done\ntags: garden\n---\nSee #Plans/2026, but not `#this`.\n",
            "beds.md": "A book on raised beds.\n",
        },
    )
    model.script(
        {"title": "Sorry, I cannot help", "tags": ["book"]},
        {"title": "Beds", "tags": ["2026", "compost"]},
        {"title": "Beds", "tags": ["#to-read", "plans/2026", "beds"]},
    )
    proposal = world.propose(lane=LANE)
    assert "is about it: to-read, Plans/2026, garden\n" in model.requests[0]["messages"][1]["content"]
    world.cli("accept", proposal["id"])
    assert repo.read("beds.md") == "---\ntitle: Beds\ntags: [to-read, Plans/2026, beds]\n---\nA book on raised beds.\n"
    (world.root / "gates/ok.yaml").unlink()
    world.cli("calibrate")
    world.run("no_change", "--scheduled", lane=LANE)


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (["izmir", "ışık", "sao-paulo"], "[izmir, ışık, sao-paulo]"),
        (["İSTANBUL", "istanbul", "libraries"], "[İstanbul, libraries]"),
        (["raised beds", "1957", "travel"], "[raised-beds]"),
    ],
)
def test_a_sound_tag_is_not_lost_to_its_spelling_or_to_an_unsound_one(world, model, given, written):
    text = "İzmir'de IŞIK. Raised beds at a library of São Paulo, 1957.\n"
    repo = tidy(world, {"a.md": text, "done.md": "---\ntitle: Done\ntags: İstanbul\n---\n"})
    model.script({"title": "Trips", "tags": given})
    world.run("proposed", lane=LANE)
    assert (changed(repo), len(model.requests)) == ({"a.md": f"---\ntitle: Trips\ntags: {written}\n---\n{text}"}, 1)


@pytest.mark.parametrize(
    "closed",
    [
        {"additionalProperties": False},
        {"unevaluatedProperties": False},
        {"propertyNames": {"enum": ["title"]}},
        {"maxProperties": 1},
    ],
)
def test_the_notes_other_fields_are_not_the_models_to_answer_for(world, model, closed):
    repo = world.repo({"a.md": "---\nrating: 7\n---\nDig.\n", "done.md": "---\ntitle: A\nrating: 7\n---\nDig.\n"})
    world.write({"s.json": json.dumps({"properties": {"title": {"type": "string"}}, "required": ["title"], **closed})})
    world.transform(repo, format="frontmatter", schema="s.json")
    model.script({"title": "Beds"})
    assert "left out" not in world.run("proposed")["reason"]
    assert changed(repo) == {"a.md": "---\nrating: 7\ntitle: Beds\n---\nDig.\n"}


def test_a_field_that_a_gate_forbids_costs_no_request(world, model):
    schema = {"properties": {"title": {"type": "string"}}, "additionalProperties": False}
    world.write({"gates/ok/s.json": json.dumps(schema)})
    world.gate("ok", check="json_schema", schema="s.json")
    world.transform(world.repo({"a.md": "---\nrating: 7\n---\nDig.\n"}), format="frontmatter", schema="gates/ok/s.json")
    assert "'rating' was unexpected" in world.run("no_change")["reason"] and not model.requests


def test_what_a_person_typed_is_neither_replaced_nor_buried(world, model):
    notes = {
        "link.md": ("---\ntitle: [[Beds]]\n---\nDig.\n", "---\ntitle: [[Beds]]\ntags: [dig]\n---\nDig.\n"),
        "item.md": ("---\ntitle: A\ntags:\n  -\n---\nDig.\n", "---\ntitle: A\ntags:\n  - dig\n---\nDig.\n"),
        "toml.md": ("+++\ntitle = 'A'\n+++\nDig.\n", "+++\ntitle = 'A'\ntags = [\"dig\"]\n+++\nDig.\n"),
        "json.md": ('{"title": "A"}\nDig.\n', '{"title": "A", "tags": ["dig"]}\nDig.\n'),
    }
    others = {"logseq.md": "title:: A\n\n- Dig.\n", "capital.md": "---\nTitle: A\n---\nDig.\n"}
    repo = tidy(world, {name: before for name, (before, _) in notes.items()} | others)
    model.script({"title": "Theirs", "tags": ["dig"]})
    run = world.run("proposed", lane=LANE)
    assert changed(repo) == {name: after for name, (_, after) in notes.items()}
    assert "logseq.md (it opens with" in run["reason"] and 'capital.md (it has the field "Title"' in run["reason"]


@pytest.mark.parametrize("is_gated_by_it", [True, False])
def test_a_typed_value_that_the_schema_refuses_stays(world, model, is_gated_by_it):
    schema = {"properties": {"title": {"type": "string"}, "mood": {"type": "string"}}}
    repo = world.repo({"a.md": "---\ntitle: [[Beds]]\n---\nDig.\n"})
    world.write({"gates/ok/s.json": json.dumps(schema)})
    world.transform(repo, format="frontmatter", schema="gates/ok/s.json")
    model.script({"title": "Theirs", "mood": "calm"})
    if is_gated_by_it:
        world.gate("ok", check="json_schema", schema="s.json")
        assert "does not fit the schema, and stays: title" in world.run("no_change")["reason"]
    else:
        world.run("proposed")
        assert changed(repo) == {"a.md": "---\ntitle: [[Beds]]\nmood: calm\n---\nDig.\n"}


def test_a_note_longer_than_the_window_is_shown_by_its_ends_and_kept_whole(world, model):
    def answer(request):
        too_long = Reply(status=400, body={"error": "maximum context length"})
        return too_long if len(material(request)) > 8000 else {"title": "Digging", "tags": ["dig"]}

    repo = tidy(world, {"a.md": (body := "Dig the beds.\n" * 1000)})
    model.script(answer)
    world.run("proposed", lane=LANE)
    assert changed(repo) == {"a.md": "---\ntitle: Digging\ntags: [dig]\n---\n" + body}
