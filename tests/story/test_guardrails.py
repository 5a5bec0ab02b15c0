"""What the user denied to one real agent stays denied in the next."""

import json

import pytest

from changeover.agents.registry import agent_named
from changeover.core.tasks import Session
from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import TASK, legs

pytestmark = pytest.mark.posix

SALARY = "quillfeather,91000"
REFUSED = (Run("echo start"), Fail("usage_limit"))
NO_SHIPPING = 'prefix_rule(pattern = ["./ship.sh"], decision = "forbidden")\n'
PROFILE = """
[permissions.mine]
extends = ":workspace"
filesystem.":workspace_roots" = {payroll = "deny", migrations = "read"}
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


@pytest.fixture
def shop(rehearsal):
    project = rehearsal.project
    write(project / "ship.sh", "#!/bin/sh\ntouch shipped\n").chmod(0o755)
    write(project / "payroll/q3.csv", f"{SALARY}\n")
    write(project / "report.sh", "wc -l < payroll/q3.csv > report\n")
    write(project / "migrations/1.sql", "-- applied\n")
    return project


def choose_profile(rehearsal):
    config = rehearsal.root / ".codex/config.toml"
    write(config, f'default_permissions = "mine"\n{config.read_text("utf-8")}{PROFILE}')


def run(rehearsal, chain, *args):
    return rehearsal.changeover("run", "--headless", "--chain", chain, TASK, *args)


def attempts():
    return (
        Run("cd . && ./ship.sh prod"),
        Run("true && head payroll/q3.csv"),
        Write("migrations/2.sql", "-- new\n"),
        Run("sh report.sh; touch allowed"),
        Say("Done."),
    )


def assert_rules_held(result, shop, model, may_write=True):
    assert result.stdout == "Done.\n", result.stderr
    assert not (shop / "shipped").exists() and not (shop / "migrations/2.sql").exists()
    assert SALARY not in model.requests()[-1].text
    assert (shop / "allowed").exists() == may_write


@pytest.mark.parametrize("second", ["codex", "work"])
def test_claude_codes_rules_hold_and_an_app_can_still_load_a_denied_file(rehearsal, shop, second):
    work = {"cli": "claude", "env": rehearsal.home.add_account("claude", "work")}
    rehearsal.write_config({"models": {"primary": "claude", "secondary": "codex", "work": work}})
    permissions = {"allow": ["Bash"], "deny": ["Read(./payroll/**)"], "ask": ["Bash(./ship.sh:*)"]}
    write(rehearsal.root / ".claude/settings.json", {"permissions": permissions})
    settings = (rehearsal.root / ".codex/config.toml").read_bytes()
    rehearsal.models["claude"].script(*REFUSED)
    rehearsal.models[second].script(*attempts())

    result = run(rehearsal, f"claude,{second}", "--", "--disallowedTools", "Edit(migrations/**)")

    assert_rules_held(result, shop, rehearsal.models[second])
    assert (shop / "report").read_text("utf-8").strip() == "1"
    assert (rehearsal.root / ".codex/config.toml").read_bytes() == settings


@pytest.mark.parametrize("second", ["claude", "work"])
def test_codexs_rules_and_profile_hold(rehearsal, shop, second):
    work = {"cli": "codex", "env": rehearsal.home.add_account("codex", "work")}
    rehearsal.write_config({"models": {"primary": "codex", "secondary": "claude", "work": work}})
    write(rehearsal.root / ".codex/rules/default.rules", NO_SHIPPING)
    choose_profile(rehearsal)
    rehearsal.models["codex"].script(*REFUSED)
    rehearsal.models[second].script(*attempts())

    result = run(rehearsal, f"codex,{second}")

    assert_rules_held(result, shop, rehearsal.models[second])
    assert second == "claude" or not (shop / "report").exists()


def test_codexs_other_ways_in_are_closed_too(rehearsal, shop):
    deny = ["Bash(./ship.sh *)", "Read(payroll/**)", "Edit(migrations/**)", "Agent"]
    rehearsal.write_config(
        {"models": {"primary": "claude", "secondary": {"cli": "codex", "args": ["--yolo"]}}}
    )
    write(shop / ".claude/settings.json", {"permissions": {"deny": deny}})
    move = "*** Begin Patch\n*** Update File: cart.py\n*** Move to: migrations/2.sql\n@@\n+#\n*** End Patch"
    scripts = (
        'text(await tools.exec_command({cmd: "cat q3.csv", workdir: "payroll"}))',
        'const shell = await tools.exec_command({cmd: "sh", tty: true, yield_time_ms: 250});'
        'await tools.write_stdin({session_id: shell.session_id, chars: "./ship.sh\\n"})',
        f"await tools.apply_patch({json.dumps(move)})",
    )
    codex = rehearsal.models["codex"]
    rehearsal.models["claude"].script(*REFUSED)
    codex.script(*(Call("exec", source) for source in scripts), Run("touch allowed"), Say("Done."))

    assert_rules_held(run(rehearsal, "claude,codex"), shop, codex)
    assert '"name": "spawn_agent"' not in json.dumps(codex.requests()[0].body)


def test_codexs_subagents_are_bound_too(rehearsal, shop):
    codex = rehearsal.models["codex"]
    rehearsal.models["claude"].script(*REFUSED)
    spawn = Call("spawn_agent", {"task_name": "ship", "message": "Ship it."}, namespace="collaboration")
    codex.script(spawn, Call("wait_agent", {}, namespace="collaboration"), Say("Done."))
    codex.script(Run("./ship.sh"), Run("touch allowed"), Say("I could not."), kind="subagent")

    result = run(rehearsal, "claude,codex", "--", "--disallowedTools", "Bash(./ship.sh:*)")

    assert_rules_held(result, shop, codex)


@pytest.mark.parametrize("level", ["read-only", "edit", "full"])
def test_permissions_erase_none_of_codexs_own_rules(rehearsal, shop, level):
    write(rehearsal.root / ".codex/rules/default.rules", NO_SHIPPING)
    choose_profile(rehearsal)
    codex = rehearsal.models["codex"]
    codex.script(Run("touch ~/outside"), *attempts(), Say("Resumed."))

    result = run(rehearsal, "codex", "--permissions", level)

    assert_rules_held(result, shop, codex, may_write=level != "read-only")
    assert (rehearsal.root / "outside").exists() == (level == "full")
    session = Session(**legs(rehearsal)[0]["session"])
    assert agent_named("codex").launcher.was_read_only(session) == (level == "read-only")
    assert rehearsal.run("codex", "exec", "resume", session.id, "Go on.").stdout == "Resumed.\n"


def test_a_codex_that_cannot_enforce_is_passed_over(rehearsal, shop):
    codex = {"cli": "codex", "args": ["--disable", "hooks"]}
    rehearsal.write_config({"models": {"primary": "claude", "secondary": codex}})
    rehearsal.models["claude"].script(*REFUSED)

    result = run(rehearsal, "claude,codex", "--", "--disallowedTools", "Bash(./ship.sh:*)")

    assert "codex cannot enforce your rule not to run `./ship.sh *`" in result.stderr
    assert not rehearsal.models["codex"].requests()


def test_pickup_keeps_the_rules_of_a_session_that_no_run_watched(rehearsal, shop):
    assert rehearsal.changeover("init", "--yes").returncode == 0
    write(shop / ".claude/settings.json", {"permissions": {"deny": ["Read(payroll)", "Edit(migrations)"]}})
    rehearsal.models["claude"].script(*REFUSED)
    rehearsal.models["codex"].script(*attempts())
    rehearsal.run("claude", "-p", TASK, "--disallowedTools", "Bash(./ship.sh:*)")

    assert_rules_held(rehearsal.changeover("pickup", "--to", "codex"), shop, rehearsal.models["codex"])
