"""Where a probe fits in Rust."""

from collections.abc import Sequence

from harness.languages.probes import PROBE, Prober, Slot, around, at, first_slot
from harness.languages.rust.imports import start_of_item, start_of_items
from harness.languages.rust.syntax import attributes_of, is_item, squeezed
from harness.languages.trees import Edit, Node, text_of

# A macro is seen in every inline module below it, and `extern crate` brings `std` even to a `no_std` crate.
_RUNTIME = """
#[allow(warnings, unused)]
macro_rules! harness_probe_{key} {{ ($number:expr) => {{
    #[allow(warnings, unused, rust_2018_idioms)]
    let () = {{
        extern crate std as system;
        static SEEN: system::sync::atomic::AtomicBool = system::sync::atomic::AtomicBool::new(false);
        if !SEEN.swap(true, system::sync::atomic::Ordering::Relaxed) {{
            let _ = system::fs::OpenOptions::new().append(true).create(true).open({log})
                .and_then(|mut log| system::io::Write::write_all(&mut log, [{tokens}][$number].as_bytes()));
        }}
    }};
}} }}
"""
_NEVER_RUN = (
    *("use_declaration", "extern_crate_declaration", "attribute_item", "inner_attribute_item", "empty_statement"),
    *("struct_item", "enum_item", "union_item", "type_item", "associated_type", "function_signature_item"),
    *("const_item", "static_item", "const_block", "macro_definition", "foreign_mod_item"),
)


class RustProber(Prober):
    functions = ("function_item", "closure_expression")

    def is_inert(self, node: Node) -> bool:
        """The compiler may run a `const fn` itself, and so allows no probe there."""
        modifiers = (text_of(child) for child in node.children if child.type == "function_modifiers")
        return node.type in _NEVER_RUN or (node.type == "function_item" and "const" in "".join(modifiers))

    def slot(self, node: Node, outer: Slot | None) -> Slot | None:
        if node.type in (*self.functions, "match_arm", "else_clause"):
            body = node.child_by_field_name("body") or node.child_by_field_name("value") or node.children[-1]
            return self._entry(body) if body.type == "block" else around(body, f"{{ {PROBE}; ", " }")
        if node.parent and node.parent.type == "block" and node.type != "label":
            # Code that a condition leaves out has not run, so its probe is left out too.
            conditions = [text for text in map(squeezed, attributes_of(node)) if text.startswith("#[cfg(")]
            return at(start_of_item(node), f"{''.join(conditions)}{PROBE}; ")
        return outer

    def _entry(self, block: Node) -> Slot:
        """Return the slot of a block's first statement, or else one where that would be."""
        running = (one for one in block.named_children if is_item(one) and not self.is_inert(one))
        statements = (one for one in running if one.type not in (*self.functions, "label"))
        return first_slot(self.slot(one, None) for one in statements) or at(block.end_byte - 1, f" {PROBE}; ")

    def probe(self, key: str, number: int) -> str:
        return f"harness_probe_{key}!({number})"

    def runtime(self, root: Node, code: bytes, key: str, log: str, tokens: Sequence[str]) -> list[Edit]:
        text = _RUNTIME.format(key=key, log=_quoted(log), tokens=", ".join(map(_quoted, tokens)))
        start = start_of_items(root)
        return [Edit(start, start, " ".join(text.split()) + " ")]  # On one line, so that no other line moves.


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\u{{{ord(character):x}}}" for character in text) + '"'
