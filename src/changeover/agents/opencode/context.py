"""The fill at which OpenCode compacts. No session records it, so it comes from the model's limits."""

import os
from functools import lru_cache

from changeover.agents.fields import count, object_at
from changeover.agents.protocols import Json
from changeover.readings.gauge import window_override
from changeover.storage.fastjson import parse_object
from changeover.storage.files import read_bytes
from changeover.storage.layout import absolute

_LONGEST_REPLY_TOKENS, _RESERVED_TOKENS = 32_000, 20_000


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
    given = object_at(_load(config, "opencode.json"), "provider", *model)
    return given or object_at(_load(cache, "models.json"), *model)


def _folder(variable: str, default: str) -> str:
    return os.path.join(absolute(os.environ.get(variable) or default), "opencode")


def _load(folder: str, name: str) -> Json | None:
    return parse_object(read_bytes(os.path.join(folder, name)) or b"")
