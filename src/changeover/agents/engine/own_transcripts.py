"""Transcripts that we keep ourselves, redacted, for sessions that leave no file for us to read."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict

from changeover.agents.engine import sessions
from changeover.agents.engine.conversation import Conversation
from changeover.agents.engine.launching import LAUNCH_LINE, Launch
from changeover.agents.engine.observations import Observation
from changeover.config.load import load_config
from changeover.core import events
from changeover.core.gauge import Gauge
from changeover.core.tasks import Session
from changeover.fastpath.transcripts import first_records
from changeover.fastpath.values import count, object_at, parse_object
from changeover.state.layout import Layout, state_folder, unique_name
from changeover.system.files import append_line, write_atomically
from changeover.system.stored import serialize
from changeover.system.stream import read_records
from changeover.system.worktrees import project_root

_KINDS: dict[str, type[events.Event]] = {
    kind.__name__: kind for kind in (events.Prompt, events.Reply, events.Edit, events.Folder, events.TurnEnd)
}


class _KeptCall(msgspec.Struct):
    """A call as it is stored. The defaults read the `Command` and `CutOff` records that older copies have."""

    tool: str = "exec"
    kind: events.CallKind = "command"
    subject: str = ""
    command: str = ""
    outcome: events.Outcome | None = None
    failed: bool = False
    exit_code: int | None = None
    output: str = ""


def keep(
    agent: str,
    session_id: str,
    root: str,
    happened: Iterable[events.Event],
    gauge: Gauge | None = None,
    changed_at: float | None = None,
) -> Session:
    """Write, or replace, the transcript of a session in the worktree `root`."""
    path = os.path.join(_folder(), f"{unique_name(session_id, unique_name(root, agent))}.jsonl")
    heading = serialize({"kept_for": agent, "id": session_id, "gauge": asdict(gauge or Gauge())})
    lines, changed_at = [heading, *map(_line, happened)], changed_at or time.time()
    if (unwritten := sessions.UNWRITTEN.get()) is None:
        write_atomically(path, "".join(f"{line}\n" for line in lines))
        os.utime(path, (changed_at, changed_at))
    else:
        unwritten[path] = changed_at, lines
    return Session(agent=agent, id=session_id, path=path)


def keep_launch(launch: Launch) -> Session:
    """Begin the transcript of a launch with what the agent's own would show of its prompt."""
    prompt = LAUNCH_LINE if launch.handoff else launch.held_prompt
    opening = [events.Prompt(prompt, time.time())] if prompt else []
    return keep(launch.model.agent, os.urandom(16).hex(), project_root(launch.folder), opening)


def add(session: Session, happened: Iterable[events.Event]) -> None:
    for event in happened:
        append_line(session.path, _line(event))


class OwnTranscripts(msgspec.Struct, frozen=True):
    """The `Transcripts` of an agent that has none that we can read: each launch's prompt, and its answer."""

    agent: str

    def find_sessions(
        self,
        home: str,
        root: str | None,
        is_wanted: sessions.Wanted | None = None,
        other_roots: Sequence[str] = (),
    ) -> Iterator[Session]:
        prefix = tuple(unique_name(each, self.agent) for each in (root, *other_roots)) if root else self.agent
        files = (file.path for file in sessions.entries(_folder()) if file.name.startswith(prefix))
        return filter(None, map(self.session_at, sessions.newest_first(files, is_wanted)))

    def session_by_id(self, home: str, session_id: str) -> Session | None:
        return next((session for session in self.find_sessions(home, None) if session.id == session_id), None)

    def session_at(self, path: str) -> Session | None:
        return session_in(self.agent, path)

    def modified_at(self, session: Session) -> float | None:
        return modified_at(session) if session.agent == self.agent else None

    def working_folder(self, session: Session) -> str | None:
        """Return None: a kept session works where it was launched, and its leg records that."""
        return None

    def read_events(self, session: Session) -> Iterator[events.Event]:
        return read_events(session)


def session_in(agent: str, path: str) -> Session | None:
    heading = next(first_records(path), {})
    is_ours = heading.get("kept_for") == agent and isinstance(heading.get("id"), str)
    return Session(agent=agent, id=heading["id"], path=path) if is_ours else None


def modified_at(session: Session) -> float | None:
    held = (sessions.UNWRITTEN.get() or {}).get(session.path)
    return held[0] if held else sessions.modified_at(session)


def observe(session: Session) -> Observation:
    """Return the gauge that was stored with the transcript."""
    stored = object_at(next(first_records(session.path), {}), "gauge")
    return Observation(gauge=Gauge(**{field: count(stored.get(field)) for field in asdict(Gauge())}))


def read_events(session: Session) -> Iterator[events.Event]:
    held = (sessions.UNWRITTEN.get() or {}).get(session.path)
    stored = read_records(session.path, msgspec.json.Decoder(dict))
    records = (parse_object(line.encode()) for line in held[1]) if held else stored
    return Conversation({}).read(records, _read_record)


def _read_record(record: dict[str, Any], conversation: Conversation) -> None:
    name = str(record.get("event"))
    try:
        if name in _KINDS:
            conversation.add(msgspec.convert(record, _KINDS[name]))
        elif name in ("Call", "Command", "CutOff"):
            call = msgspec.convert(record, _KeptCall)
            outcome = call.outcome or ("cut_off" if name == "CutOff" else "failed" if call.failed else "ok")
            subject = call.subject or call.command
            conversation.add(events.Call(call.tool, call.kind, subject, outcome, call.exit_code, call.output))
    except (msgspec.ValidationError, UnicodeError):
        conversation.skipped += 1


def _folder() -> str:
    root = project_root(os.getcwd())
    return Layout(state=state_folder(load_config(root).paths.context_dir), root=root).transcripts_folder


def _line(event: events.Event) -> str:
    from changeover.redaction.secrets import redact  # Most commands only look for these transcripts.

    fields = msgspec.structs.asdict(event)
    if isinstance(event, events.Call):
        fields = {name: fields[name] for name in ("tool", "kind", "subject", "outcome", "exit_code")}
        # Other output is not stored: it could be any file that the agent read.
        fields["output"] = event.output if event.kind == "command" and event.outcome == "failed" else ""
    safe = {name: redact(value) if isinstance(value, str) else value for name, value in fields.items()}
    return serialize({"event": type(event).__name__, **safe})
