"""What our hooks do inside the real agents."""

import json

import pytest

from changeover.demo.script import Fail, Limit, Run, Say, Write
from tests.support.story import TASK, both_ways, each_agent, wait_for_reading

NEAR = {"five_hour": Limit(96)}


@both_ways
def test_the_users_words_are_shown_again_after_a_compaction(rehearsal, terminal, first, second):
    """In the second leg the words came in a handoff, which no agent keeps through a compaction."""
    rehearsal.models[first].script(Run("true"), Fail("usage_limit"))
    model = rehearsal.models[second]
    model.script(Say("VAT is added."), Say("Tests are in."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")

    terminal.submit("/compact")
    model.wait_for_request(1, kind="compact")
    terminal.wait_for("ompacted")
    terminal.submit("Now the tests.")

    request = model.wait_for_request(2).text
    assert TASK in request
    assert "Handoff of a coding task" not in request


@each_agent
def test_they_are_shown_after_a_compaction_in_mid_turn_too(rehearsal, agent):
    model = rehearsal.models[agent]
    model.script(Run("true", input_tokens=10_000), Run("true", input_tokens=390_000), Say("Done."))

    rehearsal.changeover("run", "--headless", "--chain", agent, TASK)

    assert model.requests("compact")
    assert TASK in model.wait_for_request(3).text.partition("[Changeover]")[2]


@both_ways
def test_crossing_the_threshold_mid_turn_asks_for_notes_and_100_percent_switches(rehearsal, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    notes = "Ruled out floats: they drift."
    full = {"five_hour": Limit(100)}
    pause = "sleep 0.3"
    one.script(Run(pause, limits=NEAR), Run(pause), Run(pause, text=notes, limits=full), *[Run(pause)] * 5)
    two.script(Say("Done."))

    result = rehearsal.changeover("run", "--headless", "--chain", f"{first},{second}", TASK)

    assert result.stdout == "Done.\n", result.stderr
    assert one.wait_for_request(3).text.count("what you have ruled out") == 1
    assert len(one.requests()) <= 4
    assert notes in two.wait_for_request(1).text


@both_ways
@pytest.mark.parametrize("answer", ["continue", "handoff"])
def test_ask_mode_waits_for_either_answer(rehearsal, terminal, first, second, answer):
    rehearsal.write_config({"limits": {"mode": "ask"}})
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Say("VAT is added.", limits=NEAR), Write("early.py", ""), Say("Go on, or hand off?"))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")
    wait_for_reading(rehearsal, 96)
    terminal.submit("Now the tests.")
    terminal.wait_for_answer("Go on, or hand off?")
    assert "changeover answer continue" in one.wait_for_request(2).text
    assert not (rehearsal.project / "early.py").exists()

    one.script(Run(f"changeover answer {answer}"), Write("late.py", "", delay=2), Say("Tests are in."))
    terminal.submit(f"I choose: {answer}.")

    if answer == "continue":
        terminal.wait_for("Tests are in.")
        assert (rehearsal.project / "late.py").exists()
        assert not two.requests()
    else:
        assert "Now the tests." in two.wait_for_request(1).text


def test_note_and_handoff_work_from_inside_the_codex_sandbox(rehearsal):
    model = rehearsal.models["codex"]
    model.script(
        Run("changeover note --decision 'Use integer cents.'"), Run("changeover handoff"), Say("Done.")
    )

    rehearsal.changeover("run", "--headless", "--chain", "codex", TASK)

    assert "Passed to the hook" in model.wait_for_request(2).text
    folder = rehearsal.changeover("handoff", "--path").stdout.strip()
    assert "Use integer cents." in (rehearsal.root / folder / "handoff-prompt.md").read_text("utf-8")


@each_agent
def test_the_model_is_told_its_band(rehearsal, terminal, agent):
    model = rehearsal.models[agent]
    model.script(Run("true", input_tokens=10_000), Say("VAT is added.", input_tokens=110_000))
    terminal.run("changeover", "run", "--chain", agent, TASK)
    terminal.wait_for_answer("VAT is added.")

    terminal.submit("Now the tests.")

    assert "Your context is ORANGE, at 100K" in model.wait_for_request(3).text
    assert json.loads(rehearsal.changeover("gauge", "--json").stdout)["band"] == "ORANGE"


@pytest.mark.parametrize(("key", "worker"), [("y", "claude"), ("n", "codex")])
def test_an_agents_own_command_asks_first_near_its_limit(rehearsal, terminal, key, worker):
    rehearsal.write_config({"models": {"primary": "codex", "secondary": "claude"}})
    rehearsal.changeover("usage", "--from", "claude", "--set", "96")
    rehearsal.models[worker].script(Say("VAT is added."))

    terminal.run("changeover", "claude", TASK)
    terminal.wait_for("claude has used 96%")
    terminal.type(f"{key}\r")

    terminal.wait_for_answer("VAT is added.")
