"""The first prompt of a leg that we launched."""

from changeover.agents.engine.signals import Answer
from changeover.redaction.secrets import redact
from changeover.redaction.terminal_text import one_line
from changeover.state.run import Run
from changeover.state.tasks import load_task
from changeover.system.files import read_text

_SHOWN_CHARS = 300


def welcome(run: Run) -> Answer:
    """Give the model the context that the launch left for this hook, and tell the user why the work moved."""
    task = load_task(run.settings.layout, run.task_id)
    reasons = [leg.reason for leg in task.legs if leg.reason] if task else []
    lines = [f"Changeover: {reason}." for reason in reasons[-1:]]
    if prompt := read_text(run.files.held_prompt_file):
        lines.append(f"Your prompt came along: {one_line(redact(prompt), _SHOWN_CHARS)}")
    return Answer(context=read_text(run.files.hook_context_file), message=" ".join(lines) or None)
