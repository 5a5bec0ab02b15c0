"""The command lines through which agents call us back."""

import os
import re
import shlex
import sys
import sysconfig
from base64 import b64decode, b64encode
from collections.abc import Sequence

from changeover.system.programs import find_program, in_powershell, short_path

_PACKED = "base64:"
_PACKED_WORD = re.compile(rf"{_PACKED}(?:[\w=-]{{4}})+", re.ASCII)


def own_argv() -> list[str]:
    """The command that runs this installation. It is absolute, because an agent's PATH may lack it."""
    script = os.path.join(
        sysconfig.get_path("scripts"), "changeover.exe" if os.name == "nt" else "changeover"
    )
    # Without -P, Python would run a `changeover` folder in the user's project in place of this package.
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "changeover"]


def hook_command(agent: str, *, per_launch: bool = False) -> str:
    """The shell line that calls our hook.

    After `init`, a supervised agent has both an installed and a per-launch hook. Only the second one acts.
    """
    return shell_line([*own_argv(), "hook", agent, *(["--launched"] if per_launch else [])])


def status_line_command(agent: str, users_command: str | None = None) -> str:
    """The shell line that draws our status line. An agent has only one, so ours also runs the user's."""
    if users_command and is_own_command(users_command):
        users_command = wrapped_status_line(users_command)
    return shell_line(
        [*own_argv(), "statusline", agent, *(["--also", _packed(users_command)] if users_command else [])]
    )


def is_own_command(line: str) -> bool:
    """Whether `line` calls our hook or status line, from this installation or any other."""
    words = _words(line)
    start = 3 if words[1:3] == ["-P", "-m"] else 0
    program, *rest = words[start:] or [""]
    is_ours = os.path.basename(program).removesuffix(".exe") == "changeover"
    return is_ours and rest[:1] in (["hook"], ["statusline"])


def wrapped_status_line(line: str) -> str | None:
    """The user's command inside one of ours."""
    words = _words(line)
    return unpacked(words[words.index("--also") + 1]) if "--also" in words[:-1] else None


def shell_line(argv: Sequence[str]) -> str:
    """Quote `argv` for the shell in which an agent runs hooks.

    On Windows that may be Git Bash, PowerShell or cmd.exe, and only a line with no quotes suits all three.
    """
    if sys.platform != "win32":
        return shlex.join(argv)
    program = short_path(argv[0]).replace("\\", "/")  # Git Bash drops unquoted backslashes.
    if not re.fullmatch(r"[\w./:~-]+", program):
        # The quote goes after the drive, as in C:/"Jo Bell/…", which works in Git Bash and PowerShell.
        # PowerShell would take a line that opens with a quote for a string, and not run it.
        quote = "'" if re.search(r"[$`]", program) else '"'
        program = f"{program[:3]}{quote}{program[3:]}{quote}"
    return f"{program} {shlex.join(argv[1:])}".rstrip()


def through_shell(line: str, shell_variable: str | None = None) -> list[str]:
    """The command that runs `line` as an agent would: on Windows in Git Bash, or else in PowerShell."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c", line]
    # The `bash` on the PATH is usually WSL's, so look near git.exe, which is in Git\cmd or Git\mingw64\bin.
    shells = [os.environ.get(shell_variable or "", "")]
    if git := find_program("git"):
        shells += [os.path.normpath(f"{git}/{up}/bin/bash.exe") for up in ("../..", "../../..")]
    bash = next(filter(os.path.isfile, shells), None)
    return [bash, "-c", line] if bash else in_powershell(line)


def unpacked(word: str) -> str:
    """The user's command, from the word after `--also`."""
    return (
        b64decode(word.removeprefix(_PACKED), "-_").decode(errors="replace")
        if _PACKED_WORD.fullmatch(word)
        else word
    )


def _packed(command: str) -> str:
    """Encode the command on Windows, where Git Bash would rewrite paths and PowerShell drop quotes."""
    if sys.platform == "win32" and not re.fullmatch(r"[\w <>.-]+", command, re.ASCII):
        return _PACKED + b64encode(command.encode("utf-8", "replace"), b"-_").decode()
    return command


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []
