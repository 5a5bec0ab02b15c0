"""Rewinds. Claude Code writes nothing for one: the next prompt just takes the parent of an earlier one."""

from changeover.agents.claude.records import Entry

START = "start"
"""Stands for the parent of a session's first record."""


class Branches:
    """Only a sibling replaces a branch. Real chains often name a parent that the file lacks."""

    def __init__(self) -> None:
        self._turns = 0
        self._turns_at: dict[str | None, int] = {}
        self._last_fork: str | None = None

    def pass_through(self, entry: Entry) -> None:
        """A notice or a built-in command may stand between the fork and the prompt that follows it."""
        if entry.uuid and entry.parent_uuid in self._turns_at:
            self._turns_at[entry.uuid] = self._turns_at[entry.parent_uuid]

    def cancel_turn(self) -> None:
        self._turns -= 1
        self._turns_at.pop(self._last_fork, None)

    def start_turn(self, parent: str | None) -> int:
        """Return how many turns a prompt replaces. `parent` is None if it is not in the file."""
        kept = self._turns_at.get(parent, self._turns)
        replaced = max(0, self._turns - kept)
        while replaced and next(reversed(self._turns_at.values())) > kept:
            self._turns_at.popitem()
        self._turns -= replaced
        self._last_fork = parent
        if parent:
            self._turns_at[parent] = self._turns
        self._turns += 1
        return replaced
