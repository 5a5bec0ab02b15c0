"""A task's conversation in brief, for the views that list tasks. Nothing here is stored."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from changeover.core.errors import UserError
from changeover.core.tasks import Task
from changeover.handoff.history import read_history
from changeover.handoff.quoting import line
from changeover.handoff.requests import is_nudge, requests_in
from changeover.handoff.turns import TURNS_WITH_REPLIES, Turn
from changeover.redaction.known_secrets import env_files, learn_secrets

_TITLE_BYTES = 200


class Title(Struct, frozen=True):
    """A task in a few words, redacted."""

    first: str | None = None
    latest: str | None = None
    """The latest request, if there has been another since the first."""


def readable_turns(task: Task, root: str) -> list[Turn]:
    """Read a task's turns, and teach the redactor the secrets that they may repeat. Text is still raw."""
    try:
        history = read_history(task)
    except UserError:  # One transcript that cannot be read must not hide the other tasks of a list.
        return []
    latest = history.turns[: -TURNS_WITH_REPLIES - 1 : -1]
    said = (text for turn in latest for text in (turn.prompt, turn.reply and turn.reply.text) if text)
    learn_secrets(history.unshown)
    learn_secrets(chain(env_files(root), said))
    return history.turns


def prompts_in(turns: Sequence[Turn]) -> list[str]:
    """List the user's prompts, without those that only tell the agent to go on."""
    return [turn.prompt for turn in turns if turn.prompt and not is_nudge(turn.prompt)]


def title_of(task: Task | None, root: str, held_prompt: str | None = None) -> Title:
    prompts = prompts_in(readable_turns(task, root)) if task else []
    prompts += [held_prompt] if held_prompt else []
    if not prompts:
        return Title()
    first, latest = line(prompts[0], _TITLE_BYTES), line(prompts[-1], _TITLE_BYTES)
    return Title(first, None if latest == first else latest)


def has_open_request(task: Task, root: str) -> bool:
    return any(request.is_open for request in requests_in(readable_turns(task, root)))
