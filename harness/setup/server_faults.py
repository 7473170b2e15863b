"""Why a model server died. It says so only in its log, often hundreds of lines before the end."""

import re
from enum import Enum
from typing import NamedTuple

from harness.formats.text import one_line

INSTALL_A_COMPILER = "Install one: sudo apt install gcc"
INSTALL_THE_HEADERS = "Install them: sudo apt install python3-dev"
INSTALL_THE_DRIVER = "Check nvidia-smi and CUDA_VISIBLE_DEVICES. With no GPU, use llama-server or --backend embedded."
OLDEST_DRIVER = 580
"""NVIDIA's least for CUDA 13, which vLLM's wheel links."""
UPGRADE_THE_DRIVER = f"vLLM is built for CUDA 13, which needs driver {OLDEST_DRIVER} or later. Upgrade it, and reboot."
UPGRADE_VLLM = 'From the harness\'s source: pip install --upgrade ".[vllm]"'
FREE_THE_PORT = "Is a server running already? Stop it, or give the model another port in its url."


class Symptom(NamedTuple):
    pattern: str
    cause: str
    remedy: str


class ServerFailure(Enum):
    """Where a log shows several, the first here is the root."""

    NO_HEADERS = Symptom(r"Python\.h.{0,20}(No such file|not found)", "lacks Python's headers", INSTALL_THE_HEADERS)
    NO_COMPILER = Symptom(
        r"Failed to find C(\+\+)? compiler|No working C\+\+ compiler|No such file or directory: '\S*(cc|clang|\+\+)'"
        r"(?<!nvcc')",
        "found no C compiler",
        INSTALL_A_COMPILER,
    )
    NO_TOOLKIT = Symptom(
        r"Could not find nvcc|(nvcc|ninja): (command )?not found|No such file or directory: '\S*(nvcc|ninja)'",
        "wants the CUDA toolkit",
        "Take --kv-cache-dtype out of serve.args and leave VLLM_USE_FLASHINFER_SAMPLER unset, or set CUDA_HOME.",
    )
    PORT_TAKEN = Symptom(r"address already in use|couldn't bind HTTP server", "found its port taken", FREE_THE_PORT)
    DISK_FULL = Symptom(r"No space left on device", "filled the disk", "Make room, or set HF_HOME to a larger disk.")
    OUT_OF_MEMORY = Symptom(
        r"(?<!run )(?<!running )out of memory|OutOf(Device)?Memory|OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED"
        r"|No available memory for the cache|larger than the available KV cache|exceeds available Mamba cache"
        r"|less than desired GPU memory|(failed|unable) to allocate .{0,30}buffer",
        "ran out of memory",
        "See whether nvidia-smi shows another program on the card. If not, lower the model's context, then its "
        "concurrency, or choose smaller weights, such as a 4-bit GGUF under llama-server.",
    )
    OLD_DRIVER = Symptom(
        r"driver on your system is too old|driver version is insufficient|Insufficient_?Driver"
        r"|unsupported display driver|forward compatibility was attempted",
        "found the NVIDIA driver too old",
        UPGRADE_THE_DRIVER,
    )
    NO_CARD = Symptom(
        r"Failed to infer device type|no NVIDIA driver|No CUDA GPUs are|libcuda\.so cannot found",
        "found no GPU that it can use",
        INSTALL_THE_DRIVER,
    )
    BAD_ARGUMENT = Symptom(
        r"error: (unrecognized arguments|invalid argument)",
        "does not know one of its arguments",
        "Check serve.args, and its version with `harness doctor`.",
    )
    NO_WEIGHTS = Symptom(
        r"(RepositoryNotFound|GatedRepo|LocalEntryNotFound)Error|Invalid repository ID|failed to open GGUF file",
        "could not get its weights",
        "Check serve.weights and the network. For a gated model, run `hf auth login`.",
    )


class Log:
    """Watches a server's output as it comes, and keeps the first line that shows each fault."""

    def __init__(self) -> None:
        self._evidence: dict[ServerFailure, str] = {}
        self._unfinished = ""

    def feed(self, chunk: bytes) -> None:
        lines = re.split(r"[\r\n]", self._unfinished + chunk.decode(errors="replace"))
        self._unfinished = lines[-1][-2000:]
        for fault in ServerFailure:
            for line in lines:
                if fault not in self._evidence and re.search(fault.value.pattern, line, re.IGNORECASE):
                    self._evidence[fault] = line

    def clear(self) -> None:
        self._evidence.clear()

    @property
    def fault(self) -> ServerFailure | None:
        return next((fault for fault in ServerFailure if fault in self._evidence), None)

    def explain(self, fault: ServerFailure) -> str:
        return f"{fault.value.cause} ({one_line(self._evidence[fault], 240)}). {fault.value.remedy}"
