"""Taking in the prompt of a new task, and starting it."""

import os
from collections.abc import Sequence

from changeover.agents.engine.command_line import Pipe
from changeover.core.decisions import Decision
from changeover.core.models import Model
from changeover.project.workspace import Workspace
from changeover.supervisor.local_machine import Options
from changeover.supervisor.recovery import killed_runs
from changeover.supervisor.start import Work, run_task
from changeover.system.messages import say
from changeover.system.piped_input import read_piped

NO_PROMPT = "With no terminal a run needs a prompt. Give one as an argument or on standard input."


def with_piped_input(prompt: str | None, pipe: Pipe) -> str | None:
    """`prompt` joined to what is piped to us. A prompt of `-` stands for that alone."""
    piped = read_piped(pipe.patience_seconds)
    if piped is None:
        say(f"nothing was piped within {pipe.patience_seconds:g} s. To skip this wait, add `< {os.devnull}`.")
    parts = [part for part in (None if prompt == "-" else prompt, piped) if part and part.strip()]
    if len(parts) < 2:
        return parts[0] if parts else None
    return pipe.joined.format(prompt=parts[0], piped=parts[1], lines=parts[1].removesuffix("\n") + "\n")


def start_task(
    workspace: Workspace, chain: Sequence[Model], decision: Decision, options: Options, prompt: str | None
) -> int:
    if killed_runs(workspace.layout):
        say("an earlier run here was killed. `changeover pickup` carries on with its work.")
    return run_task(workspace, chain, decision, options, Work(held_prompt=prompt))
