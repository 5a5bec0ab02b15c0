"""Reading sessions back in tests."""

from pathlib import Path

from msgspec.structs import replace

from changeover.events import Prompt, Reply

FIXTURES = Path(__file__).parents[1] / "fixtures"


def events_in(reader, path, *kinds):
    """The file's events of these kinds, or else of all kinds, without their times."""
    events = reader.read_events(reader.session_at(str(path)))
    timeless = (replace(event, at=None) if isinstance(event, Prompt | Reply) else event for event in events)
    return [event for event in timeless if not kinds or isinstance(event, kinds)]


def events_of(reader, writer, *kinds):
    """The same, of what a session writer has written so far."""
    writer.log.file.flush()
    return events_in(reader, writer.log.file.name, *kinds)
