"""Make an assertion in Rust log its variables, and the results of the calls that a plain `assert!` compares."""

import json
import re
from collections.abc import Sequence

from harness.languages.rust.syntax import RustSyntax
from harness.languages.trees import Edit, Node, text_of, walk
from harness.languages.values import ValueLog, arguments_of, is_a_call, operands

# Method lookup tries `Told` first, so a value that lacks `Debug` falls to `Untold` and still compiles.
_LOGGING = """{{
    extern crate std as system;
    struct Value<'a, T: ?Sized>(&'a T);
    trait Untold {{ fn tell(&self) {{}} }}
    impl<T: ?Sized> Untold for &Value<'_, T> {{}}
    trait Told {{ fn tell(&self); }}
    impl<T: ?Sized + system::fmt::Debug> Told for Value<'_, T> {{
        fn tell(&self) {{
            let line = system::format!("={number} {{:?}}\\n", self.0);
            let _ = system::fs::OpenOptions::new().append(true).open({log})
                .and_then(|mut log| system::io::Write::write_all(&mut log, line.as_bytes()));
        }}
    }}
    (&Value(&{value})).tell();
}}"""
_AS_A_CALL = "fn f() { f"


def watch(check: Node, variables: Sequence[str], log: ValueLog) -> list[Edit]:
    def logging(expression: str, value: str) -> str:
        code = _LOGGING.format(number=log.number(expression, on_failure=False), log=json.dumps(log.path), value=value)
        return f"#[allow(warnings, unused, rust_2018_idioms)] let () = {code};"

    if not (macro := re.match(r"assert(_eq|_ne)?!(?=\()", text_of(check))):
        return []
    # The grammar leaves a macro's arguments as tokens, so they are parsed again as those of a call.
    root = RustSyntax().parse(f"{_AS_A_CALL}{text_of(check)[macro.end() :]} }}".encode())
    shift = check.start_byte + macro.end() - len(_AS_A_CALL)
    conditions = [] if macro[1] or root.has_error else arguments_of(next(filter(is_a_call, walk(root))))[:1]
    edits = []
    for node in filter(is_a_call, (node for condition in conditions for node in operands(condition))):
        told = f"(match {text_of(node)} {{ value => {{ {logging(text_of(node), 'value')} value }} }})"
        edits.append(Edit(node.start_byte + shift, node.end_byte + shift, told))
    before = "".join(logging(name, name) for name in variables)
    return [Edit(check.start_byte, check.start_byte, before), *edits] if before else edits
