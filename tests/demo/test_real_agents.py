"""The real CLIs do what the scripts say."""

import pytest

from changeover.demo.script import Fail, Limit, Run, Say, Write

HEADLESS = {"claude": ["claude", "-p"], "codex": ["codex", "exec"]}
INTERACTIVE = {"claude": ["claude"], "codex": ["codex", "--no-daemon"]}
REFUSAL = {"claude": "hit your 5-hour limit", "codex": "hit your usage limit"}
TURN_ENDED = {"claude": "· done", "codex": "Worked for"}
WORK = (
    Run("echo answer-$((6 * 7)); command -v changeover", limits={"five_hour": Limit(60)}),
    Write("tax/vat.py", "RATE = 0.2\n"),
    Write("cart.py", "TOTAL = 1\n"),
)

pytestmark = pytest.mark.parametrize("agent", HEADLESS)


def assert_work_was_done(rehearsal, agent):
    after_command = rehearsal.models[agent].wait_for_request(2).text
    assert "answer-42" in after_command
    assert "bin/changeover" in after_command
    assert (rehearsal.project / "tax/vat.py").read_bytes() == b"RATE = 0.2\n"
    assert (rehearsal.project / "cart.py").read_bytes() == b"TOTAL = 1\n"


def test_headless_agent_works_and_is_refused(rehearsal, agent):
    model = rehearsal.models[agent]
    model.script(*WORK, Fail("usage_limit"))

    result = rehearsal.run(*HEADLESS[agent], 'Add "VAT".\nKeep é.')

    assert result.returncode == 1
    assert REFUSAL[agent] in result.stdout + result.stderr
    assert 'Add "VAT".\nKeep é.' in model.wait_for_request(1).text
    assert model.refused_at >= model.wait_for_request(4).arrived_at
    assert_work_was_done(rehearsal, agent)


def test_interactive_agent_works_and_is_refused_with_no_dialog(rehearsal, terminal, agent):
    model = rehearsal.models[agent]
    model.script(*WORK, Say("VAT is in."))

    terminal.run(*INTERACTIVE[agent], "Add VAT.")
    terminal.wait_for("VAT is in.")
    assert_work_was_done(rehearsal, agent)

    model.extend(Fail("usage_limit"))
    terminal.submit("Now round it;\nhalf up.")
    terminal.wait_for(REFUSAL[agent])
    assert "Now round it;\nhalf up." in model.wait_for_request(5).text


@pytest.mark.parametrize("error", ["rate_limit", "overloaded", "auth", "context_overflow"])
def test_other_errors_fail_the_turn_but_are_no_usage_limit(rehearsal, agent, error):
    model = rehearsal.models[agent]
    model.script(Fail(error))

    result = rehearsal.run(*HEADLESS[agent], "Add VAT.")

    assert result.returncode == 1
    assert REFUSAL[agent] not in result.stdout + result.stderr
    assert 1 <= len(model.requests()) <= 4


def test_second_account_has_its_own_model_and_sessions(rehearsal, agent):
    env = rehearsal.home.add_account(agent, "work")
    rehearsal.models["work"].script(Say("From the work account."))

    result = rehearsal.run(*HEADLESS[agent], "Who is this?", env=env)

    assert result.stdout.strip() == "From the work account."
    assert rehearsal.models[agent].requests() == []
    assert list((rehearsal.root / "accounts/work").rglob("*.jsonl"))


def test_compaction_is_told_apart_and_takes_no_step(rehearsal, terminal, agent):
    model = rehearsal.models[agent]
    model.script(Say("VAT is in."), Say("Unused."))
    terminal.run(*INTERACTIVE[agent], "Add VAT.")
    terminal.wait_for("VAT is in.")
    terminal.wait_for(TURN_ENDED[agent])

    terminal.submit("/compact")

    assert "Add VAT." in terminal.wait_until(lambda: model.requests("compact"))[0].text
    assert len(model.requests()) == 1
