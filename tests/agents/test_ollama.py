import json

import pytest

from changeover.agents.ollama import ready_model
from changeover.agents.registry import local_agents
from changeover.config.schema import ModelEntry
from changeover.core.errors import UserError
from changeover.demo.exchange import Response
from changeover.demo.model import Model
from changeover.demo.script import Say
from changeover.demo.server import serve
from changeover.project.chain import configured_models
from changeover.state.layout import Layout
from changeover.state.ledger import Ledger
from tests.support.logins import LOGINS
from tests.support.story import NO_COOLDOWN, TASK, assert_knows_the_work, state_folder, work_then_refuse


class Ollama:
    """Answers as 0.24.0 does. A model's context shows only once it is loaded."""

    def __init__(self):
        self.names, self.capabilities = ["tiny:latest"], ["completion", "tools"]
        self.trained, self.default, self.parameters = 131_072, 64_000, 'stop    "<end>"'
        self.paths, self.model, self.listed = [], None, {}

    def speak_to(self, agent):
        self.model = Model(LOGINS[agent].DIALECT, None)
        return self.model

    def respond(self, request):
        self.paths.append(request.path)
        info = {"general.architecture": "llama", "llama.context_length": self.trained}
        loaded = [{"name": "tiny:latest", "context_length": self.default}] * ("/api/generate" in self.paths)
        answers = {
            "/api/tags": {"models": [{"name": name, **self.listed} for name in self.names]},
            "/api/show": {
                "capabilities": self.capabilities,
                "parameters": self.parameters,
                "model_info": info,
            },
            "/api/generate": {"done": True, "done_reason": "load"},
            "/api/ps": {"models": loaded},
        }
        if request.path in answers:
            return Response(200, json.dumps(answers[request.path]))
        return self.model.respond(request)


@pytest.fixture
def ollama():
    server = Ollama()
    with serve(server.respond) as server.url:
        server.entry = {"model": "tiny", "endpoint": server.url}
        yield server
    assert "/api/pull" not in server.paths


def check(entry, prompt_tokens=1000):
    return ready_model(configured_models({"local": ModelEntry(cli="codex", **entry)})[0], prompt_tokens)


@pytest.mark.parametrize(
    ("name", "listed"), [("big:cloud", {}), ("tiny", {"remote_host": "https://example.com"})]
)
def test_cloud_model_needs_no_pull_and_no_load(ollama, name, listed):
    ollama.listed = listed

    assert check(ollama.entry | {"model": name}).context_tokens == ollama.trained
    assert "/api/generate" not in ollama.paths


def test_ready_model_has_its_full_name_and_its_real_context_whatever_the_proxy(ollama, monkeypatch):
    with serve(lambda request: Response(403, "{}")) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        local = check(ollama.entry)

    assert (local.name, local.context_tokens) == ("tiny:latest", 64_000)


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"names": ["tiny:8b", "tinyllama:latest"]}, "ollama pull tiny`"),
        ({"capabilities": ["completion"]}, "cannot call tools"),
        ({"default": 4096}, "4096 tokens.*OLLAMA_CONTEXT_LENGTH=64000"),
        ({"parameters": "num_ctx     512\nnum_predict 8"}, "512 tokens.*num_ctx 64000"),
        ({"trained": 8192, "parameters": "num_ctx 64000"}, "made for a context of 8192"),
    ],
)
def test_each_problem_comes_with_its_fix(ollama, change, fix):
    vars(ollama).update(change)

    with pytest.raises(UserError, match=fix):
        check(ollama.entry)


def test_context_must_hold_the_prompt_too(ollama):
    ollama.default = 16_384
    assert check(ollama.entry).context_tokens == 16_384

    with pytest.raises(UserError, match="16384 tokens"):
        check(ollama.entry, prompt_tokens=8000)


def test_server_that_is_down_or_is_not_ollama_is_named():
    with serve(lambda request: Response(404, "{}")) as url, pytest.raises(UserError, match="`endpoint`"):
        check({"model": "tiny", "endpoint": url})
    with pytest.raises(UserError, match="ollama serve"):
        check({"model": "tiny", "endpoint": url})


@pytest.mark.parametrize("agent", [agent.name for agent in local_agents()])
def test_each_agent_takes_the_handoff_to_ollama_and_not_to_its_vendor(rehearsal, ollama, agent):
    rehearsal.write_config({"models": {"primary": "claude", "local": ollama.entry | {"cli": agent}}})
    rehearsal.models["claude"].script(*work_then_refuse())
    ollama.speak_to(agent).script(Say("Done."))
    settings = rehearsal.root / ".claude" / "settings.json"
    vendor = {"env": {"ANTHROPIC_BASE_URL": rehearsal.env["ANTHROPIC_BASE_URL"]}}
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | vendor), encoding="utf-8")

    result = rehearsal.changeover("run", "--headless", TASK)

    assert result.stdout == "Done.\n", result.stderr
    request = ollama.model.wait_for_request(1)
    assert_knows_the_work(request)
    assert request.body["model"] == "tiny:latest"
    assert "oat01" not in str(request.headers)


def test_local_reply_is_not_the_vendors_limit_having_reset(rehearsal, ollama):
    rehearsal.write_config({"models": {"primary": "claude", "local": ollama.entry | {"cli": "claude"}}})
    rehearsal.models["claude"].script(*work_then_refuse())
    ollama.speak_to("claude").script(Say("Done."))
    rehearsal.changeover("run", "--headless", TASK)

    status = json.loads(rehearsal.changeover("status", "--json").stdout)

    ledger = Ledger(Layout(state=str(state_folder(rehearsal)), root=""), 50)
    limits = ledger.load(next(state_folder(rehearsal).glob("limits/claude-*.json")).stem)
    assert limits.working_at < limits.refusals[0].at
    assert status["current"] == "tiny"


def test_model_that_is_not_ready_is_passed_over_with_one_line(rehearsal, ollama):
    ollama.default = 4096
    rehearsal.write_config({"models": {"primary": "claude", "local": ollama.entry, "last": "codex"}})
    rehearsal.models["claude"].script(*work_then_refuse())
    rehearsal.models["codex"].script(Say("Done."))

    result = rehearsal.changeover("run", "--headless", TASK)

    assert (result.stdout, result.stderr.count("OLLAMA_CONTEXT_LENGTH")) == ("Done.\n", 1)
    assert "Over to tiny" not in result.stderr
    doctor = rehearsal.changeover("doctor")
    assert (doctor.returncode, "OLLAMA_CONTEXT_LENGTH" in doctor.stdout) == (1, True)


def test_switch_leaves_the_agent_running_until_the_model_is_there(rehearsal, terminal, ollama):
    ollama.names = []
    models = {"primary": "claude", "local": ollama.entry | {"cli": "codex"}}
    rehearsal.write_config({"models": models, **NO_COOLDOWN})
    rehearsal.models["claude"].script(Say("First answer."))
    ollama.speak_to("codex").script(Say("Local answer."))
    terminal.run("changeover", "run", TASK)
    terminal.wait_for("First answer.")

    refused = rehearsal.changeover("switch", "local")
    assert (refused.returncode, "ollama pull tiny" in refused.stderr) == (1, True)
    assert json.loads(rehearsal.changeover("status", "--json").stdout)["current"] == "claude"

    ollama.names = ["tiny:latest"]
    assert rehearsal.changeover("switch", "local").returncode == 0
    terminal.wait_for("Local answer.")
