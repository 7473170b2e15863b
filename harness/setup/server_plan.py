"""The command that serves a model, and the smaller ones to try if the card runs out of memory."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.config import Config, Model
from harness.errors import Refused
from harness.host import http
from harness.host.sandbox import downloaded_tools
from harness.setup import downloads, last_start

DEFAULT_WEIGHTS = {"vllm": "Qwen/Qwen3.5-35B-A3B-GPTQ-Int4", "embedded": "HuggingFaceTB/SmolLM2-135M-Instruct"}
_DEFAULT_MODEL = Model("default", "http://127.0.0.1:8000/v1", "qwen")


class MemoryStep(NamedTuple):
    window: int
    slots: int
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join(filter(None, (f"a window of {self.window}", f"{self.slots} at once", " ".join(self.flags))))


_EAGER = ("--enforce-eager",)
_LADDERS = {
    "vllm": (
        MemoryStep(32768, 4),
        MemoryStep(32768, 4, _EAGER),
        MemoryStep(16384, 4, _EAGER),
        MemoryStep(16384, 2, _EAGER),
        MemoryStep(16384, 2, (*_EAGER, "--cpu-offload-gb", "4")),
    ),
    # Its own --fit moves layers off the card first, as long as --n-gpu-layers is left unset.
    "llama-server": (
        MemoryStep(16384, 4),
        MemoryStep(16384, 2),
        MemoryStep(8192, 2),
        MemoryStep(8192, 2, ("--cpu-moe",)),
    ),
    "embedded": (MemoryStep(4096, 4),),
}
# An argument that starts with one of these shows that the person has sized the server themselves.
_SIZE_OPTIONS = (
    *("--max-model-len", "--max-num", "--gpu-memory", "--kv-cache-memory", "--cpu-offload", "--enforce-eager"),
    *("--no-enforce-eager", "--ctx-size", "--parallel", "--n-gpu-layers", "--gpu-layers", "--cpu-moe", "--n-cpu-moe"),
)
_SHORT_SIZE_OPTIONS = ("-c", "-np", "-ngl", "-cmoe", "-ncmoe")
# No --kv-cache-dtype fp8: before Ada it needs FlashInfer, which compiles with nvcc and takes more than it saves.
# No --gpu-memory-utilization: unset, vLLM measures what is free and takes all of it.
_VLLM_FLAGS = (
    "--language-model-only --max-num-batched-tokens 4096 --enable-prefix-caching --enable-prompt-tokens-details "
    "--reasoning-parser qwen3 --enable-auto-tool-choice --tool-call-parser qwen3_coder"
)
# FlashInfer's sampler compiles with nvcc too.
_VLLM_VARIABLES = {"VLLM_NO_USAGE_STATS": "1", "VLLM_USE_FLASHINFER_SAMPLER": "0"}


class ServerPlan(Struct, frozen=True):
    backend: str
    model: Model
    weights: str
    args: tuple[str, ...]
    """The person gave these arguments."""
    folder: Path | None
    """Where relative paths start."""
    ladder: tuple[MemoryStep, ...]
    rung: int = 0

    @property
    def step(self) -> MemoryStep:
        return self.ladder[self.rung]

    @property
    def place_on_ladder(self) -> str:
        return f"step {self.rung + 1} of {len(self.ladder)} ({self.step})"

    def smaller(self) -> "ServerPlan | None":
        return replace(self, rung=self.rung + 1) if self.rung + 1 < len(self.ladder) else None

    @property
    def subject(self) -> str:
        """Return all that decides which step fits."""
        return repr((self.backend, self.weights, self.args, self.ladder, os.environ.get("CUDA_VISIBLE_DEVICES")))

    @property
    def address(self) -> tuple[str, int]:
        url = urlsplit(self.model.url)
        host = url.hostname or ""
        return host if host == "::1" or host.startswith("127.") else "127.0.0.1", url.port or 80

    @property
    def argv(self) -> list[str]:
        (host, port), (window, slots, flags) = self.address, self.step
        if self.backend == "embedded":
            return [str(downloads.program_path("ollama")), "serve"]
        if self.backend == "vllm":
            argv = ["vllm", "serve", self.weights, "--served-model-name", self.model.model, *_VLLM_FLAGS.split()]
            argv += ["--max-model-len", str(window), "--max-num-seqs", str(slots)]
        else:
            source = ["--model", self.weights] if self.weights.endswith(".gguf") else ["-hf", self.weights]
            argv = ["llama-server", *source, "--no-mmproj", "--alias", self.model.model, "--jinja"]
            argv += ["--ctx-size", str(window * slots), "--parallel", str(slots)]
        # The address comes last, so that no extra argument can open the server to the network.
        return [*argv, *flags, *self.args, "--host", host, "--port", str(port)]

    @property
    def env(self) -> dict[str, str]:
        """Return what is set on top of our own environment."""
        if self.backend == "embedded":
            return self._ollama_variables()
        if self.backend != "vllm":
            return {}
        variables = {name: os.environ.get(name, default) for name, default in _VLLM_VARIABLES.items()}
        path, program = os.environ.get("PATH", os.defpath), self.find_program()
        # It compiles as it starts, with tools from its own environment, which need not have been activated.
        if program and (tools := str(program.resolve().parent)) not in path.split(":"):
            variables["PATH"] = f"{tools}:{path}"
        return variables

    def _ollama_variables(self) -> dict[str, str]:
        (host, port), home = self.address, downloaded_tools().with_name("ollama")
        return {
            "HOME": str(home),
            "OLLAMA_MODELS": str(home / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
            "OLLAMA_HOST": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            "OLLAMA_KEEP_ALIVE": "24h",
            "OLLAMA_NUM_PARALLEL": str(self.step.slots),
            "OLLAMA_CONTEXT_LENGTH": str(self.step.window),
        }

    def find_program(self) -> Path | None:
        found = shutil.which(self.argv[0], path=f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}")
        return Path(found).absolute() if found else None

    def program(self) -> Path:
        if found := self.find_program():
            return found
        advice = {"vllm": 'From the harness\'s source: pip install ".[vllm]".', "llama-server": "Install llama.cpp."}
        raise Refused(
            f"{self.argv[0]} is not installed. {advice.get(self.backend, '')} With no GPU, try --backend embedded."
        )


def plan(config: Config, backend: str | None, weights: str | None, workspace: Path | None = None) -> ServerPlan:
    """Plan the server, from the step that last worked. `backend` and `weights` come from the command line."""
    model = config.models.get("default", _DEFAULT_MODEL)
    if not can_serve(model):
        raise Refused(f"the model default is at {model.url}, and serve-model serves only plain HTTP on loopback.")
    configured = config.serve if backend in (None, config.serve.get("backend", "vllm")) else {}
    backend = backend or str(config.serve.get("backend", "vllm"))
    start = Path.cwd() if weights else workspace or Path.cwd()
    if not (weights := weights or configured.get("weights") or DEFAULT_WEIGHTS.get(backend)):
        raise Refused("llama-server needs a model. Give --weights, or serve.weights: a GGUF file, or USER/REPO:QUANT.")
    args = tuple(configured.get("args", ()))
    top = ServerPlan(backend, model, _located(weights, start), args, workspace, _ladder(backend, model, args))
    return replace(top, rung=min(last_start.read(top.subject).rung, len(top.ladder) - 1))


def can_serve(model: Model) -> bool:
    return http.is_loopback(model.url) and model.url.startswith("http:")


def _located(weights: str, start: Path) -> str:
    """Return a path in full, or a name on Hugging Face as it is."""
    path = start / os.path.expanduser(weights)
    return str(path) if path.exists() or weights.startswith(("~", ".")) or weights.endswith(".gguf") else weights


def _ladder(backend: str, model: Model, args: tuple[str, ...]) -> tuple[MemoryStep, ...]:
    top = _LADDERS[backend][0]
    has_sizes = any(arg.replace("_", "-").startswith(_SIZE_OPTIONS) or arg in _SHORT_SIZE_OPTIONS for arg in args)
    if has_sizes or model.context or model.concurrency != top.slots:
        return (MemoryStep(model.context or top.window, model.concurrency),)
    return _LADDERS[backend]
