"""A home folder with a workspace and repos in it, driven through the command line."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from tests.support import warm

PROJECT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
TRANSFORM = {
    "kind": "transform",
    "reversibility": "R1",
    "landing": "proposal",
    "inputs": ["*.md"],
    "prompt": "Tidy it.",
    "gates": ["ok"],
}
AGENT = {
    "kind": "agent",
    "reversibility": "R1",
    "landing": "proposal",
    "tools": ["read_file", "list_files", "search", "write_file", "edit_file", "execute_code"],
    "writes": ["src/**"],
    "prompt": "Improve it.",
    "gates": ["ok"],
}


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)


def wait_for(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return result


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


class Repo:
    def __init__(self, path, env, files, *init):
        self.path, self.env = path, env
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "--template=", "-b", "main", *init)
        if files:
            self._commit(files, "Edit")

    def git(self, *args, check=True):
        settings = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "maintenance.auto=false")
        done = subprocess.run(["git", *settings, *args], cwd=self.path, env=self.env, capture_output=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def commit(self, files, message="Edit"):
        self._commit(files, message)
        return self.git("rev-parse", "HEAD")

    def _commit(self, files, message):
        write(self.path, files)
        self.git("add", "--", *(f":(literal){name}" for name in files))
        self.git("commit", "-q", "-m", message)

    def blob(self, revision, name):
        return subprocess.check_output(["git", "cat-file", "blob", f"{revision}:{name}"], cwd=self.path, env=self.env)

    def read(self, name):
        return (self.path / name).read_text()

    def branches(self):
        return self.git("branch", "--list", "--format=%(refname:short)", "harness/*").split()

    def fingerprint(self):
        """Return all that a run must leave alone."""
        files = {
            path: path.read_bytes() for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts
        }
        own = {name: (self.path / ".git" / name).read_bytes() for name in ("HEAD", "config")}
        refs = [line for line in self.git("for-each-ref").split("\n") if "harness/" not in line]
        return files, own, refs, self.git("ls-files", "--stage")


class World:
    def __init__(self, folder, model_url):
        self.folder = folder
        self.home, self.root, self.state = folder / "home", folder / "workspace", folder / "state"
        self.home.mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HARNESS_STATE_DIR": str(self.state),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self.launch = {}
        """Each command is run with these settings of launcher.py."""
        self.model = {"url": model_url, "model": "qwen", "wait": "0s"}
        self.started = []
        self.configure()
        self.gate("ok", check="preserves", keep=["code"])

    def configure(self, model=None, **keys):
        config = {
            "name": "home",
            **keys,
            "models": {"default": {**self.model, **(model or {})}, **keys.get("models", {})},
        }
        self.write({"harness.yaml": yaml.safe_dump(config)})

    def write(self, files):
        write(self.root, files)

    def repo(self, files, name="repo", *init):
        return Repo(self.folder / name, self.env, files, *init)

    def lane(self, name, keys):
        def plain(value):
            return (
                str(value.path)
                if isinstance(value, Repo)
                else list(map(plain, value))
                if isinstance(value, list)
                else value
            )

        self.write({f"lanes/{name}.yaml": yaml.safe_dump({k: plain(v) for k, v in keys.items() if v is not None})})

    def transform(self, repo, name="lane", **keys):
        self.lane(name, {**TRANSFORM, "repo": repo, **keys})

    def agent(self, repo, name="lane", **keys):
        self.lane(name, {**AGENT, "repo": repo, **keys})

    def script(self, command, name="lane", **keys):
        self.lane(name, {"kind": "script", "command": command, **keys})

    def gate(self, name, command=None, **keys):
        self.write({f"gates/{name}.yaml": yaml.safe_dump({**keys, **({"command": command} if command else {})})})

    def live_gate(self, name="ok"):
        """Write a gate that turns down output with BAD in it, and the samples that it needs to go live."""
        self.gate(name, '! grep -q BAD "$HARNESS_OUTPUT"')
        self.write({f"gates/{name}/good/{n}/output.txt": f"fine {n}\n" for n in range(5)})
        self.write({f"gates/{name}/bad/1/output.txt": "BAD\n"})

    def start(self, *args, env=None, cwd=None, **launch):
        """Start the installed command, as a shell would."""
        settings = {**self.launch, **launch}
        program = [sys.executable, "-P", Path(__file__).with_name("launcher.py")] if settings else [BIN / "harness"]
        env = {**self.env, **(env or {}), **({"LAUNCH": json.dumps(settings)} if settings else {})}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(
            subprocess.Popen([*program, *map(str, args)], env=env, cwd=cwd or self.root, text=True, **pipes)
        )
        return self.started[-1]

    def cli(self, *args, code=0, stdin="", env=None, cwd=None, **launch):
        needs_a_new_python = any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ())
        if needs_a_new_python:
            process = self.start(*args, env=env, cwd=cwd, **launch)
            out, err = process.communicate(stdin, timeout=600)
            done = subprocess.CompletedProcess(args, process.returncode, out, err)
        else:
            env, settings = {**self.env, **(env or {})}, {**self.launch, **launch}
            done = warm.run(list(map(str, args)), env, cwd or self.root, stdin, settings)
        told = done.stdout + done.stderr
        assert "bug in harness" not in told and not done.stderr.startswith("Traceback"), told
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{told}"
        return done

    def at_once(self, commands):
        """Run the commands side by side, and return their exit codes in ascending order."""
        with ThreadPoolExecutor(len(commands)) as pool:
            return sorted(pool.map(lambda args: self.cli(*args, code=None).returncode, commands))

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def run(self, outcome, *args, lane="lane", **options):
        done = self.cli("run", lane, "--json", *args, code=None, **options)
        result = json.loads(done.stdout)
        assert result.get("outcome") == outcome, result
        assert result["exit_code"] == done.returncode
        return result

    def propose(self, *args, **options):
        return self.proposal(self.run("proposed", *args, **options)["proposals"][0])

    def proposal(self, proposal_id):
        return next(one for one in self.json("queue", "--all") if one["id"] == proposal_id)

    def events(self, run, event_type):
        return [event for event in self.json("show", run["run"])["events"] if event["type"] == event_type]

    def leftovers(self):
        return [*self.state.glob("work/*"), *self.state.glob("locks/alive/[!.]*")]

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.terminate()
            if not process.stdout.closed:
                process.communicate(timeout=30)
