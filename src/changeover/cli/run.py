"""`run`: start a task at the first usable model, or go on with the latest one."""

import sys
from typing import Any

import click

from changeover.agents.engine.command_line import Pipe
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.new_task import NO_PROMPT, start_task, with_piped_input
from changeover.cli.options import chain_option, launch_options
from changeover.cli.resuming import continue_task
from changeover.cli.starting import choose_chain, has_terminal, split_names
from changeover.core.errors import UserError, WrongCallError
from changeover.project.workspace import Workspace
from changeover.supervisor.continuing import latest_task
from changeover.supervisor.local_machine import Options
from changeover.supervisor.opening import opening_decision
from changeover.supervisor.reports import EventReport, Report

_AGENT_ARGS = "changeover.agent_args"
# Many programs start a command with a pipe that they never write to, so with a prompt we wait only briefly.
_PIPE_PATIENCE_SECONDS = 3


class PassesArguments(click.Command):
    """What follows `--` is the agent's, even where there is no prompt before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_AGENT_ARGS] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


@click.command(
    cls=PassesArguments, epilog='Example: changeover run --chain claude,codex "Add VAT to the cart."'
)
@click.argument("prompt", required=False)
@click.option("-c", "--continue", "continues", is_flag=True, help="Go on with this worktree's latest task.")
@chain_option
@launch_options
@click.option("--json", "as_json", is_flag=True, help="Headless, with the run's events as JSON Lines.")
def run(prompt: str | None, continues: bool, chain: str | None, as_json: bool, **given: Any) -> int:
    """Run the first usable model, and switch as needed.

    ARGS go to that first model only. Piped input is added to the prompt, and makes the run headless.
    """
    workspace, names = Workspace(), split_names(chain)
    headless = given["headless"] = given["headless"] or as_json or not has_terminal()
    prompt = _prompt(prompt, is_needed=headless and not continues)
    named = workspace.catalog.preferred(names)
    models = choose_chain(workspace, names)
    # One agent's flags mean nothing to another, so they stay with this model even if it cannot start.
    args = {(named or models)[0].name: click.get_current_context().meta[_AGENT_ARGS]}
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
