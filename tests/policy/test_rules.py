from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from jsonschema import Draft202012Validator

from harness.declaration import commands, validate
from harness.declaration.config import build_config, typed_amounts
from harness.declaration.lane import Budget
from harness.formats import cron
from harness.formats.duration import DAY
from harness.policy import backpressure, items
from harness.policy.mounts import mount_fault

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize("name", ["lane", "gate", "harness"])
def test_the_shipped_schemas_are_valid(name):
    Draft202012Validator.check_schema(validate.schema(name))


def test_the_defaults_in_the_schemas_are_the_real_ones():
    def defaults(schema):
        return typed_amounts({key: one["default"] for key, one in schema["properties"].items() if "default" in one})

    for key, value in defaults(validate.schema("lane")["properties"]["budget"]).items():
        assert getattr(Budget(), key) == value
    for key, value in defaults(validate.schema("harness")).items():
        assert getattr(build_config({}), key) == value


@pytest.mark.parametrize(
    ("template", "path", "output"),
    [
        ("{dir}/{stem}.zh.srt", "a.srt", "a.zh.srt"),
        ("out/{path}", "x/{name}.md", "out/x/{name}.md"),
        ("{name}", "x/a", "a"),
    ],
)
def test_output_paths(template, path, output):
    assert items.output_path(template, path) == output


@pytest.mark.parametrize(
    ("mount", "is_refused"),
    [
        ("/", True),
        ("/home", True),
        ("/home/u/.cache", False),
        ("/state/runs", True),
        ("/run/user/1", True),
        ("/opt", False),
    ],
)
def test_mounts(mount, is_refused):
    assert bool(mount_fault(Path(mount), {Path("/home/u"): "home"}, {Path("/state"): "state"})) == is_refused


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (["python3", "-u", "post.py", "sent.log"], ["python3", "post.py"]),
        ("cat x | bin/post >> sent.log", ["cat", "bin/post"]),
        (["sh", "-c", "bin/post"], ["sh", "bin/post"]),
        (["timeout", "5", "scripts/post"], ["timeout", "scripts/post"]),
    ],
)
def test_the_programs_of_a_command_leave_out_its_data(command, named):
    assert list(dict.fromkeys(commands.programs(command))) == named


def test_the_pace_binds_only_with_a_history_and_a_backlog():
    now = 100 * DAY
    assert backpressure.nightly_allowance(14, now - 20 * DAY, now - 2 * DAY, now) == 2
    assert backpressure.nightly_allowance(0, now - 20 * DAY, now - 2 * DAY, now) == 1
    assert backpressure.nightly_allowance(0, now - 5 * DAY, now - 2 * DAY, now) is None
    assert backpressure.nightly_allowance(0, now - 20 * DAY, now - 60, now) is None


@pytest.mark.parametrize(("day", "at"), [("2027-03-28", "03:00 CEST"), ("2027-10-31", "02:30 CEST")])
def test_a_night_on_which_the_clocks_change_has_one_slot(day, at):
    midnight = datetime.fromisoformat(day).replace(tzinfo=BERLIN).timestamp()
    slots = {cron.latest_slot("30 2 * * *", BERLIN, midnight + minutes * 60) for minutes in range(0, 600, 5)}
    assert [f"{datetime.fromtimestamp(slot, BERLIN):%H:%M %Z}" for slot in slots if slot > midnight] == [at]
