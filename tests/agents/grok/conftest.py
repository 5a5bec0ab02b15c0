import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest

from changeover.core.tasks import Session


class GrokSession:
    """A session folder that a test adds updates to."""

    def __init__(self, name="one", launched_in=None, **summary):
        self.folder = Path.home() / ".grok" / "sessions" / quote(launched_in or os.getcwd(), safe="") / name
        self.folder.mkdir(parents=True)
        self.path = self.folder / "updates.jsonl"
        self.session = Session(agent="grok", id=name, path=str(self.path))
        self.clock = 1_800_000_000
        self.write("summary.json", **summary)
        self.prompt("Add VAT.", promptIndex=0)

    def write(self, name, **fields):
        (self.folder / name).write_text(json.dumps(fields), encoding="utf-8")

    def add(self, kind, tokens=None, **fields):
        self.clock += 1
        meta = {"totalTokens": tokens, "streamStartMs": self.clock} if tokens else {}
        params = {"sessionId": self.session.id, "update": {"sessionUpdate": kind, **fields}, "_meta": meta}
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({"timestamp": self.clock, "params": params}), file=file)

    def prompt(self, text, **meta):
        self.add("user_message_chunk", content={"type": "text", "text": text}, _meta=meta)

    def say(self, text, tokens=None):
        self.add("agent_message_chunk", tokens, content={"type": "text", "text": text})

    def end_turn(self, total=None, calls=1):
        self.add("turn_completed", stop_reason="end_turn", usage={"totalTokens": total, "modelCalls": calls})


@pytest.fixture
def new_session(isolated_home):
    return GrokSession


@pytest.fixture
def grok(new_session):
    return new_session()
