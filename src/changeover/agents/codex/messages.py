"""What the user and Codex said, told once each and without what Codex writes in the user's role.

A message is usually recorded twice: as the item that the model saw, and as an event for the screen. We call
the two twins. Some releases write only items, and items also hold context and summaries. So an event is told
at once, and an item is held until its twin comes or the work moves on without one.
"""

from changeover.agents.codex.rollout import Payload, decoded_text, texts_of
from changeover.agents.engine.conversation import ANSWERED, Conversation
from changeover.core.events import (
    Carried,
    Deferred,
    Event,
    Image,
    Mention,
    Plan,
    Procedure,
    Prompt,
    Reply,
    Rewind,
    Summary,
    TurnEnd,
)

_SAME_MOMENT_SECONDS = 2
_PLAN_TAG = "<proposed_plan>"
_SUMMARY_LEAD = "Another language model started to solve this problem"
_IN_PLACE_OF_A_PROMPT = (
    *(
        "# AGENTS.md instructions",
        "<environment_context>",
        "<user_instructions>",
        "<skill>",
        "<image",
        "</image>",
    ),
    *("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec"),
    *(
        "Warning: Your account was flagged",
        "You were originally given instructions from a user",
        _SUMMARY_LEAD,
    ),
)
_BEFORE_A_REQUEST = (
    "# Context from my IDE setup",
    "# Files mentioned by the user",
    "# In app browser",
    "# Selected text",
)


class Messages:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._events = conversation.events
        self.held: list[Prompt | Reply | Carried] = []
        """Items whose twin may be yet to come, and text of ours that waits for its prompt."""
        self._attached: list[Event] = []
        """What came with a prompt that is held."""
        self._last_event: Prompt | Reply | None = None
        """The last event, whose item may be yet to come."""
        self._proposed = ""
        self._started_turns: list[bool] = []
        """For each prompt, whether it started a turn."""
        self._prompts_in_turn: int | None = None
        """None between turns, and in the formats that do not mark where one starts."""
        self.has_replied = False
        """Whether a reply is the last thing that happened."""

    def start_turn(self) -> None:
        self.leave_turn()
        self._prompts_in_turn = 0

    def end_turn(self, end: TurnEnd) -> None:
        self.tell_held()
        self._close(end)

    def complete_turn(self) -> None:
        """A turn with no prompt, such as a compaction, does not answer the request before it."""
        self.tell_held()
        self._close(None if self._prompts_in_turn == 0 and not self.has_replied else ANSWERED)

    def leave_turn(self) -> None:
        """Close a turn that no record ended: its agent was killed, or its format has no such record."""
        self._close(ANSWERED if self.has_replied and self._prompts_in_turn is None else None)

    def is_twin_of_last_reply(self, reply: str) -> bool:
        """Whether an item only repeats the reply that an event has just told."""
        is_twin = type(self._last_event) is Reply and self._last_event.text == reply
        if is_twin:
            self._last_event = None
        return is_twin

    def add_item(self, said: Prompt | Reply) -> None:
        last = self._last_event
        if last and _is_twin(said, last) and (isinstance(said, Reply) or said.text == last.text):
            self._last_event = None
            if isinstance(said, Reply) and _PLAN_TAG in said.text:
                self.propose(_split_plan(said.text)[1])
        elif said.text:
            if self.held and not isinstance(self.held[-1], type(said) | Carried):
                self.tell_held()
            self.held.append(said)

    def add_event(self, said: Prompt | Reply) -> None:
        held, self.held = self.held, []
        if not held or (len(held) == 1 and _is_twin(held[0], said)):
            self._last_event = None if held else said
            self._tell(said)
            return
        carried = [item for item in held if isinstance(item, Carried)]
        earlier = [item for item in held if not isinstance(item, Carried) and not _is_twin(item, said)]
        self._last_event = said if len(carried) + len(earlier) == len(held) else None
        for item in (*earlier, said, *carried) if isinstance(said, Prompt) else (*earlier, *carried, said):
            self._tell(item)

    def attach(self, attached: list[Event]) -> None:
        """Tell what came with the last prompt, as soon as that has been told."""
        is_prompt_held = any(isinstance(item, Prompt) for item in self.held)
        (self._attached if is_prompt_held else self._events).extend(attached)

    def carry(self, text: str) -> None:
        if self._prompts_in_turn and not self.held:
            self._events.append(Carried(text))
        else:
            self.held.append(Carried(text))

    def tell_held(self) -> None:
        if self.held:
            held, self.held = self.held, []
            for item in sorted(held, key=lambda item: (Prompt, Carried, Reply).index(type(item))):
                self._tell(item)

    def compact(self, message: str) -> None:
        """Tell a compaction's summary. The message is empty where the provider encrypts it."""
        text = _summary(message)
        if self.held and isinstance(last := self.held[-1], Reply) and text.endswith(last.text):
            text = self.held.pop().text
        self.tell_held()
        if text:
            self._events.append(Summary(text))

    def propose(self, plan: str) -> None:
        if plan and plan != self._proposed:
            self._proposed = plan
            self._events.append(Plan(plan, approved=False))

    def approve(self) -> None:
        if self._proposed:
            self._events.append(Plan(self._proposed))
            self._proposed = ""

    def roll_back(self, prompts: int) -> None:
        """Take back the last prompts. Codex counts one that was typed mid-turn as a turn, and we do not."""
        self.tell_held()
        kept = max(0, len(self._started_turns) - prompts)
        if turns := sum(self._started_turns[kept:]):
            self._events.append(Rewind(turns))
            self._proposed = ""
        del self._started_turns[kept:]

    def _close(self, end: TurnEnd | None) -> None:
        # What an answered turn left running, such as a server, was meant to run on.
        if self._conversation.background_calls and end != ANSWERED:
            self._conversation.cut_off_background("command")
        self._conversation.end_turn(end)
        self._prompts_in_turn, self.has_replied, self._last_event = None, False, None

    def _tell(self, said: Prompt | Reply | Carried) -> None:
        if isinstance(said, Reply):
            self.has_replied = True
            if _PLAN_TAG in said.text:
                self._reply_with_plan(said)
            else:
                self._events.append(said)
        elif isinstance(said, Carried):
            self._events.append(said)
        elif said.text:
            self._prompt(said)

    def _reply_with_plan(self, reply: Reply) -> None:
        text, plan = _split_plan(reply.text)
        if text:
            self._events.append(Reply(text, reply.at) if plan else reply)
        self.propose(plan)

    def _prompt(self, prompt: Prompt) -> None:
        mid_turn = bool(self._prompts_in_turn)
        if self._prompts_in_turn is None:
            self.leave_turn()
        else:
            self._prompts_in_turn += 1
        self._started_turns.append(not mid_turn)
        self._events.append(Prompt(prompt.text, prompt.at, "queued") if mid_turn else prompt)
        if self._attached:
            self._events += self._attached
            self._attached.clear()
        if _approves_plan(prompt.text):
            self.approve()


def _is_twin(item: Prompt | Reply | Carried, event: Prompt | Reply) -> bool:
    """Compare the times too, since an item may hold more than its event: a plan, citations or context."""
    if isinstance(item, Carried) or type(item) is not type(event):
        return False
    if item.text == event.text:
        return True
    item_at, event_at = item.at, event.at
    return item_at is not None and event_at is not None and abs(event_at - item_at) < _SAME_MOMENT_SECONDS


def typed_parts(message: Payload) -> list[str]:
    """Return the parts of a message that the user typed. 0.177 labels them; before that, wording tells."""
    kinds = message.provenance.content_item_kinds if message.provenance else ()
    if kinds and isinstance(message.content, tuple) and len(kinds) == len(message.content):
        labelled = zip(message.content, kinds, strict=True)
        return [part.text for part, kind in labelled if part.text and _is_typed(part.text, kind)]
    return [text for text in texts_of(message.content) if not _is_injected(text)]


def attached_to(message: Payload) -> list[Event]:
    """Return the images, files and skills in a message in the user's role."""
    attached: list[Event] = []
    for part in message.content if isinstance(message.content, tuple) else ():
        if len(part.image_url):
            attached.append(Image(Deferred(part.image_url, decoded_text)))
        elif part.text.startswith("<skill>"):
            name = part.text.partition("<name>")[2].partition("</name>")[0]
            text = part.text.partition("</path>")[2].rpartition("</skill>")[0]
            attached.append(Procedure(name, text.strip()))
        elif part.text.lstrip().startswith(_BEFORE_A_REQUEST):
            listed = part.text.partition("## My request")[0].partition("# Files mentioned by the user")[2]
            lines = (line for line in listed.splitlines() if line.startswith("## ") and ": " in line)
            attached += (Mention(line.partition(": ")[2].strip()) for line in lines)
    return attached


def request(text: str) -> str:
    """Return a prompt without the tabs and files that the IDE extension and the desktop app put first."""
    if text.startswith(_BEFORE_A_REQUEST):
        for heading in ("## My request for Codex:", "## My request:"):
            if heading in text:
                return text.partition(heading)[2].strip()
    return text


def _summary(text: str) -> str:
    return (text.partition("\n")[2] if text.startswith(_SUMMARY_LEAD) else text).strip()


def _split_plan(reply: str) -> tuple[str, str]:
    """Return a reply without the plan that it proposes, and that plan."""
    before, _, rest = f"\n{reply}".partition(f"\n{_PLAN_TAG}")
    plan, closing, after = rest.rpartition("</proposed_plan>")
    return ((before + after).strip(), plan.strip()) if closing else (reply, "")


def _approves_plan(prompt: str) -> bool:
    """The terminal UI and the desktop app send these when the user accepts a plan."""
    return prompt.startswith(("Implement the plan", "PLEASE IMPLEMENT THIS PLAN"))


def stated_folder(text: str) -> str:
    if not text.startswith("<environment_context>"):
        return ""
    tagged = text.partition("<cwd>")[2].partition("</cwd>")[0]
    return tagged or text.partition("Current working directory: ")[2].partition("\n")[0]


def _is_typed(text: str, label: str) -> bool:
    if label == "user.text":
        return not text.startswith(("<image name=", "</image>"))  # the tags around a pasted image
    return label == "unknown" and not _is_injected(text)


def _is_injected(text: str) -> bool:
    """Whether Codex wrote this. Each release adds kinds of context, in tags with names of several words."""
    text = text.strip()
    tag = text[1:60].partition(">")[0].partition(" ")[0] if text.startswith("<") else ""
    return text.startswith(_IN_PLACE_OF_A_PROMPT) or ("_" in tag and text.endswith(f"</{tag}>"))
