"""Who serves and who pays for a launch of Claude Code (2.1.358)."""

import os
from collections.abc import Mapping, Sequence

from changeover.agents.claude.layers import is_on, layers_of
from changeover.agents.engine.accounts import Payer, Sources, assignments, is_on_this_machine, server_name
from changeover.agents.engine.settings import settings_text
from changeover.fastpath.values import object_at, parse_object, text

# Each cloud, with the variables that say which of its customers pays.
_CLOUDS = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_REGION"),
    "vertex": ("ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
    "foundry": ("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_API_KEY"),
}
_API_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_KEYS = (*_API_KEYS, "CLAUDE_CODE_OAUTH_TOKEN")


def payer(home: str, args: Sequence[str], env: Mapping[str, str], folder: str) -> Payer:
    # Beside the tokens, which are kept elsewhere, Claude Code notes in this file who is logged in.
    state_file = state_file_of(home, env)
    state = parse_object(settings_text(state_file).encode()) or {}
    layers = [layer.settings for layer in layers_of(home, args, folder)]
    for settings in (state, *layers):
        env = {**env, **{name: str(value) for name, value in object_at(settings, "env").items()}}
    sources = _sources(home, folder, state_file)

    for cloud in _CLOUDS:
        switch, *customer = _variables_of(cloud)
        if is_on(env, switch):
            return Payer(provider=cloud, credentials=[cloud, *assignments(env, customer)], sources=sources)
    server = server_name(env.get("ANTHROPIC_BASE_URL"))
    provider = "anthropic" if server in (None, "api.anthropic.com") else server
    key_commands = [command for settings in layers if (command := text(settings.get("apiKeyHelper")))]
    # A subscription is good only at Anthropic, so a local server that is sent its token passes requests on.
    is_subscription = not (key_commands or assignments(env, _API_KEYS))
    behind = "anthropic" if is_subscription and is_on_this_machine(server) else None
    if credentials := [*assignments(env, _KEYS), *key_commands[-1:]]:
        return Payer(provider=provider, behind=behind, credentials=credentials, sources=sources)
    # One person can have a plan in each of several organisations.
    ids = (text(object_at(state, "oauthAccount").get(key)) for key in ("accountUuid", "organizationUuid"))
    login = " ".join(filter(None, ids)) or None
    return Payer(provider=provider, behind=behind, login=login, sources=sources)


def state_file_of(home: str, env: Mapping[str, str]) -> str:
    return os.path.join(home if env.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~"), ".claude.json")


def _variables_of(cloud: str) -> list[str]:
    return [f"CLAUDE_CODE_USE_{cloud.upper()}", f"ANTHROPIC_{cloud.upper()}_BASE_URL", *_CLOUDS[cloud]]


def _sources(home: str, folder: str, state_file: str) -> Sources:
    """A hook inherits the `env` of every settings file, so the files matter for `apiKeyHelper` alone."""
    own = (os.path.join(folder, ".claude", name) for name in ("settings.json", "settings.local.json"))
    return Sources(
        variables=["ANTHROPIC_BASE_URL", *_KEYS, *(name for c in _CLOUDS for name in _variables_of(c))],
        files=[os.path.join(home, "settings.json"), *own],
        excerpts={state_file: '"oauthAccount"'},
    )
