"""A small program that starts an agent on a pseudo-terminal, as a shell would: `python THIS AGENT ARGS`.

The system ignores Ctrl-Z for a process that leads its own terminal session, so the agent cannot be the
leader. This one is. It stops when the agent stops, and ends as the agent ended. It is run from a copy, so
it imports nothing of ours.
"""

import os
import sys

assert sys.platform != "win32"

import fcntl  # noqa: E402
import signal  # noqa: E402
import termios  # noqa: E402

_TERMINAL = 1  # standard input may be a pipe
_NOT_STARTED = 127


def lead(session_variable: str, argv: list[str]) -> None:
    fcntl.ioctl(_TERMINAL, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or taking the terminal from the background would stop us
    os.environ[session_variable] = str(os.getpid())
    agent = os.fork()
    if agent == 0:
        _become(argv)
    while os.WIFSTOPPED(status := os.waitpid(agent, os.WUNTRACED)[1]):
        os.kill(os.getpid(), signal.SIGSTOP)
        os.killpg(agent, signal.SIGCONT)
    # Our exit hangs up on whoever has the terminal, which must not be what the agent left running.
    os.tcsetpgrp(_TERMINAL, os.getpid())
    if (code := os.waitstatus_to_exitcode(status)) < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _become(argv: list[str]) -> None:
    os.setpgid(0, 0)
    os.tcsetpgrp(_TERMINAL, os.getpid())
    for number in (signal.SIGTTOU, signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores the last two
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(argv[0], argv)
    except OSError as error:
        print(f"changeover: {argv[0]} did not start: {error.strerror}.", file=sys.stderr, flush=True)
    os._exit(_NOT_STARTED)


if __name__ == "__main__":
    lead(sys.argv[1], sys.argv[2:])
