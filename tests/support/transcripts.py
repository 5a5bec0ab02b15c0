"""Reading sessions back in tests."""

from pathlib import Path

from msgspec.structs import replace

from changeover.core.events import Call, Folder, Prompt, Reply

FIXTURES = Path(__file__).parents[1] / "fixtures"


class CallWith:
    """Equal to any `Call` that has these fields."""

    def __init__(self, **fields):
        self.fields = fields

    def __eq__(self, other):
        return isinstance(other, Call) and all(getattr(other, k) == v for k, v in self.fields.items())

    def __repr__(self):
        return f"CallWith({self.fields})"


def passed(command, **fields):
    return CallWith(kind="command", subject=command, outcome="ok", **fields)


def failed(command, exit_code, output):
    return CallWith(kind="command", subject=command, outcome="failed", exit_code=exit_code, output=output)


def cut_off(tool, subject):
    return CallWith(tool=tool, subject=subject, outcome="cut_off")


FINISHED_COMMANDS = (CallWith(kind="command", outcome="ok"), CallWith(kind="command", outcome="failed"))
CUT_OFF_CALLS = (CallWith(outcome="cut_off"),)


def events_in(reader, path, *kinds):
    """The file's events without their times. A kind is a class of events, or a tuple of `CallWith`.

    With no kinds, only the folder is left out, and the calls whose effect is an event of its own.
    """
    events = reader.read_events(reader.session_at(str(path)))
    return [_timeless(event) for event in events if _is_wanted(event, kinds)]


def _timeless(event):
    if isinstance(event, Reply):
        return Reply(event.text)
    return replace(event, at=None) if isinstance(event, Prompt) else event


def events_of(reader, writer, *kinds):
    """The same, of what a session writer has written so far."""
    writer.log.file.flush()
    return events_in(reader, writer.log.file.name, *kinds)


def outputs_in(reader, path):
    return [call.output for call in events_in(reader, path, Call)]


def _is_wanted(event, kinds):
    if kinds:
        return any(event in kind if isinstance(kind, tuple) else isinstance(event, kind) for kind in kinds)
    has_effect = isinstance(event, Call) and event.kind in ("edit", "plan", "question")
    return not (has_effect or isinstance(event, Folder))
