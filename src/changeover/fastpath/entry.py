"""Where an agent calls us. Whatever goes wrong, the agent sees exit status 0 and carries on."""

import os
import sys
import time

from changeover.fastpath.everyday import answer

# Far above a tool result or a pasted prompt, which agents cap at a few megabytes.
MAX_PAYLOAD_BYTES = 64 << 20


def are_hooks_disabled() -> bool:
    return os.environ.get("CHANGEOVER_DISABLE", "").lower() not in ("", "0", "false")


def read_input() -> bytes:
    try:
        return sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    except (OSError, AttributeError, KeyboardInterrupt):  # the input is closed, or the agent has given up
        return b""


def serve_everyday(command: str, agent: str, data: bytes, *, per_launch: bool) -> bool:
    """Answer the call if it is an everyday one, and return whether it was."""
    if are_hooks_disabled():
        return True
    try:
        line = answer(command, agent, data, time.time(), per_launch=per_launch)
    except Exception:  # The full hook takes the call over, and logs a fault if it meets one too.
        return False
    print_line(line)
    return True


def run_users_status_line(command: str, data: bytes) -> bool:
    """Let the user's own status line print after ours. Return False where that takes `subprocess`."""
    if sys.platform == "win32":
        return False
    else:  # noqa: RET505 (mypy checks a platform's branch only in this form)
        from _signal import SIGPIPE  # type: ignore[import-not-found]

        def start_shell(script: str, group: int) -> tuple[int, int]:
            """Return the shell's process id, and the pipe to its input."""
            read_end, write_end = os.pipe()
            argv, as_input = ["/bin/sh", "-c", script], [(os.POSIX_SPAWN_DUP2, read_end, 0)]
            pid = os.posix_spawn(
                argv[0], argv, os.environ, file_actions=as_input, setpgroup=group, setsigdef=[SIGPIPE]
            )
            os.close(read_end)
            return pid, write_end

        try:
            # An agent ends a status line that is slow. However we are ended, this pipe then closes with
            # no line in it, and the first shell ends its process group, which the user's command joins.
            group, lifeline = start_shell("read -r line || kill 0", 0)
            shell, shell_input = start_shell(command, group)
        except OSError:
            return False
        _send(shell_input, data)
        os.waitpid(shell, 0)
        _send(lifeline, b"\n")  # What the command left running on purpose may go on.
        return True


def _send(descriptor: int, data: bytes) -> None:
    try:
        with open(descriptor, "wb") as pipe:
            pipe.write(data)
    except BrokenPipeError:
        return  # A command need not read its input.


def print_line(line: str | None) -> None:
    if not line:
        return
    try:
        with open(1, "wb", closefd=False) as stdout:  # Write bytes, because a Windows pipe is not UTF-8.
            stdout.write(f"{line}\n".encode("utf-8", "replace"))
    except (OSError, KeyboardInterrupt):
        return  # The agent has stopped listening.
