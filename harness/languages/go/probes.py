"""Where a probe fits in Go."""

import os
import re
from collections.abc import Sequence

from harness.languages.probes import PROBE, Prober, Slot, around, at, first_slot
from harness.languages.trees import Edit, Node, is_comment, text_of

# An atomic flag would order the goroutines, and so hide races from `-race`. At worst a token is written twice.
_RUNTIME = """
var harnessSeen{key} [{count}]bool

//go:norace
func harnessProbe{key}(number int) {{
	if !harnessSeen{key}[number] {{
		harnessSeen{key}[number] = true
		harnessReport{key}(number)
	}}
}}

func harnessReport{key}(number int) {{
	const flags = {system}.O_WRONLY | {system}.O_APPEND | {system}.O_CREAT | {system}.O_CLOEXEC
	if log, err := {system}.Open({log}, flags, 0666); err == nil {{
		{system}.Write(log, []byte([...]string{{{tokens}}}[number]))
		{system}.Close(log)
	}}
}}
"""
_CASES = ("expression_case", "type_case", "communication_case", "default_case")


class GoProber(Prober):
    functions = ("function_declaration", "method_declaration", "func_literal")

    def is_inert(self, node: Node) -> bool:
        return node.type in ("package_clause", "type_declaration", "empty_statement")

    def slot(self, node: Node, outer: Slot | None) -> Slot | None:
        if node.type in self.functions:
            return self._entry(body) if (body := node.child_by_field_name("body")) else None
        if node.type in _CASES:
            return self._entry(node)
        if not (parent := node.parent):
            return outer
        if node.type == "else" and (branch := parent.child_by_field_name("alternative")):
            return self._entry(branch) if branch.type == "block" else self.slot(branch, outer)
        if node.type == "labeled_statement" and not _is_named_inside(node):  # A `goto` skips what is before its label.
            return first_slot(around(one, f"{PROBE}; ") for one in node.named_children[1:] if not is_comment(one))
        match parent.type:
            case "source_file":
                return at(parent.end_byte, f"\nfunc init() {{ {PROBE} }}\n")
            case "statement_list":
                return around(node, f"{PROBE}; ")
            case "if_statement" if node.type == "if_statement":
                return around(node, f"{{ {PROBE}; ", " }")
        return outer

    def _entry(self, body: Node) -> Slot:
        """Return the slot of the first statement of a block or a case, or else one where that would be."""
        statements = [one for part in body.children if part.type == "statement_list" for one in part.named_children]
        opening = next(child for child in body.children if child.type in ("{", ":"))
        running = (one for one in statements if not is_comment(one) and not self.is_inert(one))
        return first_slot(self.slot(one, None) for one in running) or at(opening.end_byte, f" {PROBE}; ")

    def probe(self, key: str, number: int) -> str:
        return f"harnessProbe{key}({number})"

    def runtime(self, root: Node, code: bytes, key: str, log: str, tokens: Sequence[str]) -> list[Edit]:
        if not (package := next((node for node in root.children if node.type == "package_clause"), None)):
            return []
        system, listed = f"harnessSystem{key}", ", ".join(map(_quoted, tokens))
        text = _RUNTIME.format(key=key, system=system, count=len(tokens), log=_quoted(log), tokens=listed)
        return [
            Edit(package.end_byte, package.end_byte, f'; import {system} "syscall"'),
            Edit(len(code), len(code), text),
        ]


def _is_named_inside(labelled: Node) -> bool:
    """Return whether a `break` or `continue` names the label, which must then be directly before its statement."""
    return bool(re.search(rf"\b(break|continue)\s+{text_of(labelled.children[0])}\b", text_of(labelled)))


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + '"'
