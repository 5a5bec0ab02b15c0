import json

import pytest

from changeover.demo.exchange import Response
from changeover.demo.server import serve
from tests.support.services import free_port, running
from tests.support.story import NO_COOLDOWN, TASK, assert_knows_the_work, work_then_refuse

pytestmark = [pytest.mark.services, pytest.mark.timeout(600)]


@pytest.fixture
def requests(rehearsal):
    """Starts a gateway whose primary model is a/main, with b/backup behind it. Gives what they were sent."""
    seen = []

    def respond(request):
        seen.append(request)
        choice = {"index": 0, "delta": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}
        chunk = {"id": "1", "choices": [choice], "usage": {"prompt_tokens": 9000, "completion_tokens": 5}}
        return Response(200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", {}, "text/event-stream")

    def is_ready():
        return rehearsal.run("openclaw", "gateway", "call", "health").returncode == 0

    with serve(respond) as url:
        provider = {"baseUrl": f"{url}/v1", "apiKey": "dummy", "api": "openai-completions"}
        providers = {
            name: provider | {"models": [{"id": model, "name": model, "contextWindow": 128_000}]}
            for name, model in (("a", "main"), ("b", "backup"))
        }
        config = {
            "logging": {"file": str(rehearsal.root / "gateway.log")},
            "gateway": {"mode": "local", "port": free_port(), "auth": {"mode": "token", "token": "dummy"}},
            "discovery": {"mdns": {"mode": "off"}},
            "models": {"providers": providers},
            "agents": {"defaults": {"model": {"primary": "a/main", "fallbacks": ["b/backup"]}}},
        }
        (rehearsal.root / ".openclaw").mkdir()
        (rehearsal.root / ".openclaw" / "openclaw.json").write_text(json.dumps(config), encoding="utf-8")
        with running(rehearsal, ["openclaw", "gateway", "run"], is_ready):
            yield seen


def test_automation_moves_a_session_and_brings_it_back(rehearsal, requests):
    def succeeded(program, *args):
        result = rehearsal.run(program, *args, timeout=180)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def our_jobs():
        jobs = json.loads(succeeded("openclaw", "automations", "list", "--all", "--json"))["jobs"]
        return [job["id"] for job in jobs if job["name"] == "changeover"]

    def model_of_next_turn():
        succeeded("openclaw", "agent", "--agent", "main", "--message", TASK, "--json")
        return requests[-1].body["model"]

    def run_automation_at(percent):
        # The scripted provider reports no limits.
        succeeded("changeover", "usage", "--from", "openclaw", "--set", percent)
        turns = len(requests)
        run = json.loads(succeeded("openclaw", "automations", "run", job, "--wait"))
        assert (run["status"], len(requests)) == ("ok", turns), run

    rehearsal.write_config(NO_COOLDOWN)
    rehearsal.env["XDG_CONFIG_HOME"] = str(rehearsal.root / ".config")
    succeeded("changeover", "init", "--yes")
    (job,) = our_jobs()
    assert json.loads(succeeded("openclaw", "skills", "info", "changeover", "--json"))["modelVisible"]
    assert "automation" not in rehearsal.changeover("doctor", timeout=180).stdout
    assert model_of_next_turn() == "main"
    assert json.loads(succeeded("changeover", "gauge", "--from", "openclaw", "--json"))["fill"] == 9000

    run_automation_at("96")
    assert model_of_next_turn() == "backup"
    assert TASK in next(rehearsal.root.rglob("handoff-prompt.md")).read_text(encoding="utf-8")

    run_automation_at("1")
    assert model_of_next_turn() == "main"

    succeeded("changeover", "uninstall")
    assert our_jobs() == []


def test_headless_turn_takes_the_handoff(rehearsal, requests):
    rehearsal.write_config({"models": {"primary": "claude", "secondary": "openclaw"}})
    rehearsal.models["claude"].script(*work_then_refuse())

    result = rehearsal.changeover("run", "--headless", TASK, timeout=180)

    assert result.stdout == "Done.\n", result.stderr
    assert_knows_the_work(requests[0])
