"""Starting OpenCode."""

import json
import os

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, with_model, without_options
from changeover.agents.engine.fields import object_at, text
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, LocalModel, Output
from changeover.agents.engine.prompts import as_argument, whole_prompt
from changeover.agents.opencode import AGENT, permissions
from changeover.agents.opencode.failures import parse_failure
from changeover.agents.opencode.store import store_of
from changeover.agents.opencode.transcript import find_sessions
from changeover.agents.protocols import Json
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.system.fastjson import parse_object
from changeover.system.worktrees import project_root

_CONTINUE_FLAGS = ("-c", "--continue")


def start(launch: Launch) -> Invocation:
    args = _arguments(launch)
    session_id = _session_id(launch, args)
    stdin, folder = whole_prompt(launch), _folder(launch)
    if launch.headless:
        args = ["run", "--format", "json", *without_options(args, ["--mini"], ["--format"])]
    elif launch.handoff or (stdin and (session_id or "--fork" in args)):
        # Only the minimal interface takes a prompt from a pipe and then still reads the keyboard.
        # The full one also drops the prompt of a resumed session (1.19.5).
        args = [*without_options(args, ["--mini"], ["--port", "--hostname"]), "--mini"]
    elif stdin:
        args, stdin = [*args, f"--prompt={as_argument(launch, stdin)}"], None
    return Invocation(
        argv=[launch.executable, *args],
        env={
            "PWD": folder,
            **_settings(replace(launch, folder=folder)),
        },  # `run` believes PWD over its real folder
        folder=folder,
        stdin=stdin,
        session_id=session_id,
    )


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    output = Output(session_id=text(event.get("sessionID")))
    if event.get("type") == "text":
        return replace(output, answer=text(object_at(event, "part").get("text")))
    error = object_at(event, "error")
    # OpenCode answers an overflow by compacting, and goes on.
    if event.get("type") == "error" and error.get("name") != "ContextOverflowError":
        reading = Reading(source="hook", refusal=parse_failure(error, now).refusal)
        message = text(object_at(error, "data").get("message")) or text(error.get("name"))
        return replace(output, error=message, reading=reading)
    return output


def was_read_only(session: Session) -> bool:
    prompts = (h for h in store_of(session).headers(session, newest_first=True) if h.get("role") == "user")
    return next(prompts, {}).get("agent") == "plan"


def _arguments(launch: Launch) -> list[str]:
    args = list(launch.args)
    if launch.local:
        args = [*without_options(args, valued=["-m", "--model"]), "--model", f"ollama/{launch.local.name}"]
    else:
        args = with_model(args, launch.model.model_id)
    if launch.handoff or launch.resume:
        args = without_options(args, [*_CONTINUE_FLAGS, "--fork"], ["-s", "--session", "--prompt"])
    if launch.resume:
        args += ["--session", launch.resume.id]
    return permissions.arguments(args, launch.permissions)


def _folder(launch: Launch) -> str:
    """Resumed in any folder but its own, a session shows no reply, and `run` never ends (1.19.5)."""
    began_in = launch.resume and text(store_of(launch.resume).details(launch.resume).get("directory"))
    return began_in if began_in and os.path.isdir(began_in) else launch.folder


def _session_id(launch: Launch, args: list[str]) -> str | None:
    """The session that these arguments go on with."""
    if "--fork" in args:
        return None
    if any(flag in args for flag in _CONTINUE_FLAGS):
        return next((s.id for s in find_sessions(AGENT.home(launch.env), project_root(launch.folder))), None)
    return option_value(args, "-s") or option_value(args, "--session")


def _settings(launch: Launch) -> dict[str, str]:
    """Variables that OpenCode lays over the user's config for this launch alone."""
    config = _local_config(launch.local) if launch.local else {}
    if launch.permissions == "read-only":
        config["agent"] = {"plan": {"permission": permissions.for_reading(launch)}}
    if memory := launch.memory and launch.memory():
        config["instructions"] = [launch.support_file("memory.md", memory)]
    rules = permissions.for_editing(launch) if launch.permissions in ("edit", "full") else {}
    wanted = {"OPENCODE_CONFIG_CONTENT": config, "OPENCODE_PERMISSION": rules}
    return {name: _added(name, launch.env.get(name), ours) for name, ours in wanted.items() if ours}


def _local_config(local: LocalModel) -> Json:
    limit = {"context": local.context_tokens, "output": min(8000, local.context_tokens // 4)}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{local.endpoint}/v1"},
        "models": {local.name: {"limit": limit}},
    }
    # Titles come from the small model, which would otherwise be a vendor's.
    return {"provider": {"ollama": provider}, "small_model": f"ollama/{local.name}"}


def _added(variable: str, value: str | None, ours: Json) -> str:
    theirs = parse_object((value or "{}").encode())
    if theirs is None:
        raise UserError(f"{variable} is not plain JSON, so nothing can be added to it. Correct it.")
    return json.dumps(_merged(theirs, ours))


def _merged(theirs: Json, ours: Json) -> Json:
    """Ours come last, because OpenCode's last matching rule wins. A bare action is a rule for `*`."""
    merged = dict(theirs)
    for key, value in ours.items():
        before = merged.pop(key, None)
        if isinstance(value, dict):
            merged[key] = _merged({"*": before} if isinstance(before, str) else object_at(before), value)
        else:
            merged[key] = before + value if isinstance(before, list) and isinstance(value, list) else value
    return merged


LAUNCHER = Launcher(start=start, parse_output=parse_output, was_read_only=was_read_only)
