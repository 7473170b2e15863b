import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import Unreadable
from harness.formats import subtitles

SRT = "7\n00:00:01,000 --> 00:00:02,500\nOne\nline two\n\n3\n00:00:03,000 --> 00:00:04,000\n42\n"
VTT = (
    "WEBVTT - a talk\n\nNOTE first\n\nintro\n00:01.000 --> 00:02.500 align:left\nOne\n\n"
    "NOTE kept\n\n00:03.000 --> 00:04.000\nTwo\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        SRT.encode(),
        SRT.encode("utf-8-sig"),
        SRT.encode("utf-16"),
        SRT.replace("\n", "\r\n").encode(),
        SRT.replace("\n", "\r\r\n").encode(),
        SRT.replace("\n", "\r").encode(),
        SRT.replace("03,000", "02,1000").encode(),
        SRT.replace("line two", "line<00:00:00.900><c> two</c>").encode(),
        (SRT + "\x1a").encode(),
        SRT.rstrip().encode(),
        SRT.replace("\n", "  \n").encode(),
        SRT.replace("\n\n", "\n").encode(),
        ("\n\n" + SRT.replace("\n\n", "\n\n\n")).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert [(cue.label, cue.start_ms, cue.end_ms, cue.text) for cue in subtitles.read(saved)] == [
        ("7", 1000, 2500, "One\nline two"),
        ("3", 3000, 4000, "42"),
    ]


def test_only_the_texts_are_replaced():
    assert subtitles.replace_texts(VTT.encode(), ["Eins", "Zwei"]).decode() == VTT.replace("One", "Eins").replace(
        "Two", "Zwei"
    )


@pytest.mark.parametrize(
    ("text", "cause"), [("Prose.\n", "no SRT"), (SRT.replace("03,000 -->", "03,000 ->"), "line 7")]
)
def test_a_file_that_cannot_be_read_names_the_cause(text, cause):
    with pytest.raises(Unreadable, match=cause):
        subtitles.read(text.encode())


@given(
    st.lists(
        st.lists(st.sampled_from(["", "9", "00:00:09,000 --> 00:00:10,000", "word"])).map("\n".join),
        min_size=2,
        max_size=2,
    )
)
def test_no_text_can_add_or_move_a_cue(texts):
    cues = subtitles.read(subtitles.replace_texts(SRT.encode(), texts))
    assert [(cue.label, cue.start_ms) for cue in cues] == [("7", 1000), ("3", 3000)]


def test_an_arrow_in_a_text_is_only_text():
    texts = ["10:30 -> lunch", "`p->next`"]
    assert [cue.text for cue in subtitles.read(subtitles.replace_texts(SRT.encode(), texts))] == texts


@pytest.mark.parametrize(
    ("time", "milliseconds"),
    [
        ("-00:00:00,400", -400),
        ("00:00:00,-400", -400),
        ("00:00:-1,-400", -1400),
        ("−00:01.000", -1000),
        ("00: 00: 01,000", 1000),
    ],
)
def test_an_unusual_time_is_read_and_copied_as_it_is(time, milliseconds):
    data = SRT.replace("00:00:01,000", time).encode()
    assert subtitles.are_subtitles(data) and subtitles.read(data)[0].start_ms == milliseconds
    assert subtitles.replace_texts(data, ["Eins", "42"]) == data.replace(b"One\nline two", b"Eins")
