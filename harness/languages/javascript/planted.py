"""Tests that must fail, one for each kind of assertion that a JavaScript test file uses."""

import re

from harness.languages.javascript.style import CHAI_EXPECTATION
from harness.languages.planted import PLANTED, used_in

# For each assertion, arguments that make it fail.
_NODE_ASSERT = {
    "equal strictEqual deepEqual deepStrictEqual": "1, 2",
    "notEqual notStrictEqual notDeepEqual notDeepStrictEqual": "1, 1",
    "ok": "false",
    "match": "'a', /b/",
    "throws": "() => {}",
    "rejects": "async () => {}",
}
_EXPECT = {
    "toBe toEqual toStrictEqual toBeCloseTo toBeGreaterThan": "(1).{}(2)",
    "toBeTruthy toBeNull toBeUndefined": "(0).{}()",
    "toBeFalsy": "(1).{}()",
    "toContain toHaveLength": "([1]).{}(2)",
    "toMatch": "('a').{}('b')",
    "toThrow": "(() => {{}}).{}()",
}
_CHAI = {
    "equal equals eql eq above": "(1).to.{}(2)",
    "true false null undefined": "(1).to.be.{}",
    "throw": "(() => {{}}).to.{}()",
}


def failing_tests(text: str) -> str:
    def take(module: str, name: str, alias: str) -> str:
        if re.search(r"(?m)^import\b(?!\()", text):
            return f"import {{ {name} as {alias} }} from '{module}';"
        return f"const {alias} = require('{module}'){'' if name == 'default' else '.' + name};"

    named = re.search(r"""['"](node:test|vitest|@jest/globals)['"]""", text)
    has_plain_asserts = not re.search(r"\b(it|test|describe)\s*[.(]", text)  # Only Node runs such a file.
    runner = named[1] if named else "node:test" if has_plain_asserts else None
    declarer = "test" if re.search(r"(?m)^\s*test\(", text) else "it"  # Mocha has only one of the two.
    lines = [take(runner, "test", "plantedTest") if runner else f"const plantedTest = {declarer};"]
    bodies = {"throw": "{ throw new Error('planted'); }"}
    if library := re.search(r"""['"]((?:node:)?assert(?:/strict)?)['"]""", text):
        lines.append(take(library[1], "default", "plantedAssert"))
        for name, arguments in used_in(_NODE_ASSERT, text).items():
            bodies[name] = f"plantedAssert.{name}({arguments})"
            bodies[f"strict {name}"] = f"plantedAssert.strict.{name}({arguments})"
    elif re.search(r"\bassert\b.*chai|chai.*\bassert\b", text):
        bodies |= {name: f"assert.{name}({arguments})" for name, arguments in used_in(_NODE_ASSERT, text).items()}
    if ".should." in text:
        for name, call in used_in(_CHAI, text).items():
            bodies[f"should {name}"] = call.replace(".to.", ".should.").format(name)
    expectations = used_in(_EXPECT, text) | (used_in(_CHAI, text) if CHAI_EXPECTATION.search(text) else {})
    bodies |= {f"expect {name}": "expect" + call.format(name) for name, call in expectations.items()}
    lines += [f"plantedTest('{PLANTED} {name}', () => {body});" for name, body in bodies.items()]
    return "\n;" + "\n".join(lines) + "\n"
