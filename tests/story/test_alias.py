"""`changeover claude` and its like, in front of the real agents."""

import json

import pytest

from changeover.demo.script import Fail, Limit, Run, Say
from changeover.handoff.outline import FIRST_LINE
from tests.support.story import TASK, both_ways, legs

PRINT = {"claude": ["-p"], "codex": ["exec"]}
CONTINUE = {"claude": ["-c"], "codex": ["resume", "--last"]}
STREAMS = {
    "claude": ["-p", TASK, "--output-format", "stream-json", "--verbose"],
    "codex": ["exec", "--json", TASK],
    "gemini": ["-p", TASK, "-o", "stream-json"],
    "grok": ["-p", TASK, "--output-format", "streaming-json"],
    "opencode": ["run", "--format", "json", TASK],
    "copilot": ["-p", TASK, "--output-format", "json"],
    "pi": ["-p", "--mode", "json", TASK],
}


def events(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def chain(rehearsal, first, second):
    rehearsal.write_config({"models": {"primary": first, "secondary": second}})


@pytest.mark.parametrize("agent", STREAMS)
def test_a_stream_ends_as_the_agents_own_does_even_after_a_switch(rehearsal, agent):
    other = "grok" if agent == "claude" else "claude"
    chain(rehearsal, agent, other)
    rehearsal.models[agent].script(Say("Mine."), Fail("usage_limit"))
    rehearsal.models[other].script(Say("VAT is added."))

    own = events(rehearsal.changeover(agent, *STREAMS[agent]))
    moved = events(rehearsal.changeover(agent, *STREAMS[agent]))

    assert "Mine." in repr(own)
    assert "VAT is added." in repr(moved)
    assert moved[-1]["type"] in [event["type"] for event in own[-2:]]
    assert not [event for event in moved if event.get("error") or event.get("is_error")]


@pytest.mark.parametrize(("agent", "key"), [("claude", "result"), ("gemini", "response"), ("grok", "text")])
def test_a_json_document_holds_the_answer_of_whichever_agent_gave_it(rehearsal, agent, key):
    other = "grok" if agent == "claude" else "claude"
    chain(rehearsal, agent, other)
    rehearsal.models[agent].script(Say("Mine."), Fail("usage_limit"))
    rehearsal.models[other].script(Say("VAT is added."))

    for answer in ("Mine.", "VAT is added."):
        result = rehearsal.changeover(agent, "-p", TASK, "--output-format", "json")
        assert json.loads(result.stdout)[key] == answer


@pytest.mark.parametrize(
    ("agent", "args"),
    [("claude", ["-p"]), ("gemini", ["-y", "-p"]), ("copilot", ["--allow-all", "-s", "-p"])],
)
def test_print_modes_text_is_what_the_agent_alone_prints(rehearsal, agent, args):
    rehearsal.models[agent].script(*[Run("true", text="Looking."), Say("Done.")] * 2)

    alone = rehearsal.run(agent, *args, TASK)

    assert "Done." in alone.stdout
    assert rehearsal.changeover(agent, *args, TASK).stdout == alone.stdout


@both_ways
def test_continuing_follows_the_task_and_reopens_it_on_screen(rehearsal, terminal, first, second):
    chain(rehearsal, first, second)
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Say("Started."), Fail("usage_limit"))
    two.script(Say("I chose half-even."), Say("Still here."))
    rehearsal.changeover(first, *PRINT[first], TASK)

    rehearsal.changeover(first, *PRINT[first], *CONTINUE[first], "Now round it.")
    assert TASK in one.wait_for_request(2).text
    assert FIRST_LINE not in one.wait_for_request(2).text

    terminal.run("changeover", first, *CONTINUE[first])
    terminal.wait_for("I chose half-even.")
    terminal.submit("Where were we?")
    request = two.wait_for_request(2).text
    assert all(words in request for words in (TASK, "Now round it.", "half-even", "Where were we?"))
    assert request.count(FIRST_LINE) == two.wait_for_request(1).text.count(FIRST_LINE)


def test_a_continued_task_goes_home_after_the_reset_with_what_happened(rehearsal):
    chain(rehearsal, "claude", "grok")
    claude = rehearsal.models["claude"]
    claude.script(Fail("usage_limit", limits={"five_hour": Limit(100)}), Say("Back."))
    rehearsal.models["grok"].script(Say("I chose half-even."))
    rehearsal.changeover("claude", "-p", TASK)
    rehearsal.changeover("usage", "--from", "claude", "--set", "0")

    assert rehearsal.changeover("run", "-c", "Where were we?").stdout == "Back.\n"

    assert "half-even" in claude.wait_for_request(2).text
    assert [leg["model"] for leg in legs(rehearsal)] == ["claude", "grok", "claude"]


def test_a_long_pipe_reaches_the_interface_which_then_takes_keys(rehearsal, terminal):
    chain(rehearsal, "claude", "codex")
    model = rehearsal.models["claude"]
    model.script(Say("Read it."), Say("Still here."))

    terminal.run("eval", "seq 100000 106000 | changeover claude Explain.")

    assert all(words in model.wait_for_request(1).text for words in ("Explain.", "106000"))
    terminal.wait_for_answer("Read it.")
    terminal.submit("And now?")
    terminal.wait_for_answer("Still here.")


def test_a_headless_run_shows_progress_on_a_terminal_and_events_to_a_script(rehearsal, terminal):
    rehearsal.models["claude"].script(Run("echo ready"), Say("Done."), Fail("usage_limit"))
    rehearsal.models["grok"].script(Say("VAT is added."))
    terminal.run("changeover", "run", "--headless", "--chain", "claude", TASK)
    terminal.wait_for("Bash echo ready")
    assert terminal.exit_status() == 0

    told = events(rehearsal.changeover("run", "--json", "--chain", "claude,grok", TASK))

    assert all(event.pop("at") for event in told)
    assert told == [
        {"event": "start", "model": "claude"},
        {"event": "switch", "from": "claude", "to": "grok", "reason": "claude hit its usage limit"},
        {"event": "result", "model": "grok", "answer": "VAT is added.", "exit_status": 0},
    ]


@both_ways
def test_an_option_that_made_the_work_read_only_is_not_named_as_left_behind(rehearsal, first, second):
    read_only = {"claude": ["--permission-mode", "plan"], "codex": ["-s", "read-only"]}
    chain(rehearsal, first, second)
    rehearsal.models[first].script(Fail("usage_limit"))
    rehearsal.models[second].script(Say("Here is the plan."))

    told = rehearsal.changeover(first, *PRINT[first], TASK, *read_only[first]).stderr

    assert f"The work is read-only, so {second} is too." in told
    assert "starts without" not in told
