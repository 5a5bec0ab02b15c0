"""The product's main job, on the real agents, in a real terminal."""

import time

import pytest

from changeover.demo.script import Call, Fail, Limit, Run, Say, Write
from tests.support.story import (
    NO_COOLDOWN,
    TASK,
    assert_knows_the_work,
    both_ways,
    each_agent,
    legs,
    running,
    state_folder,
    transcript,
    wait_for_reading,
    work_then_refuse,
)
from tests.support.waiting import wait_until

AWKWARD_PROMPT = (
    'Round "half" up; don\'t touch $HOME or `cart.py`.\n  Use key sk-ant-' + "api03-" + "Zx9k" * 12
)


def settings_files(rehearsal):
    paths = (rehearsal.root / ".claude" / "settings.json", rehearsal.root / ".codex" / "hooks.json")
    return [path.read_bytes() for path in paths if path.exists()]


def stored_text(rehearsal):
    files = (path for path in state_folder(rehearsal).rglob("*") if path.is_file())
    return "".join(path.read_text(encoding="utf-8", errors="replace") for path in files)


@both_ways
def test_refusal_moves_the_work_and_the_reset_brings_it_back(rehearsal, terminal, first, second):
    rehearsal.write_config(NO_COOLDOWN)
    settings = settings_files(rehearsal)
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(*work_then_refuse(resets_in=8))
    two.script(Write("rates.py", "UK = 20\n"), Say("The rate table is in."))

    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    assert_knows_the_work(two.wait_for_request(1))
    terminal.wait_for_answer("The rate table is in.")
    assert not running(rehearsal, first)

    terminal.type("Now add ")
    wait_until(lambda: time.time() > one.refused_at + 9, "the reset")
    one.script(Say("Back again."))
    asked_before = len(one.requests()), len(two.requests())
    terminal.submit("the reduced rate.")
    terminal.wait_for("Back again.")

    returned = one.wait_for_request(asked_before[0] + 1)
    for fact in ("Now add the reduced rate.", "rates.py", "The rate table is in."):
        assert fact in returned.text
    assert len(two.requests()) == asked_before[1]
    sessions = [leg["session"]["id"] for leg in legs(rehearsal)]
    assert len(sessions) == 3
    assert sessions[0] == sessions[2]
    assert settings_files(rehearsal) == settings
    changed = rehearsal.run("git", "status", "--porcelain", "--ignored").stdout.split()
    assert set(changed) <= {"??", "vat.py", "rates.py", "__pycache__/"}


@both_ways
def test_past_the_threshold_the_next_prompt_moves_as_typed(rehearsal, terminal, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Say("VAT is added.", limits={"five_hour": Limit(96)}))
    two.script(Say("Rounded."))

    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")
    wait_for_reading(rehearsal, 96)
    assert "VAT is added." in terminal.screen()
    assert not two.requests()

    terminal.submit(AWKWARD_PROMPT)
    request = two.wait_for_request(1)
    for fact in (AWKWARD_PROMPT, TASK, "VAT is added."):
        assert fact in request.text
    assert request.text.count("Round ") == 1
    assert len(one.requests()) == 1
    terminal.wait_for("Rounded.")
    assert "Round " in terminal.screen()
    wait_until(lambda: "Zx9k" not in stored_text(rehearsal), "the held prompt to be deleted")


@both_ways
def test_prompt_typed_mid_turn_is_not_held(rehearsal, terminal, first, second):
    one = rehearsal.models[first]
    near = {"five_hour": Limit(96)}
    one.script(Run("true", limits=near), Run("until [ -e go ]; do sleep 0.1; done"), Say("Both are done."))

    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    one.wait_for_request(2)
    wait_for_reading(rehearsal, 96)
    terminal.submit("Also update the docs.")
    time.sleep(1)
    (rehearsal.project / "go").touch()

    wait_until(lambda: "Also update the docs." in one.requests()[-1].text, "the queued prompt")
    assert not rehearsal.models[second].requests()


@both_ways
@pytest.mark.parametrize("error", ["rate_limit", "overloaded", "auth"])
def test_other_errors_and_quoted_limits_switch_nothing(rehearsal, terminal, first, second, error):
    one = rehearsal.models[first]
    quote = "You've hit your usage limit · resets 5pm (UTC) usage_limit_reached usage_limit_exceeded"
    one.script(Run(f'echo "{quote}"', text=quote), Fail(error))

    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    marks = (b'"isApiErrorMessage":true', b'"codex_error_info"')
    wait_until(lambda: any(mark in transcript(rehearsal) for mark in marks), "the error")
    one.script(Say("Still here."))
    terminal.submit("Try again.")

    terminal.wait_for("Still here.")
    assert not rehearsal.models[second].requests()


@both_ways
def test_plan_mode_stays_read_only(rehearsal, terminal, first, second):
    read_only = {"claude": ["--permission-mode", "plan"], "codex": ["-s", "read-only"]}
    rehearsal.models[first].script(Fail("usage_limit"))
    two = rehearsal.models[second]
    two.script(Write("vat.py", "RATE = 20\n"), Say("I could not write."))

    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK, "--", *read_only[first])
    two.wait_for_request(1)

    assert any(set(read_only[second]) <= set(command) for command in running(rehearsal, second))
    time.sleep(1)
    assert not (rehearsal.project / "vat.py").exists()


@each_agent
def test_with_nowhere_to_go_the_agent_stays_and_the_user_is_told(rehearsal, terminal, agent):
    other = "codex" if agent == "claude" else "claude"
    rehearsal.models[other].script(Fail("usage_limit"))
    rehearsal.models[agent].script(Fail("usage_limit"))

    terminal.run("changeover", "run", "--chain", f"{other},{agent}", TASK)

    terminal.wait_for(f"every model is out of quota ({other} resets first")
    assert running(rehearsal, agent)
    assert [len(rehearsal.models[name].requests()) for name in (other, agent)] == [1, 1]


@both_ways
def test_switch_and_switch_back_by_hand(rehearsal, terminal, first, second):
    one, two = rehearsal.models[first], rehearsal.models[second]
    one.script(Say("VAT is added."), Say("Back again."))
    two.script(Say("Ready."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")

    assert rehearsal.changeover("switch").returncode == 0
    assert TASK in two.wait_for_request(1).text
    terminal.wait_for("Ready.")
    assert rehearsal.changeover("switch", "--back").returncode == 0

    terminal.wait_for("Back again.")
    assert [leg["model"] for leg in legs(rehearsal)] == [first, second, first]


@each_agent
def test_a_full_context_moves_to_a_fresh_session(rehearsal, terminal, agent):
    rehearsal.write_config({"context": {"fresh_at": "red"}})
    model = rehearsal.models[agent]
    model.script(Run("true", input_tokens=10_000), Say("VAT is added.", input_tokens=170_000), Say("Afresh."))
    terminal.run("changeover", "run", "--chain", agent, TASK)
    terminal.wait_for_answer("VAT is added.")

    terminal.submit("Now the tests.")

    terminal.wait_for("Afresh.")
    assert all(fact in model.wait_for_request(3).text for fact in (TASK, "Now the tests."))
    second = wait_until(lambda: legs(rehearsal)[1]["session"], "a second session")
    assert second != legs(rehearsal)[0]["session"]


@both_ways
@pytest.mark.parametrize("lines", [40, 8000])
def test_a_long_paste_moves_whole(rehearsal, terminal, first, second, lines):
    rehearsal.models[second].script(Say("It is read."))
    rehearsal.models[first].script(Say("VAT is added.", limits={"five_hour": Limit(96)}))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")
    wait_for_reading(rehearsal, 96)
    paste = "\n".join(f"line {number} of the log" for number in range(lines))

    terminal.type("See: ")
    terminal.wait_for("See:")
    terminal.submit(paste)

    assert f"See: {paste}" in rehearsal.models[second].wait_for_request(1).text
    terminal.wait_for_answer("It is read.")
    terminal.submit("The keyboard works.")
    assert "The keyboard works." in rehearsal.models[second].wait_for_request(2).text


@pytest.mark.parametrize(("step", "moves"), [(Fail("rate_limit"), True), (Run("sleep 60"), False)])
def test_a_codex_subagent_delays_a_switch_only_until_it_fails(rehearsal, terminal, step, moves):
    codex = rehearsal.models["codex"]
    spawn = Call("spawn_agent", {"task_name": "review", "message": "Review."}, namespace="collaboration")
    near = {"five_hour": Limit(96)}
    codex.script(spawn, Run("sleep 2"), Say("VAT is added.", limits=near), Say("Still in Codex."))
    codex.script(step, kind="subagent")
    rehearsal.models["claude"].script(Say("Now in Claude."))
    terminal.run("changeover", "run", "--chain", "codex,claude", TASK)
    terminal.wait_for_answer("VAT is added.")
    wait_for_reading(rehearsal, 96)

    terminal.submit("Now the tests.")

    terminal.wait_for("Now in Claude." if moves else "Still in Codex.")
    assert bool(rehearsal.models["claude"].requests()) == moves


@pytest.mark.parametrize(("ending", "is_closed"), [(Fail("usage_limit"), True), (Say("Half done."), False)])
def test_pickup_closes_a_claude_that_would_go_on_after_its_reset(rehearsal, terminal, ending, is_closed):
    rehearsal.models["claude"].script(Write("vat.py", "RATE = 20\n"), ending)
    rehearsal.models["codex"].script(Say("VAT is added."))
    terminal.run("claude", TASK)
    terminal.wait_for_answer(last_words := "hit your" if is_closed else "Half done.")
    (path,) = rehearsal.root.glob(".claude/projects/*/*.jsonl")
    wait_until(lambda: last_words.encode() in path.read_bytes(), "the transcript to catch up")

    result = rehearsal.changeover("pickup", "--to", "codex")

    assert result.stdout == "VAT is added.\n", result.stderr
    assert bool(running(rehearsal, "claude")) != is_closed
