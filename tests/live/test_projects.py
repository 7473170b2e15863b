"""Projects that are tested in a way of their own, set up with the real package managers."""

import json
import subprocess
import sys

from tests.support.model_server import call
from tests.support.projects import ONE_TRY, add_lane, states

FIX = "fix-failing-tests"


def package(name, scripts, **keys):
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts, **keys})


def check_of(module, expression):
    head = f"const {{ test }} = require('node:test'), assert = require('assert'), it = require('{module}');\n"
    return head + f"test('holds', () => assert.ok({expression}));\n"


def test_each_package_of_a_workspace_is_tested_against_a_fresh_build_of_the_others(world, model):
    build = {"build": "mkdir -p dist && cp src/index.js dist", "test": "eslint . && node --test"}
    files = {
        ".gitignore": "node_modules\ndist\npackage-lock.json\n",
        "package.json": package("all", {"test": "npm test -w core -w shop"}, workspaces=["packages/*"]),
        "packages/core/package.json": package("core", build, main="dist/index.js"),
        "packages/core/src/index.js": "exports.tax = 2;\n",
        "packages/core/test/a.js": check_of("../src", "it.tax > 0"),
        "packages/shop/package.json": package("shop", {"test": "node --test test/a.js"}, dependencies={"core": "*"}),
        "packages/shop/test/a.js": check_of("core", "it.tax === 2"),
        "packages/site/package.json": package("site", {"test": "node --test"}),
        "packages/site/test/a.js": "throw new Error('it is not to be run');\n",
    }
    repo = world.repo(files)
    subprocess.run("npm install && npm run build -w core", shell=True, cwd=repo.path, check=True)
    assert add_lane(world, "do-tasks", repo, budget=ONE_TRY)["mounts"][-1] == "node_modules"
    world.cli("ask", "do-tasks", "Raise the tax.")
    model.script(call("edit_file", path="packages/core/src/index.js", old="2", new="3"), "Done.")
    assert "packages/shop/test/a.js::holds failed" in world.run("gate_failed", lane="do-tasks")["reason"]
    repo.commit({"packages/core/src/index.js": "exports.tax = 4;\n"})
    add_lane(world, FIX, repo)
    assert states(world, FIX) == {"packages/shop/test/a.js": "due"}


MANAGE = """import os, sys
from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""
SETTINGS = 'INSTALLED_APPS = ["shop"]\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n'
MODELS = "from django.db import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField(default=1)\n"
TESTS = """from django.test import TestCase
from shop.models import Item


class Items(TestCase):
    def test_price(self):
        self.assertEqual(Item.objects.create().price, 2)

    def test_each_test_has_an_empty_table(self):
        self.assertFalse(Item.objects.exists())
"""


def test_django_runs_its_own_tests_though_pytest_is_installed(world, model):
    app = {
        "shop/__init__.py": "",
        "shop/models.py": MODELS,
        "shop/tests.py": TESTS,
        "shop/test_b.py": "import nothing\n",
    }
    repo = world.repo({".gitignore": ".venv\n", "manage.py": MANAGE, "settings.py": SETTINGS, **app})
    subprocess.run([sys.executable, "-m", "venv", repo.path / ".venv"], check=True)
    subprocess.run([repo.path / ".venv/bin/pip", "install", "-q", "--no-compile", "django<5.3", "pytest"], check=True)
    add_lane(world, FIX, repo)
    assert states(world, FIX) == {"shop/test_b.py": "due", "shop/tests.py": "due"}
    model.script(call("edit_file", path="shop/models.py", old="=1", new="=2"), "Done.")
    assert world.propose("--item", "shop/tests.py", lane=FIX)["caveats"] == []
