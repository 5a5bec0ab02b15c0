"""Cursor's adapter. The fixture and the executable are synthetic: the real program has never been run."""

import json
import os
import re
import shutil
import sys
from datetime import datetime

import pytest

from changeover.agents.cursor import AGENT, live
from changeover.agents.cursor.transcript import SESSIONS
from changeover.agents.engine.executables import find_agent
from changeover.agents.engine.failures import classify
from changeover.agents.engine.hook_events import Answer
from changeover.core.errors import UserError
from changeover.core.events import Edit, Prompt, Reply, Todo, Todos
from changeover.demo.home import throwaway_home
from changeover.demo.script import Fail, Say
from tests.support.rehearsal import Rehearsal
from tests.support.story import NO_COOLDOWN, TASK, assert_knows_the_work, work_then_refuse
from tests.support.transcripts import (
    FINISHED_COMMANDS,
    FIXTURES,
    cut_off,
    events_in,
)

SESSION = FIXTURES / "cursor" / "synthetic-session.jsonl"
LINES = SESSION.read_text(encoding="utf-8").splitlines(keepends=True)
SCRIPTED_CURSOR = """
import json, os, pathlib, re, subprocess, sys, time
if "--version" in sys.argv:
    sys.exit(print("2026.09.01"))
home, is_headless = pathlib.Path.home(), "--print" in sys.argv
script = json.loads((home / "script.json").read_text())
call = {"args": sys.argv[1:], "stdin": sys.stdin.read() if is_headless else None}
(home / "call.json").write_text(json.dumps(call))
slug = re.sub(r"[^A-Za-z0-9]+", "-", os.getcwd()).strip("-")
path = home / ".cursor/projects" / slug / "agent-transcripts/chat-1/chat-1.jsonl"
path.parent.mkdir(parents=True, exist_ok=True)
path.write_text(script["transcript"])
if "hook" in script:
    payload = json.dumps(script["hook"] | {"transcript_path": str(path)})
    subprocess.run(["changeover", "hook", "cursor"], input=payload.encode())
if not is_headless:
    print("Ready.", flush=True)
    time.sleep(600)
print(json.dumps({"type": "system", "subtype": "init", "session_id": "chat-1"}), flush=True)
if "error" in script:
    sys.exit(script["error"])
print(json.dumps({"type": "result", "is_error": False, "result": "VAT is in.", "session_id": "chat-1"}))
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a script with #! and symbolic links")


def put_session(home, folder, name, lines=LINES):
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    path = home / "projects" / slug / "agent-transcripts" / name / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def install_cursor(rehearsal, lines, **script):
    program = rehearsal.root / "bin" / "cursor-agent"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable}{SCRIPTED_CURSOR}", encoding="utf-8")
    program.chmod(0o755)
    (rehearsal.root / "script.json").write_text(json.dumps({"transcript": "".join(lines), **script}))
    rehearsal.env["PATH"] = f"{program.parent}{os.pathsep}{rehearsal.env['PATH']}"


def last_call(rehearsal):
    return json.loads((rehearsal.root / "call.json").read_bytes())


def hook_payload(name, **fields):
    return {"hook_event_name": name, "conversation_id": "chat-1", "cursor_version": "2026.09.01", **fields}


@pytest.fixture
def no_agents():
    with throwaway_home([], projects=("shop", "blog")) as home:
        yield Rehearsal(home)


def test_transcript_tells_words_edits_and_todos_but_no_commands_outcome():
    assert events_in(SESSIONS, SESSION, Prompt, Reply, Edit, FINISHED_COMMANDS) == [
        Prompt(TASK),
        Reply("The rate goes in a file of its own."),
        Edit("/home/dev/shop/vat.py"),
        Reply("VAT is in."),
        Prompt("Now round it half up."),
        Edit("/home/dev/shop/cart.py"),
        Edit("/home/dev/shop/old.py", "deleted"),
    ]
    todos = Todos((Todo("Add the rate", "completed"), Todo("Round it", "pending")))
    assert events_in(SESSIONS, SESSION, Todos)[-1] == todos


def test_call_that_nothing_follows_is_cut_off(tmp_path):
    path = put_session(tmp_path, "shop", "a", LINES[:3])

    assert cut_off("Shell", "pytest") in events_in(SESSIONS, path)


def test_subfolders_sessions_are_found_and_a_neighbours_are_not(tmp_path):
    root = tmp_path / "my.shop"
    for folder in (".git/objects", "web/app"):
        (root / folder).mkdir(parents=True)
    (root / ".git/HEAD").touch()
    for at, (name, folder) in enumerate({"a": root, "b": root / "web/app", "c": f"{root}-old"}.items(), 1):
        os.utime(put_session(tmp_path, folder, name), (at, at))

    assert [session.id for session in SESSIONS.find_sessions(str(tmp_path), str(root))] == ["b", "a"]


def test_subagents_transcript_names_its_parent(tmp_path):
    (tmp_path / "chat-1/subagents").mkdir(parents=True)

    with pytest.raises(UserError, match="--session chat-1"):
        SESSIONS.session_at(str(shutil.copy(SESSION, tmp_path / "chat-1/subagents")))


@pytest.mark.parametrize(
    ("message", "resets_at"),
    [
        ("You've hit your usage limit\n Your cycle ends\n  on 3/9/2099.", datetime(2099, 3, 9).timestamp()),
        ("ActionRequiredError: You're out of usage.", None),
        ("[resource_exhausted] Update your client", False),
        ("You've hit your rate limit", False),
        ("Authentication required.", False),
    ],
)
def test_reset_is_the_monthly_one_or_unknown(message, resets_at):
    refusal = classify(message, 1_800_000_000).refusal

    assert (refusal.resets_at if refusal else False) == resets_at


def test_limit_words_in_a_reply_are_no_refusal(tmp_path):
    path = put_session(tmp_path, "shop", "a", [LINES[3].replace("VAT is in.", "You've hit your usage limit")])

    assert live.LIVE.observe(SESSIONS.session_at(str(path))).reading.refusal is None
    assert live.LIVE.observe(SESSIONS.session_at(str(SESSION))).reading.refusal


def test_only_a_plain_prompt_into_an_idle_session_can_be_held(tmp_path):
    def event(lines, **fields):
        path = str(put_session(tmp_path, "shop", "a", lines))
        return live.parse_hook(
            hook_payload("beforeSubmitPrompt", prompt="Go.", transcript_path=path, **fields)
        )

    assert not event(LINES[:3]).portable
    assert not event(LINES, attachments=[{"type": "file"}]).portable
    assert event(LINES).portable
    assert live.render_answer(event(LINES), Answer(block="Held.")) == {
        "continue": False,
        "user_message": "Held.",
    }


@pytest.mark.parametrize("name", ["sessionStart", "SessionStart"])
def test_event_that_also_reaches_claudes_hook_is_answered_once_at_most(no_agents, name):
    (no_agents.project / "MEMORY.md").write_text("Prices are in pence.\n", encoding="utf-8")
    payload = json.dumps(hook_payload(name, session_id="chat-1", workspace_roots=[str(no_agents.project)]))

    assert no_agents.changeover("hook", "claude", stdin=payload).stdout == ""
    answer = no_agents.changeover("hook", "cursor", stdin=f"\ufeff{payload}").stdout
    assert ("Prices are in pence." in answer) == (name == "sessionStart")


@pytest.mark.parametrize(("lines_at_first_sight", "band"), [(2, "ORANGE"), (5, None)])
def test_status_line_gives_the_gauge_and_a_floor_only_if_it_saw_the_start(
    no_agents, lines_at_first_sight, band
):
    for lines, percent in ((lines_at_first_sight, 10), (5, 60)):
        path = put_session(no_agents.root / ".cursor", no_agents.project, "a", LINES[:lines])
        context = {"context_window_size": 200_000, "used_percentage": percent}
        payload = {"session_id": "a", "transcript_path": str(path), "context_window": context}
        no_agents.changeover("statusline", "cursor", stdin=json.dumps(payload))

    gauge = json.loads(no_agents.changeover("gauge", "--json").stdout)
    assert (gauge["fill"], gauge["band"]) == (120_000, band)


@posix_only
def test_bare_agent_counts_only_if_it_leads_to_cursor(tmp_path):
    for owner in ("grok", "cursor-agent"):
        (tmp_path / owner).touch(0o755)
        (tmp_path / f"{owner}-bin").mkdir()
        (tmp_path / f"{owner}-bin/agent").symlink_to(tmp_path / owner)

    assert find_agent(AGENT, str(tmp_path / "grok-bin")) is None
    assert find_agent(AGENT, str(tmp_path / "cursor-agent-bin")) == str(tmp_path / "cursor-agent-bin/agent")


@posix_only
def test_init_and_uninstall_keep_the_users_own_hook(no_agents):
    install_cursor(no_agents, [])
    hooks, own = (
        no_agents.root / ".cursor/hooks.json",
        '{"version": 1, "hooks": {"stop": [{"command": "say"}]}}',
    )
    hooks.parent.mkdir()
    hooks.write_text(own, encoding="utf-8")

    assert no_agents.changeover("init", "--yes").returncode == 0
    assert len(json.loads(hooks.read_bytes())["hooks"]["stop"]) == 2
    assert "Cursor: ran 4 hooks" in no_agents.changeover("doctor").stdout
    assert no_agents.changeover("uninstall").returncode == 0
    assert hooks.read_text(encoding="utf-8") == own


@posix_only
def test_headless_refusal_on_stderr_moves_the_work(rehearsal):
    error = "ActionRequiredError: You've hit your usage limit\nYour monthly cycle ends on\n3/9/2099."
    install_cursor(rehearsal, LINES[:3], error=error)
    rehearsal.models["codex"].script(Say("VAT is added."))

    result = rehearsal.changeover("run", "--headless", "--chain", "cursor,codex", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is added.\n"), result.stderr
    assert error in result.stderr
    assert "vat.py" in rehearsal.models["codex"].wait_for_request(1).text
    assert json.loads(rehearsal.changeover("usage", "--json").stdout)["cursor"]["exhausted"]


@posix_only
def test_headless_handoff_comes_through_stdin(rehearsal):
    install_cursor(rehearsal, LINES[:5])
    rehearsal.models["codex"].script(*work_then_refuse())

    result = rehearsal.changeover("run", "--headless", "--chain", "codex,cursor", TASK)

    assert (result.returncode, result.stdout) == (0, "VAT is in.\n"), result.stderr
    assert_knows_the_work(Reply(last_call(rehearsal)["stdin"]))
    assert last_call(rehearsal)["args"] == ["--print", "--output-format", "stream-json"]


@posix_only
def test_in_a_terminal_it_is_given_the_request_and_left_at_its_refusal(rehearsal, new_terminal):
    install_cursor(rehearsal, LINES)
    rehearsal.models["codex"].script(Fail("usage_limit"))

    new_terminal().run("changeover", "run", "--chain", "codex,cursor,claude", "Add a discount.")

    assert "Now round it half up." in rehearsal.models["claude"].wait_for_request(1).text
    assert "Add a discount." in last_call(rehearsal)["args"][-1]
    assert "handoff.md" in last_call(rehearsal)["args"][-1]


@posix_only
def test_once_a_hook_has_called_a_threshold_waits_for_the_next_prompt(rehearsal, new_terminal):
    install_cursor(rehearsal, LINES[:5], hook=hook_payload("stop", status="completed"))
    rehearsal.write_config(NO_COOLDOWN)
    terminal = new_terminal()
    terminal.run("changeover", "run", "--chain", "cursor,codex", TASK)
    terminal.wait_for("Ready.")

    assert rehearsal.changeover("usage", "--from", "cursor", "--set", "96").returncode == 0
    os.utime(terminal.state("pane_tty"), (0, 0))  # as if the keyboard had long been quiet

    with pytest.raises(TimeoutError):
        rehearsal.models["codex"].wait_for_request(1, timeout=5)


def test_working_folder_is_the_one_folder_that_has_the_projects_slug(tmp_path):
    (folder := tmp_path / ".trees" / "my shop").mkdir(parents=True)
    session = SESSIONS.session_at(str(put_session(tmp_path, folder, "a")))
    assert SESSIONS.working_folder(session) == str(folder)

    (tmp_path / ".trees" / "my-shop").mkdir()
    assert SESSIONS.working_folder(session) is None
