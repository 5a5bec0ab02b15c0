"""`run`: start a task at the first usable model, or go on with the latest one."""

import sys
from collections.abc import Sequence
from typing import Any

from changeover.agents.engine.command_line import Pipe
from changeover.agents.engine.sessions import listed_once
from changeover.cli.command import Argument, command, flag
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.new_task import NO_PROMPT, start_task, with_piped_input
from changeover.cli.options import CHAIN_OPTION, LAUNCH_OPTIONS
from changeover.cli.resuming import continue_task
from changeover.cli.starting import choose_chain, has_terminal, split_names
from changeover.core.errors import UserError, WrongCallError
from changeover.project.workspace import Workspace
from changeover.supervisor.continuing import latest_task
from changeover.supervisor.local_machine import Options
from changeover.supervisor.opening import opening_decision
from changeover.supervisor.reports import EventReport, Report

# Many programs start a command with a pipe that they never write to, so with a prompt we wait only briefly.
_PIPE_PATIENCE_SECONDS = 3


def _split_at_dashes(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """What follows `--` is the agent's, even where there is no prompt before it."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


@command(
    Argument(
        "prompt", metavar="PROMPT", nargs="?", help="The task. With `-`, it is read from standard input."
    ),
    flag("-c", "--continue", dest="continues", help="Go on with this worktree's latest task."),
    CHAIN_OPTION,
    *LAUNCH_OPTIONS,
    flag("--json", dest="as_json", help="Headless, with the run's events as JSON Lines."),
    example='changeover run --chain claude,codex "Add VAT to the cart."',
    split=_split_at_dashes,
)
@listed_once()
def run(
    agent_args: Sequence[str],
    prompt: str | None,
    continues: bool,
    chain: str | None,
    as_json: bool,
    **given: Any,
) -> int:
    """Run the first usable model, and switch as needed.

    Arguments after `--` go to that first model only. Piped input is added to the prompt, and makes the run
    headless.
    """
    workspace, names = Workspace(), split_names(chain)
    headless = given["headless"] = given["headless"] or as_json or not has_terminal()
    prompt = _prompt(prompt, is_needed=headless and not continues)
    named = workspace.catalog.preferred(names)
    models = choose_chain(workspace, names)
    # One agent's flags mean nothing to another, so they stay with this model even if it cannot start.
    args = {(named or models)[0].name: agent_args}
    models = [workspace.catalog.given_arguments(model, args.get(model.name, ())) for model in models]
    models = ask_about_guardrails(workspace, models, args, can_ask=not headless)
    options = Options(**given, args=args, report=EventReport() if as_json else Report())
    if not continues:
        return start_task(workspace, models, opening_decision(workspace, models), options, prompt)
    task = latest_task(workspace)
    if task is None:
        raise UserError(f"There is no task to continue in {workspace.root}. Leave out --continue.")
    return continue_task(workspace, task, models, options, prompt, may_grow=not names)


def _prompt(given: str | None, *, is_needed: bool) -> str | None:
    if not sys.stdin.isatty():
        awaits_pipe = given == "-" or (is_needed and not given)
        given = with_piped_input(
            given, Pipe(patience_seconds=None if awaits_pipe else _PIPE_PATIENCE_SECONDS)
        )
    prompt = given if given and given.strip() else None
    if is_needed and prompt is None:
        raise WrongCallError(NO_PROMPT)
    return prompt
