"""Replies that repeat and change the parts of the real sources which come with each toolchain."""

import html
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import repeats
from tests.support.rust import rust_home
from tests.support.world import write


def test_go():
    root = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    repeats.check_sample(root.glob("src/[a-e]*/*.go"), 15)


@pytest.mark.parametrize("suffix", [".js", ".ts"])
def test_scripts(tmp_path, suffix):
    """npm has no TypeScript of its own, so that grammar reads its JavaScript."""
    npm = Path(shutil.which("npm")).resolve().parents[1]
    write(tmp_path, {path.stem + suffix: path.read_text() for path in sorted(npm.glob("lib/**/*.js"))})
    repeats.check_sample(tmp_path.iterdir(), 15)


def test_rust(tmp_path):
    """The standard library's sources come with the component `rust-docs`, as pages."""
    for page in repeats.sample(rust_home().glob("share/doc/rust/html/src/**/*.rs.html"), 40, most_bytes=60_000):
        code = re.search(r"(?s)<code>(.*)</code>", page.read_text())[1]
        write(tmp_path, {page.stem: html.unescape(re.sub(r"<a href=\"?#\d+[^>]*>\d+</a>|<[^>]*>", "", code))})
    repeats.check_sample(tmp_path.iterdir(), 15)
