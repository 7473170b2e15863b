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


def test_an_empty_field_keeps_its_line():
    assert frontmatter.fill(b"---\ntags: # later\n---\n", {"tags": ["a"]}) == b"---\ntags: # later\n  - a\n---\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nday: {{date}}\n---\n", "line 2"),
        ("---\na: 1\nBody", "no closing"),
        ("---\n- a\n---\n", "not a set"),
        ("+++\na = 1\n+++\n", "TOML"),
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
    assert filled.endswith("".join(before.lines[before.closing :]).encode())
