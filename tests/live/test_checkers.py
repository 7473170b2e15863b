"""The checkers for JavaScript, TypeScript and Go, and Black, against the real programs."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.projects import OUR_PYTHON, add_lane, states
from tests.support.world import BIN

PACKAGES = ("eslint@9", "prettier@3", "typescript@5.5", "@biomejs/biome@2", "oxfmt@0.43")
TEST = "import assert from 'node:assert';\nimport { total } from './cart.js';\n\nassert.equal(total([1, 2]), 3);\n"
CART = "/** @type {(prices: number[]) => number} */\nexport function total(prices) {\n  return prices.length;\n}\n"
TSC_OPTIONS = {"checkJs": True, "lib": ["es2020"], "declaration": True, "emitDeclarationOnly": True}
SETTINGS = {
    "eslint tsc prettier": {
        "eslint.config.js": "export default [{ rules: { 'prefer-const': 'error' } }];\n",
        ".prettierrc": "{}",
    },
    "eslint tsc oxfmt": {
        "eslint.config.js": "export default [{ rules: { 'prefer-const': 'error' } }];\n",
        ".oxfmtrc.json": "{}",
    },
    "biome tsc biome-format": {"biome.json": '{"formatter": {"indentStyle": "space"}}'},
}


@pytest.fixture(scope="session")
def checkers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, *PACKAGES], check=True)
    return folder / "node_modules"


@pytest.mark.parametrize("names", SETTINGS)
def test_a_repair_is_held_to_tsc_and_tidied_and_the_fixer_needs_no_model(world, model, checkers, names):
    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
        "tsconfig.json": json.dumps({"compilerOptions": TSC_OPTIONS, "files": ["cart.js"]}),
        "cart.js": f"// \U0001f6d2\nlet old = 1;\nexport const one = old;\n\n{CART}",
        "cart.test.js": TEST,
        ".gitignore": "node_modules\n",
    }
    repo = world.repo({**files, **SETTINGS[names]})
    shutil.copytree(checkers, repo.path / "node_modules", symlinks=True)
    assert add_lane(world, "repair-code", repo, budget={"tries": 1, "attempts": 2})["env"]["LINTERS"] == names
    right = "function total(prices) {\n  let sum = prices.reduce((a,b)=>a+b,0)\n  return sum\n}"
    model.script(right.replace("return sum", "return String(sum)"), right)
    world.cli("accept", world.propose(lane="repair-code")["id"])
    tidy = "const sum = prices.reduce((a, b) => a + b, 0);\n  return sum;"
    assert repo.read("cart.js") == files["cart.js"].replace("return prices.length;", tidy)
    assert "TS2322" in model.requests[1]["messages"][-1]["content"]
    add_lane(world, "fix-lint", repo)
    model.close()
    item = next(item for item in states(world, "fix-lint") if "const" in item.lower())
    world.cli("accept", world.propose("--item", item, lane="fix-lint")["id"])
    assert "const old = 1;" in repo.read("cart.js") and world.json("calibrate", "lint")["live"]


def test_prettier_gets_the_layout_that_a_script_gives_it(world, model, checkers):
    scripts = {"test": "node --test", "format": "prettier --use-tabs --no-semi --print-width 100 --write ."}
    cart = "export function total(prices) {\n\treturn prices.length\n}\n"
    manifest = json.dumps({"type": "module", "scripts": scripts})
    repo = world.repo({"package.json": manifest, "cart.js": cart, "cart.test.js": TEST, ".gitignore": "node_modules\n"})
    shutil.copytree(checkers, repo.path / "node_modules", symlinks=True)
    assert add_lane(world, "repair-code", repo)["env"]["LINTERS"] == "prettier"
    model.script("function total(prices) {\n  return prices.reduce((a,b)=>a+b,0);\n}")
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert repo.read("cart.js") == cart.replace("prices.length", "prices.reduce((a, b) => a + b, 0)")


def test_a_file_that_the_lint_script_leaves_out_keeps_its_old_findings(world, model, checkers):
    manifest = json.dumps({"type": "module", "scripts": {"test": "node --test", "lint": "eslint cart.test.js"}})
    cart = f"let old = 1;\nexport const one = old;\n\n{CART}"
    files = {"package.json": manifest, "cart.js": cart, "cart.test.js": TEST, ".gitignore": "node_modules\n"}
    repo = world.repo({**files, "eslint.config.js": SETTINGS["eslint tsc prettier"]["eslint.config.js"]})
    shutil.copytree(checkers, repo.path / "node_modules", symlinks=True)
    add_lane(world, "repair-code", repo)
    model.script("function total(prices) {\n  let sum = prices[0] + prices[1];\n  return sum;\n}")
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert "let old = 1;" in repo.read("cart.js") and "const sum" in repo.read("cart.js")


def test_the_gate_calibrates_under_an_eslint_that_knows_no_flat_settings(world):
    manifest = {"scripts": {"test": "node --test"}, "eslintConfig": {"root": True}}
    repo = world.repo({"package.json": json.dumps(manifest), "a.js": "var a = 1;\n", ".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--silent", "--no-save", "eslint@7.32.0"], cwd=repo.path, check=True)
    assert add_lane(world, "fix-lint", repo)["env"]["LINTERS"] == "eslint"
    assert world.json("calibrate", "lint")["live"]


def test_gofmt_lays_out_a_repair(world, model):
    test = 'package cart\n\nimport "testing"\n\n'
    test += "func TestTotal(t *testing.T) {\n\tif Total() != 3 {\n\t\tt.Fail()\n\t}\n}\n"
    cart = "package cart\n\nfunc Total() int {\n\treturn 0\n}\n"
    repo = world.repo({"go.mod": "module example.com/cart\n\ngo 1.19\n", "cart.go": cart, "cart_test.go": test})
    assert add_lane(world, "repair-code", repo)["env"]["LINTERS"] == "vet gofmt"
    model.script("func Total() int {\n\treturn 1+2\n}")
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert repo.read("cart.go") == cart.replace("0", "1 + 2")


def test_black_lays_out_what_the_project_does_not_exclude(world, tmp_path):
    subprocess.run([BIN / "pip", "install", "-q", "--target", tmp_path / "black", "black"], check=True)
    repo = world.repo({"pyproject.toml": "[tool.black]\nextend-exclude = 'made'\n"})
    world.gate("ok", check="lint")
    env = {"PATH": f"{tmp_path}/black/bin:{OUR_PYTHON['PATH']}", "PYTHONPATH": f"{tmp_path}/black", "LINTERS": "black"}
    keys = {"reversibility": "R1", "writes": ["*.py"], "gates": ["ok"], "mounts": [sys.prefix, f"{tmp_path}/black"]}
    world.script("echo a=1 | tee 'a (b).py' made.py", repo=repo, env=env, **keys)
    world.cli("accept", world.propose()["id"])
    assert (repo.read("a (b).py"), repo.read("made.py")) == ("a = 1\n", "a=1\n")
