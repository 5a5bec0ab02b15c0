"""Carries out a command of ours that could not write our state from inside the agent's sandbox.

Such a command prints its arguments behind a mark. The hook after that tool call runs outside the sandbox.
"""

import json
import os
import re
import shlex
import subprocess

from changeover.agents.engine.commands import own_argv
from changeover.agents.engine.hook_events import OUR_MARK, RELAY_MARK, RELAYED_COMMANDS

_TIMEOUT_SECONDS = 30
_MAX_CONTEXT_CHARS = 9000


def carry_out(command: str, output: str, folder: str | None) -> str | None:
    """Run what `output` asks for, if `command` really made that call. Returns the result for the model."""
    relayed = filter(None, map(_relayed_arguments, output.splitlines()))
    results = [_run(arguments, folder) for arguments in relayed if _made_call(command, arguments)]
    return "\n".join(results)[:_MAX_CONTEXT_CHARS] or None


def deliver_answer(command: str, folder: str | None) -> str | None:
    """Run an answer that never reached us, as when the agent's login shell lacks us on its PATH."""
    return _run(command.split()[1:], folder) if is_answer(command) else None


def is_answer(command: str | None) -> bool:
    """Whether `command` is the user's answer and nothing more: the one command that a guard lets by."""
    pattern = r"(?:[\w./:\\-]*[/\\])?changeover(?:\.exe)? (?:answer (?:continue|handoff)|switch|handoff)"
    return re.fullmatch(pattern, (command or "").strip()) is not None


def _run(arguments: list[str], folder: str | None) -> str:
    done = subprocess.run(
        [*own_argv(), *arguments],
        cwd=folder,
        env={**os.environ, "CHANGEOVER_RELAYED": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
    outcome = "is done" if done.returncode == 0 else "failed"
    return f"{OUR_MARK} `changeover {arguments[0]}` {outcome}.\n{done.stdout}{done.stderr}"


def _relayed_arguments(line: str) -> list[str] | None:
    if not line.startswith(RELAY_MARK):
        return None
    try:
        arguments = [str(word) for word in json.loads(line.removeprefix(RELAY_MARK))]
    except (ValueError, TypeError):
        return None
    return arguments if arguments[:1] and arguments[0] in RELAYED_COMMANDS else None


def _made_call(command: str, arguments: list[str]) -> bool:
    """Whether `command` calls us with `arguments`. The mark alone could come from a file that it printed."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    return any(
        os.path.basename(word).removesuffix(".exe") == "changeover"
        and words[at + 1 : at + 1 + len(arguments)] == arguments
        for at, word in enumerate(words)
    )
