"""Start a model server on loopback, and keep it only as long as it is wanted."""

import asyncio
import os
import shutil
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from harness.declaration.config import Config, Model
from harness.errors import HarnessError, Refused
from harness.host import files, http, process
from harness.host.sandbox import downloaded_tools
from harness.host.state import short_hash
from harness.model.discovery import discover
from harness.setup import downloads
from harness.setup.downloads import Tell

DEFAULT_WEIGHTS = {"vllm": "Qwen/Qwen3.5-35B-A3B-GPTQ-Int4", "embedded": "HuggingFaceTB/SmolLM2-135M-Instruct"}
_WINDOWS = {"vllm": 32768, "llama-server": 16384, "embedded": 4096}
_VLLM_FLAGS = (
    "--language-model-only --gpu-memory-utilization 0.95 --max-num-batched-tokens 4096 --kv-cache-dtype fp8 "
    "--enable-prefix-caching --enable-prompt-tokens-details --reasoning-parser qwen3 --enable-auto-tool-choice "
    "--tool-call-parser qwen3_coder"
)
_LONGEST_START = 1800


@dataclass(frozen=True)
class Plan:
    backend: str
    model: Model
    weights: str
    argv: list[str]
    env: dict[str, str]


def plan(config: Config, backend: str | None, weights: str | None) -> Plan:
    model = config.models.get("default", Model("default", "http://127.0.0.1:8000/v1", "qwen"))
    if not (http.is_loopback(model.url) and model.url.startswith("http:")):
        raise Refused(f"the model default is at {model.url}, and serve-model serves only plain HTTP on loopback.")
    configured = config.serve if backend in (None, config.serve.get("backend", "vllm")) else {}
    backend = backend or str(config.serve.get("backend", "vllm"))
    if not (weights := weights or configured.get("weights") or DEFAULT_WEIGHTS.get(backend)):
        raise Refused("llama-server needs a model. Give --weights, or serve.weights: a GGUF file, or USER/REPO:QUANT.")
    weights, (host, port) = os.path.expanduser(weights), _address(model)
    window, slots = model.context or _WINDOWS[backend], model.concurrency
    env: dict[str, str] = {}
    if backend == "vllm":
        argv = ["vllm", "serve", weights, "--served-model-name", model.model, *_VLLM_FLAGS.split()]
        argv += ["--max-model-len", str(window), "--max-num-seqs", str(slots)]
        env = {"VLLM_NO_USAGE_STATS": "1"}
    elif backend == "llama-server":
        argv = [
            "llama-server",
            "--model" if weights.endswith(".gguf") else "-hf",
            weights,
            "--alias",
            model.model,
            "--jinja",
        ]
        argv += ["--ctx-size", str(window * slots), "--parallel", str(slots), "--n-gpu-layers", "999"]
    else:
        home = downloaded_tools().with_name("ollama")
        env = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_NO_CLOUD": "1", "OLLAMA_NOPRUNE": "1"}
        env |= {"OLLAMA_HOST": f"[{host}]:{port}" if ":" in host else f"{host}:{port}", "OLLAMA_KEEP_ALIVE": "24h"}
        env |= {"OLLAMA_NUM_PARALLEL": str(slots), "OLLAMA_CONTEXT_LENGTH": str(window)}
        return Plan(backend, model, weights, [str(downloads.program_path("ollama")), "serve"], env)
    # The address comes last, so that no extra argument can open the server to the network.
    return Plan(backend, model, weights, [*argv, *configured.get("args", ()), "--host", host, "--port", str(port)], env)


def _address(model: Model) -> tuple[str, int]:
    url = urlsplit(model.url)
    host = url.hostname or ""
    return host if host == "::1" or host.startswith("127.") else "127.0.0.1", url.port or 80


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise Refused(
            f"port {port} cannot be used: {os.strerror(error.errno or 0)}. Is a server running already?"
        ) from None


def _executable(name: str) -> str:
    if found := shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"):
        return found
    advice = 'From the harness\'s source: pip install ".[vllm]"' if name == "vllm" else "Install llama.cpp."
    raise Refused(f"{name} is not installed. {advice} With no GPU, try --backend embedded.")


@asynccontextmanager
async def serving(plan: Plan, tell: Tell, on_output: Callable[[bytes], object] | None = None) -> AsyncIterator[None]:
    """The block runs once the model answers, and is cancelled if the server dies. The server ends with it."""
    _require_free(*_address(plan.model))
    weights = None
    if plan.backend == "embedded":
        await downloads.program("ollama", tell)
        weights = await downloads.weights(plan.weights, tell)
        Path(plan.env["HOME"]).mkdir(parents=True, exist_ok=True)
    argv = [_executable(plan.argv[0]), *plan.argv[1:]]
    env = {name: value for name, value in {**os.environ, **plan.env}.items() if name != "NOTIFY_SOCKET"}

    async def server() -> None:
        finished = await process.run(argv, env=env, timeout=None, keep=4000, on_output=on_output, may_detach=True)
        raise HarnessError(f"{Path(argv[0]).name} {finished.brief}")

    try:
        async with asyncio.TaskGroup() as group:
            running = group.create_task(server())
            async with http.session(plan.model.url, None) as session:
                await discover(session, replace(plan.model, wait=_LONGEST_START), float("inf"))
            if weights:
                await _import_into_ollama(plan, weights, env, tell)
            yield
            running.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _import_into_ollama(plan: Plan, weights: Path, env: dict[str, str], tell: Tell) -> None:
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
    """So that the server is ended, as it is on Ctrl-C."""
    if task := asyncio.current_task():
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)


async def until_stopped(plan: Plan, tell: Tell) -> None:
    cancel_on_sigterm()
    with suppress(asyncio.CancelledError):
        async with serving(plan, tell, lambda chunk: os.write(sys.stderr.fileno(), chunk)):
            tell(f"{plan.model.model} is ready at {plan.model.url}")
            _notify_systemd()
            await asyncio.Event().wait()


def _notify_systemd() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", "\0" + address[1:] if address.startswith("@") else address)
