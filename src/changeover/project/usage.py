"""Bringing a model's limits up to date, from the cheapest source that is fresh enough."""

import itertools
import os
import time
from collections.abc import Sequence

from changeover.agents.registry import agent_named
from changeover.core.limits import Limits
from changeover.core.models import Model
from changeover.project.chain import environment, find_executable
from changeover.project.workspace import Workspace

_TAILS_READ = 3
# Usage endpoints throttle those who poll them, so even --refresh leaves this long between questions
# after one that went unanswered.
_RETRY_FLOOR_SECONDS = 10


def refresh_limits(workspace: Workspace, model: Model, *, force: bool = False) -> Limits:
    """What hooks recorded; then transcript tails; then the agent's own CLI, if those are stale."""
    limits = read_tails(workspace, model)
    return ask_cli(workspace, model) if force or is_stale(workspace, limits, time.time()) else limits


def ask_stale_accounts(workspace: Workspace, models: Sequence[Model]) -> None:
    """Ask the CLI of each account whose limits are stale after `read_tails`, all at the same time."""
    from concurrent.futures import ThreadPoolExecutor  # Most runs start without this.

    accounts, now = one_for_each_account(models), time.time()
    stale = [model for model in accounts if is_stale(workspace, workspace.ledger.load(model.account), now)]
    with ThreadPoolExecutor(len(stale) or 1) as pool:
        list(pool.map(lambda model: ask_cli(workspace, model), stale))


def one_for_each_account(models: Sequence[Model]) -> list[Model]:
    """Of the models that share an account, choose one whose CLI may be asked, if there is such a one."""
    return list(
        {model.account: model for model in sorted(models, key=lambda model: model.asks_usage)}.values()
    )


def read_tails(workspace: Workspace, model: Model) -> Limits:
    """Take in the sessions that ran without our hooks."""
    agent = agent_named(model.agent)
    # A model with a key of its own shares its folder, but not its limits, with the login there.
    if workspace.is_usual_account(model) and not agent.only_on_request:
        found = agent.transcripts.find_sessions(workspace.home_of(model), None)
        sessions = (s for s in found if workspace.ledger.payer(s.agent, s.id) in (None, model.account))
        for session in reversed(list(itertools.islice(sessions, _TAILS_READ))):
            reading = agent.live.observe(session).reading
            workspace.ledger.record(model.account, reading, time.time())
            if reading.refusal:  # Its transcript must not bind a later login in the same folder.
                workspace.ledger.note_payer(session.agent, session.id, model.account)
    return _after_new_login(workspace, model, workspace.ledger.load(model.account))


def _after_new_login(workspace: Workspace, model: Model, limits: Limits) -> Limits:
    """Ask a spent account's CLI again if its credentials have changed, and believe it if it has room.

    A token refresh changes the file too. Then the CLI still reports a full window, and nothing is lost.
    """
    name, now = agent_named(model.agent).credentials_file, time.time()
    refusals = [refusal.at for refusal in limits.refusals if refusal.scope is None and refusal.until > now]
    if name is None or not (refusals or _has_full_window(limits, now)):
        return limits
    try:
        changed_at = os.path.getmtime(os.path.join(workspace.home_of(model), name))
    except OSError:
        return limits
    if not max(limits.asked_at, limits.observed_at or 0, *refusals) < changed_at <= now:
        return limits
    limits = ask_cli(workspace, model)
    if limits.exact_at >= now and not _has_full_window(limits, now):
        return workspace.ledger.dismiss_refusals(model.account, now)
    return limits


def _has_full_window(limits: Limits, now: float) -> bool:
    return any(window.used_percent >= 100 for window in limits.open_windows(now))


def is_stale(workspace: Workspace, limits: Limits, now: float) -> bool:
    cache = workspace.config.usage_cache
    windows = [window for window in limits.windows if window.expires_at > now]
    near = limits.refused_until(now) or any(w.used_percent >= cache.near_limit_percent for w in windows)
    observed_at = limits.observed_at or 0
    is_behind = limits.hidden_at > observed_at
    age_seconds = now - max(0 if is_behind else observed_at, limits.asked_at)
    return not 0 <= age_seconds * 1000 < (cache.near_limit_ttl_ms if near or is_behind else cache.safe_ttl_ms)


def ask_cli(workspace: Workspace, model: Model) -> Limits:
    """A CLI that cannot say is neither a logout nor a spent plan: the last reading stands."""
    ledger, now = workspace.ledger, time.time()
    limits = ledger.load(model.account)
    executable = find_executable(model)
    just_failed = limits.exact_at < limits.asked_at and 0 <= now - limits.asked_at < _RETRY_FLOOR_SECONDS
    if not (model.asks_usage and executable) or just_failed:
        return limits
    limits = ledger.note_asked(model.account, now)
    reading = agent_named(model.agent).launcher.ask_usage(model, executable, environment(model))
    return ledger.record(model.account, reading, time.time()) if reading else limits
