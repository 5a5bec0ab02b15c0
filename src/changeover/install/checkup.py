"""Everything that `doctor` checks. A broken config does not stop the checks that need none."""

import glob
import os
import re
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from changeover.agents.ollama import ready_model
from changeover.agents.registry import Agent, agent_named, all_agents
from changeover.config.load import ignored_in_project
from changeover.core.errors import UserError
from changeover.core.models import Model
from changeover.install.check_hooks import check_place
from changeover.install.draft import Draft
from changeover.install.findings import Finding
from changeover.install.places import Place, accounts, executable_of
from changeover.install.plan import has_our_entries
from changeover.install.purge import state_paths
from changeover.notify.send import problems as notification_problems
from changeover.project.chain import find_executable
from changeover.project.guardrails import answers, foreseen_problems
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.faults import describe, faults_since
from changeover.state.settings import are_hooks_disabled
from changeover.system.programs import startable

_RECENT_SECONDS = 24 * 3600
_MAX_FAULTS_SHOWN = 5
_VERSION_TIMEOUT_SECONDS = 20


def check_everything(workspace: Workspace | None, root: str) -> Iterator[Finding]:
    """`workspace` is None if the config cannot be read."""
    if workspace:
        yield from _check_models(workspace)
    yield from _check_state(workspace)
    installed = {agent.name: path for agent in all_agents() if (path := executable_of(agent, workspace))}
    for name, executable in installed.items():
        yield _check_version(agent_named(name), executable)
    if not installed and not (workspace and any(map(find_executable, workspace.models))):
        yield Finding("warn", "No agent is on PATH.", f"Install one: {all_agents()[0].install_hint}")
    for account in accounts(workspace):
        places = [place for place in account.with_project(root) if has_our_entries(place)]
        for place in places:
            yield from check_place(place, root)
        if not places and account.agent_name in installed and account.edits():
            yield _check_untouched(account)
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
    for model in workspace.models:
        if model.enabled and not find_executable(model):
            hint = "" if model.command else f" ({agent_named(model.agent).install_hint})"
            fix = f"Install it{hint}, or set `enabled: false` for it in {path}."
            yield Finding("FAIL", f"The CLI of model `{model.name}` is not on PATH.", fix)
        if model.enabled and model.is_local:
            yield _check_local(model, workspace.config.handoff_extraction.budget_tokens)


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
                env=Place(agent.name, scratch).environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_VERSION_TIMEOUT_SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        return Finding("FAIL", f"`{executable} --version` fails.", f"Install it again: {agent.install_hint}")
    version = _version_in((output.stdout or output.stderr).decode(errors="replace"))
    tested = _version_in(agent.tested_version or "")
    text = f"{agent.title} {'.'.join(map(str, version)) or 'of unknown version'}"
    if not tested:
        return Finding("note", f"{text}: Changeover has not been tested against this program")
    if version < tested:
        text += f" is older than {agent.tested_version}, the version tested."
        return Finding("warn", text, f"Update it: {agent.install_hint}")
    return Finding("ok", text if version == tested else f"{text} (tested with {agent.tested_version})")


def _version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _check_untouched(account: Place) -> Finding:
    try:
        Draft().set(account, wanted=True)
    except UserError as error:
        return Finding("FAIL", str(error))
    return Finding(
        "note", f"{account.title}: no hooks. `run` needs none; `changeover init` adds them for good."
    )


def _check_faults() -> Iterator[Finding]:
    latest = {
        (fault.where, fault.message): fault for fault in reversed(faults_since(time.time() - _RECENT_SECONDS))
    }
    fix = f"If it comes back and the cause is not yours, report it with {layout.fault_log_file()}."
    for fault in sorted(latest.values(), key=lambda fault: -fault.at)[:_MAX_FAULTS_SHOWN]:
        moment = time.strftime("%a %H:%M", time.localtime(fault.at))
        yield Finding("warn", f"Fault in `{fault.where}`, {moment}: {fault.message}", fix, fault.traceback)
