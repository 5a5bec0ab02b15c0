"""The user's words in a Claude Code transcript.

Claude Code writes much else in the user's role, and a prompt that is typed while it is busy can be recorded
up to three times. This module tells the one from the other, and tells each prompt once.
"""

from collections import deque

from changeover.agents.claude.records import Attachment, Content, Entry, texts_of
from changeover.core.events import Prompt
from changeover.fastpath.values import epoch_seconds

INTERRUPTED = "[Request interrupted by user"
REJECTED = "The user doesn't want to"
CONTINUED = "This session is being continued from a previous conversation"
STOPPED_BY_HOOK = "Operation stopped by hook"
BLOCKED = "UserPromptSubmit operation blocked by hook"
NEVER_RAN = "<tool_use_error>Sibling tool call errored"
"""The result of a call that was dropped because a parallel one failed (2.1.33)."""

_QUEUE_LIMIT = 256
_BESIDE_A_PROMPT = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "browser_instruction",
)
_IN_PLACE_OF_A_PROMPT = (
    *("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>"),
    *("<bash-notification>", "<agent-notification>", "<teammate-message", "<cross-session-message"),
    *("<user-prompt-submit-hook>", "<session-start-hook>", "<post-tool-use-hook>", "<tick>"),
    *("Caveat: The messages below were generated", "Stop hook feedback:", STOPPED_BY_HOOK),
    *(BLOCKED, "Unknown slash command: ", "Unknown skill: "),
    *("[Image: source: ", "[Image: original ", INTERRUPTED),
)
_IN_PLACE_OF_FEEDBACK = ("The user wants to clarify these questions", "The user has indicated they have")
_AFTER_A_SUMMARY = (
    "\nIf you need specific details from before compaction",
    "\nThe messages after this summary are the most recent",
    "\nRecent messages are preserved verbatim",
    "\nPlease continue the conversation from where we left",
    "\nContinue the conversation from where it left off",
)


def typed_text(content: Content, *, from_human: bool = False) -> str:
    """Return the part of a message that the user typed. `from_human` is set if the record says they did."""
    parts = []
    for text in texts_of(content):
        text = _without_context(text)
        if "<pasted_content " in text:
            text = without_paste_tags(text).strip()
        if text.startswith(("<command-message>", "<command-name>")):
            # A command that prompts the model opens with its message, and a built-in one with its name.
            # `/goal` is built in, but it sets the model to work.
            is_request = from_human or text.startswith("<command-message>")
            text = _command(text)
            text = text if is_request or _sets_a_goal(text) else ""
        elif text.startswith("<channel "):
            text = _channel_message(text)
        elif text.startswith("<user-memory-input>"):
            text = inside_tag(text, "user-memory-input")
        if text and (from_human or not text.startswith(_IN_PLACE_OF_A_PROMPT)):
            parts.append(text)
    return "\n".join(parts)


def without_paste_tags(prompt: str) -> str:
    """Claude Code puts each paste between tags, and those on lines of their own (2.1.358)."""
    typed, *pastes = prompt.split('<pasted_content id="')
    for paste in pastes:
        paste_id, _, rest = paste.partition('">\n')
        content, closed, after = rest.partition(f'\n</pasted_content id="{paste_id}">')
        if not closed:
            return prompt
        typed, after = typed.removesuffix("\n\n"), after.removeprefix("\n\n")
        # The tags hide whether a line break stood there. Words must not run together.
        typed += content if not typed or typed[-1].isspace() else f"\n{content}"
        typed += after if not after or after[0].isspace() else f"\n{after}"
    return typed


def feedback(rejection: str) -> str:
    """Return what the user typed into the dialog in which they turned a tool or a plan down."""
    for lead in ("the user said:", "reason for the rejection:"):
        said = rejection.partition(lead)[2].lstrip()
        if said and not said.startswith(_IN_PLACE_OF_FEEDBACK):
            return _without_context(said.partition("\n\nNote: The user's next message may contain")[0])
    return ""


def summary(text: str) -> str:
    """Return a compaction's summary, without the analysis before it or the instructions around it."""
    _, heading, body = text.partition("\nSummary:\n")
    if not heading:
        body = text.partition("\n")[2] if text.startswith(CONTINUED) else text
    for closing in _AFTER_A_SUMMARY:
        body = body.rpartition(closing)[0] or body
    return body.strip()


def shell_output(text: str) -> str:
    """Return what a command that the user ran with `!` printed. Claude Code escapes it as XML."""
    printed = "\n".join(filter(None, (inside_tag(text, tag) for tag in ("bash-stdout", "bash-stderr"))))
    return printed.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def transcript_name(summary: str) -> str:
    """Return the name of the file that a summary refers the model to."""
    path = summary.rpartition("read the full transcript at: ")[2].partition("\n")[0]
    return path.replace("\\", "/").rpartition("/")[2].strip()


def _without_context(text: str) -> str:
    """Strip the tagged blocks at either end. One in the middle is something that the user quoted."""
    text = text.strip()
    if text[:1] != "<" and text[-1:] != ">":
        return text
    start, end = 0, len(text)
    while tag := next((tag for tag in _BESIDE_A_PROMPT if text.startswith(f"<{tag}>", start)), None):
        closing = text.find(f"</{tag}>", start)
        if closing < 0:
            break
        start = closing + len(f"</{tag}>")
        while start < end and text[start].isspace():
            start += 1
    while tag := next((tag for tag in _BESIDE_A_PROMPT if text.endswith(f"</{tag}>", start, end)), None):
        opening = text.rfind(f"<{tag}>", start, end)
        if opening < 0:
            break
        end = opening
        while end > start and text[end - 1].isspace():
            end -= 1
    return text[start:end]


def _command(text: str) -> str:
    name = inside_tag(text, "command-name").removeprefix("/")
    return f"/{name} {inside_tag(text, 'command-args')}".rstrip() if name else ""


def _sets_a_goal(command: str) -> bool:
    name, _, condition = command.partition(" ")
    return name == "/goal" and condition.lower() not in (
        "",
        "clear",
        "stop",
        "off",
        "reset",
        "none",
        "cancel",
    )


def _channel_message(text: str) -> str:
    """Unwrap a message from a chat app. Its source stays, since programs also write to channels."""
    tag, _, rest = text.partition(">")
    source = tag.partition('source="')[2].partition('"')[0]
    return f"(Through {source or 'a channel'}) {(rest.rpartition('</channel>')[0] or rest).strip()}"


def inside_tag(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


class Queue:
    """Follows the prompts that were typed while Claude Code was busy.

    A prompt leaves the queue in one of three ways. With `dequeue` it starts a turn, so a user record follows
    unless a hook blocks it. With `remove` it is fed to the turn under way, and an attachment follows in
    2.1.101 but nothing in 2.1.33. With `popAll` or `popOne` the user has taken it back.
    """

    def __init__(self) -> None:
        # Notifications wait here too, with no text, because operations seldom say which entry they take.
        self._waiting: deque[Prompt] = deque(maxlen=_QUEUE_LIMIT)
        self._dequeued: list[Prompt] = []
        self._told: deque[str] = deque(maxlen=_QUEUE_LIMIT)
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
        from_channel = attachment.origin is not None and attachment.origin.kind == "channel"
        injected = attachment.is_meta or attachment.origin or attachment.command_mode not in (None, "prompt")
        return [Prompt(text, at, "queued")] if text and (from_human or from_channel or not injected) else []

    def fed_to_turn(self) -> list[Prompt]:
        """Take the prompts that were fed to the turn with no attachment to tell of them."""
        prompts = [prompt for prompt in self.removed if prompt.text]
        self.removed.clear()
        self._told.extend(prompt.text for prompt in prompts)
        return prompts

    def overtaken_by(self, text: str) -> list[Prompt]:
        """Take the prompts that an exit left in the queue, now that `text` starts a turn after a resume."""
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
