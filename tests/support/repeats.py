"""Replies that repeat the parts of a real source file, in the forms in which models write them."""

import random
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import reindent
from harness.code.parts import ClassHead, Part, holds, parts_of, window
from harness.code.source import SourceFile, read_source
from harness.code.splice import splice, splice_parts
from harness.languages.trees import Edit, walk

NUMBERS = ("integer", "int_literal", "number", "integer_literal")
EXAMPLES = {
    ".py": 'def main():\n    print("it works")\n\nif __name__ == "__main__":\n    main()',
    ".go": 'func main() {\n\tfmt.Println("it works")\n}',
    ".rs": 'fn main() {\n    println!("it works");\n}',
}
SCRIPT_EXAMPLE = 'function main() {\n  console.log("it works");\n}\nmain();'


def sample(paths: Iterable[Path], count: int, most_bytes: int = 20_000) -> list[Path]:
    """Return the same few files each time, of those that are neither tiny nor slow to parse."""
    fitting = sorted(path for path in paths if path.is_file() and 500 < path.stat().st_size < most_bytes)
    assert len(fitting) >= min(count, 5), "there are too few sources to draw on"
    return random.Random(0).sample(fitting, min(count, len(fitting)))


def check_sample(paths: Iterable[Path], count: int) -> None:
    outcomes = sum(map(check_file, sample(paths, count)), Counter())
    assert outcomes["a change lands"] > 10 * outcomes["a change is in doubt"]


def check_file(path: Path, rounds: int = 3) -> Counter[str]:
    """Check that a repeat changes nothing, and that one changed number lands alone. Count the outcomes."""
    file, outcomes = read_source(path.name, path.read_bytes()), Counter[str]()
    parts = parts_of(file) if file.syntax.is_valid(file.code) else []
    for seed in range(rounds if parts else 0):
        draw = random.Random(f"{path.name} {seed}")
        outcomes[_check_repeat(file, draw)] += 1
        outcomes[_check_change(file, draw)] += 1
    return outcomes


def _check_repeat(file: SourceFile, draw: random.Random) -> str:
    parts = parts_of(file)
    chosen = _some(parts, draw)
    reply = _reply(file, [_written(file, one, draw) for one in chosen] if draw.random() < 0.8 else [file.text()], draw)
    try:
        if draw.random() < 0.3:
            results = [splice(file, reply, is_repair=False)]
        else:
            results = splice_parts([Part(file, one) for one in draw.choice([parts, chosen])], reply)
    except Unspliceable:
        return "a repeat is turned down"
    assert results[0].does_the_same_as(file), (file.path, reply, results[0].text())
    return "a repeat changes only layout"


def _check_change(file: SourceFile, draw: random.Random) -> str:
    parts = parts_of(file)
    numbers = walk(file.root, lambda node: node.type not in file.syntax.strings)
    numbers = [node for node in numbers if node.type in NUMBERS and node.text.isdigit()]
    number = draw.choice(numbers) if numbers else None
    holders = [index for index, one in enumerate(parts) if number and one.start <= number.start_byte < one.end]
    if not holders or parts[holders[-1]].name == "main":
        return "no number"
    wanted = file.edited([Edit(number.start_byte, number.end_byte, "7" + number.text.decode())])
    new_parts, index = parts_of(wanted), holders[-1]
    if len(parts[index].lines) > 15 and draw.random() < 0.5:
        old, new = (
            window(one, its[index], number.start_point.row + 1, 9) for one, its in ((file, parts), (wanted, new_parts))
        )
        shown, texts = [old], [Part(wanted, new).text]
    else:
        others = [
            one for one in _some(new_parts, draw) if not (holds(one, new_parts[index]) or holds(new_parts[index], one))
        ]
        chosen = sorted([new_parts[index], *others], key=lambda one: one.start)
        shown = draw.choice([parts, [parts[new_parts.index(one)] for one in chosen]])
        texts = [_written(wanted, one, draw) for one in chosen]
    reply = _reply(file, texts, draw)
    try:
        [result] = splice_parts([Part(file, one) for one in shown], reply)
    except Unspliceable as error:
        assert error.flaw is Flaw.AMBIGUOUS, (file.path, reply, str(error))
        return "a change is in doubt"
    assert result.code == wanted.code, (file.path, reply, result.text(), wanted.text())
    return "a change lands"


def _some(parts: list, draw: random.Random) -> list:
    parts = [one for one in parts if not isinstance(one, ClassHead)]
    chosen = draw.sample(parts, min(len(parts), draw.choice([1, 2, 5])))
    return [
        one for one in parts if one in chosen and not any(other is not one and holds(other, one) for other in chosen)
    ]


def _written(file: SourceFile, part, draw: random.Random) -> str:
    """Return a part alone, or a method in its class."""
    text, syntax = Part(file, part).text, file.syntax
    owner = part.parent if isinstance(part, Definition) else None
    if owner and not owner.parent and owner.outer.type == "class_definition" and draw.random() < 0.5:
        return f"class {owner.name}:\n{reindent(text, syntax, '    ')}"
    return reindent(text, syntax, "", draw.choice([None, None, "  ", "\t"])) if isinstance(part, Definition) else text


def _reply(file: SourceFile, texts: list[str], draw: random.Random) -> str:
    heading = draw.choice(["", f"{file.path}\n", f"Here is the fix for `{file.path}`:\n\n", "Sure! I found it.\n\n"])
    blocks = draw.choice([texts, ["\n\n".join(texts)]])
    reply = "\n\n".join(f"{heading}````{file.language.name.lower()}\n{text}\n````" for text in blocks)
    example = EXAMPLES.get(Path(file.path).suffix, SCRIPT_EXAMPLE)
    return reply + draw.choice(["", "\n\nThat's all (I think.", f"\n\nExample usage:\n```\n{example}\n```\nDone."])
