"""What servers and models really send, and what a run makes of it."""

import json
import socket
import threading
import time

import pexpect
import pytest

from tests.support.model_server import ModelServer, Reply, call, drip, event

EDIT = call("edit_file", path="src/app.py", old="41", new="42")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=404, body={"error": {"message": "The model `qwen` does not exist."}}), "does not exist"),
        (Reply(status=401, body={"error": "Unauthorized"}), "Check its secret"),
        (Reply(status=500, body={"error": {"message": "CUDA out of memory"}}), "CUDA out of memory"),
        (Reply(status=500, body={"error": "upstream took too long"}), "answered 500"),
        (Reply(""), "no content"),
        (Reply(chunks=[]), "no content"),
        (Reply(chunks=[event({"content": "half"}), b'data: {"error": {"message": "engine died"}}\n\n']), "engine died"),
        (Reply(chunks=[event({"content": "half"})]), "before the reply was finished"),
        (Reply("half", finish="length"), "cut off"),
    ],
    ids=range(9),
)
def test_a_bad_reply_fails_with_the_servers_reason_and_lands_nothing(world, model, notes, reply, words):
    world.transform(notes, inputs=["a.md"])
    model.script(reply)
    assert words in world.run("failed")["reason"]
    assert len(model.requests) <= 3
    assert notes.branches() == []


def test_an_overflow_is_never_sent_again_unchanged(world, model, notes):
    world.transform(notes, inputs=["a.md"])
    model.script(Reply(status=400, body={"error": {"message": "This model's maximum context length is 10 tokens."}}))
    assert "context" in world.run("failed")["reason"]
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "overflow",
    [
        Reply(status=400, body={"error": {"type": "exceed_context_size_error", "message": "too many"}}),
        Reply("Let me", finish="length", usage={"prompt_tokens": 32700, "completion_tokens": 68}),
    ],
)
def test_an_agent_drops_old_output_when_the_window_is_full(world, model, code, overflow):
    code.commit({"src/big.py": "x = 1\n" * 500})
    world.agent(code)
    model.script(call("read_file", path="src/big.py"), overflow, EDIT, "done")
    world.run("proposed")
    assert "dropped" in model.tool_results()[0]


def test_a_prompt_that_the_server_cut_silently_fails(world, model):
    world.transform(world.repo({"a.md": "several ordinary words " * 1000}))
    model.script(Reply("fine", usage={"prompt_tokens": 512, "completion_tokens": 5}))
    assert "OLLAMA_CONTEXT_LENGTH" in world.run("failed")["reason"]


def test_a_loading_model_is_waited_for_and_then_skipped(world, model, notes):
    world.transform(notes)
    ready, loading = model.listing, Reply(status=503, body={"error": {"message": "Loading model"}})
    model.listing = loading
    assert "Loading model" in world.run("skipped")["reason"]
    world.configure({"wait": "20s"})
    answers = iter([loading, loading])
    model.listing = lambda: next(answers, ready)
    model.script(loading, "new")
    world.run("proposed")


def test_an_unreachable_model_is_skipped_even_when_the_wait_outlasts_the_budget(world, model, notes):
    model.close()
    world.configure({"wait": "1m"})
    world.transform(notes, budget={"time": "2s"})
    assert world.run("skipped")["exit_code"] == 75


def test_a_run_by_hand_says_that_it_is_waiting_for_the_server(world, model, notes):
    model.close()
    world.configure({"wait": "1m"})
    world.transform(notes)
    with pexpect.spawn("harness", ["run", "lane"], cwd=world.root, env=world.env, encoding="utf-8") as terminal:
        terminal.expect_exact(f"waiting for the model's server at {model.url}")
        terminal.sendintr()
        terminal.expect_exact("stopped")


def test_only_a_lane_that_names_a_fallback_uses_it(world, model, notes):
    model.close()
    hosted = ModelServer()
    hosted.listing = Reply(status=404, body={})
    (world.home / "key").write_text("sk-0123456789\n")
    spare = {"url": hosted.url, "model": "big", "secret": "key"}
    world.configure(models={"hosted": spare}, secrets={"key": {"file": "~/key"}})
    world.transform(notes)
    world.run("skipped")
    assert hosted.requests == []
    world.transform(notes, fallback="hosted")
    proposal = world.propose()
    hosted.close()
    assert (proposal["model"], proposal["fallback"]) == ("big", True)
    assert "Harness-Model: big (fallback)" in notes.git("log", "-1", proposal["branch"])
    assert hosted.headers[0]["Authorization"] == "Bearer sk-0123456789"
    assert not {"top_k", "reasoning_effort"} & hosted.requests[0].keys()


def test_a_body_that_drips_for_ever_ends_at_the_deadline(world, model, notes):
    world.transform(notes, budget={"time": "1s"})
    model.script(lambda _: Reply(chunks=drip()))
    assert world.run("timed_out")["duration_s"] < 20


def test_headers_that_drip_for_ever_end_at_the_deadline(world, notes):
    def serve(listener):
        with listener.accept()[0] as connection, pytest.raises(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while True:
                connection.sendall(b"x")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        world.configure({"url": f"http://127.0.0.1:{listener.getsockname()[1]}/v1"})
        world.transform(notes, budget={"time": "1s"})
        assert world.run("timed_out")["duration_s"] < 20


def test_loopback_ignores_proxy_variables(world, model, notes):
    world.transform(notes)
    proxy = ModelServer()
    world.run("proposed", env={"HTTP_PROXY": proxy.url, "ALL_PROXY": proxy.url})
    proxy.close()
    assert (len(model.requests), proxy.requests) == (2, [])


def test_odd_arguments_are_taken_or_are_a_tool_error_and_the_history_stays_valid(world, model, code):
    world.agent(code)
    read = {"path": "src/app.py"}
    odd = [read, json.dumps(json.dumps(read)), "", "null", "[1]", '{"path": ', '{"path": 3}']
    model.script(*(call("read_file", arguments) for arguments in odd), EDIT, "done")
    world.run("proposed")
    assert [result.startswith("Error") for result in model.tool_results()] == [False] * 2 + [True] * 5 + [False]
    sent = [one for message in model.requests[-1]["messages"] for one in message.get("tool_calls", ())]
    assert all(isinstance(json.loads(one["function"]["arguments"]), dict) for one in sent)


@pytest.mark.parametrize("ids", [("", ""), ("a", "b"), ("a", "a")])
def test_two_calls_at_index_0_that_finish_with_stop_each_run_once(world, model, code, ids):
    world.agent(code)
    commands = [json.dumps({"command": f"echo {word} >> src/log"}) for word in ("one", "two")]
    calls = [
        {"index": 0, "id": i, "function": {"name": "execute_code", "arguments": c}}
        for i, c in zip(ids, commands, strict=True)
    ]
    model.script(Reply(calls=calls, finish="stop"), "done")
    assert code.blob(world.propose()["branch"], "src/log") == b"one\ntwo\n"
    assert len({message.get("tool_call_id") for message in model.requests[-1]["messages"][-2:]}) == 2


@pytest.mark.parametrize("field", ["content", "reasoning"])
def test_call_markup_is_neither_run_nor_taken_as_the_answer(world, model, code, field):
    world.agent(code)
    markup = "<tool_call>\n<function=execute_code>\n<parameter=command>touch src/x</parameter></function></tool_call>"
    model.script(Reply(**{field: markup}))
    assert "--tool-call-parser" in world.run("failed")["reason"]
    model.script(Reply(**{field: markup}), EDIT, "done")
    assert world.propose()["files"] == ["src/app.py"]


def test_nothing_runs_from_a_turn_that_hit_the_token_limit(world, model, code):
    def cut_off(request):
        calls = call("write_file", path="src/half.py", content="x").calls
        return Reply(calls=calls, usage={"prompt_tokens": 500, "completion_tokens": request["max_tokens"]})

    world.agent(code)
    model.script(cut_off, EDIT, "done")
    assert world.propose()["files"] == ["src/app.py"]


def test_thinking_stays_out_of_the_file(world, model, notes):
    world.transform(notes, inputs=["a.md"])
    model.script("Let me see.\n</think>\n\nAlpha")
    assert notes.blob(world.propose()["branch"], "a.md") == b"Alpha\n"


def test_json_mode_decodes_against_exactly_the_declared_tools(world, model, code):
    world.configure({"tool_calls": "json"})
    world.agent(code, tools=["edit_file", "read_file"])
    edit = {"tool": "edit_file", "arguments": {"path": "src/app.py", "old": "41", "new": "42"}}
    model.script("prose", {"tool": "execute_code", "arguments": {"command": "true"}}, edit, {"answer": "Fixed."})
    run = world.run("proposed")
    request = model.requests[-1]
    actions = request["response_format"]["json_schema"]["schema"]["anyOf"]
    assert [action["properties"]["tool"]["enum"] for action in actions[:-1]] == [["read_file"], ["edit_file"]]
    assert "tools" not in request
    assert {message["role"] for message in request["messages"][1:]} == {"user", "assistant"}
    assert [one["status"] for one in world.events(run, "run.tool")] == ["refused", "ok"]
