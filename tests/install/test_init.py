import json
import os
import shutil
import subprocess
import tomllib

import pytest

from changeover.agents.engine.commands import hook_command, own_argv, wrapped_status_line
from changeover.agents.registry import agent_named
from changeover.project.workspace import Workspace
from changeover.system.files import save_document

pytestmark = pytest.mark.slow

posix_only = pytest.mark.skipif(os.name == "nt", reason="modes and links")

THEIR_HOOK = {"hooks": [{"type": "command", "command": "lint --token hunter2"}]}
SETTINGS = {
    "env": {"KEY": "hunter2"},
    "hooks": {"Stop": [THEIR_HOOK]},
    "statusLine": {"type": "command", "command": "bar 'hunter2' | cut -c1-9", "padding": 1},
}
SAVED_AS = {
    "indented": json.dumps(SETTINGS, indent=2) + "\n",
    "one line": json.dumps(SETTINGS),
    "windows": "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
    "empty object": "{}",
    "empty": "",
    "empty hooks": '{"hooks": {"Stop": []}, "statusLine": null}',
}


def load(path):
    return json.loads(path.read_bytes())


def test_uninstall_removes_the_files_and_folders_that_init_made(machine):
    before = machine.snapshot()
    machine.changeover("init", "--yes")
    assert load(machine.codex)["hooks"]["Stop"][0]["hooks"][0]["command"] == hook_command("codex")
    machine.changeover("uninstall")
    assert machine.snapshot() == before


@pytest.mark.parametrize("form", SAVED_AS)
def test_init_is_idempotent_and_uninstall_restores_every_byte(machine, form):
    machine.write(machine.claude, SAVED_AS[form])
    before = machine.snapshot()

    assert "hunter2" not in machine.changeover("init", "--yes")

    installed = machine.snapshot()
    assert load(machine.claude)["hooks"]["Stop"][-1]["hooks"][0]["command"] == hook_command("claude")
    assert "Nothing to change" in machine.changeover("init")
    assert machine.snapshot() == installed
    assert "hunter2" not in machine.changeover("uninstall")
    assert machine.snapshot() == before


@pytest.mark.parametrize("form", ["indented", "one line", "windows", "empty object"])
def test_uninstall_needs_neither_the_state_nor_a_sound_config(machine, form):
    machine.write(machine.claude, SAVED_AS[form])
    machine.write(machine.codex_config, 'model = "x"')
    machine.changeover("init", "--yes")
    shutil.rmtree(machine.state)
    machine.write(machine.config, "models: [")

    machine.changeover("uninstall")

    assert machine.claude.read_bytes() == SAVED_AS[form].encode()
    assert machine.codex_config.read_bytes() == b'model = "x"'


@pytest.mark.parametrize("again", [False, True])
def test_later_edits_survive_and_the_status_line_comes_back(machine, again):
    machine.write(machine.claude, SAVED_AS["indented"])
    machine.changeover("init", "--yes")
    edited = load(machine.claude) | {"model": "opus"}
    assert wrapped_status_line(edited["statusLine"]["command"]) == SETTINGS["statusLine"]["command"]
    edited["hooks"]["SessionStart"][0]["hooks"] += THEIR_HOOK["hooks"]
    del edited["hooks"]["PostToolUse"]
    machine.write(machine.claude, json.dumps(edited))
    if again:
        machine.changeover("init", "--yes")

    machine.changeover("uninstall")

    hooks = {"Stop": [THEIR_HOOK], "SessionStart": [THEIR_HOOK]}
    assert load(machine.claude) == SETTINGS | {"model": "opus", "hooks": hooks}


def test_entries_of_an_older_installation_are_replaced_where_they_stand(machine):
    machine.write(machine.claude, SAVED_AS["indented"])
    machine.changeover("init", "--yes")
    installed = machine.snapshot()
    for path in (machine.claude, machine.codex):
        machine.write(
            path, path.read_bytes().replace(own_argv()[0].replace("\\", "/").encode(), b"/old/changeover")
        )
    assert machine.snapshot() != installed

    machine.changeover("init", "--yes")

    assert machine.snapshot() == installed


@pytest.mark.parametrize(("args", "status", "words"), [(["--dry-run"], 0, "Dry run"), ([], 1, "--yes")])
def test_nothing_is_written_without_a_yes(machine, args, status, words):
    output = machine.changeover("init", *args, status=status)
    assert words in output
    assert "+ hooks.Stop[0]" in output
    assert list(machine.home.iterdir()) == []


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("claude", '{"permissions": {"deny": ["Bash"],}}', "not valid JSON"),
        ("claude", "// note\n{}", "not valid JSON"),
        ("claude", "[]", "one JSON object"),
        ("claude", '{"hooks": {"Stop": {}}}', "`hooks.Stop` should be a list"),
        ("claude", "{}".encode("utf-16"), "not UTF-8"),
        ("claude", '{"a":' * 70 + "1" + "}" * 70, "levels deep"),
        ("claude", "[" * 100_000, "levels deep"),
        ("claude", " " * 3_000_000, "over 2 MB"),
        ("codex", "\ufeff{}", "BOM"),
        ("codex_config", "model = ", "not valid TOML"),
    ],
    ids=range(10),
)
def test_one_bad_file_is_named_and_no_file_is_written(machine, file, content, cause):
    path = machine.write(getattr(machine, file), content)
    before = machine.snapshot()
    output = machine.changeover("init", "--yes", status=1)
    assert str(path) in output
    assert cause in output
    assert machine.snapshot() == before


@posix_only
def test_link_and_mode_are_kept_and_the_backup_is_private(machine):
    target = machine.write(machine.home / "dotfiles/claude.json", SAVED_AS["indented"])
    target.chmod(0o664)
    machine.claude.parent.mkdir()
    machine.claude.symlink_to(target)

    machine.changeover("init", "--yes")

    [backup] = (machine.state / "backups").iterdir()
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (SAVED_AS["indented"].encode(), 0o600)
    assert machine.claude.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o664
    assert b"hook claude" in target.read_bytes()


def test_second_account_is_covered_even_once_the_config_has_dropped_it(machine):
    machine.write(machine.config, "models: {primary: {name: codex, env: {CODEX_HOME: ~/work}}}")
    machine.changeover("init", "--yes")
    trusted = tomllib.loads((machine.home / "work/config.toml").read_text("utf-8"))["hooks"]["state"]
    assert f"{machine.home / 'work' / 'hooks.json'}:stop:0:0" in trusted

    machine.config.unlink()
    machine.changeover("uninstall")

    assert not (machine.home / "work").exists()


def test_project_install_is_local_ignored_by_git_and_undone_from_anywhere(machine):
    machine.write(machine.claude, SAVED_AS["indented"])
    before = machine.snapshot()

    machine.changeover("init", "--yes", "--project")

    line = load(machine.project / ".claude/settings.local.json")["statusLine"]["command"]
    assert wrapped_status_line(line) == SETTINGS["statusLine"]["command"]
    assert machine.claude.read_bytes() == SAVED_AS["indented"].encode()
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
    assert "Nothing to change" in machine.changeover("init", "--project")
    machine.changeover("uninstall", cwd=machine.home)
    assert machine.snapshot() == before


def test_linked_worktree_gets_no_hooks_that_codex_would_not_read(machine, tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "commit", "--allow-empty", "--message", "Start"], check=True)
    subprocess.run([*git, "worktree", "add", tmp_path / "linked"], check=True)
    output = machine.changeover("init", "--yes", "--project", cwd=tmp_path / "linked")
    assert "Codex reads no hooks from here" in output
    assert sorted(path.name for path in (tmp_path / "linked").iterdir()) == [".claude", ".git"]


def test_deleted_project_is_not_made_again(machine, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    machine.changeover("init", "--yes", "--project", cwd=gone)
    shutil.rmtree(gone)
    machine.changeover("init", "--yes")
    assert not gone.exists()
    assert b"gone" not in machine.codex_config.read_bytes()


def test_purge_spares_all_else_in_a_shared_folder(machine):
    machine.write(machine.config, "paths: {context_dir: '~'}")
    for path in ("projects/shop/notes.jsonl", "projects/run-20240101/runs/1/log", "limits/speed.json"):
        machine.write(machine.home / path, "mine").parent.chmod(0o700)
    before = machine.snapshot()
    machine.changeover("init", "--yes")
    layout = Workspace().layout
    for path in (layout.limits_file(agent_named("claude").account()), layout.task_file("first")):
        save_document(path, {})
    assert len(list((machine.home / "projects").iterdir())) == 3

    machine.changeover("uninstall", "--purge")

    assert machine.snapshot() == before
    assert not machine.state.exists()


def test_agent_that_has_a_folder_but_is_not_on_the_path_is_covered(machine):
    for program in machine.programs.glob("c*"):
        program.unlink()
    assert "No agent was found" in machine.changeover("init", "--yes", status=1)
    machine.write(machine.claude, "{}")
    machine.changeover("init", "--yes")
    assert "hook claude" in machine.claude.read_text("utf-8")
    assert not machine.codex.exists()


def test_only_the_chains_agents_are_set_up_but_uninstall_covers_all(machine):
    machine.write(machine.config, "models: {primary: claude}")
    assert "Codex is not in your chain" in machine.changeover("init", "--yes")
    assert machine.claude.exists()
    assert not machine.codex.parent.exists()
    machine.write(machine.config, "models: {primary: codex}")
    machine.changeover("uninstall")
    assert not machine.claude.exists()
