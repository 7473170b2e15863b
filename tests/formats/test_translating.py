"""Subtitles and Markdown, through the installed command."""

import json
import re
from random import Random
from string import ascii_letters

import pytest

from tests.support.model_server import Reply, material

WORDS = [
    "we",
    "you",
    "then",
    "now",
    "slowly",
    "knead",
    "bake",
    "mix",
    "warm",
    "water",
    "flour",
    "salt",
    "dough",
    "oven",
    "bread",
    "under",
    "with",
    "the",
    "until",
    "crust",
]
GREEK = str.maketrans(ascii_letters, "αβψδεφγηιξκλμνοπςρστθωάχυζ" * 2)


def sentence(seed):
    random = Random(seed)
    return " ".join(random.sample(WORDS, random.randint(5, 12))).capitalize() + "."


def asked(request):
    data = json.loads(material(request))
    return data.get("cues") or data["parts"]


def into_greek(request):
    """A cipher stands in for a translation: it has another script, and the length and punctuation of a real one."""
    return {key: text.translate(GREEK) for key, text in asked(request).items()}


def srt(texts, newline="\n"):
    times = (f"00:{n // 60:02}:{n % 60:02}" for n in range(len(texts)))
    cues = (
        f"{n}\n{time},000 --> {time},1000\n{text}\n\n"
        for n, (time, text) in enumerate(zip(times, texts, strict=True), 1)
    )
    return "".join(cues).replace("\n", newline)


@pytest.fixture
def translating(world):
    def set_up(name, data, **keys):
        repo = world.repo({name: data})
        world.gate("ok", check="translation", language="el")
        kind = "markdown" if ".md" in name else "subtitles"
        world.transform(repo, **{"inputs": [f"/{name}"], "output": "el/{path}", "format": kind, **keys})
        return repo

    return set_up


def test_only_the_batch_that_came_back_untranslated_is_asked_again_and_in_smaller_ones(world, model, translating):
    def lazy_once(request):
        is_first_time = "turned down" not in request["messages"][-1]["content"]
        return asked(request) if "41" in asked(request) and is_first_time else into_greek(request)

    texts = list(map(sentence, range(120)))
    repo = translating("a.srt", srt(texts, "\r\r\n"))
    model.script(lazy_once)
    assert repo.blob(world.propose()["branch"], "el/a.srt").decode() == srt(texts, "\r\r\n").translate(GREEK)
    again = sorted(
        (json.loads(material(request)) for request in model.requests[6:]), key=lambda data: min(data["cues"])
    )
    assert [list(data["cues"]) for data in again] == [list(map(str, range(n, n + 4))) for n in range(41, 61, 4)]
    assert again[0]["before"].endswith(texts[39]) and again[-1]["after"].startswith(texts[60])


def test_markup_is_kept_or_its_cue_is_asked_again(world, model, translating):
    cues = [
        "{\\an8}<i>Mix it,</i>\n<i>then bake.</i>",
        "Use <b>warm</b> water.",
        "♪",
        "salt<00:00:00.900><c> it.</c>",
        "Wait.",
    ]
    repo = translating("a.srt", srt(cues))
    model.script(
        {"1": "Ανακάτεψε και ψήσε.", "2": "Βάλε ζεστό νερό.", "4": "αλάτισε.", "5": "Περίμενε."},
        {"2": "Βάλε <b>ζεστό</b> νερό."},
    )
    expected = ["{\\an8}<i>Ανακάτεψε και ψήσε.</i>", "Βάλε <b>ζεστό</b> νερό.", "♪", "αλάτισε.", "Περίμενε."]
    assert repo.blob(world.propose()["branch"], "el/a.srt").decode() == srt(expected)
    assert asked(model.requests[0])["4"] == "salt it."


def test_a_legacy_file_is_read_under_the_lanes_encoding(world, model, translating):
    repo = translating("a.srt", srt(["The café is open."]).encode("cp1252"))
    assert "set the lane's encoding" in world.run("no_change")["reason"]
    world.transform(repo, inputs=["a.srt"], output="el.srt", format="subtitles", encoding="windows-1252")
    model.script({"1": "Το καφέ είναι ανοιχτό."})
    world.cli("accept", world.propose()["id"])
    assert (asked(model.requests[0]), repo.read("el.srt")) == (
        {"1": "The café is open."},
        srt(["Το καφέ είναι ανοιχτό."]),
    )


def test_a_glossary_in_context_is_shown_and_enforced(world, model, translating):
    repo = translating("a.srt", srt(["Heat the oven."]), context=["terms.csv"])
    repo.commit({"terms.csv": "oven,φούρνο\n"})
    world.gate("ok", check="translation", language="el", glossary="terms.csv")
    model.script({"1": "Ζέστανε την κουζίνα."}, {"1": "Ζέστανε τον φούρνο."})
    world.propose()
    first, second = (request["messages"][-1]["content"] for request in model.requests)
    assert "oven,φούρνο" in first and 'translate "oven" as "φούρνο"' in second


def section(n):
    paragraph = " ".join(sentence(f"{n} {m}") for m in range(150 if n == 7 else 8))
    return f"## {sentence(n)}\n\n{paragraph} [Bake](x{n}.md) `it`.\n\n```py\nprint({n})  # the oven\n```\n\n"


def test_a_long_chapter_fits_a_small_window_and_an_added_paragraph_costs_one_request(world, model, translating):
    def in_a_small_window(request):
        answer = into_greek(request)
        assert len(json.dumps([request["messages"], answer], ensure_ascii=False).encode()) / 3 < 4096
        return answer

    text = "".join(map(section, range(95)))
    assert len(text) > 50_000
    repo = translating("a.mdx", text)
    model.listing = Reply(body={"data": [{"id": "qwen", "owned_by": "vllm", "max_model_len": 4096}]})
    model.script(in_a_small_window)
    world.cli("accept", world.propose()["id"])
    kept = re.split(r"(```.*?```|`it`|\(x\d+\.md\))", text, flags=re.DOTALL)
    expected = "".join(piece if n % 2 else piece.translate(GREEK) for n, piece in enumerate(kept))
    expected = expected.replace("](x", "](../x")
    assert repo.read("el/a.mdx") == expected

    for added in ("Let it cool.\n\n", "Then eat it.\n\nLet it cool.\n\n"):  # After an accept, and while one is pending.
        repo.commit({"a.mdx": added + text})
        model.script(in_a_small_window)
        assert repo.blob(world.propose()["branch"], "el/a.mdx").decode() == added.translate(GREEK) + expected
        assert [list(asked(request).values()) for request in model.requests] == [[added.partition("\n")[0]]]


def test_what_was_rejected_is_not_used_again(world, model, translating):
    repo = translating("a.md", "Mix the flour.\n")
    model.script(into_greek)
    world.cli("reject", world.propose()["id"])
    repo.commit({"a.md": "Mix the flour.\n\nBake the bread.\n"})
    world.propose()
    assert len(asked(model.requests[-1])) == 2


def test_a_run_that_is_cut_short_keeps_its_finished_batches(world, model, translating):
    translating("a.srt", srt(list(map(sentence, range(60)))))
    model.script(
        lambda request: Reply(status=400, body={"error": "no"}) if "41" in asked(request) else into_greek(request)
    )
    world.run("failed")
    model.script(into_greek)
    world.propose()
    assert [min(asked(request)) for request in model.requests] == ["41"]


def test_translate_docs(world, model):
    repo = world.repo({"guide.md": "# Bread\n\nRun `make`, then read [the recipe](recipe.md).\n"})
    world.cli("init", "--lane", "translate-docs", "--repo", repo.path)
    model.script({"1": "面包", "2": "运行它，然后阅读[食谱]({2})。"}, {"2": "运行 {1}，然后阅读[食谱]({2})。"})
    output = repo.blob(world.propose(lane="translate-docs")["branch"], "translations/zh-CN/guide.md")
    assert output.decode() == "# 面包\n\n运行 `make`，然后阅读[食谱](recipe.md)。\n"


def test_a_revision_shows_each_batch_its_own_earlier_answer(world, model, translating):
    translating("a.md", "\n\n".join(map(sentence, range(25))))
    model.script(into_greek)
    proposal = world.propose()
    model.script(lambda request: {key: text.replace(".", "!") for key, text in into_greek(request).items()})
    world.cli("revise", proposal["id"], "Be livelier.")
    world.run("proposed")
    [last] = [request["messages"][1]["content"] for request in model.requests if "25" in asked(request)]
    assert sentence(24).translate(GREEK) in last and sentence(0).translate(GREEK) not in last


def test_a_legacy_file_that_is_changed_in_place_keeps_its_encoding(world, model):
    repo = world.repo({"a.md": "Teh café.\r\n\r\n    teh code\r\n".encode("cp1252")})
    world.transform(repo, format="markdown", encoding="windows-1252")
    model.script({"1": "The 咖啡."}, {"1": "The café."})
    assert repo.blob(world.propose()["branch"], "a.md") == "The café.\r\n\r\n    teh code\r\n".encode("cp1252")
