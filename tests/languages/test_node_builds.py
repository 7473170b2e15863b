"""A run of a few of a Node project's tests leaves out only a build that they cannot need."""

import json

import pytest

from harness.languages.javascript.runners import NodeProject
from harness.languages.runner import Selection, Tree

FROM_SOURCES = "import { fee } from '../src/fee';\n"


@pytest.mark.parametrize(
    ("build", "test", "is_always_built"),
    [
        ("rimraf dist && tsc -p .", FROM_SOURCES, False),
        ("tsc -p . && peggy src/grammar.pegjs", FROM_SOURCES, True),
        ("tsc -p .", FROM_SOURCES + "import { total } from '../dist';\n", True),
        ("tsc -p .", FROM_SOURCES + "import { execSync } from 'node:child_process';\n", True),
        ("tsc -p .", "import { fee } from '#fee';\n", True),
        ("tsc -p .", FROM_SOURCES + "require(join(root, 'dist', 'fee.js'));\n", True),
    ],
)
def test_a_compiler_that_only_checks_runs_with_the_whole_suite_alone(build, test, is_always_built):
    manifest = {"main": "dist/fee.js", "scripts": {"build": build, "test": "npm run build && jest"}}
    files = {"package.json": json.dumps(manifest), "src/fee.ts": "", "tests/fee.test.ts": test}
    runner = NodeProject(Tree("/shop", files, lambda path: files.get(path, "")))

    def compiles(**wanted):
        return "tsc -p" in runner.launch(Selection(**wanted))[0]

    assert compiles() and compiles(leave_out=frozenset(["slow"]))
    assert compiles(files=frozenset(["tests/fee.test.ts"])) is is_always_built
