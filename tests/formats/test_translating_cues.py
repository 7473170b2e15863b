"""Sentences over cues, asking again, glossaries and languages, through the installed command."""

import json
import re

import pytest

from tests.formats import test_translating
from tests.formats.test_translating import GREEK, asked, into_greek, sentence, srt
from tests.support.model_server import Reply, hesitant

translating = test_translating.translating


def test_a_sentence_over_several_cues_is_asked_for_whole_and_laid_over_them(world, model, translating):
    cues = ["- While you wait,", "<i>mix the flour\nwith warm water</i>", "and a little salt.", "Then bake."]
    repo = translating("a.srt", srt(cues).replace("00:00:00,000", "-00:00:00,400"))
    whole = "While you wait, mix the flour with warm water and a little salt."
    model.script(lambda request: into_greek(request) | {"1": whole}, into_greek)
    output = repo.blob(world.propose()["branch"], "el/a.srt").decode()
    assert [asked(request) for request in model.requests] == [{"1": whole, "4": "Then bake."}, {"1": whole}]
    expected = [cue.replace("\n", " ").translate(GREEK).replace("ι>", "i>") for cue in cues]
    assert output == srt(expected).replace("00:00:00,000", "-00:00:00,400")


def test_what_passed_is_kept_for_the_next_run_and_the_rest_is_asked_for_alone(world, model, translating):
    def stubborn(request):
        return {key: asked(request)[key] if key in "37" else text for key, text in into_greek(request).items()}

    texts = list(map(sentence, range(12)))
    repo = translating("a.srt", srt(texts))
    model.script(stubborn)
    world.run("gate_failed")
    assert [len(asked(request)) for request in model.requests] == [12, 2, 1, 1]
    again = model.requests[1]["messages"][-1]["content"]
    assert again.index("left untranslated") < again.index('{"cues": {"3"') < again.index('"before": ')
    model.script(into_greek)
    assert repo.blob(world.propose()["branch"], "el/a.srt").decode() == srt(texts).translate(GREEK)
    assert sorted(list(asked(request)) for request in model.requests) == [["3"], ["7"]]


def test_a_reply_that_lacks_a_key_costs_only_that_text_and_the_one_before(world, model, translating):
    translating("a.srt", srt(list(map(sentence, range(9)))))
    model.script(lambda request: {key: text for key, text in into_greek(request).items() if key != "5"}, into_greek)
    world.propose()
    assert list(asked(model.requests[1])) == ["4", "5"]


@pytest.mark.parametrize(
    ("terms", "cause"), [("", "no terms"), ("en,el\n", "no terms"), ("salt,αλάτι\noven,\n", '"oven"')]
)
def test_a_glossary_that_cannot_be_used_is_refused_before_any_request(world, model, translating, terms, cause):
    translating("a.srt", srt(["Heat the oven."]), context=["terms.csv"]).commit({"terms.csv": terms})
    world.gate("ok", check="translation", language="el", glossary="terms.csv")
    assert cause in world.run("refused")["reason"] and not model.requests


def test_init_sets_the_prompt_the_output_and_the_gate_for_each_language(world, model):
    repo = world.repo({"a.srt": srt(["The dough should rest under a damp cloth for an hour."])})
    init = ("init", "--lane", "translate-transcripts", "--repo", repo.path, "--language")
    assert "no language" in world.cli(*init, "jp", code=2).stderr
    assert "--language goes with" in world.cli("init", "--lane", "tidy-notes", "--language", "fr", code=2).stderr
    world.cli(*init, "fr")
    world.cli(*init, "pt_br")
    world.cli("calibrate", "subtitles-pt-br")
    model.script({"1": "La pâte doit reposer sous un linge humide pendant une heure."})
    assert list(world.propose(lane="translate-transcripts")["files"]) == ["translations/fr/a.srt"]
    assert model.requests[0]["messages"][-1]["content"].startswith("Translate these subtitles into French.")
    assert (
        "Translate into Brazilian Portuguese" in world.run("gate_failed", lane="translate-transcripts-pt-br")["reason"]
    )


def test_review_points_at_what_took_tries_is_odd_in_length_or_was_a_guess(world, model, translating):
    def uneven(request):
        answer = into_greek(request)
        if "2" in answer and len(answer) > 1:
            answer |= {"2": texts[1], "4": answer["4"] + " Και πάλι από την αρχή, με πολλή προσοχή."}
        pieces = re.split(r'(?<=", )', json.dumps(answer, ensure_ascii=False))
        return hesitant(*({piece: -1.2 if piece.startswith('"6"') else -0.1} for piece in pieces))

    texts = list(map(sentence, range(8)))
    translating("a.srt", srt(texts))
    model.listing = Reply(body={"data": [{"id": "qwen", "owned_by": "vllm", "max_model_len": 8192}]})
    model.script(uneven)
    proposal = world.propose()
    doubts = {one["place"]: one for one in world.json("show", proposal["id"])["doubts"]}
    assert list(doubts) == ["cue 6", "cue 4", "cue 2"] and model.requests[0]["logprobs"]
    assert (doubts["cue 6"]["confidence"], doubts["cue 2"]["tries"]) == (0.3, 2) and doubts["cue 4"]["length"] > 1.4
    assert [doubts["cue 2"][key] for key in ("line", "source", "output")] == [7, texts[1], texts[1].translate(GREEK)]
    shown = world.cli("show", proposal["id"]).stdout
    assert shown.index("el/a.srt:7, cue 2: it took 2 tries") < shown.index("diff --git")

    corrected = [text.translate(GREEK) for text in (texts[0].replace(" ", "\n", 1), *texts[1:])]
    (edit := world.root / "edit.srt").write_text(srt(corrected))
    world.cli("edit", proposal["id"], env={"EDITOR": f"cp {edit}"})
    left = world.json("show", proposal["id"])["doubts"]
    assert [(one["place"], one["line"]) for one in left] == [("cue 6", 24), ("cue 2", 8)]


def test_review_points_at_a_few_words_that_were_left_as_they_were(world, model, translating):
    translating("a.srt", srt(["(logo whooshing)", "KitchenAid Artisan.", *map(sentence, range(3))]))
    model.script(lambda request: into_greek(request) | {key: asked(request)[key] for key in "12"})
    [doubt] = world.json("show", world.propose()["id"])["doubts"]
    assert (doubt["place"], doubt["reasons"]) == ("cue 1", ["it is the same as its source"])


def test_review_points_into_a_page_whose_links_have_been_respelled(world, model, translating):
    translating("a.md", "# Bread\r\n\r\nMix the flour\r\nwith [warm water](b.png).\r\n").commit({"b.png": "png"})
    model.script(lambda request: into_greek(request) | {"2": asked(request)["2"]}, into_greek)
    [doubt] = world.json("show", world.propose()["id"])["doubts"]
    assert (doubt["place"], doubt["line"], doubt["source"]) == ("part 2", 3, "Mix the flour with [warm water](b.png).")
    assert doubt["output"] == "Mix the flour with [warm water]".translate(GREEK) + "(../b.png)."


def test_a_text_on_which_the_model_loops_costs_none_of_its_batch(world, model, translating):
    translating("a.srt", srt(list(map(sentence, range(8)))))
    model.script(lambda request: Reply('{"3": "α α', finish="length") if "3" in asked(request) else into_greek(request))
    world.run("failed")
    assert model.requests[0]["max_tokens"] < 2000
    model.script(into_greek)
    world.propose()
    assert [list(asked(request)) for request in model.requests] == [["3"]]


def test_each_speaker_keeps_one_dash_and_a_line(world, model, translating):
    repo = translating("a.srt", srt(["- Is it done?\n- Not yet.", "- Then wait."]))
    model.script({"1": "- Έγινε; - Όχι ακόμα.", "2": "- Τότε περίμενε."})
    expected = srt(["- Έγινε;\n- Όχι ακόμα.", "- Τότε περίμενε."])
    assert repo.blob(world.propose()["branch"], "el/a.srt").decode() == expected


def test_the_launch_gate_refuses_an_empty_glossary_in_a_gates_own_folder(world, translating):
    translating("a.srt", srt(["Heat the oven."]))
    world.gate("ok", check="translation", language="el", glossary="terms.csv")
    world.write({"gates/ok/terms.csv": "\n"})
    done = world.cli("check", code=None)
    assert done.returncode and "gates/ok/terms.csv: it holds no terms" in done.stdout + done.stderr
