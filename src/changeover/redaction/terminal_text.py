"""Makes text from a transcript safe to show: it cannot steer a terminal or reorder what is read."""

import re

# Patterns stay strings, so `re` compiles them on first use: most text needs none of them.
ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
    r"|(?:\x1b[]PX^_]|\x9d)[^\x07\x1b\x9c\x9d\n]*+(?:\x07|\x1b\\|\x9c)"  # titles, links, the clipboard
    r"|\x1b[ -/]*+[0-~]"
)
CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def is_plain(text: str) -> bool:
    """A quick test that `printable` has nothing to remove."""
    return text.replace("\n", "").replace("\t", "").isprintable()


def printable(text: str) -> str:
    """Remove escape sequences, controls, bidi overrides and lone surrogates. Every line ends in LF."""
    if is_plain(text):
        return text
    # A lone CR separates the frames of a progress bar, which must not run together.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(f"{ESCAPE}|{CONTROL}", "", text)


def one_line(text: str, limit: int) -> str:
    """Printable text on one line of at most `limit` characters. Redact first: a cut can hide a secret."""
    line = " ".join(printable(text).split())
    if len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…" if limit > 0 else ""
