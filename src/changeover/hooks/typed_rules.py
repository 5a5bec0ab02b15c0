"""Rules and set-up that the user typed as arguments of a session that no run supervises."""

import contextlib
import os

import psutil

from changeover.hooks.call import Call
from changeover.project.guardrails import note_session


def note_arguments(call: Call) -> None:
    """Save the calling agent's arguments, because it may be gone when a handoff or `pickup` needs them."""
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process().parents():
            argv = process.cmdline()
            # A CLI that is a script comes after its interpreter.
            names = [os.path.splitext(os.path.basename(word))[0] for word in argv[:2]]
            if call.agent.executables[0] in names:
                args = argv[names.index(call.agent.executables[0]) + 1 :]
                if any(word.startswith("-") for word in args):
                    from changeover.handoff.setup.origin import note_setup_arguments

                    note_session(call.settings.layout, call.session, args, process.cwd())
                    note_setup_arguments(call.settings.layout, call.session, args, process.cwd())
                return
