"""Prints docs/reference.md, from the schemas and the commands."""

import json

import click

from harness.cli import SECTIONS, cli
from harness.declaration import validate

TYPES = {
    "string": "text",
    "integer": "number",
    "boolean": "true or false",
    "array": "list",
    "object": "keys",
    "null": "nothing",
}


def type_of(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2].replace("patience", "duration")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    return " or ".join(
        TYPES.get(name, name) for name in ([schema["type"]] if isinstance(schema["type"], str) else schema["type"])
    )


def users(root, key):
    """The kinds of lane, or the checks, that take a key."""
    takers = {}
    for rule in root.get("allOf", ()):
        [name] = [choice["const"] for choice in rule["if"].get("properties", {}).values()] or ["a program"]
        takers[name] = key in rule["then"]["propertyNames"]["enum"]
    return (
        "" if all(takers.values()) or key == "check" else f" For: {', '.join(name for name in takers if takers[name])}."
    )


def rows(root, schema, prefix=""):
    for key, inner in schema["properties"].items():
        default = json.dumps(inner["default"]).strip('"') if "default" in inner else ""
        meaning = inner["description"] + ("" if prefix else users(root, key))
        yield f"| `{prefix}{key}` | {type_of(inner)} | {default and f'`{default}`'} | {meaning} |"
        if "properties" in inner and key != "limits":
            yield from rows(root, inner, f"{prefix}{key}.")
        elif "properties" in (inner.get("additionalProperties") or {}):
            yield from rows(root, inner["additionalProperties"], f"{key}.NAME.")


def lines():
    yield "# Reference\n\n`make docs` writes this page from the schemas and the commands."
    schemas = {"Lanes": "lane", "Gates": "gate", "Samples": "sample", "harness.yaml": "harness"}
    for title, name in schemas.items():
        yield f"\n## {title}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|"
        yield from rows(validate.schema(name), validate.schema(name))
    yield "\n## Commands\n\nEach also takes `-C DIR`, the workspace."
    for verb in (verb for verbs in SECTIONS.values() for verb in verbs):
        command = cli.get_command(None, verb)
        context = click.Context(command)
        usage = " ".join(["harness", verb, *command.collect_usage_pieces(context)[1:]])
        yield f"\n### `{usage}`\n\n{' '.join(command.help.split())}\n"
        options = (option.get_help_record(context) for option in command.params if isinstance(option, click.Option))
        yield from (f"- `{name}`: {text}" for name, text in options if not name.startswith("-C"))


def page():
    return "\n".join(lines()).replace("\n\n\n", "\n\n").rstrip() + "\n"


if __name__ == "__main__":
    print(page(), end="")
