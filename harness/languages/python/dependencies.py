"""Read Python's lockfiles and manifests, and list what an environment has installed."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from harness.languages.dependencies import Dependencies, Files, Package, Pin, from_semver, lines_as_pins

SITE_PACKAGES = "lib/python*/site-packages"
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\[.*?\])?\(?([<>=!~][^;@()]*)?\)?")
_NOT_IN_PACKAGE = re.compile(r"cannot import name '(\w+)' from (?:[\w ]* )?'([\w.]+)'")
_LISTS_DEPENDENCIES = re.compile(r"(.*-)?dependencies|sources")
_INSTALLERS = ("uv", "poetry", "pdm", "hatch", "pixi")
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")
# A virtual environment starts with these, in whichever version its Python came with.
_SEEDS = ("pip", "setuptools", "wheel")
_DISTRIBUTIONS = {"pil": "pillow", "bs4": "beautifulsoup4", "sklearn": "scikit-learn", "attr": "attrs", "cv2": "opencv"}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirement(line: str, is_required: bool = False) -> Pin:
    wanted = "".join(line.split())
    if not (found := _REQUIREMENT.match(wanted)):
        return Pin("", wanted)  # An option, such as -r or --index-url.
    name, rest = _normal(found[1]), wanted[found.end(1) :]
    versions = found[2] or ""
    if found.end() < len(wanted):  # It has an address, or a marker that may not hold here.
        return Pin(name, rest, versions if versions.startswith("==") else "")
    return Pin(name, rest, versions, is_required)


def _requirements(text: str, is_required: bool) -> Iterator[Pin]:
    for line in text.replace("\\\n", " ").splitlines():
        if line := re.sub(r"(^|\s)#.*|--hash[= ]\S+", "", line).strip():
            yield _requirement(line, is_required)


def in_table(value: Any, key: str = "") -> Iterator[Pin]:
    """Read requirements that are listed, as in PEP 621, or keyed by name, as Poetry has them."""
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        yield from map(_requirement, value)
    elif isinstance(value, list):
        for one in value:
            yield _requirement(one) if isinstance(one, str) else Pin(_normal(key), json.dumps(one, sort_keys=True))
    elif isinstance(value, str):
        yield Pin(_normal(key), value, from_semver(value))
    elif isinstance(value, dict) and not {"version", "git", "path", "url", "workspace", "index"}.isdisjoint(value):
        yield Pin(_normal(key), json.dumps(value, sort_keys=True))
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from in_table(inner, name)


def _in_settings(settings: Any) -> Iterator[Pin]:
    for key, value in settings.items() if isinstance(settings, dict) else ():
        yield from in_table(value) if _LISTS_DEPENDENCIES.fullmatch(key) else _in_settings(value)


def _pyproject(document: Mapping[str, Any]) -> Iterator[Pin]:
    project, tools = document.get("project", {}), document.get("tool", {})
    overridden = {_requirement(line).name for line in tools.get("uv", {}).get("override-dependencies", ())}
    for line in project.get("dependencies", ()):
        pin = _requirement(line, is_required=True)
        yield pin._replace(versions="") if pin.name in overridden else pin
    yield from in_table(project.get("optional-dependencies"))
    yield from in_table(document.get("dependency-groups"))
    yield from (pin._replace(versions="") for pin in in_table(document.get("build-system", {}).get("requires")))
    for installer in _INSTALLERS:
        yield from _in_settings(tools.get(installer))


def _locked(document: Mapping[str, Any]) -> Iterator[Pin]:
    for package in document.get("package") or document["packages"]:
        name, source = _normal(package["name"]), package.get("source", {})
        if {"editable", "virtual", "directory"}.isdisjoint([*source, source.get("type")]):
            version = package.get("version", "")
            yield Pin(name, f"{version} {source.get('git') or source.get('resolved_reference', '')}", f"=={version}")


def _setup_py(text: str) -> Iterator[Pin]:
    nodes = list(ast.walk(ast.parse(text)))
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for keyword in (node for node in nodes if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYS):
        named = [assigned[node.id] for node in ast.walk(keyword) if isinstance(node, ast.Name) and node.id in assigned]
        for node in (node for value in (keyword.value, *named) for node in ast.walk(value)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield _requirement(node.value)


def _setup_cfg(text: str) -> Iterator[Pin]:
    (parser := configparser.ConfigParser(interpolation=None)).read_string(text)
    for section in parser.values():
        for key, value in section.items():
            if key in _SETUP_KEYS or section.name == "options.extras_require":
                yield from _requirements(value, key == "install_requires" and not value.startswith("file:"))


class PythonDependencies(Dependencies):
    pin_files = (
        *("pyproject.toml", "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile", "Pipfile.lock"),
        *("/setup.py", "/setup.cfg", "/environment.y*ml", "/conda-lock.yml", "/pixi.lock", "/constraints*.txt"),
        *("/*requirements*.txt", "/*requirements*.in", "/requirements/*.txt", "/requirements/*.in"),
    )

    def pins(self, path: str, text: str) -> Iterable[Pin]:
        match name := posixpath.basename(path):
            case "pyproject.toml":
                return _pyproject(tomllib.loads(text))
            case "uv.lock" | "poetry.lock" | "pdm.lock" | "pylock.toml":
                return _locked(tomllib.loads(text))
            case "Pipfile":
                return in_table({key: table for key, table in tomllib.loads(text).items() if "packages" in key})
            case "Pipfile.lock":
                groups = map(json.loads(text).get, ("default", "develop"))
                entries = (entry for group in groups for entry in (group or {}).items())
                return (_requirement(name + one.get("version", f"@{one.get('ref')}")) for name, one in entries)
            case "setup.py":
                return _setup_py(text)
            case "setup.cfg":
                return _setup_cfg(text)
        if name.endswith((".txt", ".in")):
            return _requirements(text, is_required=path == "requirements.txt")
        return lines_as_pins(text)

    def is_environment(self, folder: Files, name: str) -> bool:
        return bool(folder.read("pyvenv.cfg") or folder.glob(SITE_PACKAGES))

    def installed(self, environment: Files) -> Iterator[Package]:
        for path in environment.glob(f"{SITE_PACKAGES}/*.*-info"):
            package, version, *_ = [*posixpath.basename(path).rpartition(".")[0].split("-"), ""]
            yield Package(_normal(package), "" if package in _SEEDS else version, path)

    def is_only_in_a_copy(self, failure: str, environment: Files) -> bool:
        modules = re.findall(r"No module named '(\w+\.[\w.]+)'", failure)
        modules += (f"{package}.{name}" for name, package in _NOT_IN_PACKAGE.findall(failure))
        patterns = (f"{SITE_PACKAGES}/{module.replace('.', '/')}.*" for module in modules)
        return any(map(environment.glob, patterns))

    def missing(self, failure: str, declared: Collection[str]) -> str | None:
        if not (found := re.search(r"No module named '(\w+)'", failure)):
            return None
        module = _DISTRIBUTIONS.get(found[1].lower(), _normal(found[1]))
        spellings = re.compile(rf"(py|python-|django-)?{re.escape(module)}(-py|-python|-binary)?")
        return next(filter(spellings.fullmatch, declared), None)
