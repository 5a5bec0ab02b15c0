"""Every switching rule, as pure functions with no I/O and no clock.

`decide` says when the work moves and where to. The functions after it say how the next agent starts, what
follows a failed launch, when work that has stopped goes on, when the user is called, and how long a switch
waits for their typing. The values that they take and return are in `decisions`.

Invariants of `decide`, which the tests check:

- A switch goes only to a model that is available and not exhausted, unless the user forces it. Only a run's
  start may go to one that would pay with bought credits, and only if no model has room.
- A threshold never moves the work to a model that is over the threshold too.
- Nothing delays a refusal's switch, and an outage's waits no longer than `outage_seconds`. Nothing else
  switches under running background work, and only the user within the cooldown, unless the checks are
  overridden.
- No turn is cut: a threshold, a return or a full context switches only at a prompt that can be held.
- What is unknown never switches.
- The work returns only to a model that was left because of a limit or an outage.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from changeover.core import wording
from changeover.core.decisions import (
    IN_GRACE,
    WAIVED,
    Carrier,
    Cause,
    Decision,
    Outage,
    Rules,
    Situation,
    Standing,
    StartQuestion,
)
from changeover.core.gauge import Gauge, reaches
from changeover.core.models import Model
from changeover.core.tasks import Task
from changeover.core.windows import Window

# How long a model is passed over after it has failed to launch. It doubles each time, up to the longest.
_RELAUNCH_SECONDS, _LONGEST_RELAUNCH_SECONDS = 15 * 60, 4 * 3600
# The user is called, or taken to be away, after this long with no key.
ATTENTION_SECONDS = 60
# For this long after a key, the user is taken to be near enough to answer an agent's opening question.
_NEARBY_SECONDS = 300
# A draft with no new key for this long counts as abandoned.
DRAFT_PATIENCE_SECONDS = 60
# How long a prompt that was sent after a refusal may take to reach our hook.
_HOOK_PATIENCE_SECONDS = 3
# An agent without hooks is left between turns only after the keyboard has been quiet for this long.
_QUIET_SECONDS = 20
# A reset counts as near within this time.
_NEAR_RESET_SECONDS = 30 * 60
# The pause after an outage doubles with each turn that dies. With no interface to read, it starts short.
_FIRST_HEADLESS_PAUSE_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 30 * 60
# A headless run that may not wait ends when this many turns of one model have died in a row.
_MOST_HEADLESS_DEATHS = 6
# An agent that goes on by itself after its reset does so within this time.
_OWN_CONTINUATION_SECONDS = 150


def decide(situation: Situation, rules: Rules, now: float) -> Decision:
    """Say whether the work stays or moves at this moment, and why."""
    current = next((model for model in situation.chain if model.name == situation.current), None)
    if situation.moment == "request":
        return _requested(situation, current, rules, now)
    if situation.moment == "start" or current is None:
        return _opening(situation, rules, now)
    if situation.moment == "refusal" or (situation.can_hold and (current.refused_until or now) > now):
        return _refused(situation, current, rules, now)
    if situation.moment == "outage":
        return _after_outage(situation, current, rules, now)
    return (
        _over_threshold(situation, current, rules, now)
        or _returning(situation, rules, now)
        or _full_context(situation, rules, now)
        or _near_limit(current, rules, now)
        or Decision(action="stay", reason=f"{current.name} has room")
    )


def decide_for_onlooker(situation: Situation, rules: Rules, now: float) -> Decision:
    """Decide for a session that we only watch. We cannot move it, so even a refusal only warns."""
    if situation.is_refused:
        situation = replace(situation, moment="refusal")
    return decide(situation, replace(rules, switch_on_refusal=False), now)


def warns_of_limit(situation: Situation, decision: Decision) -> bool:
    """Whether the user's channels should hear that a limit is near. After a refusal, that is no news."""
    return decision.cause in ("near_limit", "threshold") and not situation.is_refused


def next_model(situation: Situation, rules: Rules, now: float) -> Standing | None:
    """Where a refusal would send the work: the first model with room, else the first with any quota."""
    others = [m for m in situation.chain if m.name != situation.current and _usable(m, now)]
    return next((m for m in others if not _pressing(m, rules, now)), others[0] if others else None)


def left_after(
    situation: Situation, decision: Decision, rules: Rules, now: float
) -> dict[str, Sequence[str]]:
    """The models to return to once `decision` has been carried out."""
    if decision.cause == "user":
        return dict(situation.left) if decision.target == situation.current else {}
    left = dict(situation.left)
    if decision.cause in ("refusal", "outage", "threshold") and situation.current:
        left.setdefault(situation.current, decision.windows)
    for model in situation.chain if decision.cause == "start" else ():
        if model.name == decision.target:
            break
        if model.available:
            left.setdefault(model.name, [w.name for w in model.at_or_over(rules.switch_percent, now)])
    # Models that were left after the target were only its substitutes, so the work does not return to them.
    names = [*left, decision.target]
    return {name: left[name] for name in list(left)[: names.index(decision.target)]}


def outage_after(
    earlier: Outage | None, worked_at: float, rules: Rules, now: float, *, headless: bool
) -> Outage:
    """A model's outage, now that one more turn has died. `worked_at` is when it was last seen to work."""
    pause, deaths = rules.outage_seconds or 0, earlier.deaths + 1 if earlier else 1
    if headless:
        pause = min(pause / 2, _FIRST_HEADLESS_PAUSE_SECONDS)
    pause = min(max(pause, 1) * 2 ** min(deaths - 1, 20), _LONGEST_PAUSE_SECONDS)
    return Outage(since=earlier.since if earlier else worked_at, deaths=deaths, at=now, until=now + pause)


def outlasts_outage(outage: Outage, *, wait: bool | None, is_print_mode: bool, chain_length: int) -> bool:
    """Whether a run whose agent has ended tries again. A wrong address must not hang a script for ever.

    A script that calls one agent's own print mode expects it to fail as soon as it would without us.
    """
    is_agent_alone = is_print_mode and chain_length == 1
    return wait is True or (not is_agent_alone and outage.deaths < _MOST_HEADLESS_DEATHS)


def after_waiting(situation: Situation, wait: Decision, rules: Rules, now: float) -> Decision:
    """Say who takes up work that `wait` has stopped. The answer is another wait while nobody can."""
    if wait.cause == "outage" and wait.until is not None:
        if 0 < wait.until - now <= max(_LONGEST_PAUSE_SECONDS, rules.outage_seconds or 0):
            again = decide(replace(situation, moment="outage"), rules, now)
            return again if again.action == "switch" else wait  # Another model may have come free.
        if any(model.name == wait.target and _usable(model, now) for model in situation.chain):
            return replace(wait, action="switch", until=None, is_retry=False)
    target = next_model(replace(situation, current=None), rules, now)
    if target is None:
        return _nowhere(situation, "start" if wait.cause == "start" else "refusal", now)
    # Starting the same agent again would end its background work, so it may first go on by itself.
    is_busy = target.name == situation.current and situation.background_tasks > 0
    if is_busy and wait.until and 0 <= now - wait.until < _OWN_CONTINUATION_SECONDS:
        return wait
    return Decision(action="switch", cause=wait.cause, target=target.name, reason=_recovery(target))


def may_wait(decision: Decision, *, wait: bool | None, headless: bool, has_begun: bool = True) -> bool:
    """Whether the work goes on by itself after this wait. `wait` is `--wait`, `--no-wait` or None.

    With neither flag, only work that was cut off in a terminal waits for a reset.
    """
    is_allowed = decision.cause == "outage" or (has_begun and not headless if wait is None else wait)
    return decision.action == "wait" and decision.until is not None and is_allowed


def leaves_agent(decision: Decision, *, wait: bool | None) -> bool:
    """Whether the agent is stopped now. With nowhere to go it stays open, unless `--wait` says to sleep."""
    is_asleep = decision.action == "wait" and decision.cause != "outage" and wait is True
    return decision.action == "switch" or is_asleep


def relaunch_seconds(failures: int) -> float:
    """How long a model rests once that many of its launches have failed in a row."""
    return min(_RELAUNCH_SECONDS << (failures - 1), _LONGEST_RELAUNCH_SECONDS)


def was_moved_unattended(task: Task, last_key_at: float) -> bool:
    """Whether the last leg took up work that had been cut off, and no key has been pressed since."""
    was_cut_off = len(task.legs) > 1 and task.legs[-2].cause in ("refusal", "outage", "failure")
    return was_cut_off and last_key_at < task.legs[-1].started_at


def is_unattended(task: Task, last_key_at: float, now: float) -> bool:
    """Whether nobody seems to be watching the work."""
    is_quiet = now - max(last_key_at, task.legs[-1].started_at) >= ATTENTION_SECONDS
    return is_quiet or was_moved_unattended(task, last_key_at)


def takes_last_resort(decision: Decision, last_key_at: float, now: float) -> bool:
    """Whether to try a model that first has a question for the user. That beats a wait, if they are near."""
    is_user_near = 0 <= now - last_key_at < _NEARBY_SECONDS
    return decision.action == "wait" and decision.cause == "refusal" and is_user_near


def is_always_tried(decision: Decision, chosen: str) -> bool:
    """Whether the target is launched even if it seems unable to start. `chosen` had the work, or leads."""
    return decision.cause == "user" or decision.target == chosen


def windows_to_waive(model: Standing, rules: Rules, now: float) -> list[str]:
    """The thresholds that stop counting when the user chooses a model that is already past them."""
    return [window.name for window in model.at_or_over(rules.switch_percent, now)]


def question_at_start(situation: Situation, rules: Rules, now: float) -> StartQuestion | None:
    """The user named the chain's first model. Return what to ask before it starts, if anything."""
    first = situation.chain[0]
    near = first.at_or_over(rules.warn_percent, now)
    if not (near or first.refused_until):
        return None
    following = next_model(replace(situation, current=first.name), rules, now)
    # The work returns to the first model only if a limit kept it away, and not the user's caution.
    cause: Cause = "start" if first.refused_until or first.at_or_over(rules.switch_percent, now) else "user"
    return StartQuestion(
        reason=_fullness(first, near[0]) if near else f"{first.name} is spent",
        until=first.exhausted_until(now) or near[0].resets_at,
        is_retry=first.awaits_retry(now),
        if_accepted=Decision(action="switch", cause="user", target=first.name, reason=""),
        if_declined=Decision(action="switch", cause=cause, target=following.name, reason="")
        if following
        else None,
    )


def carriers(task: Task, decision: Decision, twins: Collection[str]) -> list[Carrier]:
    """The ways to bring the work to the target, the best first. If one fails, the next is tried.

    `twins` are the other models that may have the target's conversations. Their latest session is resumed,
    or else the target's own, unless it was left RED or worse.
    """
    if decision.fresh:
        return [Carrier("handoff")]
    latest = {leg.session.id: leg for leg in task.legs if leg.session}  # A copy outdates its original.
    legs = [leg for leg in reversed(task.legs) if leg.session and latest[leg.session.id] is leg]
    shared = next((leg for leg in legs if leg.model == decision.target or leg.model in twins), None)
    own = next((leg for leg in legs if leg.model == decision.target), None)
    resumed = [
        Carrier("own_session" if leg is own else "conversation", leg.session, leg.model)
        for leg in ([own] if shared is own else [shared, own])
        if leg and not reaches(leg.band, "RED")
    ]
    return [*resumed, Carrier("written_session"), Carrier("handoff")]


def are_twins(model: Model, other: Model) -> bool:
    """Whether one may resume the other's conversation, which is not redacted and so stays with one vendor."""
    is_same = (model.agent, model.provider) == (other.agent, other.provider)
    return is_same and model.provider is not None and not (model.is_local or other.is_local)


def fits(conversation: Gauge, capacity_tokens: int | None) -> bool:
    """Whether a model could go on with a conversation without compacting it first."""
    capacity = capacity_tokens or conversation.compacts_at
    return conversation.fill is None or capacity is None or conversation.fill < capacity


def picks_up_fresh(decision: Decision, last_model: str | None, *, was_killed: bool) -> bool:
    """Picking work up in the same model opens a new session, unless a crash cut the old one short."""
    return decision.target == last_model and not was_killed


def stays_read_only(task: Task, *, has_permissions: bool, is_first_launch: bool) -> bool:
    """Read-only work stays so in the next agent. Only picking it up with `--permissions` ends that."""
    return bool(task.legs) and task.legs[-1].read_only and not (has_permissions and is_first_launch)


def after_failed_launch(
    situation: Situation, failed: Decision, rules: Rules, now: float, *, may_wait: bool
) -> Decision | None:
    """Try the next model, and last the one that was left. None means that nothing can start.

    In `situation`, the current model is the one that was left, and those that failed are not available.
    """
    following = next_model(situation, rules, now)
    origin = next((m for m in situation.chain if m.name == situation.current and m.available), None)
    is_origin_spent = origin is not None and not _usable(origin, now)
    if following and following.at_or_over(rules.switch_percent, now) and origin and not is_origin_spent:
        following = None  # It is no better off than the model that was left.
    if following is None and may_wait and (is_origin_spent or origin is None):
        wait = _nowhere(situation, "start", now)
        reason = f"{failed.reason}. Apart from that, {wait.reason}"
        return replace(wait, reason=reason) if wait.until else None
    target = following or origin
    return replace(failed, target=target.name, until=None, fresh=False) if target else None


def waits_for_typing(now: float, *, draft_key_at: float | None, sent_at: float | None) -> bool:
    """Whether a switch waits for a half-typed prompt, or for one just sent that may yet reach our hook."""
    if draft_key_at is not None:
        return 0 <= now - draft_key_at < DRAFT_PATIENCE_SECONDS
    return sent_at is not None and 0 <= now - sent_at < _HOOK_PATIENCE_SECONDS


def carries_draft(decision: Decision, last_key_at: float, now: float) -> bool:
    """Whether a draft is pasted into the next agent. It is not if it was abandoned, or no agent follows."""
    return decision.action != "wait" and now - last_key_at < DRAFT_PATIENCE_SECONDS


def is_keyboard_quiet(last_key_at: float, now: float) -> bool:
    """Whether an agent without hooks may be left between turns, with no prompt about to be sent."""
    return now - last_key_at > _QUIET_SECONDS


def _opening(situation: Situation, rules: Rules, now: float) -> Decision:
    roomy = (m for m in situation.chain if _usable(m, now) and _lasts(_pressing(m, rules, now), now))
    target = next(roomy, None) or next_model(replace(situation, current=None), rules, now)
    if target is None:
        return _on_credits(situation, now) or _nowhere(situation, "start", now)
    skipped = situation.chain[: situation.chain.index(target)]
    reasons = [_trouble(model, rules, now) for model in skipped if model.available]
    return Decision(action="switch", cause="start", target=target.name, reason="; ".join(reasons))


def _on_credits(situation: Situation, now: float) -> Decision | None:
    """With no room anywhere, begin as the agent alone would. Work under way is never moved onto credits."""
    payer = next((m for m in situation.chain if m.available and m.may_pay and not m.down_until(now)), None)
    if payer is None or situation.current is not None:
        return None
    reason = f"no model has room, so {payer.name} may use credits that you have bought"
    return Decision(action="switch", cause="start", target=payer.name, reason=reason)


def _requested(situation: Situation, current: Standing | None, rules: Rules, now: float) -> Decision:
    wanted = situation.wanted or (situation.current if situation.fresh else None)
    named = next((model for model in situation.chain if model.name == wanted), None)
    target = named if wanted else next_model(situation, rules, now)
    if target is None:
        reason = f"{wanted} is not in this run's chain" if wanted else "no other model has quota"
        return Decision(action="stay", cause="user", reason=reason)
    if target is current and not situation.fresh:
        return Decision(action="stay", cause="user", reason=f"{target.name} is already working")
    until = target.exhausted_until(now)
    if not target.available or (until and not situation.force):
        stay = Decision(action="stay", cause="user", reason=_trouble(target, rules, now))
        return replace(stay, until=until, is_retry=target.awaits_retry(now))
    reason = "you asked for a fresh session" if target is current else "you asked for it"
    switch = Decision(action="switch", cause="user", target=target.name, fresh=situation.fresh, reason=reason)
    return _unless_delayed(switch, situation, rules, now)


def _refused(situation: Situation, current: Standing, rules: Rules, now: float) -> Decision:
    refused = Decision(
        action="warn",
        cause="refusal",
        reason=f"{current.name} hit its usage limit",
        windows=[window.name for window in current.at_or_over(rules.switch_percent, now)],
        until=current.exhausted_until(now),
        is_retry=current.awaits_retry(now),
    )
    if not rules.switch_on_refusal:
        return refused
    target = next_model(situation, rules, now)
    return (
        replace(refused, action="switch", target=target.name)
        if target
        else _nowhere(situation, "refusal", now)
    )


def _after_outage(situation: Situation, current: Standing, rules: Rules, now: float) -> Decision:
    stopped = Decision(action="warn", cause="outage", reason=f"{current.name} has an outage")
    if rules.outage_seconds is None or current.outage is None:
        return stopped
    outage, target = current.outage, next_model(situation, rules, now)
    wait = replace(stopped, action="wait", is_retry=True)
    if target is None:
        return replace(wait, target=current.name, until=outage.until)
    # The user may be reading the interface, and may try again. With none, we try again while there is time.
    if not situation.headless and now < outage.at + rules.outage_seconds:
        return replace(wait, target=target.name, until=outage.at + rules.outage_seconds)
    has_tries_left = outage.deaths < _MOST_HEADLESS_DEATHS
    if situation.headless and has_tries_left and outage.until < outage.since + rules.outage_seconds:
        return replace(wait, target=current.name, until=outage.until)
    return replace(stopped, action="switch", target=target.name)


def _over_threshold(situation: Situation, current: Standing, rules: Rules, now: float) -> Decision | None:
    full = _pressing(current, rules, now)
    if not full:
        return None
    over = Decision(
        action="warn",
        cause="threshold",
        reason=_trouble(current, rules, now),
        windows=[window.name for window in full],
        until=full[0].resets_at,
    )
    if _lasts(full, now):
        return replace(over, reason=f"{over.reason}, but the pace lasts")
    # At 100% with no refusal the account may be paying for extra usage, so the turn is not awaited.
    spent = full[0].used_percent >= 100
    target = next_model(situation, rules, now)
    if target and not spent and _pressing(target, rules, now):
        target = None
    over = replace(over, target=target and target.name)
    if rules.ask_first:
        return replace(over, action="ask")
    is_paying = spent and IN_GRACE not in full[0].marks
    due = situation.can_hold or (is_paying and situation.moment == "tool" and rules.switch_on_refusal)
    return _unless_delayed(replace(over, action="switch"), situation, rules, now) if target and due else over


def _returning(situation: Situation, rules: Rules, now: float) -> Decision | None:
    chain = {model.name: model for model in situation.chain}
    for name, full_windows in situation.left.items() if situation.can_hold else ():
        model = chain.get(name)
        if model is None or not _usable(model, now) or _pressing(model, rules, now):
            continue
        # Only the windows that drove the work away must have emptied: a half-used week is no obstacle.
        if not any(w.name in full_windows for w in model.at_or_over(rules.recovered_percent, now)):
            switch = Decision(action="switch", cause="return", target=name, reason=_recovery(model))
            return _unless_delayed(switch, situation, rules, now)
    return None


def _full_context(situation: Situation, rules: Rules, now: float) -> Decision | None:
    if not (rules.fresh_at and situation.can_hold and reaches(situation.band, rules.fresh_at)):
        return None
    reason = f"the context is {situation.band}"
    switch = Decision(action="switch", cause="context", target=situation.current, fresh=True, reason=reason)
    return _unless_delayed(switch, situation, rules, now)


def _near_limit(current: Standing, rules: Rules, now: float) -> Decision | None:
    near = current.at_or_over(rules.warn_percent, now)
    if not near:
        return None
    names = [window.name for window in near]
    reason = _fullness(current, near[0])
    return Decision(action="warn", cause="near_limit", reason=reason, windows=names, until=near[0].resets_at)


def _unless_delayed(switch: Decision, situation: Situation, rules: Rules, now: float) -> Decision:
    if situation.force or not rules.wait_if_busy:
        return switch
    # A clock that was set back must not stretch the cooldown.
    since_switch = None if situation.switched_at is None else now - situation.switched_at
    if rules.wait_for_subagents and situation.background_tasks:
        obstacle = "background work is still running"
    elif switch.cause != "user" and since_switch is not None and 0 <= since_switch < rules.cooldown_seconds:
        obstacle = f"the cooldown has {wording.duration(rules.cooldown_seconds - since_switch)} left"
    elif switch.cause == "return" and rules.wait_for_task and situation.task_in_progress:
        obstacle = "the task is noted as in progress"
    else:
        return switch
    action = "warn" if situation.heartbeats + 1 >= rules.max_heartbeats else "stay"
    return replace(switch, action=action, delayed=True, reason=f"{switch.reason}, but {obstacle}")


def _nowhere(situation: Situation, cause: Cause, now: float) -> Decision:
    blocked = [model for model in situation.chain if model.available and not _usable(model, now)]
    if not blocked:
        return Decision(action="wait", cause=cause, reason="no model can be launched")
    first = min(blocked, key=lambda model: _usable_at(model, now))
    wait = Decision(action="wait", cause=cause, reason="", target=first.name, until=_usable_at(first, now))
    if first.exhausted_until(now):
        return replace(wait, reason="every model is out of quota", is_retry=first.awaits_retry(now))
    return replace(wait, cause="outage", reason=f"{first.name} has an outage", is_retry=True)


def _usable(model: Standing, now: float) -> bool:
    return model.available and _usable_at(model, now) == now


def _usable_at(model: Standing, now: float) -> float:
    return max(model.exhausted_until(now) or now, model.down_until(now) or now)


def _lasts(full: Sequence[Window], now: float) -> bool:
    """Whether each of these windows resets soon, and before the present pace would fill it."""
    return all(
        window.expires_at <= min(now + _NEAR_RESET_SECONDS, window.runs_out_at(now) or now) for window in full
    )


def _recovery(model: Standing) -> str:
    if model.outage:
        return f"{model.name}'s outage may be over"
    return (
        f"{model.name} may have quota again" if model.is_reset_guessed else f"{model.name}'s limit has reset"
    )


def _pressing(model: Standing, rules: Rules, now: float) -> list[Window]:
    return [window for window in model.at_or_over(rules.switch_percent, now) if WAIVED not in window.marks]


def _trouble(model: Standing, rules: Rules, now: float) -> str:
    if not model.available:
        return f"{model.name} cannot be launched"
    if (model.refused_until or now) > now:
        return f"{model.name} is out of quota"
    if model.down_until(now):
        return f"{model.name} has an outage"
    return _fullness(model, model.at_or_over(rules.switch_percent, now)[0])


def _fullness(model: Standing, window: Window) -> str:
    return f"{model.name} has used {wording.percent(window.used_percent)} of its {window.label} limit"
