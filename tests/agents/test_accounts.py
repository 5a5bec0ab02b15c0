"""Who pays for a model, however that was chosen."""

import json
import time
from pathlib import Path

import pytest

from changeover.agents.codex.live import parse_windows
from changeover.agents.registry import agent_named
from changeover.core.limits import Reading, Refusal
from changeover.hooks.snapshot import load_snapshot
from changeover.project.usage import read_tails
from changeover.project.workspace import Workspace

OTHER = {"ANTHROPIC_BASE_URL": "https://user:hidden@glm.example/api", "ANTHROPIC_AUTH_TOKEN": "dummy"}
AZURE = '[model_providers.azure]\nbase_url = "https://azure.example/v1"\nenv_key = "AZURE_KEY"\n'


def write(path, content):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def log_in(person, **more):
    write("~/.claude.json", {**more, "oauthAccount": {"accountUuid": person, "organizationUuid": "org"}})


def model(name="claude"):
    return Workspace().model_named(name)


def seen_by_hook(agent="claude"):
    return load_snapshot(agent_named(agent), Workspace().root, 0).model.account


@pytest.mark.parametrize(
    ("cli", "entry", "provider"),
    [
        ("claude", {"env": OTHER}, "glm.example"),
        ("claude", {"args": ["--settings", "glm.json"]}, "glm.example"),
        ("claude", {"args": [f"--settings={json.dumps({'env': OTHER})}"]}, "glm.example"),
        ("claude", {"args": ["--settings", '{"apiKeyHelper": "pass show key"}']}, "anthropic"),
        ("claude", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "bedrock"),
        ("claude", {"env": {"CLAUDE_CODE_USE_VERTEX": "true"}}, "vertex"),
        ("codex", {"args": ["-c", "model_provider=azure"]}, "azure.example"),
        ("codex", {"args": ["-p", "work"]}, "azure.example"),
        ("codex", {"args": ["--oss", "--local-provider", "lmstudio"]}, "lmstudio"),
        ("codex", {"env": {"CODEX_API_KEY": "dummy"}}, "openai"),
        ("gemini", {"env": {"GEMINI_API_KEY": "dummy"}}, "google"),
        ("grok", {"env": {"XAI_API_KEY": "dummy"}}, "xai"),
    ],
)
def test_another_provider_or_key_is_another_account(desk, cli, entry, provider):
    write("glm.json", "\ufeff" + json.dumps({"env": OTHER}))
    write("~/.codex/config.toml", AZURE)
    write("~/.codex/work.config.toml", 'model_provider = "azure"')
    desk.configure(models={"primary": cli, "mine": {"cli": cli} | entry})

    assert model("mine").provider == provider
    assert model("mine").account != model(cli).account


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GITHUB_TOKEN": "dummy", "CLAUDE_CODE_USE_BEDROCK": "0", "ANTHROPIC_API_KEY": ""}},
        {"env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}},
        {"args": ["--settings", '{"env": {"DEBUG": 1}}']},
    ],
)
def test_other_variables_and_settings_leave_the_account_alone(desk, entry):
    desk.configure(models={"primary": "claude", "mine": {"cli": "claude"} | entry})

    assert model("mine").account == model().account


def test_typed_arguments_choose_the_account_and_the_model():
    typed = ["--settings", json.dumps({"env": OTHER}), "--model=sonnet"]

    given = Workspace().catalog.given_arguments(model("opus"), typed)

    assert (given.provider, given.model_id, given.asks_usage) == ("glm.example", "sonnet", False)
    assert given.account != model().account


def test_a_model_id_can_name_the_provider(desk):
    desk.configure(models={"primary": {"cli": "opencode", "args": ["-m", "zai/glm-5"]}})

    assert (model("opencode").provider, model("opencode").model_id) == ("zai", "zai/glm-5")


def test_a_well_known_name_keeps_the_arguments_that_choose_the_only_account(desk):
    args = ["--settings", json.dumps({"env": OTHER})]
    desk.configure(models={"glm": {"cli": "claude", "args": [*args, "--model", "opus"]}})

    assert (model("haiku").args, model("haiku").model_id) == (args, "haiku")
    assert model("haiku").account == model("glm").account


def test_a_new_login_is_a_new_account_and_other_changes_are_not():
    log_in("first")
    first = model().account
    assert seen_by_hook() == first

    log_in("first", numStartups=2)
    write("~/.claude/.credentials.json", {"refreshed": True})
    assert model().account == seen_by_hook() == first

    log_in("second")
    assert model().account == seen_by_hook() != first


def test_a_hook_arrives_at_the_account_that_the_settings_chose(desk, monkeypatch):
    write("glm.json", {"env": OTHER})
    desk.configure(models={"primary": "claude", "glm": {"cli": "claude", "args": ["--settings", "glm.json"]}})
    plain, glm, codex = model().account, model("glm").account, model("codex").account
    assert (seen_by_hook(), seen_by_hook("codex")) == (plain, codex)

    write("~/.codex/config.toml", f'model_provider = "azure"\n{AZURE}')
    assert seen_by_hook("codex") == model("codex").account != codex

    for name, value in OTHER.items():  # as Claude Code passes its settings' `env` to a hook
        monkeypatch.setenv(name, value)
    assert seen_by_hook() == glm


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_limits_stored_by_folder_pass_to_its_login_and_not_to_a_key(name, monkeypatch):
    log_in("first")
    ledger, now = Workspace().ledger, time.time()
    ledger.record(agent_named(name).account(), Reading(source="transcript", hidden_at=now), now)

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert ledger.load(model("claude").account).hidden_at == 0
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert ledger.load(model(name).account).hidden_at == now


@pytest.mark.parametrize(("used_percent", "is_bound"), [(70, False), (100, True)])
def test_changed_credentials_end_a_refusal_only_if_the_cli_has_room(
    desk, monkeypatch, used_percent, is_bound
):
    def ask_usage(*_):
        asked.append(now := time.time())
        week = {"used_percent": used_percent, "window_minutes": 10_080, "resets_at": now + 9000}
        return Reading(source="cli", windows=parse_windows({"primary": week}, now))

    desk.install("codex")
    monkeypatch.setattr(agent_named("codex").launcher, "ask_usage", ask_usage)
    workspace, codex, now, asked = Workspace(), model("codex"), time.time(), []
    refusal = Refusal(at=now - 5, resets_at=now + 9000)
    workspace.ledger.record(codex.account, Reading(source="transcript", refusal=refusal), now - 5)
    assert read_tails(workspace, codex).refused_until(now) and not asked

    write("~/.codex/auth.json", "never read")
    assert [bool(read_tails(workspace, codex).refused_until(now)) for _ in range(2)] == [is_bound] * 2
    assert len(asked) == 1
