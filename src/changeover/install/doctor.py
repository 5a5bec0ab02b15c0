"""The checks behind `doctor`. A broken config does not stop those that need none."""

import glob
import json
import os
import shlex
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Literal, cast

from msgspec import Struct

from changeover.agents.engine.commands import (
    hook_command,
    is_own_command,
    status_line_command,
    through_shell,
    wrapped_status_line,
)
from changeover.agents.engine.installation import Hooks, Job, StatusLine, Trust
from changeover.agents.engine.readiness import version_in
from changeover.agents.ollama import ready_model
from changeover.agents.protocols import HookInstallation
from changeover.agents.registry import Agent, agent_named, all_agents
from changeover.config.load import ignored_in_project
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.fastpath.entry import are_hooks_disabled
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import parse_object
from changeover.handoff.setup.carrying import foreseen
from changeover.install.edits import PendingEdits, holds, status_command
from changeover.install.plan import has_our_entries
from changeover.install.purge import state_paths
from changeover.install.scopes import Scope, accounts, calls_for, executable_of
from changeover.notify.send import problems as notification_problems
from changeover.project.chain import find_executable
from changeover.project.enforcement import answers, foreseen_problems
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.faults import describe, faults_since
from changeover.system.programs import startable

_RECENT_SECONDS = 24 * 3600
_MAX_FAULTS_SHOWN = 5
_TIMEOUT_SECONDS = 20

# A project's settings can arrive with a cloned repository, so nothing that they name is run.
_NOT_RUN = "it is not this installation's command"


class Finding(Struct, frozen=True):
    """One line of the report."""

    level: Literal["ok", "note", "warn", "FAIL"]
    text: str
    fix: str | None = None
    """Every failure has one, unless its text already ends in the next step."""
    details: str | None = None


def check_everything(workspace: Workspace | None, root: str) -> Iterator[Finding]:
    """Run every check. `workspace` is None if the config cannot be read."""
    if workspace:
        yield from _check_models(workspace)
    yield from _check_state(workspace)
    installed = {agent.name: path for agent in all_agents() if (path := executable_of(agent, workspace))}
    for name, executable in installed.items():
        yield _check_version(agent_named(name), executable)
    if not installed and not (workspace and any(map(find_executable, workspace.models))):
        yield Finding("warn", "No agent is on PATH.", f"Install one: {all_agents()[0].install_hint}")
    untouched = []
    for account in accounts(workspace):
        scopes = [scope for scope in account.with_project(root) if has_our_entries(scope)]
        for scope in scopes:
            yield from _check_scope(scope, root)
        is_wanted = account.agent_name in installed and (not workspace or account.is_in_chain(workspace))
        if not scopes and is_wanted and account.edits():
            untouched.append(account)
    yield from _check_untouched(untouched)
    if are_hooks_disabled():
        yield Finding("warn", "CHANGEOVER_DISABLE is set, which silences every hook.", "Unset it.")
    yield from _check_faults()


def _check_models(workspace: Workspace) -> Iterator[Finding]:
    path = layout.config_file()
    yield Finding("ok", f"Config: {path}" if os.path.exists(path) else "Config: none, so the defaults apply")
    if ignored := ignored_in_project(workspace.root):
        yield Finding("warn", f"Config: {ignored}")
    for problem in notification_problems(workspace.config):
        yield Finding("warn", f"Notifications: {problem}")
    usable = [model for model in workspace.models if model.enabled and find_executable(model)]
    for name, problem in foreseen_problems(workspace, usable, {}).items():
        if not answers(workspace).get(name):
            fix = f"It will be passed over, unless you set `guardrails: ignore` on it in {path}."
            yield Finding("warn", f"Guardrails: {problem}.", fix)
    yield from _check_setup(workspace, usable if workspace.models else workspace.catalog.installed())
    for model in workspace.models:
        if model.enabled and not find_executable(model):
            hint = "" if model.command else f" ({agent_named(model.agent).install_hint})"
            fix = f"Install it{hint}, or set `enabled: false` for it in {path}."
            yield Finding("FAIL", f"The CLI of model `{model.name}` is not on PATH.", fix)
        if model.enabled and model.is_local:
            yield _check_local(model, workspace.config.handoff_extraction.budget_tokens)


def _check_setup(workspace: Workspace, chain: list[Model]) -> Iterator[Finding]:
    """Say what each later model is given of the first one's set-up, and what stays behind."""
    for model, setup in foreseen(workspace, chain):
        kinds = {
            "instructions": [each.source for each in setup.instructions],
            "skills and commands": [skill.name for skill in setup.skills],
            "MCP servers": [server.name for server in setup.servers],
            "folders": setup.folders,
        }
        lines = "\n".join(f"{kind}: {', '.join(names)}" for kind, names in kinds.items() if names)
        move = f"Set-up, from `{chain[0].name}` to `{model.name}`"
        if lines:
            yield Finding("ok", f"{move}: this follows", details=lines)
        if setup.left:
            yield Finding("note", f"{move}: this stays behind", details="\n".join(map(str, setup.left)))


def _check_local(model: Model, handoff_tokens: int) -> Finding:
    try:
        local = ready_model(model, handoff_tokens)
    except UserError as error:
        return Finding("FAIL", f"Model `{model.name}`: {error}")
    return Finding("ok", f"Ollama: {local.name} has tools and a context of {local.context_tokens} tokens")


def _check_state(workspace: Workspace | None) -> Iterator[Finding]:
    context_dir = workspace.config.paths.context_dir if workspace else None
    state = existing = layout.state_folder(context_dir)
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        yield Finding("FAIL", f"State: {state} cannot be written. {describe(error)}")
        return
    if existing == state and sys.platform != "win32" and stat.S_IMODE(os.stat(state).st_mode) & 0o077:
        # A folder that the user chose may be shared on purpose, and what we keep in it is private anyway.
        is_chosen = context_dir or os.environ.get("CHANGEOVER_STATE_HOME")
        text = f"State: other users can look into {state}."
        yield Finding("warn" if is_chosen else "FAIL", text, f"Run `chmod 700 {state}`.")
    else:
        yield Finding("ok", f"State: {state}")
    for path in state_paths(workspace):
        inside = glob.glob(os.path.join(glob.escape(path), "**", "*.damaged"), recursive=True)
        for damaged in [path] if path.endswith(".damaged") else inside:
            yield Finding("warn", f"{damaged} could not be read and was set aside.", "Delete it.")


def _check_version(agent: Agent, executable: str) -> Finding:
    try:
        # Even `--version` can write into the agent's folder (Codex 0.177.4).
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            output = subprocess.run(
                startable([executable, "--version"]),
                env=Scope(agent.name, scratch).environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_TIMEOUT_SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        return Finding("FAIL", f"`{executable} --version` fails.", f"Install it again: {agent.install_hint}")
    version = version_in((output.stdout or output.stderr).decode(errors="replace"))
    tested = version_in(agent.tested_version or "")
    text = f"{agent.title} {'.'.join(map(str, version)) or 'of unknown version'}"
    if not tested:
        return Finding("note", f"{text}: Changeover has not been tested against this program")
    if version < tested:
        text += f" is older than {agent.tested_version}, the version tested."
        return Finding("warn", text, f"Update it: {agent.install_hint}")
    return Finding("ok", text if version == tested else f"{text} (tested with {agent.tested_version})")


def _check_untouched(untouched: list[Scope]) -> Iterator[Finding]:
    """Check that `init` could edit the accounts that have no hooks yet."""
    titles = []
    for account in untouched:
        try:
            PendingEdits().set(account, wanted=True)
        except UserError as error:
            yield Finding("FAIL", str(error))
        else:
            titles.append(account.title)
    if titles:
        advice = "`run` needs none, nor does the alias; `changeover init` adds them for good."
        yield Finding("note", f"{', '.join(titles)}: no hooks. {advice}")


def _check_faults() -> Iterator[Finding]:
    latest = {
        (fault.where, fault.message): fault for fault in reversed(faults_since(time.time() - _RECENT_SECONDS))
    }
    fix = f"If it comes back and the cause is not yours, report it with {layout.fault_log_file()}."
    for fault in sorted(latest.values(), key=lambda fault: -fault.at)[:_MAX_FAULTS_SHOWN]:
        moment = time.strftime("%a %H:%M", time.localtime(fault.at))
        yield Finding("warn", f"Fault in `{fault.where}`, {moment}: {fault.message}", fix, fault.traceback)


def _check_scope(scope: Scope, folder: str) -> Iterator[Finding]:
    """Check what `init` installed in one scope, by running each hook and the status line."""
    fix = f"Run `changeover init{' --project' if scope.project else ''}`."
    pending = PendingEdits()
    try:
        for edit in scope.edits():
            match edit:
                case Hooks():
                    yield from _check_hooks(pending, edit, scope, folder, fix)
                case Trust():
                    yield from _check_trust(pending, edit, scope, fix)
                case StatusLine():
                    yield from _check_status_line(pending, edit, scope, folder, fix)
                case Job() if calls_for(scope, edit, wanted=True):
                    yield Finding("FAIL", f"{scope.title}: {edit.title} is missing or out of date.", fix)
        pending.set(scope, wanted=True)
    except UserError as error:
        yield Finding("FAIL", str(error))
        return
    if stale := pending.changed_paths():
        yield Finding("warn", f"{scope.title}: not as this installation writes it: {', '.join(stale)}", fix)


def _check_hooks(
    pending: PendingEdits, hooks: Hooks, scope: Scope, folder: str, fix: str
) -> Iterator[Finding]:
    ours = pending.own_handlers(hooks)
    if missing := [event for event in hooks.table if all(handler.event != event for handler in ours)]:
        yield Finding("FAIL", f"{scope.title}: no hook for {', '.join(missing)} in {hooks.file.path}.", fix)
    for setting in hooks.disabled_by:
        if pending.document(setting.file).get(setting.keys) == setting.value:
            key = ".".join(map(str, setting.keys))
            text = f"{scope.title}: `{key}` in {setting.file.path} turns all hooks off."
            yield Finding("FAIL", text, "Remove that key.")
    failures: dict[str, list[str]] = {}
    for handler in ours:
        command = handler.fields["command"]
        if scope.project and command != hook_command(scope.agent_name):
            failure: str | None = _NOT_RUN
        else:
            failure = _missing_program(command) or _trial_failure(command, scope, handler.event, folder)
        if failure:
            failures.setdefault(failure, []).append(handler.event)
    for failure, events in failures.items():
        yield Finding("FAIL", f"{scope.title}: the hook for {', '.join(events)} fails: {failure}", fix)
    if ours and not failures:
        yield Finding("ok", f"{scope.title}: ran {len(ours)} hooks from {hooks.file.path}")


def _check_trust(pending: PendingEdits, trust: Trust, scope: Scope, fix: str) -> Iterator[Finding]:
    document = pending.document(trust.file)
    records = [(h, document.get((*trust.keys, h.key_in(trust)))) for h in pending.own_handlers(trust.hooks)]
    if events := [h.event for h, found in records if not holds(found, trust.record_for(h.event, h.fields))]:
        yield Finding("FAIL", f"{scope.title}: the hook for {', '.join(events)} is not trusted.", fix)
    if events := [h.event for h, found in records if holds(found, trust.switched_off)]:
        text = f"{scope.title}: the hook for {', '.join(events)} is disabled."
        yield Finding("FAIL", text, f"Turn it on again in {trust.file.path}.")


def _check_status_line(
    pending: PendingEdits, line: StatusLine, scope: Scope, folder: str, fix: str
) -> Iterator[Finding]:
    command = status_command(pending.document(line.file), line)
    if not command or not is_own_command(command):
        yield Finding("warn", f"{scope.title}: the status line is not ours, so it records no readings.", fix)
        return
    if not scope.project:
        failure = _missing_program(command) or _trial_failure(command, scope, None, folder)
    elif command == status_line_command(scope.agent_name, wrapped_status_line(command)):
        failure = _trial_failure(status_line_command(scope.agent_name), scope, None, folder)
    else:
        failure = _NOT_RUN
    if failure:
        yield Finding("FAIL", f"{scope.title}: the status line fails: {failure}", fix)
    else:
        yield Finding("ok", f"{scope.title}: ran the status line")


def _missing_program(command: str) -> str | None:
    program = shlex.split(command)[0]
    return f"{program} no longer exists" if os.path.isabs(program) and not os.path.exists(program) else None


def _trial_failure(command: str, scope: Scope, event: str | None, folder: str) -> str | None:
    """Run a hook as its agent would, and return why it fails or None. With no `event`, run the status line.

    It gets a scratch state folder, so that it records nothing.
    """
    assert scope.agent.installation
    with tempfile.TemporaryDirectory(prefix="changeover-doctor-", ignore_cleanup_errors=True) as scratch:
        try:
            result = subprocess.run(
                through_shell(command, scope.agent.shell_variable),
                input=json.dumps(
                    cast(HookInstallation, scope.agent.installation).sample_payload(event, scratch)
                ),
                cwd=folder,
                env=_environment(scope, scratch),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"it had not ended after {_TIMEOUT_SECONDS} s"
        # A hook exits 0 whatever happens, so its faults show only in the log.
        log = os.path.join(scratch, os.path.basename(layout.fault_log_file()))
        if fault := next(last_records(log), None):
            return str(fault["message"])
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2]
        return f"exit status {result.returncode}: {last_line}"
    if event is None:
        return None if result.stdout.strip() else "it printed nothing"
    is_answer = not result.stdout.strip() or parse_object(result.stdout.encode()) is not None
    return None if is_answer else "it printed something that is not JSON"


def _environment(scope: Scope, scratch: str) -> dict[str, str]:
    """Build a trial's environment, without our variables that would silence the hook or tie it to a run."""
    kept = {
        name: value
        for name, value in scope.environment().items()
        if not name.startswith("CHANGEOVER_") or name == "CHANGEOVER_CONFIG_HOME"
    }
    return kept | {"CHANGEOVER_STATE_HOME": scratch, "XDG_CACHE_HOME": scratch}
