"""A real Gitea and a real ntfy, on loopback."""

import asyncio
import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from harness.host import registries
from harness.host.sandbox import downloaded_tools
from harness.setup.serve import free_port
from tests.support.model_server import material
from tests.support.servers import running
from tests.support.world import PROJECT, wait_for, write

GITEA = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = 3
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


def installed(name):
    if not (program := downloaded_tools() / name / "bin" / name).exists():
        asyncio.run(registries.install_from_conda_forge([name], program.parents[1]))
    return program


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


class Gitea:
    def __init__(self, folder):
        port = free_port()
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"
        write(folder, {"app.ini": GITEA.format(user=getpass.getuser(), port=port)})
        self.command = [installed("gitea"), "--work-path", folder, "--config", folder / "app.ini"]
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"], "USER": getpass.getuser()}
        self.admin("migrate")
        self.admin("admin user create --username team --password a-long-one --email team@example.com --admin")
        self.token = self.admin("admin user generate-access-token --username team --scopes all --raw").split()[-1]

    def admin(self, words):
        return subprocess.check_output([*self.command, *words.split()], env=self.env, text=True)

    @contextmanager
    def up(self):
        with running([*self.command, "web"], self.folder / "log.txt", lambda: answers(self.url), env=self.env):
            yield

    def api(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{self.url}/api/v1{path}"
        response = httpx.request(method, url, json=body or None, headers=headers, trust_env=False, timeout=60)
        return response.raise_for_status().json() if response.content else response.raise_for_status()


@pytest.fixture
def gitea(tmp_path):
    return Gitea(tmp_path / "gitea")


def test_a_change_is_fetched_accepted_as_a_pull_request_and_undone(world, model, notes, gitea):
    repo = "/repos/team/notes"
    model.script(lambda request: material(request).upper())
    write(world.home, {"token": "expired-token"})
    world.configure(secrets={"forge": {"file": "~/token"}})
    shutil.copytree(PROJECT / "scripts", world.root / "scripts")
    steps = {"command": ["scripts/pull-request", "open"], "retract": ["scripts/pull-request", "close"]}
    world.transform(notes, base="origin/main", fetch=True, on_accept={**steps, "secrets": {"TOKEN": "forge"}})

    def refused():
        said = world.cli("accept", proposal["id"], code=1).stderr
        assert world.proposal(proposal["id"])["state"] == "pending" and notes.branches() == [proposal["branch"]]
        return said

    with gitea.up():
        gitea.api("POST", "/user/repos", name="notes", default_branch="main")
        notes.git("remote", "add", "origin", f"{gitea.url}/team/notes.git")
        local = notes.git("rev-parse", "main")
        notes.commit({"c.md": "a colleague's\n"})
        notes.git("push", "-q", f"{gitea.url.replace('//', f'//team:{gitea.token}@')}/team/notes.git", "main")
        notes.git("reset", "-q", "--hard", local)
        wait_for(lambda: not gitea.api("GET", repo)["empty"])  # Gitea would forget the push if it were stopped first.
        proposal = world.propose()
        assert proposal["files"] == ["a.md", "b.md", "c.md"]
        assert "wrong or has expired" in refused()
    write(world.home, {"token": gitea.token})
    assert "origin/main could not be fetched" in refused()
    with gitea.up():
        rule = gitea.api("POST", f"{repo}/branch_protections", rule_name="**", enable_push=False)
        assert "protected" in refused()
        gitea.api("DELETE", f"{repo}/branch_protections/{rule['rule_name']}")
        said = world.cli("accept", proposal["id"]).stdout
        [pull] = gitea.api("GET", f"{repo}/pulls")
        assert (pull["head"]["sha"], pull["base"]["ref"]) == (proposal["commit"], "main")
        assert pull["html_url"] in said and "Gates that passed:\n\n    ok" in pull["body"]
        assert notes.git("rev-parse", "main") == local
        world.run("no_change")

        world.cli("undo", proposal["id"])
        assert [one["state"] for one in gitea.api("GET", f"{repo}/pulls?state=all")] == ["closed"]
        assert notes.git("ls-remote", "origin", "refs/heads/harness/*") == ""

        world.cli("accept", proposal["id"])
        [pull] = gitea.api("GET", f"{repo}/pulls?state=open")
        wait_for(lambda: gitea.api("GET", f"{repo}/pulls/{pull['number']}")["mergeable"])
        gitea.api("POST", f"{repo}/pulls/{pull['number']}/merge", Do="squash")
        assert "merged already" in world.cli("undo", proposal["id"], code=1).stderr
        world.run("no_change")


def test_pull_requests_from_a_fork_of_a_renamed_repo_are_found_again_and_followed(world, model, notes, gitea):
    model.script(lambda request: material(request).upper())
    write(world.home, {"token": gitea.token})
    world.configure(secrets={"forge": {"file": "~/token"}})
    shutil.copytree(PROJECT / "scripts", world.root / "scripts")
    steps = {"command": ["scripts/pull-request", "open"], "secrets": {"TOKEN": "forge"}}
    world.transform(notes, base="origin/main", fetch=True, budget={"items": 1}, on_accept=steps)
    repo, with_token = "/repos/acme/pages", gitea.url.replace("//", f"//team:{gitea.token}@")

    def deliver():
        proposal = world.propose()["id"]
        number = world.cli("accept", proposal).stdout.partition("/acme/pages/pulls/")[2].rstrip(".\n")
        return proposal, f"{repo}/pulls/{number}"

    with gitea.up():
        gitea.api("POST", "/orgs", username="acme")
        gitea.api("POST", "/orgs/acme/repos", name="notes", default_branch="main")
        notes.git("push", "-q", f"{with_token}/acme/notes.git", "main")
        wait_for(lambda: not gitea.api("GET", "/repos/acme/notes")["empty"])
        gitea.api("POST", "/repos/acme/notes/forks", name="fork")
        gitea.api("PATCH", "/repos/acme/notes", name="pages")
        gitea.api("PATCH", "/repos/team/fork", name="mine")
        notes.git("remote", "add", "origin", f"{gitea.url}/acme/notes.git")
        notes.git("config", "remote.origin.pushurl", f"{gitea.url}/team/fork.git")
        (closed, first), (squashed, second) = deliver(), deliver()
        pull = gitea.api("GET", first)
        assert (pull["head"]["repo"]["full_name"], pull["base"]["repo"]["full_name"]) == ("team/mine", "acme/pages")

        # A retry finds its own pull request behind a page of newer ones.
        notes.git(
            "push", "-q", f"{with_token}/acme/pages.git", *(f"{pull['head']['sha']}:refs/heads/{n}" for n in "abc")
        )
        for name in "abc":
            wait_for(lambda name=name: answers(f"{gitea.url}/api/v1{repo}/branches/{name}"))
            gitea.api("POST", f"{repo}/pulls", title="Another", head=name, base="main")
        assert pull["number"] not in [one["number"] for one in gitea.api("GET", f"{repo}/pulls?limit=50")]
        variables = {"REPO": notes.path, "COMMIT": pull["head"]["sha"], "BASE": "origin/main", "TITLE": "Again"}
        variables["BRANCH"] = world.proposal(closed)["branch"]
        env = {**world.env, "TOKEN": gitea.token, **{f"HARNESS_{name}": str(one) for name, one in variables.items()}}
        again = subprocess.check_output([world.root / "scripts/pull-request", "open"], env=env, input="", text=True)
        assert again.strip() == pull["html_url"]

        gitea.api("PATCH", first, state="closed")
        head = gitea.api("GET", second)["head"]
        notes.git("switch", "-q", "--detach", head["sha"])
        edit = notes.commit({"b.md": "REVIEWED\n"})
        notes.git("push", "-q", f"{with_token}/team/mine.git", f"HEAD:refs/heads/{head['ref']}")
        wait_for(
            lambda: notes.git("ls-remote", "origin", f"refs/pull/{second.rpartition('/')[2]}/head").startswith(edit)
        )
        wait_for(lambda: gitea.api("GET", second)["mergeable"])
        gitea.api("POST", f"{second}/merge", Do="squash")
        world.run("no_change")
    assert [world.proposal(one)["state"] for one in (closed, squashed)] == ["rejected", "accepted"]
    assert "merged into origin/main, with changes" in world.proposal(squashed)["reason"]


def test_the_brief_reaches_ntfy_by_the_recipe_in_the_docs(world, tmp_path):
    url, program = f"http://127.0.0.1:{free_port()}", installed("ntfy")
    page = (PROJECT / "docs/notices.md").read_text()
    recipe = next(block for block in page.split("```yaml\n") if "ntfy.example.com" in block).partition("```")[0]
    world.write({"harness.yaml": "name: home\n" + recipe.replace("https://ntfy.example.com", url)})
    world.script("false")
    run = world.run("failed")
    server = [program, "serve", "--listen-http", url.removeprefix("http://"), "--cache-file", tmp_path / "ntfy.db"]
    with running(server, tmp_path / "ntfy.log", lambda: answers(f"{url}/v1/health")):
        world.cli("notify")
        message = httpx.get(f"{url}/harness/json?poll=1", trust_env=False).json()["message"]
    assert f"- lane: failed -> harness show {run['run']}" in message
    world.cli("notify", code=1)
    assert "notify failed" in world.cli("status").stdout
