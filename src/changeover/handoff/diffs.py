"""The uncommitted diff, redacted and then shortened."""

import re
from collections.abc import Iterable

from changeover.handoff.quoting import CUT, MARGIN_CHARS, head_of
from changeover.redaction.files import redact_diff
from changeover.redaction.terminal_text import printable

_DIFF_FILES = 20


def shortened_diff(diff: str, edited: Iterable[str], chars: int) -> str:
    """Redact a diff and fit it in `chars`. Files get equal parts, and the `edited` ones come first."""
    headers = tuple(f" b/{path}" for path in edited)
    patches = [patch for patch in re.split(r"(?m)^(?=diff --git )", diff) if patch]
    patches.sort(key=lambda patch: not patch.partition("\n")[0].endswith(headers))
    chosen = [printable(redact_diff(_start_of(patch, chars))).rstrip("\n") for patch in patches[:_DIFF_FILES]]
    chars -= len(CUT) + 1
    # The shortest go first, so that the longer ones share whatever room those do not need.
    for done, index in enumerate(sorted(range(len(chosen)), key=lambda index: len(chosen[index]))):
        part = chars // (len(chosen) - done) - 1
        if len(chosen[index]) > part:
            chosen[index] = f"{head_of(chosen[index], part - len(CUT) - 1)}\n{CUT}" if part > 50 else ""
        chars -= len(chosen[index]) + 1
    if len(patches) > _DIFF_FILES and any(chosen):
        chosen.append(CUT)
    return "\n".join(filter(None, chosen))


def _start_of(patch: str, chars: int) -> str:
    """Cut a raw patch well past what can be shown, at a line's end so that no secret is cut in two."""
    limit = chars + MARGIN_CHARS
    return patch if len(patch) <= limit else patch[: patch.rfind("\n", 0, limit) + 1] + CUT
