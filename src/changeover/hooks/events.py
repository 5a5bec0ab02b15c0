"""What each hook event does."""

import os
import time

from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK, RELAY_MARK, Answer, HookEvent
from changeover.agents.engine.observations import Observation
from changeover.core import wording
from changeover.core.decisions import Moment
from changeover.core.gauge import Band, Gauge, reaches
from changeover.core.limits import Refusal
from changeover.core.policy import decide
from changeover.fastpath.gauge import with_fill
from changeover.hooks.call import Call
from changeover.hooks.near_limit import act_on
from changeover.hooks.relay import carry_out, deliver_answer
from changeover.memory.repository import record_worktrees
from changeover.project.guardrails import note_session
from changeover.state.memo import note_subagent
from changeover.state.run import Run
from changeover.state.situation import situation_under_run
from changeover.state.tasks import task_of
from changeover.system.files import read_text

# The handoff, the memory and the notifiers are slow to import, and few events need them. So this package
# imports them where they are used.

# Claude Code cuts a hook's context beyond 10,000 characters.
_CONTEXT_CHARS = 9500


def answer_event(call: Call, event: HookEvent, *, per_launch: bool) -> Answer | None:
    if call.needs_per_launch_hook and not per_launch:
        return None
    if event.kind in ("subagent_start", "subagent_end"):
        name, is_running = event.subagent or "", event.kind == "subagent_start"
        note_subagent(call.settings.layout, call.agent.name, call.session.id, name, is_running=is_running)
        return None
    if event.from_subagent:
        return _limits(call, event, "tool") if event.kind == "before_tool" else None
    if event.kind == "prompt" and (event.prompt or "").startswith(OUR_MARK) and call.run:
        # This comes before anything that writes, so that a full disk cannot lose the handoff.
        return _first_prompt(call.run)
    if call.run and event.session.path:
        call.run.report_session(event.session)
    if event.read_only is not None:
        call.remember(read_only=event.read_only)
    if event.model_id or event.kind == "session_start":
        call.remember(model_id=event.model_id)
    answer = _HANDLERS[event.kind](call, event)
    return _deliver_or_keep(call, event, answer) if answer or call.memo.unheard else None


def _first_prompt(run: Run) -> Answer:
    """Give the model the context that the launch left for this hook, and tell the user why the work moved."""
    return Answer(context=read_text(run.files.hook_context_file), message=read_text(run.files.welcome_file))


def _deliver_or_keep(call: Call, event: HookEvent, answer: Answer | None) -> Answer | None:
    """Add the context that was kept if the model hears this event, or else keep this event's context."""
    answer, unheard = answer or Answer(), call.memo.unheard
    if answer.block:
        return answer
    if event.hears_context:
        call.remember(unheard={})
        return Answer(context="\n\n".join(unheard.values()) or None).joined(answer)
    # A later notice replaces an earlier one, and a compaction makes all that came before it stale.
    kept = {} if event.kind == "compacted" else {k: text for k, text in unheard.items() if k != event.kind}
    if answer.context or event.kind == "compacted":
        call.remember(unheard=kept | ({event.kind: answer.context} if answer.context else {}))
    return replace(answer, context=None)


def _session_start(call: Call, event: HookEvent) -> Answer | None:
    call.remember(background=[], heartbeats=0, chosen_compaction=None, compacts_at=None)
    call.chosen_compaction()
    record_worktrees(call.settings.layout)
    if call.run is None and call.agent.rules:
        _note_arguments(call)
    return Answer(context=_memory(call, _CONTEXT_CHARS)) if event.is_new else None


def _note_arguments(call: Call) -> None:
    """Save the rules and set-up in the agent's arguments. It may be gone when a handoff needs them."""
    args, folder = call.command_line()
    if any(word.startswith("-") for word in args):
        from changeover.handoff.setup.origin import note_setup_arguments

        note_session(call.settings.layout, call.session, args, folder)
        note_setup_arguments(call.settings.layout, call.session, args, folder)


def _compacted(call: Call, event: HookEvent) -> Answer | None:
    from changeover.handoff.reminder import users_words

    call.remember(told_band=None)
    words = users_words(call.workspace(), task_of(call.settings.layout, call.session, call.now))
    return Answer(context=words).joined(Answer(context=_memory(call, _CONTEXT_CHARS - len(words or ""))))


def _prompt(call: Call, event: HookEvent) -> Answer | None:
    seen = _observe(call, event.refusal)
    gauge = seen.gauge_with(call.chosen_compaction())
    call.remember(
        first_fill=gauge.floor,
        assumed_compacts_at=(gauge.compacts_at or 0) if gauge.fill else None,
        background=[name for name in call.memo.background if not _has_ended(call, name)],
    )
    gauge = replace(gauge, compacts_at=call.memo.compacts_at or gauge.compacts_at)
    # At the refusal itself, Codex 0.177.4 runs no hook and Claude Code 2.1.358 shows no hook's message.
    answer = _limits(call, event, "refusal" if _is_refused(call, seen) else "prompt", gauge) or Answer()
    return answer if answer.block else answer.joined(_band_notice(call, gauge))


def _before_tool(call: Call, event: HookEvent) -> Answer | None:
    if not call.settings.rules.ask_first:
        return None
    _observe(call)
    return _limits(call, event, "tool")


def _after_tool(call: Call, event: HookEvent) -> Answer | None:
    command, output = event.command or "", event.output or ""
    if command and RELAY_MARK in output:
        return Answer(context=carry_out(command, output, event.folder))
    is_unheard_answer = "changeover answer" in command and output and OUR_MARK not in output
    if is_unheard_answer and (result := deliver_answer(command, event.folder)):
        return Answer(context=result)
    _observe(call)
    return _limits(call, event, "tool")


def _turn_end(call: Call, event: HookEvent) -> Answer | None:
    if event.background is not None:
        call.remember(background=event.background)
    seen = _observe(call)
    if event.failed and call.run is None and seen.reading.refusal is None:
        time.sleep(0.5)  # the error record can land just after the hook starts
        seen = _observe(call, event.refusal)
    if seen.gauge.fill:
        call.remember(fills=with_fill(call.memo.fills, call.now, seen.gauge.fill))
    return _limits(call, event, "refusal" if _is_refused(call, seen) else "turn_end")


_HANDLERS = {
    "session_start": _session_start,
    "compacted": _compacted,
    "prompt": _prompt,
    "before_tool": _before_tool,
    "after_tool": _after_tool,
    "turn_end": _turn_end,
}


def _observe(call: Call, refusal: Refusal | None = None) -> Observation:
    """Read the session's ends and record the reading. `refusal` is used if the transcript has none."""
    seen = call.agent.live.observe(call.session)
    if refusal and seen.reading.refusal is None:
        seen = replace(seen, reading=replace(seen.reading, refusal=refusal))
    call.record(seen.reading)
    return seen


def _has_ended(call: Call, subagent: str) -> bool:
    """Whether a subagent's transcript shows its end. One that fails runs no hook to tell us."""
    session = replace(call.session, path=subagent)
    return os.path.isabs(subagent) and call.agent.live.observe(session).idle is True


def _is_refused(call: Call, seen: Observation) -> bool:
    """Whether the session ends in a refusal that still holds. Under a run, the supervisor acts on it."""
    if call.run or seen.reading.refusal is None:
        return False
    return call.situation("refusal").is_refused


def _limits(call: Call, event: HookEvent, moment: Moment, gauge: Gauge | None = None) -> Answer | None:
    band = gauge and gauge.band(call.settings.bands)
    if call.run:
        can_hold, band_name = event.portable and not call.run.headless, band.name if band else None
        situation = situation_under_run(
            call.run, moment, call.now, memo=call.memo, band=band_name, can_hold=can_hold
        )
    else:
        situation = call.situation(moment)
    decision = decide(situation, call.settings.rules, call.now)
    if decision.cause is None:
        return None
    return act_on(call, event, situation, decision)


def _band_notice(call: Call, gauge: Gauge) -> Answer:
    band = gauge.band(call.settings.bands)
    if band is None or gauge.working is None:
        return Answer()
    is_news = band.name != call.memo.told_band
    call.remember(told_band=band.name)
    return Answer(context=band_notice(band, wording.tokens(gauge.working), is_news=is_news))


def band_notice(band: Band, size: str, *, is_news: bool) -> str | None:
    """What the model is told at a prompt: each new band from YELLOW on, and RED or worse every time."""
    if not reaches(band.name, "YELLOW" if is_news else "RED"):
        return None
    return f"{OUR_MARK} Your context is {band.name}, at {size} working tokens. {band.advice}"


def _memory(call: Call, room_chars: int) -> str | None:
    from changeover.memory.briefing import briefing

    settings = call.settings
    budget_tokens = min(settings.memory_budget_tokens, room_chars // 3)
    return briefing(settings.layout.root, settings.memory_files, call.agent, budget_tokens, run=call.run)
