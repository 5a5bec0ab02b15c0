"""The first prompt of a leg that we launched."""

from changeover.agents.engine.hook_events import Answer
from changeover.state.run import Run
from changeover.system.files import read_text


def welcome(run: Run) -> Answer:
    """Give the model the context that the launch left for this hook, and tell the user why the work moved."""
    return Answer(context=read_text(run.files.hook_context_file), message=read_text(run.files.welcome_file))
