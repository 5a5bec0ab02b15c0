"""Finds secrets that have no name beside them: a printed key, and a word that can only be a password."""

import re
from collections.abc import Iterator

from changeover.redaction import names, public, values
from changeover.redaction.values import Span

# A line that holds one value, perhaps after the line number that a tool gives a file's first line.
LONE_LINE = r"(?a)\n *+(?:1\W)?([\w+/!#$%&*@^~-]{8,300}+=?=?)[\r\f]*+(?![^\n])"
# A symbol that is inside a word, or that may end a password.
SYMBOL_IN_WORD = r"(?a)[!#$&*@](?:(?<=[^\W_].)[^\W_]|(?<=\d.)|(?<=[a-z]!))"
WORD_ENDS = " \t\r\n\f\"'`:(,"
SIGN_IN_WORDS = ("pass", "pw", "login", "log in", "logged in", "sign in", "cred", "auth")
# What people do to make a password: "!" inside a word (but not a spreadsheet's `Sheet1!A1`), a number
# and "!", two words joined by a symbol and followed by a number, or a digit in the place of a letter.
PASSWORD_HABITS = r"!(?![A-Z]{1,2}\d)\w|\d\d!|[a-z][#&*@][A-Za-z]++\d\d|[A-Za-z][0134]{1,2}[a-z]{2}"
LINE_CHARS = 160


def find(text: str, lower: str) -> Iterator[Span]:
    if "\n" in text:
        yield from _printed_secrets(text)
    if any(map(text.__contains__, "!#$&*@")):
        yield from _passwords(text, lower)


def _printed_secrets(text: str) -> Iterator[Span]:
    """Values that stand alone under a line that names a secret, such as `cat master.key`."""
    for line in re.finditer(LONE_LINE, text):
        value = line[1]
        if value.isalpha() and len(value) < 16:
            continue
        above = text[max(0, line.start() - LINE_CHARS) : line.start()].rstrip().rpartition("\n")[2]
        if (
            not (names.mentions_a_secret(above) or " rand " in above)
            or "pub" in above.lower()
            or "sum" in above
        ):
            continue
        # A commit's hash or a UUID is a secret only as the output of a command that names one.
        is_output = above.startswith(("$ ", "cat ", "==> ")) and "git " not in above
        is_secret = values.is_printed_secret(value) or (is_output and values.is_opaque(value))
        if is_secret and not public.is_public(text, *line.span(1)):
            yield line.span(1)


def _passwords(text: str, lower: str) -> Iterator[Span]:
    """Words of letters, digits and symbols that show a password's habits or stand near "login"."""
    end = 0
    for symbol in re.finditer(SYMBOL_IN_WORD, text):
        if (at := symbol.start()) < end:
            continue
        start, end = _word_around(text, at)
        word = text[start:end].rstrip(".;)")
        if len(word) < 8 or not any(map(str.isdigit, word)):
            continue
        if "@" in word[-3:] and word.rpartition("@")[2].isdigit():
            continue  # A package and its major version, as in `React@18`.
        line = lower[max(0, start - LINE_CHARS) : start].rpartition("\n")[2]
        if "://" in line.rpartition(" ")[2]:
            continue  # In a URL, `@` comes before the host. `patterns` finds the password there.
        line += lower[end : end + LINE_CHARS].partition("\n")[0]
        is_hinted = any(map(line.__contains__, SIGN_IN_WORDS))
        if values.is_clearly_password(word):
            is_secret = is_hinted or (not word.islower() and bool(re.search(PASSWORD_HABITS, word)))
        else:  # A generated password may hold any punctuation.
            is_jumbled = "!" in word[1:-1] and len(word) <= 32 and values.is_scrambled(word)
            is_secret = is_jumbled and "password" in line and values.is_credential(word)
        if is_secret:
            yield start, start + len(word)


def _word_around(text: str, position: int) -> Span:
    start = end = position
    while start > max(0, position - 64) and text[start - 1] not in WORD_ENDS:
        start -= 1
    while end < min(len(text), position + 64) and text[end] not in WORD_ENDS:
        end += 1
    return start, end
