"""Who serves and who pays for a launch of Codex (0.177.4)."""

import os
import re
from collections.abc import Mapping, Sequence

from changeover.agents.codex.layers import layers_of
from changeover.agents.engine.accounts import Payer, Sources, assignments, is_on_this_machine, server_name
from changeover.agents.engine.arguments import option_value
from changeover.fastpath.values import object_at, text

_PROVIDER_SETTING = re.compile("model_provider|oss_provider|openai_base_url")


def payer(home: str, args: Sequence[str], env: Mapping[str, str], folder: str) -> Payer:
    """Only its credential store says who is logged in to Codex, so the login is known by its folder."""
    config = layers_of(home, args, folder, about=_PROVIDER_SETTING).config
    name = text(config.get("model_provider")) or "openai"
    if "--oss" in args:
        name = option_value(args, "--local-provider") or text(config.get("oss_provider")) or "oss"
    table = object_at(config, "model_providers", name)
    address = text(table.get("base_url"))
    keys = [text(table.get("env_key")), *map(text, object_at(table, "env_http_headers").values())]
    if name == "openai":
        address, keys = text(config.get("openai_base_url")) or env.get("OPENAI_BASE_URL"), ["CODEX_API_KEY"]
    variables = list(filter(None, keys))
    written = [repr(table[key]) for key in ("experimental_bearer_token", "auth", "aws") if key in table]
    server, credentials = server_name(address), [*assignments(env, variables), *written]
    return Payer(
        provider="openai" if server == "api.openai.com" else server or name,
        # The port of a local server that needs no key of its own says nothing of who answers. Its name does.
        behind=name if is_on_this_machine(server) and not credentials else None,
        credentials=credentials,
        sources=Sources(["OPENAI_BASE_URL", *variables], [os.path.join(home, "config.toml")]),
    )
