"""The real OpenCode as a source and as a target."""

import json

import pytest

from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import NO_COOLDOWN, TASK, assert_knows_the_work, legs, running, work_then_refuse


@pytest.fixture
def opencode(rehearsal):
    return rehearsal.models["opencode"]


def run(rehearsal, chain, *args):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args)


def test_long_wait_moves_the_work_and_the_database_gives_the_gauge(rehearsal, opencode):
    todos = Call("todowrite", {"todos": [{"content": "Round it", "status": "pending", "priority": "low"}]})
    opencode.script(todos, *work_then_refuse())
    rehearsal.models["codex"].script(Say("VAT is added."))

    result = run(rehearsal, "opencode,codex", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert_knows_the_work(rehearsal.models["codex"].wait_for_request(1))
    assert "Round it" in rehearsal.models["codex"].wait_for_request(1).text
    assert not running(rehearsal, "opencode")
    gauge = json.loads(rehearsal.changeover("gauge", "--from", "opencode", "--json").stdout)
    assert (gauge["fill"], gauge["floor"], gauge["compacts_at"]) == (1020, 1020, 120_000)


def test_short_wait_is_sat_out_and_the_memory_is_in_the_first_request(rehearsal, opencode):
    (rehearsal.project / "MEMORY.md").write_text("Prices are in pence.\n", encoding="utf-8")
    opencode.script(Fail("rate_limit"), Fail("overloaded"), Say("VAT is added."))

    result = run(rehearsal, "opencode,codex", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert not rehearsal.models["codex"].requests()
    assert "Prices are in pence." in opencode.wait_for_request(1).text


def test_subagents_long_wait_with_nowhere_to_go_exits_75(rehearsal, opencode):
    opencode.script(Call("task", {"description": "Look", "prompt": "Look.", "subagent_type": "explore"}))
    opencode.script(Fail("usage_limit"), kind="subagent")

    assert run(rehearsal, "opencode", TASK).returncode == 75
    assert not running(rehearsal, "opencode")


def test_read_only_work_arrives_in_the_first_request_and_changes_nothing(rehearsal, opencode):
    rehearsal.models["codex"].script(Fail("usage_limit"))
    opencode.script(Write("vat.py", "RATE = 20\n"), Run("touch made"), Say("I could only look."))
    rehearsal.env["OPENCODE_PERMISSION"] = '{"edit": "allow"}'

    result = run(rehearsal, "codex,opencode", "--permissions", "read-only", f"{TASK} See @cart.py")

    assert (result.returncode, result.stdout) == (0, "I could only look.\n"), result.stderr
    assert TASK in opencode.wait_for_request(1).text
    assert "global TOTAL" not in opencode.wait_for_request(1).text
    assert not rehearsal.run("git", "status", "--porcelain").stdout


def test_in_a_terminal_the_work_arrives_leaves_and_comes_back(rehearsal, terminal, opencode):
    rehearsal.write_config(NO_COOLDOWN)
    codex = rehearsal.models["codex"]
    codex.script(*work_then_refuse())
    opencode.script(Say("The rate table is in."), Fail("usage_limit"))
    rehearsal.models["claude"].script(Write("round.py", "UP = 1\n"), Say("Rounding is in."))

    terminal.run("changeover", "run", "--chain", "codex,opencode,claude", TASK)
    assert_knows_the_work(opencode.wait_for_request(1))
    terminal.wait_for("The rate table is in.")
    terminal.submit("Now round it.")
    terminal.wait_for("Rounding is in.")
    told = rehearsal.models["claude"].wait_for_request(1).text
    assert [told.count(text) for text in (TASK, "Now round it.", "Handoff of a coding task")] == [1, 1, 1]

    opencode.script(Say("Back again."))
    assert rehearsal.changeover("switch", "opencode", "--force").returncode == 0
    terminal.wait_for("Back again.")
    for fact in ("The rate table is in.", "round.py", "Rounding is in."):
        assert fact in opencode.wait_for_request(3).text
    assert legs(rehearsal)[1]["session"] == legs(rehearsal)[3]["session"]


def test_first_prompt_opens_the_full_interface_with_a_working_keyboard(terminal, opencode):
    opencode.script(Say("VAT is in."), Say("Rounding is in."))

    terminal.run("changeover", "run", "--chain", "opencode", TASK)
    terminal.wait_for("VAT is in.")
    terminal.submit("Now round it.")

    assert "Now round it." in opencode.wait_for_request(2).text


@pytest.fixture
def left_session(rehearsal, opencode):
    (rehearsal.project / "api").mkdir()
    opencode.script(Say("VAT is in."), Say("Back again."))
    run(rehearsal, "opencode", TASK)
    rehearsal.changeover("pickup", "--headless", "--to", "codex")


def test_headless_return_from_another_folder_ends(rehearsal, left_session):
    result = rehearsal.changeover("pickup", "--headless", "--to", "opencode", cwd=rehearsal.project / "api")

    assert (result.returncode, result.stdout) == (0, "Back again.\n"), result.stderr


def test_return_from_another_folder_shows_the_reply(terminal, left_session):
    terminal.run("sh", "-c", "cd api && changeover pickup --to opencode")

    assert terminal.wait_for("Back again.")
