"""Reading Codex's rules, and what it can enforce."""

import os

import pytest

from changeover.agents.codex import guardrails as codex
from changeover.agents.codex.hooks import SESSION_FLAGS_FILE, trust_entry, trusted_options
from changeover.agents.codex.layers import layers_of
from changeover.agents.codex.rules import rule_arguments
from changeover.agents.engine.enforcing import Seat
from changeover.guardrails.rules import WEB_SEARCH, Action, Guardrails, Rule

PUSH = Rule("command", "git push *")
NO_PUSH = 'prefix_rule(pattern = ["git", "push"], decision = "forbidden")\n'
PROFILE = """
default_permissions = "mine"
[permissions.base]
extends = ":workspace"
filesystem = {"~/.ssh" = "deny", "~/.ssh/config" = "read", "~/notes" = "read"}
[permissions.mine]
extends = "base"
filesystem.":workspace_roots" = {"**/*.env" = "deny", "docs" = "read"}
[permissions.unused.filesystem]
"~/notes" = "deny"
"""


def sent_by_the_workspace(machine, requirements):
    bundle = {"requirements_toml": {"enterprise_managed": [{"contents": requirements}]}}
    machine.write(".codex/cloud-config-bundle-cache.json", {"signed_payload": {"bundle": bundle}})


@pytest.mark.parametrize("folder", [".codex", "shop/.codex", "etc"])
def test_each_rules_file_counts_however_it_was_saved(machine, folder):
    machine.write(".codex/config.toml", f"[projects.'{machine.project}']\ntrust_level = 'trusted'")
    machine.write(f"{folder}/rules/team.rules", "\ufeff# Ours\r\n" + NO_PUSH.replace("\n", "\r\n"))

    assert list(machine.rules("codex")) == [PUSH]
    assert bool(machine.rules("codex", "--ignore-rules")) == (folder == "etc")


def test_alternatives_names_and_loops_are_followed_and_allowances_left_behind(machine):
    source = """
GIT = ["git"]
prefix_rule(pattern=["ls"])
prefix_rule(pattern=["make"], decision="allow")
prefix_rule(GIT + [["push", "clean"]], "prompt", justification="Ask.")
for name in ["a", "b"]:
    prefix_rule(pattern=[f"./{name}.sh"], decision="forbidden", match=["./a.sh"])
"""
    machine.write(".codex/rules/default.rules", source)

    assert [(rule.pattern, rule.asks) for rule in machine.rules("codex")] == [
        ("git push *", True),
        ("git clean *", True),
        ("./a.sh *", False),
        ("./b.sh *", False),
    ]


def test_a_rules_file_that_cannot_be_followed_is_not_taken_as_empty(machine):
    path = machine.write(".codex/rules/default.rules", f"def deny():\n    {NO_PUSH}deny()\n")

    assert list(machine.rules("codex")) == [Rule("unknown", str(path))]


@pytest.mark.parametrize("is_sent", [False, True])
def test_requirements_count(machine, is_sent):
    requirements = """
permissions.filesystem.deny_read = ["~/.aws"]
rules.prefix_rules = [{pattern = [{token = "git"}, {any_of = ["push"]}], decision = "forbidden"}]
"""
    if is_sent:
        sent_by_the_workspace(machine, requirements)
    else:
        machine.write("etc/requirements.toml", requirements)

    guardrails = machine.rules("codex")
    assert PUSH in guardrails and guardrails.hides(str(machine.home / ".aws/config"))


@pytest.mark.parametrize(("file", "args"), [("config.toml", []), ("safe.config.toml", ["-p", "safe"])])
def test_the_selected_profile_and_those_that_it_extends_count(machine, file, args):
    machine.write(f".codex/{file}", PROFILE)
    guardrails = machine.rules("codex", *args)

    def denied(kind):
        names = (".ssh/id", ".ssh/config", "shop/a/b.env", "shop/docs/a", "shop/cart.py", "notes/a")
        return [name for name in names if guardrails.broken_by([Action(kind, str(machine.home / name))])]

    assert denied("read") == [".ssh/id", "shop/a/b.env"]
    assert denied("edit") == [".ssh/id", ".ssh/config", "shop/a/b.env", "shop/docs/a"]
    assert not machine.rules("codex", *args, "--sandbox", "workspace-write")


def test_a_projects_config_counts_only_if_the_project_is_trusted(machine):
    machine.write("shop/.codex/config.toml", 'web_search = "disabled"')
    assert not machine.rules("codex")

    machine.write(".codex/config.toml", f"[projects.'{machine.project}']\ntrust_level = 'trusted'")
    assert list(machine.rules("codex")) == [Rule("tool", WEB_SEARCH)]


def test_arguments_count_and_can_be_kept_without_their_secrets(machine):
    args = ["-c", "web_search=disabled", '--config=mcp_servers.db.enabled_tools=["list"]']
    kept = rule_arguments([*args, "-c", 'mcp_servers.db.env={KEY="hunter2"}'], str(machine.project))
    guardrails = machine.rules("codex", *kept)

    tools = (WEB_SEARCH, "mcp__db__drop", "mcp__db__list")
    assert [bool(guardrails.broken_by([Action("tool", tool)])) for tool in tools] == [True, True, False]
    assert "hunter2" not in str(kept)


@pytest.mark.parametrize(
    ("args", "requirements"),
    [
        (["--disable", "hooks"], ""),
        (["-c", "hooks.Stop=[]"], ""),
        ([], "allow_managed_hooks_only = true"),
        ([], "features.hooks = false"),
    ],
)
def test_without_hooks_only_the_rules_that_need_them_lapse(machine, args, requirements):
    sent_by_the_workspace(machine, requirements)
    kept = [Rule("tool", WEB_SEARCH), Rule("tool", "mcp__absent__*"), Rule("read", "/keys", sandboxed=True)]

    lapse = codex.unenforced(Guardrails.of([PUSH, *kept]), Seat(os.environ, args, str(machine.project)))

    assert list(lapse.rules) == [PUSH]


@pytest.mark.parametrize(
    ("listed", "holds"), [([{"trustStatus": "trusted"}], True), ([], False), (None, False)]
)
def test_its_own_word_decides_whether_our_hook_loads(machine, monkeypatch, listed, holds):
    hooks = [{"source": "sessionFlags", "enabled": True} | hook for hook in listed or ()]
    answer = None if listed is None else {"result": {"data": [{"hooks": hooks}]}}
    monkeypatch.setattr("changeover.agents.codex.app_server.first_answer", lambda *_: answer)

    lapse = codex.unenforced(Guardrails.of([PUSH]), Seat(os.environ, [], str(machine.project), "codex"))

    assert (lapse is None) == holds


def test_an_account_that_does_not_trust_the_project_is_given_its_rules(machine):
    machine.write("shop/.codex/rules/team.rules", NO_PUSH)
    untrusting = machine.rules("codex")
    machine.write(".codex/config.toml", f"[projects.'{machine.project}']\ntrust_level = 'trusted'")

    assert machine.stops(untrusting, "git push")
    assert list(machine.rules("codex").without(untrusting)) == [PUSH]


def test_rules_inside_a_typed_table_are_kept_without_its_secrets(machine):
    server = 'mcp_servers.db={command="db", env={KEY="hunter2"}, disabled_tools=["drop"]}'
    kept = rule_arguments(["-c", server, "-cfeatures={shell_tool=false}"], str(machine.project))

    assert set(machine.rules("codex", *kept)) == {Rule("tool", "mcp__db__drop"), Rule("command", "*")}
    assert "hunter2" not in str(kept)


def test_a_hook_that_the_user_once_turned_off_does_not_silence_the_guard_at_its_position(machine):
    key = trust_entry(SESSION_FLAGS_FILE, "PreToolUse", 1, {})[0]
    machine.write(".codex/config.toml", f"[hooks.state.'{key}']\nenabled = false")
    table = {"PreToolUse": [{"hooks": [{"type": "command", "command": name}]} for name in ("hook", "guard")]}

    config = layers_of(str(machine.home / ".codex"), trusted_options(table), str(machine.project)).config

    assert config["hooks"]["state"][key]["enabled"] is True
