"""The real Grok Build as a source and as a target."""

import json
import os

import pytest

from changeover.demo.script import Fail, Run, Say, Write
from tests.support.story import (
    NO_COOLDOWN,
    TASK,
    assert_knows_the_work,
    legs,
    running,
    state_folder,
    transcript,
    work_then_refuse,
)
from tests.support.waiting import wait_until


def run(rehearsal, chain, *args):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args)


@pytest.mark.parametrize(("first", "second"), [("grok", "codex"), ("codex", "grok")])
def test_headless_refusal_moves_the_work(rehearsal, first, second):
    rehearsal.models[first].script(*work_then_refuse())
    rehearsal.models[second].script(Say("VAT is added."))

    result = run(rehearsal, f"{first},{second}", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(rehearsal.models[second].wait_for_request(1))


def test_a_login_failure_is_passed_on(rehearsal):
    rehearsal.models["grok"].script(Fail("auth"))

    result = run(rehearsal, "grok,codex", TASK)

    assert (result.returncode, result.stdout) == (1, "")
    assert "Incorrect API key" in result.stderr
    assert not rehearsal.models["codex"].requests()


@pytest.mark.parametrize(("permissions", "writes"), [("read-only", False), ("edit", True), ("full", True)])
def test_permissions_replace_the_users_own(rehearsal, permissions, writes):
    rehearsal.models["grok"].script(Write("vat.py", "RATE = 20\n"), Say("Done."))

    run(rehearsal, "grok", "--permissions", permissions, TASK)

    assert (rehearsal.project / "vat.py").exists() == writes
    assert legs(rehearsal)[0]["read_only"] != writes


def test_read_only_work_runs_no_command_that_claudes_settings_allow(rehearsal):
    rehearsal.models["grok"].script(Run("python3 -c \"open('made', 'w')\""), Say("I could only look."))

    result = run(rehearsal, "grok", "--permissions", "read-only", TASK)

    assert result.stdout == "I could only look.\n", result.stderr
    assert not (rehearsal.project / "made").exists()


def test_a_headless_turn_that_needed_approval_says_so(rehearsal):
    (rehearsal.root / ".claude" / "settings.json").unlink()
    rehearsal.models["grok"].script(Write("vat.py", "RATE = 20\n"))

    result = run(rehearsal, "grok", TASK, "--", "--permission-mode", "default")

    assert "--permissions" in result.stderr


def test_a_long_handoff_arrives_whole_and_expands_no_mention(rehearsal, terminal):
    rehearsal.write_config({"handoff_extraction": {"budget_tokens": 20_000}})
    (rehearsal.root / "private.txt").write_text("Not for the model.", encoding="utf-8")
    rules = [f"Rule {number}: keep the cart's {'très ' * 20}small." for number in range(250)]
    rules.append("One very long line " * 300 + "ends here.")
    rehearsal.models["codex"].script(Run("true"), Fail("usage_limit"))
    run(rehearsal, "codex", "\n".join([*rules, f"Ask @{rehearsal.root}/private.txt first."]))

    terminal.run("changeover", "pickup", "--to", "grok")

    request = rehearsal.models["grok"].wait_for_request(1)
    assert [rule for rule in [*rules[:-1], "ends here."] if rule not in request.text] == []
    assert "private.txt first." in request.text
    assert "Not for the model." not in request.text
    assert not any("Rule 1" in " ".join(command) for command in running(rehearsal, "grok"))


def test_without_hooks_a_refusal_moves_the_work_and_the_session_is_resumed_later(rehearsal, terminal):
    grok, codex = rehearsal.models["grok"], rehearsal.models["codex"]
    grok.script(*work_then_refuse(), Say("Back again."))
    codex.script(Write("rates.py", "UK = 20\n"), Say("The rate table is in."))

    terminal.run("changeover", "run", "--chain", "grok,codex", TASK)
    assert_knows_the_work(codex.wait_for_request(1))
    terminal.wait_for("The rate table is in.")
    assert not running(rehearsal, "grok")
    rehearsal.changeover("usage", "--from", "grok", "--set", "0")
    assert rehearsal.changeover("switch", "--back", "--force").returncode == 0

    assert "The rate table is in." in grok.wait_for_request(4).text
    terminal.wait_for("Back again.")
    assert legs(rehearsal)[0]["session"] == legs(rehearsal)[2]["session"]
    handoff = rehearsal.changeover("handoff", "--print").stdout
    assert handoff.count(TASK) == 1
    assert "It is attached" not in handoff


def test_without_hooks_a_new_session_is_followed(rehearsal, terminal):
    rehearsal.models["grok"].script(Say("First answer."), Fail("usage_limit"))
    terminal.run("changeover", "run", "--chain", "grok,codex", "An earlier task.")
    terminal.wait_for("First answer.")

    terminal.submit("/new")
    terminal.wait_until(lambda: "First answer." not in terminal.screen())
    terminal.submit(TASK)

    handoff = rehearsal.models["codex"].wait_for_request(1).text
    assert TASK in handoff
    assert "An earlier task." not in handoff


def test_a_switch_ends_the_command_that_was_running(rehearsal, terminal):
    rehearsal.models["grok"].script(Run("sleep 300"))
    terminal.run("changeover", "run", "--chain", "grok,codex", TASK)
    wait_until(lambda: running(rehearsal, "sleep") and b"sleep 300" in transcript(rehearsal), "the command")

    rehearsal.changeover("switch", "--force")

    assert "sleep 300" in rehearsal.models["codex"].wait_for_request(1).text
    assert not running(rehearsal, "sleep")


def reach_threshold(rehearsal, terminal):
    rehearsal.write_config(NO_COOLDOWN)
    rehearsal.models["grok"].script(Say("First answer."))
    terminal.run("changeover", "run", "--chain", "grok,codex", TASK)
    wait_until(lambda: b"turn_completed" in transcript(rehearsal), "the turn to end")
    assert rehearsal.changeover("usage", "--from", "grok", "--set", "96").returncode == 0
    os.utime(terminal.state("pane_tty"), (0, 0))  # as if the keyboard had long been quiet


def test_without_hooks_a_threshold_switches_between_turns(rehearsal, terminal):
    reach_threshold(rehearsal, terminal)

    assert "First answer." in rehearsal.models["codex"].wait_for_request(1).text


def test_with_init_a_threshold_waits_for_the_prompt_and_carries_it(rehearsal, terminal):
    assert rehearsal.changeover("init", "--yes").returncode == 0
    reach_threshold(rehearsal, terminal)
    terminal.wait_for("working")  # the status line

    with pytest.raises(TimeoutError):
        rehearsal.models["codex"].wait_for_request(1, timeout=5)
    terminal.submit("Now add the reduced rate.")

    assert "Now add the reduced rate." in rehearsal.models["codex"].wait_for_request(1).text
    assert len(rehearsal.models["grok"].requests()) == 1
    assert rehearsal.changeover("handoff", "--print").stdout.count("Now add the reduced rate.") == 1


def test_plan_mode_chosen_in_the_interface_stays_read_only(rehearsal, terminal):
    rehearsal.models["grok"].script(Say("First answer."), Fail("usage_limit"))
    terminal.run("changeover", "run", "--chain", "grok,codex", TASK)
    terminal.wait_for("First answer.")

    terminal.submit("/plan Think it over.")

    rehearsal.models["codex"].wait_for_request(1)
    assert [leg["read_only"] for leg in legs(rehearsal)] == [True, True]


def test_a_handoff_is_attached_in_a_terminal_from_a_path_with_a_space(rehearsal, terminal):
    rehearsal.env["CHANGEOVER_STATE_HOME"] = str(rehearsal.root / "my state")
    rehearsal.models["codex"].script(*work_then_refuse())

    terminal.run("changeover", "run", "--chain", "codex,grok", TASK)

    assert_knows_the_work(rehearsal.models["grok"].wait_for_request(1))


def test_a_headless_handoff_arrives_from_a_path_with_a_space(rehearsal):
    rehearsal.env["CHANGEOVER_STATE_HOME"] = str(rehearsal.root / "my state")
    rehearsal.models["codex"].script(*work_then_refuse())

    run(rehearsal, "codex,grok", f"{TASK} See @cart.py")

    request = rehearsal.models["grok"].wait_for_request(1)
    assert_knows_the_work(request)
    assert "global TOTAL" not in request.text


@pytest.mark.parametrize("installed", [False, True])
def test_a_run_puts_memory_in_the_first_request_and_only_there(rehearsal, installed):
    (rehearsal.project / "MEMORY.md").write_text("Prices are in pence.\n", encoding="utf-8")
    if installed:
        rehearsal.changeover("init", "--yes")
    rehearsal.models["grok"].script(Run("true"), Say("Done."))

    run(rehearsal, "grok", TASK, "--", "--rules", "Be brief.")

    for request in (rehearsal.models["grok"].wait_for_request(number) for number in (1, 2)):
        assert [request.text.count(words) for words in ("Prices are in pence.", "Be brief.")] == [1, 1]


def test_claudes_hooks_run_too_but_each_event_counts_once_and_as_groks(rehearsal):
    (rehearsal.project / "MEMORY.md").write_text("Prices are in pence.\n", encoding="utf-8")
    assert rehearsal.changeover("init", "--yes").returncode == 0
    grok = rehearsal.models["grok"]
    grok.script(Run("true"), Say("One.", input_tokens=60_000), Run("true", input_tokens=61_000), Say("Two."))

    rehearsal.run("grok", "-p", TASK)
    gauge = json.loads(rehearsal.changeover("gauge", "--json").stdout)
    rehearsal.run("grok", "--continue", "-p", "Go on.")

    assert (gauge["agent"], gauge["working"], gauge["band"]) == ("grok", 59_000, "YELLOW")
    [updates] = (rehearsal.root / ".grok" / "sessions").glob("*/*/updates.jsonl")
    lines = (json.loads(line)["params"]["update"] for line in updates.read_bytes().splitlines())
    stops = [line for line in lines if line.get("event_name") == "stop"]
    assert sorted(run["name"].split(":")[0] for run in stops[0]["runs"]) == [
        "global/changeover",
        "global/settings",
    ]
    told = grok.wait_for_request(4).text
    assert [told.count(words) for words in ("Prices are in pence.", "Your context is YELLOW")] == [1, 1]
    assert not [path for path in state_folder(rehearsal).rglob("claude*") if "backups" not in path.parts]
    [memo] = state_folder(rehearsal).glob("projects/*/*/grok*.json")
    assert len(json.loads(memo.read_bytes())["fills"]) == 2


def test_the_users_status_line_survives_init_and_uninstall(rehearsal, terminal):
    config = rehearsal.root / ".grok" / "config.toml"
    theirs = (
        config.read_text("utf-8") + '\n[ui.status_line]\ntype = "command"\ncommand = "echo my own line"\n'
    )
    config.write_text(theirs, encoding="utf-8")
    rehearsal.changeover("init", "--yes")

    terminal.run("grok", TASK)

    terminal.wait_for("my own line")
    terminal.wait_for("to compaction")
    assert rehearsal.changeover("uninstall").returncode == 0
    assert config.read_text("utf-8") == theirs
    assert not list((rehearsal.root / ".grok").glob("hooks/*"))


def test_a_compaction_sets_the_floor_again_and_its_summary_is_handed_on(rehearsal):
    steps = Run("true"), Run("true", input_tokens=450_000), Run("true", input_tokens=9000)
    rehearsal.models["grok"].script(*steps, Say("Done.", input_tokens=12_000))

    rehearsal.run("grok", "-p", TASK)

    gauge = json.loads(rehearsal.changeover("gauge", "--json").stdout)
    assert (gauge["fill"], gauge["floor"], gauge["compacts_at"]) == (12_020, 9020, 425_000)
    assert "The conversation so far." in rehearsal.changeover("handoff", "--print").stdout
