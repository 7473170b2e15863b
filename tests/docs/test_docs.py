import re
import shutil

import pytest

from harness.cli import VERBS
from tests.docs.pages import blocks, file_named_by
from tests.docs.reference import page
from tests.support.world import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


DECLARATIONS = {
    f"{path.stem}-{n}": text for path in PAGES for n, (kind, text) in enumerate(blocks(path)) if kind == "yaml"
}


def test_the_reference_has_not_drifted():
    assert (PROJECT / "docs/reference.md").read_text() == page(), "Run `make docs`."


@pytest.mark.parametrize("name", DECLARATIONS)
def test_every_declaration_in_the_docs_passes_the_launch_gate(world, name):
    text = DECLARATIONS[name]
    for shipped in ("gates", "scripts"):
        shutil.copytree(PROJECT / shipped, world.root / shipped, dirs_exist_ok=True)
    world.configure(secrets={"blog-token": {"env": "T"}, "forge-token": {"env": "T"}})
    gates = {file_named_by(one): one for one in DECLARATIONS.values() if one.startswith("# gates/")}
    if (file := file_named_by(text)) == "harness.yaml" and "models:" not in text:
        text += f"models: {{default: {world.model}}}\n"
    world.write({**gates, file: text})
    folder, _, stem = file.removesuffix(".yaml").partition("/")
    assert folder in ("harness", "lanes", "gates")
    world.transform("repo", gates=[stem if folder == "gates" else "ok"])
    world.agent("repo", name="do-tasks")  # The pages' grants name it.
    if "reversibility: R2" in text:
        world.cli("approve", stem, "--yes")
    world.cli("check")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_what_a_page_points_at_exists(path):
    text = path.read_text()
    tests = "".join(test.read_text() for test in PROJECT.glob("tests/*/test_*.py"))
    for target, heading in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", text):
        assert (path.parent / target).exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in (path.parent / target).read_text().lower()
    assert all(f"def {name}(" in tests for name in re.findall(r"`(test_\w+)`", text))
    assert all((PROJECT / "harness" / name).exists() for name in re.findall(r"`(\w+/\w+\.py)`", text))
    assert set(re.findall(r"(?:`|^)harness ([a-z-]+)", text, re.MULTILINE)) <= set(VERBS)
