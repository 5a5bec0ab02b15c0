"""Leaves the fast path a plan: what the policy would say to each everyday call, and for how long that holds.

The policy tells an account's limits apart only by their refusals, by each window's marks, and by which
thresholds each window has reached. While that outline stays the same for every account, and no time that
the policy compares with has come, its decisions stay the same too, however the percentages move. Past the
switch threshold it also looks at the pace, so there the hooks are never planned.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from changeover.agents.engine.hook_events import OUR_MARK, Answer, HookEvent, StatusEvent
from changeover.agents.engine.tables import Table
from changeover.core.decisions import WARNED, Moment, Situation
from changeover.core.errors import UserError
from changeover.core.gauge import BANDS, WINDOW_VARIABLE, Band
from changeover.core.policy import decide, next_model
from changeover.fastpath import gauge, plans
from changeover.fastpath.everyday import SIZE_SLOT
from changeover.fastpath.state import Account, NotCoveredError
from changeover.hooks.call import Call
from changeover.hooks.events import band_notice
from changeover.hooks.near_limit import SHOWN, is_marked
from changeover.state.layout import RunLayout
from changeover.state.run import RUN_VARIABLE
from changeover.system import files
from changeover.system.stored import Json, serialize

# Each new plan takes the fast path's reading in, so this is also the spacing of a window's trail.
_LIFE_SECONDS = 600
_KEPT_SECONDS = 24 * 3600


class Display(Struct, frozen=True, kw_only=True):
    """What the status line shows besides the figures."""

    bands: Sequence[tuple[str, str]]
    """Each band's name and symbol."""
    band_edges: Sequence[int]
    yellow_percent: float
    red_percent: float
    refused_until: float | None
    is_retry: bool
    """Whether `refused_until` is no reset, but only the time of the next try."""
    model_id: str | None
    next: str | None


class PromptAnswers(Struct, frozen=True, kw_only=True):
    """What to print at a prompt in one band: when the band is new, and when the model has heard of it."""

    name: str
    first: str | None
    again: str | None


class Plan(Struct, frozen=True, kw_only=True):
    # The plan holds while none of these has changed or passed.
    made_at: float
    expires_at: float
    sources: Json
    fingerprint: Sequence[object]
    edges: Sequence[float]
    outlines: Mapping[str, object]
    """The outline of each account in the chain, by its limits file."""

    quiet: Sequence[str]
    """The kinds of event, and "status", at which there is nothing to do but take a reading."""
    observed: Sequence[str]
    """The kinds of event at which the transcript is read."""
    prompts: Sequence[PromptAnswers | None]
    """One for each band. None if the policy would act in it."""
    only_per_launch: bool
    rare_words: Sequence[str] = (OUR_MARK, "changeover answer")
    """A payload with these may be a launch's first prompt, or a command of ours to relay."""

    limits_file: str
    sessions_folder: str
    session_file: str | None
    """Under a run, the file in which hooks report the session."""
    recovered_percent: float
    display: Display
    compaction: Json | None


def leave_plan(call: Call, payload: Json, *, status: StatusEvent | None = None) -> None:
    """Plan the calls that will follow this one. With no plan they are slower, but still right."""
    agent, table = call.agent, call.agent.live.table
    if table is None or (status and table.status is None):
        return
    homes = [agent.home_variable] if agent.home_variable else []
    table = replace(table, variables=[*table.variables, *homes, RUN_VARIABLE, WINDOW_VARIABLE])
    fields, table_path = to_builtins(table), plans.table_file(agent.name)
    context = compaction = None
    if status and agent.live.observer:
        stated = gauge.stated_in(payload, fields["status"], call.now)
        model_id, size = stated["model_id"] or status.observation.reading.model_id, stated["size"]
        context, compaction = [model_id, size], agent.live.observer.compaction_fields(model_id, size)
    with suppress(OSError, UserError, NotCoveredError):
        plan = _plan(call, table, compaction)
        _delete_old_plans(call.now)
        files.save_document(table_path, fields)
        files.save_document(plans.plan_file(table_path, fields, payload, context), plan)


def display_for(call: Call, situation: Situation) -> Display:
    rules = call.settings.rules
    following = next_model(situation, rules, call.now)
    current = next(model for model in situation.chain if model.name == situation.current)
    return Display(
        bands=[(band.name, band.symbol) for band in BANDS],
        band_edges=call.settings.bands,
        yellow_percent=rules.warn_percent,
        red_percent=rules.switch_percent,
        refused_until=current.refused_until,
        is_retry=current.is_reset_guessed,
        model_id=call.memo.model_id or call.model.model_id,
        next=following.name if following else None,
    )


def _plan(served: Call, table: Table, compaction: Json | None) -> Plan:
    # The fingerprint and the outlines are taken before what they stand for is read, so that a change in
    # between voids the plan. That is why the call is loaded anew.
    sources = _sources(served)
    fingerprint = plans.fingerprint(sources)
    call = Call(served.agent, served.session, served.folder, served.now)
    settings, rules, now = call.settings, call.settings.rules, call.now
    settings.ledger.take_in(call.model.account)
    edges = [rules.recovered_percent, rules.warn_percent, rules.switch_percent, 100]
    paths = {settings.layout.limits_file(model.account) for model in (call.model, *settings.chain)}
    outlines = {path: Account(path, now).outline(edges) for path in paths}

    situation = call.situation("turn_end")
    display = display_for(call, situation)
    moments: dict[str, Moment] = {"before_tool": "tool", "after_tool": "tool"}
    observed = []
    if table.ends:
        moments |= {"prompt": "prompt", "turn_end": "turn_end"}
        observed = [kind for kind in moments if kind != "before_tool" or rules.ask_first]
    elif rules.ask_first:
        del moments["before_tool"]  # Whether to hold the tool back depends on a new reading.
    quiet = [kind for kind, moment in moments.items() if _is_quiet(call, replace(situation, moment=moment))]
    if _has_models_own_limit(call):
        quiet = []  # A hook's plan serves every session in the folder, and their models may differ.
    if _is_quiet(call, situation, marks=[WARNED]):
        quiet.append("status")
    times = [model.refused_until for model in situation.chain]
    times += [model.down_until(now) for model in situation.chain]
    times += call.run.failing.values() if call.run else []
    return Plan(
        made_at=now,
        expires_at=min([now + _LIFE_SECONDS, *(time for time in times if time and time > now)]),
        sources=sources,
        fingerprint=fingerprint,
        edges=edges,
        outlines=outlines,
        quiet=[] if display.refused_until else quiet,  # The next reading may end the refusal.
        observed=observed,
        prompts=[_prompt_answers(call, table, situation, band) for band in BANDS],
        only_per_launch=call.needs_per_launch_hook,
        limits_file=settings.layout.limits_file(call.model.account),
        sessions_folder=settings.layout.sessions_folder,
        session_file=call.run.files.session_file if call.run else None,
        recovered_percent=rules.recovered_percent,
        display=display,
        compaction=compaction,
    )


def _sources(call: Call) -> Json:
    if not (folder := os.environ.get(RUN_VARIABLE)):
        return call.sources
    run = RunLayout(folder=folder)
    paths = [*call.sources["files"], run.run_file, run.installed_hooks_flag]
    return call.sources | {"files": paths, "locks": [run.run_file]}


def _has_models_own_limit(call: Call) -> bool:
    """Whether the account has a limit that the policy would mind for some of its models alone."""
    limits, warn_percent = call.settings.ledger.load(call.model.account), call.settings.rules.warn_percent
    return any(refusal.scope and refusal.until > call.now for refusal in limits.refusals) or any(
        w.scope and w.used_percent >= warn_percent and w.expires_at > call.now for w in limits.windows
    )


def _is_quiet(call: Call, situation: Situation, marks: Sequence[str] = (WARNED, SHOWN)) -> bool:
    """Whether the policy has nothing to say, or only a warning that has been given as `marks` record."""
    can_hold = situation.moment == "prompt" and call.run is not None and not call.run.headless
    decision = decide(replace(situation, can_hold=can_hold), call.settings.rules, call.now)
    is_warning = decision.cause == "near_limit" or (decision.cause == "threshold" and SHOWN not in marks)
    return decision.cause is None or (
        is_warning and all(is_marked(call, situation, decision, mark) for mark in marks)
    )


def _prompt_answers(call: Call, table: Table, situation: Situation, band: Band) -> PromptAnswers | None:
    name = next((name for name, kind in table.hooks.events.items() if kind == "prompt"), None)
    if name is None or not _is_quiet(call, replace(situation, moment="prompt", band=band.name)):
        return None
    event = HookEvent(kind="prompt", name=name, session=call.session, folder=call.folder)
    first, again = (
        notice and serialize(call.agent.live.render_answer(event, Answer(context=notice)))
        for notice in (band_notice(band, SIZE_SLOT, is_news=is_news) for is_news in (True, False))
    )
    return PromptAnswers(name=band.name, first=first, again=again)


def _delete_old_plans(now: float) -> None:
    for name in files.list_folder(plans.plans_folder()):
        path = os.path.join(plans.plans_folder(), name)
        if os.path.getmtime(path) < now - _KEPT_SECONDS:
            files.remove(path)
