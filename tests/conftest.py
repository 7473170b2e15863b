import os
import random

import pytest
from hypothesis import HealthCheck, settings

from tests.support.model_server import ModelServer
from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=3000 if os.environ.get("HARNESS_SOAK") else 150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Use more workers than cores, since many tests wait for a deadline."""
    return len(os.sched_getaffinity(0)) * 2


@pytest.fixture(autouse=True)
def no_real_home(monkeypatch, request):
    """A test that reaches for the real home folder fails. Live tests keep it, for its download cache."""
    if not request.node.get_closest_marker("live"):
        monkeypatch.setenv("HOME", "/dev/null/home")


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def world(tmp_path, model):
    made = World(tmp_path, model.url)
    yield made
    made.close()


@pytest.fixture
def notes(world):
    return world.repo({"a.md": "alpha\n", "b.md": "beta\n", "other.txt": "other\n"})


@pytest.fixture
def code(world):
    return world.repo({"src/app.py": "def answer():\n    return 41\n", "tests/test_app.py": "assert True\n"})


@pytest.fixture
def tosses(tmp_path):
    """A pipe of seeded bytes: chance that goes on from one sandbox to the next, and is the same in each test run."""
    (folder := tmp_path / "chance").mkdir()
    os.mkfifo(pipe := folder / "tosses")
    with open(pipe, "r+b", buffering=0) as held:
        held.write(random.Random(1).randbytes(4096))
        yield pipe
