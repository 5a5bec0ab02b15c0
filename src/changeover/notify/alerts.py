"""What happens at a limit when the work stays where it is: mark it, notify once, and write the handoff."""

from collections.abc import Callable

from changeover.core.decisions import WARNED, Decision
from changeover.core.models import Model
from changeover.notify.notice import Notice
from changeover.state.ledger import Ledger


def alert_once(
    ledger: Ledger,
    model: Model,
    decision: Decision,
    send: Callable[[Notice], None],
    *,
    write_handoff: Callable[[], object] | None = None,
    mark: str = WARNED,
) -> None:
    """Tell the user of the limit behind `decision`, and write the handoff if the work may have to move.

    The mark is kept in the account's ledger, so only the first process to see the limit sends a notice.
    A handoff belongs to one session, so it is written even if another process has sent the notice.
    """
    if decision.cause == "refusal":
        if ledger.mark_refusals(model.account):
            send(Notice.about("error", decision, model.name))
    elif ledger.mark(model.account, decision.windows, mark):
        send(Notice.about("threshold_warning", decision, model.name))
    if write_handoff and decision.needs_handoff:
        write_handoff()
