"""The status line: it records what the agent reports, and draws one line."""

from __future__ import annotations

import os

from msgspec.structs import replace

from changeover.agents.engine.signals import Observation
from changeover.agents.registry import Agent
from changeover.core import wording
from changeover.core.errors import UserError
from changeover.core.gauge import Band, Gauge
from changeover.core.policy import Rules, Situation, decide, next_model
from changeover.core.windows import Window
from changeover.hooks.call import Call
from changeover.system.fastjson import Json

_RED, _YELLOW, _RESET = "\x1b[31m", "\x1b[33m", "\x1b[0m"
_FULL_DETAIL = 4
# The agent indents the line, and the band's symbol is two cells wide.
_MARGIN_COLUMNS = 5


def status_line(agent: Agent, payload: Json, now: float) -> str | None:
    event = agent.live.parse_status(payload, now)
    if event is None:
        return None
    try:
        call = Call(agent, event.session, event.folder, now)
    except UserError as error:  # a broken config stops every hook, which must not go unseen
        _log(agent, error)
        return "⚪ Changeover is off: see `changeover doctor`"
    gauge = event.observation.gauge
    try:
        if event.is_sole_gauge:
            gauge = replace(gauge, floor=call.memo.stated[1] or gauge.floor)
            call.remember(stated=[gauge.fill, gauge.floor])
        _record(call, event.observation)
    except OSError as error:  # the gauge is still worth showing
        _log(agent, error)
    situation, rules = call.situation("turn_end"), call.settings.rules
    decision = decide(situation, rules, now)
    if decision.cause in ("near_limit", "threshold"):
        from changeover.hooks.guards import notify_once

        notify_once(call, situation, decision)
    return draw(gauge, gauge.band(call.settings.bands), situation, rules, now, _columns())


def draw(
    gauge: Gauge, band: Band | None, situation: Situation, rules: Rules, now: float, columns: int
) -> str:
    """The most detailed line that fits."""
    current = next(model for model in situation.chain if model.name == situation.current)
    following = next_model(situation, rules, now)
    plain = bool(os.environ.get("NO_COLOR"))
    for detail in range(_FULL_DETAIL, -1, -1):
        parts = [(part, "") for part in _context_parts(gauge, band, detail, named=plain)]
        if current.refused_until:
            parts.append((f"spent ↻ {wording.clock_time(current.refused_until, now)}", _RED))
        fullest = sorted(current.windows, key=lambda window: -window.used_percent)[:1]
        for window in current.windows if detail else fullest:
            shown = _window_part(window, now, detail if window in fullest else detail - 1)
            parts.append((shown, _colour(window, rules)))
        if following and detail:
            parts.append((f"next: {following.name}" if detail > 1 else f"→ {following.name}", ""))
        if len(" · ".join(part for part, _ in parts)) <= columns - _MARGIN_COLUMNS:
            break
    return " · ".join(f"{colour}{part}{_RESET}" if colour and not plain else part for part, colour in parts)


def _context_parts(gauge: Gauge, band: Band | None, detail: int, *, named: bool) -> list[str]:
    if band is None or gauge.working is None:
        parts = ["⚪ context unknown" if detail > 1 else "⚪ ?"]
    else:
        name = f" {band.name}" if named and detail > 1 else ""
        parts = [f"{band.symbol}{name} {wording.tokens(gauge.working)}{' working' if detail > 2 else ''}"]
    if gauge.percent_to_compaction is not None and detail > 1:
        parts.append(f"{gauge.percent_to_compaction}% {'to compaction' if detail > 2 else 'full'}")
    return parts


def _window_part(window: Window, now: float, detail: int) -> str:
    part = f"{window.label} {wording.percent(window.used_percent)}"
    if window.resets_at is None or detail < 1:
        return part
    part += f" ↻ {wording.clock_time(window.resets_at, now)}"
    pace = wording.pace(window, now) if detail > 2 else None
    return f"{part} ({pace})" if pace else part


def _colour(window: Window, rules: Rules) -> str:
    used = window.used_percent
    return _RED if used >= rules.switch_percent else _YELLOW if used >= rules.warn_percent else ""


def _record(call: Call, seen: Observation) -> None:
    reading = seen.reading
    figures = [[window.used_percent, window.resets_at] for window in reading.windows]
    call.record(replace(reading, windows=()) if figures == call.memo.status_windows else reading)
    call.remember(status_windows=figures, compacts_at=seen.gauge.compacts_at)


def _log(agent: Agent, error: Exception) -> None:
    from changeover.state.faults import log_fault

    log_fault(f"statusline {agent.name}", error)


def _columns() -> int:
    given = os.environ.get("COLUMNS", "")
    if given.isdecimal() and int(given):
        return int(given)
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.get_terminal_size(terminal.fileno()).columns or 200
    except OSError:
        return 200
