"""Starting Gemini CLI.

No hooks come with a launch. The only place for them is a system settings file, which 0.72.0 skips unless
root owns it and every folder above it.
"""

import os

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value
from changeover.agents.engine.formats import step_of
from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.gemini import configuration, log, telemetry
from changeover.agents.gemini.command_line import COMMAND_LINE
from changeover.agents.gemini.delivery import deliver
from changeover.agents.gemini.failures import parse_failure
from changeover.agents.gemini.guardrails import policy_arguments
from changeover.agents.gemini.live import BRIEFED_VARIABLE, RESUMING_VARIABLE
from changeover.agents.gemini.tools import PLAN_APPROVED
from changeover.core.limits import Reading
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import last_records
from changeover.fastpath.values import object_at, objects_in, parse_object, text

_UNWATCHED = "A usage limit will be noticed only once you choose Stop in its dialog."


def start(launch: Launch) -> Invocation:
    began_in = launch.resume and log.project_of(log.folder_of(launch.resume.path))
    if began_in and os.path.isdir(began_in):
        launch = replace(launch, folder=began_in)  # Elsewhere it would not find the session (0.72.0).
    args = [*COMMAND_LINE.arguments(launch), *policy_arguments(launch)]
    usual_mode = configuration.setting(launch, "general", "defaultApprovalMode")
    # The memory goes with the handoff, because our hook may be missing or run after the opening prompt.
    memory = launch.memory() if launch.memory and launch.handoff and not launch.resume else None
    resume = launch.resume
    env = {BRIEFED_VARIABLE: "1"} if memory else {}
    if resume:
        env[RESUMING_VARIABLE] = f"{os.path.getsize(resume.path)} {resume.path}"
    started = replace(
        COMMAND_LINE.invocation(launch, args, deliver(launch, memory)),
        env=env,
        folder=launch.folder,
        hooks="installed",
        stays_read_only=(option_value(args, "--approval-mode") or usual_mode) == "plan",
    )
    if obstacle := _telemetry_obstacle(launch):
        return replace(started, advice=None if launch.headless else f"{obstacle} {_UNWATCHED}")
    follower = telemetry.Telemetry(launch)
    return replace(started, env=env | follower.env, poll=follower.poll)


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode()) or {}
    if event.get("type") == "message" and event.get("role") == "assistant":
        return Output(answer_part=text(event.get("content")))
    if event.get("type") == "tool_use":
        return Output(step=step_of(event.get("tool_name"), event.get("parameters")))
    if event.get("type") == "result" and (error := text(object_at(event, "error").get("message"))):
        # The exit status is the same for a limit and for a passing 429.
        reading = Reading(source="hook", refusal=parse_failure(error, now).refusal)
        return Output(error=error.partition("\nPlease wait")[0], reading=reading)
    return Output(session_id=text(event.get("session_id")))


def was_read_only(session: Session) -> bool:
    """A session shows plan mode only where the model entered it."""
    for record in last_records(session.path, b'_plan_mode"'):
        for call in reversed(objects_in(record.get("toolCalls"))):
            if call.get("name") == "enter_plan_mode" and call.get("status") == "success":
                return True
            if str(call.get("resultDisplay")).startswith(PLAN_APPROVED):
                return False
    return False


def _can_resume(headless: bool, has_hooks: bool) -> bool:
    """Its interface sends the opening prompt before the session has loaded, unless our hook makes it wait."""
    return headless or has_hooks


def _telemetry_obstacle(launch: Launch) -> str | None:
    """Why we cannot follow its telemetry, if we cannot."""
    if telemetry.is_in_use(launch):
        return "Gemini CLI's telemetry already has a destination, and keeps it."
    if configuration.starts_macos_sandbox(launch):
        return "Gemini CLI's sandbox keeps it from writing its telemetry for us."
    return None


LAUNCHER = Launcher(
    can_resume=_can_resume,
    command_line=COMMAND_LINE,
    start=start,
    attaches_images=True,
    parse_output=parse_output,
    was_read_only=was_read_only,
)
