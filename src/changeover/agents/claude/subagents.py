"""The files that Claude Code's subagents changed. Nothing else of theirs belongs to the conversation."""

import os
from collections.abc import Iterator

from changeover.agents.claude.records import ENTRY, Entry
from changeover.agents.claude.tools import EDITORS, Tools
from changeover.agents.shared.session_files import is_plain_id
from changeover.events import Edit, Event
from changeover.storage.stream import read_records


class Subagents:
    def __init__(self, transcript: str, home: str) -> None:
        self._beside = os.path.dirname(transcript)
        self._folder = os.path.join(os.path.splitext(transcript)[0], "subagents")
        self._events: list[Event] = []
        self._tools = Tools(self._events, home)
        self._read: set[str] = set()

    def edits_in(self, entry: Entry) -> list[Edit]:
        if entry.message and isinstance(entry.message.content, tuple):
            for block in entry.message.content:
                if block.type == "tool_result":
                    self._tools.finish(block, entry)
                elif block.name in EDITORS:
                    self._tools.start(block)
        edits = [event for event in self._events if isinstance(event, Edit)]
        self._events.clear()
        return edits

    def edits_by(self, agent_id: str) -> Iterator[Edit]:
        if is_plain_id(agent_id):
            # 2.0 kept these files beside the session's own.
            for folder in (self._folder, self._beside):
                yield from self._edits_at(os.path.join(folder, f"agent-{agent_id}.jsonl"))

    def other_edits(self) -> Iterator[Edit]:
        """Of teammates, and of subagents that were cut off before a result named them."""
        for folder, _, names in sorted(os.walk(self._folder)):
            for name in sorted(names):
                if name.endswith(".jsonl"):
                    yield from self._edits_at(os.path.join(folder, name))

    def _edits_at(self, path: str) -> Iterator[Edit]:
        if path not in self._read and os.path.isfile(path) and os.access(path, os.R_OK):
            self._read.add(path)
            for entry in filter(None, read_records(path, ENTRY)):
                yield from self.edits_in(entry)
