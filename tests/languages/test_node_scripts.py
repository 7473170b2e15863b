"""Which steps of a package's `test` script are run, and on which files."""

import json

import pytest

from harness.languages import RUNNERS
from harness.languages.runner import Tree

TESTS = ("lib/a.test.js", "test/b.test.mjs", "test/c.js", "test/example/d.js")


def command_for(script, **files):
    manifest = {"main": "dist/index.js", "scripts": {"test": script}}
    files |= {**dict.fromkeys(TESTS, ""), "package.json": json.dumps(manifest)}
    return RUNNERS["node"](Tree("/repo", files, lambda path: files.get(path, ""))).by_hand()


@pytest.mark.parametrize("step", ["oxfmt --check src", "dprint check", "deno fmt --check", "unheard-of --check ."])
def test_a_check_of_the_layout_is_not_taken_for_a_build(step):
    command = command_for(f"{step} && tsup && vitest run")
    assert "tsup && vitest run" in command and step not in command


@pytest.mark.parametrize(
    ("script", "settings", "files"),
    [
        ("borp", "", TESTS[:2]),
        ("c8 borp --coverage -c 1", "", TESTS[:2]),
        ("borp -p 'test/**/*.js'", "", TESTS[2:]),
        ("borp --pattern=test/*.{js,mjs} --ignore test/c.js", "", TESTS[1:2]),
        ("borp ./test/c.js", "files: [lib/*.js]", TESTS[2:3]),
        ("borp", "files: ['**/*.js', '!test/example/*']", TESTS[0:3:2]),
    ],
)
def test_borp_stands_for_nodes_runner_on_the_files_that_it_would_choose(script, settings, files):
    assert f"node --test {' '.join(f'./{one}' for one in files)}  #" in command_for(script, **{".borp.yaml": settings})
