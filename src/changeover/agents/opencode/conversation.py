"""Reads an OpenCode session as events. The oldest release that we are known to read is 1.19.5.

A session has one message for each prompt, and one for each call of the model.
"""

from collections.abc import Iterator

from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation
from changeover.agents.engine.tools import Tool, file_change, first_question
from changeover.agents.opencode.store import store_of
from changeover.core.events import (
    Edit,
    EditAction,
    Event,
    Image,
    Mention,
    Outcome,
    Procedure,
    Prompt,
    Summary,
    TurnEnd,
    UserCommand,
)
from changeover.core.tasks import Session
from changeover.fastpath.values import epoch_seconds, object_at, objects_in, text
from changeover.system.stored import Json

_TOOLS = {
    **dict.fromkeys(("write", "edit", "multiedit", "apply_patch"), Tool("edit", "filePath")),
    **dict.fromkeys(("grep", "glob"), Tool("search", "pattern", place="path")),
    "bash": Tool("command", "command"),
    "read": Tool("read", "filePath"),
    "webfetch": Tool("web", "url"),
    "websearch": Tool("web", "query"),
    "task": Tool("subagent", "description", job="prompt"),
    "todowrite": Tool("plan", todos=("todos", "content")),
    "question": Tool("question", first_question),
    "skill": Tool("other", "name"),
}
_RUN_BY_USER = "The following tool was executed by the user"
_FEEDBACK = "with the following feedback: "


def read_events(session: Session) -> Iterator[Event]:
    store = store_of(session)
    details = store.details(session)
    is_headless = any(rule.get("permission") == "question" for rule in objects_in(details.get("permission")))
    conversation = Conversation(_TOOLS, text(details.get("directory")))
    return conversation.read(store.messages(session), _Reader(is_headless).read)


def ends_turn(header: Json) -> bool:
    is_final = header.get("finish") not in (None, "tool-calls", "unknown") and not header.get("summary")
    return header.get("role") == "assistant" and bool(header.get("error") or is_final)


class _Reader:
    def __init__(self, is_headless: bool) -> None:
        self._is_headless = is_headless
        self._busy_until = 0.0
        self._last_words = ""
        self._resent: str | None = None
        self._is_users_command = False
        """Whether the last message said that the next holds a command that the user ran with `!`."""

    def read(self, message: tuple[Json, list[Json]], conversation: Conversation) -> None:
        header, parts = message
        times, role = object_at(header, "time"), header.get("role")
        at = epoch_seconds(times.get("created"))
        conversation.skipped += parts.count({}) + (role not in ("user", "assistant"))
        if role == "assistant" and self._is_users_command:
            conversation.events += (_users_command(part) for part in parts if part.get("type") == "tool")
        elif role == "assistant":
            self._busy_until = epoch_seconds(times.get("completed")) or 0
            _read_response(header, parts, at, conversation)
        elif any(part.get("type") == "compaction" and part.get("overflow") for part in parts):
            self._resent = self._last_words  # after an overflow, OpenCode sends the prompt again by itself
        elif role == "user" and (words := _words(parts)):
            if words != self._resent:
                typed = _unquoted(words) if self._is_headless else words
                conversation.add(Prompt(typed, at, "queued" if at and at < self._busy_until else "typed"))
                conversation.events += _attached(parts)
            self._last_words, self._resent = words, None
        self._is_users_command = any(part.get("text") == _RUN_BY_USER for part in parts[:1])


def _users_command(part: Json) -> UserCommand:
    state = object_at(part, "state")
    return UserCommand.of(
        text(object_at(state, "input").get("command")) or "", text(state.get("output")) or ""
    )


def _read_response(header: Json, parts: list[Json], at: float | None, conversation: Conversation) -> None:
    error = object_at(header, "error")
    conversation.work_in(text(object_at(header, "path").get("cwd")))
    if header.get("summary") is True:
        if not error and (summary := _words(parts)):
            conversation.add(Summary(summary))
    else:
        for part in parts:
            if part.get("type") == "tool":
                _read_call(text(part.get("tool")) or "tool", object_at(part, "state"), conversation)
            else:
                conversation.reply(_words([part]), at)
    if error.get("name") == "MessageAbortedError":
        conversation.end_turn(INTERRUPTED)
    elif error:
        message = text(object_at(error, "data").get("message")) or text(error.get("name"))
        conversation.end_turn(TurnEnd("failed", message))
    elif ends_turn(header):
        conversation.end_turn(ANSWERED)


def _read_call(tool: str, state: Json, conversation: Conversation) -> None:
    """One part holds both a call and its result, so the call needs no id."""
    given, details = object_at(state, "input"), object_at(state, "metadata")
    output = text(state.get("error")) or text(state.get("output")) or ""
    outcome = _outcome(state, details, output)
    exit_code = details["exit"] if isinstance(details.get("exit"), int) else None
    conversation.begin_call(None, tool, given)
    conversation.end_call(None, outcome, output, exit_code, _edits(details))
    if outcome == "declined" and (feedback := output.partition(_FEEDBACK)[2]):
        conversation.add(Prompt(feedback, kind="answer", question=f"May I use {tool}?"))
    elif outcome == "ok" and tool == "skill":
        conversation.add(Procedure(text(given.get("name")) or "skill", output))
    elif outcome == "ok" and tool == "question" and isinstance(answers := details.get("answers"), list):
        for question, chosen in zip(objects_in(given.get("questions")), answers, strict=False):
            if isinstance(chosen, list) and chosen:
                conversation.add(
                    Prompt(", ".join(map(str, chosen)), None, "answer", text(question.get("question")))
                )


def _outcome(state: Json, details: Json, output: str) -> Outcome:
    """A command that failed is still "completed". One that timed out or was stopped has a null `exit`."""
    status, exit_code = state.get("status"), details.get("exit", 0)
    was_stopped = details.get("interrupted") or (exit_code is None and "User aborted the command" in output)
    if was_stopped or status not in ("completed", "error") or output == "Tool execution aborted":
        return "cut_off"
    if status == "error":
        return "declined" if output.startswith("The user rejected") else "failed"
    return "ok" if exit_code == 0 else "failed"


def _edits(details: Json) -> EditAction | list[Edit]:
    """A patch lists its files. Any other edit has one, which is its subject."""
    if "files" not in details:
        return "created" if details.get("exists") is False else "edited"
    return [
        edit
        for change in objects_in(details["files"])
        if (path := text(change.get("filePath")))
        for edit in file_change(change.get("type"), path, text(change.get("movePath")), None)
    ]


def _attached(parts: list[Json]) -> Iterator[Image | Mention]:
    for part in parts:
        if part.get("type") == "file":
            if (url := text(part.get("url")) or "").startswith("data:image/"):
                yield Image(url)
            elif path := text(object_at(part, "source").get("path")) or text(part.get("filename")):
                yield Mention(path)


def _words(parts: list[Json]) -> str:
    """Synthetic text is OpenCode's own: attached files, reminders, the nudge after a compaction."""
    own = (p for p in parts if p.get("type") == "text" and not (p.get("synthetic") or p.get("ignored")))
    return "\n\n".join(filter(None, (text(part.get("text")) for part in own)))


def _unquoted(words: str) -> str:
    """`opencode run` puts quotes round an argument that has a space in it."""
    inner = words[1:-1]
    is_quoted = words[0] == words[-1] == '"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else words
