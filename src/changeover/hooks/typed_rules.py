"""Rules and set-up that the user typed as arguments of a session that no run supervises."""

from changeover.hooks.call import Call
from changeover.project.guardrails import note_session


def note_arguments(call: Call) -> None:
    """Save the calling agent's arguments, because it may be gone when a handoff or `pickup` needs them."""
    args, folder = call.command_line()
    if any(word.startswith("-") for word in args):
        from changeover.handoff.setup.origin import note_setup_arguments

        note_session(call.settings.layout, call.session, args, folder)
        note_setup_arguments(call.settings.layout, call.session, args, folder)
