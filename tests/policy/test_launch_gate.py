from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.declaration import validate
from harness.declaration.sources import File, GateSource, LaneSource, read_document
from harness.policy import launch, tools
from harness.policy.digest import approval_digest
from tests.support.world import AGENT, TRANSFORM

CONFIG = b"""
models: {default: {url: "http://127.0.0.1:1/v1", model: qwen}}
mcp: {kb: {url: "http://127.0.0.1:1/mcp", read_only: [search, Send_Message]}}
limits: {time: 1h}
"""
AGENT, TRANSFORM = {**AGENT, "repo": "r"}, {**TRANSFORM, "repo": "r"}
SCRIPT = {"kind": "script", "command": ["true"]}
MISSING = object()
SITE = "https://docs.example.com"
READER = {**AGENT, "landing": "inbox", "tools": ["open_page"], "sites": [SITE]}
WITHOUT_SITES = [tool for tool in tools.BUILT_IN if tool not in tools.NEED_SITES]


def source(lane, config=CONFIG):
    data = (
        lane
        if isinstance(lane, bytes)
        else yaml.safe_dump({k: v for k, v in lane.items() if v is not MISSING}).encode()
    )
    gates = {
        "ok": GateSource(read_document("gates/ok.yaml", File(b"command: [true]"), "gate")),
        "broken": GateSource(read_document("gates/broken.yaml", File(b"comand: x"), "gate")),
    }
    config = read_document("harness.yaml", File(config), "harness")
    return LaneSource(
        "lane", Path("/w"), Path("/h"), config, read_document("lanes/lane.yaml", File(data), "lane"), gates
    )


def violations(lane, config=CONFIG):
    verdict = launch.clear(source(lane, config))
    found = verdict if isinstance(verdict, list) else []
    assert not any("could not be judged" in one.message for one in found), found
    return found


def approved(lane):
    return {**lane, "approved": approval_digest(source(lane))}


BREACHES = [
    *(("toolset", {**AGENT, "tools": value}) for value in (MISSING, None, [], "all", ["*"], ["ALL"], ["read_*"], [3])),
    *(("toolset", {**AGENT, "tools": value}) for value in (["red_file"], list(tools.BUILT_IN), ["mcp:kb.delete"])),
    ("toolset", {**AGENT, "tools": ["mcp:kb.*"]}),
    ("toolset", {**TRANSFORM, "tools": []}),
    ("toolset", {**AGENT, "tools": WITHOUT_SITES}),
    ("toolset", {**READER, "tools": [*WITHOUT_SITES, "open_page"]}),
    *(("wall", {**AGENT, "tools": [name]}) for name in ("memory", "CronJob", "send_message", "mcp:kb.Send_Message")),
    ("wall", approved({**AGENT, "reversibility": "R2", "tools": ["memory"]})),
    *(("reversible_tools", approved({**AGENT, "reversibility": "R2", "tools": [one]})) for one in tools.ONLY_UP_TO_CAP),
    *(("landing", {**TRANSFORM, "landing": value}) for value in (MISSING, None, "main", ["inbox"])),
    ("landing", {**TRANSFORM, "reversibility": "R0"}),
    *(("landing", {**AGENT, "writes": value}) for value in (MISSING, [], None)),
    *(("landing", {**TRANSFORM, "output": value}) for value in ("../x", "/etc/x", "~/x", "a/../../x", ".git/config")),
    *(("reversibility", {**TRANSFORM, "reversibility": value}) for value in (MISSING, "R4", "r1", 1, "R3", "R2")),
    ("reversibility", approved({**TRANSFORM, "reversibility": "R3"})),
    ("reversibility", {**TRANSFORM, "reversibility": "R2", "approved": "sha256:0"}),
    ("reversibility", {**SCRIPT, "reversibility": "R3"}),
    ("reversibility", {**AGENT, "reversibility": "R0", "landing": "inbox", "tools": ["edit_file"]}),
    ("reversibility", {**TRANSFORM, "effect": {"command": ["x"]}}),
    *(("gate_chain", {**TRANSFORM, "gates": value}) for value in (MISSING, None, [], "ok", ["nope"], ["ok", "broken"])),
    ("gate_chain", {**SCRIPT, "repo": "r", "writes": ["*"]}),
]


@pytest.mark.parametrize("number", range(len(BREACHES)))
def test_a_breach_is_reported_under_its_boundary_alone(number):
    boundary, lane = BREACHES[number]
    assert {one.boundary for one in violations(lane)} == {boundary}


@pytest.mark.parametrize(
    "lane",
    [AGENT, TRANSFORM, SCRIPT, approved({**TRANSFORM, "reversibility": "R2"}), {**AGENT, "tools": ["mcp:kb.search"]}],
)
def test_a_sound_lane_is_cleared(lane):
    assert violations(lane) == []


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"enabled": "false"}, "true or false"),
        ({"promt": "x"}, 'Did you mean "prompt"'),
        ({"model": "nope"}, 'no model "nope"'),
        ({"budget": {"time": "2h"}}, "over the limit"),
        ({"budget": {"time": "0s"}}, "above zero"),
        ({"budget": {"turns": 0}}, "at least 1"),
        ({"schedule": "0 3 30 2 *"}, "never fires"),
        ({"schedule": "@reboot"}, "not a schedule"),
        ({"schedule": "0 3 L * *"}, "not a schedule"),
        ({"format": "json"}, "needs it"),
        ({"output": "{nme}.md"}, "may use only"),
        ({"inputs": ["./a.md"]}, "can match nothing"),
        ({"inputs": ["*.{md,txt}"]}, "no braces"),
        ({"inputs": ["!a"]}, "only exclude"),
        ({"output": "{dir}"}, "name a file"),
        ({"env": {"HARNESS_RUN_ID": "x"}}, "does not start with HARNESS_"),
        ({"prompt_file": "gone.md", "prompt": MISSING}, "does not exist"),
        ({"command": "x"}, "does not apply"),
    ],
)
def test_a_faulty_declaration_says_how_to_mend_it(keys, words):
    [violation] = violations({**TRANSFORM, **keys})
    assert violation.boundary == "declaration"
    assert words in violation.message


@pytest.mark.parametrize("key", ["prompt", "model", "tools"])
def test_a_script_takes_none_of_a_models_keys(key):
    assert [one.boundary for one in violations({**SCRIPT, key: AGENT.get(key, "default")})] == ["declaration"]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 35))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("kind: agent\ntools: [a]\n\ntools: [b]\n", 4, "lines 2 and 4"),
        ("kind: script\nschedule: */5 * * * *\n", 2, "quotes"),
        ("kind: transform\ninputs: [**/*.md]\n", 2, "quotes"),
        ("kind: script\nbudget:\n\ttime: 1m\n", 3, "tabs"),
        ("", 1, "empty"),
        ("kind: script\n---\nkind: script\n", 2, "second YAML document"),
        ("kind: !!python/object:os.system x\n", 1, "not supported"),
        ("a: " + "[" * 5000, 1, "nest"),
        ("a: " + "[" * 60 + "]" * 60, 1, "nested more than"),
        (ALIAS_BOMB, 14, "too many values"),
        ("#" * 1_000_001, 1, "larger than 1 MB"),
    ],
    ids=range(11),
)
def test_unreadable_yaml_names_its_line_and_cause(text, line, words):
    [violation] = violations(text.encode())
    assert (violation.boundary, violation.line) == ("declaration", line)
    assert words in violation.message


def test_a_word_stays_a_word():
    lane = launch.clear(source(b"kind: script\ncommand: [sleep, 1.50]\nenv: {LANGUAGE: no, AT: 3:30, MODE: 010}")).lane
    assert lane.env == {"LANGUAGE": "no", "AT": "3:30", "MODE": "010"}
    assert lane.command == ["sleep", "1.50"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lane_reads_the_same_however_it_was_saved(encoding):
    text = yaml.safe_dump(AGENT)
    assert launch.clear(source(text.replace("\n", "  \r\n").encode(encoding))).lane == launch.clear(source(AGENT)).lane


def test_a_default_budget_comes_down_to_a_limit():
    assert launch.clear(source(SCRIPT, b"limits: {time: 1m}")).lane.budget.time == 60


def test_every_violation_is_reported_at_once():
    lane = {**AGENT, "tools": ["memory", "*", "delegate"], "reversibility": "R3", "landing": "x", "gates": [], "x": 1}
    assert len({one.boundary for one in violations(lane)}) == 7


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sites": MISSING}, "needs an agent with sites"),
        ({"sites": [f"{SITE}:{port}" for port in range(1, 10)]}, "at most 8"),
        ({"sites": SITE}, "must be a list"),
        *(({"sites": [site]}, "not an http or https origin") for site in ("*", "example.com", "https://*.example.com")),
        ({"sites": [f"{SITE}/guide"]}, f"Write {SITE}."),
        ({"tools": ["read_file"]}, "nothing uses sites"),
        ({"each": {"pages": [f"{SITE}:8443/news"]}}, "not among the lane's sites"),
        ({"each": {"pages": ["file:///etc/passwd"]}}, "not an http or https address"),
        ({"each": {"pages": [SITE]}, "landing": "proposal"}, "landing: inbox"),
        ({**TRANSFORM, "tools": MISSING}, '"sites" does not apply'),
    ],
)
def test_sites_are_whole_origins_that_an_agent_uses(keys, words):
    assert violations(READER) == []
    assert any(words in one.message for one in violations({**READER, **keys}))


WORDS = st.sampled_from([*tools.BUILT_IN, *tools.GRADES, "agent", "script", "inbox", "proposal", "ok", "1m", "r", "*"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["time", "command", "secrets", "x"]), inner)
    ),
    max_leaves=5,
)
KEYS = list(validate.schema("lane")["properties"])
DECIDING = {"kind", "tools", "landing", "reversibility", "gates", "writes", "output", "effect", "approved", "repo"}


@given(st.sampled_from(BREACHES), st.dictionaries(st.sampled_from(sorted({*KEYS} - DECIDING)), VALUES, max_size=3))
def test_no_other_key_lets_a_breach_through(breach, extra):
    boundary, lane = breach
    assert boundary in {one.boundary for one in violations({**lane, **extra})}


@given(st.sampled_from([AGENT, TRANSFORM]), st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=3))
def test_whatever_is_cleared_keeps_every_boundary(lane, changes):
    lane = {**lane, **changes}
    if not violations(lane):
        named = set(lane.get("tools", ()))
        assert lane["reversibility"] == "R1" or (lane["reversibility"], lane["landing"]) == ("R0", "inbox")
        assert lane["landing"] in ("proposal", "inbox")
        assert set(lane["gates"]) == {"ok"}
        assert named < set(tools.BUILT_IN)
        assert bool(named) == (lane["kind"] == "agent")
        assert "effect" not in lane


@given(st.dictionaries(st.sampled_from(list(validate.schema("harness")["properties"])), VALUES, max_size=3))
def test_no_config_crashes_the_checker(config):
    assert violations(AGENT, yaml.safe_dump(config).encode())


@pytest.mark.parametrize("key", ["grants", "peers"])
def test_a_section_that_may_be_empty_says_what_it_must_be(key):
    messages = [one.message for one in violations(AGENT, CONFIG + f"{key}: [editor]".encode())]
    assert f'{key} must be a set of keys or left out, but it is ["editor"].' in messages


@given(st.binary(max_size=60) | st.text("kind: script\n-[]{},&*a!|>'\"#?<\t", max_size=60).map(str.encode))
def test_no_bytes_crash_the_checker(data):
    assert violations(data)
