import os

import pytest
from hypothesis import HealthCheck, settings

from changeover.redaction.secrets import known_secrets

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

PERSONAL_PREFIXES = (
    *("CHANGEOVER_", "XDG_", "GIT_", "TMUX", "NO_COLOR", "FORCE_COLOR", "EDITOR", "VISUAL"),
    *("ANTHROPIC", "CLAUDE", "OPENAI", "CODEX", "GEMINI", "GOOGLE_", "GROK", "XAI_"),
    *("COPILOT", "GH_TOKEN", "GITHUB_TOKEN", "PI_"),
    *("CURSOR", "OPENCODE", "OPENCLAW", "OLLAMA", "TELEGRAM_", "DISCORD_", "SLACK_"),
)
HOME_FOLDERS = {
    "HOME": "",
    "USERPROFILE": "",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"clis", "cast"} & set(item.fixturenames) or item.get_closest_marker("services"):
            item.add_marker("slow")
        if "clis" in item.fixturenames:
            item.add_marker(pytest.mark.timeout(600))  # whichever comes first also installs the agents


def pytest_runtest_setup(item):
    if os.name == "nt" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    """Keep every test away from the developer's own settings, sessions, keys and checkout."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(PERSONAL_PREFIXES):
            monkeypatch.delenv(name)
    for name, folder in HOME_FOLDERS.items():
        monkeypatch.setenv(name, str(home / folder))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    known_secrets.clear()
    return home
