"""The command lines through which agents call us back."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence


def own_argv() -> list[str]:
    """This installation by its absolute path: an agent's PATH may lack it, and a shim is slow."""
    script = os.path.join(
        sysconfig.get_path("scripts"), "changeover.exe" if os.name == "nt" else "changeover"
    )
    # -P: a project with a `changeover` folder of its own must not have it run.
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "changeover"]


def hook_command(agent: str, *, per_launch: bool = False) -> str:
    """Under `run` only the per-launch hook acts, so that with `init` too each event is handled once."""
    return shell_line([*own_argv(), "hook", agent, *(["--launched"] if per_launch else [])])


def status_line_command(agent: str, users_command: str | None = None) -> str:
    """An agent has one status line, so ours also runs the user's."""
    if users_command and is_own_command(users_command):
        users_command = wrapped_status_line(users_command)
    return shell_line(
        [*own_argv(), "statusline", agent, *(["--also", users_command] if users_command else [])]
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
    return words[words.index("--also") + 1] if "--also" in words[:-1] else None


def shell_line(argv: Sequence[str]) -> str:
    if sys.platform == "win32":
        # Git Bash eats backslashes, and cmd.exe knows only double quotes.
        program = argv[0].replace("\\", "/")
        return " ".join([f'"{program}"' if " " in program else program, *map(shlex.quote, argv[1:])])
    return shlex.join(argv)


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []
