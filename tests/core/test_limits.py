import pytest
from msgspec.structs import replace

from changeover.core import wording
from changeover.core.gauge import Gauge
from changeover.core.limits import Credits, Limits, Reading, Refusal
from changeover.core.windows import FIVE_HOURS, HOUR, WEEK, Window

NOW = 1_800_000_000


def meter(used, at=NOW, resets_at=NOW + HOUR, source="hook", **fields):
    window = Window(length_seconds=FIVE_HOURS, used_percent=used, seen_at=at, resets_at=resets_at, **fields)
    return Reading(source=source, windows=[window])


def refusal(at=NOW, **fields):
    return Reading(source="transcript", refusal=Refusal(at=at, **fields))


def reply(at, model_id=None):
    return Reading(source="transcript", replied_at=at, model_id=model_id)


def after(*readings, now=NOW):
    limits = Limits()
    for reading in readings:
        limits = limits.after(reading, 50, now)
    return limits


def figures(limits, now=NOW, model_id=None):
    return [window.used_percent for window in limits.open_windows(now, model_id)]


@pytest.mark.parametrize(
    ("minutes", "name"),
    [(300, "five_hour"), (299, "five_hour"), (10079, "weekly"), (1440, "daily"), (60, "1_hour")],
)
def test_a_window_is_named_by_its_length(minutes, name):
    assert Window(length_seconds=minutes * 60, used_percent=0, seen_at=0).name == name


def test_an_idle_session_cannot_lower_a_reading():
    assert figures(after(meter(5), meter(92, NOW + 1), meter(5, NOW + 2))) == [92]


@pytest.mark.parametrize("source", ["cli", "manual"])
def test_an_exact_reading_lowers_it_and_outdates_older_ones(source):
    assert figures(after(meter(92, NOW - 9), meter(5, source=source), meter(92, NOW - 9))) == [5]


def test_a_reading_ends_at_its_reset_or_after_its_length():
    assert figures(after(meter(99)), NOW + HOUR) == []
    assert figures(after(meter(99, resets_at=None)), NOW + FIVE_HOURS - 1) == [99]
    assert figures(after(meter(99, resets_at=None)), NOW + FIVE_HOURS) == []


def test_a_mark_lasts_for_its_window_alone():
    marked = after(meter(96)).marked(["five_hour"], "waived")
    assert marked.after(meter(97, NOW + 1), 50, NOW).windows[0].marks == ["waived"]
    assert not marked.after(meter(96, NOW + 2 * HOUR, NOW + 7 * HOUR), 50, NOW + 2 * HOUR).windows[0].marks


def test_a_limit_on_one_family_binds_no_other():
    limits = after(meter(100, scope="opus"), refusal(resets_at=NOW + HOUR, scope="opus"))
    assert (figures(limits, NOW, "claude-opus-5"), figures(limits, NOW, "claude-sonnet-5")) == ([100], [])
    assert limits.refused_until(NOW, "claude-sonnet-5") is None
    assert limits.after(reply(NOW + 600, "claude-sonnet-5"), 50, NOW).refused_until(NOW, "opus") == NOW + HOUR


def test_a_fresh_refusal_outranks_the_meter_but_not_the_user():
    refused = refusal(resets_at=NOW + HOUR)
    assert after(refused, meter(1, NOW + 1, source="cli")).refused_until(NOW) == NOW + HOUR
    assert after(refused, meter(1, NOW + 1, source="manual")).refused_until(NOW) is None


def test_a_refusal_that_follows_a_figure_by_hand_counts():
    assert (
        after(meter(1, source="manual"), refusal(NOW + 1, resets_at=NOW + 60)).refused_until(NOW) == NOW + 60
    )


@pytest.mark.parametrize(("later", "ends"), [(meter(49, NOW + 600), True), (meter(50, NOW + 600), False)])
def test_a_later_reading_under_switch_back_ends_a_refusal(later, ends):
    limits = after(refusal(resets_at=NOW + HOUR)).after(later, 50, NOW + 600)
    assert (limits.refused_until(NOW + 600) is None) == ends


def test_a_real_reply_ends_a_refusal_for_good():
    refused = refusal(resets_at=NOW + HOUR)
    limits = after(refused).after(reply(NOW + 600), 50, NOW + 600)
    assert limits.after(refused, 50, NOW + 600).refused_until(NOW + 600) is None


def test_refusals_with_no_reset_back_off():
    limits, at, waits = Limits(), NOW, []
    for _ in range(4):
        limits = limits.after(refusal(at), 50, at)
        waits.append(limits.refused_until(at) - at)
        at += waits[-1]
    assert waits == [300, 600, 1200, 2400]


def test_a_full_window_gives_the_refusal_its_reset():
    assert after(meter(100, resets_at=NOW + 45), refusal(resets_at=NOW - 15)).refused_until(NOW) == NOW + 45


@pytest.mark.parametrize(("used", "pace"), [(70, "lasts"), (90, "runs out"), (0, None)])
def test_pace(used, pace):
    said = wording.pace(meter(used).windows[0], NOW)
    assert (said and said[:8]) == pace


@pytest.mark.parametrize(
    ("working", "band"),
    [
        (0, "GREEN"),
        (39_999, "GREEN"),
        (40_000, "YELLOW"),
        (90_000, "ORANGE"),
        (150_000, "RED"),
        (250_000, "BLACK"),
    ],
)
def test_bands(working, band):
    assert Gauge(fill=working + 20_000, floor=20_000).band([40_000, 90_000, 150_000, 250_000]).name == band


@pytest.mark.parametrize(
    ("scope", "model_id", "is_covered"),
    [
        ("opus", "Claude-Opus-5-6", True),
        ("flash", "gemini-3-flash-preview", True),
        ("flash-lite", "gemini-3-flash-lite", True),
        ("anthropic/", "anthropic/claude-opus-5-6", True),
        ("anthropic/", "openrouter/anthropic/claude-opus-5-6", False),
    ],
)
def test_a_refusal_binds_only_its_own_family_or_provider(scope, model_id, is_covered):
    assert Refusal(at=NOW, scope=scope).covers(model_id) == is_covered


@pytest.mark.parametrize("resets_at", [None, NOW + HOUR])
def test_a_fresh_reply_outranks_an_old_figure_in_whichever_order_they_are_read(resets_at):
    old, new = meter(98, NOW - 9, resets_at, "transcript"), meter(38, source="transcript")
    assert figures(after(old, new, old)) == figures(after(new, old)) == [38]


def test_a_status_line_lowers_a_figure_only_after_a_new_reply():
    assert figures(after(meter(92, NOW - 9), replace(meter(5), replied_at=NOW - 10))) == [92]
    assert figures(after(meter(92, NOW - 9), replace(meter(5), replied_at=NOW - 1))) == [5]


def test_an_early_reset_lifts_a_refusal_for_good_though_the_week_is_well_used():
    refused = replace(meter(100, NOW - 9), refusal=Refusal(at=NOW - 9))
    week = Window(length_seconds=WEEK, used_percent=70, seen_at=NOW)
    answer = Reading(source="cli", windows=[*meter(0).windows, week])
    limits = after(refused, answer, refused)
    assert (limits.refused_until(NOW), figures(limits)) == (None, [0, 70])


def test_a_reply_outdates_the_full_window_of_the_refusal_that_it_ends():
    refused = replace(meter(100, NOW - 600), refusal=Refusal(at=NOW - 600))
    limits = after(refused, reply(NOW), refused)
    assert (limits.refused_until(NOW), figures(limits)) == (None, [])


def test_a_models_own_refusal_outlasts_an_account_window_that_was_full_beside_it():
    refused = refusal(resets_at=NOW + WEEK, scope="opus")
    later = NOW + 2 * HOUR
    limits = after(meter(100), refused).after(meter(12, later, later + FIVE_HOURS), 50, later)
    assert limits.refused_until(later, "opus") == NOW + WEEK


def test_a_models_own_refusal_is_lifted_by_its_own_window_alone():
    refused = refusal(NOW - 600, resets_at=NOW + HOUR, scope="fable")
    assert after(refused, meter(1, source="cli")).refused_until(NOW, "fable") == NOW + HOUR
    assert after(refused, meter(1, source="cli", scope="fable")).refused_until(NOW, "fable") is None


@pytest.mark.parametrize(
    ("credits", "is_refused", "may_pay"),
    [
        (None, False, True),
        (None, True, False),
        (Credits(are_usable=False, at=NOW), False, False),
        (Credits(are_usable=True, at=NOW - 20), True, False),
        (Credits(are_usable=True, at=NOW), True, True),
    ],
)
def test_credits_count_unless_they_have_been_denied_since(credits, is_refused, may_pay):
    limits = after(refusal(NOW - 10) if is_refused else Reading(), Reading(credits=credits))
    assert limits.may_pay(NOW, None) == may_pay


def test_every_band_comes_before_an_early_compaction():
    gauges = (Gauge(fill=fill, floor=20_000, compacts_at=70_000) for fill in range(30_000, 70_000, 2000))
    names = [gauge.band([40_000, 90_000, 150_000, 250_000]).name for gauge in gauges]
    assert list(dict.fromkeys(names)) == ["GREEN", "YELLOW", "ORANGE", "RED", "BLACK"]
