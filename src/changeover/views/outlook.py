"""Says what happens next, and why. It asks the policy, and repeats none of its rules."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.core import wording
from changeover.core.decisions import Decision, Rules, Situation
from changeover.core.policy import decide
from changeover.state.run import Run


class Outlook(Struct, frozen=True):
    action: str
    cause: str | None
    target: str | None
    reason: str
    until: float | None
    sentences: Sequence[str]
    """The same for a reader, with what would follow a refusal or a reset."""


def outlook_under_run(situation: Situation, rules: Rules, now: float) -> Outlook:
    """Say what a run does at the user's next prompt, which is what `situation` describes."""
    decision = decide(situation, rules, now)
    sentences = [_verdict(decision, situation.current, now)]
    if decision.action not in ("switch", "wait"):
        refused = decide(replace(situation, moment="refusal"), rules, now)
        if back := _first_return(situation, rules, now):
            sentences.append(back)
        if refused.action == "switch":
            sentences.append(f"If {situation.current} refuses, {refused.target} takes over.")
        else:
            sentences.append(f"If {situation.current} refuses, no other model takes over.")
    return _outlook(decision, sentences)


def with_run_news(outlook: Outlook, run: Run, now: float) -> Outlook:
    """Add what only the run knows: what its work is waiting for, and which models could not take over."""
    sentences = list(outlook.sentences)
    if run.waiting_for and run.waiting_until:
        when = wording.clock_time(run.waiting_until, now)
        waiting = f"The work is waiting for {run.waiting_for}, and goes on by itself at {when}."
        sentences = [waiting] if outlook.action == "wait" else [waiting, *sentences]
    elif run.waiting_for:
        sentences.insert(0, f"{run.current} is waiting for {run.waiting_for}.")
    sentences += (f"{name} could not take over: {why}" for name, why in run.unready.items())
    return replace(outlook, sentences=sentences)


def outlook_without_run(situation: Situation, rules: Rules, now: float) -> Outlook:
    opening = decide(replace(situation, moment="start"), rules, now)
    if opening.action != "switch":
        return _outlook(opening, [f"Nothing can start: {_why(opening, now)}."])
    why = f": {opening.reason}" if opening.reason else ""
    return _outlook(opening, [f"`changeover run` starts with {opening.target}{why}."])


def _verdict(decision: Decision, current: str | None, now: float) -> str:
    target = f"a fresh session of {decision.target}" if decision.fresh else decision.target
    if decision.delayed:
        what = f"The move to {target} waits"
    elif decision.action == "switch":
        what = f"Your next prompt goes to {target}"
    elif decision.action == "ask":
        what = "You are asked whether to go on or hand off"
    elif decision.action == "wait":
        what = "The work waits"
    else:
        what = f"The work stays with {current}"
    return f"{what}: {_why(decision, now)}."


def _first_return(situation: Situation, rules: Rules, now: float) -> str | None:
    """Say when the work goes back, by asking the policy about each reset of a model that was left."""
    left = [model for model in situation.chain if model.name in situation.left]
    resets = [window.expires_at for model in left for window in model.windows]
    resets += [model.refused_until for model in left if model.refused_until]
    resets += [until for model in left if (until := model.down_until(now))]
    cooled_at = 0 if situation.switched_at is None else situation.switched_at + rules.cooldown_seconds
    for moment in sorted(resets):
        later = decide(replace(situation, force=True), rules, moment)
        if later.cause == "return":
            when = wording.clock_time(max(moment, cooled_at) if rules.wait_if_busy else moment, now)
            return f"After {when} it goes back to {later.target}."
    return None


def _why(decision: Decision, now: float) -> str:
    return decision.reason + decision.time_note(now)


def _outlook(decision: Decision, sentences: Sequence[str]) -> Outlook:
    return Outlook(
        decision.action, decision.cause, decision.target, decision.reason, decision.until, sentences
    )
