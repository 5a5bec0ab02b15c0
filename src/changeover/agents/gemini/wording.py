"""Telling what the user typed from what Gemini CLI writes in the user's role (0.72.0)."""

import re
from itertools import pairwise

from changeover.agents.gemini.live import ATTACHMENTS
from changeover.agents.gemini.records import Record, texts_of

_NOT_TYPED = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    "I ran the following shell command:",
    "System: Please continue.",
    "System: Potential loop detected.",
    "[System: You ",
    "### [System Note:",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
# What a hook says has its angle brackets escaped.
_HOOK_CONTEXT = re.compile(r"\A<hook_context>[^<]*</hook_context>\s*")


def typed_text(message: Record) -> str | None:
    parts = (_HOOK_CONTEXT.sub("", part) for part in texts_of(message.content))
    sent, has_attachments, _ = "".join(parts).partition(f"\n{ATTACHMENTS}")
    shown = _HOOK_CONTEXT.sub("", "".join(texts_of(message.display_content)))
    if not sent.strip() or sent.lstrip().startswith(_NOT_TYPED):
        return None
    if shown and (has_attachments or shown.startswith("/")):
        return shown.partition(f"\n{ATTACHMENTS}")[0]
    # A hook that refuses the turn's end sends its reason as a prompt, and the last real one is shown.
    return None if shown and shown.strip() not in sent else sent


def attached_files(message: Record) -> list[str]:
    parts = pairwise(texts_of(message.content))
    return [content for label, content in parts if label.startswith("\nContent from @")]


def summary_in(message: Record, following: Record | None) -> str | None:
    """The model writes a summary as it likes, but the CLI always acknowledges it in the same words."""
    words = "".join(texts_of(message.content))
    is_acknowledged = following and not following.tokens and texts_of(following.content) == [_ACKNOWLEDGEMENT]
    if not (is_acknowledged or words.startswith("<state_snapshot>")) or words.startswith(_NOT_TYPED):
        return None
    return words.rpartition("<state_snapshot>")[2].partition("</state_snapshot>")[0].strip()
