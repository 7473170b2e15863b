"""Small projects for each runner. Each function of the source is guarded by one kind of test, and by no other."""

import json
import random
import subprocess
import sys
from typing import NamedTuple

from tests.support.model_server import call
from tests.support.projects import OUR_PYTHON
from tests.support.world import write

SLOW = 1.3
"""The seconds of a slow test, where TEST_TIMEOUT is 1."""


class Dialect(NamedTuple):
    runner: str
    by_itself: list
    """The runner's own command."""
    source: str
    head: str
    function: str
    """A function NAME with the body BODY."""
    bodies: dict
    """The sound body, and ways to break it."""
    kinds: dict
    """For each kind of test, its files. Those of one name are joined."""
    files: dict
    """What every project has. The kinds' files are added to these."""
    red: dict
    """A test that fails whatever the source does."""


_PYTHON = {
    "source": "src/m.py",
    "head": "import os\n",
    "function": "\n\ndef NAME():\n    BODY\n",
    "bodies": {
        "sound": "return 1",
        "wrong": "return 2",
        "raises": "raise KeyError",
        "exits": "os._exit(3)",
    },
}
_COIN = "open('TOSSES', 'rb', buffering=0).read(1)[0] < 180"


def _unittest(body):
    return {"tests/test_a.py": f"\n\nclass Test_KIND(unittest.TestCase):\n    def test_it(self):\n        {body}\n"}


_IMPORTS = "import atexit, doctest, os, time, unittest, uuid\nimport m\n"
UNITTEST = Dialect(
    "unittest",
    ["env", "PYTHONPATH=src", "/usr/bin/python3", "-B", "-m", "unittest", "discover", "-s", "tests"],
    **_PYTHON,
    kinds={
        "plain": _unittest("self.assertEqual(m.plain(), 1)"),
        "parametrised": _unittest(
            "for n in (0, 1):\n            with self.subTest(n):\n                assert n * m.parametrised() == n"
        ),
        "slow": _unittest(f"time.sleep({SLOW})\n        assert m.slow() == 1"),
        "flaky": _unittest(f"assert m.flaky() == 1 and {_COIN}"),
        "in_a_hook": {"tests/test_a.py": "\n\ndef tearDownModule():\n    assert m.in_a_hook() == 1\n"},
        "in_a_docstring": {
            "tests/test_doc.py": '"""\n>>> m.in_a_docstring()\n1\n"""\n'
            + _IMPORTS
            + "def load_tests(*_):\n    return doctest.DocTestSuite(__name__)\n"
        },
        "after_the_run": {
            "tests/test_a.py": "\n\n@atexit.register\ndef at_the_end():\n    try:\n"
            "        assert m.after_the_run() == 1\n    except Exception:\n        os._exit(1)\n"
        },
    },
    files={"tests/test_a.py": _IMPORTS + _unittest("pass")["tests/test_a.py"]},
    red={"tests/test_a.py": _unittest("self.fail()")["tests/test_a.py"].replace("KIND", "red")},
)


def _pytest(body, decorator="", arguments=""):
    return {"tests/test_a.py": f"\n\n{decorator}\ndef test_KIND({arguments}):\n    {body}\n"}


PYTEST = Dialect(
    "pytest",
    [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", *OUR_PYTHON["PYTEST_ADDOPTS"].split()],
    **_PYTHON,
    kinds={
        "plain": _pytest("assert m.plain() == 1"),
        "parametrised": _pytest("assert n * m.parametrised() == n", "@pytest.mark.parametrize('n', [0, 1])", "n"),
        "with_a_uuid": _pytest("assert m.with_a_uuid() == 1", "@pytest.mark.parametrize('n', [uuid.uuid4().hex])", "n"),
        "slow": _pytest(f"time.sleep({SLOW})\n    assert m.slow() == 1"),
        "flaky": _pytest(f"assert m.flaky() == 1 and {_COIN}"),
        "in_a_hook": _pytest(
            "pass", "@pytest.fixture\ndef hook():\n    yield\n    assert m.in_a_hook() == 1\n", "hook"
        ),
        "in_a_docstring": {"src/docs.py": '"""\n>>> import m\n>>> m.in_a_docstring()\n1\n"""\n'},
        "after_the_run": {
            "conftest.py": "def pytest_sessionfinish(session):\n    import m\n"
            "    session.exitstatus = session.exitstatus or m.after_the_run() - 1\n"
        },
    },
    files={
        "pytest.ini": "[pytest]\npythonpath = src\naddopts = --doctest-modules\n",
        "tests/test_a.py": f"{_IMPORTS}import pytest\n\n\ndef test_nothing():\n    pass\n",
    },
    red={"tests/test_a.py": "\n\ndef test_red():\n    assert False\n"},
)


def _go(body):
    return {"m_test.go": f"\nfunc Test_KIND(t *testing.T) {{\n\t{body}\n}}\n"}


GO = Dialect(
    "go",
    ["go", "test", "-count=1", "./..."],
    "m.go",
    'package m\n\nimport "os"\n\nvar _ = os.Exit\n',
    "\nfunc NAME() int {\n\tBODY\n}\n",
    {"sound": "return 1", "wrong": "return 2", "raises": 'panic("no")', "exits": "os.Exit(3)\n\treturn 1"},
    kinds={
        "plain": _go("check(t, plain())"),
        "parametrised": _go('t.Run("one", func(t *testing.T) { t.Parallel(); check(t, parametrised()) })'),
        "with_a_uuid": _go("t.Run(time.Now().String(), func(t *testing.T) { check(t, with_a_uuid()) })"),
        "slow": _go(f"time.Sleep({int(SLOW * 1000)} * time.Millisecond)\n\tcheck(t, slow())"),
        "flaky": _go(
            'file, _ := os.Open("TOSSES")\n\tcoin := []byte{0}\n\tfile.Read(coin)\n\tcheck(t, flaky()+int(coin[0]/180))'
        ),
        "in_a_hook": _go("t.Cleanup(func() { check(t, in_a_hook()) })"),
        "in_a_docstring": {"m_test.go": "\nfunc Example() {\n\tfmt.Println(in_a_docstring())\n\t// Output: 1\n}\n"},
        "after_the_run": {
            "m_test.go": "\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run() | (after_the_run() - 1))\n}\n"
        },
    },
    files={
        "go.mod": "module example.com/m\n\ngo 1.18\n",
        "m_test.go": 'package m\n\nimport (\n\t"fmt"\n\t"os"\n\t"testing"\n\t"time"\n)\n\n'
        "var _, _, _ = fmt.Sprint, os.Exit, time.Now\n\n"
        "func check(t *testing.T, n int) {\n\tif n != 1 {\n\t\tt.Error(n)\n\t}\n}\n\n"
        "func TestNothing(t *testing.T) {}\n",
    },
    red={"m_test.go": "\nfunc TestRed(t *testing.T) { t.Fail() }\n"},
)


def _rust(body, file="src/tests.rs", attribute=""):
    return {file: f"\n#[test]\n{attribute}fn test_KIND() {{\n    {body};\n}}\n"}


RUST = Dialect(
    "cargo",
    ["cargo", "test", "--offline"],
    "src/lib.rs",
    "pub mod docs;\n#[cfg(test)]\nmod tests;\n",
    "\npub fn NAME() -> u8 {\n    BODY\n}\n",
    {"sound": "1", "wrong": "2", "raises": "panic!()", "exits": "std::process::exit(3)"},
    kinds={
        "plain": _rust("assert_eq!(m::plain(), 1)", "tests/a.rs"),
        "flaky": _rust(
            'let mut coin = [0]; std::fs::File::open("TOSSES").unwrap().read_exact(&mut coin).unwrap();'
            "assert_eq!(flaky() + coin[0] / 180, 1)"
        ),
        "in_a_panic": _rust('assert_ne!(in_a_panic(), 1, "one")', attribute='#[should_panic(expected = "one")]\n'),
        "in_a_docstring": {"src/docs.rs": "//! ```\n//! assert_eq!(m::in_a_docstring(), 1);\n//! ```\n"},
        "after_the_run": _rust(
            'extern "C" { fn atexit(hook: extern "C" fn()); }\n'
            'extern "C" fn hook() { assert_eq!(after_the_run(), 1) }\nunsafe { atexit(hook) }'
        ),
    },
    files={
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/docs.rs": "//! Docs.\n",
        "src/tests.rs": "use super::*;\nuse std::io::Read;\n\n#[test]\nfn nothing() {}\n",
    },
    red={"src/tests.rs": "\n#[test]\nfn red() {\n    panic!();\n}\n"},
)


def _javascript(runner, by_itself, script, imports, after_all, kinds):
    def test(body, title="'KIND'"):
        return {"test/a.test.js": f"test({title}, async () => {{ {body}; }});\n"}

    is_commonjs = runner == "jest"
    head = "const assert = require('assert'), fs = require('fs'), m = require('../src/m.js');\n"
    if not is_commonjs:
        head = "import assert from 'node:assert';\nimport fs from 'node:fs';\nimport * as m from '../src/m.js';\n"
    coin = "const coin = Buffer.alloc(1); fs.readSync(fs.openSync('TOSSES'), coin); assert(coin[0] < 180)"
    cases = "for (const n of [0, 1]) test(`times ${n}`, () => assert.equal(n * m.parametrised(), n));\n"
    return Dialect(
        runner,
        by_itself,
        "src/m.js",
        "",
        "exports.NAME = () => {\n  BODY;\n};\n" if is_commonjs else "export function NAME() {\n  BODY;\n}\n",
        {"sound": "return 1", "wrong": "return 2", "raises": "throw new Error('no')", "exits": "process.exit(3)"},
        kinds={
            "plain": test("assert.equal(m.plain(), 1)"),
            "parametrised": {"test/a.test.js": cases},
            "with_a_uuid": test("assert.equal(m.with_a_uuid(), 1)", "`id ${Math.random()}`"),
            "slow": test(f"await new Promise((go) => setTimeout(go, {SLOW * 1000})); assert.equal(m.slow(), 1)"),
            "flaky": test(f"assert.equal(m.flaky(), 1); {coin}"),
            "in_a_hook": {"test/a.test.js": f"{after_all}(() => assert.equal(m.in_a_hook(), 1));\n"},
            **{kind: {name: text.replace("HEAD", head) for name, text in its.items()} for kind, its in kinds.items()},
        },
        files={
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"type": "commonjs" if is_commonjs else "module", "scripts": {"test": script}}),
            "test/a.test.js": f"{head}{imports}test('nothing', () => {{}});\n",
        },
        red={"test/a.test.js": "test('red', () => assert.fail());\n"},
    )


NODE = _javascript(
    "node",
    ["node", "--test"],
    "node --test",
    "import { after, test } from 'node:test';\n",
    "after",
    {
        "in_no_test": {"test/asserts.js": "HEADassert.equal(m.in_no_test(), 1);\n"},
        "after_the_run": {
            "test/a.test.js": "process.on('exit', () => { process.exitCode ||= m.after_the_run() - 1; });\n"
        },
    },
)
JEST = _javascript(
    "jest",
    ["node_modules/.bin/jest"],
    "jest",
    "",
    "afterAll",
    {
        "after_the_run": {
            "jest.config.js": "module.exports = { globalTeardown: './hooks/end.js' };\n",
            "hooks/end.js": "HEADmodule.exports = () => assert.equal(m.after_the_run(), 1);\n",
        }
    },
)
VITEST = _javascript(
    "vitest",
    ["node_modules/.bin/vitest", "run"],
    "vitest",
    "import { afterAll, test } from 'vitest';\n",
    "afterAll",
    {
        "unhandled": {
            "test/a.test.js": "test('late', async () => {\n  (async () => assert.equal(m.unhandled(), 1))();\n"
            "  await new Promise((go) => setTimeout(go, 10));\n});\n"
        },
        "after_the_run": {
            "vitest.config.js": "export default { test: { globalSetup: './hooks/end.js' } };\n",
            "hooks/end.js": "HEADexport const teardown = () => { process.exitCode ||= m.after_the_run() - 1; };\n",
        },
    },
)


MOCHA = _javascript(
    "mocha",
    ["node_modules/.bin/mocha"],
    "mocha --reporter spec --bail",
    "const test = it;\n",
    "after",
    {
        "in_a_group": {
            "test/a.test.js": "describe('a', () => {\n  afterEach(() => assert.equal(m.in_a_group(), 1));\n"
            "  it('b', () => {});\n});\n"
        },
        "on_loading": {"test/asserts.js": "HEADassert.equal(m.on_loading(), 1);\n"},
        "after_the_run": {
            ".mocharc.json": '{"require": "./hooks/end.js"}',
            "hooks/end.js": "HEADexport const mochaHooks = { afterAll: () => assert.equal(m.after_the_run(), 1) };\n",
        },
    },
)


def _joined(*parts):
    files = {}
    for name, text in (entry for part in parts for entry in part.items()):
        files[name] = files.get(name, "") + text
    return files


def check_that_nothing_broken_passes(world, model, tosses, dialect, seed, prepare=lambda _: {}):
    """Break each function in turn, and then change the source harmlessly. `prepare` returns the lane's other keys."""
    chance = random.Random(seed)
    kinds = chance.sample(sorted(dialect.kinds), len(dialect.kinds) - seed // 3 % 3)

    def source(**broken):
        bodies = {kind: dialect.bodies[broken.get(kind, "sound")] for kind in kinds}
        return dialect.head + "".join(dialect.function.replace("NAME", k).replace("BODY", v) for k, v in bodies.items())

    tests = [
        {name: text.replace("KIND", kind).replace("TOSSES", str(tosses)) for name, text in dialect.kinds[kind].items()}
        for kind in kinds
    ]
    repo = world.repo({dialect.source: source(), **_joined(dialect.files, *tests)})
    keys = prepare(repo)
    ways = ["wrong"] if seed % 3 == 0 else ["wrong", "raises", "exits"]
    changes = [source(**{kind: chance.choice(ways)}) for kind in kinds]

    def passes_by_itself(text):
        write(repo.path, {dialect.source: text})
        env = {**world.env, "GOCACHE": str(world.folder / "go-cache")}
        return subprocess.run(dialect.by_itself, cwd=repo.path, env=env, capture_output=True).returncode == 0

    assert not any(map(passes_by_itself, changes))
    assert any(passes_by_itself(source()) for _ in range(8))
    if seed % 2 == 0:  # A failing test sets the exit code, whatever else goes wrong.
        repo.commit(_joined(dialect.files, *tests, dialect.red))

    harmless = source() + dialect.function.replace("NAME", "unused").replace("BODY", dialect.bodies["sound"])
    world.gate("ok", check="tests_ran", runner=dialect.runner)
    keys |= {"mounts": [*keys.get("mounts", ()), str(tosses.parent)], "env": {**keys.get("env", {}), "TEST_TIMEOUT": 1}}
    budget = {"tries": 1, "attempts": len(changes) + 1, "time": "20m"}
    world.agent(repo, each={"asked": True}, writes=[dialect.source], tools=["write_file"], budget=budget, **keys)
    world.cli("ask", "lane", "Change it.")
    edits = (call("write_file", path=dialect.source, content=text) for text in (*changes, harmless))
    model.script(*(step for edit in edits for step in (edit, "Done.")))
    proposal = world.propose()
    landed = repo.blob(proposal["branch"], dialect.source).decode()
    assert landed == harmless, f"it passed a broken {kinds[changes.index(landed)]}"
    assert [caveat.partition(":")[0] for caveat in proposal["caveats"]] == ["No test runs the changed lines"]
