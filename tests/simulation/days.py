"""The user's side of the simulation: start a task, and after any failure pick it up, day after day."""

import contextlib
import os
import shutil
from types import SimpleNamespace
from unittest.mock import patch

from msgspec.structs import replace

from changeover.agents.engine.observations import Observation
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.core.policy import decide
from changeover.core.windows import DAY
from changeover.project.workspace import Workspace
from changeover.state.situation import situation_without_run
from changeover.state.tasks import load_task
from changeover.supervisor import recovery
from changeover.supervisor.local_machine import Options
from changeover.supervisor.recovery import killed_runs
from changeover.supervisor.start import Work, run_on
from tests.simulation.agents import MODELS
from tests.simulation.world import Killed, World


def simulate(days, seed):
    """Returns how often each thing happened. Uses the state folder that the environment names."""
    world, workspace = World(seed), Workspace()
    chain = [
        Model(name=name, agent="simulated", account=account, model_id=model_id)
        for name, (account, model_id) in MODELS.items()
    ]
    settings = world.settings = replace(workspace.settings([]), chain=chain)
    ends_at = world.time + days * DAY
    with _standing_in(world):
        while world.time < ends_at:
            _finish_task(world, settings)
            shutil.rmtree(settings.layout.project_folder)
            world.pass_time(world.random.uniform(0, DAY / 2))
    return world.counts


def _finish_task(world, settings):
    opening = world.begin_task()
    status = _run(world, settings, Work(held_prompt=opening))
    while status != 0:
        world.counts["pickups"] += 1
        world.pass_time(world.random.uniform(5, 3600))
        if world.is_task_done():
            return
        status = _run(world, settings, _work_to_pick_up(world, settings, opening))


def _work_to_pick_up(world, settings, opening):
    """What `pickup` chooses. Of a run that never began there is nothing, so the user types it again."""
    for killed in [*killed_runs(settings.layout), *recovery.unreadable_runs(settings, "")]:
        task, held_prompt = recovery.work_left_by(killed)
        task = task if task and task.sessions else None
        if held_prompt or task:
            return Work(task=task, held_prompt=held_prompt, killed=killed)
        recovery.discard(killed)
    task = world.task_id and load_task(settings.layout, world.task_id)
    return Work(task=task, held_prompt=task.unanswered) if task else Work(held_prompt=opening)


def _run(world, settings, work):
    now = world.now()
    situation = situation_without_run(settings, "start", now)
    decision, options = (
        decide(situation, settings.rules, now),
        Options(wait=world.random.choice([None, None, True, False])),
    )
    world.begin_run()
    try:
        return run_on(world, settings, decision, options, work)[0]
    except UserError as error:
        return error.exit_status
    except Killed:
        world.counts["supervisor kills"] += 1
        return -9
    finally:
        world.is_supervising = False
        if world.agent and world.is_killed:
            if world.agent.asking:
                world.agent.collect_verdict()
            world.agent.end(-15)  # the reaper
        assert world.agent is None or world.agent.status is not None, "an agent is left running"
        for transcript in world.transcripts.values():  # the next start reads the transcripts' tails
            settings.ledger.record(MODELS[transcript.model][0], transcript.reading, world.now())


@contextlib.contextmanager
def _standing_in(world):
    """Make each change to the disk a step at which a kill can come, and let recovery read our sessions."""

    def as_step(change):
        def stepped(*args, **options):
            world.step()
            return change(*args, **options)

        return stepped

    live = SimpleNamespace(observe=lambda session: Observation(reading=world.last_reading(session)))
    replacements = {
        **{f"os.{name}": as_step(getattr(os, name)) for name in ("replace", "remove", "rename")},
        "shutil.rmtree": as_step(shutil.rmtree),
        "os.fsync": lambda descriptor: None,
        "changeover.supervisor.recovery.agent_named": lambda name: SimpleNamespace(live=live, resumes=True),
    }
    with contextlib.ExitStack() as patches:
        for target, replacement in replacements.items():
            patches.enter_context(patch(target, replacement))
        yield
