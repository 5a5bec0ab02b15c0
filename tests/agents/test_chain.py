import pytest

from changeover.agents.registry import AGENT_NAMES
from changeover.config.schema import ModelEntry
from changeover.core.errors import UserError
from changeover.project.chain import configured_models, implied_model
from tests.support.programs import install_script


def models(**entries):
    return configured_models({k: v if isinstance(v, str) else ModelEntry(**v) for k, v in entries.items()})


def test_ranked_keys_come_first_and_names_imply_agents():
    chain = models(extra="gpt-5", primary="opus", tertiary={"cli": "nobody", "enabled": False})

    assert [(model.name, model.agent) for model in chain] == [("opus", "claude"), ("gpt-5", "codex")]


def test_every_purse_is_an_account_of_its_own():
    chain = models(
        primary="claude",
        work={"cli": "claude", "env": {"CLAUDE_CONFIG_DIR": "~/.claude-work"}},
        keyed={"cli": "claude", "env": {"ANTHROPIC_API_KEY": "dummy"}},
        local={"cli": "claude", "model": "qwen3"},
        one={"command": ("claude",)},
        two={"command": ("claude",)},
    )

    assert len({model.account for model in chain}) == 6
    assert chain[0].account == implied_model("opus").account


def test_command_outranks_a_well_known_name_and_is_no_agent_of_the_registry():
    (model,) = models(local={"name": "claude", "command": ("agy", "{prompt}")})

    assert (model.agent not in AGENT_NAMES, model.is_local, model.asks_usage) == (True, False, False)


@pytest.mark.parametrize(
    "entries",
    [
        {"local": "gpt-oss:20b"},
        {"local": {"model": "gpt-oss:20b"}},
        {"spare": {"name": "gpt-oss:20b", "provider": "ollama", "endpoint": "localhost:11434/v1/"}},
    ],
)
def test_local_model_runs_in_the_first_installed_agent(entries, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    install_script(tmp_path, "claude", "")
    (model,) = models(**entries)
    assert (model.agent, model.provider, model.model_id) == ("claude", "ollama", "gpt-oss:20b")
    assert (model.endpoint, model.asks_usage) == ("http://localhost:11434", False)

    install_script(tmp_path, "codex", "")
    assert models(**entries)[0].agent == "codex"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "names no Ollama model"),
        ({"model": "m", "cli": "openclaw"}, "cannot be pointed at Ollama"),
        ({"model": "m", "endpoint": "file:///tmp"}, "endpoint` is wrong"),
        ({"model": "m", "endpoint": "localhost:port"}, "endpoint` is wrong"),
    ],
)
def test_local_entry_that_cannot_work_says_why_unless_disabled(entry, cause):
    with pytest.raises(UserError, match=cause):
        models(local=entry)
    assert models(local=entry | {"enabled": False}) == []


def test_a_models_own_wordings_of_a_limit_reach_the_hooks():
    (model,) = configured_models({"mine": ModelEntry(command=("mycli",), refusal=("used up", " "))})
    assert model.without_secrets().refusal_wordings == ("used up",)


@pytest.mark.parametrize(
    ("entry", "model_id"),
    [
        ("Sonnet", "sonnet"),
        ("opus[1m]", "opus[1m]"),
        ("claude", None),
        ("opus-work", None),
        ("gpt-5", None),
        ({"name": "opus", "cli": "codex"}, None),
        ({"name": "opus", "model": "claude-opus-4-5"}, "claude-opus-4-5"),
        ({"name": "opus", "args": ("--model", "haiku")}, "haiku"),
    ],
)
def test_four_names_select_a_model_and_the_others_are_labels(entry, model_id):
    assert models(primary=entry)[0].model_id == model_id
