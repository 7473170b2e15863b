"""What is particular to Rust: blocks of methods, and tests that share a file with the code."""

import subprocess

import pytest

from harness.code import prompts
from harness.code.codebase import Codebase
from harness.code.parts import Missing
from harness.code.source import read_source
from harness.code.splice import splice
from harness.languages.runner import Selection, Tree
from harness.languages.rust.plan import Plan
from harness.testing.change import ChangedFile, SourceChange
from tests.support.suspects import find_suspects

CART = """//! A cart.

use std::fmt;

pub struct Cart<T>(Vec<T>);

impl<T> Cart<T> {
    /// How many there are.
    ///
    /// ```
    /// assert_eq!(shop::Cart::of(1).count(), 1);
    /// ```
    #[must_use]
    pub fn count(&self) -> usize {
        half(self.0.len()) + 1
    }
}

impl<T> fmt::Debug for Cart<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "debug")
    }
}

impl<T> fmt::Display for Cart<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "display")
    }
}

fn half(n: usize) -> usize {
    n / 3
}

fn main() {
    half(1);
}

#[cfg(test)]
mod tests {
    use super::{half, Cart};

    macro_rules! counts {
        ($name:ident, $n:expr) => {
            #[test]
            fn $name() { assert_eq!(Cart(vec![]).count(), $n) }
        };
    }

    counts!(nothing, 0);

    #[test]
    fn halves() {
        let n = 4;
        assert_eq!(half(n), 2);
    }
}
"""
COUNT = "fn count(&self) -> usize {\n    self.0.len()\n}"
COUNTED = ("half(self.0.len()) + 1", "self.0.len()")
FMT = 'fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {\n    write!(f, "new")\n}'
SWITCHES = "each `cfg(test)` among the code"
END_OF_COUNT = "+ 1\n    }\n"


@pytest.mark.parametrize(
    ("reply", "target", "edits"),
    [
        pytest.param(COUNT, "Cart.count", [COUNTED], id="a bare method keeps its docs, attribute and pub"),
        pytest.param(f"impl<T> Cart<T> {{\n...\n{COUNT}\n}}", "Cart.count", [COUNTED], id="a block with a gap"),
        pytest.param(FMT, "Cart.fmt", [('"debug"', '"new"')], id="the target among namesakes"),
        pytest.param(f"impl<T> Display for Cart<T> {{\n{FMT}\n}}", None, [('"display"', '"new"')], id="by trait"),
        pytest.param(
            f"{COUNT}\nfn main() {{ 1; }}\n"
            f"#[cfg(test)]\nmod tests {{\n#[test]\nfn halves() {{ 1; }}\nfn half() {{ 1; }}\n}}",
            "Cart.count",
            [COUNTED],
            id="an example and tests are dropped",
        ),
        pytest.param(
            "impl<T> Cart<T> {\n    fn count(&self) -> usize {\n        Self::one() + 1\n    }\n"
            "    fn one() -> usize { 1 }\n}",
            "Cart.count",
            [(END_OF_COUNT, f"{END_OF_COUNT}\n    fn one() -> usize {{ 1 }}\n"), ("half(self.0.len())", "Self::one()")],
            id="a helper joins the block that has no trait",
        ),
        pytest.param(
            "use std::str::FromStr;\nuse std::env;\n"
            'fn half(n: usize) -> usize {\n    cmp::min(n, usize::from_str("1"))\n}',
            "half",
            [
                ("n / 3", 'cmp::min(n, usize::from_str("1"))'),
                ("use std::fmt;", "use std::cmp;\nuse std::fmt;\nuse std::str::FromStr;"),
            ],
            id="a trait and a forgotten module are imported",
        ),
        pytest.param(
            "fn twice(n: u8) -> u8 { n * 2 }",
            Missing("twice"),
            [("#[cfg(test)]", "pub fn twice(n: u8) -> u8 { n * 2 }\n\n#[cfg(test)]")],
            id="a new function goes before the tests",
        ),
        pytest.param(
            "impl<T> Default for Cart<T> {\n  fn default() -> Self { Cart(vec![]) }\n}",
            Missing("default", ("Cart",)),
            [
                (
                    "#[cfg(test)]",
                    "impl<T> Default for Cart<T> {\n    fn default() -> Self { Cart(vec![]) }\n}\n\n#[cfg(test)]",
                )
            ],
            id="a new trait gets a block of its own",
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_splice(reply, target, edits, newline):
    file, expected = read_source("src/lib.rs", CART.replace("\n", newline).encode()), CART
    for old, new in edits:
        expected = expected.replace(old, new)
    if isinstance(target, str):
        target = next(one for one in file.definitions if one.full_name == target)
    assert splice(file, f"Here it is:\n```rust\n{reply}\n```", target).text() == expected


@pytest.mark.parametrize(
    ("old", "new", "owners"),
    [
        ("half(n), 2", "half(n), 1", ["tests::halves"]),
        ("    fn halves", "    #[ignore]\n    fn halves", ["tests::halves"]),
        ("(nothing, 0)", "(nothing, 1)", ["`counts nothing` in tests"]),
        ("count(), $n)", "count(), 1)", ["tests::counts"]),
        ("count(), 1);", "count(), 2);", ["Cart::count"]),
        ("    /// ```\n    /// assert", "    /// ```no_run\n    /// assert", ["Cart::count"]),
        ("{half, Cart};", "Cart;\n    fn half(_: usize) -> usize { 2 }", ["tests::halves"]),
        ("#[cfg(test)]", "#[cfg(any())]", ["tests::counts", "`counts nothing` in tests", "tests::halves"]),
        ("n / 3", "if cfg!(test) { 2 } else { n / 3 }", [SWITCHES]),
        ("n / 3", "#[cfg(test)]\n    return 2;\n    n / 3", [SWITCHES]),
        (
            "fn half(",
            "#[cfg(test)]\nfn half(_: usize) -> usize { 2 }\n#[cfg(not(test))]\nfn half(",
            ["tests::halves", SWITCHES],
        ),
        ("fn main", '#[cfg(test)]\nmod more {}\n#[cfg(feature = "test")]\nfn main', []),
        ("n / 3", "n / 2", []),
        ("How many there are.", "The count.", []),
        ("let n = 4;", "let n =\n            4; // Even.", []),
        ("Cart};", "main, Cart};\n    #[test]\n    fn n() { main() }\n    counts!(again, 0);", []),
    ],
)
def test_the_tests_in_a_source_may_only_be_added_to(old, new, owners):
    assert old in CART
    change = SourceChange([ChangedFile("src/lib.rs", CART.encode(), CART.replace(old, new).encode(), ())], "")
    assert [one.owner for one in change.rewritten_tests()] == owners


EXAMPLE = "The example:\n```rust\nassert_eq!(shop::Cart::of(1).count(), 1);\n```\n"
PANIC = "thread 'x' (7) panicked at {}:\nassertion `left == right` failed\n  left: 1\n right: 2\n"
OUTSIDE = "use shop::cart::Cart;\n\n#[test]\nfn shows() {\n    assert_eq!(Cart::of(1).count(), 2);\n}\n"


@pytest.mark.parametrize(
    ("path", "test", "output", "suspects", "shown"),
    [
        ("src/cart.rs", "src/lib.rs::cart::tests::halves", PANIC.format("src/cart.rs:55:9"), {"half"}, "let n = 4;"),
        ("src/cart.rs", "src/lib.rs::cart::tests::nothing", "", {"count", "half"}, "counts!(nothing, 0)"),
        ("src/cart.rs", "src/cart.rs - Cart::count (example 1)", EXAMPLE, {"count", "half"}, "of(1).count(), 1"),
        ("tests/a.rs", "tests/a.rs::shows", PANIC.format("tests/a.rs:5:5"), {"count", "half"}, "left: 1"),
    ],
)
def test_the_code_that_a_test_calls_is_suspected_and_no_test_is(path, test, output, suspects, shown):
    files = {"Cargo.toml": '[package]\nname = "shop"\n', "src/lib.rs": "pub mod cart;\n", "src/cart.rs": CART}
    files["tests/a.rs"] = OUTSIDE
    codebase = Codebase(files, lambda path: files[path].encode() if path in files else None)
    found = find_suspects(codebase, path, {test: output})
    assert {one.target.name for one in found[: len(suspects)]} == suspects
    assert not any(one.target.is_test for one in found)
    assert shown in prompts.for_suspect(found[0], 0).material


@pytest.mark.parametrize(
    ("selection", "arguments", "wanted"),
    [
        (Selection(frozenset(["src/a.rs"])), ["--lib"], ["src/lib.rs::a::x"]),
        (Selection(frozenset(["src/lib.rs"])), ["--lib"], ["src/lib.rs::x"]),
        (Selection(frozenset(["tests/all/more.rs"])), ["--test", "all"], ["tests/all/main.rs::more::x"]),
        (
            Selection(leave_out=frozenset(["src/a.rs", "src/lib.rs::x"])),
            [],
            ["src/lib.rs::a::b::x", "tests/all/main.rs::more::x"],
        ),
    ],
)
def test_a_selection_picks_targets_and_modules(selection, arguments, wanted):
    files = {"Cargo.toml": '[package]\nname = "m"\n', "src/lib.rs": "mod a;", "src/a.rs": "mod b;", "src/a/b.rs": " "}
    files |= {"tests/all/main.rs": "mod more;", "tests/all/more.rs": " "}
    plan = Plan(Tree("/repo", files, lambda path: files.get(path, "")), selection)
    names = "src/lib.rs::x src/lib.rs::a::x src/lib.rs::a::b::x tests/all/main.rs::more::x"
    script = f"{plan.script}for name in {names}; do ! is_wanted $name || echo $name; done"
    assert subprocess.check_output(["sh", "-c", script], text=True).split() == wanted
    assert plan.arguments == arguments
