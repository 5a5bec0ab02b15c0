"""What differs in a container: its process ids are its own, and its terminal may not be."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from changeover.agents.claude.autoresume import open_session
from changeover.core.tasks import Session

LEND_AND_TAKE_BACK = """
import os, sys
from changeover.system.pseudo_terminal import PseudoTerminal
terminal = PseudoTerminal()
terminal.start(["/bin/sh", "-c", ":"], ".", os.environ, piped=False, files_folder=".").wait()
terminal.take_back()
"""
READ_THE_KEYBOARD_AS_ANOTHER_USER = """
import os, sys
from changeover.system.piped_input import take_input_from
terminal = os.ttyname(1)
os.chmod(terminal, 0)
if os.getuid() == 0:
    os.setuid(54321)
take_input_from(terminal)
print(input(), file=sys.stderr)
"""


@pytest.fixture
def pty():
    keyboard, terminal = os.openpty()
    yield keyboard, terminal
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.slow
def test_a_terminal_that_is_not_our_controlling_one_gets_its_modes_back(pty):
    import termios

    _, terminal = pty
    modes = termios.tcgetattr(terminal)

    argv = [sys.executable, "-c", LEND_AND_TAKE_BACK]
    subprocess.run(argv, stdin=terminal, stdout=terminal, start_new_session=True, check=True)

    assert termios.tcgetattr(terminal) == modes


def test_the_keyboard_follows_a_pipe_on_a_terminal_that_belongs_to_another_user(pty):
    keyboard, terminal = pty
    os.write(keyboard, b"Typed.\n")

    argv = [sys.executable, "-c", READ_THE_KEYBOARD_AS_ANOTHER_USER]
    result = subprocess.run(argv, input="", stdout=terminal, stderr=subprocess.PIPE, encoding="utf-8")

    assert result.stderr == "Typed.\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces of process ids")
@pytest.mark.parametrize(("written", "is_found"), [("here", True), ("elsewhere", False), ("unsaid", True)])
def test_a_claude_code_is_not_taken_for_one_with_the_same_pid_in_another_container(written, is_found):
    home = Path.home() / ".claude"
    (home / "sessions").mkdir(parents=True)
    session = Session(agent="claude", id="one", path=str(home / "projects/shop/one.jsonl"))
    namespace = {"here": os.readlink("/proc/self/ns/pid"), "elsewhere": "pid:[1]"}.get(written)
    argv = ["claude", "-c", "echo; read line"]

    with subprocess.Popen(
        argv, executable="/bin/sh", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as claude:
        claude.stdout.readline()
        entry = {"pid": claude.pid, "sessionId": "one", "startedAt": int(time.time() + 60) * 1000}
        entry |= {"pidDomain": f"linux:3d1219c7:{namespace}"} if namespace else {}
        (home / f"sessions/{claude.pid}.json").write_text(json.dumps(entry), encoding="utf-8")

        assert (open_session(session) is not None) == is_found
