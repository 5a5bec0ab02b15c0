"""The simulation moves the clock under a whole run. These pin down the rules that it relies on."""

from changeover.core.limits import Limits, Reading, Refusal
from changeover.core.windows import HOUR

NOW = 1_800_000_000
AHEAD = NOW + 3 * HOUR


def after(*readings):
    limits = Limits()
    for now, fields in readings:
        limits = limits.after(Reading(source="transcript", **fields), 50, now)
    return limits


def test_a_reply_from_before_the_clock_was_set_back_does_not_hide_a_refusal():
    refusal = Refusal(at=NOW, resets_at=NOW + HOUR)

    limits = after((AHEAD, {"replied_at": AHEAD}), (NOW, {"refusal": refusal}), (NOW, {"replied_at": AHEAD}))

    assert limits.refused_until(NOW) == NOW + HOUR


def test_setting_the_clock_back_does_not_stretch_a_back_off():
    assert after((AHEAD, {"refusal": Refusal(at=AHEAD)})).refused_until(NOW) is None


def test_setting_the_clock_back_keeps_a_stated_reset():
    refusal = Refusal(at=AHEAD, resets_at=AHEAD + HOUR)

    assert after((AHEAD, {"refusal": refusal})).refused_until(NOW) == AHEAD + HOUR
