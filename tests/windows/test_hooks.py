import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from changeover.agents.engine import commands
from changeover.state.layout import unique_name
from changeover.system.worktrees import project_root
from tests.support.hooks import ClaudeSession
from tests.support.programs import changeover

pytestmark = pytest.mark.slow

USERS_LINE = """node "C:\\Users\\Zoë\\line.js" --in /c/shop | sed 's/a/$HOME %PATH%/'"""


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (r"C:\tools\changeover.exe", "C:/tools/changeover.exe hook codex"),
        (r"C:\Jo O'Neil & co\changeover.exe", 'C:/"Jo O\'Neil & co/changeover.exe" hook codex'),
        (r"C:\$jo\changeover.exe", "C:/'$jo/changeover.exe' hook codex"),
    ],
)
def test_a_hook_line_has_no_backslash_and_no_leading_quote(program, line):
    assert commands.shell_line([program, "hook", "codex"]) == line
    assert commands.is_own_command(line)


def test_the_users_status_line_needs_no_quotes_in_any_shell():
    line = commands.status_line_command("claude", USERS_LINE)
    assert line.endswith(f" --also {shlex.split(line)[-1]}")
    assert commands.wrapped_status_line(line) == USERS_LINE


def test_the_shell_is_gits_bash_and_not_the_one_on_the_path(programs, monkeypatch):
    for name in ("Git/cmd/git.exe", "Git/bin/bash.exe", "bash.exe"):
        (programs / name).parent.mkdir(parents=True, exist_ok=True)
        (programs / name).touch()
    monkeypatch.setenv("PATH", str(programs))
    assert commands.through_shell("true")[0].endswith("powershell.exe")
    monkeypatch.setenv("PATH", f"{programs};{programs / 'Git/cmd'}")
    assert commands.through_shell("true") == [str(programs / "Git/bin/bash.exe"), "-c", "true"]


def test_a_project_is_the_same_in_any_letter_case_and_with_either_slash(project):
    spellings = (str(project), str(project).swapcase(), project.as_posix())
    assert len({unique_name(project_root(spelling)) for spelling in spellings}) == 1


def test_installed_status_line_runs_and_uninstall_restores_every_byte(project):
    settings = Path.home() / ".claude/settings.json"
    before = json.dumps({"statusLine": {"type": "command", "command": USERS_LINE}}, indent=2)
    before = before.replace("\n", "\r\n").encode("utf-8-sig")
    session = ClaudeSession()
    session.reply(20_000, 82_000)
    settings.write_bytes(before)

    changeover("init", "--yes")
    line = json.loads(settings.read_bytes())["statusLine"]["command"].partition(" --also")[0]
    shown = subprocess.check_output(line, shell=True, input=session.payload().encode("utf-8-sig"))
    assert shown.decode().startswith("🟡 62K")
    assert (
        os.fsencode(Path.home() / ".codex/hooks.json").replace(b"\\", b"\\\\")
        in (Path.home() / ".codex/config.toml").read_bytes()
    )

    changeover("uninstall")
    assert settings.read_bytes() == before
