"""Starting Cursor. It takes hooks only from its settings, so those of `init` serve a run."""

from collections.abc import Mapping

from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, with_model, without_options
from changeover.agents.engine.failures import classify
from changeover.agents.engine.fields import text
from changeover.agents.engine.launching import Invocation, Launch, Output
from changeover.agents.engine.prompts import as_argument, pointer_prompt, whole_prompt
from changeover.core.limits import Reading
from changeover.core.models import Model
from changeover.core.tasks import Session
from changeover.system.fastjson import parse_object

_FORCE_FLAGS = ("-f", "--force", "--yolo")
_MODE_FLAGS = ("--plan", "--auto-review")
_MODES = {"read-only": ["--mode", "plan"], "edit": [], "full": ["--force"]}


def invocation(launch: Launch) -> Invocation:
    args = _arguments(launch)
    started = Invocation(
        argv=(),
        hooks="installed",
        session_id=option_value(args, "--resume"),
        stays_read_only="--plan" in args or option_value(args, "--mode") in ("plan", "ask"),
    )
    if launch.headless:
        args = [*without_options(args, ["-p", "--print"], ["--output-format"]), "--print"]
        argv = [launch.executable, *args, "--output-format", "stream-json"]
        return replace(started, argv=argv, stdin=whole_prompt(launch), refuses_on_stderr=True)
    # A pipe would select print mode. The space keeps a prompt such as `update` from being a command.
    prompt = as_argument(launch, pointer_prompt(launch))
    words = ["--", prompt if " " in prompt else f"{prompt} "] if prompt else []
    return replace(started, argv=[launch.executable, *args, *words])


def parse_output(line: str, now: float) -> Output | None:
    event = parse_object(line.encode())
    if event is None:  # the end of its stderr
        return Output(reading=Reading(source="hook", refusal=classify(line, now).refusal))
    output, result = Output(session_id=text(event.get("session_id"))), text(event.get("result"))
    if event.get("type") != "result":
        return output
    if event.get("is_error"):
        reading = Reading(source="hook", refusal=classify(result or "", now).refusal)
        return replace(output, error=result, reading=reading)
    return replace(output, answer=result, reading=Reading(source="hook", replied_at=now))


def was_read_only(session: Session) -> bool:
    """The transcript does not record the mode."""
    return False


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    """Nothing on this machine knows Cursor's quota."""
    return None


def _arguments(launch: Launch) -> list[str]:
    args = with_model(launch.args, launch.model.model_id)
    if launch.handoff or launch.resume:
        args = without_options(args, ["--continue"], ["--resume", "-w", "--worktree"])
    if launch.resume:
        args += ["--resume", launch.resume.id]
    if launch.permissions:
        args = without_options(args, _FORCE_FLAGS + _MODE_FLAGS, ["--mode"]) + _MODES[launch.permissions]
    return args
