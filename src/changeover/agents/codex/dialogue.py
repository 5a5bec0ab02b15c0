"""What the user and Codex said, once each.

A message is usually written twice: as the item that the model saw, and as an event for the screen. Some
releases write only items, and items also hold context and summaries. So an event is told at once, and an
item only when the work moves on with no event for it.
"""

from changeover.agents.codex import wording
from changeover.agents.codex.tools import Tools
from changeover.agents.shared.transcribing import ANSWERED
from changeover.events import Carried, Event, Plan, Prompt, Reply, Rewind, Summary, TurnEnd

_SAME_MOMENT_SECONDS = 2


class Dialogue:
    def __init__(self, events: list[Event], tools: Tools) -> None:
        self._events = events
        self._tools = tools
        self.held: list[Prompt | Reply | Carried] = []
        self._echo: Prompt | Reply | None = None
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
        self.release()
        self._close(end)

    def complete_turn(self) -> None:
        """A turn with no prompt, such as a compaction, does not answer the request before it."""
        self.release()
        self._close(None if self._prompts_in_turn == 0 and not self.has_replied else ANSWERED)

    def leave_turn(self) -> None:
        """For a turn that nothing ended: its agent was killed, or its format has no such record."""
        self._close(ANSWERED if self.has_replied and self._prompts_in_turn is None else None)

    def take_echo(self, reply: str) -> bool:
        """Whether an item only repeats the reply that an event has just told."""
        is_echo = type(self._echo) is Reply and self._echo.text == reply
        if is_echo:
            self._echo = None
        return is_echo

    def item(self, said: Prompt | Reply) -> None:
        echo = self._echo
        if echo and _is_twin(said, echo) and (isinstance(said, Reply) or said.text == echo.text):
            self._echo = None
            self.propose(wording.split_plan(said.text)[1] if isinstance(said, Reply) else "")
        elif said.text:
            if self.held and not isinstance(self.held[-1], type(said) | Carried):
                self.release()
            self.held.append(said)

    def event(self, said: Prompt | Reply) -> None:
        held, self.held = self.held, []
        if not held or (len(held) == 1 and _is_twin(held[0], said)):
            self._echo = None if held else said
            self._tell(said)
            return
        carried = [item for item in held if isinstance(item, Carried)]
        earlier = [item for item in held if not isinstance(item, Carried) and not _is_twin(item, said)]
        self._echo = said if len(carried) + len(earlier) == len(held) else None
        for item in (*earlier, said, *carried) if isinstance(said, Prompt) else (*earlier, *carried, said):
            self._tell(item)

    def carry(self, text: str) -> None:
        if self._prompts_in_turn and not self.held:
            self._events.append(Carried(text))
        else:
            self.held.append(Carried(text))

    def release(self) -> None:
        if self.held:
            held, self.held = self.held, []
            for item in sorted(held, key=lambda item: (Prompt, Carried, Reply).index(type(item))):
                self._tell(item)

    def compact(self, message: str) -> None:
        """The message is empty where the provider encrypts the summary."""
        text = wording.summary(message)
        if self.held and isinstance(last := self.held[-1], Reply) and text.endswith(last.text):
            text = self.held.pop().text
        self.release()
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
        """Codex counts a prompt that was typed mid-turn as a turn."""
        self.release()
        kept = max(0, len(self._started_turns) - prompts)
        if turns := sum(self._started_turns[kept:]):
            self._events.append(Rewind(turns))
            self._proposed = ""
        del self._started_turns[kept:]

    def _close(self, end: TurnEnd | None) -> None:
        self._tools.abandon(answered=end is not None and end.outcome == "answered")
        if end:
            self._events.append(end)
        self._prompts_in_turn, self.has_replied, self._echo = None, False, None

    def _tell(self, said: Prompt | Reply | Carried) -> None:
        if isinstance(said, Reply):
            self.has_replied = True
            if "<proposed_plan>" in said.text:
                self._reply_with_plan(said)
            else:
                self._events.append(said)
        elif isinstance(said, Carried):
            self._events.append(said)
        elif said.text:
            self._prompt(said)

    def _reply_with_plan(self, reply: Reply) -> None:
        text, plan = wording.split_plan(reply.text)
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
        if wording.approves_plan(prompt.text):
            self.approve()


def _is_twin(item: Prompt | Reply | Carried, event: Prompt | Reply) -> bool:
    """An item may hold more than its event: a plan, citations, or context of a kind that we don't know."""
    if isinstance(item, Carried) or type(item) is not type(event):
        return False
    if item.text == event.text:
        return True
    return item.at is not None and event.at is not None and abs(event.at - item.at) < _SAME_MOMENT_SECONDS
