"""Real servers, started for the length of a block."""

import subprocess
from contextlib import contextmanager

from harness.setup.serve import free_port
from tests.support.world import BIN, wait_for, write


@contextmanager
def running(command, log, is_ready, **options):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        wait_for(lambda: process.poll() is not None or is_ready(), 900)
        assert process.poll() is None, log.read_text()[-3000:]
        yield process
    finally:
        process.terminate()
        process.wait(30)


@contextmanager
def served(folder, *args, **options):
    """`harness serve-model`, as a user would start it."""
    model = {"url": f"http://127.0.0.1:{free_port()}/v1", "model": "small", "tool_calls": "json", "context": 4096}
    write(folder, {"harness.yaml": f"models: {{default: {model}}}"})
    log = folder / "log"
    with running(
        [BIN / "harness", "-C", folder, "serve-model", *args],
        log,
        lambda: "is ready" in log.read_text(errors="replace"),
        **options,
    ):
        yield {key: value for key, value in model.items() if key != "context"}
