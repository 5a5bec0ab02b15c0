"""An unknown agent's transcripts cannot be read."""

from changeover.core.tasks import Session


def modified_at(session: Session) -> float | None:
    """None, as for a transcript that is gone, so that nothing tries to read or resume it."""
    return None
