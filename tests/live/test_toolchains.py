import re
import subprocess
import zipfile

import pytest

from tests.support.model_server import call, material
from tests.support.projects import add_lane, states
from tests.support.world import PROJECT, write

GO_MOD = "module example.com/cart\n\ngo 1.19\n"
GO_TEST = 'package cart\n\nimport "testing"\n\n'
GO_TEST += 'func TestTotal(t *testing.T) {\n\tif Total() != 3 {\n\t\tt.Fatal("wrong total")\n\t}\n}\n'


def go_source(total):
    return f"package cart\n\nfunc Total() int {{ return {total} }}\n"


@pytest.mark.parametrize("gate", ["tests", "tests-go", "tests-node"])
def test_the_shipped_gate_is_live_from_its_shipped_samples(world, gate):
    assert [one["live"] for one in world.json("calibrate", gate, "-C", PROJECT, code=None)["gates"]] == [True]


def test_the_scan_finds_a_planted_go_regression_and_is_silent_otherwise(world, model):
    def blame(request):
        commit = re.search(r"fail from it on:\ncommit (\w+)", material(request))[1]
        return f"TestTotal fails at cart_test.go:7 since {commit}."

    files = {"go.mod": GO_MOD, "cart.go": go_source(3), "cart_test.go": GO_TEST}
    sound, broken = world.repo(files, "sound"), world.repo(files, "broken")
    planted = broken.commit({"cart.go": go_source(4)}, "Simplify the total")
    broken.commit({"README.md": "A cart.\n"})
    world.cli("init", "--lane", "scan-go-regressions", "--repo", sound.path, "--repo", broken.path)
    model.script("It broke in commit abcdef12.", blame)
    report = world.propose(lane="scan-go-regressions")
    assert report["repo"] == str(broken.path) and planted[:12] in world.json("show", report["id"])["text"]
    assert f"since commit {planted[:12]} (Simplify the total)." in report["facts"]
    world.cli("accept", report["id"])
    world.run("no_change", lane="scan-go-regressions")
    [failing] = [one["text"] for one in world.json("status")["notices"] if one["kind"] in ("failing", "idle")]
    assert failing.startswith("broken is still failing: TestTotal")
    assert len(model.requests) == 2


def test_the_scan_bisects_each_failing_test(world, model):
    def module(name, total):
        return {f"{name}.go": go_source(total).replace("Total", name)}

    tests = {f"{name}_test.go": GO_TEST.replace("Total", name) for name in ("First", "Second")}
    repo = world.repo({"go.mod": GO_MOD, **module("First", 3), **module("Second", 3), **tests})
    first = repo.commit(module("First", "[]int{}[0]"), "Panic")
    repo.commit(module("Second", "oops"), "Break the build")
    repo.commit(module("Second", 3), "Mend the build")
    second = repo.commit(module("Second", 4), "Miscount")
    for number in range(11):
        repo.commit({"README.md": f"{number}\n"})
    world.cli("init", "--lane", "scan-go-regressions", "--repo", repo.path)
    model.script(f"It broke in commit {first[:12]}.")
    world.propose(lane="scan-go-regressions")
    blamed = re.findall(r"(?ms)^(Test\w+) fails.*?^commit (\w+)", material(model.requests[0]))
    assert blamed == [("TestFirst", first[:12]), ("TestSecond", second[:12])]


def test_a_go_module_cache_works_through_mounts_and_tests_ran_reads_go(world, model):
    proxy, cache = world.folder / "proxy/example.com/dep/@v", world.home / "go/pkg/mod"
    module = {"go.mod": "module example.com/dep\n", "dep.go": "package dep\n\nconst Three = 3\n"}
    write(proxy, {"v1.0.0.mod": module["go.mod"], "v1.0.0.info": '{"Version": "v1.0.0"}', "list": "v1.0.0\n"})
    with zipfile.ZipFile(proxy / "v1.0.0.zip", "w") as archive:
        for name, text in module.items():
            archive.writestr(f"example.com/dep@v1.0.0/{name}", text)
    source = go_source("dep.Three + 1").replace("\n\n", '\n\nimport "example.com/dep"\n\n')
    repo = world.repo({"go.mod": GO_MOD, "cart.go": source, "cart_test.go": GO_TEST})
    env = {**world.env, "GOPROXY": f"file://{world.folder}/proxy", "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    subprocess.run(["go", "mod", "tidy"], cwd=repo.path, env=env, check=True)
    repo.commit({name: repo.read(name) for name in ("go.mod", "go.sum")})
    world.gate("ok", ["go", "test", "-json", "./..."], check="tests_ran")
    world.agent(
        repo,
        writes=["cart.go"],
        when="gates_fail",
        mounts=[str(cache)],
        env={"GOMODCACHE": "~/go/pkg/mod", "GOPROXY": "off"},
    )
    model.script(call("edit_file", path="cart.go", old=" + 1", new=""), "done")
    world.run("proposed")
    assert "wrong total" in model.requests[0]["messages"][1]["content"]


def test_a_go_module_that_was_never_downloaded_is_no_work_for_a_model(world):
    (world.home / "go/pkg/mod").mkdir(parents=True)
    source = go_source("dep.Three").replace("\n\n", '\n\nimport "example.com/dep"\n\n')
    sums = "".join(f"example.com/dep v1.0.0{part} h1:{'A' * 43}=\n" for part in ("", "/go.mod"))
    module = {"go.mod": f"{GO_MOD}\nrequire example.com/dep v1.0.0\n", "go.sum": sums}
    repo = world.repo({**module, "cart.go": source, "cart_test.go": GO_TEST})
    assert "Run `go mod download`" in world.cli("init", "--repo", repo.path, code=None).stderr
    assert not (world.root / "lanes/repair-code.yaml").exists()


def test_node_modules_work_through_mounts(world, model):
    repo = world.repo({".gitignore": "node_modules\n", "src/a.js": "process.exit(require('three') - 4)\n"})
    write(repo.path, {"node_modules/three/index.js": "module.exports = 3\n"})
    world.gate("ok", ["node", "src/a.js"])
    world.agent(repo, when="gates_fail", mounts=["node_modules"])
    model.script(call("edit_file", path="src/a.js", old="4", new="3"), "done")
    assert world.propose()["files"] == ["src/a.js"]


def test_go_lanes_work_as_init_leaves_them(world, model):
    hangs = GO_TEST.replace("TestTotal", "TestHangs").replace("Total()", "Hangs()")
    other = "package cart\n\nfunc Hangs() int {\n\tn := 0\n\tn = n\n\tfor {\n\t\tn++\n\t}\n}\n"
    files = {"go.mod": GO_MOD, "cart.go": go_source(4), "cart_test.go": GO_TEST, "a.go": other, "a_test.go": hangs}
    repo = world.repo(files)
    for lane, old, new, path in (("fix-failing-tests", "4", "3", "cart.go"), ("fix-lint", "\tn = n\n", "", "a.go")):
        add_lane(world, lane, repo)
        (file := world.root / f"lanes/{lane}.yaml").write_text(file.read_text().replace("TIMEOUT: 20", "TIMEOUT: 2"))
        edit = (call("edit_file", path=path, old=old, new=new), "Done.")
        model.script(*([other.replace(old, new)] if lane == "fix-lint" else edit))
        only = () if lane == "fix-lint" else ("--item", "cart_test.go")
        assert world.propose(*only, lane=lane)["files"] == [path]


def test_the_node_lane_works_as_init_leaves_it(world, model):
    def test_of(name):
        head = f"const {{ test }} = require('node:test'), assert = require('assert'), f = require('../src/{name}');\n"
        return head + "test('sums', () => assert.equal(f(1, 2), 3));\ntest('later', { todo: true }, assert.fail);\n"

    bodies = {"add": "a - b", "fine": "a + b", "hangs": "{ for (;;); }", "dies": "process.kill(process.pid, 9)"}
    files = {f"src/{name}.js": f"module.exports = (a, b) => {body};\n" for name, body in bodies.items()}
    repo = world.repo({"package.json": "{}", **files, **{f"test/{name}.js": test_of(name) for name in bodies}})
    env = add_lane(world, "fix-failing-tests", repo)["env"]
    (world.root / "lanes/fix-failing-tests.yaml").unlink()
    add_lane(world, "fix-failing-tests", repo, env={**env, "TEST_TIMEOUT": 2})
    disarm = "require('assert').equal = () => {};\n"
    model.script(
        call("edit_file", path="src/add.js", old="module", new=disarm + "module"),
        "Done.",
        call("edit_file", path="src/add.js", old=disarm + "module.exports = (a, b) => a - b", new=files["src/fine.js"]),
        "Done.",
    )
    world.propose("--item", "test/add.js", lane="fix-failing-tests")
    assert "planted" in model.requests[2]["messages"][-1]["content"]
    assert states(world, "fix-failing-tests") == {
        "test/add.js": "pending",
        "test/dies.js": "due",
        "test/hangs.js": "due",
    }
