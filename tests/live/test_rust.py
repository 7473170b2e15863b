"""Rust, against the real cargo, clippy and rustfmt."""

import json
import os
import subprocess

import pytest

from harness.languages.rust import cargo
from tests.support import suites
from tests.support.model_server import call, material
from tests.support.projects import ONE_TRY, add_lane, states
from tests.support.soak import size
from tests.support.world import write


def package(name, more="", edition=2021):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{more}'


CRATE = {".gitignore": "target\nCargo.lock\n", "Cargo.toml": package("cart")}
CART = """pub struct Cart(pub Vec<i32>);

impl Cart {
    /// The sum of the prices.
    ///
    /// ```
    /// assert_eq!(cart::Cart(vec![1, 2]).total(), 3);
    /// ```
    pub fn total(&self) -> i32 {
        self.0.iter().product()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty() {
        assert_eq!(Cart(vec![]).total(), 0);
    }
}
"""


@pytest.mark.parametrize("seed", range(size(1, 12)))
def test_nothing_broken_passes(world, model, tosses, rust, seed):
    suites.check_that_nothing_broken_passes(world, model, tosses, suites.RUST, seed, lambda _: rust)


def test_the_shipped_gate_is_live_beside_a_projects_own_lockfile(world, rust):
    repo = world.repo({**CRATE, "Cargo.toml": package("other"), "src/lib.rs": "#[test]\nfn nothing() {}\n"})
    subprocess.run(["cargo", "generate-lockfile", "--offline"], cwd=repo.path, env=world.env, check=True)
    lock = repo.read("Cargo.lock")
    assert "Cargo.lock" in add_lane(world, "do-tasks", repo)["mounts"]
    assert [one["live"] for one in world.json("calibrate", "tests-rust", code=None)["gates"]] == [True]
    assert repo.read("Cargo.lock") == lock


def test_cargo_goes_on_after_a_hang_an_abort_and_a_target_that_does_not_build(world, rust):
    bodies = {
        "aborts": "std::process::abort()",
        "exits": "std::process::exit(0)",
        "last": "std::thread::sleep(std::time::Duration::from_secs(1))",
    }
    tests = "".join(f"#[test] fn {name}() {{ {body} }}\n" for name, body in bodies.items())
    files = {
        "Cargo.toml": package("top", '[workspace]\nmembers = ["b"]\n[[test]]\nname = "own"\nharness = false\n'),
        "src/lib.rs": '#[path = "elsewhere.rs"]\nmod inner;\n',
        "src/elsewhere.rs": f"{tests}#[test] #[ignore] fn ignored() {{}}\n#[test] #[should_panic] fn calm() {{}}\n",
        "tests/own.rs": "fn main() {}\n",
        "tests/broken.rs": "#[test] fn a() { top::nothing() }\n",
        "b/Cargo.toml": package("b", edition=2024),
        "b/src/lib.rs": "/// ```\n/// loop {}\n/// ```\n/// ```\n/// b::f();\n/// ```\npub fn f() {}\n",
    }
    world.gate("ok", check="tests_ran", runner="cargo", timeout="40s")
    repo, env = world.repo(files), {**rust["env"], "TEST_TIMEOUT": 2}
    world.agent(repo, each={"failing_tests": "ok"}, mounts=rust["mounts"], env=env)
    assert set(states(world, "lane")) == {"src/elsewhere.rs", "tests/broken.rs", "b/src/lib.rs"}
    [record] = (path for path in world.state.glob("tested/*/*") if len(path.name) == 40)
    results = json.loads(record.read_text())["results"]
    assert {name.removeprefix("src/lib.rs::inner::"): one["status"] for name, one in results.items()} == {
        **dict.fromkeys(
            ("aborts", "exits", "calm", "tests/broken.rs (build)", "b/src/lib.rs - f (example 1)"), "failed"
        ),
        **dict.fromkeys(("last", "tests/own.rs::main", "b/src/lib.rs - f (example 2)"), "passed"),
        "ignored": "set_aside",
    }
    assert results["src/lib.rs::inner::last"]["seconds"] >= 1  # A slow test's limit follows from this.
    assert "cannot find function `nothing`" in results["tests/broken.rs (build)"]["text"]


def test_the_cache_is_used_and_is_never_stale(world, rust):
    """Each file is older than the cache, as one is in a checkout that is used again."""
    tree, cache = world.folder / "tree", world.folder / "cache"
    files = {
        "Cargo.toml": package("top", '[dependencies]\nb = { path = "b" }\n'),
        "b/Cargo.toml": package("b"),
        "b/src/lib.rs": "",
    }
    write(tree, files)
    script = cargo.set_up("it", lambda _: "") + "cargo run"

    def run(source):
        write(tree, {"src/main.rs": f"fn main() {{ print!({source}) }}"})
        os.utime(tree / "src/main.rs", (1, 1))
        env = {**world.env, "HARNESS_CACHE": str(cache), "TMPDIR": str(world.folder)}
        done = subprocess.run(["sh", "-c", script], cwd=tree, env=env, capture_output=True, text=True)
        return done.stdout, "Compiling b " in done.stderr

    assert [run(source) for source in ('"1"', '"2"', "oops", '"1"')] == [
        ("1", True),
        ("2", False),
        ("", False),
        ("1", False),
    ]


def test_a_test_in_a_source_is_mended_in_that_file_with_crates_from_cargos_home(world, model, rust):
    crates, secret = world.home / "crates", "cio_not_a_real_token"
    write(crates / "zero", {"Cargo.toml": package("zero"), "src/lib.rs": "", ".cargo-checksum.json": '{"files": {}}'})
    settings = '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "crates"\n'
    write(world.home / ".cargo", {"config.toml": settings, "credentials.toml": f'[registry]\ntoken = "{secret}"\n'})
    write(world.home / ".cargo", {"registry/CACHEDIR.TAG": ""})
    unseen = '#[test]\nfn unseen() {\n    let home = std::env::var("CARGO_HOME").unwrap();\n'
    unseen += '    assert!(std::fs::read(home + "/credentials.toml").is_err());\n}\n'
    manifest = package("cart", '[dependencies]\nzero = "0.1"\n')
    repo = world.repo({**CRATE, "Cargo.toml": manifest, "src/lib.rs": CART, "tests/home.rs": unseen})
    add_lane(world, "repair-code", repo)
    model.script("fn total(&self) -> i32 {\n    self.0.iter().sum()\n}\n\n#[test]\nfn empty() {}")
    proposal = world.propose(lane="repair-code")
    assert repo.blob(proposal["branch"], "src/lib.rs").decode() == CART.replace("product", "sum")
    assert not proposal["caveats"] and len(model.requests) == 1
    assert "`impl Cart`" in material(model.requests[0]) and "left: 1" in material(model.requests[0])


def test_clippy_gives_items_and_a_silenced_finding_is_turned_down(world, model, rust):
    source = "#![deny(warnings)]\n\npub fn first(all: &Vec<u8>) -> u8 {\n    all[0]\n}\n"
    repo = world.repo({**CRATE, "src/lib.rs": source, "clippy.toml": "", "rustfmt.toml": ""})
    assert add_lane(world, "fix-lint", repo)["env"]["LINTERS"] == "clippy rustfmt"
    world.gate("ok", check="lint")
    env = {**rust["env"], "LINTERS": "clippy rustfmt"}
    world.agent(repo, each={"findings": "ok"}, mounts=rust["mounts"], env=env, budget={"tries": 1, "attempts": 2})
    allowed = source.replace("pub fn", "#[allow(clippy::ptr_arg)]\npub fn")
    mended = source.replace("&Vec<u8>", "&[u8]")
    edits = (call("write_file", path="src/lib.rs", content=text) for text in (allowed, mended))
    model.script(*(step for edit in edits for step in (edit, "Done.")))
    assert repo.blob(world.propose()["branch"], "src/lib.rs").decode() == mended
    assert "allow(clippy::ptr_arg)" in model.requests[2]["messages"][-1]["content"]


def test_a_bug_is_shown_by_a_test_in_its_own_source_and_later_fixed(world, model, rust):
    source = "pub fn half(n: u8) -> u8 {\n    n / 3\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn zero() {}\n}\n"
    test = "\n    #[test]\n    fn four() {\n        assert_eq!(super::half(4), 2);\n    }\n}\n"
    shown = source.removesuffix("}\n") + test
    repo = world.repo({**CRATE, "Cargo.toml": package("cart", "[lib]\ndoctest = false\n"), "src/lib.rs": source})
    add_lane(world, "fix-bugs", repo, budget=ONE_TRY)

    def accepted(content):
        world.cli("ask", "fix-bugs", f"half(4) is 1, as of change {len(model.requests)}.")
        model.script(call("write_file", path="src/lib.rs", content=content), "Done.")
        world.cli("accept", world.propose(lane="fix-bugs")["id"])
        return repo.read("src/lib.rs")

    mark = "#[should_panic] // Known bug, not fixed yet.\n    "
    assert accepted(shown.replace("/ 3", "/ 4")) == shown.replace("fn four", f"{mark}fn four")
    assert accepted(shown.replace("/ 3", "/ 2")) == shown.replace("/ 3", "/ 2")
