import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from changeover.config.parse import parse_tree, read_tree
from changeover.state import layout

HOOK = "http://127.0.0.1:9/hooks/s3cret"


def config(*arguments, stdin=""):
    command = [sys.executable, "-m", "changeover", "config", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")


def saved():
    return read_tree(layout.config_file())


@pytest.fixture
def editor_appends(monkeypatch):
    def use(text):
        script = f"import sys; open(sys.argv[1], 'a').write({text!r})"
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        monkeypatch.setenv("EDITOR", join([sys.executable, "-c", script]))

    return use


def test_no_flag_shows_the_defaults_and_writes_nothing():
    result = config()
    assert parse_tree(result.stdout.encode(), "")["thresholds"]["switch_to_secondary"] == 95
    assert layout.config_file() in result.stdout.splitlines()[0]
    assert not Path(layout.config_file()).exists()


def test_show_includes_the_projects_file_and_names_it():
    Path(".changeover").mkdir()
    Path(".changeover/config.yaml").write_text("thresholds: {warn: 61}", encoding="utf-8")
    shown = config("--show").stdout
    assert "warn: 61" in shown
    assert ".changeover" in shown.splitlines()[0]


def test_each_flag_sets_its_value_and_adds_its_channel():
    first = config("--telegram-chat-id", "-100123")
    assert "--telegram-bot-token" in first.stderr
    assert saved()["notifications"]["channel"] == "telegram"
    second = config("--telegram-bot-token", "-", "--slack-webhook", HOOK, stdin="1:s3cret\r\n")
    third = config("--discord-webhook", HOOK, "--show")
    assert saved()["notifications"] == {
        "channel": ["telegram", "slack", "discord"],
        "telegram": {"chat_id": "-100123", "bot_token": "1:s3cret"},
        "slack": {"webhook_url": HOOK},
        "discord": {"webhook_url": HOOK},
    }
    assert "s3cret" not in second.stdout + second.stderr + third.stdout + third.stderr


@pytest.mark.parametrize(
    "arguments",
    [("--slack-webhook", "file:///s3cret"), ("--discord-webhook", ""), ("--telegram-bot-token", "-")],
)
def test_unusable_value_is_a_wrong_call_and_is_not_repeated(arguments):
    result = config(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "s3cret" not in result.stderr
    assert saved() == {}


def test_edit_starts_a_private_file_whose_examples_are_valid(editor_appends):
    editor_appends("limits: {mode: ask}\n")
    assert config("--edit").returncode == 0
    assert saved() == {"limits": {"mode": "ask"}}
    path = Path(layout.config_file())
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600
    examples = re.sub(r"(?m)^# ", "", path.read_text(encoding="utf-8").partition("\n")[2])
    assert parse_tree(examples.encode(), "")["models"]["secondary"] == "codex"


def test_broken_edit_is_kept_and_can_be_edited_again(editor_appends):
    editor_appends("limits: {mode: ask")
    broken = config("--edit")
    assert (broken.returncode, broken.stderr.count("\n")) == (1, 1)
    assert "Your edit is saved" in broken.stderr
    editor_appends("}")
    assert config("--edit").returncode == 0
    assert saved() == {"limits": {"mode": "ask"}}


@pytest.mark.parametrize("editor", ["", "no-such-editor --wait", "'unclosed"])
def test_missing_editor_gets_one_line(monkeypatch, editor):
    monkeypatch.setenv("EDITOR", editor)
    result = config("--edit")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "$EDITOR" in result.stderr


def test_help_has_an_example():
    assert "Example: changeover config" in config("--help").stdout
