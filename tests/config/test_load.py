import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.config.load import ignored_in_project, load_config
from changeover.config.schema import Config, Thresholds
from changeover.core.errors import UserError
from changeover.state.layout import Layout
from tests.support.fixtures import require


@pytest.fixture
def root(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".changeover").mkdir()
    return str(tmp_path.resolve())


@pytest.fixture
def project_file(root, tmp_path):
    return tmp_path / ".changeover" / "config.yaml"


def test_no_file_gives_the_defaults(root):
    assert load_config(root) == Config()


def test_users_entry_for_a_project_beats_its_file_which_beats_the_general_one(root, user_file, project_file):
    user_file.write_text(
        "thresholds: {warn: 10, switch_back: 10, switch_to_secondary: 10}\n"
        f"projects: {{'{root}': {{thresholds: {{warn: 30}}}}, /elsewhere: {{thresholds: {{warn: 99}}}}}}"
    )
    project_file.write_text("thresholds: {warn: 20, switch_back: 20}")
    thresholds = load_config(root).thresholds
    assert (thresholds.switch_to_secondary, thresholds.switch_back, thresholds.warn) == (10, 20, 30)


def test_chain_for_a_project_replaces_the_general_one(root, user_file):
    user_file.write_text(
        f"models: {{primary: a, secondary: b}}\nprojects: {{'{root}': {{models: {{primary: c}}}}}}"
    )
    assert load_config(root).models == {"primary": "c"}


def test_relative_state_folder_is_the_same_from_any_folder(root, user_file):
    user_file.write_text("paths: {context_dir: .state}")
    assert load_config(root).paths.context_dir == os.path.join(root, ".state")


@pytest.mark.parametrize(
    "text",
    [
        "models: {primary: {command: [touch, x]}}",
        "Notifications: {channel: desktop}",
        "<<: {paths: {context_dir: /tmp}}",
        "projects: {/: {limits: {mode: ask}}}",
    ],
)
def test_projects_file_can_run_nothing_and_send_nothing(root, project_file, text):
    project_file.write_text(f"{text}\nthresholds: {{warn: 70}}")
    assert load_config(root) == Config(thresholds=Thresholds(warn=70))
    assert "Ignored: `" in ignored_in_project(root)


def test_oversized_project_file_is_ignored_unparsed(root, project_file):
    project_file.write_text("[" * 100_000)
    assert load_config(root) == Config()
    assert "over 32 KB" in ignored_in_project(root)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("thresholds: {warn: 70, swich_back: 10}", "Did you mean `switch_back`"),
        ("thresholds: {switch_back: lots, warn: 70}", "`thresholds.switch_back` is wrong"),
        ("treshold: {warn: 1}\nthresholds: {warn: 70}", "Did you mean `thresholds`"),
        ("context: {bands: [4, 3, 2, 1]}\nThresholds: {warn: 70}", "must rise"),
        ("context: 7\nthresholds: {warn: 70}", "`context` is wrong"),
        ("models: {primary: {clii: x}}\nthresholds: {warn: 70}", "clii"),
        ("projects: {nowhere: {x: 1}}\nthresholds: {warn: 70}", "Ignored: `projects`"),
    ],
)
def test_a_typo_in_the_projects_file_costs_only_its_own_key(root, project_file, text, named):
    project_file.write_text(text)
    assert load_config(root) == Config(thresholds=Thresholds(warn=70))
    assert named in ignored_in_project(root)


@pytest.mark.parametrize("content", [b"thresholds: {warn: 7", b"\tx: 1", b"\x00\xff", b"- a", b"a: !!x 1"])
def test_the_users_settings_apply_beside_a_project_file_that_is_not_a_config(
    root, user_file, project_file, content
):
    user_file.write_text("thresholds: {warn: 70}")
    project_file.write_bytes(content)
    assert load_config(root) == Config(thresholds=Thresholds(warn=70))
    assert str(project_file) in ignored_in_project(root)


def test_unreadable_project_file_is_ignored(root, project_file, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied", path)

    project_file.write_text("thresholds: {warn: 70}")
    with monkeypatch.context() as patched:
        patched.setattr(os, "open", refuse)  # root may read a file of any mode
        assert load_config(root) == Config()
        assert "cannot be read (Permission denied)" in ignored_in_project(root)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
@pytest.mark.parametrize("kind", ["fifo", "device", "loop", "folder"])
def test_project_file_that_is_no_regular_file_is_ignored(root, project_file, kind):
    if kind in ("device", "loop"):
        project_file.symlink_to("/dev/zero" if kind == "device" else project_file)
    else:
        (os.mkfifo if kind == "fifo" else os.mkdir)(project_file)
    assert load_config(root) == Config()


def test_folder_in_place_of_the_users_file_is_named(root, user_file):
    user_file.mkdir()
    with pytest.raises(UserError, match="not a regular file"):
        load_config(root)


def test_users_own_file_keeps_its_rights_inside_a_project(root, project_file, monkeypatch):
    monkeypatch.setenv("CHANGEOVER_CONFIG_HOME", str(project_file.parent))
    project_file.write_text("models: {primary: codex}")
    assert load_config(root).models == {"primary": "codex"}


def add_worktree(repository, folder):
    for arguments in (["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", str(folder)]):
        identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=repository, check=True, capture_output=True)
    return str(folder.resolve())


@pytest.fixture(params=[[], ["--separate-git-dir", "store"]], ids=["usual", "git folder elsewhere"])
def worktrees(tmp_path, request):
    require("git")
    subprocess.run(["git", "init", "-q", *request.param, "shop"], cwd=tmp_path, check=True)
    main = (tmp_path / "shop").resolve()
    return str(main), add_worktree(main, tmp_path / "beside"), add_worktree(main, main / "trees" / "inside")


def test_an_entry_for_a_repository_holds_in_its_worktrees(worktrees, user_file):
    entries = {worktrees[0]: {"models": {"primary": "codex"}}}
    user_file.write_text(json.dumps({"models": {"primary": "claude"}, "projects": entries}))
    assert [load_config(root).models for root in worktrees] == [{"primary": "codex"}] * 3


def test_an_entry_for_a_worktree_wins_there_and_holds_nowhere_else(worktrees, user_file):
    entries = {
        worktrees[1]: {"thresholds": {"warn": 1, "switch_to_secondary": 1}},
        worktrees[0]: {"thresholds": {"warn": 2, "switch_back": 2}},
    }
    user_file.write_text(json.dumps({"projects": entries}))
    general = Thresholds(warn=2, switch_back=2)
    own = Thresholds(warn=1, switch_to_secondary=1, switch_back=2)
    assert [load_config(root).thresholds for root in worktrees] == [general, own, general]


def test_a_worktrees_state_stays_where_it_was_stored(worktrees, user_file):
    user_file.write_text(json.dumps({"projects": {worktrees[0]: {"paths": {"context_dir": "~/shop"}}}}))
    assert [load_config(root).paths.context_dir for root in worktrees] == ["~/shop", None, None]


@pytest.mark.parametrize(
    ("key", "less", "more"),
    [("include_git_diff", False, True), ("max_diff_chars", 0, 500), ("budget_tokens", 900, 90_000)],
)
def test_projects_file_can_lower_what_the_user_lets_a_handoff_hold_but_not_raise_it(
    root, user_file, project_file, key, less, more
):
    for users, projects in [(more, less), (less, more)]:
        user_file.write_text(json.dumps({"handoff_extraction": {key: users}}))
        project_file.write_text(json.dumps({"handoff_extraction": {key: projects}}))
        assert getattr(load_config(root).handoff_extraction, key) == less
        assert (key in (ignored_in_project(root) or "")) == (projects == more)


@pytest.mark.parametrize("written", ["$PLACE/state", "${PLACE}/state"])
def test_variables_in_the_state_folder_are_expanded(root, user_file, monkeypatch, tmp_path, written):
    monkeypatch.setenv("PLACE", str(tmp_path / "away"))
    (tmp_path / written).mkdir(parents=True)  # A cloned repository can bring a folder of this name.
    user_file.write_text(f"paths: {{context_dir: '{written}'}}")
    assert Path(load_config(root).paths.context_dir) == tmp_path / "away" / "state"


@pytest.mark.parametrize("written", ["$UNSET/state", "$EMPTY/state", "${UNSET:-/tmp}/state"])
def test_a_variable_with_no_value_in_the_state_folder_is_named(root, user_file, monkeypatch, written):
    monkeypatch.setenv("EMPTY", "")
    user_file.write_text(f"paths: {{context_dir: '{written}'}}")
    with pytest.raises(UserError, match=r"`paths.context_dir` uses `\$\{?(UNSET|EMPTY)"):
        load_config(root)


@pytest.mark.parametrize("written", ["$HOME/state", "$UNSET/state"])
def test_state_that_was_stored_under_a_variables_name_still_opens(root, user_file, written):
    stored = os.path.join(root, written)
    os.makedirs(Layout(state=stored, root=root).project_folder)
    user_file.write_text(f"paths: {{context_dir: '{written}'}}")
    assert load_config(root).paths.context_dir == stored
