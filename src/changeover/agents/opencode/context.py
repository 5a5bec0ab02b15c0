"""The fill at which OpenCode compacts. No session records it, so it comes from the model's limits."""

import os
from functools import lru_cache

from changeover.agents.engine.settings import parse_jsonc
from changeover.core.gauge import window_override
from changeover.fastpath.values import count, object_at, parse_object
from changeover.state.layout import absolute
from changeover.system.files import read_bytes, read_text
from changeover.system.stored import Json

_LONGEST_REPLY_TOKENS, _RESERVED_TOKENS = 32_000, 20_000
# The first is the one that OpenCode creates (1.19.5).
_CONFIG_FILES = ("opencode.jsonc", "opencode.json")


def compacts_at(reply: Json) -> int | None:
    model = (str(reply.get("providerID")), "models", str(reply.get("modelID")), "limit")
    limit = _limit(model, _folder("XDG_CONFIG_HOME", "~/.config"), _folder("XDG_CACHE_HOME", "~/.cache"))
    output = min(count(limit.get("output")) or _LONGEST_REPLY_TOKENS, _LONGEST_REPLY_TOKENS)
    if not window_override() and (most_input := count(limit.get("input"))):
        return count(most_input - min(_RESERVED_TOKENS, output))
    return count((window_override() or count(limit.get("context")) or 0) - output)


@lru_cache
def _limit(model: tuple[str, ...], config: str, cache: str) -> Json:
    """The user's own figures, or else those in OpenCode's copy of its catalogue."""
    for name in _CONFIG_FILES:
        settings = parse_jsonc(read_text(os.path.join(config, name)) or "")
        if given := object_at(settings, "provider", *model):
            return given
    return object_at(parse_object(read_bytes(os.path.join(cache, "models.json")) or b""), *model)


def _folder(variable: str, default: str) -> str:
    return os.path.join(absolute(os.environ.get(variable) or default), "opencode")
