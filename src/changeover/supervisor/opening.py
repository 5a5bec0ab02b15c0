"""What is known of the chain before any agent runs, and the policy's first decision."""

import time
from collections.abc import Sequence

from changeover.agents.engine.sessions import listed_once
from changeover.core.decisions import Decision, Situation
from changeover.core.models import Model
from changeover.core.policy import decide
from changeover.project.usage import ask_stale_accounts, read_tails
from changeover.project.workspace import Workspace
from changeover.state.situation import situation_without_run


def situation_now(workspace: Workspace, chain: Sequence[Model]) -> Situation:
    return situation_without_run(workspace.settings(chain), "start", time.time())


@listed_once()
def opening_decision(workspace: Workspace, chain: Sequence[Model]) -> Decision:
    """Say where a run starts.

    Limits can be reset early, so the CLI of each model that seems to have no room is asked before the run
    starts past it. Asking is slow, so a model that seems to have room is believed.
    """
    for model in chain:
        read_tails(workspace, model)
    situation, now = situation_now(workspace, chain), time.time()
    decision = decide(situation, workspace.rules, now)
    is_believed = [m.name == decision.target and not m.exhausted_until(now) for m in situation.chain]
    if passed_over := chain[: [*is_believed, True].index(True)]:
        ask_stale_accounts(workspace, passed_over)
        return decide(situation_now(workspace, chain), workspace.rules, time.time())
    return decision
