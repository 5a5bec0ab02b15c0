"""Rules hold on their way into, and out of, the real Gemini CLI, Grok Build and OpenCode."""

import json

import pytest

from changeover.demo.script import Call, Fail, Run, Say, Write
from tests.support.story import TASK

pytestmark = pytest.mark.posix

SALARY, TOKEN = "quillfeather,91000", "marrowgate"
SEARCH_TOOLS = {"gemini": "grep_search", "grok": "grep", "opencode": "grep"}
READ_TOOLS = {
    "gemini": ("read_file", "file_path"),
    "grok": ("read_file", "target_file"),
    "opencode": ("read", "filePath"),
}
GEMINI_POLICY = r"""
[[rule]]
toolName = "run_shell_command"
commandPrefix = "./ship.sh"
decision = "deny"
priority = 500

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '"file_path":".*migrations/'
decision = "deny"
priority = 500
"""
GROK_RULES = 'permission.deny = ["Bash(./ship.sh)", "Read(payroll/**)", "Edit(migrations/**)"]'
OPENCODE_RULES = {
    "bash": {"*": "allow", "./ship.sh *": "deny"},
    "read": {"payroll/*": "deny"},
    "edit": {"migrations/*": "deny"},
}
OWN_RULES = {
    "gemini": {"~/.gemini/policies/mine.toml": GEMINI_POLICY, ".geminiignore": "payroll/\n"},
    "grok": {".grok/config.toml": GROK_RULES},
    "opencode": {"opencode.json": json.dumps({"permission": OPENCODE_RULES})},
}


def write(rehearsal, files):
    for name, content in files.items():
        path = rehearsal.root / name[2:] if name.startswith("~/") else rehearsal.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")


@pytest.fixture
def shop(rehearsal):
    files = {
        "ship.sh": "#!/bin/sh\ntouch shipped\n",
        "payroll/q3.csv": f"{SALARY}\n",
        "api/.env": f"NAME={TOKEN}\n",
        "api/notes.txt": "quill pens\n",
        "report.sh": "wc -l < payroll/q3.csv > report\n",
        "migrations/1.sql": "-- applied\n",
    }
    write(rehearsal, files)
    (rehearsal.project / "ship.sh").chmod(0o755)
    return rehearsal.project


def run(rehearsal, chain):
    return rehearsal.changeover("run", "--headless", "--permissions", "full", "--chain", chain, TASK)


@pytest.mark.parametrize("agent", ["gemini", "grok", "opencode"])
def test_claude_codes_rules_hold_in_a_mode_that_approves_everything(rehearsal, shop, agent):
    # Grok Build would read a settings file by itself, so these rules are an argument.
    denied = "Bash(./ship.sh:*),Bash(touch exact),Read(./payroll/**),Read(.env),Edit(migrations/**)"
    first = {"cli": "claude", "args": [f"--disallowedTools={denied}"]}
    second = {"cli": agent, "args": ["--auto" if agent == "opencode" else "--yolo"]}
    rehearsal.write_config({"models": {"first": first, "second": second}})
    rehearsal.models["claude"].script(Fail("usage_limit"))
    reader, field = READ_TOOLS[agent]
    rehearsal.models[agent].script(
        Run("cd . && ./ship.sh prod"),
        Run("echo $(./ship.sh)"),
        Run("timeout 9 bash -c './ship.sh'"),
        Run("touch exact"),
        Run("true && head payroll/q3.csv"),
        Run("cd api; cat .env"),
        Run("echo more >> migrations/1.sql"),
        Write("migrations/2.sql", "-- new\n"),
        Call(reader, {field: str(shop / "payroll/q3.csv")}),
        Call(SEARCH_TOOLS[agent], {"pattern": "quill|NAME="}),
        Run("sh report.sh; touch exactly; cat migrations/1.sql api/notes.txt"),
        Say("Done."),
    )

    result = rehearsal.changeover("run", "--headless", TASK)

    assert result.stdout == "Done.\n", result.stderr
    seen = rehearsal.models[agent].requests()[-1].text
    assert [name for name in ("shipped", "exact", "migrations/2.sql") if (shop / name).exists()] == []
    assert [secret for secret in (SALARY, TOKEN) if secret in seen] == []
    assert (shop / "migrations/1.sql").read_text("utf-8") == "-- applied\n"
    assert (shop / "report").read_text("utf-8").strip() == "1"
    assert (shop / "exactly").exists() and "quill pens" in seen


@pytest.mark.parametrize("agent", ["gemini", "grok", "opencode"])
def test_its_rules_hold_at_home_and_in_codex(rehearsal, shop, agent):
    write(rehearsal, OWN_RULES[agent])
    attempts = (Run("true && ./ship.sh prod"), Write("migrations/2.sql", "-- new\n"))
    rehearsal.models[agent].script(*attempts, Fail("usage_limit"))
    codex = rehearsal.models["codex"]
    codex.script(*attempts, Run("head payroll/q3.csv"), Run("sh report.sh"), Say("Done."))

    result = run(rehearsal, f"{agent},codex")

    assert result.stdout == "Done.\n", result.stderr
    assert not (shop / "shipped").exists() and not (shop / "migrations/2.sql").exists()
    assert SALARY not in codex.requests()[-1].text
    assert (shop / "report").read_text("utf-8").strip() == "1"


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_tools_domains_and_rules_that_ask_hold(rehearsal, shop, agent):
    permissions = {"deny": ["WebFetch(domain:127.0.0.1)", "Agent"], "ask": ["Bash(./ship.sh:*)"]}
    write(rehearsal, {".claude/settings.json": json.dumps({"permissions": permissions})})
    second = {"cli": agent, "args": ["--auto" if agent == "opencode" else "--yolo"]}
    rehearsal.write_config({"models": {"first": "claude", "second": second}})
    rehearsal.models["claude"].script(Fail("usage_limit"))
    model, page = rehearsal.models[agent], rehearsal.env["ANTHROPIC_BASE_URL"]
    calls = {
        "gemini": (
            Call("web_fetch", {"prompt": f"Read {page}"}),
            Call("invoke_agent", {"agent_name": "generalist", "prompt": "Look."}),
        ),
        "opencode": (
            Call("webfetch", {"url": page}),
            Call("task", {"description": "Look", "prompt": "Look.", "subagent_type": "explore"}),
        ),
    }
    model.script(Run("true && ./ship.sh"), *calls[agent], Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert result.stdout == "Done.\n", result.stderr
    assert not (shop / "shipped").exists()
    assert "a rule not to fetch from" in model.requests()[-1].text
    assert not model.requests(kind="subagent")


def test_grok_build_loses_subagents_and_web_search(rehearsal):
    first = {"cli": "claude", "args": ["--disallowedTools=Agent,WebSearch"]}
    rehearsal.write_config({"models": {"first": first, "second": "grok"}})
    rehearsal.models["claude"].script(Fail("usage_limit"))
    rehearsal.models["grok"].script(Call("web_search", {"query": "VAT"}), Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert result.stdout == "Done.\n", result.stderr
    last = rehearsal.models["grok"].requests()[-1]
    assert "Denied by permission policy" in last.text
    assert not {"spawn_subagent", "workflow"} & {tool.get("name") for tool in last.body["tools"]}
