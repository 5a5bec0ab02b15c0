"""A switch kills nothing in silence, and lands in the right place, on the real agents."""

import json
import subprocess

import pytest

from changeover.demo.script import Call, Fail, Limit, Run, Say
from tests.support.story import TASK, both_ways, running, wait_for_reading
from tests.support.waiting import wait_until

JOBS = {
    "claude": Call("Bash", {"command": "sleep 556", "run_in_background": True}),
    "codex": Call("exec", 'await tools.exec_command({cmd: "sleep 556", yield_time_ms: 300});'),
}
# Neither mode puts commands in a sandbox, whose end would take a server with it.
UNSANDBOXED = {"claude": [], "codex": ["--dangerously-bypass-approvals-and-sandbox"]}


@both_ways
def test_a_server_lives_on_and_a_job_that_ended_is_named(rehearsal, terminal, first, second):
    tmux = f"tmux -f /dev/null -S {rehearsal.root}/tmux new -d 'sleep 777'"
    rehearsal.models[first].script(Run(tmux), JOBS[first], Say("Both are up."), Fail("usage_limit"))
    rehearsal.models[second].script(Say("Taken over."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK, "--", *UNSANDBOXED[first])
    terminal.wait_for_answer("Both are up.")

    terminal.submit("Now load it.")

    assert "sleep 556" in rehearsal.models[second].wait_for_request(1).text
    assert running(rehearsal, "sleep") == [["sleep", "777"]]
    terminal.wait_for_answer("Taken over.")
    terminal.submit("/exit")
    terminal.exit_status()
    assert f"ended with {first}: `sleep 556`." in terminal.screen(scrollback=True)


def test_the_next_agent_works_in_the_worktree_that_the_session_moved_to(rehearsal):
    enter = Call("EnterWorktree", {"name": "vat"})
    rehearsal.models["claude"].script(enter, Run("mkdir src && cd src && touch vat.py"), Fail("usage_limit"))
    rehearsal.models["codex"].script(Run("touch rounding.py"), Say("Done."))

    result = rehearsal.changeover("run", "--chain", "claude,codex", TASK)

    assert result.stdout == "Done.\n", result.stderr
    assert list(rehearsal.project.rglob("rounding.py")) == [
        rehearsal.project / ".claude/worktrees/vat/rounding.py"
    ]
    assert "src/vat.py" in rehearsal.models["codex"].wait_for_request(1).text


def test_pickup_asks_before_it_closes_an_agent_with_a_running_job(rehearsal, terminal, new_terminal):
    rehearsal.models["claude"].script(JOBS["claude"], Fail("usage_limit"))
    rehearsal.models["codex"].script(Say("Taken over."))
    terminal.run("claude", TASK)
    terminal.wait_for_answer("hit your")
    (path,) = rehearsal.root.glob(".claude/projects/*/*.jsonl")
    wait_until(lambda: b"hit your" in path.read_bytes(), "the transcript to catch up")

    unattended = rehearsal.changeover("pickup", "--to", "codex")
    assert (unattended.returncode, "is running `sleep 556`" in unattended.stderr) == (1, True)
    assert running(rehearsal, "sleep")

    second = new_terminal()
    second.run("changeover", "pickup", "--to", "codex")
    second.wait_for("Close it?")
    second.type("y\r")
    assert "sleep 556" in rehearsal.models["codex"].wait_for_request(1).text
    assert not running(rehearsal, "claude", "sleep")


@pytest.mark.parametrize("supervised", [True, False])
def test_two_pickups_start_one_agent(rehearsal, supervised):
    rehearsal.models["claude"].script(Run("true"), Fail("usage_limit"))
    rehearsal.models["codex"].script(Run("until [ -e go ]; do sleep 0.1; done"), Say("Done."))
    rehearsal.run(*(("changeover", "run", "--chain", "claude") if supervised else ("claude", "-p")), TASK)

    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = ["changeover", "pickup", "--to", "codex"]
    pickups = [subprocess.Popen(command, env=rehearsal.env, cwd=rehearsal.project, **quiet) for _ in range(2)]
    wait_until(lambda: any(pickup.poll() is not None for pickup in pickups), "one to give way")
    (rehearsal.project / "go").touch()

    assert sorted(pickup.wait() for pickup in pickups) == [0, 1]
    assert len(list(rehearsal.root.glob(".codex/sessions/*/*/*/*.jsonl"))) == 1


def test_explicit_permissions_outrank_the_mode_that_the_task_was_left_in(rehearsal):
    rehearsal.models["claude"].script(Fail("usage_limit"))
    rehearsal.models["codex"].script(Run("touch vat.py"), Say("Done."))
    rehearsal.changeover("run", "--chain", "claude", "--permissions", "read-only", TASK)

    result = rehearsal.changeover("pickup", "--to", "codex", "--permissions", "edit")

    assert (rehearsal.project / "vat.py").exists(), result.stderr


def test_a_model_added_during_a_run_gets_its_own_account(rehearsal, terminal):
    rehearsal.models["claude"].script(Say("VAT is added."))
    terminal.run("changeover", "run", "--chain", "claude", TASK)
    terminal.wait_for_answer("VAT is added.")
    work = {"name": "claude-work", "cli": "claude", "env": rehearsal.home.add_account("claude", "work")}
    rehearsal.models["work"].script(Say("On the second account."))
    rehearsal.write_config(json.dumps({"models": {"primary": "claude", "secondary": work}}))

    assert rehearsal.changeover("switch", "claude-work").returncode == 0

    terminal.wait_for("On the second account.")
    assert len(rehearsal.models["claude"].requests()) == 1


@both_ways
def test_a_prompt_that_was_cancelled_before_any_reply_is_not_sent_again(rehearsal, terminal, first, second):
    one = rehearsal.models[first]
    one.script(Say("VAT is added."), Say("Too late.", delay=60))
    rehearsal.models[second].script(Say("Ready."))
    terminal.run("changeover", "run", "--chain", f"{first},{second}", TASK)
    terminal.wait_for_answer("VAT is added.")
    terminal.submit("Drop the orders table.")
    one.wait_for_request(2)
    terminal.wait_for("to interrupt")
    terminal.press("Escape")
    terminal.wait_for_answer("VAT is added.")

    assert rehearsal.changeover("switch").returncode == 0

    shown = rehearsal.models[second].wait_for_request(1).text
    assert "It was interrupted, so ask the user" in shown
    assert "The user has just typed" not in shown


def test_a_call_that_the_user_turned_down_is_not_told_as_one_to_repeat(rehearsal, terminal):
    (rehearsal.root / ".claude" / "settings.json").write_text('{"permissions": {"defaultMode": "default"}}')
    rehearsal.models["claude"].script(Run("rm cart.py"))
    terminal.run("changeover", "run", "--chain", "claude", TASK)
    terminal.wait_for("Do you want to proceed?")
    terminal.press("Escape")
    terminal.wait_for_answer("Interrupted")

    assert "$ rm cart.py  [DECLINED, did not run]" in rehearsal.changeover("handoff", "--print").stdout


def hook_on(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"permissions": {"defaultMode": "default"}}, "requires approval"),
        ({"permissions": {"deny": ["Bash(pytest:*)"]}}, "has been denied"),
        (hook_on("PreToolUse", "echo Use make test. >&2; exit 2"), "Use make test."),
    ],
    ids=["nobody to ask", "rule", "hook"],
)
def test_a_denied_call_is_told_with_its_reason_and_not_as_a_failed_check(rehearsal, settings, reason):
    (rehearsal.root / ".claude" / "settings.json").write_text(json.dumps(settings))
    rehearsal.models["claude"].script(Run("pytest -q"), Say("I may not run that."))
    rehearsal.changeover("run", "--headless", "--chain", "claude", TASK)

    handoff = rehearsal.changeover("handoff", "--print").stdout

    assert reason in handoff.partition("$ pytest -q  [DECLINED, did not run]")[2]
    assert "check failed" not in handoff


QUIET_BLOCK = {
    "decision": "block",
    "reason": "No.",
    "hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": True},
}


@pytest.mark.parametrize(
    ("verdict", "is_sent_on"),
    [
        ("exit 2", False),
        ("sleep 1; exit 2", False),
        (f"echo '{json.dumps(QUIET_BLOCK)}'", False),
        ("sleep 1", True),
    ],
    ids=["blocks", "blocks slowly", "blocks and hides the prompt", "allows"],
)
def test_a_held_prompt_moves_only_if_the_users_own_hook_allows_it(rehearsal, terminal, verdict, is_sent_on):
    settings = hook_on("UserPromptSubmit", f"if grep -q merger; then {verdict}; fi")
    (rehearsal.root / ".claude" / "settings.json").write_text(json.dumps(settings))
    rehearsal.models["claude"].script(Say("VAT is added.", limits={"five_hour": Limit(96)}))
    rehearsal.models["codex"].script(Say("Ready."))
    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    terminal.wait_for_answer("VAT is added.")
    wait_for_reading(rehearsal, 96)

    terminal.submit("Announce the merger.")

    assert ("the merger" in rehearsal.models["codex"].wait_for_request(1).text) == is_sent_on
    terminal.wait_for_answer("Ready.")
    terminal.submit("/exit")
    terminal.exit_status()
    assert ("a hook of yours blocked" in terminal.screen(scrollback=True)) != is_sent_on
