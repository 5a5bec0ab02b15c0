"""How full a Grok Build session is.

`signals.json` lags by a reply and is missing in the first turn, so it is only the last resort. In
`updates.jsonl` a tool call has its response's real size, other lines have an estimate, and a finished
turn has the sum of its responses (1.0.41).
"""

import os

from msgspec.structs import replace

from changeover.agents.engine.observations import Observation
from changeover.agents.grok import files
from changeover.agents.grok.files import Update
from changeover.core.gauge import Gauge, window_override
from changeover.fastpath.transcripts import first_records, last_records
from changeover.fastpath.values import count, number, object_at, text
from changeover.system.stored import Json

_BUILT_IN_MODEL = {"context_window": 500_000, "auto_compact_threshold_percent": 80}
_UNSTATED_THRESHOLD_PERCENT = 85
_COUNTED = (b'"totalTokens"', b'"compaction_checkpoint"')
_TURN_LIMIT_BYTES = 256 << 10


def measure(path: str) -> Observation:
    """`path` is an `updates.jsonl`, or a file of signals that stands alone."""
    is_signals = not path.endswith(".jsonl") and files.holds_signals(path)
    signals = files.document(path if is_signals else files.beside(path, files.SIGNALS))
    gauge = Gauge(compacts_at=_compacts_at(path, signals))
    has_checkpoints = os.path.isdir(files.beside(path, "compaction_checkpoints"))
    is_uncompacted = signals.get("compactionCount") == 0 and not has_checkpoints
    start = 0 if is_uncompacted else files.latest(path, "compaction_checkpoint")[1]
    if fill := _fill(path):
        return Observation(gauge=replace(gauge, fill=fill, floor=_floor(path, start)))
    if start:
        left = count(files.latest(path, "auto_compact_completed")[0].get("tokens_after"))
        return Observation(gauge=replace(gauge, fill=left, floor=left))
    return Observation(
        gauge=replace(gauge, fill=count(signals.get("contextTokensUsed"))),
        compactions=count(signals.get("compactionCount")) or 0,
    )


def compaction_point(window: object, threshold_percent: object) -> int | None:
    size = window_override() or count(window)
    return size and round(size * (number(threshold_percent) or _UNSTATED_THRESHOLD_PERCENT) / 100)


def _compacts_at(path: str, signals: Json) -> int | None:
    model_id = text(files.document(files.beside(path, files.SUMMARY)).get("current_model_id")) or ""
    listed = object_at(files.document(files.in_home(path, "models_cache.json")), "models", model_id, "info")
    model = listed or _BUILT_IN_MODEL
    window = count(signals.get("contextWindowTokens")) or model.get("context_window")
    return compaction_point(window, model.get("auto_compact_threshold_percent"))


def _fill(path: str) -> int | None:
    estimate = None
    for position, update in enumerate(files.updates(last_records(path, *_COUNTED))):
        if update.kind == "compaction_checkpoint":
            break
        is_summed = update.kind == "turn_completed" and position == 0
        if size := _response_size(update) or (_closing_size(path, update) if is_summed else None):
            return max(size, estimate or 0)
        estimate = estimate or count(update.meta.get("totalTokens"))
    return estimate


def _floor(path: str, start: int) -> int | None:
    estimate = None
    for update in files.updates(first_records(path, b'"totalTokens"', start=start)):
        if size := _response_size(update):
            return size
        estimate = estimate or count(update.meta.get("totalTokens"))
    return estimate


def _response_size(update: Update) -> int | None:
    if update.kind == "tool_call":
        return count(update.meta.get("totalTokens"))
    usage = object_at(update.body, "usage")
    is_single = update.kind == "turn_completed" and usage.get("modelCalls") == 1
    return count(usage.get("totalTokens")) if is_single else None


def _closing_size(path: str, end: Update) -> int | None:
    """What is left of a turn's sum once every response that called a tool is taken off."""
    sizes = {}
    for update in files.updates(last_records(path, b'"tool_call"', limit_bytes=_TURN_LIMIT_BYTES)):
        if update.meta.get("promptId") != end.body.get("prompt_id"):
            break
        sizes[number(update.meta.get("streamStartMs"))] = _response_size(update) or 0
    usage = object_at(end.body, "usage")
    rest = (count(usage.get("totalTokens")) or 0) - sum(sizes.values())
    return count(rest) if usage.get("modelCalls") == len(sizes) + 1 else None
