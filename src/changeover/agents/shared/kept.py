"""Transcripts that we keep ourselves, redacted, for sessions that leave no file for us to read."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from changeover import events
from changeover.agents.launching import LAUNCH_LINE, Launch
from changeover.agents.shared import session_files
from changeover.config.load import load_config
from changeover.readings.gauge import Gauge
from changeover.redaction.secrets import redact
from changeover.storage.fastjson import parse_object, serialize
from changeover.storage.files import append_line, write_atomically
from changeover.storage.jsonl import first_records
from changeover.storage.layout import Layout, state_folder, unique_name
from changeover.storage.project import project_root
from changeover.storage.stream import read_records
from changeover.tasks import Session

_KINDS: dict[str, type[events.Event]] = {
    kind.__name__: kind
    for kind in (events.Prompt, events.Reply, events.Command, events.Edit, events.CutOff, events.TurnEnd)
}
# Inside `in_memory`: each transcript's time and lines, by the path that it would have.
_unwritten: dict[str, tuple[float, list[str]]] | None = None


@contextmanager
def in_memory() -> Iterator[None]:
    """For a command that promises to write nothing."""
    global _unwritten
    _unwritten = {}
    try:
        yield
    finally:
        _unwritten = None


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
    heading = serialize({"kept_for": agent, "id": session_id, "gauge": vars(gauge or Gauge())})
    lines, changed_at = [heading, *map(_line, happened)], changed_at or time.time()
    if _unwritten is None:
        write_atomically(path, "".join(f"{line}\n" for line in lines))
        os.utime(path, (changed_at, changed_at))
    else:
        _unwritten[path] = changed_at, lines
    return Session(agent=agent, id=session_id, path=path)


def keep_launch(launch: Launch) -> Session:
    """Begin the transcript of a launch with what the agent's own would show of its prompt."""
    prompt = LAUNCH_LINE if launch.handoff else launch.request
    opening = [events.Prompt(prompt, time.time())] if prompt else []
    return keep(launch.model.agent, os.urandom(16).hex(), project_root(launch.folder), opening)


def add(session: Session, happened: Iterable[events.Event]) -> None:
    for event in happened:
        append_line(session.path, _line(event))


def sessions_of(agent: str, root: str | None) -> Iterator[Session]:
    """The latest first."""
    prefix = unique_name(root, agent) if root else agent
    files = (file for file in session_files.entries(_folder()) if file.name.startswith(prefix))
    return filter(None, (session_in(agent, path) for path in session_files.newest_first(files)))


def session_in(agent: str, path: str) -> Session | None:
    heading = next(first_records(path), {})
    is_ours = heading.get("kept_for") == agent and isinstance(heading.get("id"), str)
    return Session(agent=agent, id=heading["id"], path=path) if is_ours else None


def modified_at(session: Session) -> float | None:
    held = (_unwritten or {}).get(session.path)
    return held[0] if held else session_files.modified_at(session)


def read_events(session: Session) -> Iterator[events.Event]:
    held = (_unwritten or {}).get(session.path)
    stored = read_records(session.path, msgspec.json.Decoder(dict))
    for record in filter(None, (parse_object(line.encode()) for line in held[1]) if held else stored):
        if kind := _KINDS.get(str(record.get("event"))):
            try:
                yield msgspec.convert(record, kind)
            except (msgspec.ValidationError, UnicodeError):
                yield events.Skipped(1)


def _folder() -> str:
    root = project_root(os.getcwd())
    return Layout(state=state_folder(load_config(root).paths.context_dir), root=root).transcripts_folder


def _line(event: events.Event) -> str:
    fields = msgspec.structs.asdict(event)
    safe = {name: redact(value) if isinstance(value, str) else value for name, value in fields.items()}
    return serialize({"event": type(event).__name__, **safe})
