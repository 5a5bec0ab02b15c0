"""Starting the session that the user typed for an agent, under a supervisor."""

import os
import sys
import time
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import Any

from msgspec.structs import replace

from changeover.agents.engine.command_line import Pipe
from changeover.agents.engine.sessions import listed_once
from changeover.agents.engine.typed_call import TypedCall
from changeover.agents.registry import Agent
from changeover.cli.asking import confirm
from changeover.cli.guarding import ask_about_guardrails
from changeover.cli.new_task import NO_PROMPT, start_task, with_piped_input
from changeover.cli.resuming import continue_task
from changeover.cli.starting import choose_chain, has_terminal, split_names
from changeover.core.decisions import Decision
from changeover.core.errors import UserError, WrongCallError
from changeover.core.models import Model
from changeover.core.policy import question_at_start
from changeover.core.tasks import Task
from changeover.project.usage import refresh_limits
from changeover.project.workspace import Workspace
from changeover.state.layout import Layout
from changeover.supervisor import continuing
from changeover.supervisor.local_machine import Options
from changeover.supervisor.opening import opening_decision, situation_now
from changeover.supervisor.reports import PrintModeReport, Report
from changeover.system.files import make_folder
from changeover.system.messages import say
from changeover.system.piped_input import take_input_from


class CannotStandInError(Exception):
    """The agent has to run alone. The message says why, and is empty if the agent will say so itself."""


@listed_once()
def stand_in(agent: Agent, call: TypedCall, names: str | None, given: dict[str, Any]) -> int:
    """Run the call under a supervisor. `names` is `--chain`, and `given` has our other options."""
    if call.obstacle:
        raise CannotStandInError(call.obstacle)
    workspace = _workspace(call)
    _require_writable_state(workspace.layout)
    model = workspace.model_named(agent.name)
    prompt = _prompt(agent, call, wants_interface=not (given["headless"] or call.is_print_mode))
    headless = bool(given["headless"] or call.is_print_mode or not has_terminal())
    task = _task_asked_for(workspace, agent, call)
    has_moved = task is not None and continuing.has_left(workspace, task, model)
    if headless and prompt is None and not has_moved:
        if given["headless"]:
            raise WrongCallError(NO_PROMPT)
        raise CannotStandInError

    chain = choose_chain(workspace, split_names(names), first=model, is_quiet=True, can_ask=not headless)
    chain[0] = workspace.catalog.given_arguments(chain[0], call.args)
    args = {model.name: call.args}
    chain = ask_about_guardrails(workspace, chain, args, can_ask=not headless)
    report = _report(agent, call, chain, is_implied=headless and not given["headless"])
    is_print_mode = isinstance(report, PrintModeReport)
    options = replace(
        Options(**given), headless=headless, is_print_mode=is_print_mode, args=args, report=report
    )
    decision = None if has_moved else _opening(workspace, chain, call, options, can_move=task is not None)
    # A task that is all in this agent, and stays there, is left to the agent's own flag.
    if decision and (task is None or (decision.action, decision.target) == ("switch", model.name)):
        return start_task(workspace, chain, decision, options, prompt)
    assert task
    return continue_task(
        workspace, task, chain, options, prompt, named=model, may_grow=names is None, decision=decision
    )


def _report(agent: Agent, call: TypedCall, chain: Sequence[Model], *, is_implied: bool) -> Report:
    """Choose the output. With no terminal an agent goes into print mode, unless that is a subcommand."""
    if call.is_print_mode or (is_implied and not agent.launcher.command_line.headless_command):
        return PrintModeReport(
            chain[0], call.output_format, call.args, answer_file=call.answer_file, is_alone=len(chain) == 1
        )
    return Report(answer_file=call.answer_file)


def _workspace(call: TypedCall) -> Workspace:
    """Open the workspace. If the config has a mistake, name it and let the agent run alone."""
    try:
        workspace = Workspace(call.folder)
        workspace.catalog  # noqa: B018  It checks the config's models.
    except UserError as error:
        say(str(error))
        raise CannotStandInError("the config cannot be used") from error
    return workspace


def _require_writable_state(layout: Layout) -> None:
    """A run cannot work on a disk that is full or read-only, but the agent alone may."""
    folder = layout.project_folder if os.path.isdir(layout.project_folder) else layout.state
    try:
        make_folder(folder)
        with TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"?")
    except OSError as error:
        raise CannotStandInError(f"nothing can be written in {folder} ({error.strerror})") from None


def _prompt(agent: Agent, call: TypedCall, *, wants_interface: bool) -> str | None:
    """The prompt with what is piped, as the agent would join them. The keyboard then replaces the pipe."""
    pipe = agent.launcher.command_line.pipe
    is_resuming = call.continues or call.session_id is not None
    has_prompt = call.prompt not in (None, "-")
    if sys.stdin.isatty() or (has_prompt and (pipe is None or (is_resuming and not pipe.is_read_on_resume))):
        return call.prompt if has_prompt else None
    prompt = with_piped_input(call.prompt, pipe or Pipe())
    if sys.platform != "win32" and wants_interface and pipe and pipe.opens_interface and sys.stdout.isatty():
        take_input_from(os.ttyname(1))
    elif prompt is None:
        take_input_from(os.devnull)  # The agent would wait for a silent pipe all over again.
    return prompt


def _task_asked_for(workspace: Workspace, agent: Agent, call: TypedCall) -> Task | None:
    if call.continues:
        return continuing.latest_task(workspace, agent.name)
    return continuing.task_by_session_id(workspace, agent.name, call.session_id) if call.session_id else None


def _opening(
    workspace: Workspace, chain: Sequence[Model], call: TypedCall, options: Options, *, can_move: bool
) -> Decision:
    """Where the run starts. `can_move` says that we know the session that the user asked for."""
    at_first = Decision(action="switch", cause="start", target=chain[0].name, reason="")
    # Only the agent itself can show its picker or make its worktree. If it is refused, the work moves then.
    if (call.chooses_opening or call.continues) and not can_move:
        return at_first
    if len(chain) == 1 and not options.wait:
        return at_first
    asked = None if options.headless else _ask_if_near_limit(workspace, chain)
    return asked or opening_decision(workspace, chain)


def _ask_if_near_limit(workspace: Workspace, chain: Sequence[Model]) -> Decision | None:
    refresh_limits(workspace, chain[0])
    now = time.time()
    question = question_at_start(situation_now(workspace, chain), workspace.rules, now)
    if question is None:
        return None
    say(f"{question.reason}{question.time_note(now)}.")
    other = question.if_declined
    if confirm(f"Go on with {chain[0].name}? (no: {other.target if other else 'quit'})", default=not other):
        return question.if_accepted
    if other is None:
        raise KeyboardInterrupt  # The user chose to quit, which ends the command as Ctrl-C does.
    return other
