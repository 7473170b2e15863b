import json

import pytest

from harness.checks import table
from harness.checks.subject import Subject
from harness.declaration.lane import Gate


def problems(check, output, source="", name="output.txt", schema=None, patch=b"", **options):
    gate = Gate("gate", check, None, 1, schema, options, {})
    subject = Subject(output.encode(), name, source.encode(), patch=patch)
    return [problem.text for problem in table.problems(subject, gate)]


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", '{"n": %s}'), ("a.yaml", "n: %s"), ("a.md", "---\nn: %s\n---\nText")]
)
def test_json_schema_reads_json_yaml_and_front_matter(name, text):
    schema = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
    assert problems("json_schema", text % 1, name=name, schema=schema) == []
    assert problems("json_schema", text % '"x"', name=name, schema=schema) == ["n: 'x' is not of type 'integer'"]


@pytest.mark.parametrize(
    ("value", "occurs"),
    [
        ("slow-cooking", True),
        ("tomato", True),
        ("烤箱", True),
        ("Python", True),
        (12, True),
        ("art", False),
        ("base", True),
        ("C#", True),
        ("कीमा", False),
        (2, False),
        ("", False),
        (",", False),
    ],
)
def test_grounded(value, occurs):
    source = "Slow cooking at the party, 12 tomatoes. 用Python控制烤箱 [[a.base#Person]] C# काम"
    assert (problems("grounded", json.dumps({"a": [{"b": value}]}), source, fields=["a.b"]) == []) == occurs


def test_a_tag_may_come_from_the_notes_name_or_from_its_vault():
    subject = Subject(
        b'{"tags": ["theme", "to-read", "md"]}', "a.json", b"Text", "Dark theme.md", known_tags=["to-read"]
    )
    [problem] = table.problems(subject, Gate("gate", "grounded", None, 1, None, {"fields": ["tags"]}, {}))
    assert '"md" does not occur' in problem.text


def test_grounded_cannot_pass_for_want_of_its_fields():
    assert problems("grounded", "{}", "text", fields=["tags"]) == ["The output has none of the fields tags."]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("title: Beds\ntags: [raised-beds, 花园, 0🌲, a/b]", None),
        ("title: Sorry, I cannot help", "says nothing"),
        ("title: 抱歉，我无法回答", "says nothing"),
        ("title: 2026-12-31", "says nothing"),
        ("title: ...", "says nothing"),
        ("tags: [raised beds]", "not a tag"),
        ("tags: ['2026']", "not a tag"),
        ("tags: [beds, Beds]", "twice"),
    ],
)
def test_note(fields, cause):
    found = problems("note", f"---\nday: 1\n{fields}\n---\nDig.\n", "---\nday: 1\ntags:\n---\nDig.\n")
    assert cause in found[0] if cause else found == []


def srt(*texts):
    return "\n".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n" for n, text in enumerate(texts, 1))


def test_subtitles_notices_one_text_for_every_cue():
    assert "repeats the text of cue 1" in problems("subtitles", srt(*["好"] * 4), srt("a", "b", "c", "d"))[0]


def test_subtitles_lets_names_and_music_stay_as_they_are():
    assert problems("subtitles", srt("♪", "PyTorch", *"一二三四"), srt("♪", "PyTorch", *"abcd")) == []


@pytest.mark.parametrize(
    ("source", "output", "survives"),
    [
        ("3.5 kg", "3,5 kg", True),
        ("3.5 kg", "35 kg", False),
        ("1,000", "1000", True),
        ("50,000", "5万", True),
        ("50,000", "50万", False),
        ("53,000", "5万3千", True),
        ("1.5 million", "150 万", True),
        ("5 million", "5万", False),
        ("2 billion", "2 milliards", True),
        ("1亿2千万", "120 million", True),
        ("5 kg in 12 steps", "5千克，分十二步", True),
        ("WEBVTT\n\n00:00.000 --> 00:01.000\nwater<00:00:00.900><c> the</c>", "浇水", True),
        ("12", "123", False),
        ("It is -5.", "It is 5.", False),
        ("128, 256", "128，256", True),
        ("Keep 7.\n00:10 --> 00:20\nText", "00:10 --> 00:20\nText", False),
        ("- a\n    ```\n    make\n    ```", "- a", False),
        ("(https://a.example/Go_(game))", "(https://a.example/Go_(verb))", False),
        ("[a](https://a.example/Ö).", "https://a.example/Ö", True),
        ("https://a.example/Ö", "https://a.example/Ü", False),
        ("See https://a.example/x.", "见https://a.example/x。", True),
        ("See https://a.example/x", "See https://a.example/xy", False),
        ("[[Lisbon|the city]]", "[[Lissabon]]", False),
        ("```sh\nmake\n```", "```sh\nmachen\n```", False),
        (srt("Take 1"), srt("Nimm"), False),
    ],
)
def test_preserves(source, output, survives):
    assert (problems("preserves", output, source) == []) == survives


@pytest.mark.parametrize(
    ("output", "holds"),
    [
        ("See src/a.py:12.", True),
        ("See src/a.py, line 41.", False),
        ("In b.go:21, e.g. with and/or 3.5.", True),
        ("In pkg/b.go:30.", False),
        ("See line 99 of src/a.py.", False),
        ("See src/a.py (line 99).", False),
        ("See src/a.py:12-900.", False),
        ('{"file": "src/a.py", "line": 99}', False),
        ("See src/a.py and Makefile:9.", False),
        ("src/a.py 由abc1234导致", False),
        ("导致了src/a.py:12", True),
        ("See _src/a.py:12_.", True),
        ('"... ..."', False),
        ("In other/a.py.", False),
        ("> return the total", True),
        ("```\nreturn nothing\n```", False),
        ("It came with commit 1234567.", False),
    ],
)
def test_citations(output, holds):
    evidence = (
        '<data from="src/a.py, lines 1-40 of 90">\nreturn the\n  total\n</data>\n+++ b/pkg/b.go\n@@ -20,3 +20,3 @@\n'
    )
    assert (problems("citations", output, evidence) == []) == holds


def test_no_secrets_lets_a_source_keep_what_it_had_but_not_pass_it_on():
    old = f"KEY = 'AKIA{'Q' * 16}'\n".encode()
    gate = Gate("gate", "no_secrets", None, 1, None, {}, {})
    assert not list(table.problems(Subject(old + b"x = 1\n", "a.py", old, "a.py"), gate))
    assert list(table.problems(Subject(old + b"OTHER_" + old, "a.py", old, "a.py"), gate))
    assert list(table.problems(Subject(old, "b.py", old, "a.py"), gate))


def test_no_secrets_reads_added_lines_and_does_not_repeat_the_value():
    key = "AKIA" + "Q" * 16
    [problem] = problems(
        "no_secrets", "Done.", patch=f"diff --git a/x b/x\n@@ -0,0 +1 @@\n+{'x ' * 5000}{key}\n".encode()
    )
    assert "AWS" in problem and key not in problem
    assert problems("no_secrets", "Done.", patch=f"diff --git a/x b/x\n@@ -1 +0,0 @@\n-{key}\n".encode()) == []


@pytest.mark.parametrize(
    "key", ["hf_" + "a" * 34, "github_pat_" + "a" * 82, "-----BEGIN ENCRYPTED PRIVATE" + " KEY-----"]
)
def test_no_secrets_knows_newer_keys(key):
    assert problems("no_secrets", f"Use {key}")


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ({"format": "date-time"}, "2026-01-01T10:00:00Z", "yesterday"),
        ({"format": "uri"}, "a:b", "a b"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
    ],
)
def test_json_schema_checks_formats_and_decimals(rule, good, bad):
    assert [bool(problems("json_schema", json.dumps([value]), schema={"items": rule})) for value in (good, bad)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("output", "holds"),
    [
        ("It began with commit 3fa94c21d7e0.", True),
        ("It began with 3fa94c2.", True),
        ("It began with commit b10b111.", False),
        ("It began with b10b222.", False),
        ('{"commit": "b10b222"}', False),
        ("See b10b333 and 3fa94c2.", False),
        ("See b10b444.", False),
        ("See b10b555.", False),
        ("It began with commit c0ffee12.", False),
        ("The checksum is now c0ffee12.", True),
        ("It moves to commit 5ab0d01e.", True),
        ("In 3fa94c2:\n```\nindex b10b111..b10b222 100644\n```", True),
    ],
)
def test_only_a_commit_can_be_cited_as_one(output, holds):
    evidence = (
        "commit 3fa94c21d7e0\nindex b10b111..b10b222 100644\n+++ b/sums\n@@ -1 +1,2 @@\n+sum c0ffee12\n"
        "+Subproject commit 5ab0d01e\n\n100644 blob b10b333\ta\ntree b10b444\n:100644 100644 b10b555 b10b666 M\ta\n"
    )
    assert (problems("citations", output, evidence) == []) == holds


@pytest.mark.parametrize(
    ("output", "holds"),
    [
        *(("> $15", True), ("> 价格已上调。", True), ("> [!NOTE]\n> **Note:**\n> It costs", True)),
        *(("> It costs\n> $16", False), ("> It costs\n> 价格已下调。", False)),
    ],
)
def test_a_quotation_on_a_line_of_its_own_is_checked_however_short(output, holds):
    assert (problems("citations", output, "It costs\n$15\n价格已上调。\n") == []) == holds
