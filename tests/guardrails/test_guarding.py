"""Which rules a task has, who may be given it, and the hook that keeps them."""

import json
import time

import msgspec
import pytest
from msgspec.structs import replace

from changeover.cli.guarding import ask_about_guardrails
from changeover.core.tasks import Leg, Session
from changeover.guardrails.rules import Guardrails, Rule
from changeover.project.enforcement import carried_to, why_unenforced, with_rules_told
from changeover.project.guardrails import everyones_guardrails, note_launch
from changeover.project.workspace import Workspace
from changeover.state.tasks import new_task
from changeover.supervisor.local_machine import LocalMachine, Options
from tests.support.hooks import ClaudeSession, call, write_config

PUSH = Rule("command", "git push *")


def task_after(name, *args):
    workspace, task = Workspace(), new_task(time.time())
    note_launch(workspace, task.id, workspace.model_named(name), args, workspace.folder)
    return task


def carried(task, name, folder=None):
    workspace = Workspace()
    return carried_to(workspace, task, workspace.model_named(name), folder or workspace.folder)


def why_passed_over(task, name):
    workspace = Workspace()
    return why_unenforced(workspace, task, workspace.model_named(name), [], workspace.folder)


def test_a_rule_added_during_the_session_counts_and_one_that_was_removed_does_not(machine):
    machine.denying("Bash(ls)")
    task = task_after("claude")
    machine.denying("Bash(git push *)")

    assert list(carried(task, "codex")) == [PUSH]
    assert not carried(task, "claude")


def test_typed_rules_outlive_the_run_and_the_file_that_held_them(machine):
    file = machine.write("once.json", {"permissions": {"deny": ["Bash(git push *)"]}})
    task = task_after("claude", "--settings", str(file))
    file.unlink()

    assert list(carried(task, "codex")) == list(carried(task, "claude")) == [PUSH]


def test_only_agents_that_the_task_has_been_in_count(machine):
    machine.denying("Bash(git push *)")

    assert not carried(task_after("codex"), "cursor")
    assert list(everyones_guardrails(Workspace())) == [PUSH]


def test_a_new_task_that_cannot_start_in_the_first_model_still_has_its_rules(machine, monkeypatch):
    machine.denying("Bash(git push *)")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    workspace, task = Workspace(), new_task(time.time())
    chain = [workspace.model_named(name) for name in ("claude", "cursor")]
    options = Options(headless=True, args={"claude": ["--disallowedTools=Bash(make ship)"]})

    assert "cannot enforce" in LocalMachine(workspace, chain, options).obstacle("cursor", task, None, 0)
    assert set(carried(task, "codex")) == {PUSH, Rule("command", "make ship")}


def test_an_unsupervised_session_has_the_rules_of_the_account_that_holds_it(machine):
    write_config("models: {primary: claude, work: {cli: claude, env: {CLAUDE_CONFIG_DIR: ~/work}}}")
    machine.denying("Bash(git push *)", file="work/settings.json")
    session = Session(agent="claude", id="1", path=str(machine.home / "work/projects/shop/1.jsonl"))
    task = replace(new_task(0), legs=[Leg(model="claude", started_at=0, session=session)])

    assert list(carried(task, "claude")) == [PUSH]


def test_an_unsupervised_session_has_the_rules_of_the_folder_where_it_began(machine, monkeypatch):
    machine.denying("Bash(git push *)")
    session = Session(agent="claude", id="one", path=str(ClaudeSession().path))
    task = replace(new_task(0), legs=[Leg(model="claude", started_at=0, session=session)])
    monkeypatch.chdir(machine.write("shop/api/main.py").parent)

    assert list(carried(task, "codex")) == [PUSH]


def test_a_relative_rule_follows_the_work_into_another_folder(machine):
    machine.denying("Read(hr/payroll)", file=".claude/settings.json")
    guardrails = carried(task_after("claude"), "codex", str(machine.home / "worktree"))

    assert all(guardrails.hides(str(machine.home / top / "hr/payroll")) for top in ("shop", "worktree"))


def test_a_rule_about_a_tool_that_the_next_agent_lacks_is_already_kept(machine):
    machine.denying("NotebookEdit", "Agent(Explore)", "mcp__billing")
    task = task_after("claude")
    assert why_passed_over(task, "cursor") is None

    machine.write(".cursor/mcp.json", {"mcpServers": {"billing": {}}})
    assert "mcp__billing" in why_passed_over(task, "cursor")


def test_an_agent_that_cannot_enforce_gets_work_only_if_allowed_and_is_then_told(machine):
    machine.denying("Bash(git push *)")
    task = task_after("claude")
    assert "guardrails: ignore" in why_passed_over(task, "cursor")

    write_config("models: {primary: claude, secondary: {cli: cursor, guardrails: ignore}}")
    assert why_passed_over(task, "cursor") is None
    told = with_rules_told("Handoff.", Workspace().model_named("cursor"), carried(task, "cursor"))
    assert "Do not run `git push *`" in told


@pytest.mark.parametrize("is_allowed", [True, False])
@pytest.mark.parametrize(
    "config",
    [
        "",
        "# Mine\nmodels: {primary: claude, secondary: {cli: cursor, args: [--debug]}, tertiary: codex}\n",
        "projects:\n  ~/shop:\n    models: {primary: claude, secondary: cursor}\n",
        "models: {primary: claude}\n",
    ],
)
def test_the_user_is_asked_once_for_each_project(machine, monkeypatch, config, is_allowed):
    write_config(config)
    machine.denying("Bash(git push *)", file=".claude/settings.json")
    before, questions = Workspace().models, []
    monkeypatch.setattr(
        "changeover.cli.guarding.confirm", lambda question: questions.append(question) or is_allowed
    )

    for _ in range(2):
        workspace = Workspace()
        chain = [workspace.model_named(name) for name in ("claude", "cursor")]
        chain = ask_about_guardrails(workspace, chain, {}, can_ask=True)
        assert [model.ignores_guardrails for model in chain] == [False, is_allowed]

    assert len(questions) == 1
    assert (why_passed_over(task_after("claude"), "cursor") is None) == is_allowed
    assert not before or [replace(model, ignores_guardrails=False) for model in Workspace().models] == before
    assert not any(model.ignores_guardrails for model in Workspace(str(machine.home)).models)


def test_with_nobody_to_ask_the_reason_is_given(machine, capsys):
    workspace = Workspace()
    chain = [workspace.model_named(name) for name in ("claude", "cursor")]

    assert (
        ask_about_guardrails(workspace, chain, {"claude": ["--disallowedTools=Bash"]}, can_ask=False) == chain
    )
    assert "cursor cannot enforce" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_guard_hook_binds_subagents_and_fails_closed(machine, agent):
    file = machine.write("rules.json", msgspec.to_builtins(Guardrails.of([PUSH])))

    def is_denied(command=None, stdin=None):
        payload = {"cwd": str(machine.project), "agent_id": "1", "tool_name": "Bash"}
        stdin = stdin or json.dumps(payload | {"tool_input": {"command": command}})
        return '"deny"' in call("hook", agent, "--guard", str(file), stdin=stdin, CHANGEOVER_DISABLE="1")

    assert is_denied("git push") and not is_denied("git status")
    assert is_denied(stdin="{half")
    file.unlink()
    assert is_denied("git status")
