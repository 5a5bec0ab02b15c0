"""`init` and `uninstall`."""

import os
import sys

from changeover.agents.registry import all_agents, hosts
from changeover.cli.asking import confirm
from changeover.cli.command import command, flag
from changeover.core.errors import UserError
from changeover.install.migrate import plan_import
from changeover.install.plan import (
    Plan,
    accounts_to_cover,
    apply,
    installed_scopes,
    plan_init,
    plan_uninstall,
)
from changeover.install.purge import purge as purge_state
from changeover.install.purge import state_paths
from changeover.install.scopes import accounts, open_workspace
from changeover.project.workspace import Workspace
from changeover.redaction.terminal_text import printable
from changeover.state.layout import backups_folder
from changeover.system.messages import rows_for
from changeover.system.worktrees import project_root
from changeover.views.drawing import open_console

_COLOURS = {"+": "green", "-": "red"}

_DRY_RUN_OPTION = flag("--dry-run", help="Show the change and write nothing.")
_YES_OPTION = flag("-y", "--yes", help="Do not ask.")


@command(
    _DRY_RUN_OPTION,
    _YES_OPTION,
    flag("--project", help="Install for this project only."),
    example="changeover init --dry-run",
)
def init(dry_run: bool, yes: bool, project: bool) -> None:
    """Put the hooks and the status line into the settings of each agent in your chain.

    `run` does not need this. It is for agents that you start as usual.
    """
    workspace = Workspace()
    found = [account for account in accounts(workspace) if account.is_in_use(workspace)]
    covered, notes = accounts_to_cover(found, workspace)
    plan = plan_init(covered, workspace.root, for_project=project)
    plan.notes += notes
    plan_import(plan)
    if found:
        _tell(f"Found {', '.join(account.title for account in found)}.")
    else:
        plan.failures.append(
            f"No agent was found. Install one ({all_agents()[0].install_hint}) and try again."
        )
    _show(plan)
    if dry_run:
        _tell("Dry run: nothing was changed.")
    elif not (plan.changes or plan.calls):
        apply(plan)  # This writes the receipts again, in case they were lost.
        _tell("Nothing to change.")
    else:
        if not yes:
            _confirm("Make these changes?")
        apply(plan)
        if any(change.before is not None for change in plan.changes):
            _tell(f"Backups are in {backups_folder()}.")
        _tell("Done. Restart any agent that is running; `changeover doctor` checks the result.")
    _raise_failures(plan)


@command(
    flag("--purge", help="Also delete our state: handoffs, notes, readings and backups."),
    _DRY_RUN_OPTION,
    _YES_OPTION,
    example="changeover uninstall --purge",
)
def uninstall(purge: bool, dry_run: bool, yes: bool) -> None:
    """Take out all that `init` put in, and keep your own edits."""
    workspace, problem = open_workspace()
    plan = plan_uninstall(installed_scopes(accounts(workspace), project_root(os.getcwd())))
    if problem:
        plan.notes.append(f"Going on without the config, so state in its `context_dir` stays. {problem}")
    _show(plan)
    if dry_run:
        for path in state_paths(workspace) if purge else ():
            print(printable(f"{path} (deleted)"))
        _tell("Dry run: nothing was changed.")
        return
    if purge and not yes and sys.stdin.isatty():
        _confirm("Also delete every handoff, note and backup?")
    apply(plan)
    if workspace:
        _release_sessions(workspace, plan)
    _tell("Removed from the agents' settings." if plan.changes or plan.calls else "No hooks were installed.")
    if purge:
        purge_state(workspace)
        _tell("Deleted the state. Your config stays.")
    _raise_failures(plan)


def _release_sessions(workspace: Workspace, plan: Plan) -> None:
    from changeover.supervisor.hosted_sessions import HostedSessions

    for agent, host in hosts():
        for home in (home for owner, home in workspace.homes() if owner == agent):
            try:
                HostedSessions(workspace, agent, host, home).release()
            except UserError as error:
                plan.failures.append(f"A session of {agent.title} is still on its fallback model. {error}")


def _show(plan: Plan) -> None:
    console = open_console()
    for change in plan.changes:
        fate = " (new)" if change.before is None else " (deleted)" if change.after is None else ""
        console.out(printable(change.path + fate), style="bold")
        for line in change.diff:
            console.out(printable(f"  {line}"), style=_COLOURS[line[0]])
    for call in plan.calls:
        console.out(printable(f"$ {call}"), style="bold")
    for note in plan.notes:
        _tell(note)


def _confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise UserError("Nothing was changed, as there is no terminal to ask in. Pass --yes to go ahead.")
    if not confirm(question):
        raise UserError("Nothing was changed.")


def _raise_failures(plan: Plan) -> None:
    if plan.failures:
        raise UserError(" ".join(plan.failures))


def _tell(message: str) -> None:
    print("\n".join(rows_for(sys.stderr, printable(message))), file=sys.stderr)
