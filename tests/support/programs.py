"""Stand-ins for outside programs, and the real command line to run beside them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from changeover.state.layout import config_file

NPM_HEAD = "@ECHO off\nGOTO start\n:find_dp0\nSET dp0=%~dp0\nEXIT /b\n:start\nSETLOCAL\nCALL :find_dp0\n"
_NPM_BODY = r"""
IF EXIST "%dp0%\python.exe" (
  SET "_prog=%dp0%\python.exe"
) ELSE (
  SET "_prog=python"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\{}" %*
"""


def install_script(folder, name, source):
    """Put a Python program called `name` into `folder`."""
    folder.mkdir(exist_ok=True)
    script = folder / name
    script.write_text(f"#!{sys.executable}\n{source}", encoding="utf-8")
    script.chmod(0o755)
    if os.name == "nt":
        launcher = f'@"{sys.executable}" "%~dp0{name}" %*\n'
        script.with_suffix(".cmd").write_text(launcher, encoding="oem")


def install_npm_script(folder, name, source):
    """The same, behind the launcher that npm writes on Windows for a script that begins `#!python`."""
    (folder / f"{name}.py").write_text(source, encoding="utf-8")
    (folder / name).write_text("#!/bin/sh\n", encoding="utf-8")  # the one for Git Bash
    (folder / f"{name}.cmd").write_text(NPM_HEAD + _NPM_BODY.format(f"{name}.py"), encoding="utf-8")


def path_with_git(folder):
    """A PATH that has `folder`, git if it is installed, and no real agent."""
    git = shutil.which("git")
    if git and os.name == "nt":
        return f"{folder};{Path(git).parent}"
    if git:
        (folder / "git").symlink_to(git)
    return str(folder)


def write_config(**config):
    path = Path(config_file())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config), encoding="utf-8")


def changeover(*args, status=0, stdin=""):
    command = [sys.executable, "-m", "changeover", *args]
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stdout + result.stderr
    return result
