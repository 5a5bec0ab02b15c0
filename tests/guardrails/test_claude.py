"""Reading Claude Code's rules, and writing other agents' rules in its words."""

import json
import os

import pytest

from changeover.agents.claude import guardrails as claude
from changeover.agents.claude.layers import given_layer
from changeover.agents.claude.rules import rule_arguments, spellings, with_absolute_rules
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.launching import Launch
from changeover.core.models import Model
from changeover.guardrails.rules import WEB_SEARCH, Action, Guardrails, Rule
from changeover.state.layout import RunLayout

NO_PUSH = {"permissions": {"deny": ["Bash(git push:*)"]}}
PUSH = Rule("command", "git push *")


@pytest.mark.parametrize(
    "file",
    [
        ".claude/settings.json",
        "shop/.claude/settings.json",
        "shop/.claude/settings.local.json",
        "etc/managed-settings.json",
        "etc/managed-settings.d/10-git.json",
        ".claude/remote-settings.json",
    ],
)
def test_each_settings_file_counts_however_it_was_saved(machine, file):
    machine.write(file, "\ufeff" + json.dumps(NO_PUSH, indent=2).replace("\n", "\r\n"))

    assert list(machine.rules("claude")) == [PUSH]


@pytest.mark.parametrize(
    "args",
    [
        ["--disallowedTools", "Skill", "Bash(git push *)", "--verbose"],
        ["--disallowed-tools=Skill,Bash(git push:*)"],
        ["--disallowedTools", "Skill Bash(git push *)", "--disallowedTools", "Glob"],
        ["--settings", json.dumps(NO_PUSH | {"env": {"TOKEN": "hunter2"}})],
        ["--settings=mine.json"],
    ],
)
def test_arguments_count_and_can_be_kept_without_their_secrets(machine, args):
    machine.write("shop/mine.json", NO_PUSH)
    kept = rule_arguments([*args, "--append-system-prompt", "hunter2"], str(machine.project))

    assert PUSH in machine.rules("claude", *args)
    assert machine.rules("claude", *kept) == machine.rules("claude", *args)
    assert "hunter2" not in str(kept)


def test_sources_that_claude_code_leaves_out_do_not_count(machine):
    machine.write(".claude/settings.json", NO_PUSH)
    assert not machine.rules("claude", "--setting-sources", "project,local")

    machine.write("etc/managed-settings.json", {"allowManagedPermissionRulesOnly": True})
    assert not machine.rules("claude")


@pytest.mark.parametrize(
    ("entry", "hidden", "shown"),
    [
        ("./.env", "shop/api/.env", ".env"),
        ("payroll/**", "shop/hr/payroll/a/b", "shop/payroll.md"),
        ("hr/payroll", "shop/hr/payroll/a", "shop/x/hr/payroll/a"),
        ("/top/**", ".claude/top/a", "shop/top/a"),
        ("~/.ssh/", ".ssh/id", "shop/.ssh/id"),
        ("//**/*.pem", "a/b.pem", "a/b.pem.txt"),
        ("../blog/k[0-9]?", "blog/k1x", "blog/kxx"),
        (r"a \(1\).txt", "shop/a (1).txt", "shop/a 1.txt"),
    ],
)
def test_each_spelling_of_a_path(machine, entry, hidden, shown):
    guardrails = machine.denying(f"Read({entry})", file=".claude/settings.json")

    assert guardrails.hides(str(machine.home / hidden))
    assert not guardrails.hides(str(machine.home / shown))


def test_a_negation_spares_a_name_but_nothing_in_a_denied_folder(machine):
    guardrails = machine.denying(
        "Read(.env.*)", "Read(vault/**)", "Read(!.env.example)", "Read(!vault/README)"
    )
    names = (".env.local", ".env.example", "vault/README")

    assert [guardrails.hides(str(machine.project / name)) for name in names] == [True, False, True]


@pytest.mark.parametrize(
    ("entry", "stopped", "allowed"),
    [
        ("WebFetch(domain:*.corp.example)", ("domain", "a.B.corp.example."), ("domain", "corp.example")),
        ("WebFetch", ("domain", "example.com"), ("connection", "example.com")),
        ("mcp__my-db", ("tool", "mcp__my_db__drop"), ("tool", "mcp__my_db2__drop")),
        ("mcp__db__drop_*", ("tool", "mcp__db__drop_all"), ("tool", "mcp__db__list")),
        ("Web*", ("tool", WEB_SEARCH), ("command", "curl x")),
        ("Bash(*)", ("command", "ls"), ("tool", WEB_SEARCH)),
        ("Bash(git * main)", ("command", "git push origin main"), ("command", "git push main x")),
    ],
)
def test_tools_and_domains(machine, entry, stopped, allowed):
    guardrails = machine.denying(entry)

    assert guardrails.broken_by([Action(*stopped)])
    assert not guardrails.broken_by([Action(*allowed)])


def test_a_list_of_tools_denies_the_others(machine):
    assert machine.stops(machine.rules("claude", "--tools", "Read,Edit"), "ls")
    assert not machine.stops(machine.rules("claude", "--tools", "Read", "Bash"), "ls")
    assert not machine.rules("claude", "--tools", "default")


def test_the_sandboxs_lists_count_only_while_it_is_on(machine):
    lists = {"filesystem": {"denyRead": ["~/.aws"]}, "network": {"deniedDomains": ["example.com"]}}
    machine.write(".claude/settings.json", {"sandbox": lists})
    assert not machine.rules("claude")

    guardrails = machine.rules("claude", "--settings", '{"sandbox": {"enabled": true}}')
    assert machine.stops(guardrails, "cat ~/.aws/config") and machine.stops(
        guardrails, "curl http://example.com/"
    )
    assert all(rule.sandboxed for rule in guardrails)


def test_rules_written_for_a_launch_are_read_back_the_same(machine):
    entries = (
        "Bash(echo (a):*)",
        "Read(.env)",
        "Edit(/src/*.py)",
        "WebSearch",
        "Task",
        "mcp__db",
        "Skill(x)",
    )
    guardrails = machine.denying(*entries, "WebFetch(domain:example.com)")

    assert machine.denying(*(entry for rule in guardrails for entry in spellings(rule))) == guardrails


def test_a_rule_in_a_given_settings_file_keeps_its_folder_when_the_file_is_merged(machine):
    path = machine.write("team/settings.json", {"permissions": {"deny": ["Read(/keys/**)"]}})
    merged = with_absolute_rules(given_layer(str(path), str(machine.project)))

    assert machine.rules("claude", "--settings", json.dumps(merged)).hides(str(machine.home / "team/keys/a"))


def test_it_says_which_rules_would_lapse(machine):
    with_exception = Rule("tool", "mcp__db__*", exceptions=("mcp__db__list",))
    needed, folder = Guardrails.of([PUSH, with_exception]), str(machine.project)

    assert claude.unenforced(needed, Seat(os.environ, [], folder)) is None
    assert list(claude.unenforced(needed, Seat(os.environ, ["--bare"], folder)).rules) == [with_exception]
    machine.write("etc/managed-settings.json", {"allowManagedPermissionRulesOnly": True})
    assert claude.unenforced(needed, Seat(os.environ, [], folder)).rules == needed


def test_a_second_accounts_own_list_of_tools_brings_none_back(machine, tmp_path):
    launch = Launch(
        model=Model(name="work", agent="claude", account=""),
        executable="claude",
        folder=str(machine.project),
        env=os.environ,
        files=RunLayout(folder=str(tmp_path)),
        headless=True,
        guardrails=machine.rules("claude", "--tools", "Read,Grep"),
    )

    assert claude.with_guardrails({}, ["--tools", "Read", "NotebookEdit"], launch, [])[1] == ["--tools=Read"]
