"""A laptop's workspace and a box's, joined by a private sshd on loopback."""

import getpass
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.setup.serve import free_port
from tests.docs.pages import blocks, file_named_by
from tests.support.grants import session_with
from tests.support.model_server import call
from tests.support.world import PROJECT, World, wait_for

GRANT = {"lanes": ["lane"], "may": ["read", "ask", "stop"], "budget": {"bytes": 10_000}, "expires": "2999-01-01"}


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    def __init__(self, folder):
        folder.mkdir()
        self.port, self.keys, self.known_hosts = free_port(), folder / "authorized_keys", folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {make_key(folder / 'host')}")
        self._settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": self.keys,
            "PidFile": "none",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
        }
        self._process = None

    def start(self):
        Path("/run/sshd").mkdir(exist_ok=True)
        options = (f"-o{key}={value}" for key, value in self._settings.items())
        self._process = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", "/dev/null", *options])
        wait_for(self._listens)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self._process.terminate()
        self._process.wait()


@pytest.fixture
def sshd(tmp_path):
    (server := Sshd(tmp_path / "sshd")).start()
    yield server
    server.stop()


@pytest.fixture
def box(world, model, code):
    world.root = world.folder / """the box's "work" $HOME"""
    world.configure(grants={"laptop": GRANT})
    world.gate("ok", check="preserves", keep=["code"])
    world.agent(code, each={"asked": True})
    model.script(call("write_file", path="src/new.py", content="NEW = 1\n"), "Done.")
    return world


@pytest.fixture
def laptop(tmp_path, model, box, sshd):
    (tmp_path / "laptop").mkdir()
    made = World(tmp_path / "laptop", model.url)
    made.peer = {"host": "127.0.0.1", "port": sshd.port, "key": "~/my 100% key", "known_hosts": str(sshd.known_hosts)}
    made.configure(peers={"box": made.peer})
    sshd.keys.write_text(box.cli("pair", "laptop", make_key(made.home / "my 100% key")).stdout)
    return made


def ssh(laptop, sshd, *options):
    trust = (f"-oUserKnownHostsFile={sshd.known_hosts}", "-oBatchMode=yes", "-oIdentitiesOnly=yes")
    key = f'-oIdentityFile="{laptop.home}/my 100%% key"'
    return ["ssh", "-F/dev/null", f"-p{sshd.port}", key, *trust, *options, "127.0.0.1"]


def test_a_laptop_asks_and_reads_the_result(laptop, box):
    asked = laptop.json("ask", "lane", "Add a file.", "--on", "box")
    assert asked["delivered"] and [item["id"] for item in box.json("items", "lane")] == [asked["id"]]
    proposal = box.propose()
    assert proposal["origin"] == "laptop"
    assert f"pending  {proposal['id']}" in laptop.cli("status", "--on", "box").stdout
    assert "+NEW = 1" in laptop.cli("show", asked["id"], "--on", "box").stdout
    assert laptop.json("stop", "lane", "--on", "box") == []
    assert laptop.json("ask", "lane", "--withdraw", asked["id"], "--on", "box")["pending"] == [proposal["id"]]


def test_a_laptop_is_cut_off_in_mid_session(laptop, box, sshd):
    with session_with(ssh(laptop, sshd), laptop.env) as session:
        session.call("ask", lane="lane", text="Add a file.")
        box.configure()
        assert "no grant" in session.refusal("status")
    assert "no grant" in laptop.cli("status", "--on", "box", code=75).stderr
    assert len(box.json("items", "lane")) == 1


def test_a_paired_key_can_run_nothing_else(laptop, box, sshd):
    def attempt(*options, command=()):
        argv = [*ssh(laptop, sshd, *options), *command]
        return subprocess.run(argv, input=f"touch {mark}\n", capture_output=True, text=True, timeout=60)

    mark = box.folder / "mark"
    assert attempt(command=[f"touch {mark}"]).returncode == attempt().returncode == 0
    assert "PTY allocation request failed" in attempt("-tt").stderr
    assert "administratively prohibited" in attempt(f"-W127.0.0.1:{sshd.port}").stderr
    assert not mark.exists()


def test_a_key_that_is_not_paired_feeds_nothing_to_a_shell(laptop, box, sshd):
    sshd.keys.write_text((laptop.home / "my 100% key.pub").read_text())
    done = laptop.cli("ask", "lane", f"$(touch {box.folder}/mark)", "--on", "box", code=75)
    assert "not paired" in done.stdout and not (box.folder / "mark").exists()


def test_an_ask_waits_and_shows_after_ten_minutes(laptop, box, sshd):
    sshd.stop()
    first, again = (laptop.json("ask", "lane", "Add a file.", "--on", "box", code=75) for _ in range(2))
    assert first == again and "Connection refused" in first["reason"]
    gone = laptop.json("ask", "lane", "Never mind.", "--on", "box", code=75)["id"]
    assert "not be sent again" in laptop.cli("ask", "lane", "--withdraw", gone, "--on", "box", code=75).stderr
    assert [one["id"] for one in laptop.json("status", "--on", "box", code=75)["owed"]] == [first["id"]]
    assert laptop.json("status", "--check", now=time.time() + 300)["notices"] == []
    [notice] = laptop.json("status", "--check", code=1, now=time.time() + 601)["notices"]
    assert all(words in notice["text"] for words in (first["id"], "lane on box", "Add a file.", "Connection refused"))
    sshd.start()
    assert laptop.cli("catch-up", "--asks").stdout == f"{first['id']} has arrived.\n"
    assert [item["id"] for item in box.json("items", "lane")] == [first["id"]]
    assert laptop.json("status", now=time.time() + 601)["notices"] == []


def test_an_ask_arrives_once_however_often_it_is_sent(laptop, box, sshd):
    """The box takes each ask, and its answer is lost."""
    line = sshd.keys.read_text()
    deaf = "--as laptop > >(sed -u /structuredContent/Q; kill $$)"
    sshd.keys.write_text(line.replace("--as laptop", deaf, 1))
    asked = laptop.json("ask", "lane", "Add a file.", "--on", "box", code=75)
    assert len(box.json("items", "lane")) == 1 and "still waits" in laptop.cli("catch-up", "--asks").stdout
    sshd.keys.write_text(line)
    status = laptop.json("status", "--on", "box")
    assert (status["owed"], status["asks_left"], [one["id"] for one in status["asks"]]) == ([], 19, [asked["id"]])


def test_what_the_box_turns_down_is_not_owed(laptop, box):
    assert "only for lane" in laptop.cli("ask", "other", "Add a file.", "--on", "box", code=78).stderr
    assert 'no peer "bx"' in laptop.cli("ask", "lane", "Add a file.", "--on", "bx", code=2).stderr
    assert laptop.json("status", now=time.time() + 601)["notices"] == []


def test_an_ask_that_waits_is_not_lost_by_typing_it_again(laptop, box, sshd):
    sshd.stop()
    asked = laptop.json("ask", "lane", "Add a file.", "--on", "box", code=75)
    sshd.start()
    box.configure(grants={"laptop": {**GRANT, "may": ["read"]}})
    assert "may not ask" in laptop.json("ask", "lane", "Add a file.", "--on", "box", code=75)["reason"]
    box.configure(grants={"laptop": GRANT})
    assert [one["id"] for one in laptop.json("status", "--on", "box")["asks"]] == [asked["id"]]


def test_the_page_on_pairing(laptop, box, sshd, code):
    """Only the box's address is changed, and `ssh box` stands for a shell there."""
    box.agent(code, name="do-tasks", each={"asked": True})
    (laptop.home / ".ssh").mkdir()
    (box.home / ".ssh").mkdir()
    sshd.keys.unlink()
    sshd.keys.symlink_to(box.home / ".ssh/authorized_keys")
    address = f"host: {getpass.getuser()}@127.0.0.1, port: {sshd.port}, known_hosts: {sshd.known_hosts}"
    for kind, text in blocks(PROJECT / "docs/pairing.md"):
        here = box if "on the box" in text.lower() else laptop
        if kind == "yaml":
            here.configure()
            base = (here.root / "harness.yaml").read_text()
            here.write({file_named_by(text): base + text.replace("host: me@box", address)})
            continue
        text = text.replace("scp ", "cp ").replace("me@box:", str(box.home)).replace("harness install\n", "")
        subprocess.run(["bash", "-ec", text], cwd=here.root, env=here.env, check=True, stdin=subprocess.DEVNULL)
    assert box.propose(lane="do-tasks")["origin"] == "laptop"
