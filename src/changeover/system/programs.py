"""Finds an outside program, and starts it with its arguments intact. Most of this is for Windows."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

from changeover.core.errors import UserError

# The `creationflags` that do on Windows what `start_new_session` does elsewhere: CREATE_NO_WINDOW.
OWN_CONSOLE = 0x0800_0000 if sys.platform == "win32" else 0

_BATCH_SUFFIXES = (".cmd", ".bat")
_CMD_LINE_LIMIT = 8000
# The launcher that npm writes for a package's command: an interpreter if there is one, then the target.
_NPM_LAUNCHER = (
    r'(?s)CALL :find_dp0\s+(?:IF EXIST "%dp0%\\(?P<interpreter>\w+)\.exe" .*"%_prog%" (?P<flags>[^"%]*))?'
    r'"%dp0%\\(?P<target>[^"%]+)" +%\*\s*\Z'
)


def find_program(name: str, path: str | None = None) -> str | None:
    """Find a program on the PATH.

    Unlike `shutil.which` on Windows, it never looks in the current folder, which may be a cloned repository.
    """
    if sys.platform != "win32":
        import shutil  # slow to import, for its archive formats

        return shutil.which(name, path=path)
    suffixes = (".exe", ".com", *_BATCH_SUFFIXES)
    names = [name] if name.lower().endswith(suffixes) else [name + suffix for suffix in suffixes]
    listed = (folder.strip('"') for folder in (path or os.environ.get("PATH", "")).split(";"))
    folders = [os.getcwd()] if os.path.dirname(name) else filter(os.path.isabs, listed)
    candidates = (os.path.normpath(os.path.join(folder, each)) for folder in folders for each in names)
    return next(filter(os.path.isfile, candidates), None)


def trusted_program(name: str) -> str | None:
    """Return what to start for `name`. Outside Windows that is the name, as the system's search is safe."""
    return find_program(name) if sys.platform == "win32" else name


def startable(argv: Sequence[str], env: Mapping[str, str] = os.environ) -> Sequence[str]:
    """Return `argv` in a form that is safe to give `subprocess`.

    Windows runs a `.cmd` file through cmd.exe, which would read the arguments as commands.
    """
    if sys.platform != "win32" or not argv[0].lower().endswith(_BATCH_SUFFIXES):
        return argv
    launched = _behind_npm_launcher(argv[0], env)
    return [*launched, *argv[1:]] if launched else _cmd_line(argv)


def start_detached(argv: Sequence[str], env: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Start a process that reads a pipe from us, and outlives both us and our terminal."""

    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            argv,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        with suppress(PermissionError):  # a job that is not ours may forbid leaving it
            return start(OWN_CONSOLE | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    return start(OWN_CONSOLE)


def in_powershell(script: str) -> list[str]:
    powershell = _system_program(r"WindowsPowerShell\v1.0\powershell.exe")
    return [powershell, "-NoProfile", "-NonInteractive", "-Command", script]


def short_path(path: str) -> str:
    """On Windows, give a path's folders their 8.3 names, which have no spaces, if the volume keeps those."""
    if sys.platform == "win32" and " " in path:
        import ctypes

        folder, name = os.path.split(path)
        short = ctypes.create_unicode_buffer(1 << 15)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short)):
            return os.path.join(short.value, name)
    return path


def _system_program(name: str) -> str:
    return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", name)


def _behind_npm_launcher(launcher: str, env: Mapping[str, str]) -> list[str] | None:
    """Return the command that an npm `.cmd` launcher would run, or None if the file is not one."""
    with open(launcher, encoding="utf-8", errors="replace") as file:
        found = re.search(_NPM_LAUNCHER, file.read())
    if found is None:
        return None
    folder = os.path.dirname(launcher)
    target = os.path.normpath(os.path.join(folder, found["target"]))
    if not found["interpreter"]:
        return [target] if target.lower().endswith(".exe") else None
    interpreter = find_program(f"{found['interpreter']}.exe", f"{folder};{env.get('PATH', '')}")
    return [interpreter, *found["flags"].split(), target] if interpreter else None


def _cmd_line(argv: Sequence[str]) -> str:
    """Quote a command for cmd.exe. Quotes cannot protect a `%` or a line break, so those are refused."""
    line = " ".join(map(_cmd_word, argv))
    if len(line) > _CMD_LINE_LIMIT or re.search(r"[%\r\n]", line):
        raise UserError(
            f"{argv[0]} is a batch file, which cannot be given a `%`, a line break or a very long text. "
            "Put that text in a file and name the file, or put the program's .exe first on the PATH."
        )
    return f'"{_system_program("cmd.exe")}" /d /v:off /s /c "{line}"'


def _cmd_word(word: str) -> str:
    if re.fullmatch(r"[\w./:\\-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'
