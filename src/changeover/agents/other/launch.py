"""Starts a model's `command`, with the prompt in its place or on its input."""

from collections.abc import Sequence

from changeover.agents.engine.launcher import Launcher
from changeover.agents.engine.launching import Invocation, Launch
from changeover.agents.engine.prompts import PROMPT_FILE, as_argument, pointer_prompt
from changeover.core.errors import UserError

_PLACEHOLDER = "{prompt}"


def _start(launch: Launch) -> Invocation:
    if launch.permissions == "read-only":
        raise UserError("The work is read-only, which a `command` cannot be held to. Use another model.")
    words, prompt = [*launch.model.command[1:], *launch.args], pointer_prompt(launch)
    if any(_PLACEHOLDER in word for word in words):
        return Invocation(argv=[launch.executable, *_filled(words, as_argument(launch, prompt))])
    if launch.headless or prompt is None:
        return Invocation(argv=[launch.executable, *words], stdin=prompt)
    path = launch.support_file(PROMPT_FILE, prompt)
    advice = f"{launch.model.name}'s command takes no prompt. Tell it to read {path}"
    return Invocation(argv=[launch.executable, *words], advice=advice)


def _filled(words: Sequence[str], prompt: str | None) -> list[str]:
    """Put the prompt in place of the placeholder, in such a way that it is never read as an option."""
    if prompt is None:
        return [word for word in words if _PLACEHOLDER not in word]
    filled: list[str] = []
    for word in words:
        reads_as_option = word.startswith(_PLACEHOLDER) and prompt.startswith("-") and "--" not in filled
        filled.append((" " if reads_as_option else "") + word.replace(_PLACEHOLDER, prompt))
    return filled


LAUNCHER = Launcher(start=_start)
