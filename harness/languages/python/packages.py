"""Find a package in a virtual environment, or in a folder that `pip install --target` filled."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from harness.languages.packages import Installed, Package, Packages

_RECORD = re.compile(r"(?P<name>[^-]+)-(?P<version>[^-]+)(-py.*)?\.(dist|egg)-info")
_NOT_OFFERED = ("tests", "test", "__pycache__", "_vendor")


class PythonPackages(Packages):
    bare_declarations = ("assignment",)

    def name_of(self, module: str) -> str | None:
        return module.partition(".")[0] or None

    def named_in(self, output: str) -> list[str]:
        return re.findall(r"site-packages/(\w+)", output)

    def find(self, name: str, folder: str, installed: Installed) -> Package | None:
        for site in _sites(installed):
            present = installed.names_in(site)
            if entry := next((entry for entry in (name, f"{name}.py") if entry in present), None):
                return Package(name, _version(entry, site, installed), f"{site}/{entry}")
        return None

    def sources(self, package: Package, installed: Installed) -> Sequence[str]:
        if package.path.endswith(".py"):
            return [package.path]
        paths = installed.files_in(package.path, _NOT_OFFERED)
        modules = {path for path in paths if path.endswith(".py")}
        # A stub is all that can be read of a compiled module. A private one's is often out of date.
        stubs = {path for path in paths if re.search(r"/[^_/][^/]*\.pyi$", path) and path[:-1] not in modules}
        readable = [path for path in paths if path in modules or path in stubs]
        return sorted(readable, key=lambda path: posixpath.splitext(path)[0] != f"{package.path}/__init__")


def _sites(installed: Installed) -> Iterator[str]:
    for output in installed.outputs:
        pythons = [name for name in installed.names_in(f"{output}/lib") if name.startswith(("python", "pypy"))]
        yield from [f"{output}/lib/{python}/site-packages" for python in pythons] or [output]


def _version(entry: str, site: str, installed: Installed) -> str:
    """Return the version of the distribution that installed a module. Their names may differ, as PyYAML's does."""
    records = [found for name in installed.names_in(site) if (found := _RECORD.fullmatch(name))]
    module = entry.removesuffix(".py")
    owns_it = re.compile(rf"^{re.escape(module)}(/|\.py,|$)".encode(), re.MULTILINE)
    for record in sorted(records, key=lambda record: record["name"].lower() != module.lower()):
        if any(owns_it.search(installed.read(f"{site}/{record[0]}/{name}")) for name in ("RECORD", "top_level.txt")):
            return record["version"]
    return ""
