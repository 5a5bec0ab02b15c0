"""Starting the user's own command, with no shell in between."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from changeover.agents.engine.hookless import parse_output, was_read_only
from changeover.agents.engine.kept import keep_launch
from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.engine.prompts import PROMPT_FILE, as_argument, pointer_prompt
from changeover.core.errors import UserError
from changeover.core.limits import Reading
from changeover.core.models import Model

__all__ = ["ask_usage", "invocation", "parse_output", "was_read_only"]

_PLACEHOLDER = "{prompt}"


def invocation(launch: Launch) -> Invocation:
    if launch.permissions == "read-only":
        raise UserError("The work is read-only, which a `command` cannot be held to. Use another model.")
    words, prompt = [*launch.model.command[1:], *launch.args], pointer_prompt(launch)
    started = Invocation(argv=[launch.executable, *words], kept=keep_launch(launch))
    if any(_PLACEHOLDER in word for word in words):
        return replace(started, argv=[launch.executable, *_filled(words, as_argument(launch, prompt))])
    if launch.headless or prompt is None:
        return replace(started, stdin=prompt)
    path = launch.support_file(PROMPT_FILE, prompt)
    return replace(started, advice=f"{launch.model.name}'s command takes no prompt. Tell it to read {path}")


def ask_usage(model: Model, executable: str, env: Mapping[str, str]) -> Reading | None:
    return None


def _filled(words: Sequence[str], prompt: str | None) -> list[str]:
    if prompt is None:
        return [word for word in words if _PLACEHOLDER not in word]
    filled: list[str] = []
    for word in words:
        reads_as_option = word.startswith(_PLACEHOLDER) and prompt.startswith("-") and "--" not in filled
        filled.append((" " if reads_as_option else "") + word.replace(_PLACEHOLDER, prompt))
    return filled
