"""Real servers and programs. What is downloaded is cached, and whatever is missing fails the test."""

import asyncio
import os
import shutil
import subprocess
import zipfile
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import sync_playwright

from harness.host import registries
from harness.host.sandbox import downloaded_tools
from harness.setup import downloads
from harness.setup.serve import free_port
from harness.setup.server_plan import DEFAULT_WEIGHTS
from tests.support.browser import QUIET, watch
from tests.support.model_server import material
from tests.support.rust import rust_home
from tests.support.servers import running, served
from tests.support.world import BIN


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "live":
            item.add_marker(pytest.mark.live)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def open_page(world, chromium):
    """Start the review page's server, and open it in a browser that has nothing stored."""
    faults, contexts = [], []

    def open_it(**options):
        url = world.start("review", "--web", "--no-open").stdout.readline().split()[-1]
        contexts.append(context := chromium.new_context(**options))
        context.on("page", lambda page: watch(page, url.partition("?")[0], faults))
        (page := context.new_page()).goto(url)
        return page

    yield open_it
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def four(world, model, notes):
    """The id of a proposal of four notes."""
    notes.commit({"c.md": "gamma\n", "d.md": "delta\r\nepsilon\r\n"})
    world.gate("ok", '! test -e breaks-it && ! grep -q BAD "$HARNESS_OUTPUT"')
    world.transform(notes)
    model.script(lambda request: material(request).upper())
    return world.propose()["id"]


@pytest.fixture(scope="session")
def weights():
    return asyncio.run(downloads.weights(DEFAULT_WEIGHTS["embedded"], print))


@pytest.fixture
def rust(world):
    """Put Rust on the person's PATH, and return the keys of a lane that has it."""
    world.env["PATH"] = f"{rust_home()}/bin:{world.env['PATH']}"
    return {"mounts": [str(rust_home())], "env": {"PATH": f"{rust_home()}/bin:/usr/bin:/bin"}}


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    with served(tmp_path_factory.mktemp("ollama"), "--backend", "embedded") as model:
        yield model


@pytest.fixture(scope="session")
def llama_server(ollama, tmp_path_factory):
    prefix = downloaded_tools() / "llama.cpp"
    if not (prefix / "small.gguf").exists():
        asyncio.run(registries.install_from_conda_forge(["llama.cpp * cpu*"], prefix))
        converted = max(
            downloaded_tools().with_name("ollama").glob("models/blobs/*"), key=lambda path: path.stat().st_size
        )
        subprocess.run(
            [prefix / "bin/llama-quantize", converted, prefix / "small.gguf", "Q8_0"], check=True, capture_output=True
        )
    env = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    with served(
        tmp_path_factory.mktemp("llama"), "--backend", "llama-server", "--weights", prefix / "small.gguf", env=env
    ) as model:
        yield model


@pytest.fixture(scope="session")
def vllm_renderer(weights, tmp_path_factory):
    """vLLM's own request handling, which needs no GPU."""
    program, port = downloaded_tools() / "vllm/vllm-rs", free_port()
    folder = tmp_path_factory.mktemp("vllm")
    if not program.exists():
        subprocess.run([BIN / "pip", "download", "-q", "--no-deps", "--dest", folder, "vllm==0.36.0"], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extract("vllm/vllm-rs", downloaded_tools())
        program.chmod(0o755)

    def answers():
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    flags = (
        f"--served-model-name qwen --host 127.0.0.1 --port {port} --tool-call-parser qwen3_coder --max-model-len 8192"
    )
    with running([program, "render", weights, *flags.split()], folder / "log", answers):
        yield f"http://127.0.0.1:{port}/v1"
