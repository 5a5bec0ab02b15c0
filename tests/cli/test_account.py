from pathlib import Path

import pytest

from changeover.project.workspace import Workspace

LOGIN = """
import os, sys
assert sys.argv[1:] == ["auth", "login"]
open(os.path.join(os.environ["CLAUDE_CONFIG_DIR"], "login"), "w").close()
"""


def chain():
    return [model.name for model in Workspace().models]


def test_a_new_account_is_logged_in_and_comes_after_the_usual_one(desk):
    desk.install("claude", LOGIN)

    shown = desk.text("account", "add", "work", "--cli", "claude")

    usual, work = Workspace().models
    assert "claude, work" in shown and work.account != usual.account
    assert Path(work.env["CLAUDE_CONFIG_DIR"], "login").exists()


def test_a_failed_login_adds_nothing(desk):
    desk.install("claude", "raise SystemExit(3)")

    result = desk.call("account", "add", "work", "--cli", "claude")

    assert result.returncode == 1 and "status 3" in result.stderr
    assert chain() == [] and not (Path.home() / ".claude-work").exists()


@pytest.mark.parametrize("name", ["../up", "Spare", "opus", "local", "used"])
def test_a_name_that_is_unsafe_or_taken_starts_no_login(desk, name):
    desk.install("claude", LOGIN)
    desk.configure(models={"spare": {"cli": "claude", "env": {"CLAUDE_CONFIG_DIR": "~/.claude-used"}}})

    assert desk.call("account", "add", name, "--cli", "claude").returncode
    assert (desk.starts("claude"), chain()) == (0, ["spare"])
