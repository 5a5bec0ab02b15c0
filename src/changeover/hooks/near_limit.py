"""What a hook does once a limit is near: hold, ask, warn, or write the handoff."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK, OUR_PREFIX, Answer, HookEvent
from changeover.core.decisions import WARNED, Decision, Situation
from changeover.core.policy import warns_of_limit
from changeover.hooks.call import Call
from changeover.hooks.relay import is_answer
from changeover.state.proposals import Proposal, propose

# Marks a window whose warning has been put in a conversation.
SHOWN = "shown"
_STOP_SECONDS = 3
# A hook that runs in the background may never end, and must not hold the switch up for long.
_OTHER_HOOKS_SECONDS = 5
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
        _write_handoff(call, decision)
        answer = replace(answer, message=_pickup_advice(call, decision))
    return answer


def notify_once(call: Call, situation: Situation, decision: Decision) -> None:
    """Tell the user's channels that a window is filling."""
    if warns_of_limit(situation, decision) and not is_marked(call, situation, decision, WARNED):
        _alert(call, decision)


def _alert(call: Call, decision: Decision, write_handoff: Callable[[], object] | None = None) -> None:
    from changeover.notify.alerts import alert_once
    from changeover.notify.send import notify

    send = partial(notify, call.workspace())
    alert_once(call.settings.ledger, call.model, decision, send, write_handoff=write_handoff)


def _warning(call: Call, situation: Situation, decision: Decision) -> str | None:
    """Return the warning for the conversation, once. The status line may have sent the notification."""
    notify_once(call, situation, decision)
    is_news = _is_first(call, situation, decision, SHOWN)
    return f"{OUR_PREFIX}{decision.reason}{decision.time_note(call.now)}." if is_news else None


def _switch(call: Call, event: HookEvent, situation: Situation) -> Answer | None:
    assert call.run
    if event.prompt and call.agent.live.was_blocked:
        _wait_for_other_hooks()
    verdict = propose(call.run, Proposal(moment=situation.moment, prompt=event.prompt))
    if verdict and verdict.action != "switch":
        return None
    if event.kind != "prompt":
        time.sleep(_STOP_SECONDS)  # the agent makes no further request while its hook runs
        return None
    if verdict is None:
        return Answer(block=f"{OUR_PREFIX}the run was killed. `changeover pickup` delivers this prompt.")
    return Answer(block=f"{OUR_PREFIX}{verdict.reason}, so this prompt goes to {verdict.target}.")


def _wait_for_other_hooks() -> None:
    """Let the user's own hooks judge the prompt first. One that they block must not reach another agent."""
    from changeover.system.processes import started_along_with_us, wait_for_end

    wait_for_end(started_along_with_us(), _OTHER_HOOKS_SECONDS)


def _ask(call: Call, event: HookEvent, decision: Decision) -> Answer | None:
    question = f"{OUR_MARK} {decision.reason}{decision.time_note(call.now)}. {_QUESTION}"
    if event.kind == "before_tool":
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
        message=f"{OUR_PREFIX}{decision.reason}. To go now: changeover switch {decision.target} --force"
    )


def _refused(call: Call, decision: Decision, situation: Situation) -> Answer:
    if call.run:
        return Answer(message=f"{OUR_PREFIX}{decision.reason}{decision.time_note(call.now)}.")
    current = next(model for model in situation.chain if model.name == call.model.name)
    reason = f"{current.name} hit its usage limit"
    until, is_retry = current.exhausted_until(call.now), current.awaits_retry(call.now)
    decision = replace(decision, action="warn", reason=reason, until=until, is_retry=is_retry)
    _alert(call, decision, lambda: _write_handoff(call, decision))
    return Answer(message=_pickup_advice(call, decision))


def _write_handoff(call: Call, decision: Decision) -> None:
    from changeover.handoff.bundle import hand_off
    from changeover.handoff.sessions import is_helper

    # A plugin's helper meets the same limit, and its handoff must not replace the user's.
    if not is_helper(workspace := call.workspace(), call.session):
        hand_off(workspace, call.session, decision.reason)


def _pickup_advice(call: Call, decision: Decision) -> str:
    from changeover.handoff.bundle import PICKUP_ADVICE

    return f"{OUR_PREFIX}{decision.reason}{decision.time_note(call.now)}. {PICKUP_ADVICE}"


def _is_first(call: Call, situation: Situation, decision: Decision, mark: str) -> bool:
    """Claim `mark` for the windows behind `decision`. It is granted once in each window."""
    if is_marked(call, situation, decision, mark):
        return False
    return call.settings.ledger.mark(call.model.account, decision.windows, mark)


def is_marked(call: Call, situation: Situation, decision: Decision, mark: str) -> bool:
    windows = next(model.windows for model in situation.chain if model.name == call.model.name)
    return all(mark in window.marks for window in windows if window.name in decision.windows)
