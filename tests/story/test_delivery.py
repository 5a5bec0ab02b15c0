"""The handoff and the user's rules reach the real agents, however those are set up."""

import json

import pytest

from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import TASK, assert_knows_the_work, state_folder, work_then_refuse
from tests.support.waiting import wait_until

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def run(rehearsal, chain, *args, **options):
    return rehearsal.changeover("run", "--headless", "--chain", chain, *args, **options)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def merge(path, **settings):
    write(path, json.loads(path.read_bytes()) | settings)


def is_stored(rehearsal, text):
    try:
        files = [path for path in state_folder(rehearsal).rglob("*") if path.is_file()]
        return any(text.encode() in file.read_bytes() for file in files)
    except FileNotFoundError:  # A file was deleted meanwhile.
        return True


def test_claude_gets_the_handoff_under_a_deny_rule_from_an_odd_state_path(rehearsal):
    rehearsal.env["XDG_STATE_HOME"] = str(rehearsal.root / 'C# "work" @home')
    merge(rehearsal.root / ".claude/settings.json", permissions={"deny": ["Read(//**/*.md)"]})
    rehearsal.models["codex"].script(*work_then_refuse())

    run(rehearsal, "codex,claude", f"{TASK} See @cart.py")

    first = rehearsal.models["claude"].wait_for_request(1)
    assert_knows_the_work(first)
    assert "global TOTAL" not in first.text
    assert rehearsal.changeover("handoff", "--print").stdout.count(TASK) == 1


def test_claude_with_silenced_hooks_gets_the_prompt_and_is_followed_to_a_new_session(rehearsal, terminal):
    claude = {"cli": "claude", "args": ["--managed-settings", '{"allowManagedHooksOnly": true}']}
    rehearsal.write_config({"models": {"primary": "codex", "secondary": claude, "tertiary": "opencode"}})
    rehearsal.models["codex"].script(Fail("usage_limit"))
    rehearsal.models["claude"].script(Say("VAT is in."), Fail("usage_limit"))

    terminal.run("changeover", "run", TASK)
    assert TASK in rehearsal.models["claude"].wait_for_request(1).text
    terminal.wait_for_answer("VAT is in.")
    assert not list(state_folder(rehearsal).rglob("session.json"))
    terminal.submit("/clear")
    terminal.wait_until(lambda: "VAT is in." not in terminal.screen(), "a new session")
    terminal.submit("Now the invoices.")

    assert "Now the invoices." in rehearsal.models["opencode"].wait_for_request(1, timeout=40).text


def test_claudes_session_cannot_be_sent_to_its_daemon(rehearsal, terminal):
    merge(rehearsal.root / ".claude/settings.json", env={"CLAUDE_CODE_DISABLE_AGENT_VIEW": "0"})
    rehearsal.models["claude"].script(Say("VAT is in."), Fail("usage_limit"))

    terminal.run("changeover", "run", "--chain", "claude,codex", TASK)
    terminal.wait_for_answer("VAT is in.")
    terminal.press("Left")
    terminal.submit("/background")
    terminal.wait_for("/background")
    terminal.submit("Now the invoices.")

    assert "Now the invoices." in rehearsal.models["codex"].wait_for_request(1).text


def test_codex_with_unforeseen_silent_hooks_reads_the_prompt_from_a_file(rehearsal, terminal, clis):
    """A wrapper turns the hooks off in the interface alone, so that nothing can tell beforehand."""
    wrapper = rehearsal.root / "bin/codex"
    off = 'if [ "$1" = --no-daemon ]; then set -- --disable hooks "$@"; fi'
    write(wrapper, f'#!/bin/sh\n{off}\nexec "{clis}/codex" "$@"\n')
    wrapper.chmod(0o755)
    codex = rehearsal.models["codex"]
    rehearsal.models["claude"].script(Fail("usage_limit"))
    read = Run('sleep 2; cat "$CHANGEOVER_RUN/launch/handoff.md"')
    codex.script(read, Say("VAT is in."), Fail("usage_limit"))

    path = f"PATH={wrapper.parent}:{rehearsal.env['PATH']}"
    terminal.run("env", path, "changeover", "run", "--chain", "claude,codex,opencode", f"{TASK} Use {SECRET}")

    assert "launch/handoff.md" in codex.wait_for_request(1).text
    assert SECRET in codex.wait_for_request(2).text
    terminal.wait_for_answer("VAT is in.")
    wait_until(lambda: not is_stored(rehearsal, SECRET), "the prompt to be erased")
    terminal.submit("Now the invoices.")
    assert "Now the invoices." in rehearsal.models["opencode"].wait_for_request(1, timeout=40).text


def test_gemini_gets_the_attachment_in_the_folders_of_its_macos_sandbox(rehearsal):
    write(rehearsal.root / ".cache/.gemini/trustedFolders.json", {str(rehearsal.project): "TRUST_FOLDER"})
    rehearsal.models["codex"].script(*work_then_refuse())

    run(rehearsal, "codex,gemini", f"{TASK} Ask ann@example.com.", env={"SANDBOX": "sandbox-exec"})

    assert_knows_the_work(rehearsal.models["gemini"].wait_for_request(1))


def test_gemini_gets_the_handoff_where_an_ignore_file_covers_its_own_folder(rehearsal):
    (rehearsal.root / ".gemini").rename(rehearsal.project / ".gemini")
    write(rehearsal.project / ".gitignore", ".gemini\n")
    rehearsal.models["codex"].script(*work_then_refuse())

    run(rehearsal, "codex,gemini", f"{TASK} See @cart.py", env={"GEMINI_CLI_HOME": str(rehearsal.project)})

    first = rehearsal.models["gemini"].wait_for_request(1)
    assert_knows_the_work(first)
    assert "global TOTAL" not in first.text


def deny_lock_files(rehearsal, agent):
    if agent == "opencode":
        rules = {"*": "ask", "edit": {"*.lock": "deny"}}
        merge(rehearsal.root / ".config/opencode/opencode.json", permission=rules)
    elif agent == "gemini":
        rule = '[[rule]]\ntoolName = "write_file"\nargsPattern = "uv.lock"\ndecision = "deny"\npriority = 1\n'
        write(rehearsal.root / ".gemini/policies/mine.toml", rule)
        merge(rehearsal.root / ".gemini/settings.json", tools={})
    else:
        write(rehearsal.root / ".grok/config.toml", '[permission]\ndeny = ["Edit(**/*.lock)"]\n')


@pytest.mark.parametrize("level", ["edit", "full"])
@pytest.mark.parametrize("agent", ["opencode", "gemini", "grok"])
def test_permissions_allow_edits_and_keep_the_users_denial(rehearsal, agent, level):
    deny_lock_files(rehearsal, agent)
    rehearsal.models[agent].script(Write("uv.lock", "x\n"), Write("vat.py", "RATE = 20\n"), Say("Done."))

    result = run(rehearsal, agent, "--permissions", level, TASK)

    assert rehearsal.run("git", "status", "--porcelain").stdout == "?? vat.py\n", result.stderr


def test_read_only_opencode_keeps_the_denials_of_the_agent_that_it_replaces(rehearsal):
    agents = {
        "build": {"permission": {"read": {"*cart.py": "deny"}}},
        "plan": {"permission": {"edit": "allow", "*": "allow"}},
    }
    merge(rehearsal.root / ".config/opencode/opencode.json", agent=agents)
    opencode = rehearsal.models["opencode"]
    read = Call("read", {"filePath": str(rehearsal.project / "cart.py")})
    opencode.script(read, Write("vat.py", "RATE = 20\n"), Run("touch made"), Say("I could only look."))

    run(rehearsal, "opencode", "--permissions", "read-only", TASK)

    assert "global TOTAL" not in opencode.wait_for_request(4).text
    assert not rehearsal.run("git", "status", "--porcelain").stdout
