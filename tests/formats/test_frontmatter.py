import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import Unreadable
from harness.formats import frontmatter


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Body\n", "---\ntitle: New\n---\nBody\n"),
        ("---\ntitle: # ask\n---\n", "---\ntitle: New # ask\n---\n"),
        ('---\nx: "a\u2028b\u2028c"\ntitle:\n---\n', '---\nx: "a\u2028b\u2028c"\ntitle: New\n---\n'),
        ("Body", "---\ntitle: New\n---\nBody"),
        ("---\n---\nBody\n", "---\ntitle: New\n---\nBody\n"),
        ("---\n# why\nday: 2026-01-01  # kept\n---\n", "---\n# why\nday: 2026-01-01  # kept\ntitle: New\n---\n"),
        ("---\ntitle:\n  - a\n  - b\n# next\nx: 1\n---\n", "---\ntitle: New\n# next\nx: 1\n---\n"),
        ("---\ntitle: |\n  a\nx: 1\n---\n", "---\ntitle: New\nx: 1\n---\n"),
        ("---\r\nx: no\r\n---\r\nA\nB\r\n", "---\r\nx: no\r\ntitle: New\r\n---\r\nA\nB\r\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_all_other_bytes_are_kept(before, after, encoding):
    assert frontmatter.fill(before.encode(encoding), {"title": "New"}) == after.encode(encoding)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("---\ntags: # later\n---\n", "---\ntags: # later\n  - a\n---\n"),
        ("---\ntags:\n  - \nx: 1\n---\n", "---\ntags:\n  - a\nx: 1\n---\n"),
        ('---\ntags:\n- "" # which?\n---\n', "---\ntags:\n# which?\n- a\n---\n"),
        ("---\ntags: [] # later\n---\n", "---\ntags: [a] # later\n---\n"),
        ("+++\n# why\nday = 2026-01-01\n+++\nA\n", '+++\n# why\nday = 2026-01-01\ntags = ["a"]\n+++\nA\n'),
        ("+++\ntags = [] # later\n\n[x]\ny = 1\n+++\n", '+++\ntags = ["a"] # later\n\n[x]\ny = 1\n+++\n'),
        ("+++\nn = 1\n\n[x]\ny = 1\n+++\n", '+++\nn = 1\ntags = ["a"]\n\n[x]\ny = 1\n+++\n'),
        ('{\n    "n": 1.50\n}\n\nA {b}\n', '{\n    "n": 1.50,\n    "tags": ["a"]\n}\n\nA {b}\n'),
        ('{"tags": [ ], "n": {"tags": 1}}\nA', '{"tags": ["a"], "n": {"tags": 1}}\nA'),
        ("{}\nA", '{"tags": ["a"]}\nA'),
        (';;;\n"m": 1,\n"n": 1\n;;;\n', ';;;\n"m": 1,\n"n": 1,\n"tags": ["a"]\n;;;\n'),
        ('---\n{"n": 1}\n---\n', '---\n{"n": 1, "tags": ["a"]}\n---\n'),
        ("{{date}} was warm.\n", "---\ntags: [a]\n---\n{{date}} was warm.\n"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\r"])
def test_a_blank_field_is_filled_in_the_dialect_and_style_of_the_note(before, after, newline):
    data = before.replace("\n", newline).encode()
    assert frontmatter.is_blank(frontmatter.read(data).fields.get("tags"))
    assert frontmatter.fill(data, {"tags": ["a"]}).decode() == after.replace("\n", newline)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nday: {{date}}\n---\n", "line 2"),
        ("---\na: 1\nBody", "no closing"),
        ("---\n- a\n---\n", "not a set"),
        ("+++\na: 1\n+++\n", "not valid TOML"),
        ('{"a": 1,}\nBody', "not valid JSON"),
        ("---js\n{a: 1}\n---\n", "not YAML, TOML or JSON"),
        ("alias:: Beds\n\n- Dig\n", "key:: value"),
        ("#+TITLE: Beds\n", "Org"),
        ("% Beds\n% Ann\n", "Pandoc"),
        ("Date: 2026-01-01\nAuthor: Ann\n\nDig.\n", "no opening"),
        ("\n---\na: 1\n---\n", "first line"),
    ],
)
def test_front_matter_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(Unreadable, match=cause):
        frontmatter.read(text.encode())


TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12) | st.sampled_from(
    ["no", "3:30", "null", "---", "a "]
)
VALUES = st.dictionaries(
    st.sampled_from(["title", "tags", "on"]), TEXT | st.integers(-9, 9) | st.lists(TEXT), min_size=1
)
LINES = st.sampled_from(
    ["---", "title: old", "tags:", "  - a", "# c", "", "x: |", "  y", "{z: 1}", "k: &a 1", "j: *a", "..."]
)


@given(VALUES)
def test_another_yaml_reader_gets_the_same_values(values):
    filled = frontmatter.fill(b"Body\n", values).decode()
    assert yaml.safe_load(filled.removesuffix("---\nBody\n")) == values


@given(st.lists(LINES, max_size=7), st.sampled_from(["\n", "\r\n"]), VALUES)
def test_a_splice_is_right_or_refused(lines, newline, values):
    data = newline.join(["---", *lines, "---", "Body"]).encode()
    try:
        before, filled = frontmatter.read(data), frontmatter.fill(data, values)
    except Unreadable:
        return
    assert frontmatter.read(filled).fields == {**before.fields, **values}
    assert filled.endswith(data[frontmatter.locate(data.decode()).stop :])


def test_an_emoji_is_written_as_itself():
    assert frontmatter.fill(b"Body\n", {"tags": ["0🌲"]}).decode() == '---\ntags: ["0🌲"]\n---\nBody\n'
