"""Write tests for `go test`."""

import json
import re
from collections.abc import Iterator, Sequence

from harness.languages.go.mutations import GoMutations
from harness.languages.imports import Import
from harness.languages.style import MAY_FAIL, RECORDED, Call, Declaration, Example, Outcome, Style
from harness.languages.trees import Edit, Node, root_of, text_of, walk

_FOR_A_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|plan9|solaris|wasip1|windows|zos"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)\.go$"
)
# An error is recorded by its text, and anything else as Go would write it. What holds an address has no literal.
_RECORDER = """\
say := func(outcome map[string]interface{}) { data, _ := json.Marshal(outcome); t.Errorf("MARK%x", data) }
defer func() {
	if r := recover(); r != nil {
		say(map[string]interface{}{"error": "panic", "message": fmt.Sprint(r)})
	}
}()
record := func(results ...interface{}) {
	values, reader := []string{}, ""
	for number, result := range results {
		literal, kind := fmt.Sprintf("%#v", result), reflect.ValueOf(result).Kind()
		shown, canBeShown := result.(fmt.Stringer)
		isComposite := kind > reflect.Complex128 && kind != reflect.String
		if err, ok := result.(error); ok {
			literal = fmt.Sprintf("errors.New(%q)", err.Error())
		} else if canBeShown && number == 0 && isComposite && !strings.HasSuffix(literal, "(nil)") {
			literal, reader = fmt.Sprintf("%q", shown.String()), ".String()"
		} else if kind >= reflect.Uint && kind <= reflect.Uint64 {
			literal = fmt.Sprintf("%d", result)
		}
		values = append(values, literal)
	}
	say(map[string]interface{}{"values": values, "reader": reader})
}""".replace("MARK", RECORDED)
_SCALAR = re.compile(r'-?[\d.]+(e[-+]\d+)?|true|false|".*"')
_ERROR = "errors.New("


class GoStyle(Style):
    mutations = GoMutations()
    call_type = "call_expression"
    makers = (call_type, "composite_literal")
    collections = ("literal_value",)
    row_makers = ()
    pairs = ("keyed_element", "short_var_declaration", "var_spec", "const_spec")
    truths = ("true", "false")
    has_keywords = False
    operators = {}
    assertion = re.compile(r"\bt\.(Error|Fatal|Fail)|\b(assert|require|is)\.\w+\(|\w\(t,|\.\w+\(t\)")
    expects_an_error = re.compile(r"recover\(\)|\.Panics")
    raising = re.compile(r"\b(panic)\(")
    failed_assertion = re.compile(r"(?s)\A(?!.*panic: ).*_test\.go:\d+: ")
    misuse = re.compile(r"no such file|permission denied|nil pointer dereference|assignment to entry in nil map")
    missing_package = re.compile(r"(?!)")  # It would not compile.
    introspection = re.compile(
        r'\.go"|"go/(ast|parser)"|\bruntime\.(?!Frame\b|Error\b)|\bos\.(Getenv|Environ|LookupEnv|Args)|\bt\.Skip'
    )
    frameworks = {}
    printers = ("fmt.Println", "fmt.Print", "t.Log", "println")

    def tests_in(self, root: Node) -> Iterator[Declaration]:
        for node in root.named_children:
            name = text_of(node.child_by_field_name("name"))
            if node.type == "function_declaration" and name.startswith("Test") and name != "TestMain":
                yield Declaration(name, node)

    def groups_in(self, root: Node) -> Iterator[Declaration]:
        return iter(())

    def is_public(self, name: str, definition: Node, root: Node) -> bool:
        return name[:1].isupper()

    def examples(self, docs: str) -> Iterator[Example]:
        return iter(())  # Go's examples are tests already.

    def as_program(self, statements: str) -> str:
        return f"func _() {{\n{statements}\n}}"

    def header(self, source: Node) -> str:
        return f"package {self._package(text_of(source))}\n"

    def _package(self, code: str) -> str:
        return found[1] if (found := re.search(r"(?m)^package (\w+)", code)) else ""

    def is_for_some_builds(self, path: str, source: Node) -> bool:
        return bool(_FOR_A_PLATFORM.search(path) or re.search(r"(?m)^//(go:| \+)build ", text_of(source)))

    def reference(self, name: str, source: tuple[str, Node], test_path: str, module: str) -> tuple[str, str]:
        return name, ""

    def joined(self, present: Sequence[Import], new: Import) -> Edit | None:
        if (
            len(present) != 1
            or not (node := present[0].node)
            or not node.parent
            or node.parent.type != "import_declaration"
        ):
            return None
        listed = "".join(f"\t{text}\n" for text in sorted([present[0].text, new.text]))
        return Edit(node.start_byte, node.end_byte, f"(\n{listed})")

    def columns(self, node: Node) -> tuple[Sequence[str], Node] | None:
        if node.type == "range_clause" and re.match(r"_, \w+ :=", text_of(node)):
            return [text_of(node.children[0].children[-1])], node.children[-1]
        if node.type != "composite_literal" or not text_of(node).startswith("["):
            return None
        row = node.children[0].children[-1]
        if row.type == "type_identifier":
            declared = (one for one in walk(root_of(row), _may_declare_a_type) if one.type == "type_spec")
            row = next((one for one in declared if one.children[0].text == row.text), row)
        fields = (one for one in walk(row) if one.type == "field_declaration")
        names = [text_of(name) for field in fields for name in field.children_by_field_name("name")]
        return (names, node.children[-1]) if len(names) > 1 else None

    def constructing(self, owner: str, arguments: str) -> str:
        return f"{owner}{{{arguments}}}"

    def making(self, variable: str, expression: str) -> str:
        if expression.endswith(MAY_FAIL):
            return f"{variable}, err := {expression.removesuffix(MAY_FAIL)}\nif err != nil {{\n\tt.Fatal(err)\n}}"
        return f"{variable} := {expression}"

    def converted(self, value: str, declared_type: str) -> str:
        if declared_type == "[]byte" and value.startswith(('"', "`")):
            return f"[]byte({value})"
        if declared_type.startswith(("*", "[]")) and _SCALAR.fullmatch(value):
            return ""
        return f"&{value}" if declared_type.startswith("*") and re.fullmatch(r"\w+\{.*\}", value) else value

    def test_name(self, subject: str, words: Sequence[str]) -> str:
        parts = re.findall(r"[A-Za-z0-9]+", " ".join([subject, *words]))
        return "Test" + "".join(part[0].upper() + part[1:] for part in parts)

    def group_name(self, subject: str) -> str:
        return ""

    def group(self, name: str, tests: str) -> str:
        return tests

    def test(self, name: str, body: Sequence[str], indent: str) -> str:
        lines = [line for statement in body for line in statement.split("\n")]
        return "\n".join([f"func {name}(t *testing.T) {{", *(indent + line for line in lines), "}"])

    def adapted(self, test: Declaration, code: str, name: str) -> str:
        return code.replace(f"func {test.name}(", f"func {name}(", 1)

    def recording(self, call: Call) -> list[str]:
        return [_RECORDER, *call.setup, f"record({call.expression})"]

    def asserting(self, call: Call, outcome: Outcome) -> list[str]:
        label = json.dumps(call.expression.replace("%", "%%"), ensure_ascii=False)[1:-1]
        if outcome.error:
            check = f'defer func() {{\n\tif recover() == nil {{\n\t\tt.Error("{label} did not panic")\n\t}}\n}}()'
            return [*call.setup, check, call.expression]
        values = [re.sub(rf"\b{self._package(self.example)}\.(?=\w+[{{(\]])", "", one) for one in outcome.values]
        *results, last = values
        if last.startswith(_ERROR):  # What comes with an error means nothing, and its text may change.
            targets = ", ".join([*["_"] * len(results), "err"])
            return [
                *call.setup,
                f'if {targets} := {call.expression}; err == nil {{\n\tt.Error("{label} gave no error")\n}}',
            ]
        if any(re.search(r"\(0x[0-9a-f]+\)|^errors\.New\(|\{.*\.\d{7}", value) for value in values):
            return []
        has_error = last in ("<nil>", "nil")
        wanted = results if has_error else values
        names = [f"got{number or ''}" for number in range(len(wanted))]
        lines = [f"{', '.join([*names, *['err'] * has_error])} := {call.expression}"]
        lines += [f'if err != nil {{\n\tt.Fatalf("{label}: %v", err)\n}}'] * has_error
        if re.fullmatch(r"[\w.]+", call.expression):  # It is an object that was changed, or a field of one.
            names, lines = [call.expression], []
        read = [name + outcome.reader * (not number) for number, name in enumerate(names)]
        return [*call.setup, *lines, *(_check(label, name, value) for name, value in zip(read, wanted, strict=True))]


def _may_declare_a_type(node: Node) -> bool:
    return node.type.endswith(("file", "declaration", "block", "list"))


def _check(label: str, got: str, want: str) -> str:
    if want == "<nil>" or want.endswith("(nil)"):
        return f'if {got} != nil {{\n\tt.Errorf("{label} = %v, want nil", {got})\n}}'
    if re.fullmatch(r"-?\d+\.\d{7,}", want):  # The last digits may differ between machines.
        near, less = f"{float(want):.6f}", f"{-float(want):+.6f}"
        return f'if math.Abs({got}{less}) > 1e-6 {{\n\tt.Errorf("{label} = %v, want {near}", {got})\n}}'
    if _SCALAR.fullmatch(want):
        condition = {"true": f"!{got}", "false": got}.get(want, f"{got} != {want}")
        verb = "%q" if want.startswith('"') else "%v"
        return f'if {condition} {{\n\tt.Errorf("{label} = {verb}, want {verb}", {got}, {want})\n}}'
    report = f't.Errorf("{label} = %v, want %v", {got}, want)'
    return f"if want := ({want}); !reflect.DeepEqual({got}, want) {{\n\t{report}\n}}"
