"""A branch raises a real package across a breaking release. `setup` installs both versions from their registry."""

import json

from tests.support.model_server import call
from tests.support.projects import ONE_TRY, add_lane

LANE = "fix-branches"


def mend(world, model, files, raised, source, repair, **keys):
    """Return what the model was told."""
    repo = world.repo(files)
    add_lane(world, LANE, repo, base="fix/*", fetch=False, budget=ONE_TRY, **keys)
    repo.git("switch", "-qc", "fix/raise")
    repo.commit(raised)
    model.script(call("write_file", path=source, content=repair), "Done.")
    world.cli("accept", world.propose(lane=LANE)["id"])
    assert repo.read(source) == repair
    return model.requests[0]["messages"][1]["content"]


def test_markupsafe_drops_soft_unicode(world, model):
    code = "from markupsafe import soft_unicode\n\n\ndef text(value):\n    return soft_unicode(value)\n"
    test = "import unittest, app\nclass T(unittest.TestCase):\n    def test(self):\n        assert app.text(1) == '1'\n"
    files = {"src/app.py": code, "tests/test_app.py": test, "requirements.txt": "markupsafe==2.0.1\n"}
    command = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
    told = mend(
        *(world, model, files, {"requirements.txt": "markupsafe==2.1.5\n"}),
        *("src/app.py", code.replace("soft_unicode", "soft_str")),
        setup={"command": command, "inputs": ["requirements.txt"], "outputs": [".venv"]},
        env={"PATH": ".venv/bin:/usr/bin:/bin"},
    )
    assert (
        "markupsafe is now 2.1.5, and was 2.0.1" in told and "soft_unicode is gone" in told and "def soft_str(" in told
    )


def test_js_yaml_drops_safe_load(world, model):
    def manifest(version):
        return {"package.json": json.dumps({"scripts": {"test": "node --test"}, "dependencies": {"js-yaml": version}})}

    code = "const yaml = require('js-yaml')\nexports.read = (text) => yaml.safeLoad(text)\n"
    test = "require('node:test')('reads', () => require('assert').equal(require('../src/app').read('1'), 1))\n"
    told = mend(
        *(world, model, {"src/app.js": code, "test/app.test.js": test, **manifest("3.14.1")}, manifest("4.1.0")),
        *("src/app.js", code.replace("safeLoad", "load")),
        setup={"command": "npm install", "inputs": ["package.json"], "outputs": ["node_modules"]},
    )
    assert "js-yaml is now 4.1.0, and was 3.14.1" in told and "function load(input, options)" in told
