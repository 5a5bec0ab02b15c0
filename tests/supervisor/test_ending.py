"""Which of an agent's processes are named as its jobs."""

import subprocess
import sys

import psutil
import pytest

from changeover.supervisor.ending import jobs_of

# One child stops between fork and exec, and the other runs a command. Each has a session of its own.
AGENT = """
import os, subprocess, sys
subprocess.Popen(["sh", "-c", "read line"], start_new_session=True)
if os.fork() == 0:
    os.setsid()
    print(flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_child_that_has_not_yet_started_its_program_is_no_job():
    argv = [sys.executable, "-I", "-S", "-c", AGENT]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdout.readline()

        assert list(jobs_of(psutil.Process(agent.pid)).values()) == ["read line"]
