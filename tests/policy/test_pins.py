"""Which edits of a manifest or a lockfile change its pins, and which environments follow it."""

import json

import pytest

from harness.languages import LANGUAGES
from harness.policy import dependencies, globs
from harness.policy.dependencies import Installed

UV_LOCK = '[[package]]\nname = "a"\nversion = "PIN"\n\n'
UV_LOCK += '[[package]]\nname = "own"\nversion = "OTHER"\nsource = { editable = "." }\n'
NPM_LOCK = json.dumps({"packages": {"": {"version": "OTHER"}, "node_modules/a": {"version": "PIN"}}})
FILES = {
    "pyproject.toml": '[project]\nversion = "OTHER"\n[dependency-groups]\ndev = ["A==PIN"]\n',
    "x/pyproject.toml": '[tool.poetry]\nversion = "OTHER"\n[tool.poetry.group.dev.dependencies]\na = "^PIN"\n',
    "requirements.txt": "# OTHER\na==PIN \\\n  --hash=sha256:0\n",
    "requirements/dev.txt": '# OTHER\na==PIN ; python_version >= "3.9"\n',
    "setup.py": 'NEEDS = ["a>=PIN"]\nsetup(version="OTHER", install_requires=NEEDS)\n',
    "setup.cfg": "[metadata]\nversion = OTHER\n[options]\ninstall_requires =\n  a~=PIN\n",
    "uv.lock": UV_LOCK,
    "Pipfile.lock": '{"_meta": "OTHER", "default": {"a": {"version": "==PIN"}}}',
    "package.json": '\ufeff{"version": "OTHER", "devDependencies": {"a": "~PIN"}}',
    "package-lock.json": NPM_LOCK,
    "pnpm-lock.yaml": "lockfileVersion: OTHER\r\npackages:\r\n\r\n  a@PIN:\r\n    resolution: {}\r\n",
    "yarn.lock": '# OTHER\na@*:\n  version "PIN"\n',
    "go.mod": "module m // OTHER\n\nrequire (\n\ta vPIN\n)\n",
    "Cargo.toml": '[package]\nversion = "OTHER"\n[target.unix.dev-dependencies]\na = "PIN"\n',
}


def pins(path, text):
    kinds = (language.toolchain.dependencies for language in LANGUAGES)
    return dependencies.read(next(kind for kind in kinds if globs.matcher(kind.pin_files)(path)), path, text.encode())


def of(path, pin, other="1"):
    return pins(path, FILES[path].replace("PIN", pin).replace("OTHER", other))


@pytest.mark.parametrize("path", FILES)
def test_only_a_pin_is_a_change_of_pins(path):
    assert dependencies.changed(of(path, "1.2.0"), of(path, "1.2.0", other="2")) == []
    assert dependencies.changed(of(path, "1.2.0"), of(path, "2.0.0")) == ["a"]


def test_any_change_to_a_file_that_cannot_be_read_counts():
    assert dependencies.changed(pins("uv.lock", "a 1\n"), pins("uv.lock", "a 2\n"))


@pytest.mark.parametrize("path", sorted(FILES.keys() - {"go.mod", "Cargo.toml"}))
def test_an_environment_that_is_behind_a_pin_does_not_meet_it(path):
    assert not list(dependencies.unmet(of(path, "2.0.0"), 0, {"a": Installed("2.0.0", 1)}))
    assert list(dependencies.unmet(of(path, "2.0.0"), 0, {"a": Installed("1.2.0", 1)}))


def test_a_later_version_than_the_lockfiles_stands_until_that_changes():
    installed = {"a": Installed("3.0", since=2)}
    assert not list(dependencies.unmet(of("uv.lock", "2.0"), 1, installed))
    assert list(dependencies.unmet(of("uv.lock", "2.0"), 3, installed)) == ["a is 3.0, not ==2.0"]
    assert list(dependencies.unmet(of("requirements.txt", "2.0"), 1, installed))


def test_the_pin_of_an_optional_file_gives_way_to_the_required_one_that_is_installed():
    kind, installed = LANGUAGES[0].toolchain.dependencies, {"a": Installed("2", 0)}
    required = dependencies.read(kind, "requirements.txt", b"a==2\n")
    optional = dependencies.read(kind, "requirements-docs.txt", b"a==3\n")
    assert dependencies.binding(optional, [required, optional], installed) == {}
    assert dependencies.binding(optional, [optional], installed) == optional
