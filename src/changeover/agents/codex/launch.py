"""Starting Codex, and asking it for its usage."""

import json
import os
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from changeover.agents.codex import AGENT
from changeover.agents.codex.delivery import deliver
from changeover.agents.codex.following import session_of
from changeover.agents.codex.hooks import hook_table, trust_entry
from changeover.agents.codex.live import MAIN_BUCKET, parse_windows
from changeover.agents.codex.refusals import parse_refusal
from changeover.agents.fields import object_at, text
from changeover.agents.launching import Invocation, Launch, LocalModel, Output
from changeover.agents.shared.arguments import option_values, with_model, without_options
from changeover.agents.shared.commands import hook_command
from changeover.agents.shared.dialogue import first_answer
from changeover.agents.shared.following import SessionFollower
from changeover.models import Model
from changeover.readings.limits import Reading
from changeover.storage.fastjson import parse_object
from changeover.storage.files import read_text
from changeover.storage.jsonl import last_records
from changeover.storage.project import project_root
from changeover.tasks import Session

_BYPASS = "--dangerously-bypass-approvals-and-sandbox"
_SANDBOXES = {"read-only": ["-s", "read-only"], "edit": ["-s", "workspace-write"], "full": [_BYPASS]}
_HOOK_FEATURES = frozenset({"hooks", "codex_hooks"})
# The name under which Codex files what -c gives it.
_SESSION_FLAGS_FILE = r"C:\<session-flags>\config.toml" if os.name == "nt" else "/<session-flags>/config.toml"


def invocation(launch: Launch) -> Invocation:
    has_hooks = _hooks_are_on(launch)
    delivery = deliver(launch, has_hooks)
    options = [*(_hook_options() if has_hooks else []), *_arguments(launch), *delivery.args]
    session_id = launch.resume.id if launch.resume else None
    resume = ["resume", session_id] if session_id else []
    if launch.headless:
        # Options go before `resume`, which rejects -s after it.
        argv = [launch.executable, "exec", "--json", "--skip-git-repo-check", *options, *resume, "-"]
    else:
        # With the daemon, ending the interface would leave the agent at work.
        argv = [launch.executable, *resume, "--no-daemon", *options]
    started = Invocation(argv=argv, hooks="launched" if has_hooks else None, session_id=session_id)
    return delivery.added_to(started.replace(poll=SessionFollower(launch, session_of).poll))


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    item = object_at(event, "item")
    if event.get("type") == "item.completed" and item.get("type") == "agent_message":
        return Output(answer=text(item.get("text")))
    if event.get("type") == "turn.failed":  # `error` events also come with retries
        error = object_at(event, "error")
        reading = Reading(source="hook", refusal=parse_refusal(error, now))
        return Output(error=text(error.get("message")), reading=reading)
    return Output(session_id=text(event.get("thread_id")))


def was_read_only(session: Session) -> bool:
    records = last_records(session.path, b'"turn_context"')
    context = object_at(next((r for r in records if r.get("type") == "turn_context"), {}), "payload")
    sandbox = object_at(context, "sandbox_policy")
    is_planning = object_at(context, "collaboration_mode").get("mode") == "plan"
    return is_planning or sandbox.get("type", sandbox.get("mode")) == "read-only"


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    questions: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "changeover", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "account/rateLimits/read"},
    ]
    answer = first_answer([executable, "app-server"], env, questions, lambda reply: reply.get("id") == 2)
    result = object_at(answer, "result")
    limits = object_at(result, "rateLimitsByLimitId", MAIN_BUCKET) or object_at(result, "rateLimits")
    windows = parse_windows(limits, time.time()) if limits.get("limitId") in (None, MAIN_BUCKET) else []
    if result.get("ordinaryUsageAllowed") is False and all(window.used_percent < 100 for window in windows):
        return None  # a limit that no window shows, so a low figure must not end a refusal
    return Reading(source="cli", windows=windows) if windows else None


def _arguments(launch: Launch) -> list[str]:
    args = without_options(launch.args, ["--no-daemon", "--json", "--skip-git-repo-check"])
    if launch.local:
        args = [*_pointed_at(launch.local), *without_options(args, ["--oss"], ["-m", "--model"])]
    else:
        args = with_model(args, launch.model.model_id)
    if launch.handoff:
        args = without_options(args, ["--last", "--worktree"], ["resume", "fork", "-i", "--image"])
    if launch.headless:  # `exec` rejects these
        args = without_options(args, ["--no-alt-screen", "--search"], ["-a", "--ask-for-approval"])
    if launch.permissions:
        approvals = ["-a", "--ask-for-approval"] if launch.permissions == "full" else []
        args = without_options(args, [_BYPASS, "--yolo", "--approve-for-me"], ["-s", "--sandbox", *approvals])
        sandbox = _SANDBOXES[launch.permissions]
        # The user's own arguments may hold a `resume`, after which `exec` rejects -s.
        args = [*sandbox, *args] if launch.headless else [*args, *sandbox]
    return args


def _pointed_at(local: LocalModel) -> list[str]:
    """As a provider of our own, because `--oss` downloads a model that it does not find (0.177.4)."""
    provider = {"name": "Ollama", "base_url": f"{local.endpoint}/v1", "wire_api": "responses"}
    settings = {
        "model_providers.changeover-local": provider,
        "model_provider": "changeover-local",
        "model_context_window": local.context_tokens,
    }
    options = (word for key, value in settings.items() for word in ("-c", f"{key}={_inline_toml(value)}"))
    return [*options, "--model", local.name]


def _hook_options() -> list[str]:
    """Our hooks, each trusted by its own hash. The bypass flag would trust a repository's too."""
    options, trusted = [], {}
    for event, groups in hook_table(hook_command(AGENT.name, per_launch=True)).items():
        key, digest = trust_entry(_SESSION_FLAGS_FILE, event, 0, groups[0]["hooks"][0])
        trusted[key] = {"trusted_hash": digest}
        options += ["-c", f"hooks.{event}={_inline_toml(groups)}"]
    return [*options, "-c", f"hooks.state={_inline_toml(trusted)}"]


def _inline_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_inline_toml(k)}={_inline_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_inline_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _hooks_are_on(launch: Launch) -> bool:
    """In doubt they are off: a handoff that waits for a hook which never runs is lost without a word."""
    overrides = [_toml(value) for value in option_values(launch.args, "-c", "--config")]
    if any("hooks" in override for override in overrides):
        return False  # it would replace ours, or their trust
    layers = [*(_toml(read_text(path) or "") for path in _config_files(launch)), *overrides]
    is_off = any(
        object_at(layer, "features").get(name) is False for layer in layers for name in _HOOK_FEATURES
    )
    return not is_off and _HOOK_FEATURES.isdisjoint(option_values(launch.args, "--disable"))


def _config_files(launch: Launch) -> list[str]:
    profiles = option_values(launch.args, "-p", "--profile")
    names = ["config.toml", *(f"{name}.config.toml" for name in profiles)]
    here, root = Path(launch.folder).resolve(), project_root(launch.folder)
    folders = [folder for folder in (here, *here.parents) if folder.is_relative_to(root)]
    own = [os.path.join(AGENT.home(launch.env), name) for name in names]
    return [*own, *(os.path.join(folder, ".codex", "config.toml") for folder in folders)]


def _toml(document: str) -> dict[str, Any]:
    try:
        return tomllib.loads(document.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}  # Codex reports a broken file, and takes such an override as a string
