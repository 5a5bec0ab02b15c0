"""Whole runs, with stand-ins behind npm's launchers."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from changeover.agents.engine.commands import own_argv
from changeover.demo.exchange import Response
from changeover.demo.server import serve
from tests.support.programs import changeover, write_config
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

TASK = 'Add "VAT" & keep %PATH%, ~ and * as typed.\nIt is 20 € at the café.'
RUN = ("run", "--headless", "--chain", "claude,codex", TASK)


@pytest.fixture(autouse=True)
def refusal_then_reply(project, monkeypatch):
    monkeypatch.setenv("PLAY_CLAUDE", "refuse")
    monkeypatch.setenv("PLAY_CODEX", "reply")


def told(name):
    path = Path.home() / f"{name}.json"
    wait_until(path.exists, path.name)
    return json.loads(path.read_bytes())


def shown_to_codex():
    """Earlier turns come in a session that we write, and the rest through the pipe or the hook."""
    written = "".join(path.read_text("utf-8") for path in Path.home().glob(".codex/sessions/**/*.jsonl"))
    records = [json.loads(line) for line in written.splitlines()]
    messages = (record["payload"].get("message", "") for record in records)
    return "\n".join([*told("codex").values(), *messages])


def wait_for_the_end_of(pids):
    wait_until(lambda: not any(map(psutil.pid_exists, pids)), "the processes to end")


def test_refusal_moves_the_work_and_every_command_sees_it(project):
    result = subprocess.run([*own_argv(), *RUN], input=b"", capture_output=True)

    assert (result.returncode, result.stdout) == (0, "Done: 20 € ✅\n".encode()), result.stderr
    assert told("claude")["prompt"] == TASK
    assert all(fact in shown_to_codex() for fact in (*TASK.splitlines(), "tarif.py"))
    assert json.loads(changeover("usage", "--json").stdout)["claude"]["exhausted"]
    assert "codex" in changeover("status").stdout
    assert "tarif.py" in changeover("recall", "rate").stdout
    assert "at the café" in changeover("handoff", "--from", "claude", "--print").stdout
    assert not list(Path.home().glob(".local/state/changeover/projects/*/runs/*"))
    assert not list(Path.home().glob(".local/state/changeover/faults.jsonl"))


def test_switch_ends_a_working_agent_and_its_job(monkeypatch):
    monkeypatch.setenv("PLAY_CLAUDE", "spawn hang")
    with subprocess.Popen([*own_argv(), *RUN], stdout=subprocess.DEVNULL) as run:
        pids = told("pids")
        changeover("switch", "codex", "--force")
        assert run.wait() == 0
    wait_for_the_end_of(pids)


def test_killing_the_supervisor_ends_its_agent_and_pickup_goes_on(monkeypatch):
    monkeypatch.setenv("PLAY_CLAUDE", "spawn hang")
    with subprocess.Popen([*own_argv(), *RUN]) as run:
        pids = told("pids")
        run.kill()
    wait_for_the_end_of(pids)
    assert "Done" in changeover("pickup", "--to", "codex").stdout
    assert "at the café" in shown_to_codex()


def test_a_notification_outlives_a_killed_supervisor(monkeypatch):
    monkeypatch.setenv("PLAY_CODEX", "hang")
    posts, is_killed = [], threading.Event()

    def fail_until_killed(request):
        posts.append(is_killed.is_set())
        is_killed.wait()
        return Response(200 if posts[-1] else 503, "{}")

    with serve(fail_until_killed) as url:
        write_config(notifications={"channel": "slack", "slack": {"webhook_url": f"{url}/hook"}})
        with subprocess.Popen([sys.executable, "-m", "changeover", *RUN]) as run:
            wait_until(lambda: posts, "the first try")
            run.kill()
        is_killed.set()
        wait_until(lambda: posts[-1], "the second try")
