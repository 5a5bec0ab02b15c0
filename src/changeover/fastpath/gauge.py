"""The arithmetic of a session's context, and the figures that a status line's payload adds to it."""

from __future__ import annotations

from changeover.fastpath.values import count, number, object_at, pick, text
from changeover.fastpath.windows import windows_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from changeover.fastpath.values import Json

_FILLS_KEPT = 100
# The latest point at which each band after GREEN may begin, as a share of the way from floor to compaction.
_LATEST_EDGES, _RED_EDGE = (0.4, 0.65, 0.8, 0.92), 2


def working_tokens(fill: int | None, floor: int | None) -> int | None:
    return None if fill is None or floor is None else max(0, fill - floor)


def band_rank(working: int, edges: Sequence[int], floor: int | None, compacts_at: int | None) -> int:
    """Count the edges that `working` has reached. If compaction would come before RED, they move forward."""
    room = compacts_at - floor if compacts_at and floor is not None else 0
    if 0 < room * _LATEST_EDGES[_RED_EDGE] < edges[_RED_EDGE]:
        edges = [min(edge, round(room * share)) for edge, share in zip(edges, _LATEST_EDGES, strict=True)]
    return sum(working >= edge for edge in edges)


def percent_to_compaction(fill: int | None, compacts_at: int | None) -> int | None:
    return min(100, round(100 * fill / compacts_at)) if fill is not None and compacts_at else None


def with_fill(fills: Sequence[Sequence[float]], now: float, fill: int) -> list[Sequence[float]]:
    """The fills at the ends of recent turns, with one more."""
    return [*fills, [now, fill]][-_FILLS_KEPT:]


def stated_in(payload: Json, fields: Json, now: float) -> Json:
    """Read a status line's payload, whose `fields` are a `StatusFields` of `agents/engine/tables.py`."""
    return {
        "fill": count(pick(payload, fields["fill"])),
        "size": count(pick(payload, fields["size"])),
        "percent": number(pick(payload, fields["percent"])),
        "model_id": text(pick(payload, fields["model_id"])),
        "windows": windows_in(object_at(pick(payload, fields["limits"])), fields["windows"], now),
    }


def figures(windows: list[Json]) -> list[list[float | None]]:
    """What a status line says of its limits. An idle session repeats this, which is no new reading."""
    return [[window["used_percent"], window["resets_at"]] for window in windows]


def compacts_at(
    compaction: Json, chosen: Json, fill: int | None, size: int | None, percent: float | None
) -> int | None:
    """The fill at which an agent compacts, from a `Compaction` and the user's `ChosenCompaction`."""
    if chosen.get("window") and (sizes := compaction["windows"]):
        compaction = compaction | {"windows": [min(chosen["window"], max(sizes)), *sizes], "largest": None}
    window: int | None = compaction["override"] or _window(compaction, fill, size, percent)
    points = [chosen.get("limit")]
    if window:
        points.append(max(round(window * compaction["share"]) - compaction["buffer"], window // 2))
    if window and chosen.get("share"):
        points.append(round((window - compaction["reply_tokens"]) * chosen["share"]))
    return min(filter(None, points), default=None)


def _window(compaction: Json, fill: int | None, size: int | None, percent: float | None) -> int | None:
    """Choose among the possible windows. The agent's own percentage tells which one it measures against."""
    windows: list[int] = compaction["windows"]
    if not windows:
        return None
    assumed: int = (compaction["largest"] or windows[0]) if fill and fill > windows[0] else windows[0]
    if not (fill and size and percent) or fill > size:
        return assumed
    for window in (assumed, *windows[1:]):
        if abs(100 * fill / window - percent) <= 1:
            return window
    return min(size, int(round(100 * fill / percent, -4))) if 10 <= percent < 100 else assumed
