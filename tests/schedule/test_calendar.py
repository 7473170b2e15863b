"""Generated timers, against systemd's own reading of them."""

import re
import subprocess
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from harness.errors import Unreadable
from harness.formats import cron
from harness.schedule.calendar import foreign_minutes, on_calendar
from tests.support.soak import size

FIRINGS = 8
SPRING, AUTUMN = (datetime(2027, month, day, 23, 50, tzinfo=UTC).timestamp() for month, day in ((3, 27), (10, 30)))


def systemd_firings(values, now):
    """As a timer does, ask for the earliest next firing of any value, and then ask again from there."""
    for _ in range(FIRINGS):
        command = ["systemd-analyze", "calendar", f"--base-time=@{now:.0f}", *values]
        said = subprocess.run(
            command, env={"TZ": "UTC", "PATH": "/usr/bin:/bin"}, capture_output=True, text=True, check=True
        ).stdout
        now = min(
            datetime.fromisoformat(found + "Z").timestamp() for found in re.findall(r"elapse: \w+ (\S+ \S+)", said)
        )
        yield now


def field(low, high):
    number = st.integers(low, high)
    spans = st.tuples(number, number).map(lambda ends: "{}-{}".format(*sorted(ends)))
    lists = st.lists(number.map(str), min_size=1, max_size=3).map(",".join)
    return st.just("*") | lists | spans | st.integers(2, 7).map("*/{}".format)


@settings(max_examples=size(40, 1000))
@given(
    st.tuples(field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 7)).map(" ".join),
    st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"]),
    st.sampled_from([SPRING, AUTUMN, SPRING - 14 * 86400, SPRING + 9e6]),
)
@example("0 3 1 * 1", "UTC", SPRING)
@example("0 3 */2 * 7", "UTC", SPRING)
@example("30 2 * * *", "Europe/Berlin", SPRING)
@example("30 2 * * *", "Europe/Berlin", AUTUMN)
@example("*/30 * * * *", "Europe/Berlin", SPRING)
@example("*/30 * * * *", "Europe/Berlin", AUTUMN)
def test_a_timer_fires_when_cron_would(expression, zone_name, now):
    try:
        cron.normalise(expression)
    except Unreadable:
        assume(False)
    zone = ZoneInfo(zone_name)
    expected = list(islice(dict.fromkeys(islice(cron.slots_after(expression, zone, now), 200)), FIRINGS))
    assume(expected[-1] < now + 9 * 365 * 86400)
    assert list(systemd_firings(on_calendar(expression, zone, now), now)) == expected


def test_cron_in_another_zone_is_asked_at_each_minute_that_a_slot_can_fall_on():
    berlin, paris, kolkata = map(ZoneInfo, ("Europe/Berlin", "Europe/Paris", "Asia/Kolkata"))
    assert foreign_minutes("15 3 * * *", berlin, paris, SPRING) is None
    assert foreign_minutes("15 3 * * *", berlin, UTC, SPRING) == "15"
    assert foreign_minutes("15 3 * * *", kolkata, UTC, SPRING) == "45"
