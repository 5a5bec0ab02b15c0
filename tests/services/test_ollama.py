"""The model is far too small to do any work. These tests prove the wiring and the checks."""

import json
import os
import shutil

import pytest

from changeover.agents.registry import local_agents
from tests.support.services import free_port, running
from tests.support.story import TASK

pytestmark = [pytest.mark.services, pytest.mark.timeout(400)]

# Read now, before a test's environment is scrubbed.
WEIGHTS = os.path.join(os.environ.get("CHANGEOVER_TEST_SERVICES", ""), "model")
# It earns the `tools` capability, but shows the model nothing of a request, so that a turn takes seconds.
TEMPLATE = 'TEMPLATE "{{ if .Tools }}Hi{{ end }}{{ range .Messages }}{{ if .ToolCalls }}.{{ end }}{{ end }}"'


@pytest.fixture
def create(rehearsal, tmp_path):
    """Starts Ollama. Gives a function that makes the model from Modelfile lines, and its config entry."""
    host = rehearsal.env["OLLAMA_HOST"] = f"127.0.0.1:{free_port()}"
    weights = tmp_path / "weights"
    weights.mkdir()

    def create(*lines, trained=8192):
        for entry in os.scandir(WEIGHTS):
            if entry.is_file():
                shutil.copy(entry, weights)
        config = weights / "config.json"
        config.write_text(
            json.dumps(json.loads(config.read_bytes()) | {"max_position_embeddings": trained}), "utf-8"
        )
        (tmp_path / "Modelfile").write_text(
            "\n".join([f"FROM {weights}", "PARAMETER num_predict 8", *lines]), "utf-8"
        )
        result = rehearsal.run("ollama", "create", "tiny", "-f", tmp_path / "Modelfile", timeout=200)
        assert result.returncode == 0, result.stderr
        return {"model": "tiny", "endpoint": host}

    with running(rehearsal, ["ollama", "serve"], lambda: rehearsal.run("ollama", "list").returncode == 0):
        yield create


def test_doctor_names_each_thing_that_is_missing(rehearsal, create):
    def doctor(entry):
        rehearsal.write_config({"models": {"local": entry}})
        return rehearsal.changeover("doctor").stdout

    entry = create()
    assert "ollama pull absent" in doctor(entry | {"model": "absent"})
    assert "cannot call tools" in doctor(entry)
    assert "made for a context of 8192" in doctor(create(TEMPLATE))
    assert "a context of 4096 tokens" in doctor(create(TEMPLATE, trained=32_768))
    assert "absent" not in rehearsal.run("ollama", "list").stdout


def test_each_agent_completes_a_turn(rehearsal, create):
    entry = create(TEMPLATE, "PARAMETER num_ctx 32768", trained=32_768)
    for agent in [agent.name for agent in local_agents()]:
        rehearsal.write_config({"models": {"local": entry | {"cli": agent}}})

        result = rehearsal.changeover("run", "--headless", TASK, timeout=120)

        assert (result.returncode, bool(result.stdout.strip())) == (0, True), (agent, result.stderr)
        assert not rehearsal.models[agent].requests()
