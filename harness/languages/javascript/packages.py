"""Find a package in `node_modules`, as Node does."""

import json
import posixpath
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from harness.languages.javascript.syntax import DECLARATION_FILES
from harness.languages.packages import Installed, Package, Packages

_NAME = r"(?:@[\w.-]+/)?\w[\w.-]*"
_NOT_OFFERED = ("node_modules", "bin", "test", "tests", "__tests__")
_HOISTED_BY_PNPM = "node_modules/.pnpm"
_SUFFIX = re.compile(r"(\.d)?\.[cm]?[jt]s$")


class ScriptPackages(Packages):
    bare_declarations = (
        *("function_signature", "method_signature", "abstract_method_signature"),
        *("property_signature", "public_field_definition", "variable_declarator"),
    )

    def name_of(self, module: str) -> str | None:
        found = re.match(rf"({_NAME})(/|$)", module)
        return found[1] if found else None

    def named_in(self, output: str) -> list[str]:
        return re.findall(rf"node_modules/({_NAME})", output)

    def find(self, name: str, folder: str, installed: Installed) -> Package | None:
        for above in (folder, *map(str, PurePosixPath(folder).parents), _HOISTED_BY_PNPM):
            path = posixpath.normpath(posixpath.join(above, "node_modules", name))
            if installed.names_in(path):
                return Package(name, str(_manifest(path, installed).get("version", "")), path)
        return None

    def sources(self, package: Package, installed: Installed) -> Sequence[str]:
        paths = installed.files_in(package.path, _NOT_OFFERED)
        declarations = [path for path in paths if path.endswith(DECLARATION_FILES)]
        scripts = [path for path in paths if path.endswith((".js", ".cjs", ".mjs")) and ".min." not in path]
        manifest = _manifest(package.path, installed)
        main = str(manifest.get("main", "index.js"))
        if "dist/" not in main:  # What is there is then a bundle of the other files.
            scripts = [path for path in scripts if not path.startswith(f"{package.path}/dist/")] or scripts
        named = json.dumps([manifest.get("types"), manifest.get("typings"), main, manifest.get("exports")])
        entries = [_SUFFIX.sub("", posixpath.normpath(name)) for name in re.findall(r'"([^"]+)"', named)]

        def turn(path: str) -> int:
            stem = _SUFFIX.sub("", posixpath.relpath(path, package.path))
            return entries.index(stem) if stem in entries else len(entries)

        return sorted(declarations or scripts, key=turn)


def _manifest(folder: str, installed: Installed) -> dict[str, Any]:
    try:
        manifest = json.loads(installed.read(f"{folder}/package.json"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}
