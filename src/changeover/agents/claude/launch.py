"""Starting Claude Code, and reading what it prints."""

import json
import os

import psutil
from msgspec.structs import replace

from changeover.agents.claude import AGENT
from changeover.agents.claude.autoresume import has_our_pids
from changeover.agents.claude.command_line import COMMAND_LINE
from changeover.agents.claude.delivery import deliver
from changeover.agents.claude.failures import parse_failure
from changeover.agents.claude.guardrails import with_guardrails
from changeover.agents.claude.installation import hook_table
from changeover.agents.claude.layers import Layer, given_layer, layers_of, runs_hooks
from changeover.agents.claude.rules import with_absolute_rules
from changeover.agents.claude.usage import ask_usage, reading_in_event
from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.commands import hook_command, status_line_command
from changeover.agents.engine.enforcing import Seat
from changeover.agents.engine.formats import step_in_message
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, LocalModel, Output
from changeover.agents.engine.open_sessions import SessionFollower
from changeover.core.errors import WrongCallError
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, parse_object, text
from changeover.system.files import read_bytes
from changeover.system.stored import Json


def start(launch: Launch) -> Invocation:
    args = COMMAND_LINE.arguments(launch)
    given = _given_settings(option_value(args, "--settings"), launch.folder)
    layers = layers_of(AGENT.home(launch.env), COMMAND_LINE.without(args, "--settings"), launch.folder)
    users = {key: value for layer in layers if not layer.is_managed for key, value in layer.settings.items()}
    users |= given
    has_hooks = runs_hooks([*layers, Layer(given, launch.folder)], args, launch.env)
    if launch.resume_kind == "borrowed" and args == COMMAND_LINE.without(
        args, COMMAND_LINE.permission_options
    ):
        args += _own_mode(launch, [*layers, Layer(given, launch.folder)])
    if launch.guardrails:
        given, args = with_guardrails(given, args, launch, layers)
    env = _pointed_at(launch.local) if launch.local else {}
    if env:  # `env` in the user's settings would outrank the process's
        given |= {"env": object_at(given, "env") | env}
    # The agent view and /background move a session into a shared daemon, where it could not be
    # followed or ended (2.1.358). The setting, unlike its variable, is not inherited by the agent's tools.
    given |= {"disableAgentView": True}
    # Only the last --settings counts, so the user's are merged into ours.
    settings = launch.support_file("claude-settings.json", json.dumps(_with_ours(given, users)))
    args = [*COMMAND_LINE.without(args, "--settings"), "--settings", settings]
    started = COMMAND_LINE.invocation(launch, args, deliver(launch, has_hooks))
    poll = SessionFollower(launch, _open_session).poll
    return replace(started, env=env, hooks="launched" if has_hooks else None, poll=poll)


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    session_id = text(event.get("session_id"))
    if event.get("type") == "rate_limit_event":
        return Output(
            session_id=session_id, reading=reading_in_event(object_at(event, "rate_limit_info"), now)
        )
    if event.get("type") != "result":
        return Output(session_id=session_id, step=step_in_message(event))
    result = text(event.get("result"))
    if not event.get("is_error"):  # `subtype` says "success" even at a limit
        return Output(session_id=session_id, answer=result)
    record = {"apiError": event.get("api_error"), "message": {"content": result}}
    reading = Reading(source="hook", refusal=parse_failure(record, now).refusal)
    error = result or " ".join(map(str, event.get("errors") or ())) or text(event.get("subtype"))
    return Output(session_id=session_id, error=error, reading=reading)


def was_read_only(session: Session) -> bool:
    return _last_mode(session) == "plan"


def _is_set_to_plan(seat: Seat) -> bool:
    if COMMAND_LINE.has(seat.args, COMMAND_LINE.permission_options):
        return option_value(seat.args, "--permission-mode") == "plan"
    return _default_mode(layers_of(AGENT.home(seat.env), seat.args, seat.folder)) == "plan"


def _default_mode(layers: list[Layer]) -> str | None:
    ranked = sorted(layers, key=lambda layer: layer.is_managed)
    modes = (text(object_at(layer.settings, "permissions").get("defaultMode")) for layer in ranked)
    return [None, *filter(None, modes)][-1]


def _own_mode(launch: Launch, layers: list[Layer]) -> list[str]:
    """Arguments for the mode that a new session would have. A resumed one keeps its last (2.1.358)."""
    mode = _default_mode(layers)
    if mode is None and launch.resume and _last_mode(launch.resume) in (None, "default", "auto"):
        return []  # Which of these two is the default depends on the release and the account.
    # A repository's settings cannot choose these modes, so we must not pass them on as the user's choice.
    users = layers_of(AGENT.home(launch.env), ["--setting-sources=user"], launch.folder)
    is_doubtful = mode in ("auto", "bypassPermissions") and mode != _default_mode(users)
    return ["--permission-mode", mode if mode and not is_doubtful else "default"]


def _last_mode(session: Session) -> str | None:
    modes = (record.get("permissionMode") for record in last_records(session.path, b'"permissionMode"'))
    return next(filter(None, modes), None)


def _open_session(launch: Launch, process: psutil.Process) -> str | None:
    """Read the process's entry in the registry of live sessions, which follows `/clear` (2.1.358)."""
    path = os.path.join(AGENT.home(launch.env), "sessions", f"{process.pid}.json")
    # An entry outlives a kill, so one that is older than the process was another program's.
    if not os.path.isfile(path) or os.path.getmtime(path) < process.create_time() - 1:
        return None
    entry = parse_object(read_bytes(path) or b"") or {}
    return text(entry.get("sessionId")) if has_our_pids(entry) else None


def _pointed_at(local: LocalModel) -> dict[str, str]:
    families = (f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("OPUS", "SONNET", "HAIKU"))
    clouds = (f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"))
    return {
        "ANTHROPIC_BASE_URL": local.endpoint,
        "ANTHROPIC_AUTH_TOKEN": "ollama",
        # It takes a model that it does not know to hold a million tokens (2.1.358).
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(local.context_tokens),
        **dict.fromkeys([*families, "CLAUDE_CODE_SUBAGENT_MODEL"], local.name),
        **dict.fromkeys([*clouds, "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"], ""),
    }


def _with_ours(given: Json, users: Json) -> Json:
    hooks = dict(object_at(given, "hooks"))
    for event, groups in hook_table(hook_command(AGENT.name, per_launch=True)).items():
        hooks[event] = [*hooks.get(event, []), *groups]
    theirs = object_at(users, "statusLine")
    command = status_line_command(AGENT.name, text(theirs.get("command")))
    return given | {"hooks": hooks, "statusLine": theirs | {"type": "command", "command": command}}


def _given_settings(value: str | None, folder: str) -> Json:
    if value is None:
        return {}
    layer = given_layer(value, folder, reads_pipes=True)
    if layer is None:
        raise WrongCallError("Claude Code's --settings is neither JSON nor a JSON file. Check that argument.")
    return with_absolute_rules(layer)


LAUNCHER = Launcher(
    command_line=COMMAND_LINE,
    start=start,
    attaches_images=True,
    parse_output=parse_output,
    was_read_only=was_read_only,
    is_set_to_read_only=_is_set_to_plan,
    ask_usage=ask_usage,
)
