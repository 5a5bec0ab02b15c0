"""Prompts that the user sent while the agent was at work.

Most agents keep them only in memory until their turn comes, so ending the agent would lose them.
"""

from itertools import takewhile

from msgspec.structs import replace

from changeover.agents.engine.hook_protocol import is_whole_as_text
from changeover.core.decisions import Decision
from changeover.redaction.secrets import redact
from changeover.state import proposals
from changeover.supervisor.machine import Handoff, Machine
from changeover.supervisor.run_store import RunStore

# An agent that has submitted no prompt for this long is not going to submit another.
_PATIENCE_SECONDS = 1.0
_NAP_SECONDS = 0.02
# A handoff may cut a long prompt, so only its opening is looked for.
_OPENING_CHARS = 60


class QueuedPrompts:
    """Our copies come from the keys, and the user may since have taken one back. So they are never sent."""

    def __init__(self, machine: Machine, store: RunStore) -> None:
        self._machine, self._store = machine, store
        self._last_sent = machine.typing().sent
        self._texts: list[str] = []

    def note(self, *, is_at_work: bool) -> None:
        """Take note of what the user has just sent, if anything. `is_at_work` is how the agent was before."""
        sent = self._machine.typing().sent
        if sent and sent != self._last_sent and is_at_work and is_whole_as_text(sent.text):
            self._texts.append(sent.text)
        self._last_sent = sent

    def clear(self) -> None:
        self._texts.clear()

    def collect(self, handoff: Handoff | None, decision: Decision) -> None:
        """Let the agent submit those that `handoff` lacks, and hold each one that its hook asks about."""
        machine, store = self._machine, self._store
        if not self._missing_from(handoff):
            return
        quiet_since = machine.now()
        while 0 <= machine.now() - quiet_since < _PATIENCE_SECONDS:
            machine.sleep(_NAP_SECONDS)
            if (proposal := proposals.pending_proposal(store.run)) and proposal.prompt:
                joined = "\n\n".join(filter(None, (store.held_prompt, proposal.prompt)))
                store.answer(replace(proposal, prompt=joined), decision)
                proposals.await_receipt(store.run, proposal, machine.sleep)
                quiet_since = machine.now()

    def tell_of_lost(self, handoff: Handoff | None) -> None:
        lost = f"a prompt that you queued in {self._store.run.current} did not come along."
        for text in self._missing_from(handoff):
            # A single word may be a password that one of the agent's commands asked for.
            quote = f" It read: {redact(text)}" if len(text.split()) > 1 else ""
            self._machine.tell(lost + quote, lasting=True)

    def _missing_from(self, handoff: Handoff | None) -> list[str]:
        """Those that the next agent would not get. A queue keeps its order, so they are the last ones."""
        if not (self._texts and handoff):
            return []
        prompt = handoff.prompt_to_send(self._store.held_prompt) or ""
        carried = _without_spaces(handoff.for_delivery(None) + redact(prompt))

        def is_missing(text: str) -> bool:
            return _without_spaces(redact(text))[:_OPENING_CHARS] not in carried

        return [*takewhile(is_missing, reversed(self._texts))][::-1]


def _without_spaces(text: str) -> str:
    return "".join(text.split())
