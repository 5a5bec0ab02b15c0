"""Which of an agent's processes are its jobs, and which end with it."""

import os
import subprocess
import sys

import psutil
import pytest

from changeover.state.run import RUN_VARIABLE
from changeover.supervisor.ending import end_agent, end_orphans, jobs_of
from changeover.system.processes import family_of, running, session_mark

# One child stops between fork and exec, and the other runs a command. Each has a session of its own.
AGENT = """
import os, subprocess, sys
subprocess.Popen(["sh", "-c", "read line"], start_new_session=True)
if os.fork() == 0:
    os.setsid()
    print(flush=True)
sys.stdin.read()
"""


pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")


@pytest.fixture
def agent():
    argv = [sys.executable, "-I", "-S", "-c", AGENT]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdout.readline()
        yield psutil.Process(agent.pid)


def test_a_child_that_has_not_yet_started_its_program_is_no_job(agent):
    assert list(jobs_of(agent).values()) == ["read line"]


def test_a_script_that_the_agent_leaves_running_is_ended_and_a_detached_server_is_not(agent):
    [server] = set(agent.children()) - set(jobs_of(agent))
    family = agent.children()

    assert end_agent(agent) == ["read line"]
    assert running(family) == [server]


def test_a_job_is_named_by_its_command_and_not_by_the_preamble_that_leads_to_it(monkeypatch, agent):
    script = "# It's a preamble.\nSAVED=\"${PATH-}\"\n\nexec '/bin/bash' -c 'make '\"'\"'my site'\"'\"''"
    [job] = jobs_of(agent)
    argvs = {job: ["sandbox", "--", "/bin/bash", "-c", script]}
    monkeypatch.setattr("changeover.supervisor.ending.command_line_of", lambda p: argvs.get(p, ["agent"]))

    assert list(jobs_of(agent).values()) == ["make 'my site'"]


@pytest.mark.parametrize("session", [4242, 0], ids=["on a desktop", "in a container"])
def test_the_agent_of_a_killed_run_is_ended_whatever_its_terminal_session(monkeypatch, tmp_path, session):
    monkeypatch.setattr(os, "getsid", lambda pid: session)
    env = os.environ | session_mark() | {RUN_VARIABLE: str(tmp_path)}

    with subprocess.Popen(["cat"], env=env, stdin=subprocess.PIPE) as orphan:
        end_orphans(str(tmp_path))

        assert orphan.poll() is not None


def test_a_killed_runs_agent_takes_along_a_helper_that_it_gave_an_empty_environment(tmp_path):
    env = os.environ | session_mark() | {RUN_VARIABLE: str(tmp_path)}
    helper = [sys.executable, "-I", "-S", "-c", "print(flush=True); input()"]
    argv = [sys.executable, "-I", "-S", "-c", f"import subprocess; subprocess.run({helper}, env={{}})"]

    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as orphan:
        orphan.stdout.readline()
        family = family_of(orphan.pid)

        end_orphans(str(tmp_path))

        assert running(family) == []
