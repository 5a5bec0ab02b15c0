"""What is known of the chain before any agent runs, and the policy's first decision."""

import time
from collections.abc import Sequence

from changeover.core.decisions import Decision, Situation
from changeover.core.models import Model
from changeover.core.policy import decide
from changeover.project.usage import read_tails, refresh_limits
from changeover.project.workspace import Workspace
from changeover.state.situation import situation_without_run


def situation_now(workspace: Workspace, chain: Sequence[Model]) -> Situation:
    return situation_without_run(workspace.settings(chain), "start", time.time())


def opening_decision(workspace: Workspace, chain: Sequence[Model]) -> Decision:
    """Where a run starts. Asking a CLI is slow, so that is done only if no model seems to have room."""
    decision = Decision(action="wait", reason="")
    for update in (read_tails, refresh_limits):
        if decision.action == "wait":
            for model in chain:
                update(workspace, model)
            decision = decide(situation_now(workspace, chain), workspace.rules, time.time())
    return decision
