"""Cues are joined into sentences, and a sentence's new text is laid over them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.formats import layout
from harness.formats.sentences import MOST_CUES, sentences
from harness.formats.subtitles import Cue, has_whole_tags


def sizes(*texts, seconds_apart=1):
    cues = [
        Cue("", 1000 * seconds_apart * n, 1000 * seconds_apart * n + 900, text, range(0))
        for n, text in enumerate(texts)
    ]
    return [len(sentence) for sentence in sentences(cues)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["- In this video,", "we will bake", "Irish bread.", "Mix it."], [3, 1]),
        (["Ask Dr.", "Lee about it...", "...if you can.", 'He said "no."', "Fine"], [3, 1, 1]),
        (["(door opens)", "come in", "[laughs]", "♪ la la ♪", "and sit."], [1, 1, 1, 1, 1]),
        (["I was going to", "- Stop.", "But I", "ANN: No."], [1, 1, 1, 1]),
        (["- Yes?\n- I think", "that it is."], [1, 1]),
        (["<v Ann>I think", "<v Bob>that it is."], [1, 1]),
        (["<i>I think</i>", "<i>that it is.</i>"], [2]),
        (["Over the hills", "Under the sky", "Down by the sea"], [1, 1, 1]),
        (["你好", "今天我们烤面包，", "先热烤箱"], [1, 2]),
        (["so we mix", "so we mix\nthe flour", "the flour\nand salt"], [1, 1, 1]),
    ],
)
def test_cues_are_joined_only_where_one_speakers_sentence_runs_on(texts, expected):
    assert sizes(*texts) == expected


def test_a_long_pause_ends_a_sentence_and_speech_with_no_stops_is_cut_after_a_clause():
    assert sizes("I think", "that it is.", seconds_apart=20) == [1, 1]
    found = sizes(*(f"and then {n}{',' * (n == 5)}" for n in range(5000)))
    assert found[0] == 6 and max(found) == MOST_CUES


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("In the next few videos,|we'll look at the ovens.", "Dans les prochaines vidéos,|nous verrons les fours."),
        ("Is it done? Look:|it is brown.", "C'est cuit ? Regardez :|c'est doré."),
        ("It costs about|50,000 euros.", "Cela coûte environ|50 000 euros."),
        ("Use <b>very warm</b>|water for it.", "Prenez <b>de la très chaude</b>|eau."),
        ("As we'll see here,|we can use only some parts of it.", "正如我们将在这里看到的，|我们只能利用它的一部分。"),
        ("Machine learning models|cannot read text", "機械学習モデルは|テキストを読めません"),
    ],
)
def test_a_sentence_is_cut_where_its_source_was(old, new):
    joined = new.replace("|", " " if " " in new else "")
    assert layout.spread(joined, old.split("|")) == new.split("|")


def test_a_word_stays_on_the_screen_where_there_are_too_few():
    assert layout.spread("Merci !", ["Thank", "you!"]) == ["Merci !", "Merci !"]


@given(
    st.lists(st.sampled_from(["mot", "l'eau,", "« oui »", "fin.", "<i>a b</i>", "面包", "42", "น้ำ"]), min_size=4),
    st.lists(st.sampled_from(["a", "some words,", "the end. And 42"]), min_size=1, max_size=4),
)
def test_no_word_is_lost_and_no_cue_is_left_empty_or_with_an_open_tag(words, over):
    pieces = layout.spread(" ".join(words), over)
    assert "".join(pieces).replace(" ", "") == "".join(words).replace(" ", "")
    assert len(pieces) == len(over) and all(piece.strip() and has_whole_tags(piece) for piece in pieces)
