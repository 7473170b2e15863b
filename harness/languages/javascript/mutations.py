"""Where faults fit in JavaScript and TypeScript."""

import re

from harness.languages.mutation import Mutations
from harness.languages.trees import Edit, Node, text_of

_UNOBSERVED = (
    r"(\w+\.)*(console|log|logger|metrics)\.\w+\(|(debug|warn|log|assert)\(|super\(|.*\bprocess\.(platform|versions?)\b"
)
_AS_GOOD_AS_VOID = ("return undefined", "return false")
_LOOSER_THAN_VOID = ("binary_expression", "ternary_expression")
_IMPURE = (
    r"\bDate\.now|new Date\(\)|\bperformance\.now|Math\.random|\brandom(UUID|Bytes|Int)|getRandomValues|\bfetch\("
    r"|\bset(Timeout|Interval)\(|\bprocess\.(cwd|pid|hrtime|exit|env|arch)\b|\b(homedir|hostname|cpus|userInfo|spawn\w*)\("
)


class ScriptMutations(Mutations):
    operations = ("binary_expression", "augmented_assignment_expression", "update_expression")
    swaps = {"===": "!==", "!==": "===", "??": "&&", "true": "false", "false": "true"}
    numbers = ("number",)
    conditionals = ("if_statement", "ternary_expression")
    unobserved = re.compile(_UNOBSERVED)
    impure = re.compile(_IMPURE)
    named_variable = re.compile(r"\bprocess\.env\.(\w+)")

    def negated(self, condition: str) -> str:
        return f"(!{condition})" if condition.startswith("(") else f"!({condition})"

    def undone(self, statement: Node) -> Edit | None:
        start, text = statement.start_byte, text_of(statement)
        match statement.type:
            case "return_statement" if statement.named_child_count and text.rstrip(";") not in _AS_GOOD_AS_VOID:
                value = statement.named_children[0]
                if value.type in _LOOSER_THAN_VOID and "\n" not in text:
                    return Edit(value.start_byte, value.end_byte, f"void ({text_of(value)})")
                return Edit(start, start + len("return"), "return void")
            case "throw_statement":
                return Edit(start, start + len("throw"), "void")
            case "expression_statement" | "break_statement" | "continue_statement" if "\n" not in text:
                return Edit(start, statement.end_byte, "{}")
        return None
