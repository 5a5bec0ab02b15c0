"""Starting OpenCode."""

import json
import os

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, without_value
from changeover.agents.engine.formats import step_of
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Delivery, Invocation, Launch, LocalModel, Output
from changeover.agents.engine.prompts import whole_prompt, with_images_named
from changeover.agents.opencode import AGENT, permissions
from changeover.agents.opencode.command_line import COMMAND_LINE
from changeover.agents.opencode.failures import parse_failure
from changeover.agents.opencode.guardrails import plugin
from changeover.agents.opencode.store import store_of
from changeover.agents.opencode.transcript import find_sessions
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.values import object_at, parse_object, text
from changeover.system.stored import Json
from changeover.system.worktrees import project_root


def start(launch: Launch) -> Invocation:
    if not launch.headless:  # Its interface has no option that attaches a file.
        launch = with_images_named(launch)
    args, delivery = _arguments(launch), None
    session_id, folder = _session_id(launch, args), _folder(launch)
    goes_on = session_id or "--fork" in args
    if not launch.headless and (launch.handoff or (launch.held_prompt and goes_on)):
        # Only the minimal interface takes a prompt from a pipe and then still reads the keyboard.
        # The full one also drops the prompt of a resumed session (1.19.5).
        args = [*COMMAND_LINE.without(args, "--mini --port --hostname"), "--mini"]
        delivery = Delivery(stdin=whole_prompt(launch))
    # `opencode run` believes PWD over its real folder.
    env = {"PWD": folder, **_settings(replace(launch, folder=folder))}
    return replace(
        COMMAND_LINE.invocation(launch, args, delivery), env=env, folder=folder, session_id=session_id
    )


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    output = Output(session_id=text(event.get("sessionID")))
    if event.get("type") == "text":
        return replace(output, answer=text(object_at(event, "part").get("text")))
    if event.get("type") == "tool_use":
        part = object_at(event, "part")
        return replace(output, step=step_of(part.get("tool"), object_at(part, "state", "input")))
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
    """The edited arguments. OpenCode's read-only mode is an agent of its own, called `plan`."""
    args = launch.args
    if launch.local:
        args = [*COMMAND_LINE.without(args, COMMAND_LINE.model), "--model", f"ollama/{launch.local.name}"]
    if launch.permissions == "read-only":
        args = COMMAND_LINE.without(args, "--agent")
    elif launch.permissions:
        args = without_value(args, "--agent", "plan")
    return COMMAND_LINE.arguments(replace(launch, args=args))


def _folder(launch: Launch) -> str:
    """The folder to start in. Resumed outside its own, a session shows no reply and hangs (1.19.5)."""
    began_in = launch.resume and text(store_of(launch.resume).details(launch.resume).get("directory"))
    return began_in if began_in and os.path.isdir(began_in) else launch.folder


def _session_id(launch: Launch, args: list[str]) -> str | None:
    """The session that these arguments go on with."""
    if "--fork" in args:
        return None
    if any(flag in args for flag in COMMAND_LINE.continue_latest.split()):
        return next((s.id for s in find_sessions(AGENT.home(launch.env), project_root(launch.folder))), None)
    return option_value(args, "-s") or option_value(args, "--session")


def _settings(launch: Launch) -> dict[str, str]:
    """Variables that OpenCode lays over the user's config for this launch alone."""
    config = _local_config(launch.local) if launch.local else {}
    if launch.permissions == "read-only":
        config["agent"] = {"plan": {"permission": permissions.for_reading(launch)}}
    if memory := launch.memory and launch.memory():
        config["instructions"] = [launch.support_file("memory.md", memory)]
    if launch.guardrails:
        config["plugin"] = [plugin(launch)]
    rules = permissions.for_editing(launch) if launch.permissions in ("edit", "full") else {}
    wanted = {"OPENCODE_CONFIG_CONTENT": config, "OPENCODE_PERMISSION": rules}
    return {name: added_to(name, launch.env.get(name), ours) for name, ours in wanted.items() if ours}


def _local_config(local: LocalModel) -> Json:
    limit = {"context": local.context_tokens, "output": min(8000, local.context_tokens // 4)}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{local.endpoint}/v1"},
        "models": {local.name: {"limit": limit}},
    }
    # Titles come from the small model, which would otherwise be a vendor's.
    return {"provider": {"ollama": provider}, "small_model": f"ollama/{local.name}"}


def added_to(variable: str, value: str | None, ours: Json) -> str:
    """Lay `ours` over the JSON that a variable holds."""
    theirs = parse_object((value or "{}").encode())
    if theirs is None:
        raise UserError(f"{variable} is not plain JSON, so nothing can be added to it. Correct it.")
    return json.dumps(_merged(theirs, ours))


def _merged(theirs: Json, ours: Json) -> Json:
    """Merge with our keys last, because the last matching rule wins. A bare action is a rule for `*`."""
    merged = dict(theirs)
    for key, value in ours.items():
        before = merged.pop(key, None)
        if isinstance(value, dict):
            merged[key] = _merged({"*": before} if isinstance(before, str) else object_at(before), value)
        else:
            merged[key] = before + value if isinstance(before, list) and isinstance(value, list) else value
    return merged


LAUNCHER = Launcher(
    command_line=COMMAND_LINE, start=start, parse_output=parse_output, was_read_only=was_read_only
)
