import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.ledger import migrations
from tests.support.world import write


def tamper(world, script):
    """As someone would who knew to put the triggers back."""
    with closing(sqlite3.connect(world.state / "ledger.db")) as ledger:
        triggers = ledger.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        ledger.executescript("".join(f"DROP TRIGGER {name};" for name, _ in triggers) + script + ";")
        ledger.executescript("".join(f"{sql};" for _, sql in triggers))


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE events SET data = replace(data, 'manual', 'scheduled')",
        "DELETE FROM events WHERE seq = 2",
        "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
        "UPDATE heads SET state = 'succeeded'",
    ],
)
def test_an_edited_ledger_is_found_out(world, script):
    world.script("false")
    world.run("failed")
    world.cli("pause")
    assert world.json("verify") == {"ok": True, "findings": []}
    tamper(world, script)
    assert "Repair: " in world.cli("verify", code=1).stdout


def test_each_disagreement_with_git_and_the_inbox_names_its_repair(world, notes):
    world.transform(notes)
    world.transform(notes, name="reporter", landing="inbox")
    change, report = world.propose(), world.propose(lane="reporter")
    world.cli("verify")
    notes.git("branch", "harness/lane/stray")
    notes.git("branch", "-f", change["branch"], "main")
    write(world.state, {f"inbox/{report['id']}.md": "forged\n", "inbox/stray.md": ""})
    findings = world.json("verify", code=1)["findings"]
    assert len(findings) == 4 and all(finding["repair"] for finding in findings)
    assert f"git branch -f {change['branch']} {change['commit']}" in str(findings)


def test_a_newer_format_is_refused_and_left_as_it_is(world):
    world.script("touch ran")
    world.cli("log")
    tamper(world, "PRAGMA user_version = 99")
    before = (world.state / "ledger.db").read_bytes()
    assert "Upgrade harness" in world.cli("run", "lane", code=1).stderr
    assert (world.state / "ledger.db").read_bytes() == before and not (world.root / "ran").exists()


def test_migrations_go_forward_whole_or_not_at_all(tmp_path, monkeypatch):
    connection, released = sqlite3.connect(tmp_path / "db", isolation_level=None), migrations.MIGRATIONS
    migrations.migrate(connection)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, ("CREATE TABLE later (x)", "not sql")])
    with pytest.raises(sqlite3.Error):
        migrations.migrate(connection)
    assert migrations.version(connection) == len(released)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, ("CREATE TABLE later (x)",)])
    migrations.migrate(connection)
    monkeypatch.setattr(migrations, "MIGRATIONS", released)
    with pytest.raises(HarnessError, match="newer"):
        migrations.version(connection)


def test_a_state_folder_of_format_1_opens_whole(world):
    saved = Path(__file__).with_name("state-format-1")
    shutil.copytree(saved, world.state)
    with closing(sqlite3.connect(world.state / "ledger.db")) as ledger:
        ledger.executescript((saved / "ledger.sql").read_text())
    runs, proposals = world.json("log"), world.json("queue", "--all")
    assert [run["outcome"] for run in runs] == ["unknown", "succeeded", "refused", "proposed", "proposed", "proposed"]
    assert [(one["kind"], one["state"]) for one in proposals] == [
        ("change", "accepted"),
        ("change", "rejected"),
        ("report", "pending"),
        ("report", "pending"),
    ]
    assert "+ALPHA" in world.json("show", proposals[0]["id"])["diff"]
    assert "ALPHA" in world.json("show", proposals[2]["id"])["text"]
    assert world.json("show", runs[1]["run"])["effects"][0]["receipt"] == "receipt-1\n"
    assert all(world.json("show", run["run"])["transcript"] for run in runs[3:])
    world.cli("status", "--check", code=1)
    world.cli("settle", runs[0]["run"], "failed")
    world.cli("verify")
