import os
import subprocess
import sys
import time

import pytest

from tests.support.hooks import ClaudeSession

PLAIN = {"NO_COLOR": "1"}


def context(fill, size, percent):
    usage = {"input_tokens": fill}
    return {"context_window_size": size, "current_usage": usage, "used_percentage": percent}


@pytest.fixture
def session():
    session = ClaudeSession()
    session.reply(20_000, 148_000)
    return session


def test_shows_the_band_the_working_set_and_each_window(session):
    resets_at = int(time.time()) + 3600
    line = session.status_line(83, resets_at=resets_at)
    reset = time.strftime("%H:%M", time.localtime(resets_at))
    assert line.startswith(f"🟠 128K working set · 40% to compaction · \x1b[33m5h 83% ↻ {reset} (runs out ")


def test_no_color_names_the_band_and_sends_no_escapes(session):
    line = session.status_line(99, env=PLAIN)
    assert "ORANGE" in line
    assert "\x1b" not in line


@pytest.mark.parametrize("columns", [24, 40, 60, 80])
def test_fits_a_narrow_terminal(session, columns):
    line = session.status_line(83, env=PLAIN | {"COLUMNS": str(columns)})
    assert len(line) < columns
    assert "128K" in line
    assert "83%" in line


def test_unknown_is_never_zero():
    line = ClaudeSession().status_line(context_window={"current_usage": None, "used_percentage": None})
    assert line == "⚪ context unknown"


@pytest.mark.parametrize(
    ("model", "window", "shown"),
    [
        ("claude-opus-5-6", context(180_000, 1_000_000, 45), "49% to"),
        ("claude-opus-4-6[1m]", context(150_000, 1_000_000, 15), "16% to"),
        ("claude-opus-4-6", context(150_000, 200_000, 75), "90% to"),
        ("claude-opus-4-6", context(290_000, 200_000, 100), "30% to"),
    ],
)
def test_nearness_is_measured_against_where_the_agent_compacts(session, model, window, shown):
    assert shown in session.status_line(model={"id": model}, context_window=window)


def test_the_window_can_be_overridden(session):
    assert "50% to" in session.status_line(env={"CHANGEOVER_WINDOW": "329k"})


def test_an_error_record_does_not_empty_the_gauge(session):
    session.error("API Error: Rate limit reached")
    assert session.status_line().startswith("🟠 128K")


def test_a_compaction_does(session):
    session.add(type="system", subtype="compact_boundary", compactMetadata={"postTokens": 3000})
    assert session.status_line(context_window=context(0, 1_000_000, 0)).startswith("🟢 <1K working set")


def test_an_advisor_is_not_counted_twice(session):
    steps = [{"type": kind, "input_tokens": 60_000} for kind in ("message", "advisor_message", "message")]
    session.reply(120_000, iterations=steps)
    assert session.status_line().startswith("🟡 40K")


def test_an_idle_session_shows_what_the_account_has_used(session):
    ClaudeSession("two").status_line(92)
    assert "5h 92%" in session.status_line(5)


def test_accounts_are_kept_apart(session, tmp_path):
    session.status_line(92, env={"CLAUDE_CONFIG_DIR": str(tmp_path)})
    assert "5h" not in session.status_line()


def test_a_refusal_outranks_the_meter(session):
    session.error("Limit.", apiError="usage_limit_reached", quotaLimits={"resetsAt": time.time() + 600})
    assert "refused" in session.status_line(1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("env", [{}, {"CHANGEOVER_DISABLE": "1"}])
def test_the_users_own_line_gets_the_payload_and_still_shows(session, env):
    lines = session.status_line(None, "--also", "grep -c session_id", env=env).splitlines()
    assert lines[-1] == "1"
    assert len(lines) == (1 if env else 2)


def test_a_guessed_retry_is_not_shown_as_a_reset(desk, session):
    session.error("Your credit balance is too low.")
    shown = [session.status_line(), desk.text("usage", "--from", "claude")]
    assert all("next try" in text and "↻" not in text and "until" not in text for text in shown)


def test_a_models_own_limit_is_shown_and_binds_only_a_session_that_uses_it(session):
    limits = {"seven_day_fable": {"used_percentage": 100, "resets_at": time.time() + 9000}}
    session.error("You've hit your Fable limit", apiError="usage_limit_reached")
    assert "spent" in session.status_line(rate_limits=limits, model={"id": "claude-fable-5"})
    line = session.status_line(rate_limits=limits, model={"id": "claude-sonnet-5"})
    assert ("week fable 100%" in line, "spent" in line or "refused" in line) == (True, False)
    assert "limit" not in str(session.hook("UserPromptSubmit", prompt="Go on."))


def test_the_advice_comes_before_the_compaction_that_a_settings_file_sets():
    session = ClaudeSession()
    (session.path.parents[2] / "settings.json").write_text('{"autoCompactWindow": 100000}', "utf-8")
    session.reply(20_000, 60_000)
    for _ in range(2):  # The second call takes the fast path.
        assert "RED" in session.hook("UserPromptSubmit", prompt="Go on.")["additionalContext"]
    assert {session.status_line()[0] for _ in range(2)} == {"🔴"}


@pytest.mark.posix
def test_the_users_own_line_ends_when_ours_is_killed():
    argv = [
        sys.executable,
        "-m",
        "changeover",
        "statusline",
        "claude",
        "--also",
        "echo began; sleep 600; true",
    ]
    env = os.environ | {"CHANGEOVER_DISABLE": "1"}
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env) as ours:
        assert ours.stdout.readline() == b"began\n"
        ours.kill()
        # The output closes only when every process that has it is gone.
        assert ours.communicate(timeout=30)[0] == b""


def test_a_refusal_and_its_window_show_their_reset_once(session):
    resets_at = int(time.time()) + 3600
    session.error("You've hit your limit", apiError="usage_limit_reached")
    line = session.status_line(100, resets_at=resets_at)
    assert ("spent ↻" in line, "5h 100%" in line, line.count("↻")) == (True, True, 1)
