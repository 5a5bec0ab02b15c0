from datetime import datetime

import pytest

from changeover.agents.claude import failures as claude
from changeover.agents.codex import failures as codex
from changeover.agents.engine.failures import classify, with_own_wordings
from changeover.agents.engine.resets import reset_time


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
        ("You will regain access on 2027-02-01 at 00:00 UTC.", moment("2027-02-01T00:00+00:00")),
        ("resets at 2026-12-31T02:00:00Z (2056)", moment("2026-12-31T02:00+00:00")),
        ("It will reset at 2027-01-02 11:37:21 +0800 CST.", moment("2027-01-02T11:37:21+08:00")),
        ("The quota will reset at 01-02 09:30:00 UTC.", moment("2027-01-02T09:30+00:00")),
        ("Your limit will reset at 2026-12-31 09:00:00", moment("2026-12-31T09:00+08:00")),
        ("Your limit will reset at 2026-12-31 01:00:00", moment("2026-12-31T01:00+00:00")),
        ("您的限额将在 2026-12-31 09:00:00 重置。", moment("2026-12-31T09:00+08:00")),
        ('{"X-RateLimit-Reset":"1798700000000"}', 1798700000),
        ('{"resets_in_seconds": 900}', WRITTEN + 900),
        ("Please wait 50400 seconds before retrying.", WRITTEN + 50_400),
        ("retrying in ~1 week", WRITTEN + 604_800),
        ("Please try again in 500ms.", WRITTEN + 0.5),
        ("resets at 2027-13-45", None),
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
    ],
)
def test_an_older_claude_code_is_judged_by_its_wording(text, is_refusal):
    record = {"error": "rate_limit", "message": {"content": [{"type": "text", "text": text}]}}
    assert (claude.parse_failure(record, WRITTEN).refusal is not None) == is_refusal


@pytest.mark.parametrize(
    ("text", "window", "scope"),
    [
        ("Opus weekly limit reached", None, "opus"),
        ("You've reached your Fable 5 limit.", None, "fable"),
        ("You're out of usage credits.", "seven_day_overage_included", "fable"),
        ("You've hit your limit", "seven_day_sonnet", "sonnet"),
        ("You've hit your weekly limit. Opus uses it up sooner.", "seven_day", None),
    ],
)
def test_a_limit_on_one_claude_model_is_not_one_on_every_model(text, window, scope):
    record = {"message": {"content": text}, "quotaLimits": {"rateLimitType": window}}
    assert claude.parse_failure(record, WRITTEN).refusal.scope == scope


def test_a_limit_inside_a_refused_compaction_is_seen_with_its_reset():
    cause = {"compaction_error": "You've hit your session limit · resets 11:45pm (UTC)"}
    record = {"message": {"content": "Prompt is too long"}, "apiErrorParams": cause}
    assert claude.parse_failure(record, WRITTEN).refusal.resets_at == moment("2026-12-30T23:45+00:00")


def test_a_limit_on_one_codex_model_covers_that_model():
    message = (
        "You've hit your usage limit for GPT-9.1-Spark. Switch to another model now, or try again later."
    )
    refusal = codex.parse_failure({"message": message}, WRITTEN).refusal
    assert (refusal.covers("gpt-9.1-spark"), refusal.covers("gpt-9.1")) == (True, False)


@pytest.mark.parametrize(
    ("code", "text", "is_refusal"),
    [
        ("usage_limit_exceeded", "A wording never seen before.", True),
        (None, "You’ve hit your usage limit. Try again in 3 hours.", True),
        (None, "exceeded retry limit, last status: 429", False),
        ({"http_connection_failed": {"http_status_code": 402}}, "Pay up.", True),
        ({"http_connection_failed": {"http_status_code": 403}}, "You've reached your usage limit.", True),
        ("context_window_exceeded", "Out of room.", False),
    ],
)
def test_codex_is_judged_by_its_code_and_then_its_wording(code, text, is_refusal):
    assert (
        codex.parse_failure({"codex_error_info": code, "message": text}, WRITTEN).refusal is not None
    ) == is_refusal


ERRORS = {
    "limit": [
        "API Error: 400 You have reached your specified workspace API usage limits.",
        "API Error: Request rejected (429) · [1310][Weekly/Monthly Limit Exhausted.]",
        "API Error: Request rejected (429) · 已达到 5 小时的使用上限。",
        "API Error: 403 You've reached your usage limit for this billing cycle.",
        "API Error: 500 insufficient balance (1008). This is a server-side issue, usually temporary.",
        "429 hour allocated quota exceeded.",
        "You have exceeded the 5-hour usage quota.",
        "429 Too many tokens per day, please wait before trying again.",
        "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock more.",
        "403 Key limit exceeded (monthly limit).",
        "400 Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
        "You exceeded your current quota, please check your plan and billing details.",
        "Rate limit reached on tokens per day (TPD): Limit 100000. Please try again in 7m12.5s.",
        "Requests have exceeded the token rate limit of your tier. Please retry after 86400 seconds.",
        "you (ada) have reached your weekly usage limit, upgrade for higher limits",
        "402 You have no quota",
        "Individual quota reached. Resets in 4h33m",
        "Limit reached · resets 3pm (UTC)",
        "Go subscription limit reached",
        "You have exceeded the monthly request limit",
        "429 daily_cost_limit_exceeded",
        "429 credits_exhausted",
        "429 Rate limited. Retrying in 2400 seconds",
        "Fable requires usage credits.",
        "403 用户额度不足",
        "Недостаточно средств на балансе",
    ],
    "throttled": [
        "exceeded retry limit, last status: 429 Too Many Requests",
        "Server is temporarily limiting requests (not your usage limit) · Rate limited",
        "429 This request would exceed your organization's rate limit of 30,000 input tokens per minute.",
        "Rate limit reached on tokens per min (TPM). Please try again in 1.2s.",
        "429 Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model",
        "429 Resource has been exhausted (e.g. check quota).",
        "429 concurrency allocated quota exceeded",
        "429 Allocated quota exceeded, please increase your quota limit.",
        "429 Too many tokens, please wait before trying again.",
        "429 您当前使用该API的并发数过高，已达到调用上限",
    ],
    "outage": [
        "API Error: 529 Overloaded",
        "unexpected status 502: nothing here",
        "Selected model is at capacity.",
        "API Error: Unable to connect to API (ECONNREFUSED)",
        "stream disconnected before completion: error sending request for url (https://example.com/v1)",
        "Request timed out",
    ],
    "other": [
        "API Error: 401 Invalid key",
        "You've hit your context limit.",
        "Fast mode requires usage credits",
        "400 The input has exceeded your model's context limit",
        "stream disconnected before completion: Your input exceeds the context window of this model.",
        "write failed: Disk quota exceeded",
        "400 Thinking budget exceeded max_tokens",
        "You have used over 95% of your weekly limit.",
        "The prompt has 500402 tokens.",
        "",
    ],
}


@pytest.mark.parametrize(("kind", "message"), [(kind, m) for kind in ERRORS for m in ERRORS[kind]])
def test_any_providers_error_is_told_by_its_words(kind, message):
    failure = classify(message, WRITTEN)
    assert (failure.kind, failure.refusal is not None) == (kind, kind == "limit")


def test_users_wording_is_plain_text_in_any_case_and_makes_a_limit_with_its_reset():
    failure = classify("No more BEANS\n(today). Try again in 3 hours.", WRITTEN)

    assert with_own_wordings(failure, ["no more beans (today)"]).refusal.resets_at == WRITTEN + 10_800
    assert with_own_wordings(failure, ["No.*", " "]).refusal is None
