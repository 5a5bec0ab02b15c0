from datetime import datetime

import pytest

from changeover.agents.claude import refusals as claude
from changeover.agents.codex import refusals as codex
from changeover.agents.shared.resets import reset_time


def moment(text):
    return datetime.fromisoformat(text).timestamp()


WRITTEN = moment("2026-12-30T22:30:40+00:00")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Limit reached|1798700000", 1798700000),
        ("resets 11:45pm (UTC)", moment("2026-12-30T23:45+00:00")),
        ("resets 12am (UTC)", moment("2026-12-31T00:00+00:00")),
        ("resets 10:30pm (UTC)", moment("2026-12-30T22:30+00:00")),
        ("will reset \n  at 9am (Asia/Kolkata).", moment("2026-12-31T09:00+05:30")),
        ("resets Jan 3, 7pm (America/New_York) ·", moment("2027-01-03T19:00-05:00")),
        ("resets Jan 4", moment("2027-01-04T00:00")),
        ("or try again at Feb\n2nd, 2027 1:05 PM.", moment("2027-02-02T13:05")),
        ("try again after January 5, 2027 at 6:15 AM.", moment("2027-01-05T06:15")),
        ("Try again in 2 days 3 hours\n4 minutes.", WRITTEN + 183_840),
        ("will reset after 1h2m3s.", WRITTEN + 3723),
        ("resets at 9:10 AM GMT+3.", moment("2026-12-31T09:10+03:00")),
        ("resets at 4:00 PM PST.", moment("2026-12-30T16:00-08:00")),
        ("will reset when your cycle ends on 1/15/2027.", moment("2027-01-15T00:00")),
        ("Limits reset every 5h.", None),
        ("resets 3pm (Nowhere/Atlantis)", None),
        ("resets Feb 31", None),
    ],
)
def test_reset_times(message, expected):
    assert reset_time(message, WRITTEN) == expected


@pytest.mark.parametrize(
    ("text", "is_refusal"),
    [
        ("You've hit your weekly limit · resets 2am (UTC)", True),
        ("You’ve hit your monthly spend limit", True),
        ("5-hour limit reached ∙ resets 4am", True),
        ("Claude Pro usage limit reached. Your limit will reset at 2pm.", True),
        ("Credit balance is too low", True),
        ("API Error: Server is temporarily limiting requests (not your usage limit)", False),
        ("API Error: Rate limit reached", False),
        ("Context limit reached", False),
        ('API Error: 400 {"message": "You\'ve hit your limit"}', False),
    ],
)
def test_an_older_claude_code_is_judged_by_its_wording(text, is_refusal):
    record = {"error": "rate_limit", "message": {"content": [{"type": "text", "text": text}]}}
    assert (claude.parse_refusal(record, WRITTEN) is not None) == is_refusal


def test_a_limit_on_opus_is_not_one_on_every_model():
    assert (
        claude.parse_refusal({"message": {"content": "Opus weekly limit reached"}}, WRITTEN).scope == "opus"
    )


@pytest.mark.parametrize(
    ("code", "text", "is_refusal"),
    [
        ("usage_limit_exceeded", "A wording never seen before.", True),
        (None, "You’ve hit your usage limit. Try again in 3 hours.", True),
        (None, "exceeded retry limit, last status: 429", False),
        ({"response_too_many_failed_attempts": {}}, "You've hit your usage limit", False),
        ("context_window_exceeded", "Out of room.", False),
    ],
)
def test_codex_is_judged_by_its_code_and_then_its_wording(code, text, is_refusal):
    assert (
        codex.parse_refusal({"codex_error_info": code, "message": text}, WRITTEN) is not None
    ) == is_refusal
