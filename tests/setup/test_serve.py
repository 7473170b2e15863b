"""Starting a model server, with a stand-in for vLLM. A real systemd does the same in tests/live."""

import subprocess
import sys

import pytest

from harness.setup.serve import free_port
from harness.setup.server_faults import Log, ServerFailure
from tests.support.servers import OUT_OF_MEMORY, stand_in_vllm, starts
from tests.support.world import BIN, write


@pytest.fixture
def machine(world):
    """The stand-in is linked to from the PATH, as pipx would have it."""
    (world.home / "bin").mkdir()
    (world.home / "bin/vllm").symlink_to(world.home / "venv/bin/vllm")
    world.env["PATH"] = f"{world.home}/bin:{world.env['PATH']}"
    world.model["url"] = f"http://127.0.0.1:{free_port()}/v1"
    world.configure(serve={"backend": "vllm"})
    return lambda *deaths: write(world.home, {"venv/bin/vllm": stand_in_vllm(*deaths)})


def serve_until_ready(world):
    server = world.start("serve-model")
    ready = next(line for line in server.stderr if "is ready" in line)
    server.terminate()
    assert server.wait(30) == 0
    return ready


def test_the_default_command_fits_an_ampere_card(world):
    shown = world.cli("serve-model", "--dry-run", cwd=world.home).stdout
    assert shown.startswith("VLLM_NO_USAGE_STATS=1 VLLM_USE_FLASHINFER_SAMPLER=0 vllm serve Qwen/")
    assert shown.endswith(" --host 127.0.0.1 --port 8000\n")
    assert "--kv-cache-dtype" not in shown and "--gpu-memory-utilization" not in shown
    world.configure(serve={"backend": "llama-server", "weights": "models/q.gguf"})
    shown = world.cli("serve-model", "--dry-run", "-C", world.root, cwd=world.home).stdout
    assert f"--model {world.root}/models/q.gguf " in shown and "--n-gpu-layers" not in shown


def test_a_taken_port_and_a_model_elsewhere_are_refused(world):
    assert "another port" in world.cli("serve-model", code=78).stderr
    world.configure({"url": "http://gpu.example:8000/v1"})
    assert "loopback" in world.cli("serve-model", "--dry-run", code=78).stderr


def test_out_of_memory_steps_down_and_the_step_that_worked_is_kept(world, machine):
    machine(OUT_OF_MEMORY, OUT_OF_MEMORY)
    assert "step 3 of 5" in serve_until_ready(world)
    serve_until_ready(world)
    tried = [(start["window"], "--enforce-eager" in start["argv"]) for start in starts(world.home)]
    assert tried == [(32768, False), (32768, True), (16384, True), (16384, True)]
    assert starts(world.home)[0]["env"]["PATH"].startswith(f"{world.home}/venv/bin:")
    assert [world.json("serve-model", "--dry-run", *option)["step"] for option in ([], ["--reset"])] == [3, 1]


@pytest.mark.parametrize(
    ("sizes", "args", "tries"),
    [({}, [], 5), ({"context": 9000}, [], 1), ({"concurrency": 8}, [], 1), ({}, ["--max_model_len=9000"], 1)],
)
def test_the_ladder_ends_and_leaves_the_persons_sizes_alone(world, machine, sizes, args, tries):
    machine(*[OUT_OF_MEMORY] * 9)
    world.configure(sizes, serve={"args": args})
    assert "lower the model's context" in world.cli("serve-model", code=1).stderr.splitlines()[-1]
    assert len(starts(world.home)) == tries and world.json("serve-model", "--dry-run")["step"] == 1


def test_a_start_that_fails_names_a_driver_that_is_too_old(world, machine):
    machine("RuntimeError: Failed to infer device type")
    write(world.home, {"bin/nvidia-smi": "#!/bin/sh\necho 550.54.15"})
    assert "driver is 550.54.15" in world.cli("serve-model", code=1).stderr.splitlines()[-1]


def test_a_missing_compiler_is_named_from_far_up_the_log(world, machine):
    machine("RuntimeError: Failed to find C compiler. Please specify via CC environment variable")
    assert "apt install gcc" in world.cli("serve-model", code=1).stderr.splitlines()[-1]
    assert "when it last ran, vllm found no C compiler" in world.cli("doctor", code=1).stdout


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("main.c:5:10: fatal error: Python.h: No such file or directory", ServerFailure.NO_HEADERS),
        (
            "FileNotFoundError: [Errno 2] No such file or directory: '/usr/local/cuda/bin/nvcc'",
            ServerFailure.NO_TOOLKIT,
        ),
        ("RuntimeError: The NVIDIA driver on your system is too old (found version 12080).", ServerFailure.OLD_DRIVER),
        ("OSError: [Errno 98] Address already in use", ServerFailure.PORT_TAKEN),
        ("ValueError: No available memory for the cache blocks.", ServerFailure.OUT_OF_MEMORY),
        ("ValueError: max_num_seqs (4) exceeds available Mamba cache blocks (2).", ServerFailure.OUT_OF_MEMORY),
        ("alloc_tensor_range: failed to allocate CUDA0 buffer of size 1342177280", ServerFailure.OUT_OF_MEMORY),
        ("INFO If you are running out of memory, consider decreasing `gpu_memory_utilization`", None),
    ],
)
def test_a_servers_words_are_read_however_they_arrive(line, fault):
    log, data = Log(), f"starting\n{line}\n".encode()
    for start in range(0, len(data), 7):
        log.feed(data[start : start + 7])
    assert log.fault == fault


def test_the_models_unit_sees_what_the_shell_saw_but_no_secret(world):
    seen = {"HF_HOME": "/big/hf", "CUDA_VISIBLE_DEVICES": "1", "LD_LIBRARY_PATH": "/opt/lib", "CUDA_HOME": "/opt/cuda"}
    secrets = {"HF_TOKEN": "t0", "VLLM_API_KEY": "t1", "https_proxy": "http://me:t2@proxy", "HF_X": "hf_" + "t" * 34}
    world.configure(serve={"start": "on_demand"})
    done = world.cli("install", "--out", out := world.folder / "units", env={**seen, **secrets})
    unit = (out / "harness.home.model.service").read_text()
    assert all(f"\nEnvironment={name}={value}\n" in unit for name, value in seen.items())
    assert all(name not in unit and name in done.stderr for name in secrets)


def test_doctor_checks_what_a_start_needs(world, machine):
    def findings(**env):
        checks = world.json("doctor", code=None, env=env)["checks"]
        return {check["subject"]: f"{check['level']}: {check['text']}" for check in checks}

    machine()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.home / "venv"], check=True)
    [packages] = world.home.glob("venv/lib/*/site-packages")
    write(packages, {"vllm-0.26.0.dist-info/METADATA": "Name: vllm\nVersion: 0.26.0\n"})
    write(world.home, {"bin/nvidia-smi": "#!/bin/sh\necho '0, GPU-a, GT 1030, 1900'; echo '1, GPU-b, A5000, 23040'"})
    found = findings(CC="no-such-compiler")
    assert found["card"].startswith("fault: GT 1030, with 1.9 GiB free")
    assert found["vllm"].startswith("fault: 0.26.0 is older") and "apt install gcc" in found["compiler"]
    assert "Python.h" in found["headers"] and "still to be downloaded" in found["weights"]
    found = findings(CUDA_VISIBLE_DEVICES="1", CC=str(BIN / "python"))
    assert found["card"].startswith("ok: A5000, with 22.5 GiB free") and found["compiler"].startswith("ok")
    assert "driver" not in found
    write(world.home, {"bin/nvidia-smi": "#!/bin/sh\necho 570.133.07"})
    assert findings()["driver"].startswith("fault: the NVIDIA driver is 570.133.07.")
