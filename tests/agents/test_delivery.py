"""What every agent's launch carries, where a held prompt is kept, and what --permissions outranks."""

import json
import os
import sys
from pathlib import Path

import pytest

from changeover.agents.codex import app_server
from changeover.agents.engine.arguments import option_values, without_options
from changeover.agents.engine.launching import Launch
from changeover.agents.engine.prompts import erase_prompt
from changeover.agents.gemini import configuration
from changeover.agents.opencode import permissions
from changeover.agents.registry import agent_named
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.state.layout import RunLayout

HANDOFF = "[Changeover] Handoff of a coding task.\nAsk ann@example.com.\n[Changeover] End of handoff."
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
HELD = f"Push it with {SECRET} please."
LAUNCHES = [
    *((name, False) for name in ("claude", "codex", "gemini", "grok", "cursor", "opencode", "other")),
    *((name, True) for name in ("claude", "codex", "gemini", "grok", "cursor", "opencode", "other")),
    ("openclaw", True),
]
each_launch = pytest.mark.parametrize(("name", "headless"), LAUNCHES)


@pytest.fixture
def launch_of(tmp_path, monkeypatch):
    monkeypatch.setattr(permissions, "_resolved_config", lambda launch: {})
    monkeypatch.setattr(app_server, "ask", lambda *_: {})

    def launch_of(name, headless=False, **fields):
        command = ("mine",) if headless else ("mine", "{prompt}")
        model = Model(name=name, agent=name, account=name, command=command if name == "other" else ())
        place = {"folder": os.getcwd(), "files": RunLayout(folder=str(tmp_path)), "env": dict(os.environ)}
        return Launch(model=model, executable=sys.executable, headless=headless, **place | fields)

    return launch_of


def start(launch):
    return agent_named(launch.model.agent).launcher.invocation(launch)


def prompt_of(started):
    """All that reaches the agent with no hook and no attachment."""
    files = (Path(path).read_text("utf-8") for path in option_values(started.argv, "--prompt-file"))
    return "\n".join([*started.argv, started.stdin or "", *files])


def files_with(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text in path.read_text("utf-8")]


@each_launch
def test_the_launch_alone_has_the_handoff_or_else_its_path_and_the_request(
    launch_of, tmp_path, isolated_home, name, headless
):
    prompt = prompt_of(start(launch_of(name, headless, handoff=HANDOFF, open_request="Add VAT.")))

    lasting = [path for path in files_with(HANDOFF, tmp_path, isolated_home) if "delivery" not in path.parts]
    assert HANDOFF in prompt or ("Add VAT." in prompt and any(str(path) in prompt for path in lasting))


@each_launch
@pytest.mark.parametrize("handoff", [HANDOFF, HANDOFF + "\nA line." * 12_000], ids=["short", "long"])
def test_a_held_prompt_is_an_argument_only_where_there_is_no_other_way(launch_of, name, headless, handoff):
    started = start(launch_of(name, headless, handoff=handoff, held_prompt=HELD, open_request=HELD))

    has_no_other_way = not headless and name in ("cursor", "other")
    assert any(SECRET in word for word in (*started.argv, *started.env.values())) == has_no_other_way


@each_launch
@pytest.mark.parametrize("held", [HELD, HELD + " More." * 4000], ids=["short", "long"])
def test_erasing_leaves_a_held_prompt_in_no_file_that_outlasts_the_first_reply(
    launch_of, tmp_path, isolated_home, name, headless, held
):
    launch = launch_of(name, headless, handoff=HANDOFF, held_prompt=held)
    started = start(launch)
    assert SECRET in prompt_of(started) or files_with(SECRET, tmp_path, isolated_home)

    erase_prompt(launch)

    assert [
        path for path in files_with(SECRET, tmp_path, isolated_home) if "delivery" not in path.parts
    ] == []


def test_a_held_prompt_is_not_left_to_a_hook_that_codexs_policy_turns_out_to_forbid(
    launch_of, monkeypatch, isolated_home
):
    def fetch_policy(*_):
        policy = {"id": "1", "name": "org", "contents": "allow_managed_hooks_only = true\n"}
        cached = {"signed_payload": {"bundle": {"requirements_toml": {"enterprise_managed": [policy]}}}}
        (isolated_home / ".codex").mkdir()
        (isolated_home / ".codex/cloud-config-bundle-cache.json").write_text(json.dumps(cached), "utf-8")

    monkeypatch.setattr(app_server, "ask", fetch_policy)

    assert start(launch_of("codex", handoff=HANDOFF, held_prompt="Push it.")).argv[-1].endswith("Push it.")


def test_with_codexs_hooks_off_a_held_prompt_with_a_secret_is_in_a_file_and_no_argument(launch_of, tmp_path):
    started = start(launch_of("codex", handoff=HANDOFF, held_prompt=HELD, args=["--disable", "hooks"]))

    assert SECRET not in prompt_of(started)
    assert any(str(path) in started.argv[-1] for path in files_with(HELD, tmp_path))


@pytest.mark.parametrize("flag", ["--bg", "--background"])
def test_no_prompt_is_sent_to_claudes_daemon(launch_of, flag):
    with pytest.raises(UserError, match="daemon"):
        start(launch_of("claude", held_prompt="Add VAT.", args=[flag]))


def test_claude_is_kept_from_attaching_the_files_that_a_handoff_mentions(launch_of):
    Path(".env").touch()
    Path("my notes").touch()
    handoff = 'See @.env, @.env#L1 and @"my notes".\n@@ -1 +1 @@\n    @property\nann@.env'

    piped = start(launch_of("claude", True, handoff=handoff, held_prompt="Read @.env")).stdin

    assert 'See \\@.env, \\@.env#L1 and \\@"my notes".\n@@ -1 +1 @@\n    @property\nann@.env' in piped
    assert piped.endswith("\nRead @.env")


@pytest.mark.parametrize("args", [["-s", "x"], ["-sx"], ["-s=x"], ["--sandbox", "x"], ["--sandbox=x"]])
def test_an_option_is_found_and_dropped_in_each_spelling(args):
    assert option_values([*args, "-v"], "-s", "--sandbox") == ["x"]
    assert without_options([*args, "--yolo=true", "-v"], ["--yolo"], ["-s", "--sandbox"]) == ["-v"]


@pytest.mark.parametrize(
    ("name", "level", "conflicting", "rules"),
    [
        ("gemini", "read-only", ["--yolo=true", "--approvalMode=yolo"], ["--policy=mine.toml"]),
        ("gemini", "edit", ["-y"], ["--policy=mine.toml"]),
        ("grok", "read-only", ["--always-approve", "--no-plan"], ["--deny=WebFetch"]),
        ("grok", "full", ["--sandbox=read-only", "--permission-mode=plan"], ["--deny=Bash(rm*)"]),
        ("cursor", "read-only", ["--force", "--auto-review"], ["--sandbox=enabled"]),
        ("cursor", "edit", ["--mode=ask", "--yolo"], ["--sandbox=enabled"]),
        ("opencode", "read-only", ["--auto", "--agent=build"], []),
        ("opencode", "edit", ["--auto", "--agent=plan"], []),
    ],
)
def test_permissions_outrank_conflicting_arguments_and_keep_rules(launch_of, name, level, conflicting, rules):
    started = start(launch_of(name, permissions=level, args=[*conflicting, *rules]))

    assert [word for word in (*conflicting, *rules) if word in started.argv] == rules
    assert not (started.stays_read_only and level != "read-only")


@pytest.mark.parametrize(
    ("rules", "added"),
    [
        ({}, None),
        ({"edit": "deny"}, None),
        ({"edit": {"*": "allow", "*.lock": "deny"}}, None),
        ({"edit": "ask", "*": "deny"}, None),
        ({"edit": "ask"}, [("*", "allow")]),
        ({"*": "ask", "edit": {"*.lock": "deny"}}, [("*", "allow"), ("*.lock", "deny")]),
        ({"edit": {"*": "ask", "db/*": "ask"}, "bash": "deny"}, [("*", "allow"), ("db/*", "ask")]),
    ],
)
def test_opencode_may_edit_only_where_it_would_have_asked_about_every_file(
    launch_of, monkeypatch, rules, added
):
    monkeypatch.setattr(permissions, "_resolved_config", lambda launch: {"permission": rules})

    ours = permissions.for_editing(launch_of("opencode"))

    assert [list(each.items()) for each in ours.values()] == ([added] if added else [])


@pytest.mark.parametrize("trust", ["TRUST_FOLDER", "DO_NOT_TRUST"])
def test_read_only_gemini_keeps_the_policies_of_each_file_that_it_trusts(launch_of, isolated_home, trust):
    for folder, path in ((isolated_home, "$HOME/mine"), (Path.cwd(), "projects")):
        (folder / ".gemini").mkdir()
        (folder / ".gemini/settings.json").write_text(json.dumps({"policyPaths": [path]}), encoding="utf-8")
    (isolated_home / ".gemini/trustedFolders.json").write_text(json.dumps({os.getcwd(): trust}), "utf-8")

    _, *theirs = option_values(start(launch_of("gemini", permissions="read-only")).argv, "--policy")

    assert theirs == [*(["projects"] if trust == "TRUST_FOLDER" else []), f"{isolated_home}/mine"]


@pytest.mark.parametrize(
    ("args", "env", "is_sandboxed"),
    [
        ([], {}, False),
        (["-s"], {}, True),
        ([], {"GEMINI_SANDBOX": "sandbox-exec"}, True),
        (["--sandbox"], {"GEMINI_SANDBOX": "docker"}, False),
    ],
)
def test_geminis_folder_follows_its_macos_sandbox(launch_of, monkeypatch, args, env, is_sandboxed):
    launch = launch_of("gemini", args=args, env=dict(os.environ) | env)
    monkeypatch.setattr(configuration.sys, "platform", "darwin")

    assert (".cache" in Path(configuration.runtime_folder(launch)).parts) == is_sandboxed


def test_codex_stops_retrying_only_for_a_stand_in_and_if_the_user_has_not_chosen(launch_of):
    off = "features.unbounded_connection_retries=false"
    chosen = ["-c", "features.unbounded_connection_retries=true"]

    assert off in start(launch_of("codex", has_stand_in=True)).argv
    assert off not in start(launch_of("codex")).argv
    assert off not in start(launch_of("codex", has_stand_in=True, args=chosen)).argv
