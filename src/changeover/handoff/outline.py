"""The fixed words of a handoff, which `earlier` must find again in one that comes back to us."""

from typing import Literal

from changeover.agents.engine.hook_events import OUR_MARK

FIRST_LINE = f"{OUR_MARK} Handoff of a coding task."
LAST_LINE = f"{OUR_MARK} End of handoff."
COPIED_NOTE = "The earlier requests and their replies are the messages before this one."

REQUEST = "Request"
QUEUED = "Added during request"
ANSWER = "Answer during request"
OPEN = "OPEN"
STATES = {"answered": "finished", "interrupted": "interrupted"}
"""What a request that is not open is called, by its outcome. Any other outcome is `UNFINISHED`."""
UNFINISHED = "cut short"
FOLLOWS = "Its text follows this handoff, as the user typed it.\n"

APPROVED = "Approved by the user"
PROPOSED = "Proposed, and NOT approved"
SUMMARY = "The agent's own summary of the work up to here"
TODO_MARKS: dict[Literal["pending", "in_progress", "completed"], str] = {
    "in_progress": "[in progress]",
    "pending": "[pending]",
    "completed": "[done]",
}
