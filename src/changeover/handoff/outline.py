"""The fixed words of a handoff, which `earlier` must find again in one that comes back to us."""

from typing import Literal

from changeover.agents.engine.signals import OUR_MARK

FIRST_LINE = f"{OUR_MARK} Handoff of a coding task."
LAST_LINE = f"{OUR_MARK} End of handoff."

WORDS = "What the user said"
NOTES = "Notes"
PLAN = "Plan"
TODOS = "Todos"
STANDING = "Where the work stands"
LAST_WORDS = "The agent's last words"
FILES = "Files changed"
REPOSITORY = "Repository"
DEAD_ENDS = "What was tried and failed"
DECISIONS = "The agent's decisions"
SUMMARY = "The agent's own summary"
DIFF = "Uncommitted diff"
ANSWERS = "Earlier answers"
MEMORY = "From the project's memory"

REQUEST = "Request"
QUEUED = "Added during request"
ANSWER = "Answer during request"
OPEN = "OPEN"
STATES = {"answered": "finished", "interrupted": "interrupted"}
"""By a turn's outcome."""
UNFINISHED = "cut short"

APPROVED = "Approved by the user"
FAILING = "Last failing command"
TODO_MARKS: dict[Literal["pending", "in_progress", "completed"], str] = {
    "in_progress": "[in progress]",
    "pending": "[pending]",
    "completed": "[done]",
}
ERROR_PREFIX = "  error: "
CONCLUSION_PREFIX = "  agent: "
PASSED_LATER = "  (this command succeeded later)"
