"""How a hook or a command asks the supervisor for a switch.

The asker leaves a proposal and waits for a verdict. Each proposal gets exactly one: whoever writes it first,
the supervisor or an asker that has given up, binds both. So a prompt is either held and carried, or let
through, and never both or neither.
"""

import os
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from changeover.core.decisions import Decision, Moment
from changeover.core.models import Model
from changeover.state.run import Run
from changeover.system.files import load_value, remove, save_document
from changeover.system.locks import Lock, LockBusyError

# Long enough for the supervisor to check the target's quota, and shorter than any agent waits for a hook.
PATIENCE_SECONDS = 20
_UNANSWERED = Decision(action="stay", reason="the run did not answer")


class Proposal(Struct, frozen=True, kw_only=True):
    moment: Moment = "prompt"
    id: str = ""
    prompt: str | None = None
    model: Model | None = None
    """The model that the user named, which need not be in the chain yet."""
    back: bool = False
    fresh: bool = False
    force: bool = False
    from_agent: bool = False
    """The agent's own tool call is asking, and should get to finish."""


def propose(run: Run, proposal: Proposal) -> Decision | None:
    """Leave `proposal` for the supervisor, and return its verdict.

    Returns None if the supervisor has died. The proposal then stays, so that `pickup` delivers its prompt.
    """
    proposal = replace(proposal, id=os.urandom(4).hex())
    try:
        # One at a time: a second proposal would overwrite the first.
        with Lock(run.files.request_file, PATIENCE_SECONDS):
            save_document(run.files.request_file, proposal, durable=proposal.prompt is not None)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while os.path.exists(run.files.request_file) and run.is_alive and time.monotonic() < deadline:
                time.sleep(0.01)
            return collect(run, proposal)
    except LockBusyError:
        return _UNANSWERED


def collect(run: Run, proposal: Proposal) -> Decision | None:
    """Return the verdict when the asker stops waiting. If there is none yet, settle it as `stay`."""
    if not run.is_alive and _verdict(run, proposal) is None:
        return None
    try:
        return settle(run, proposal, _UNANSWERED)
    except LockBusyError:
        # The supervisor hangs in the middle of its verdict. Without one, the prompt stays with its agent.
        return _verdict(run, proposal) or _UNANSWERED
    finally:
        remove(run.files.request_file)  # a supervisor that was killed after its verdict has left it


def pending_proposal(run: Run) -> Proposal | None:
    return load_value(run.files.request_file, Proposal)


def await_receipt(run: Run, proposal: Proposal, sleep: Callable[[float], None]) -> None:
    """Give the asker a moment to read its verdict and pass it on."""
    for _ in range(100):
        if _verdict(run, proposal) is None:
            break
        sleep(0.01)
    sleep(0.5 if proposal.from_agent else 0.05)


def settle(run: Run, proposal: Proposal, decision: Decision) -> Decision:
    """Give `decision` as the verdict unless there is one already, and return the one that stands."""
    with Lock(run.files.verdict_file("any")):
        if standing := _verdict(run, proposal):
            remove(run.files.verdict_file(proposal.id))  # both sides have now seen it
            return standing
        try:
            save_document(run.files.verdict_file(proposal.id), decision)
        finally:
            remove(run.files.request_file)  # on a full disk too, or it would be served after its time
        return decision


def _verdict(run: Run, proposal: Proposal) -> Decision | None:
    return load_value(run.files.verdict_file(proposal.id), Decision)
