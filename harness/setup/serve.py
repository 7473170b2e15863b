"""Start a model server on loopback, and keep it only as long as it is wanted."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from harness.errors import HarnessError, Refused
from harness.host import files, http, process
from harness.host.state import short_hash
from harness.model.discovery import discover
from harness.setup import downloads, driver, last_start
from harness.setup.downloads import Tell
from harness.setup.last_start import LastStart
from harness.setup.server_faults import FREE_THE_PORT, Log, ServerFailure
from harness.setup.server_plan import ServerPlan

_LONGEST_START = 6 * 3600  # By hand, a first start downloads the weights.
_LONGEST_STEP_UNDER_SYSTEMD = 1800
_KILLED = 128 + signal.SIGKILL


class ServerDied(HarnessError):
    def __init__(self, name: str, finished: process.Finished, log: Log, old_driver: str | None = None) -> None:
        self.fault = log.fault
        if old_driver and self.fault in (None, ServerFailure.NO_CARD, ServerFailure.OLD_DRIVER):
            super().__init__(f"{name} {finished.status}, and {old_driver}")
        elif self.fault:
            super().__init__(f"{name} {log.explain(self.fault)}")
        elif finished.code == _KILLED:
            super().__init__(f"{name} was killed, as happens when the machine's own memory runs out. See `dmesg`.")
        else:
            super().__init__(f"{name} {finished.brief}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def require_free_port(plan: ServerPlan) -> None:
    host, port = plan.address
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise Refused(f"port {port} cannot be used: {os.strerror(error.errno or 0)}. {FREE_THE_PORT}") from None


@asynccontextmanager
async def serving(
    plan: ServerPlan, tell: Tell, on_output: Callable[[bytes], object] | None = None
) -> AsyncIterator[None]:
    """Run the server for the block, which begins once the model answers and is cancelled if the server dies."""
    require_free_port(plan)
    weights, log = None, Log()
    if plan.backend == "embedded":
        await downloads.program("ollama", tell)
        weights = await downloads.weights(plan.weights, tell)
        Path(plan.env["HOME"]).mkdir(parents=True, exist_ok=True)
    program = plan.program()
    env = {name: value for name, value in {**os.environ, **plan.env}.items() if name != "NOTIFY_SOCKET"}

    def take_output(chunk: bytes) -> None:
        log.feed(chunk)
        if on_output:
            on_output(chunk)

    async def server() -> None:
        argv = [str(program), *plan.argv[1:]]
        finished = await process.run(
            argv, env=env, cwd=plan.folder, timeout=None, keep=4000, on_output=take_output, may_detach=True
        )
        raise ServerDied(program.name, finished, log, await driver.too_old() if plan.backend == "vllm" else None)

    try:
        async with asyncio.TaskGroup() as group:
            running = group.create_task(server())
            async with http.session(plan.model.url, None) as session:
                await discover(session, replace(plan.model, wait=_LONGEST_START), float("inf"))
            log.clear()  # It got over whatever it has complained of so far.
            if weights:
                await _import_into_ollama(plan, weights, env, tell)
            yield
            running.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _import_into_ollama(plan: ServerPlan, weights: Path, env: dict[str, str], tell: Tell) -> None:
    async def ollama(*args: str) -> process.Finished:
        return await process.run([plan.argv[0], *args], env=env, timeout=_LONGEST_START, keep=4000)

    imported = f"harness-{short_hash(str(weights))}"
    if (await ollama("cp", imported, plan.model.model)).code == 0:
        return
    tell("Importing the model into Ollama.")
    files.save(recipe := Path(plan.env["HOME"], "Modelfile"), f"FROM {weights}\n".encode())
    for step in (("create", imported, "-f", str(recipe)), ("cp", imported, plan.model.model)):
        if (finished := await ollama(*step)).code != 0:
            raise HarnessError(f"ollama {step[0]} {finished.brief}")


def cancel_on_sigterm() -> None:
    """Make SIGTERM end the server, as Ctrl-C does."""
    if task := asyncio.current_task():
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)


async def until_stopped(plan: ServerPlan, tell: Tell) -> None:
    """Serve, going a step down the ladder each time that the server runs out of memory."""
    cancel_on_sigterm()
    with suppress(asyncio.CancelledError):
        while True:
            plan = await _serve_or_step_down(plan, tell)
            tell(f"Out of memory. Trying {plan.place_on_ladder}.")


async def _serve_or_step_down(plan: ServerPlan, tell: Tell) -> ServerPlan:
    """Serve the model. Return only if there is a smaller plan to try."""
    _notify_systemd(f"EXTEND_TIMEOUT_USEC={_LONGEST_STEP_UNDER_SYSTEMD * 1_000_000}")
    try:
        async with serving(plan, tell, lambda chunk: os.write(sys.stderr.fileno(), chunk)):
            last_start.write(plan.subject, LastStart(plan.rung))
            step = f", on {plan.place_on_ladder}" if plan.rung else ""
            tell(ready := f"{plan.model.model} is ready at {plan.model.url}{step}")
            _notify_systemd(f"READY=1\nSTATUS={ready}")
            while True:
                await asyncio.sleep(3600)
    except ServerDied as error:
        if error.fault is ServerFailure.OUT_OF_MEMORY and (smaller := plan.smaller()):
            return smaller
        # A step is kept only once it has worked.
        kept = last_start.read(plan.subject).rung
        with suppress(OSError):
            last_start.write(plan.subject, LastStart(kept, str(error)))
        raise


def _notify_systemd(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
