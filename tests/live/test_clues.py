"""Coverage and the values of a check with no message, from the runners that cannot tell tests apart."""

import pytest

from tests.support.model_server import material
from tests.support.projects import ONE_TRY, add_lane

GO = {
    "go.mod": "module m\n\ngo 1.18\n",
    "m.go": "package m\n\nvar ways = []func(int) int{same, twice}\n\n"
    "func Scale(way, n int) int { return ways[way](n) }\n\n"
    "func same(n int) int { return n }\n\nfunc twice(n int) int { return n * 3 }\n",
    "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestSame(t *testing.T) { Scale(0, 1) }\n\n'
    "func TestTwice(t *testing.T) {\n\tfor _, n := range []int{0, 2, 3} {\n\t\tif Scale(1, n) != 2*n {\n"
    "\t\t\tt.Fail()\n\t\t}\n\t}\n}\n",
}
NODE = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "src/m.js": "const ways = [same, twice];\n\nexport function Scale(way, n) { return ways[way](n); }\n\n"
    "function same(n) { return n; }\n\nfunction twice(n) { return n * 3; }\n",
    "test/m.test.js": 'import assert from "node:assert";\nimport { test } from "node:test";\n'
    'import { Scale } from "../src/m.js";\n\ntest("same", () => { Scale(0, 1); });\n\n'
    'test("doubles", () => {\n  for (const n of [0, 2, 3]) {\n    assert(Scale(1, n) === 2 * n);\n  }\n});\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\ntest = false\n',
    "src/lib.rs": "const WAYS: [fn(i32) -> i32; 2] = [same, twice];\n\n#[allow(non_snake_case)]\n"
    "pub fn Scale(way: usize, n: i32) -> i32 { WAYS[way](n) }\n\n"
    "fn same(n: i32) -> i32 { n }\n\nfn twice(n: i32) -> i32 { n * 3 }\n",
    "tests/it.rs": "use m::Scale;\n\nstruct Factor(i32);\n\n#[test]\nfn keeps() { Scale(0, 1); }\n\n"
    "#[test]\nfn doubles() {\n"
    "    let by = Factor(2);\n    for n in [0, 2, 3] {\n        assert!(Scale(1, n) == by.0 * n);\n    }\n}\n",
}


@pytest.mark.parametrize("files", [GO, NODE, RUST], ids=["go", "node", "rust"])
def test_the_first_request_has_the_function_that_only_the_failing_test_runs_and_its_values(world, model, rust, files):
    add_lane(world, "repair-code", world.repo(files), budget=ONE_TRY)
    world.run("gate_failed", lane="repair-code")
    shown = material(model.requests[0])
    assert "n * 3" in shown and "Scale(1, n) = 6" in shown and "\nn = 2" in shown
