"""Prompts typed while Claude Code was busy. Each is told once, however it left the queue."""

from collections import deque

from changeover.agents.claude.records import Attachment, Entry
from changeover.agents.claude.wording import typed_text
from changeover.agents.fields import epoch_seconds
from changeover.events import Prompt

_LENGTH_LIMIT = 256


class Queue:
    """`dequeue` starts a turn, so a user record follows unless a hook blocks it. `remove` feeds the turn
    under way: an attachment follows in 2.1.101, and nothing in 2.1.33. `popAll` is the user taking it back.
    """

    def __init__(self) -> None:
        # Notifications wait here too, with no text, because operations seldom say which entry they take.
        self._waiting: deque[Prompt] = deque(maxlen=_LENGTH_LIMIT)
        self._dequeued: list[Prompt] = []
        self._told: deque[str] = deque(maxlen=_LENGTH_LIMIT)
        self.removed: list[Prompt] = []

    def is_empty(self) -> bool:
        return not (self._waiting or self._dequeued or self._told or self.removed)

    def operate(self, entry: Entry) -> None:
        text = typed_text(entry.content)
        if entry.operation == "enqueue":
            self._waiting.append(Prompt(text, epoch_seconds(entry.timestamp), "queued"))
        elif entry.operation == "popAll":
            self._waiting.clear()
        elif entry.operation == "popOne" or entry.reason == "pulled_back":
            if not self._take(text) and self._waiting:
                self._waiting.pop()
        elif prompt := self._take(text if entry.content else None, mid_turn=entry.operation == "remove"):
            (self.removed if entry.operation == "remove" else self._dequeued).append(prompt)

    def attach(self, attachment: Attachment, at: float | None) -> list[Prompt]:
        from_human = attachment.origin is not None and attachment.origin.kind == "human"
        text = typed_text(attachment.prompt, from_human=from_human)
        if text in self._told:
            self._told.remove(text)
            return []
        if twin := next((prompt for prompt in self.removed if prompt.text == text), None):
            self.removed.remove(twin)
        elif not self._take(text) and text and self.removed:
            self.removed.pop(0)
        injected = attachment.is_meta or attachment.origin or attachment.command_mode not in (None, "prompt")
        return [Prompt(text, at, "queued")] if text and (from_human or not injected) else []

    def fed_to_turn(self) -> list[Prompt]:
        """The removed prompts that no attachment has told."""
        prompts = [prompt for prompt in self.removed if prompt.text]
        self.removed.clear()
        self._told.extend(prompt.text for prompt in prompts)
        return prompts

    def overtaken_by(self, text: str) -> list[Prompt]:
        """The prompts that were left behind, by an exit and a resume, when `text` starts a turn."""
        self.removed[:] = [prompt for prompt in self.removed if prompt.text != text]
        self._told.clear()
        dequeued, self._dequeued = self._dequeued, []
        if not dequeued:
            return [prompt for prompt in self.left_over() if prompt.text != text]
        if all(prompt.text != text for prompt in dequeued) and self._take(text):
            return [prompt for prompt in dequeued if _is_for_the_model(prompt.text)]
        return []

    def left_over(self) -> list[Prompt]:
        prompts = [prompt for prompt in self._waiting if _is_for_the_model(prompt.text)]
        self._waiting.clear()
        return prompts

    def _take(self, text: str | None, *, mid_turn: bool = False) -> Prompt | None:
        if text is None:
            # The user's prompts go before notifications, and a command waits for the turn to end.
            able = (prompt for prompt in self._waiting if not (mid_turn and _is_command(prompt.text)))
            found = min(able, key=lambda prompt: not prompt.text, default=None)
        else:
            found = next((prompt for prompt in self._waiting if prompt.text == text), None)
        if found:
            self._waiting.remove(found)
        return found


def _is_command(text: str) -> bool:
    return text.startswith("/") and "/" not in text.split(maxsplit=1)[0][1:]


def _is_for_the_model(text: str) -> bool:
    """Until a command has run, nothing shows whether it is built in. These are the ones that get queued."""
    built_in = ("/clear", "/compact", "/context", "/cost", "/exit", "/model", "/quit", "/status", "/usage")
    return bool(text) and text.split(maxsplit=1)[0] not in built_in
