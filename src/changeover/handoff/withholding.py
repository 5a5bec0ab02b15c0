"""Keeps denied files out of what a handoff takes from the transcripts."""

from msgspec.structs import replace

from changeover.handoff.facts import Facts
from changeover.handoff.quoting import CUT
from changeover.memory.denied_files import DeniedFiles

_WITHHELD = "[left out: the command names a file that the user denied]"


def withhold_denied(facts: Facts, walls: DeniedFiles) -> None:
    """Drop the denied files from the edits, and the output of each command that names one.

    The agent may have reached such a file before it was denied, or while only another agent had the rule.
    """
    if not walls:
        return
    facts.edits = {path: action for path, action in facts.edits.items() if not walls.hides(path)}
    for attempt in facts.attempts:
        if walls.names_hidden(attempt.failure.command):
            attempt.failure = replace(
                attempt.failure, command=_first_line(attempt.failure.command), output=_WITHHELD
            )
    facts.cut_offs = [
        replace(call, subject=_first_line(call.subject)) if walls.names_hidden(call.subject) else call
        for call in facts.cut_offs
    ]


def _first_line(command: str) -> str:
    """Further lines are often the file's text, in a here-document or a patch."""
    first, _, rest = command.strip().partition("\n")
    return f"{first} {CUT}" if rest else first
