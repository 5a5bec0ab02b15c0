"""Where Claude Code compacts, by default and under the user's settings (2.1.358)."""

import re
from collections.abc import Mapping, Sequence

from changeover.agents.claude.layers import is_on, layers_of
from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.tables import Compaction
from changeover.core.gauge import ChosenCompaction
from changeover.fastpath.values import object_at

_LEAST_WINDOW, SMALL_CONTEXT, _LARGE_CONTEXT = 100_000, 200_000, 1_000_000
# The 5.x models hold a million tokens, but compact within this window unless the user says otherwise.
_USUAL_WINDOW = 400_000
# It compacts this far short of its window. Of that, it keeps so much for the reply.
BUFFER_TOKENS, _REPLY_TOKENS = 33_000, 20_000
_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([km]?)")


def compaction(model_id: str | None, size: int | None) -> Compaction:
    """The sizes within which it may compact, as far as the model's name tells."""
    windows = []
    if model_id or size:
        model_id = model_id or ""
        generation = next((part for part in model_id.split("-") if part.isdecimal()), "0")
        is_recent = model_id.startswith("claude-") and int(generation) >= 5
        size = size or (_LARGE_CONTEXT if is_recent or "[1m]" in model_id else SMALL_CONTEXT)
        windows = [min(size, _USUAL_WINDOW) if is_recent else size, size, min(size, _USUAL_WINDOW)]
    return Compaction(
        windows=windows, largest=_LARGE_CONTEXT, buffer=BUFFER_TOKENS, reply_tokens=_REPLY_TOKENS
    )


def chosen_compaction(
    home: str, args: Sequence[str], env: Mapping[str, str], folder: str
) -> ChosenCompaction:
    settings: dict[str, object] = {}
    for layer in layers_of(home, args, folder):
        settings |= layer.settings
        env = {**env, **{name: str(value) for name, value in object_at(layer.settings, "env").items()}}

    largest = SMALL_CONTEXT if is_on(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT") else _LARGE_CONTEXT
    if is_on(env, "DISABLE_AUTO_COMPACT", "DISABLE_COMPACT") or settings.get("autoCompactEnabled") is False:
        return ChosenCompaction(window=largest)
    # `--autocompact auto` undoes the setting.
    typed = option_value(args, "--autocompact") or settings.get("autoCompactWindow")
    window = _tokens(env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) or _tokens(typed)
    percent = _SIZE.fullmatch(env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "").strip().removesuffix("%"))
    share = float(percent[1]) / 100 if percent and 0 < float(percent[1]) <= 100 else None
    # With a percentage and no window, the share is one of all that the model holds.
    if window or share or largest != _LARGE_CONTEXT:
        return ChosenCompaction(window=min(window or largest, largest), share=share)
    return ChosenCompaction()


def _tokens(given: object) -> int | None:
    """Read `200000`, `200k`, `0.2m` or, for short, `200`."""
    size = _SIZE.fullmatch(str(given).strip().lower())
    if size is None or not float(size[1]):
        return None
    factor = {"k": 1000, "m": 1_000_000}.get(size[2], 1000 if float(size[1]) <= 1000 else 1)
    return max(_LEAST_WINDOW, round(float(size[1]) * factor))
