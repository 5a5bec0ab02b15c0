"""Reads a Claude Code transcript as events. The oldest release that we read is 1.0.95."""

import os
from collections.abc import Iterator
from itertools import islice

from changeover.agents.claude import prompts
from changeover.agents.claude.branches import START, Branches, read_entries
from changeover.agents.claude.records import (
    ATTACHED,
    WIND_DOWN_NOTES,
    Attached,
    Attachment,
    Block,
    Content,
    Entry,
    Message,
    image_url,
    texts_of,
)
from changeover.agents.claude.tools import TOOLS, Results, Subagents
from changeover.agents.engine.conversation import ANSWERED, INTERRUPTED, Conversation
from changeover.agents.engine.hook_events import OUR_MARK
from changeover.core.events import (
    Carried,
    Deferred,
    Event,
    Goal,
    Image,
    Mention,
    Procedure,
    Prompt,
    Reply,
    Rewind,
    Summary,
    TurnEnd,
    UserCommand,
)
from changeover.core.tasks import Session
from changeover.fastpath.values import epoch_seconds
from changeover.system.stream import decode

# A resume repeats at most what was in the context, which is far fewer records than this.
_REMEMBERED_RECORDS = 50_000
_WOUND_DOWN = TurnEnd("failed", "The usage limit was reached, so the agent was told to wrap up and stop.")
_MENTIONS = ("file", "directory", "already_read_file", "pdf_reference")


def read_events(session: Session) -> Iterator[Event]:
    conversation = Conversation(TOOLS)
    reader = _Reader(conversation, session.path)
    return conversation.read(read_entries(session.path), reader.read, reader.close)


class _Reader:
    def __init__(self, conversation: Conversation, path: str) -> None:
        home = os.path.abspath(os.path.join(path, "..", "..", ".."))
        self._conversation = conversation
        self._events = conversation.events
        self._results = Results(conversation, home)
        self._subagents = Subagents(path, home)
        self._queue = prompts.Queue()
        self._branches = Branches()
        self._seen: dict[str, None] = {}
        self._carried: list[Carried] = []
        """Text of ours that waits for the prompt that it belongs to."""
        self._new_prompt: Prompt | None = None
        """The prompt that began this turn, until the model responds."""
        self._outcome: str | None = "answered"
        """How the last turn ended, or None while it is under way."""
        self._users_command = ""
        """The command that the user last ran with `!`. Its output is the next record."""
        self._is_winding_down = False
        """Whether the model has been told to stop for a usage limit, so that its last reply is no answer."""

    def read(self, entry: Entry, conversation: Conversation) -> None:
        if uuid := entry.uuid:
            seen = self._seen
            if uuid in seen:
                return
            seen[uuid] = None
            if len(seen) > 2 * _REMEMBERED_RECORDS:
                self._seen = dict.fromkeys(islice(seen, _REMEMBERED_RECORDS, None))
        if entry.is_sidechain:
            self._events += self._subagents.edits_in(entry)
        elif entry.type == "assistant" and entry.message:
            self._assistant(entry, entry.message)
        elif entry.type == "user" and entry.message:
            if entry.cwd != conversation.folder:
                conversation.work_in(entry.cwd)
            self._user(entry, entry.message.content)
            while self._results.new_subagents:
                self._events += self._subagents.edits_by(self._results.new_subagents.pop())
        else:
            self._other_record(entry)

    def close(self) -> None:
        """Tell what is still held back when the transcript ends."""
        self._events += self._subagents.other_edits()
        self._leave_turn()
        for prompt in self._queue.fed_to_turn() + self._queue.left_over():
            # It starts a turn of its own, because as part of an answered one it would read as done.
            self._events.append(Prompt(prompt.text, prompt.at) if self._outcome == "answered" else prompt)
            self._outcome = None
        self._tell_held()

    def _assistant(self, entry: Entry, message: Message) -> None:
        conversation, content = self._conversation, message.content
        if self._queue.removed or self._carried:
            self._tell_held()
        if entry.is_api_error_message:
            self._end_turn(TurnEnd("failed", "\n".join(texts_of(content))))
        elif content is None:
            conversation.skipped += 1
        elif message.model != "<synthetic>":
            self._outcome = self._new_prompt = self._results.procedure = conversation.likely_end = None
            for block in (Block("text", content),) if isinstance(content, str) else content:
                if block.type == "tool_use":
                    arguments = block.input or {}
                    if block.name == "ExitPlanMode":
                        arguments["plan"] = arguments.get("plan") or self._results.plan_draft
                    conversation.begin_call(block.id, block.name, arguments)
                elif block.type == "text" and (text := block.text.strip()) and text != "(no content)":
                    conversation.add(Reply(text, entry.timestamp))
                    if message.stop_reason in ("end_turn", "stop_sequence"):
                        self._end_turn(_WOUND_DOWN if self._is_winding_down else ANSWERED)
                    else:
                        # Up to 2.1.38 a reply has no stop reason. One that ends in a colon announces a call.
                        may_be_last = message.stop_reason is None and not text.endswith(":")
                        conversation.likely_end = ANSWERED if may_be_last else None

    def _user(self, entry: Entry, content: Content) -> None:
        has_result = False
        if isinstance(content, tuple):
            for block in content:
                if block.type == "tool_result":
                    self._results.read(block, entry)
                    has_result = True
            if has_result and len(content) == 1:
                return
        texts = texts_of(content)
        if entry.usage_limit_note:
            self._is_winding_down = entry.usage_limit_note in WIND_DOWN_NOTES
        elif entry.origin:
            self._is_winding_down = False
        if content is None:
            self._conversation.skipped += 1
        elif entry.is_compact_summary or (texts and texts[0].startswith(prompts.CONTINUED)):
            self._new_prompt = None
            self._events.append(Summary(prompts.summary("\n".join(texts))))
        elif texts and texts[0].startswith(prompts.STOPPED_BY_HOOK):
            self._withdraw_prompt()
        else:
            for text in texts:
                if text.startswith(prompts.INTERRUPTED):
                    self._end_turn(INTERRUPTED)
                    break
            self._words(entry, content, texts, has_result=has_result)

    def _words(self, entry: Entry, content: Content, texts: list[str], *, has_result: bool) -> None:
        origin = entry.origin.kind if entry.origin else None
        is_injected = entry.is_meta or entry.prompt_source == "system" or origin not in (None, "human")
        # A message from a chat app is marked as injected, but it is the user who wrote it.
        is_users = not is_injected or origin == "channel"
        typed = prompts.typed_text(content, from_human=origin == "human") if is_users else ""
        if is_users and not texts and not has_result and _images(content):
            typed = "[Image]"
        if has_result:
            if typed and typed != "Tool loaded.":
                self._events.append(Prompt(typed, epoch_seconds(entry.timestamp), "answer"))
        elif typed:
            self._start_turn(Prompt(typed, epoch_seconds(entry.timestamp)), self._parent_of(entry))
            self._results.procedure = typed.split(maxsplit=1)[0][1:] if typed[0] == "/" else None
            if isinstance(content, tuple):
                self._events += _images(content)
        else:
            self._branches.pass_through(entry)
            self._injected(entry, "\n".join(texts).strip())

    def _injected(self, entry: Entry, text: str) -> None:
        """Read text that Claude Code wrote in the user's role."""
        name = self._results.procedure
        if entry.is_meta and text.startswith(OUR_MARK):  # the handoff, in a session that we wrote
            self._carried.append(Carried(text))
        elif name and name != "goal" and entry.is_meta and text and not text.startswith("[Image"):
            self._events.append(Procedure(name, text))
            self._results.procedure = None
        elif text.startswith("<bash-input>"):
            self._users_command = prompts.inside_tag(text, "bash-input")
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._events.append(UserCommand.of(self._users_command, prompts.shell_output(text)))
        else:
            self._results.notify(text)

    def _withdraw_prompt(self) -> None:
        """Take back a prompt that a hook blocked. 2.1.22 wrote one like any other, and 2.1.358 does not."""
        if self._events and self._events[-1] is self._new_prompt:
            self._events.pop()
            self._branches.cancel_turn()

    def _parent_of(self, entry: Entry) -> str | None:
        """Return the record that a prompt follows, or None if that is not known.

        Older releases and other programs often leave the parent out, so only a prompt that is numbered as
        the first is taken to follow the start.
        """
        if entry.parent_uuid is None and entry.origin and entry.turn_position:
            return START if entry.turn_position.turn_index == 1 else None
        return entry.parent_uuid if entry.parent_uuid in self._seen else None

    def _start_turn(self, prompt: Prompt, parent: str | None) -> None:
        if self._queue.is_empty():
            self._leave_turn()
        else:
            left_behind = self._queue.overtaken_by(prompt.text)
            self._events += self._queue.fed_to_turn()
            self._leave_turn()
            self._events += left_behind
        if replaced := self._branches.start_turn(parent):
            self._events.append(Rewind(replaced))
        self._events.append(prompt)
        self._new_prompt, self._outcome, self._is_winding_down = prompt, None, False
        if self._carried:
            self._tell_held()

    def _other_record(self, entry: Entry) -> None:
        if entry.data:
            if isinstance(entry.data.message, Entry):
                self._events += self._subagents.edits_in(entry.data.message)
        elif entry.attachment:
            self._attachment(entry, entry.attachment)
            self._branches.pass_through(entry)
        elif entry.subtype == "local_command":
            self._branches.pass_through(entry)
        elif entry.operation:
            self._queue.operate(entry)
            # A report is queued when it comes, and the session may end before the model is shown it.
            if isinstance(entry.content, str) and entry.content.startswith("<task-notification>"):
                self._results.notify(entry.content)
        elif entry.type in ("user", "assistant") or (entry.message and entry.uuid):
            self._conversation.skipped += 1  # part of the conversation, in a form that we do not know
        elif entry.subtype in ("turn_duration", "stop_hook_summary") and self._outcome is None:
            self._conversation.likely_end = ANSWERED

    def _attachment(self, entry: Entry, attachment: Attachment) -> None:
        if attachment.type == "queued_command":
            if queued := self._queue.attach(attachment, epoch_seconds(entry.timestamp)):
                self._events += [*queued, *_images(attachment.prompt)]
            elif isinstance(attachment.prompt, str):
                self._results.notify(attachment.prompt)
        elif attachment.type == "hook_additional_context" or attachment.type in _MENTIONS:
            ours = [Carried(text) for text in _attached(attachment) if text.startswith(OUR_MARK)]
            self._carried += ours
            # Context from the start of a session comes before the prompt that it belongs to.
            if self._outcome is None and attachment.hook_event != "SessionStart":
                self._tell_held()
            # Files are also attached after a compaction, and those are not the user's choice.
            path = attachment.filename or attachment.path
            if path and not ours and self._new_prompt:
                self._events.append(Mention(path))
        elif attachment.type == "goal_status":
            if attachment.met or attachment.sentinel:
                self._events.append(Goal(None if attachment.met else attachment.condition))
        elif attachment.plan_file_path:
            self._results.plan_file = attachment.plan_file_path

    def _tell_held(self) -> None:
        self._events += self._queue.fed_to_turn()
        self._events += self._carried
        self._carried.clear()

    def _leave_turn(self) -> None:
        if self._conversation.likely_end:
            self._outcome = "answered"
        self._conversation.leave_turn()

    def _end_turn(self, end: TurnEnd) -> None:
        self._conversation.end_turn(end)
        self._outcome = end.outcome


def _images(content: Content) -> list[Image]:
    blocks = content if isinstance(content, tuple) else ()
    return [Image(Deferred(block.source, image_url)) for block in blocks if block.type == "image"]


def _attached(attachment: Attachment) -> list[str]:
    content = decode(attachment.content, ATTACHED)
    if isinstance(content, Attached):
        return [content.file.content] if content.file else []
    return [content] if isinstance(content, str) else content or []
