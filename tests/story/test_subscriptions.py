"""Limits as a subscriber meets them."""

import json
import time

import pytest

from changeover.agents.claude import AGENT as CLAUDE
from changeover.agents.engine import cli_queries
from changeover.core.models import Model
from changeover.demo.script import Fail, Limit, Run, Say
from tests.support.story import TASK, state_folder
from tests.support.subscriptions import allow_grace

WRAP_UP = "Stopping here. The invoices remain."


def run(rehearsal, chain, prompt=TASK):
    return rehearsal.changeover("run", "--headless", "--chain", chain, prompt)


def usage(rehearsal, name):
    entry = json.loads(rehearsal.changeover("usage", "--from", name, "--refresh", "--json").stdout)[name]
    return {window["name"]: window["used_percent"] for window in entry["windows"]}, entry["exhausted"]


@pytest.mark.parametrize("headless", [True, False])
def test_a_turn_that_claude_winds_down_finishes_its_wrap_up_and_then_moves(rehearsal, new_terminal, headless):
    grace, full = allow_grace(rehearsal), {"five_hour": Limit(100)}
    rehearsal.models["claude"].script(
        # Only a headless run is told of the allowance before Claude Code has written its note.
        Run("sleep 1", limits=full if headless else {"five_hour": Limit(99)}, headers=grace),
        Run("sleep 1", limits=full, headers=grace),
        Say(WRAP_UP, headers=grace),
    )
    rehearsal.models["codex"].script(Say("VAT is added."))

    if headless:
        assert run(rehearsal, "claude,codex").stdout == "VAT is added.\n"
    else:
        new_terminal().run("changeover", "run", "--chain", "claude,codex", TASK)

    assert WRAP_UP in rehearsal.models["codex"].wait_for_request(1).text
    handoff = max(state_folder(rehearsal).rglob("handoff.json"))
    assert json.loads(handoff.read_bytes())["open_requests"] == [TASK]


def test_with_nowhere_to_go_the_wrap_up_is_printed_and_the_status_says_that_quota_ran_out(rehearsal):
    grace = allow_grace(rehearsal)
    rehearsal.models["claude"].script(
        Run("true", limits={"five_hour": Limit(100)}, headers=grace), Say(WRAP_UP, headers=grace)
    )
    result = run(rehearsal, "claude")
    assert (result.returncode, result.stdout) == (75, f"{WRAP_UP}\n")


def test_a_turn_that_finishes_within_the_grace_allowance_moves_nothing(rehearsal):
    last = Say("Done.", limits={"five_hour": Limit(100)}, headers=allow_grace(rehearsal))
    rehearsal.models["claude"].script(Run("true"), last)
    assert run(rehearsal, "claude,codex").stdout == "Done.\n"
    assert not rehearsal.models["codex"].requests()


def test_a_prompt_for_codexs_reserve_model_goes_to_the_next_model(rehearsal, chatgpt, terminal):
    chatgpt.drop_to_reserve()
    terminal.run("changeover", "run", "--chain", "codex,claude")
    terminal.wait_for("default · ~/shop")

    terminal.submit(TASK)

    assert TASK in rehearsal.models["claude"].wait_for_request(1).text
    assert not chatgpt.model.requests()


def test_codex_shows_a_models_own_limit_and_is_never_asked_to_refresh_its_login(rehearsal, chatgpt):
    chatgpt.model.set_limits({"five_hour": Limit(61)})
    chatgpt.add_bucket("GPT-Spark", 100)
    spark = {"name": "spark", "cli": "codex", "model": "gpt-spark"}
    rehearsal.write_config({"models": {"primary": spark, "secondary": "codex"}})
    figures = {"five_hour": 61, "weekly_gpt-spark": 100}
    assert [usage(rehearsal, name) for name in ("spark", "codex")] == [(figures, True), (figures, False)]

    chatgpt.log_in(expires_at=int(time.time()) - 60)
    login = chatgpt.login_file.read_bytes()
    usage(rehearsal, "codex")
    assert (chatgpt.refreshes, chatgpt.login_file.read_bytes(), chatgpt.model.requests()) == ([], login, [])

    rehearsal.run("codex", "exec", "Hello.")
    assert chatgpt.refreshes == ["first"]


def test_a_run_starts_on_credits_only_as_a_last_resort_and_sees_an_early_reset(rehearsal, chatgpt):
    rehearsal.write_config({"usage_cache": {"near_limit_ttl_ms": 0}})
    chatgpt.model.script(Fail("usage_limit"), Say("Codex here."))
    rehearsal.models["claude"].script(Fail("usage_limit"))
    assert run(rehearsal, "codex").returncode == 75

    chatgpt.usage["credits"] = {"has_credits": True, "unlimited": False, "balance": "500"}
    assert run(rehearsal, "claude,codex").returncode == 75  # The switch does not move onto them.
    paid = run(rehearsal, "claude,codex")
    assert (paid.stdout, "credits" in paid.stderr) == ("Codex here.\n", True)

    del chatgpt.usage["credits"]
    chatgpt.model.set_limits({"five_hour": Limit(0), "weekly": Limit(70)})
    after_reset = run(rehearsal, "codex,claude")
    assert (after_reset.stdout, "credits" in after_reset.stderr) == ("Codex here.\n", False)


def test_claude_is_left_to_finish_a_slow_refresh_and_shows_a_models_own_limit(
    rehearsal, claude_plan, clis, monkeypatch
):
    monkeypatch.setattr(cli_queries, "TIMEOUT_SECONDS", 4)
    monkeypatch.setattr(cli_queries, "_EXIT_PATIENCE_SECONDS", 0)
    claude_plan.log_in(expires_at=int(time.time()) - 60)
    claude_plan.refresh_seconds = 5
    env = rehearsal.env | {"CLAUDE_CONFIG_DIR": str(claude_plan.login_file.parent)}

    CLAUDE.launcher.ask_usage(Model(name="claude", agent="claude", account="a"), str(clis / "claude"), env)

    assert claude_plan.refreshes == ["first"]
    assert json.loads(claude_plan.login_file.read_bytes())["claudeAiOauth"]["refreshToken"] == "second"

    resets_at = "2099-01-01T00:00:00+00:00"
    own = {"kind": "weekly_scoped", "group": "weekly", "percent": 100, "resets_at": resets_at}
    claude_plan.usage = {
        "five_hour": {"utilization": 10, "resets_at": resets_at},
        "limits": [own | {"scope": {"model": {"id": None, "display_name": "Fable"}}}],
    }
    assert usage(rehearsal, "fable") == ({"five_hour": 10, "weekly_fable": 100}, True)
    assert usage(rehearsal, "sonnet") == ({"five_hour": 10}, False)


@pytest.mark.parametrize(
    ("agent", "arguments", "compacts_at"),
    [
        ("claude", ["--autocompact", "100k"], 67_000),
        ("codex", ["-c", "model_auto_compact_token_limit=67000"], 67_000),
    ],
)
def test_the_gauge_is_red_before_the_compaction_that_an_argument_sets(
    rehearsal, agent, arguments, compacts_at
):
    rehearsal.models[agent].script(Run("true", input_tokens=10_000), Say("Done.", input_tokens=58_000))
    rehearsal.changeover("run", "--headless", "--chain", agent, TASK, "--", *arguments)
    gauge = json.loads(rehearsal.changeover("gauge", "--json").stdout)
    assert (gauge["compacts_at"], gauge["band"]) == (compacts_at, "RED")
