"""Reading the rules of the agents besides Claude Code and Codex, and what each can enforce."""

import json
import os
import re

import pytest

from changeover.agents.engine.enforcing import Seat
from changeover.agents.registry import agent_named
from changeover.guardrails.expressions import as_wildcards, command_expression, naming_expressions
from changeover.guardrails.rules import SUBAGENTS, WEB_SEARCH, Action, Guardrails, Rule

PUSH = Rule("command", "git push *")


def stopped(machine, guardrails, *lines):
    return [line for line in lines if machine.stops(guardrails, line)]


def policy(decision="deny", priority=100, tool="run_shell_command", **more):
    fields = {"toolName": tool, "decision": decision, "priority": priority, **more}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())


@pytest.mark.parametrize("agent", ["gemini", "grok", "opencode", "cursor", "openclaw"])
def test_an_agents_defaults_are_not_rules(machine, agent):
    assert not machine.rules(agent)


def test_geminis_policies_count_by_priority(machine):
    policies = [
        policy("allow", 200, commandPrefix="git status"),
        policy(commandPrefix="git"),
        policy(commandRegex=r"npm\s+(publish|unpublish)"),
        policy(commandPrefix="make", modes=["plan"]),
        policy("ask_user", 1),
    ]
    machine.write(".gemini/policies/mine.toml", "\ufeff" + "".join(policies).replace("\n", "\r\n"))

    lines = ("git push", "git status -s", "ls && npm publish", "npm test", "make")
    assert stopped(machine, machine.rules("gemini"), *lines) == ["git push", "ls && npm publish"]


def test_a_gemini_policy_that_wildcards_cannot_say_is_unknown(machine):
    path = machine.write("shop/mine.toml", policy(commandRegex="rm -[rf]{2}"))
    kept = agent_named("gemini").rules.rule_arguments(["--policy", "mine.toml"], str(machine.project))

    assert list(machine.rules("gemini", *kept)) == [Rule("unknown", str(path))]


def test_geminis_settings_count_and_a_projects_only_if_it_is_trusted(machine):
    machine.write(".gemini/settings.json", {"mcp": {"excluded": ["db"]}})
    machine.write("shop/.gemini/settings.json", {"tools": {"exclude": ["google_web_search"]}})
    assert list(machine.rules("gemini")) == [Rule("tool", "mcp__db__*")]

    machine.write(".gemini/trustedFolders.json", {str(machine.project): "TRUST_FOLDER"})
    assert Rule("tool", WEB_SEARCH) in machine.rules("gemini")


@pytest.mark.parametrize("agent", ["gemini", "cursor"])
def test_an_ignore_file_hides_content_but_lets_commands_handle_the_files(machine, agent):
    machine.write(f"shop/.{agent}ignore", "# Secrets\r\n.env*\r\n!.env.example\r\n\r\n/dist/\r\n")

    lines = ("cat a/.env", "cat .env.example", "cat dist/x", "cat a/dist/x", "rm -rf dist", "ls dist")
    assert stopped(machine, machine.rules(agent), *lines) == ["cat a/.env", "cat dist/x"]


def test_a_rule_that_an_agent_keeps_in_part_does_not_stand_in_for_the_whole_one(machine):
    machine.write("shop/.geminiignore", ".env")
    claudes = machine.denying("Read(.env)")

    assert claudes.without(machine.rules("gemini")) == claudes
    assert not machine.rules("gemini").without(claudes)


def test_groks_rules_count_in_each_spelling_and_so_do_claude_codes(machine):
    machine.write(
        ".grok/config.toml", 'permission.rules = [{action = "deny", tool = "bash", pattern = "rm *"}]'
    )
    machine.write("shop/.grok/config.toml", 'permission.ask = ["Edit(docs/**)"]')
    machine.denying("Bash(git push:*)")
    args = ["--deny", "WebFetch(domain:example.com)", "--no-subagents", "--model", "any"]
    guardrails = machine.rules("grok", *agent_named("grok").rules.rule_arguments(args, ""))

    lines = ("rm a", "touch docs/a", "git push -f", "rmdir a", "cat docs/a")
    assert stopped(machine, guardrails, *lines) == ["rm a", "touch docs/a", "git push -f"]
    assert guardrails.broken_by([Action("domain", "api.example.com")])
    assert guardrails.broken_by([Action("tool", SUBAGENTS)])


def test_opencodes_last_matching_entry_wins_across_layers_and_agents(machine):
    users = {"bash": {"*": "deny", "./gradlew *": "allow", "git *": "allow", "git push *": "deny"}}
    machine.write(".config/opencode/opencode.json", {"permission": users})
    machine.write("shop/opencode.jsonc", '// Ours\n{"permission": {"bash": {"ls *": "allow",}}}')
    agent = '---\ndescription: Note: careful\npermission:\n  bash:\n    "git log *": deny\n---\nWork.'
    machine.write("shop/.opencode/agents/careful.md", agent)

    lines = ("make", "git push", "git log", "./gradlew test", "ls -l")
    assert stopped(machine, machine.rules("opencode"), *lines) == ["make", "git push"]
    assert stopped(machine, machine.rules("opencode", "--agent", "careful"), *lines) == list(lines[:3])


def test_opencodes_paths_tools_and_servers_count_and_its_approval_mode_does_not(machine):
    permission = {
        "bash": "ask",
        "edit": {"*": "ask", "*.lock": "deny"},
        "external_directory": {"~/.ssh/*": "deny"},
        "db_drop": "deny",
    }
    machine.write(
        "shop/opencode.json", {"permission": permission, "tools": {"task": False}, "mcp": {"db": {}}}
    )
    guardrails = machine.rules("opencode")

    lines = ("touch a/uv.lock", "cat ~/.ssh/id", "touch a.py", "cat uv.lock")
    assert stopped(machine, guardrails, *lines) == ["touch a/uv.lock", "cat ~/.ssh/id"]
    assert Rule("tool", SUBAGENTS) in guardrails
    call = {"tool": "db_drop", "args": {}, "cwd": str(machine.project)}
    assert guardrails.broken_by(agent_named("opencode").guard.actions(call))


def test_cursors_deny_rules_count(machine, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    machine.write(".cursor/cli-config.json", {"permissions": {"deny": ["Shell(rm)", "Shell(git:push*)"]}})
    machine.write("shop/.cursor/cli.json", {"permissions": {"deny": ["Write(**/*.key)"]}})

    lines = ("rm a", "git push", "touch a/b.key", "git log", "cat a/b.key")
    assert stopped(machine, machine.rules("cursor"), *lines) == list(lines[:3])


def test_openclaws_denied_tools_count(machine):
    machine.write(".openclaw/openclaw.json", "{ // it's mine\n tools: {deny: ['Group:Web', 'browser',]}}")

    assert list(machine.rules("openclaw")) == [Rule("tool", WEB_SEARCH), Rule("domain", "*")]


@pytest.mark.parametrize(
    ("agent", "args", "lapses"),
    [
        ("gemini", [], ["sandboxed", "excepted"]),
        ("grok", [], ["sandboxed", "excepted"]),
        ("opencode", [], ["sandboxed"]),
        ("opencode", ["--pure"], ["plain", "sandboxed", "excepted"]),
        ("cursor", [], ["plain", "sandboxed", "excepted"]),
    ],
)
def test_each_agent_says_what_it_cannot_enforce(machine, agent, args, lapses):
    rules = {
        "plain": PUSH,
        "sandboxed": Rule("read", "/keys", sandboxed=True),
        "excepted": Rule("read", "/a/*", exceptions=("/a/b",)),
    }
    seat = Seat(os.environ, args, str(machine.project))

    lapse = agent_named(agent).guard.unenforced(Guardrails.of(rules.values()), seat)

    assert list(lapse.rules) == [rules[name] for name in lapses]


def test_gemini_in_a_container_enforces_nothing(machine):
    seat = Seat({**os.environ, "GEMINI_SANDBOX": "docker"}, [], str(machine.project))

    assert "sandbox" in agent_named("gemini").guard.unenforced(Guardrails.of([PUSH]), seat).cause


@pytest.mark.parametrize(
    ("expression", "wildcards"),
    [(r"git (push|pull)", ["git push", "git pull"]), (r".*\.envs?", ["*.envs", "*.env"]), (r"\d+", None)],
)
def test_simple_expressions_become_wildcards(expression, wildcards):
    assert as_wildcards(expression) == wildcards


@pytest.mark.posix
@pytest.mark.parametrize(
    ("line", "is_stopped"),
    [
        ("CI=1 git push origin", True),
        ('head -n 5 "api/.env"', True),
        ("grep -n KEY /shop/.env", True),
        ("wc -l < .env", True),
        ("git show HEAD:.env", True),
        ("cp a.sql ./db/b.sql", True),
        ("echo a>>db/b.sql", True),
        ("git pushy", False),
        ("git commit -m 'git push later'", False),
        ("cat .env.example my.env", False),
        ("node --env-file=.env app.js", False),
        ("echo .env >> .gitignore", False),
        ("grep -n .env .gitignore", False),
        ("cp db/b.sql a.sql", False),
        ("cat db/b.sql", False),
    ],
)
def test_expressions_stop_the_commands_that_their_rules_do(line, is_stopped):
    rules = (Rule("read", "/shop/**/.env"), Rule("edit", "/shop/db"))
    expressions = [
        command_expression(PUSH.pattern),
        *(e for r in rules for e in naming_expressions(r, "/shop")),
    ]

    assert any(re.match(each, f"{json.dumps(line)[1:]}\0") for each in expressions) == is_stopped
    assert not any(re.search(r"\)[*+?{]", each) for each in expressions)  # Gemini CLI would skip it.


@pytest.mark.parametrize("file", [".github/copilot/settings.json", ".claude/settings.local.json"])
def test_copilot_enforces_nothing_in_a_project_that_turns_hooks_off(machine, file):
    guard, seat = agent_named("copilot").guard, Seat(os.environ, [], str(machine.project))
    assert guard.unenforced(Guardrails.of([PUSH]), seat) is None

    machine.write(f"shop/{file}", {"disableAllHooks": True})

    assert list(guard.unenforced(Guardrails.of([PUSH]), seat).rules) == [PUSH]


def test_each_policy_after_one_option_of_geminis_counts(machine):
    paths = [str(machine.write(f"{name}.toml", policy(commandPrefix=name))) for name in ("make", "rm")]
    kept = agent_named("gemini").rules.rule_arguments(["--policy", *paths], str(machine.project))

    assert [rule.pattern for rule in machine.rules("gemini", *kept)] == ["make *", "rm *"]
