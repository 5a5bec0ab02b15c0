"""Transcripts that we keep ourselves, redacted, for sessions that leave no file for us to read."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator

import msgspec

from changeover import events
from changeover.agents.launching import LAUNCH_LINE, Launch
from changeover.agents.shared.session_files import entries, newest_first
from changeover.readings.gauge import Gauge
from changeover.redaction.secrets import redact
from changeover.storage.fastjson import serialize
from changeover.storage.files import append_line, write_atomically
from changeover.storage.jsonl import first_records
from changeover.storage.layout import kept_transcripts_folder, project_root, unique_name
from changeover.storage.stream import read_records
from changeover.tasks import Session

_KINDS: dict[str, type[events.Event]] = {
    kind.__name__: kind
    for kind in (events.Prompt, events.Reply, events.Command, events.Edit, events.CutOff, events.TurnEnd)
}


def keep(
    agent: str, session_id: str, root: str, happened: Iterable[events.Event], gauge: Gauge | None = None
) -> Session:
    """Write, or replace, the transcript of a session in the worktree `root`."""
    name = unique_name(session_id, unique_name(root, agent))
    path = os.path.join(kept_transcripts_folder(), f"{name}.jsonl")
    heading = serialize({"kept_for": agent, "id": session_id, "gauge": vars(gauge or Gauge())})
    write_atomically(path, "".join(f"{line}\n" for line in [heading, *map(_line, happened)]))
    return Session(agent=agent, id=session_id, path=path)


def keep_launch(launch: Launch) -> Session:
    """Begin the transcript of a launch with what the agent's own would show of its prompt."""
    prompt = LAUNCH_LINE if launch.handoff else launch.request
    opening = [events.Prompt(prompt, time.time())] if prompt else []
    return keep(launch.model.agent, str(uuid.uuid4()), project_root(launch.folder), opening)


def add(session: Session, happened: Iterable[events.Event]) -> None:
    for event in happened:
        append_line(session.path, _line(event))


def sessions_of(agent: str, root: str | None) -> Iterator[Session]:
    """The latest first."""
    prefix = unique_name(root, agent) if root else agent
    files = (file for file in entries(kept_transcripts_folder()) if file.name.startswith(prefix))
    return filter(None, (session_in(agent, path) for path in newest_first(files)))


def session_in(agent: str, path: str) -> Session | None:
    heading = next(first_records(path), {})
    return Session(agent=agent, id=heading["id"], path=path) if heading.get("kept_for") == agent else None


def read_events(session: Session) -> Iterator[events.Event]:
    for record in filter(None, read_records(session.path, msgspec.json.Decoder(dict))):
        if kind := _KINDS.get(str(record.get("event"))):
            try:
                yield msgspec.convert(record, kind)
            except (msgspec.ValidationError, UnicodeError):
                yield events.Skipped(1)


def _line(event: events.Event) -> str:
    fields = msgspec.structs.asdict(event)
    safe = {name: redact(value) if isinstance(value, str) else value for name, value in fields.items()}
    return serialize({"event": type(event).__name__, **safe})
