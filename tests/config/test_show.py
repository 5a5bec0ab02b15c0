from pathlib import Path

import msgspec
import pytest

from changeover.config.parse import parse_tree
from changeover.config.schema import Config
from changeover.config.show import render


def loaded(text):
    return msgspec.convert(parse_tree(text.encode(), "config.yaml"), Config)


@pytest.mark.parametrize(
    "text",
    [
        "",
        Path(__file__).with_name("context-bus.yaml").read_text(encoding="utf-8"),
        "models: {z: codex, a: opus}\nmemory: {retention_days: null}\nprojects: {/a: {limits: {mode: ask}}}",
        "models: {x: {command: [agy, --no-auth, '{prompt}'], args: [--max-tokens, 9, opus-4-5-20251101]}}",
        "models: {x: {args: [--rules, pass the tests], env: {GIT_AUTHOR_NAME: me}}}",
        "models: {x: {env: {CODEX_HOME: ~/.codex-auth-2, MAX_THINKING_TOKENS: 8000}}}",
    ],
    ids=range(6),
)
def test_config_without_secrets_loads_back_the_same(text):
    config = loaded(text)
    again = loaded(render(config))
    assert again == config
    assert list(again.models) == list(config.models)


@pytest.mark.parametrize("under", ["{}", "projects: {{/a: {{{}}}}}"])
@pytest.mark.parametrize(
    "setting",
    [
        "notifications: {telegram: {bot_token: hunter2}}",
        "notifications: {telegram: {api_url: 'https://me:hunter2@bots.test'}}",
        "notifications: {slack: {webhook_url: 'http://127.0.0.1/hunter2'}}",
        "models: {x: {env: {OPENAI_API_KEY: hunter2}}}",
        "models: {x: {env: {GH_PAT: hunter2}}}",
        "models: {x: {env: {ANYTHING: hunter2abcdefghijklmnopqrstuvwxyz}}}",
        "models: {x: {env: {HTTPS_PROXY: 'http://hunter2@proxy.test'}}}",
        "models: {x: {env: {HTTPS_PROXY: 'me:hunter2@proxy.test:8080'}}}",
        "models: {x: {args: [--api-key, hunter2]}}",
        "models: {x: {args: [--api-key=hunter2]}}",
        "models: {x: {args: [-c, 'provider.api_key=\"hunter2\"']}}",
        'models: {x: {args: [--settings, \'{"apiKey": "hunter2"}\']}}',
        "models: {x: {command: [agy, -H, 'Authorization: Basic hunter2']}}",
        "models: {x: {command: [sh, -c, 'agy --token hunter2']}}",
        "models: {x: {endpoint: 'https://llm.test/?key=hunter2'}}",
    ],
)
def test_secret_is_hidden_and_the_rest_still_loads(setting, under):
    shown = render(loaded(under.format(setting)))
    assert "hunter2" not in shown
    assert "[REDACTED]" in render(loaded(shown))
