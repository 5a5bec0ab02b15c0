"""`run`, and the commands named after an agent."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from changeover.agents.registry import agent_named
from changeover.cli.completion import model_names
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.starting import (
    choose_chain,
    has_terminal,
    launch_options,
    say,
    split_names,
)
from changeover.core import wording
from changeover.core.decisions import Decision
from changeover.core.errors import WrongCallError
from changeover.core.models import Model
from changeover.core.policy import question_at_start
from changeover.project.workspace import Workspace
from changeover.supervisor.opening import opening_decision, situation_now

_AGENT_ARGS = "changeover.agent_args"
MAX_PROMPT_BYTES = 4 << 20


class PassesArguments(click.Command):
    """What follows `--` is the agent's, even where there is no prompt before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_AGENT_ARGS] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


_chain_option = click.option(
    "--chain", metavar="A,B", shell_complete=model_names, help="The models to use, in order of preference."
)


@click.command(
    cls=PassesArguments, epilog='Example: changeover run --chain claude,codex "Add VAT to the cart."'
)
@click.argument("prompt", required=False)
@_chain_option
@launch_options
def run(prompt: str | None, chain: str | None, **options: Any) -> int:
    """Run the first usable model, and switch as needed.

    ARGS go to that first model only. With --headless, the prompt may come on standard input.
    """
    workspace, prompt = Workspace(), _prompt(prompt, options)
    names = split_names(chain)
    named = workspace.catalog.preferred(names)
    models = choose_chain(workspace, names)
    args = _typed_for((named or models)[0])
    models = [workspace.catalog.given_arguments(model, args.get(model.name, ())) for model in models]
    models = ask_about_guardrails(workspace, models, args, can_ask=not options["headless"])
    return _start(workspace, models, opening_decision(workspace, models), prompt, args, options)


def agent_command(name: str) -> click.Command:
    @click.command(
        name,
        cls=PassesArguments,
        help=f"Run, starting at {agent_named(name).title}. Near its limit, ask first.",
        epilog=f'Example: changeover {name} "Fix the failing test."',
    )
    @click.argument("prompt", required=False)
    @_chain_option
    @launch_options
    def command(prompt: str | None, chain: str | None, **options: Any) -> int:
        workspace, prompt = Workspace(), _prompt(prompt, options)
        models = choose_chain(workspace, split_names(chain), first=workspace.model_named(name))
        args = _typed_for(models[0])
        models[0] = workspace.catalog.given_arguments(models[0], args[models[0].name])
        models = ask_about_guardrails(workspace, models, args, can_ask=not options["headless"])
        asked = None if options["headless"] else _ask_if_near_limit(workspace, models)
        return _start(workspace, models, asked or opening_decision(workspace, models), prompt, args, options)

    return command


def _typed_for(model: Model) -> dict[str, Sequence[str]]:
    """One agent's flags mean nothing to another, so they stay with this model even if it cannot start."""
    return {model.name: click.get_current_context().meta[_AGENT_ARGS]}


def _start(
    workspace: Workspace,
    chain: Sequence[Model],
    decision: Decision,
    prompt: str | None,
    args: dict[str, Sequence[str]],
    options: dict[str, Any],
) -> int:
    from changeover.supervisor.local_machine import Options
    from changeover.supervisor.recovery import killed_runs
    from changeover.supervisor.start import Work, run_task

    if killed_runs(workspace.layout):
        say("an earlier run here was killed. `changeover pickup` carries on with its work.")
    for name, typed in args.items():
        if typed and decision.action == "switch" and decision.target != name:
            say(f"your arguments are for {name}, so {decision.target} starts without them.")
    return run_task(workspace, chain, decision, Options(args=args, **options), Work(held_prompt=prompt))


def _prompt(given: str | None, options: dict[str, Any]) -> str | None:
    """An agent's interface needs a terminal, so without one the run is headless."""
    options["headless"] = options["headless"] or not has_terminal()
    if options["headless"] and given in (None, "-") and not sys.stdin.isatty():
        piped = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1)
        if len(piped) > MAX_PROMPT_BYTES:
            raise WrongCallError(
                f"A prompt may be {MAX_PROMPT_BYTES >> 20} MB at most. Name a file in it instead."
            )
        given = piped.decode("utf-8-sig", "replace")
    prompt = given if given and given.strip() else None
    if options["headless"] and prompt is None:
        raise WrongCallError(
            "With no terminal a run needs a prompt. Give one as an argument or on standard input."
        )
    return prompt


def _ask_if_near_limit(workspace: Workspace, chain: Sequence[Model]) -> Decision | None:
    from changeover.project.usage import refresh_limits

    refresh_limits(workspace, chain[0])
    now = time.time()
    question = question_at_start(situation_now(workspace, chain), workspace.rules, now)
    if question is None:
        return None
    say(f"{question.reason}{wording.reset_note(question.until, now)}.")
    other = question.if_declined
    if click.confirm(
        f"Go on with {chain[0].name}? (no: {other.target if other else 'quit'})", default=not other, err=True
    ):
        return question.if_accepted
    if other is None:
        raise click.Abort
    return other
