"""An event that the user should hear of, and the one line that tells of it on every channel."""

from collections.abc import Sequence
from typing import Literal, Self

from msgspec import Struct

from changeover.core import wording
from changeover.core.decisions import Decision
from changeover.redaction.secrets import REDACTED, redact
from changeover.redaction.terminal_text import one_line

Kind = Literal["switch", "return", "error", "threshold_warning", "attention", "finish"]

# With these, a message fits every service even if each character needs its longest escape.
_MAX_NAME_CHARS = 60
_MAX_REASON_CHARS = 500

_HEADLINES = {
    "switch": "switched",
    "return": "returned",
    "error": "error",
    "threshold_warning": "near a limit",
    "attention": "waiting for you",
    "finish": "finished",
}


class Notice(Struct, frozen=True):
    kind: Kind
    reason: str
    source: str | None = None
    """The model that had the work."""
    target: str | None = None
    """The model that has it now, or would get it next."""
    resets_at: float | None = None
    is_retry: bool = False
    """Whether `resets_at` is no reset, but only the time of the next try."""

    @classmethod
    def about(cls, kind: Kind, decision: Decision, source: str | None) -> Self:
        target = decision.target if decision.action == "switch" else None
        return cls(kind, decision.reason, source, target, decision.until, decision.is_retry)


def compose(notice: Notice, project: str, now: float, secrets: Sequence[str] = ()) -> str:
    """Write the redacted line. `secrets` are the channels' own tokens and URLs, which redaction may miss."""

    def safe(text: str | None, limit: int = _MAX_NAME_CHARS) -> str:
        text = text or ""
        for secret in filter(None, secrets):
            text = text.replace(secret, REDACTED)
        return one_line(redact(text), limit)

    sentences = [
        f"Changeover in {safe(project)}: {_headline(notice.kind, safe(notice.source), safe(notice.target))}."
    ]
    if reason := safe(notice.reason, _MAX_REASON_CHARS).removesuffix("."):
        sentences.append(f"Why: {reason}.")
    if notice.resets_at is not None and notice.resets_at > now:
        when, wait = wording.clock_time(notice.resets_at, now), wording.duration(notice.resets_at - now)
        sentences.append(
            f"{'The next try is' if notice.is_retry else 'The limit resets'} at {when}, in {wait}."
        )
    return " ".join(sentences)


def _headline(kind: str, source: str, target: str) -> str:
    if kind == "switch" and source and source == target:
        return f"started a fresh session of {target}"
    if kind == "return" and source and source == target:
        return f"went on with {target}"
    moved = kind in ("switch", "return")
    origin, destination = (" from ", " to ") if moved else (" on ", ", next is ")
    return _HEADLINES[kind] + (source and origin + source) + (target and destination + target)
