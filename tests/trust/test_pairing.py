"""The line that `pair` prints. What sshd makes of it is in tests/live/test_peers.py."""

import shlex

import pytest

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"


@pytest.fixture
def box(world):
    world.configure(grants={"laptop": {"lanes": ["lane"], "may": ["ask"], "expires": "2999-01-02"}})
    return world


def test_pair_prints_one_restricted_line_and_changes_no_file(box):
    before = sorted(box.folder.rglob("*"))
    [line] = box.cli("pair", "laptop", f"{KEY} me@laptop").stdout.splitlines()
    assert sorted(box.folder.rglob("*")) == before
    assert line.startswith('restrict,command="') and line.endswith(f'expiry-time="29990102000000" {KEY} harness:laptop')
    assert shlex.split(line.split('"')[1])[-5:] == ["-C", str(box.root), "mcp", "--as", "laptop"]
    for encoding in ("utf-8-sig", "utf-16"):
        box.write({"key.pub": f"{KEY} Zoë's laptop\r\n\r\n".encode(encoding)})
        assert box.json("pair", "laptop", "key.pub")["line"] == line


@pytest.mark.parametrize(
    ("key", "words"),
    [
        (f"{KEY}\n{KEY}", "one public key"),
        (f'command="sh" {KEY}', "one public key"),
        ("missing.pub", "one public key"),
        (KEY[:-8], "cut short"),
        (KEY.replace("ssh-ed25519", "ssh-rsa"), "damaged"),
        ("a PRIVATE KEY of mine", "private key"),
    ],
)
def test_only_one_whole_public_key_is_paired(box, key, words):
    done = box.cli("pair", "laptop", key, code=2)
    assert words in done.stderr and not done.stdout


def test_only_a_grant_is_paired(box):
    assert "no grant" in box.cli("pair", "desk", KEY, code=78).stderr


def test_a_peer_gets_a_timer_for_what_is_owed(world):
    world.configure(peers={"box": {"host": "box"}})
    world.cli("install", "--cron", "--out", "cron")
    world.cli("install", "--systemd", "--out", "units")
    [line] = (line for line in (world.root / "cron/crontab").read_text().splitlines() if "catch-up --asks" in line)
    assert line.startswith("*/5 * * * * ")
    assert "catch-up --asks" in (world.root / "units/harness.home.outbox.service").read_text()
    assert "OnCalendar=*:0/5" in (world.root / "units/harness.home.outbox.timer").read_text()
