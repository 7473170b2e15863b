"""What a model is told of a package that differs between two environments."""

import json

from harness.code.upgrades import describe
from harness.host.environments import Environment
from tests.support.world import write

STORE = "node_modules/.pnpm/store/node_modules/@acme/kv"
SOURCES = {"web/src/app.ts": b"import { open, Store } from '@acme/kv'\nimport 'same'\nopen('x').fetch('k')\n"}


def installed(folder, version, types):
    manifest = json.dumps({"version": version, "types": "./index.d.ts"})
    files = {f"{STORE}/package.json": manifest, f"{STORE}/index.d.ts": types, "node_modules/same/index.js": ""}
    write(tree := folder / "tree", files)
    (tree / "web/node_modules/@acme").mkdir(parents=True)
    (tree / "web/node_modules/@acme/kv").symlink_to(f"../../../{STORE}")
    write(folder, {"outputs.json": '["node_modules", "web/node_modules"]'})
    return Environment(folder)


def test_a_workspaces_package_is_described_by_its_own_types_and_no_link_leads_out(tmp_path):
    declared = "export declare function open({}): Store;\nexport declare class Store {{\n{};\n}}\n"
    old = installed(
        tmp_path / "old", "1.0.0", declared.format("path: string", "/** @deprecated Use get. */\nfetch(key)")
    )
    new = installed(tmp_path / "new", "2.0.0", declared.format("options: Options", "get(key: string): Buffer"))
    write(tmp_path, {"diary": "export declare function open(private_words): void"})
    (new.tree / STORE / "link.d.ts").symlink_to(tmp_path / "diary")
    assert describe(SOURCES, "TypeError: store.fetch is not a function", old, new, 4000).split("\n") == [
        "@acme/kv is now 2.0.0, and was 1.0.0. It is in web/node_modules/@acme/kv.",
        "kv/index.d.ts: Store.fetch is gone (deprecated Use get.). It was: fetch(key)",
        "kv/index.d.ts: in Store: get(key: string): Buffer  (new)",
        "kv/index.d.ts: function open(options: Options): Store",
        "  open was: function open(path: string): Store",
        "  open no longer takes path",
        "kv/index.d.ts: class Store",
    ]
