"""What a hook does once a limit is near: hold, ask, warn, or write the handoff."""

from __future__ import annotations

import time

from msgspec.structs import replace

from changeover.agents.engine.signals import OUR_MARK, Answer, HookEvent
from changeover.core import wording
from changeover.core.policy import WARNED, Decision, Situation
from changeover.hooks.call import Call

_STOP_SECONDS = 3
_CLOSING_NOTES = (
    "The work may soon move to another agent. In your next message, note in a few lines what you have "
    "decided, what you have ruled out and what comes next. Then carry on."
)
_QUESTION = (
    "Before any edit or command, ask the user whether to go on here or to hand the work off, and wait for "
    "their answer. Then run exactly `changeover answer continue` or `changeover answer handoff`."
)


def act_on(call: Call, event: HookEvent, situation: Situation, decision: Decision) -> Answer | None:
    if decision.action == "ask":
        return _ask(call, event, decision)
    if event.kind == "before_tool":
        return None
    if decision.delayed:
        return _heartbeat(call, decision) if event.kind == "prompt" else None
    if decision.action == "switch" and call.run:
        return _switch(call, event, situation)
    if decision.cause == "refusal":
        return _refused(call, decision, situation)
    answer = Answer(message=_warning(call, situation, decision))
    if decision.cause != "threshold":
        return answer
    if event.kind == "after_tool" and _is_first(call, situation, decision, f"notes:{call.session.id}"):
        answer = replace(answer, context=f"{OUR_MARK} {decision.reason}. {_CLOSING_NOTES}")
    if call.run is None and _is_first(call, situation, decision, f"handoff:{call.session.id}"):
        answer = replace(answer, message=_write_handoff(call, decision))
    return answer


def notify_once(call: Call, situation: Situation, decision: Decision) -> None:
    """Tell the user's channels that a window is filling."""
    if _is_first(call, situation, decision, WARNED):
        from changeover.notify.notice import Notice
        from changeover.notify.send import notify

        notify(call.workspace(), Notice.about("threshold_warning", decision, call.model.name))


def _warning(call: Call, situation: Situation, decision: Decision) -> str | None:
    """The status line often notifies first, but it cannot put a line in the conversation."""
    notify_once(call, situation, decision)
    is_news = _is_first(call, situation, decision, "shown")
    return f"Changeover: {decision.reason}{_reset(call, decision)}." if is_news else None


def _switch(call: Call, event: HookEvent, situation: Situation) -> Answer | None:
    from changeover.state.requests import Request, ask

    assert call.run
    verdict = ask(call.run, Request(moment=situation.moment, prompt=event.prompt))
    if verdict and verdict.action != "switch":
        return None
    if event.kind != "prompt":
        time.sleep(_STOP_SECONDS)  # the agent makes no further request while its hook runs
        return None
    if verdict is None:
        return Answer(block="Changeover: the run was killed. `changeover pickup` delivers this prompt.")
    return Answer(block=f"Changeover: {verdict.reason}, so this prompt goes to {verdict.target}.")


def _ask(call: Call, event: HookEvent, decision: Decision) -> Answer | None:
    question = f"{OUR_MARK} {decision.reason}{_reset(call, decision)}. {_QUESTION}"
    if event.kind == "before_tool":
        from changeover.hooks.relay import is_answer

        return Answer(block=question) if event.acts and not is_answer(event.command) else None
    situation = call.situation("tool")
    is_due = event.kind == "prompt" or (
        event.kind == "after_tool" and _is_first(call, situation, decision, f"asked:{call.session.id}")
    )
    return Answer(context=question if is_due else None, message=_warning(call, situation, decision))


def _heartbeat(call: Call, decision: Decision) -> Answer | None:
    call.remember(heartbeats=call.memo.heartbeats + 1)
    if decision.action != "warn":
        return None
    return Answer(
        message=f"Changeover: {decision.reason}. To go now: changeover switch {decision.target} --force"
    )


def _refused(call: Call, decision: Decision, situation: Situation) -> Answer:
    if call.run:
        return Answer(message=f"Changeover: {decision.reason}{_reset(call, decision)}.")
    from changeover.notify.notice import Notice
    from changeover.notify.send import notify

    current = next(model for model in situation.chain if model.name == call.model.name)
    reason = f"{current.name} hit its usage limit"
    decision = replace(decision, action="warn", reason=reason, until=current.refused_until)
    message = _write_handoff(call, decision)
    if call.settings.ledger.mark_refusals(call.model.account):
        notify(call.workspace(), Notice.about("error", decision, current.name))
    return Answer(message=message)


def _write_handoff(call: Call, decision: Decision) -> str:
    from changeover.handoff.bundle import PICKUP_ADVICE, hand_off

    hand_off(call.workspace(), call.session, decision.reason)
    return f"Changeover: {decision.reason}{_reset(call, decision)}. {PICKUP_ADVICE}"


def _is_first(call: Call, situation: Situation, decision: Decision, mark: str) -> bool:
    """Claim `mark` for the windows behind `decision`. It is granted once in each window."""
    windows = next(model.windows for model in situation.chain if model.name == call.model.name)
    if all(mark in window.marks for window in windows if window.name in decision.windows):
        return False
    return call.settings.ledger.mark(call.model.account, decision.windows, mark)


def _reset(call: Call, decision: Decision) -> str:
    return wording.reset_note(decision.until, call.now, decision.waits_for)
