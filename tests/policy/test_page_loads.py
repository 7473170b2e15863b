"""Which missing parts cast doubt on a watched page's new text."""

from harness.formats.page import Part
from harness.policy.page_loads import LONGEST_OUTAGE, Loads


def part(path, status):
    return Part("GET", f"https://shop.example/{path}", status)


def test_a_usual_lack_is_known_again_under_another_query_or_id():
    loads = Loads([part("poll/81f3/next?at=1", 0)])
    assert loads.doubts([part("poll/a9c/next?at=2", 0)], 0) == []


def test_a_usual_lack_does_not_cover_another_at_the_same_address():
    me, price = part("api?me", 401), part("api?price", 503)
    assert Loads([me, part("api?price", 200)]).doubts([me, price], 0) == [price]


def test_a_new_part_that_never_loads_holds_a_change_back_for_one_run():
    loads, parts = Loads(), [part("track.js", 0)]
    assert loads.doubts(parts, 0) == parts
    assert loads.after(parts, 0).doubts(parts, 1) == []


def test_a_part_that_used_to_load_is_waited_for_but_not_for_ever():
    parts = [part("app.9f2.js", 503)]
    loads = Loads([part("app.1c4.js", 200)]).after(parts, 0).after(parts, 100)
    assert loads.doubts(parts, LONGEST_OUTAGE - 1) == parts
    assert loads.doubts(parts, LONGEST_OUTAGE) == []
    assert loads.after([], 200).after(parts, 300).doubts(parts, LONGEST_OUTAGE) == parts


def test_only_a_first_text_is_dropped_and_only_if_what_it_lacked_has_come():
    lacking, whole = [part("api", 503)], [part("api", 200)]
    assert Loads(lacking, is_first=True).began_half_loaded(whole)
    assert not Loads(lacking).began_half_loaded(whole)
    assert not Loads(lacking + whole, is_first=True).began_half_loaded(lacking + whole)
