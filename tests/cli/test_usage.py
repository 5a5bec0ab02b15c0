import json
import time
from datetime import UTC, datetime

import pytest

from changeover.agents.engine import cli_queries
from changeover.cli.usage import usage
from changeover.core.limits import Refusal
from changeover.demo.script import Limit, Say
from tests.support.desk import Rollout
from tests.support.hooks import ClaudeSession
from tests.support.story import wait_for_reading

pytestmark = pytest.mark.slow

UNKNOWN = {"windows": [], "exhausted": False, "exhausted_until": None, "observed_at": None, "source": None}


def claude_answering(used_percent):
    """The answer to `get_usage`, in the shape that Claude Code 2.1.358 gives it."""
    resets_at = datetime.fromtimestamp(int(time.time()) + 3600, UTC).isoformat()
    limits = {
        "five_hour": {"utilization": used_percent, "resets_at": resets_at},
        "seven_day": {"utilization": 12, "resets_at": resets_at},
        "seven_day_opus": None,
        "extra_usage": {"is_enabled": False, "utilization": None},
    }
    response = {"subtype": "success", "request_id": "1", "response": {"rate_limits": limits}}
    line = json.dumps({"type": "control_response", "response": response})
    return f"assert 'get_usage' in input(); print({line!r})"


def percents(entry):
    return {window["name"]: window["used_percent"] for window in entry["windows"]}


def test_with_no_config_the_agents_in_use_are_shown(desk):
    assert desk.json("usage") == {}
    desk.install("claude")
    assert desk.json("usage") == {"claude": UNKNOWN}
    rollout = Rollout().reply(1000, used_percent=42)
    entry = desk.json("usage")["codex"]
    assert entry["windows"] == [{"name": "five_hour", "used_percent": 42, "resets_at": rollout.resets_at}]
    assert entry["source"] == "transcript"


def test_configured_models_are_keyed_by_name_without_the_disabled(desk):
    desk.configure(models={"primary": "opus", "secondary": {"name": "codex", "enabled": False}})
    assert desk.json("usage") == {"opus": UNKNOWN}
    assert desk.json("usage", "--from", "codex") == {"codex": UNKNOWN}


def test_expired_window_is_left_out_and_a_refusal_exhausts(desk):
    desk.record("claude", 100, age=600, resets_in=-60)
    desk.record("codex", 1, refusal=Refusal(at=time.time(), resets_at=time.time() + 600))
    report = desk.json("usage")
    assert (report["claude"]["windows"], report["claude"]["exhausted"]) == ([], False)
    assert report["codex"]["exhausted"] is True


def test_cli_is_asked_once_and_again_on_refresh(desk):
    desk.install("claude", claude_answering(37))
    for _ in range(2):
        entry = desk.json("usage")["claude"]
        assert (percents(entry), entry["source"]) == ({"five_hour": 37, "weekly": 12}, "cli")
    assert desk.starts("claude") == 1
    desk.json("usage", "--refresh")
    assert desk.starts("claude") == 2


@pytest.mark.parametrize(("used", "age", "starts"), [(40, 800, 0), (40, 1000, 1), (80, 10, 0), (80, 70, 1)])
def test_reading_near_the_limit_goes_stale_sooner(desk, used, age, starts):
    desk.install("claude", claude_answering(85))
    desk.record("claude", used, age=age)
    assert percents(desk.json("usage")["claude"])["five_hour"] == (85 if starts else used)
    assert desk.starts("claude") == starts


def test_models_on_one_account_ask_once(desk):
    desk.install("claude", claude_answering(37))
    desk.configure(models={"primary": "opus", "secondary": "sonnet"})
    assert [percents(entry)["five_hour"] for entry in desk.json("usage", "--refresh").values()] == [37, 37]
    assert desk.starts("claude") == 1


def test_usage_check_none_never_starts_the_cli(desk):
    desk.install("claude", claude_answering(37))
    desk.configure(models={"primary": {"name": "claude", "usage_check": "none"}})
    assert desk.json("usage", "--refresh") == {"claude": UNKNOWN}
    assert desk.starts("claude") == 0


@pytest.mark.parametrize("source", ["raise SystemExit(1)", "print('429')", "import time; time.sleep(600)"])
def test_cli_that_fails_or_hangs_keeps_the_last_reading_marked_stale(desk, monkeypatch, capsys, source):
    monkeypatch.setattr(cli_queries, "TIMEOUT_SECONDS", 2)
    desk.install("claude", source)
    desk.record("claude", 40, age=2000)
    usage.call(["--refresh"])
    printed = capsys.readouterr()
    assert "gave no figures" in printed.err
    assert "40%" in printed.out
    assert "stale" in printed.out
    assert desk.json("usage")["claude"]["exhausted"] is False
    assert desk.starts("claude") == 1


def test_set_goes_to_the_working_model_and_outranks_its_transcript(desk):
    desk.configure(models={"primary": "claude", "secondary": "codex"})
    assert list(desk.json("usage", "--set", "96%")) == ["claude"]
    rollout = Rollout().reply(1000, used_percent=100)
    rollout.refuse()
    desk.text("usage", "--set", 10)
    entry = desk.json("usage")["codex"]
    assert entry["windows"] == [{"name": "five_hour", "used_percent": 10, "resets_at": rollout.resets_at}]
    assert (entry["exhausted"], entry["source"]) == (False, "manual")


@pytest.mark.parametrize(
    ("weekly", "given", "left"), [(60, 96, 60), (60, 0, 60), (100, 96, 100), (100, 0, None)]
)
def test_set_keeps_the_weekly_window_unless_it_clears_a_spent_model(desk, weekly, given, left):
    limits = {"seven_day": {"used_percentage": weekly, "resets_at": time.time() + 90_000}}
    ClaudeSession().status_line(rate_limits=limits)
    entry = desk.json("usage", "--from", "claude", "--set", given)["claude"]
    assert (percents(entry)["five_hour"], percents(entry).get("weekly")) == (given, left)
    assert entry["exhausted"] is (left == 100)


def test_codex_is_asked_once_its_rollout_shows_only_another_bucket(desk):
    answer = {"id": 2, "result": {"rateLimits": {"primary": {"usedPercent": 97, "windowDurationMins": 300}}}}
    desk.install("codex", f"input(); print({json.dumps(answer)!r})")
    rollout = Rollout().reply(1000, used_percent=30)
    assert percents(desk.json("usage")["codex"]) == {"five_hour": 30}
    rollout.reply(2000, used_percent=3, bucket="codex_other")
    for _ in range(2):
        assert percents(desk.json("usage")["codex"]) == {"five_hour": 97}
    assert desk.starts("codex") == 1


@pytest.mark.parametrize("given", ["101", "-1", "nan", "lots", ""])
def test_set_takes_only_a_percentage(desk, given):
    result = desk.call("usage", "--from", "claude", "--set", given)
    assert result.returncode == 2
    assert "0 to 100" in result.stderr


def test_a_run_asks_codex_for_the_limit_that_another_bucket_hides(rehearsal, chatgpt, terminal):
    other = {"x-codex-other-primary-used-percent": "3", "x-codex-other-primary-window-minutes": "300"}
    rehearsal.models["codex"].script(Say("VAT is added.", limits={"five_hour": Limit(96)}, headers=other))

    terminal.run("changeover", "run", "--chain", "codex,claude", "Add VAT.")

    wait_for_reading(rehearsal, 96)
    assert json.loads(rehearsal.changeover("usage", "--json").stdout)["codex"]["source"] == "cli"


def test_real_clis_that_cannot_say_leave_usage_unknown(rehearsal):
    report = json.loads(rehearsal.changeover("usage", "--json").stdout)
    assert report["claude"] == report["codex"] == UNKNOWN
    assert rehearsal.models["claude"].requests() == []
