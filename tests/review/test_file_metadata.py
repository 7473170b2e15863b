"""A decision keeps each file's metadata, in a plain folder and in a repo's checkout."""

import os
import shutil
import struct

import pytest

from harness.host import files, metadata
from harness.host.private_repo import blob_id
from tests.support.model_server import call, material
from tests.support.world import Repo, write

ACL = "system.posix_acl_access"
# The owner writes, user 4321 reads, and the file's group and all others have nothing.
_ENTRIES = ((0x01, 6, -1), (0x02, 4, 4321), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1))
ONE_READER = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in _ENTRIES)
NOTES = dict.fromkeys(("secret.md", "shared.md", "open.md", "locked/in.md"), "top\n")
OWNER, GROUP = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getgroups()[-1])


def facts(path):
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path) if not name.startswith("security.")}
    return status.st_mode & 0o7777, status.st_uid, status.st_gid, attributes


def accept_and_die(world, proposal):
    """Have git kill the command as soon as the base has moved."""
    has_moved = "*--ff-only*|*update-ref*heads/main*"
    dying = f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\ncase "$*" in {has_moved}) kill -9 $PPID;; esac\n'
    write(world.home, {"bin/git": dying})
    world.cli("accept", proposal["id"], code=-9, env={"PATH": f"{world.home}/bin:{world.env['PATH']}"})


@pytest.fixture(params=["folder", "repo"])
def place(request, world, model):
    """Return the root of some notes, and the keys with which a lane names it."""
    root = world.repo(NOTES).path if request.param == "repo" else world.folder / "vault"
    write(root, NOTES)
    (root / "secret.md").chmod(0o600)
    (root / "locked").chmod(0o700)
    os.setxattr(root / "secret.md", "user.xdg.tags", b"red")
    os.chown(root / "shared.md", OWNER, GROUP)
    os.setxattr(root / "shared.md", ACL, ONE_READER)
    model.script(lambda request: material(request).upper())
    return root, {"repo": None, request.param: str(root)}


def test_a_file_keeps_all_its_metadata_through_accept_and_undo(world, place):
    root, keys = place
    os.setxattr(root, "system.posix_acl_default", ONE_READER)
    before = {name: facts(root / name) for name in NOTES}
    world.transform(**keys)
    proposal = world.propose()
    for verb, text in (("accept", "TOP\n"), ("undo", "top\n")):
        world.cli(verb, proposal["id"])
        assert {(root / name).read_text() for name in NOTES} == {text}
        assert {name: facts(root / name) for name in NOTES} == before


def test_an_output_is_as_private_as_its_source(world, place):
    root, keys = place
    world.transform(**keys, output="fr/{path}")
    world.cli("accept", world.propose()["id"])
    assert facts(root / "fr/shared.md") == (0o640, OWNER, GROUP, {ACL: ONE_READER})
    assert facts(root / "fr/secret.md") == facts(root / "fr/locked/in.md") == (0o600, os.geteuid(), os.getegid(), {})
    assert facts(root / "fr/open.md") == facts(root / "open.md")


def test_an_output_that_is_made_anew_follows_a_source_that_has_become_private(world, place):
    root, keys = place
    world.transform(**keys, inputs=["/open.md"], output="fr/{path}")
    world.cli("accept", world.propose()["id"])
    os.setxattr(root / "fr/open.md", "user.xdg.tags", b"blue")
    write(root, {"open.md": "now private\n"})
    (root / "open.md").chmod(0o600)
    if keys["repo"]:
        Repo(root, world.env, {}).commit({"open.md": "now private\n"})
    world.cli("accept", world.propose()["id"])
    assert facts(root / "fr/open.md") == (0o600, os.geteuid(), os.getegid(), {"user.xdg.tags": b"blue"})


def test_what_an_agent_writes_in_a_folder_is_private_though_it_removes_an_open_file(world, model):
    write(root := world.folder / "vault", NOTES)
    (root / "secret.md").chmod(0o600)
    world.agent(None, folder=str(root), writes=["*.md"])
    model.script(call("execute_code", command="cat open.md secret.md > both.md; rm open.md"), "Done.")
    world.cli("accept", world.propose()["id"])
    assert facts(root / "both.md")[0] == 0o600


def test_a_file_that_an_agent_moves_stays_private_there_and_back(world, model, place):
    root, keys = place
    before = facts(root / "secret.md")
    world.agent(**keys, writes=["*.md"])
    model.script(call("execute_code", command="mv secret.md moved.md; chmod +x shared.md"), "Done.")
    proposal = world.propose()
    world.cli("accept", proposal["id"])
    assert (facts(root / "moved.md")[0], facts(root / "shared.md")[:3]) == (0o600, (0o750, OWNER, GROUP))
    world.cli("undo", proposal["id"])
    assert (facts(root / "secret.md"), facts(root / "shared.md")[3]) == (before, {ACL: ONE_READER})


def test_an_accept_that_is_killed_leaves_the_output_private_by_the_next_command(world, place):
    root, keys = place
    world.transform(**keys, inputs=["/secret.md"], output="fr/{path}")
    proposal = world.propose()
    accept_and_die(world, proposal)
    assert world.proposal(proposal["id"])["state"] == "accepted"
    assert facts(root / "fr/secret.md")[0] == 0o600


def test_a_note_with_a_hard_link_is_written_in_place_and_finished_if_that_is_cut_short(world, model):
    write(root := world.folder / "vault", {"a.md": "top\n"})
    os.link(root / "a.md", link := world.folder / "link.md")
    world.transform(None, folder=str(root))
    model.script("TOP\n")
    proposal = world.propose()
    accept_and_die(world, proposal)
    write(root, {"a.md": "TO", f".harness-{blob_id(link.read_bytes().upper())[:12]}": "TOP\n"})
    assert world.proposal(proposal["id"])["state"] == "accepted"
    assert (link.read_text(), os.listdir(root)) == ("TOP\n", ["a.md"])


def test_a_file_of_the_workspace_keeps_its_metadata_when_it_is_saved(tmp_path):
    write(tmp_path, {"memory.md": "old"})
    os.setxattr(path := tmp_path / "memory.md", ACL, ONE_READER)
    before = facts(path)
    files.save(path, b"new", mode=0o644)
    assert facts(path) == before


def test_no_one_gains_access_where_an_acl_cannot_be_kept(tmp_path):
    write(tmp_path, {"a.md": ""})
    assert not metadata.Metadata(0o640, os.geteuid(), os.getegid(), {ACL.encode(): b"unfit"}).give_to(tmp_path / "a.md")
    assert facts(tmp_path / "a.md")[0] == 0o600
