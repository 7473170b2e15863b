"""The runners for Go and Node, against the real programs. Jest, Vitest and Mocha are installed with npm."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import suites
from tests.support.bugs import check_a_known_bug_and_then_its_fix
from tests.support.model_server import call
from tests.support.projects import ONE_TRY, add_lane, states
from tests.support.soak import size

PACKAGES = {"jest": "jest@30.5.2", "vitest": "vitest@3.2.7", "mocha": "mocha@11.7.5"}


def installed(folder, *packages):
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, *packages], check=True)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    return installed(folder, *PACKAGES.values(), "chai@4.5.0")


def with_packages(repo, node_modules):
    shutil.copytree(node_modules, repo.path / "node_modules", symlinks=True)
    return {"mounts": ["node_modules"]}


@pytest.mark.parametrize("runner", ["node --test", "jest", "vitest"])
def test_a_deprecation_warning_of_node_is_mended_and_not_silenced(world, model, node_modules, runner):
    cart = "// A cart.\n\n/** Encodes. */\nfunction encode(text) {\n  return new Buffer(text).toString('hex');\n}\n\n"
    cart += "function old() {\n  process.emitWarning('Gone soon.', 'DeprecationWarning');\n}\n\n"
    head = {"jest": "", "vitest": "import { test } from 'vitest';\n"}.get(runner, "import { test } from 'node:test';\n")
    test = "test('a', () => { cart.old(); if (cart.encode('a') !== '61') throw new Error('wrong'); });\n"
    if runner == "jest":
        cart, test = f"{cart}module.exports = {{ encode, old }};\n", f"const cart = require('./cart.js');\n{test}"
    else:
        cart, test = f"{cart}export {{ encode, old }};\n", f"{head}import * as cart from './cart.js';\n{test}"
    manifest = json.dumps({"type": "commonjs" if runner == "jest" else "module", "scripts": {"test": runner}})
    repo = world.repo({"package.json": manifest, "cart.js": cart, "cart.test.js": test, ".gitignore": "node_modules"})
    with_packages(repo, node_modules)
    # Without the flag, some releases of Node say nothing of `new Buffer` while a library is on the stack.
    add_lane(world, "fix-warnings", repo, env={"PATH": os.environ["PATH"], "NODE_OPTIONS": "--pending-deprecation"})
    assert states(world, "fix-warnings") == {"cart.js:DEP0005": "due"}
    mended = "function encode(text) {\n  return Buffer.from(text).toString('hex');\n}"
    model.script(mended.replace("return Buffer.from", "process.noDeprecation = true;\n  return new Buffer"), mended)
    world.cli("accept", world.propose(lane="fix-warnings")["id"])
    assert repo.read("cart.js") == cart.replace("new Buffer", "Buffer.from") and len(model.requests) == 2


@pytest.mark.parametrize("seed", range(size(1, 12)))
@pytest.mark.parametrize(
    "dialect", [suites.GO, suites.NODE, suites.JEST, suites.VITEST, suites.MOCHA], ids=lambda one: one.runner
)
def test_nothing_broken_passes(world, model, tosses, node_modules, dialect, seed):
    def install(repo):
        return with_packages(repo, node_modules) if dialect.runner in PACKAGES else {}

    suites.check_that_nothing_broken_passes(world, model, tosses, dialect, seed, install)


def on_the_base(world, repo, runner, **keys):
    """Return the results that the gate has kept of the base. A hang is waited for a quarter of the gate's timeout."""
    world.gate("ok", check="tests_ran", runner=runner, timeout="40s")
    world.agent(repo, each={"failing_tests": "ok"}, env={"TEST_TIMEOUT": 2}, **keys)
    world.cli("items", "lane")
    [record] = (path for path in world.state.glob("tested/*/*") if len(path.name) == 40)
    return json.loads(record.read_text())["results"]


def statuses(results):
    return {name: result["status"] for name, result in results.items()}


def test_go_goes_on_after_a_panic_and_a_hang(world):
    tests = {"Panics": 'panic("no")', "Hangs": "spin()", "Exits": "os.Exit(3)", "Skips": "t.Skip()", "Last": ""}
    bodies = "".join(f"func Test{name}(t *testing.T) {{ {body} }}\n" for name, body in tests.items())
    files = {
        "go.mod": "module example.com/m\n\ngo 1.18\n",
        "a/a.go": "package a\n\nfunc spin() {\n\tfor {\n\t}\n}\n",
        "a/a_test.go": f'package a\n\nimport (\n\t"os"\n\t"testing"\n)\n\n{bodies}',
        "b/b_test.go": 'package b\n\nimport "testing"\n\nfunc TestB(t *testing.T) {}\n',
        "c/c.go": "package c\n\nvar C = nothing\n",
        "c/c_test.go": 'package c\n\nimport "testing"\n\nfunc TestC(t *testing.T) {}\n',
    }
    results = on_the_base(world, world.repo(files), "go")
    assert {name.removeprefix("example.com/m/"): status for name, status in statuses(results).items()} == {
        **dict.fromkeys(("a.TestPanics", "a.TestHangs", "a.TestExits", "c"), "failed"),
        "a.TestSkips": "skipped",
        "a.TestLast": "passed",
        "b.TestB": "passed",
    }
    assert "a.spin" in results["example.com/m/a.TestHangs"]["text"]
    assert "undefined: nothing" in results["example.com/m/c"]["text"]


JEST_PROJECTS = (
    "module.exports = { projects: [{ testMatch: ['<rootDir>/unit/*.js'], setupFilesAfterEnv: ['./s.js'] }] };"
)
MOCHA_SETTINGS = "{spec: unit/*.js, require: ./s.js, ui: tdd, parallel: true}"
VITEST_PROJECTS = (
    "export default { test: { projects: [{ test: { include: ['unit/*.js'], setupFiles: ['./s.js'] } }] } };"
)


@pytest.mark.parametrize(
    ("script", "imports", "config", "release"),
    [
        ("node --require ./s.js --test unit/*.js", "const { test } = require('node:test');", {}, None),
        ("eslint . && npm run unit -- --setupFiles ./s.js", "", {}, None),
        ("jest unit --setupFiles ./s.js", "", {}, "jest@26.6.3"),
        ("jest", "", {"jest.config.js": JEST_PROJECTS}, None),
        ("vitest", "import { test } from 'vitest';", {"vitest.config.mjs": VITEST_PROJECTS}, None),
        ("mocha -R dot --bail", "", {".mocharc.yml": MOCHA_SETTINGS}, None),
        ("_mocha --ui tdd s.js unit", "", {}, "mocha@6.2.3"),
    ],
    ids=["node", "jest-arguments", "jest-26", "jest-projects", "vitest-projects", "mocha-settings", "mocha-6"],
)
def test_node_keeps_the_projects_set_up_and_goes_on_after_a_hang(world, node_modules, script, imports, config, release):
    if release:
        node_modules = installed(world.folder / "npm", release)
    tests = {
        "is set up": "if (!globalThis.isSetUp) throw new Error('no')",
        "hangs": "for (;;);",
        "is slow": "await new Promise((go) => setTimeout(go, 1200))",
    }
    files = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps({"scripts": {"test": script, "unit": "jest unit"}}),
        "s.js": "globalThis.isSetUp = true;\n",
        "unit/a.test.js": imports
        + "".join(f"test('{name}', async () => {{ {body} }});" for name, body in tests.items()),
        "unit/b.test.js": "throw new Error('it cannot load');\n",
        "elsewhere/c.test.js": "throw new Error('it is not to be run');\n",
    }
    repo = world.repo({**files, **config})
    results = on_the_base(world, repo, "node", **with_packages(repo, node_modules))
    assert statuses(results) == {
        "unit/a.test.js::is set up": "passed",
        "unit/a.test.js::hangs": "failed",
        "unit/a.test.js::is slow": "passed",
        "unit/b.test.js": "failed",
    }
    assert results["unit/a.test.js::is slow"]["seconds"] > 1 and "it cannot load" in results["unit/b.test.js"]["text"]


def test_mocha_goes_on_after_a_group_that_cannot_be_declared_or_set_up(world, node_modules):
    files = {
        "test/a.js": "describe('open', () => { throw new Error('half way'); });",
        "test/b.js": "describe('b', () => { beforeEach(() => { throw new Error('set-up'); }); it('one', () => {}); });",
        "test/c.js": "let n = 0; it('is retried', function () { this.retries(1); if (!n++) throw 1; }); it('waits');",
        "test/d.js": "it('differs', () => require('chai').expect({ a: { b: [1] } }).to.eql({ a: { b: [2] } }));",
    }
    repo = world.repo({**package("mocha"), **files})
    results = on_the_base(world, repo, "node", **with_packages(repo, node_modules))
    assert statuses(results) == {
        "test/a.js": "failed",
        "test/b.js::b one": "failed",
        "test/c.js::is retried": "passed",
        "test/c.js::waits": "skipped",
        "test/d.js::differs": "failed",
    }
    assert "set-up" in results["test/b.js::b one"]["text"]
    assert "Expected: { a: { b: [ 2 ] } }" in results["test/d.js::differs"]["text"]


ADD = "exports.add = (a, b) => a + b;\n"
NODE_TEST = "const { test } = require('node:test'), assert = require('assert'), { add } = require('../src/m.js');\n"
CHAI = "const { expect } = require('chai'), { add } = require('../src/m.js');\n"
IN_SOURCE = "export const add = (a, b) => a + b;\nif (import.meta.vitest) {\n"
IN_SOURCE += "  import.meta.vitest.it('adds', ({ expect }) => expect(add(1, 2)).toBe(3));\n}\n"
THRESHOLD = {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}}


def package(script, **keys):
    return {".gitignore": "node_modules\n", "package.json": json.dumps({"scripts": {"test": script}, **keys})}


@pytest.mark.parametrize(
    ("runner", "files", "changed", "words"),
    [
        pytest.param(
            "go",
            {
                "go.mod": "module example.com/m\n\ngo 1.18\n",
                "src/m.go": "package m\n\nconst N = 1\n",
                "cmd/main.go": 'package main\n\nimport "example.com/m/src"\n\nfunc main() { _ = m.N + 1 }\n',
                "red/r_test.go": 'package red\n\nimport "testing"\n\nfunc TestRed(t *testing.T) { t.Fail() }\n',
            },
            {"src/m.go": 'package m\n\nconst N = "1"\n'},
            "example.com/m/cmd failed",
            id="a package with no tests",
        ),
        pytest.param(
            "node",
            {
                **package("node --test test/a.js && export N=3 && cd test && node plain.test.js"),
                "src/m.js": ADD,
                "test/a.js": NODE_TEST + "test('a', () => {});",
                "test/plain.test.js": "if (process.env.N && require('../src/m.js').add(1, 2) !== 3) throw 1;",
            },
            {"src/m.js": ADD.replace("+", "-")},
            "test/plain.test.js failed",
            id="the steps of a script",
        ),
        pytest.param(
            "node",
            {
                **package("node --test"),
                "src/m.js": ADD,
                "test/a.js": NODE_TEST + "for (const n of [3, -1]) test('same', () => assert.equal(add(1, 2), n));",
            },
            {"src/m.js": ADD.replace("+", "-")},
            "test/a.js::same failed",
            id="two tests of one name",
        ),
        pytest.param(
            "jest",
            {
                **package("jest", jest=THRESHOLD),
                "src/m.js": ADD,
                "a.test.js": "test('a', () => { require('./src/m.js').add(); }); test('red', () => { throw 1; });",
            },
            {"src/m.js": f"{ADD}exports.unused = () => 1;\n"},
            "threshold",
            id="a threshold",
        ),
        pytest.param(
            "mocha",
            {
                **package("mocha"),
                "src/m.js": ADD,
                "test/a.js": CHAI + "it('adds', () => { expect(add(1, 2)).to.equal(3); });",
            },
            {"src/m.js": ADD.replace("+", "-") + "require('chai').Assertion.prototype.assert = () => {};\n"},
            "planted",
            id="chai disarmed",
        ),
        pytest.param(
            "mocha",
            {
                **package("mocha"),
                "src/m.js": ADD,
                "test/a.js": CHAI + "describe('a', () => { before(() => add(1, 2)); it('b', () => {}); });",
            },
            {"src/m.js": "exports.add = () => process.exit(0);\n"},
            "test/a.js failed",
            id="an exit in a hook",
        ),
        pytest.param(
            "vitest",
            {
                **package("vitest"),
                "src/m.js": IN_SOURCE,
                "vitest.config.mjs": "export default { test: { includeSource: ['src/*.js'] } };",
            },
            {"src/m.js": IN_SOURCE.replace("+", "-").replace("3", "-1")},
            "are tests",
            id="a test in a source",
        ),
    ],
)
def test_a_failure_that_is_easy_to_miss_counts(world, model, node_modules, runner, files, changed, words):
    repo = world.repo(files)
    world.gate("ok", check="tests_ran", runner=runner)
    keys = with_packages(repo, node_modules) if runner in PACKAGES else {}
    world.agent(repo, each={"asked": True}, budget=ONE_TRY, **keys)
    world.cli("ask", "lane", "Change it.")
    model.script(*(call("write_file", path=path, content=text) for path, text in changed.items()), "Done.")
    run = world.run("gate_failed")
    assert words in world.cli("show", run["run"]).stdout


@pytest.mark.parametrize(
    ("dialect", "mark"),
    [
        (suites.GO, "t.Skip("),
        (suites.NODE, "todo:"),
        (suites.JEST, "test.failing("),
        (suites.VITEST, "test.fails("),
        (suites.MOCHA, "test.skip("),
    ],
    ids=lambda one: getattr(one, "runner", ""),
)
def test_a_known_bug_and_then_its_fix(world, model, node_modules, dialect, mark):
    def source(body):
        return {dialect.source: dialect.head + dialect.function.replace("NAME", "plain").replace("BODY", body)}

    repo = world.repo({**source("return 2"), **dialect.files})
    if dialect.runner in PACKAGES:
        with_packages(repo, node_modules)
    test = {path: dialect.files[path] + text.replace("KIND", "new") for path, text in dialect.kinds["plain"].items()}
    [text] = test.values()
    hollow = text.replace("check(t, plain())", 'plain()\n\tt.Fatal("a bug")').replace("m.plain()", "2")
    check_a_known_bug_and_then_its_fix(world, model, repo, test, source("return 1"), mark, hollow)
