import os
import sys

import pytest

from changeover.config.load import ignored_in_project, load_config
from changeover.config.schema import Config, Thresholds
from changeover.core.errors import UserError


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
