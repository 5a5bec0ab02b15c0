"""Prompts that wait behind the turn under way are carried, or else named."""

import time

import pytest

from changeover.demo.script import Fail, Limit, Say
from tests.support.story import NO_COOLDOWN, TASK

QUEUED = ("Then the invoices.", "Then the receipts.", "Then the refunds.")
# Time enough to queue them all.
TURN_SECONDS = 12
REFUSAL = Fail("usage_limit", delay=TURN_SECONDS)
NEAR_LIMIT = Say("VAT is added.", delay=TURN_SECONDS, limits={"five_hour": Limit(98, resets_in=10_000)})


def queue_behind_a_turn(rehearsal, terminal, agent, key, ending):
    """Return the model of the agent that takes over."""
    other = "codex" if agent == "claude" else "claude"
    rehearsal.write_config(NO_COOLDOWN)
    rehearsal.models[agent].script(ending)
    rehearsal.models[other].script(Say("Understood."))
    terminal.run("changeover", "run", "--chain", f"{agent},{other}", TASK)
    rehearsal.models[agent].wait_for_request(1)
    time.sleep(2)
    for prompt in QUEUED:
        terminal.paste(prompt)
        terminal.wait_for(prompt)
        time.sleep(0.3)  # Agents take a key that follows a paste at once for a part of it.
        terminal.press(key)
        time.sleep(0.3)
    return rehearsal.models[other]


@pytest.mark.parametrize(
    ("agent", "key", "ending"),
    [
        ("claude", "Enter", REFUSAL),
        ("codex", "Enter", REFUSAL),
        ("codex", "Tab", REFUSAL),
        ("codex", "Tab", NEAR_LIMIT),
    ],
)
def test_they_all_reach_the_next_agent(rehearsal, terminal, agent, key, ending):
    model = queue_behind_a_turn(rehearsal, terminal, agent, key, ending)

    shown = model.wait_for_request(1).text

    assert [shown.count(prompt) for prompt in QUEUED] == [1, 1, 1]
    terminal.wait_for_answer("Understood.")
    assert not any(words in terminal.screen(scrollback=True) for words in ("was lost", "did not come along"))
    assert terminal.screen().count(QUEUED[-1]) <= 1


@pytest.mark.parametrize("agent", ["gemini", "pi"])
def test_one_that_the_agent_keeps_to_itself_is_named(rehearsal, terminal, agent):
    model = queue_behind_a_turn(rehearsal, terminal, agent, "Enter", REFUSAL)
    rehearsal.models[agent].script(Fail("usage_limit"))  # for its retries

    assert QUEUED[-1] not in model.wait_for_request(1).text
    terminal.wait_for(f"It read: {QUEUED[-1]}")
