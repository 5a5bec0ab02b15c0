"""The status line: it records what the agent reports, and draws one line."""

from msgspec import to_builtins
from msgspec.structs import replace

from changeover.agents.engine.observations import Observation
from changeover.agents.registry import Agent
from changeover.core.errors import UserError
from changeover.core.policy import decide
from changeover.fastpath.gauge import figures
from changeover.fastpath.line import draw
from changeover.hooks.call import Call
from changeover.hooks.near_limit import notify_once
from changeover.hooks.plan import display_for, leave_plan
from changeover.state.faults import log_fault
from changeover.system.stored import Json


def status_line(agent: Agent, payload: Json, now: float) -> str | None:
    event = agent.live.parse_status(payload, now)
    if event is None:
        return None
    try:
        call = Call(agent, event.session, event.folder, now)
    except UserError as error:  # a broken config stops every hook, which must not go unseen
        _log(agent, error)
        return "⚪ Changeover is off: see `changeover doctor`"
    gauge = event.observation.gauge_with(call.chosen_compaction())
    try:
        # Commands can read the counts of a transcript. Those that only the status line has are remembered.
        if agent.live.observe(event.session).gauge.is_unknown:
            gauge = replace(gauge, floor=call.memo.stated[1] or gauge.floor)
            call.remember(stated=[gauge.fill, gauge.floor])
        call.remember(compacts_at=gauge.compacts_at, model_id=event.model_id)
        _record(call, event.observation)
    except OSError as error:  # the gauge is still worth showing
        _log(agent, error)
    situation = call.situation("turn_end")
    notify_once(call, situation, decide(situation, call.settings.rules, now))
    leave_plan(call, payload, status=event)
    windows = [w for w in call.settings.ledger.load(call.model.account).windows if w.expires_at > now]
    return draw(to_builtins(gauge), to_builtins(windows), to_builtins(display_for(call, situation)), now)


def _record(call: Call, seen: Observation) -> None:
    reading = seen.reading
    stated = figures(to_builtins(reading.windows))
    call.record(replace(reading, windows=()) if stated == call.memo.status_windows else reading)
    call.remember(status_windows=stated)


def _log(agent: Agent, error: Exception) -> None:
    log_fault(f"statusline {agent.name}", error)
