"""Where faults fit in Python."""

import re

from harness.languages.mutation import Mutations
from harness.languages.trees import Edit, Node, text_of

_UNOBSERVED = (
    r"(\w+\.)*_?(log|logs|logger|logging|LOG|LOGGER|warnings|metrics|stats)\.\w+\(|(print|warn|debug|trace)\(|assert "
    r"|(raise|return) NotImplemented|.*# *pragma: *no *cover"
    r"|(el)?if .*\b(TYPE_CHECKING|version_info|platform|os\.name|WIN\w*|PY[23]\w*|isEnabledFor|__debug__)\b"
)
_IMPURE = (
    r"\.(now|utcnow|today)\(|\btime\.(time|monotonic|perf_counter|sleep|localtime|gmtime)|\b(time|sleep)\(\)"
    r"|\b(random|subprocess|getpass|platform)\.|\b(uuid[14]|urandom|shuffle|randrange|randint)\("
    r"|\bsecrets\.(?!compare_digest)|\bsocket\.(?!inet_|[hn]to[hn]|\w*error|timeout|[A-Z])"
    r"|\b(getcwd|cwd|home|expanduser|getpid|getuid|cpu_count|uname|which|input|getenv)\(|\benviron\b"
)


class PythonMutations(Mutations):
    operations = ("comparison_operator", "boolean_operator", "binary_operator", "augmented_assignment")
    swaps = {
        "and": "or",
        "or": "and",
        "is": "is not",
        "is not": "is",
        "in": "not in",
        "not in": "in",
        "True": "False",
        "False": "True",
        "//": "*",
    }
    numbers = ("integer",)
    conditionals = ("if_statement", "elif_clause")
    unobserved = re.compile(_UNOBSERVED)
    impure = re.compile(_IMPURE)
    named_variable = re.compile(r"""\b(?:environ\.get|getenv)\(["'](\w+)["']""")

    def negated(self, condition: str) -> str:
        if re.fullmatch(r"not [\w.]+(\(.*\))?", condition):
            return condition.removeprefix("not ")
        return f"not {condition}" if re.fullmatch(r"[\w.]+", condition) else f"not ({condition})"

    def undone(self, statement: Node) -> Edit | None:
        start, end, text = statement.start_byte, statement.end_byte, text_of(statement)
        is_one_line = "\n" not in text
        first = statement.children[0] if statement.children else statement
        match statement.type:
            # Few callers could tell None from False, so that line gets `return True`.
            case "return_statement" if text not in ("return", "return None", "return False"):
                return Edit(start, end, "return None") if is_one_line else Edit(start, first.end_byte + 1, "")
            case "raise_statement" if is_one_line or not statement.child_by_field_name("cause"):
                return Edit(start, end, "pass") if is_one_line else Edit(start, first.end_byte + 1, "")
            case "break_statement" | "continue_statement" | "delete_statement":
                return Edit(start, end, "pass")
            case "expression_statement" if first.type in ("call", "yield", "await", "augmented_assignment"):
                return Edit(start, end, "pass") if is_one_line else None
            case "expression_statement" if is_one_line and (value := first.child_by_field_name("right")):
                is_as_good_as_none = text_of(value) in ("None", "False", '""', "''")
                return None if is_as_good_as_none else Edit(value.start_byte, value.end_byte, "None")
        return None
