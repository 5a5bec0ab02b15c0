"""The real CLIs accept what `init` writes, and the user's own hooks go on working."""

import json
import shutil
import subprocess

import pytest
import tomlkit

from changeover.demo.script import Say


def changeover(rehearsal, *args):
    result = rehearsal.changeover(*args)
    assert result.returncode == 0, result.stdout + result.stderr


def group(command, **more):
    return {"hooks": [{"type": "command", "command": command}], **more}


def codex_hooks(rehearsal, env=None):
    """What `hooks/list` of the app server says."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(rehearsal.project)]}},
    ]
    command = [shutil.which("codex", path=rehearsal.env["PATH"]), "app-server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=rehearsal.env | (env or {}), cwd=rehearsal.project, **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
        server.stdin.close()
        server.stdout.read()
    return answer["result"]["data"][0]["hooks"]


def add_trusted_hook(rehearsal, event, entry):
    """As a user would: add it to the file, and approve it."""
    path, config = rehearsal.root / ".codex/hooks.json", rehearsal.root / ".codex/config.toml"
    tree = json.loads(path.read_bytes()) if path.exists() else {"hooks": {}}
    tree["hooks"].setdefault(event, []).append(entry)
    path.write_text(json.dumps(tree), "utf-8")
    [hook] = [hook for hook in codex_hooks(rehearsal) if hook["trustStatus"] != "trusted"]
    record = tomlkit.dumps({"hooks": {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]}}}})
    config.write_text(f"{config.read_text('utf-8')}\n{record}", "utf-8")


def trust(rehearsal, env=None):
    return [hook["trustStatus"] for hook in codex_hooks(rehearsal, env)]


def turn(rehearsal, agent):
    rehearsal.models[agent].script(Say("Done."))
    result = rehearsal.run(agent, {"claude": "-p", "codex": "exec"}[agent], "Add VAT.")
    assert result.returncode == 0, result.stderr


def test_codex_trusts_our_hooks_and_the_users_wherever_they_move(rehearsal):
    add_trusted_hook(rehearsal, "SessionStart", group("echo first >> ran"))
    changeover(rehearsal, "init", "--yes")
    add_trusted_hook(rehearsal, "SessionStart", group("echo second >> ran"))
    add_trusted_hook(rehearsal, "SessionStart", group("echo third", matcher="resume"))
    changeover(rehearsal, "init", "--yes")
    assert trust(rehearsal) == ["trusted"] * 10

    turn(rehearsal, "codex")

    assert sorted((rehearsal.project / "ran").read_text("utf-8").split()) == ["first", "second"]
    assert list(rehearsal.root.glob(".local/state/changeover/projects/*/sessions/codex-*"))
    changeover(rehearsal, "doctor")
    changeover(rehearsal, "uninstall")
    assert trust(rehearsal) == ["trusted"] * 3


def test_codex_trusts_hooks_in_a_linked_folder_however_it_is_named(rehearsal):
    link = rehearsal.root / ".codex"
    link.symlink_to(link.rename(rehearsal.root / "dotfiles"))
    changeover(rehearsal, "init", "--yes")
    assert trust(rehearsal) == trust(rehearsal, {"CODEX_HOME": str(link)}) == ["trusted"] * 7


@pytest.mark.parametrize("order", [(["--project"], []), ([], ["--project"])])
def test_codex_has_each_hook_once_with_both_installs(rehearsal, order):
    for flags in order:
        changeover(rehearsal, "init", "--yes", *flags)
        assert trust(rehearsal) == ["trusted"] * 7


def test_claude_runs_our_hook_once_with_both_installs_and_keeps_the_users(rehearsal, terminal):
    path = rehearsal.root / ".claude/settings.json"
    theirs = {
        "hooks": {"UserPromptSubmit": [group("echo mine >> ran")]},
        "statusLine": {"type": "command", "command": "echo 'my own line'"},
    }
    path.write_text(json.dumps(json.loads(path.read_bytes()) | theirs), "utf-8")
    changeover(rehearsal, "init", "--yes")
    changeover(rehearsal, "init", "--yes", "--project")

    rehearsal.models["claude"].script(Say("Done."))
    flags = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
    lines = map(json.loads, rehearsal.run("claude", "-p", *flags, "Add VAT.").stdout.splitlines())
    ran = [line["hook_event"] for line in lines if line.get("subtype") == "hook_response"]
    assert ran == ["SessionStart", "UserPromptSubmit", "UserPromptSubmit", "Stop"]
    assert (rehearsal.project / "ran").read_text("utf-8") == "mine\n"

    rehearsal.models["claude"].script(Say("Done again."))
    terminal.run("claude", "Round it.")
    terminal.wait_for("my own line")
    terminal.wait_for("working")


def test_init_asks_in_a_terminal(rehearsal, terminal):
    for answer, status in (("n", 1), ("y", 0)):
        terminal.run("changeover", "init")
        terminal.wait_for("Make these changes?")
        terminal.press(answer, "Enter")
        assert terminal.exit_status() == status
        assert (rehearsal.root / ".codex/hooks.json").exists() == (answer == "y")
