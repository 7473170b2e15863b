"""The small model is often wrong. These tests hold the record to the truth, and print how the model did."""

import asyncio
import json
import re
import time
from collections import Counter

import httpx
import pytest

from harness.declaration.config import Model
from harness.formats import frontmatter, subtitles
from harness.host import http
from harness.model.client import Client
from harness.model.discovery import discover
from harness.model.messages import Message, Request
from harness.setup.notes_workspace import SAMPLE_NOTES
from tests.support.model_server import Reply, call
from tests.support.world import PROJECT

NOTES = {path.name: path.read_text() for path in SAMPLE_NOTES.iterdir()}
FAILING_TEST = "import unittest, a\nclass T(unittest.TestCase):\n    def test(self):\n        assert a.one() == 1\n"


def run_and_tally(world, lane):
    run = world.json("run", lane, code=None)
    statuses = Counter(item["status"] for item in world.events(run, "run.item"))
    print(f"\n{lane}: {run['outcome']}, {dict(statuses)}, {run['duration_s']}s")
    assert run["tokens"] > 0 and (run["outcome"] == "proposed") == ("passed" in statuses), run
    return run, statuses


@pytest.mark.parametrize("server", ["ollama", "llama_server"])
def test_tidy_notes(world, request, server):
    world.configure(request.getfixturevalue(server))
    repo = world.repo(NOTES)
    world.cli("init", "--lane", "tidy-notes", "--repo", repo.path)
    run, statuses = run_and_tally(world, "tidy-notes")
    if not run["proposals"]:  # Now and then this model gets all ten wrong.
        run, statuses = run_and_tally(world, "tidy-notes")
    proposal = world.proposal(run["proposals"][0])
    assert statuses.total() == len(NOTES) and len(proposal["files"]) == statuses["passed"]
    for name in proposal["files"]:
        note = frontmatter.read(repo.blob(proposal["branch"], name))
        assert NOTES[name].endswith(note.body) and note.fields["title"] and note.fields["tags"]
    assert "its window of 4096" in world.cli("doctor", code=None).stdout


def shorten(world, lane):
    """The small model can run on until its window is full, which takes minutes on a CPU."""
    path = world.root / f"lanes/{lane}.yaml"
    path.write_text(path.read_text().replace("attempts: 5", "attempts: 1") + "sampling: {max_tokens: 400}\n")


def test_translate_transcripts(world, ollama):
    def srt(text):
        sentences = re.split(r"(?<=\.)\s", " ".join(frontmatter.read(text.encode()).body.split()))
        return "\n".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{one}\n" for n, one in enumerate(sentences, 1))

    world.configure(ollama)
    repo = world.repo({name.replace(".md", ".srt"): srt(text) for name, text in sorted(NOTES.items())[:5]})
    world.cli("init", "--lane", "translate-transcripts", "--repo", repo.path)
    shorten(world, "translate-transcripts")
    run, statuses = run_and_tally(world, "translate-transcripts")
    assert statuses.total() == 5
    for proposal in map(world.proposal, run["proposals"]):
        for name in proposal["files"]:
            made, source = repo.blob(proposal["branch"], name), repo.blob("main", name.rpartition("/")[2])
            assert [cue.start_ms for cue in subtitles.read(made)] == [cue.start_ms for cue in subtitles.read(source)]


@pytest.mark.parametrize("server", ["ollama", "llama_server"])
def test_a_server_tells_what_the_model_nearly_wrote(request, server):
    settings = request.getfixturevalue(server)
    model = Model("default", settings["url"], settings["model"])

    async def ask():
        question = Request([Message("user", "Say hello.")], sampling={"temperature": 0}, wants_tokens=True)
        deadline = time.monotonic() + 300
        async with http.session(model.url, None) as session:
            return await Client(session, model, await discover(session, model, deadline)).complete(
                question, 500, deadline
            )

    reply = asyncio.run(ask())
    assert "".join(token.text for token in reply.tokens).strip() == reply.text.strip()
    for token in reply.tokens[:3]:
        print(token)
        texts = [choice.text for choice in token.choices]
        assert token.text in texts and len(set(texts)) > 5


def test_draft_tasks(world, ollama, code):
    world.configure(ollama)
    code.commit({"src/cart.py": "TAX = 0.19\n"}, "Add tax to the cart, with no test yet")
    world.cli("init", "--lane", "draft-tasks", "--repo", code.path)
    shorten(world, "draft-tasks")
    for proposal in run_and_tally(world, "draft-tasks")[0]["proposals"]:
        tasks = json.loads(world.json("show", proposal)["text"])["tasks"]
        assert all(task["commit"] in code.git("rev-list", "main") for task in tasks)


def test_the_agent_loop_in_json_mode_is_recorded_truly(world, ollama, code):
    world.configure(ollama)
    world.gate("ok", "grep -q 'return 42' src/app.py")
    keys = {"tools": ["read_file", "edit_file"], "budget": {"turns": 8}, "sampling": {"max_tokens": 200}}
    world.agent(code, prompt="In src/app.py, replace 41 with 42.", **keys)
    run, _ = run_and_tally(world, "lane")
    print(f"{len(world.events(run, 'run.tool'))} tool calls: {run['reason']}")
    assert run["outcome"] in ("proposed", "gate_failed", "failed")
    assert [b"return 42" in code.blob(branch, "src/app.py") for branch in code.branches()] == [True] * len(
        run["proposals"]
    )


@pytest.mark.parametrize("server", ["ollama", "llama_server"])
def test_a_prompt_longer_than_the_window_is_never_cut_silently(world, request, server):
    world.configure(request.getfixturevalue(server))
    world.transform(
        world.repo({"a.md": " ".join(map(str, range(3000)))}), sampling={"max_tokens": 5}, budget={"attempts": 1}
    )
    assert "window" in world.run("failed")["reason"]


def test_vllm_accepts_every_kind_of_request_that_the_client_sends(world, model, vllm_renderer):
    def render(request):
        return httpx.post(f"{vllm_renderer}/chat/completions/render", json=request, trust_env=False)

    model.listing = Reply(body=httpx.get(f"{vllm_renderer}/models", trust_env=False).json())
    repo = world.repo({"a.md": "alpha\n", "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nHi\n", "src/x": "x\n"})
    awkward = {
        "properties": {"tags": {"type": "array", "uniqueItems": True, "items": {"$ref": "#/$defs/t"}}},
        "$defs": {"t": {"multipleOf": 2}},
    }
    world.write({"s.json": json.dumps(awkward)})
    world.gate("ok", "false")
    sent = []

    def collect(*replies):
        model.script(*replies)
        world.cli("run", "lane", "--dry-run", code=1)
        sent.extend(model.requests)

    schemas = [world.root / "s.json", PROJECT / "gates/note-schema/note.json", PROJECT / "gates/task-schema/tasks.json"]
    for keys in (
        {"thinking": True},
        {"format": "subtitles", "inputs": ["*.srt"]},
        *({"format": "json", "schema": str(one)} for one in schemas),
    ):
        world.transform(repo, **keys)
        collect({})
    for tools in (
        ["read_file", "list_files", "search", "write_file"],
        ["edit_file", "execute_code", "delegate", "propose_memory"],
    ):
        world.agent(repo, tools=tools)
        collect(
            call(tools[0], path="a.md"),
            call(tools[0], '{"broken'),
            call("delegate", task="Look."),
            Reply("<tool_call>"),
            "done",
        )
    world.configure({"tool_calls": "json"})
    collect({"tool": "execute_code", "arguments": {"command": "true"}}, {"answer": "done"})
    broken = world.repo({"src/a.py": "def one():\n    return 0\n", "test_a.py": FAILING_TEST}, "broken")
    world.gate("ok", check="tests_ran", runner="pytest")
    world.transform(broken, each={"failing_tests": "ok"}, inputs=["src/**"], format="code")
    collect("I see no fault.")
    assert len(sent) > 25 and sent[-1]["logprobs"]
    assert [response.text for response in map(render, sent) if not response.is_success] == []
    unreduced = {"type": "json_schema", "json_schema": {"name": "reply", "schema": awkward}}
    assert render({**sent[0], "response_format": unreduced}).status_code == 400
