"""What `fits` lets through, jsonschema never sees. So it must let through nothing that jsonschema would refuse."""

import pytest
from jsonschema import Draft202012Validator

from harness.declaration import validate
from harness.formats import strict_yaml
from harness.formats.own_schemas import _SAY_NOTHING, fits
from harness.policy.tools import BUILT_IN
from harness.tools import toolbox
from tests.support.world import PROJECT

ODD_VALUES = [None, True, False, 0, 1, -1, 1.0, 0.5, 10**12, "", "a", "5m", "a\n", [], ["a"], ["a", "a"], [""], [1], {}]
ODD_VALUES += [{"a": "b"}, {"a b": "c"}, {"a": 1}, {"command": "a"}, {"file": "a", "env": "A"}]
SHIPPED = {"lane": "lanes/*.yaml", "gate": "gates/*.yaml"}


def parts(schema):
    """It, and each schema inside it."""
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get(key) for key in ("items", "if", "then", "not", "propertyNames", "additionalProperties")]
        for one in (*inner, *schema.get("allOf", ()), *schema.get("properties", {}).values()):
            yield from parts(one)
        for one in schema.get("$defs", {}).values():
            yield from parts(one)


def assert_agree(value, schema, judge):
    """`fits` may be the stricter on 1.0 as a whole number, and on nothing else."""
    ours, theirs = fits(value, schema, judge.schema), judge.evolve(schema=schema).is_valid(value)
    assert ours == theirs or (theirs and "1.0" in repr(value)), (value, schema)


@pytest.mark.parametrize("name", ["lane", "gate", "harness"])
def test_each_part_of_a_schema_agrees_with_jsonschema_on_odd_values(name):
    judge = Draft202012Validator(validate.schema(name))
    for part in parts(judge.schema):
        limits = [part[key] + step for key in ("minimum", "maximum") if key in part for step in (-1, 0, 1)]
        for value in (*ODD_VALUES, *limits, *part.get("enum", ())):
            assert_agree(value, part, judge)
            for keyword in part.keys() - _SAY_NOTHING - {"if", "additionalProperties"}:
                assert_agree(value, {keyword: part[keyword]}, judge)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_file_agrees_with_any_key_added_or_taken_away(name):
    judge = Draft202012Validator(schema := validate.schema(name))
    documents = [strict_yaml.parse(path.read_text()).value for path in sorted(PROJECT.glob(SHIPPED[name]))]
    examples = {key: value for document in documents for key, value in document.items()} | {"unknown": 1}
    assert sum(fits(document, schema) for document in documents) > 5
    for document in documents:
        for key, value in examples.items():
            changed = dict(document)
            if changed.pop(key, None) is None:
                changed[key] = value
            assert_agree(changed, schema, judge)


def test_the_arguments_of_the_built_in_tools_agree():
    for tool in toolbox.built_in(BUILT_IN):
        judge = Draft202012Validator(tool.parameters)
        whole = dict.fromkeys(tool.parameters["required"], "a")
        assert fits(whole, tool.parameters) and fits({}, tool.parameters) == (not whole)
        for key in (*tool.parameters["properties"], "unknown"):
            for value in ODD_VALUES:
                assert_agree({**whole, key: value}, tool.parameters, judge)
