"""`add-tests` under the runners that need Go or Node."""

import json
import subprocess

from tests.support.model_server import material
from tests.support.projects import ONE_TRY, add_lane, states

GO = """\
package cart

import "errors"

func Total(prices ...int) int { return len(prices) }

func Split(sum int64, ways int) ([]int64, error) {
	if ways < 1 {
		return nil, errors.New("nobody pays")
	}
	return []int64{share(sum, ways)}, nil
}

func share(sum int64, ways int) int64 {
	return sum / int64(ways)
}
"""
GO_TEST = 'package cart\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n'
GO_TEST += '\tif Total(1) != 1 {\n\t\tt.Fatal("wrong total")\n\t}\n}\n'
SCRIPT = """\
export function total (prices) {
  return prices.length
}

export async function label (weight) {
  if (weight < 0) {
    throw new RangeError('a weight is never negative')
  }
  return { heavy: weight > 20 }
}
"""
SCRIPT_TEST = """\
import { describe, it } from 'node:test'
import assert from 'node:assert/strict'
import { total } from '../src/cart.js'

describe('total', () => {
  it('counts', () => {
    assert.equal(total([1]), 1)
  })
})
"""


def accepted(world, repo):
    add_lane(world, "add-tests", repo, budget=ONE_TRY)
    change = world.propose(lane="add-tests")
    world.cli("accept", change["id"])
    return {item["goal"]["test"] for item in change["items"]}


def test_go_calls_are_recorded_and_one_that_does_not_compile_is_dropped(world, model):
    repo = world.repo({"go.mod": "module example.com/cart\n\ngo 1.19\n", "cart.go": GO, "cart_test.go": GO_TEST})
    calls = '```go\nshares, err := Split(10, 2)\nfmt.Println(Split(10, 0))\nSplit("10", 2)\n```'
    model.script(calls)
    assert accepted(world, repo) == {"TestSplitFor10", "TestSplitFailsForZeroWays"}
    written = repo.read("cart_test.go")
    assert "if want := ([]int64{5}); !reflect.DeepEqual(got, want) {" in written
    assert "if _, err := Split(10, 0); err == nil {" in written and 'import (\n\t"reflect"\n\t"testing"\n)' in written


def test_a_nested_go_module_and_a_case_that_is_never_taken_are_no_work(world, model):
    source = "package cart\n\nfunc Total(n int) int {\n\tswitch {\n\tcase n == 0:\n\t\tpanic(nil)\n\t}\n\treturn n\n}\n"
    module = {"go.mod": "module example.com/cart\n\ngo 1.19\n", "cart.go": source, "cart_test.go": GO_TEST}
    nested = {f"v2/{path}": text.replace("com/cart", "com/cart/v2") for path, text in module.items()}
    add_lane(world, "add-tests", world.repo(module | nested), budget=ONE_TRY)
    assert states(world, "add-tests")["v2/cart.go::Total"] == "left_out"
    model.script("Total(0)")
    world.run("gate_failed", lane="add-tests")
    request, _control = model.requests
    assert "`panic(nil)`" in request["messages"][1]["content"] and "`case" not in request["messages"][1]["content"]


def test_a_go_file_for_another_build_is_no_work(world):
    fee = "package cart\n\nfunc {}() int {{\n\treturn 1\n}}\n".format
    files = {"fee_windows.go": fee("A"), "old.go": "//go:build !go1.18\n\n" + fee("B"), "fee.go": fee("C")}
    module = {"go.mod": "module example.com/cart\n\ngo 1.19\n", "cart.go": GO, "cart_test.go": GO_TEST}
    add_lane(world, "add-tests", world.repo({**module, **files}))
    standing = states(world, "add-tests")
    assert [standing[f"{path}::{name}"] for path, name in zip(files, "ABC", strict=True)] == [*["left_out"] * 2, "due"]


def test_node_tests_take_the_habits_of_their_file(world, model):
    manifest = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
    repo = world.repo({"package.json": manifest, "src/cart.js": SCRIPT, "test/cart.test.js": SCRIPT_TEST})
    whole = "test('calls 21 heavy', async () => {\n    assert.deepEqual(await label(21), { heavy: true })\n})"
    model.script(f"{whole}\nawait label(-1)\nlabel('x')")
    assert accepted(world, repo) == {"calls 21 heavy", "raises RangeError for negative weight"}
    assert repo.read("test/cart.test.js") == SCRIPT_TEST.replace("{ total }", "{ label, total }") + (
        "\ndescribe('label', () => {\n"
        "  it('calls 21 heavy', async () => {\n    assert.deepEqual(await label(21), { heavy: true })\n  })\n\n"
        "  it('raises RangeError for negative weight', async () => {\n"
        "    await assert.rejects(label(-1), RangeError)\n  })\n})\n"
    )


VIEW = """\
module.exports = Cart;

function Cart(prices) {
  this.prices = prices;
}

Cart.prototype.isFull = function () {
  return this.prices.length > 1;
};

Cart.fees = function (weight) {
  return [weight * 2];
};
"""
CHAI_TEST = """\
const { expect } = require('chai');
const Cart = require('../cart');

describe('Cart', function () {
  it('keeps its prices', function () {
    expect(new Cart([1]).prices).to.eql([1]);
  });
});
"""


def test_functions_that_are_assigned_to_an_export_get_tests_under_mocha(world, model):
    manifest = json.dumps({"scripts": {"test": "mocha"}, "devDependencies": {"chai": "4.5.0", "mocha": "11.7.5"}})
    files = {"package.json": manifest, "cart.js": VIEW, "test/cart.js": CHAI_TEST, ".gitignore": "node_modules\n"}
    repo = world.repo(files)
    subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=repo.path, check=True)
    whole = "it('is full with two prices', function () {\n  expect(new Cart([1, 2]).isFull()).to.equal(true);\n});"
    model.script(lambda request: f"{whole}\nisFull()" if "isFull" in material(request) else "Cart.fees(3)")
    assert accepted(world, repo) == {"is full with two prices", "fees for 3"}
    written = repo.read("test/cart.js")
    assert "', function () {\n    expect(Cart.fees(3)).to.deep.equal([6]);\n  });\n" in written
    assert written.count("require(") == 2 and world.json("queue") == []


def test_an_older_vitest_runs_the_files_that_are_chosen(world, model):
    manifest = json.dumps({"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "1.6.1"}})
    files = {
        "fee.js": "export function fee(weight) {\n  return weight * 2;\n}\n",
        "fee.test.js": "import { expect, it } from 'vitest';\n\nit('adds', () => {\n  expect(1 + 1).toBe(2);\n});\n",
    }
    repo = world.repo({"package.json": manifest, ".gitignore": "node_modules\n", **files})
    subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=repo.path, check=True)
    model.script("it('is twice the weight', () => {\n  expect(fee(3)).toBe(6);\n});")
    assert accepted(world, repo) == {"is twice the weight"}


def test_whole_go_tests_are_kept_though_their_faults_do_not_compile_together(world, model):
    source = GO.partition("func Split")[0].replace('"errors"', '"fmt"') + (
        "func Check(value interface{}) error {\n\tif value == nil {\n\t\tpanic(0)\n\t}\n"
        "\tswitch value := value.(type) {\n"
        '\tcase error:\n\t\treturn fmt.Errorf("failed: %w", value)\n'
        '\tcase int:\n\t\treturn fmt.Errorf("%d is no text", value)\n\t}\n\treturn nil\n}\n'
    )
    repo = world.repo({"go.mod": "module example.com/cart\n\ngo 1.19\n", "cart.go": source, "cart_test.go": GO_TEST})
    refuses = 'func {}(t *testing.T) {{\n\tif Check({}) == nil {{\n\t\tt.Fatal("no error")\n\t}}\n}}\n\n'
    panics = "func TestCheckPanicsWithoutError(t *testing.T) {\n\tdefer func() {\n\t\tif recover() == nil {\n"
    panics += '\t\t\tt.Fatal("no panic")\n\t\t}\n\t}()\n\tCheck(nil)\n}\n'
    model.script(refuses.format("TestCheckWraps", "io.EOF") + refuses.format("TestCheckRefusesInt", "1") + panics)
    assert accepted(world, repo) == {"TestCheckWraps", "TestCheckRefusesInt", "TestCheckPanicsWithoutError"}


def test_a_file_whose_titles_differ_on_each_run_gets_tests(world, model):
    fuzzy = SCRIPT_TEST + "\nit(`sums ${Math.random()}`, () => {\n  assert.equal(total([2]), 2)\n})\n"
    manifest = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
    repo = world.repo({"package.json": manifest, "src/cart.js": SCRIPT, "test/cart.test.js": fuzzy})
    model.script("it('calls 21 heavy', async () => {\n  assert.deepEqual(await label(21), { heavy: true })\n})")
    assert "calls 21 heavy" in accepted(world, repo)
