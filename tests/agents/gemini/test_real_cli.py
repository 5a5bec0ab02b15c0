"""The real Gemini CLI as a source and as a target."""

import json
import time

import pytest

from changeover.demo.script import Call, Fail, Limit, Run, Say, Write
from tests.support.story import (
    NO_COOLDOWN,
    TASK,
    assert_knows_the_work,
    legs,
    running,
    state_folder,
    work_then_refuse,
)
from tests.support.waiting import wait_until

AWKWARD_PROMPT = "Keep <b>a & b</b> as in @secret.txt, " + "and so on " * 10 + "to the end."


def run(rehearsal, chain, *args, **options):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args, **options)


def change_settings(rehearsal, **settings):
    path = rehearsal.root / ".gemini" / "settings.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | settings), encoding="utf-8")


def test_headless_handoff_arrives_unchanged_and_only_the_last_words_are_printed(rehearsal):
    (rehearsal.project / "secret.txt").write_text("never inlined", encoding="utf-8")
    rehearsal.run("git", "add", "secret.txt")
    rehearsal.run("git", "commit", "-m", "Add a file")
    task = f"{TASK} {AWKWARD_PROMPT}{' More.' * 400}"
    rehearsal.models["codex"].script(*work_then_refuse())
    rehearsal.models["gemini"].script(Run("true", text="Looking."), Say("VAT is added."))

    result = run(rehearsal, "codex,gemini", task)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    first = rehearsal.models["gemini"].wait_for_request(1)
    assert_knows_the_work(first)
    assert task in first.text.replace("\n", "")  # the handoff breaks a line of 2,000 characters
    assert "never inlined" not in first.text
    assert not list(rehearsal.root.glob(".gemini/tmp/*/handoff*"))


@pytest.mark.parametrize("installed", [False, True])
def test_memory_comes_with_a_handoff_once_with_or_without_hooks(rehearsal, installed):
    (rehearsal.project / "AGENTS.md").write_text("Prices are in pence.\n", encoding="utf-8")
    rehearsal.run("git", "add", "AGENTS.md")
    rehearsal.run("git", "commit", "-m", "Add a file")
    if installed:
        rehearsal.changeover("init", "--yes")
    rehearsal.models["codex"].script(Fail("usage_limit"))

    run(rehearsal, "codex,gemini", "Say hello.")

    assert rehearsal.models["gemini"].wait_for_request(1).text.count("Prices are in pence.") == 1


def test_limit_on_pro_leaves_flash_usable(rehearsal):
    models = {family: {"cli": "gemini", "model": f"gemini-2.5-{family}"} for family in ("pro", "flash")}
    rehearsal.write_config({"models": models})
    gemini = rehearsal.models["gemini"]
    gemini.script(*work_then_refuse(), Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert "flash" in gemini.wait_for_request(4).path
    assert_knows_the_work(gemini.wait_for_request(4))
    usage = json.loads(rehearsal.changeover("usage", "--json").stdout)
    assert (usage["pro"]["exhausted"], usage["flash"]["exhausted"]) == (True, False)


def test_headless_wait_resumes_the_session_and_a_passing_429_is_no_limit(rehearsal):
    gemini = rehearsal.models["gemini"]
    gemini.script(Fail("rate_limit"), *work_then_refuse(resets_in=3), Say("Done after the reset."))

    result = run(rehearsal, "gemini", "--wait", TASK)

    assert (result.returncode, result.stdout) == (0, "Done after the reset.\n"), result.stderr
    assert [leg["session"] for leg in legs(rehearsal)] == [legs(rehearsal)[0]["session"]] * 2
    assert "functionResponse" in json.dumps(gemini.wait_for_request(5).body["contents"])


def test_own_telemetry_is_left_alone_and_a_refused_first_prompt_still_moves(rehearsal):
    theirs = rehearsal.root / "theirs.json"
    change_settings(rehearsal, telemetry={"enabled": True, "target": "local", "outfile": str(theirs)})
    rehearsal.models["gemini"].script(Fail("usage_limit"))

    result = run(rehearsal, "gemini,codex", TASK)

    assert result.returncode == 0, result.stderr
    assert rehearsal.models["codex"].wait_for_request(1).text.count(TASK) == 1
    assert b"gemini_cli.api_error" in theirs.read_bytes()


def test_headless_read_only_neither_approves_its_own_plan_nor_runs_allowed_commands(rehearsal):
    gemini = rehearsal.models["gemini"]
    plan = Call("write_file", {"file_path": "plan.md", "content": "1. Add VAT"})
    leave = Call("exit_plan_mode", {"plan_filename": "plan.md"})
    gemini.script(plan, leave, Write("vat.py", "RATE = 20\n"), Run("touch made"), Say("Planned."))

    result = run(rehearsal, "gemini", "--permissions", "read-only", TASK)

    assert result.returncode == 0, result.stderr
    assert len(gemini.requests()) == 5
    assert not rehearsal.run("git", "status", "--porcelain").stdout
    assert legs(rehearsal)[0]["read_only"]


@pytest.mark.parametrize("has_hooks", [True, False])
def test_open_limit_dialog_moves_the_work_and_the_reset_brings_it_back(rehearsal, terminal, has_hooks):
    if has_hooks:
        assert rehearsal.changeover("init", "--yes").returncode == 0
    rehearsal.write_config(NO_COOLDOWN)
    gemini, claude = rehearsal.models["gemini"], rehearsal.models["claude"]
    gemini.script(Fail("rate_limit"), *work_then_refuse(resets_in=5), Say("Back again."))
    claude.script(Write("rates.py", "UK = 20\n"), Say("The rate table is in."))

    terminal.run("changeover", "run", "--chain", "gemini,claude", TASK)
    assert_knows_the_work(claude.wait_for_request(1))
    (telemetry,) = state_folder(rehearsal).rglob("telemetry.json")
    assert telemetry.stat().st_mode & 0o077 == 0
    assert TASK.encode() not in telemetry.read_bytes()
    terminal.wait_for("The rate table is in.")
    wait_until(lambda: time.time() > gemini.refused_at + 6, "the reset")
    terminal.submit(AWKWARD_PROMPT)
    terminal.wait_for("Back again.")

    for fact in (AWKWARD_PROMPT, "rates.py", "The rate table is in.", TASK):
        assert fact in gemini.wait_for_request(5).text
    if has_hooks:
        assert "ZeroDivisionError" in gemini.wait_for_request(5).text
        assert legs(rehearsal)[0]["session"] == legs(rehearsal)[2]["session"]
        assert "functionResponse" in json.dumps(gemini.wait_for_request(5).body["contents"])
    handoff = rehearsal.changeover("handoff", "--from", "gemini", "--print").stdout
    assert (handoff.count(TASK), handoff.count(AWKWARD_PROMPT)) == (1, 1)


def test_untrusted_folder_gets_the_handoff_and_is_not_trusted_by_us(rehearsal, terminal):
    trust = rehearsal.root / ".gemini" / "trustedFolders.json"
    trust.write_text("{}", encoding="utf-8")
    gemini = rehearsal.models["gemini"]
    rehearsal.models["claude"].script(*work_then_refuse())
    gemini.script(Say("VAT is added."))

    terminal.run("changeover", "run", "--chain", "claude,gemini", TASK)
    assert_knows_the_work(gemini.wait_for_request(1))
    terminal.wait_for("VAT is added.")
    terminal.wait_for("Do you trust the files")
    assert trust.read_text(encoding="utf-8") == "{}"

    terminal.press("Enter")  # the user trusts it, and the CLI restarts
    assert_knows_the_work(gemini.wait_for_request(2))


def test_installed_hooks_hold_a_prompt_for_the_return(rehearsal, terminal):
    rehearsal.write_config(NO_COOLDOWN)
    assert rehearsal.changeover("init", "--yes").returncode == 0
    gemini, claude = rehearsal.models["gemini"], rehearsal.models["claude"]
    claude.script(Fail("usage_limit", limits={"five_hour": Limit(100, resets_in=8)}), Say("Back again."))
    gemini.script(Say("VAT is added."))

    terminal.run("changeover", "run", "--chain", "claude,gemini", TASK)
    terminal.wait_for("VAT is added.")
    wait_until(lambda: time.time() > claude.refused_at + 9, "the reset")
    terminal.type("Now the <reduced> rate.")
    terminal.wait_for("Now the <reduced> rate.")
    time.sleep(0.2)  # an Enter that follows at once is taken for part of a paste
    terminal.press("Enter")

    returned = claude.wait_for_request(2, timeout=30)
    assert "Now the <reduced> rate." in returned.text
    assert "VAT is added." in returned.text
    assert len(gemini.requests()) == 1


def test_a_switch_cuts_the_running_command_off_and_leaves_the_request_open(rehearsal, terminal):
    rehearsal.models["gemini"].script(Run("sleep 300"))
    terminal.run("changeover", "run", "--chain", "gemini,codex", TASK)
    wait_until(lambda: running(rehearsal, "sleep") and legs(rehearsal)[0]["session"], "the command")

    rehearsal.changeover("switch", "--force")

    handoff = rehearsal.models["codex"].wait_for_request(1).text
    assert "$ sleep 300  [CUT OFF" in handoff
    assert "(finished)" not in handoff


def test_a_session_is_resumed_in_the_folder_where_it_began(rehearsal):
    (rehearsal.project / "api").mkdir()
    run(rehearsal, "gemini", TASK)
    rehearsal.changeover("pickup", "--headless", "--to", "codex")

    result = rehearsal.changeover("pickup", "--headless", "--to", "gemini", cwd=rehearsal.project / "api")

    assert result.returncode == 0, result.stderr
    assert legs(rehearsal)[0]["session"] == legs(rehearsal)[-1]["session"]
    assert "You worked on it earlier" in rehearsal.models["gemini"].requests()[-1].text
