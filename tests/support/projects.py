"""Shipped lanes for code, as `init` leaves them."""

import sys

import yaml

_UNUSED_PLUGINS = "-p no:hypothesispytest -p no:anyio"
OUR_PYTHON = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "PYTEST_ADDOPTS": _UNUSED_PLUGINS}
"""The env of a lane that mounts this environment, for its pytest."""
ONE_TRY = {"tries": 1, "attempts": 1}


def add_lane(world, lane, repo, path=None, **keys):
    """Returns the lane's keys, with `keys` put over what `init` wrote. `path` is the person's PATH."""
    world.cli("init", "--lane", lane, "--repo", repo.path, "--no-tests", env={"PATH": path} if path else None)
    written = {**yaml.safe_load((world.root / f"lanes/{lane}.yaml").read_text()), **keys}
    if keys:
        world.lane(lane, {key: value for key, value in written.items() if value not in ([], {})})
    return written


def faults(world):
    """Return what `doctor` finds wrong with the lanes."""
    checks = world.json("doctor", code=None)["checks"]
    return " ".join(one["text"] for one in checks if one["level"] == "fault" and one["subject"].startswith("lane"))


def states(world, lane):
    return {item["id"]: item["state"] for item in world.json("items", lane)}


def shipped(world, lane, repo, **keys):
    """Add a lane as `init` writes it for a project that has this environment's pytest, ruff and mypy."""
    written = add_lane(world, lane, repo, path=OUR_PYTHON["PATH"])
    world.lane(lane, {**written, "env": {**written["env"], **OUR_PYTHON}, "mounts": [sys.prefix], **keys})
    return written
