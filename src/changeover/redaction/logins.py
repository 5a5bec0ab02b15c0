"""Finds a password that nothing calls one, but that stands beside a user or a host: `root / Anchor55bay`."""

import re
from collections.abc import Iterator

from changeover.redaction import names, public, values
from changeover.redaction.values import Span

ACCOUNTS = ("root", "admin", "administrator", "postgres", "guest")
# A line with one of these is about signing in somewhere.
HINTS = (
    "@",
    "user",
    " / ",
    "p:",
    *ACCOUNTS,
    "login",
    "log in",
    "logging in",
    "sign in",
    "account",
    "ssh ",
    "crypt",
)
# A word from its first digit on. Searching for a digit is much faster than searching for the word's start.
NUMBERED_END = r"(?a)\d(?<=[A-Za-z][A-Za-z!#$&*@]\d)[\w!#$&*@]*+"
WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$&*@"
# People join words with a number or a symbol. A name in code would go on with a capital: `Error404Page`.
MADE_UP = r"[A-Za-z][a-z]{2,}+(?:\d{1,4}+[a-z]{3,}+!?|[!#$&*]\d{2,4}+[a-z]++|[!$&*]\d{2,4}+|\d{2,4}+[a-z]*+!)"
LONGEST_WORD = 32
REACH = 60  # The most characters between a hint and the password.


def find(text: str, lower: str) -> Iterator[Span]:
    if not any(map(text.__contains__, "1234567890")) or not _has_hint(lower):
        return
    for match in re.finditer(NUMBERED_END, text):
        at, end = match.span()
        if end - at > LONGEST_WORD:
            continue
        before = text[max(0, at - REACH - LONGEST_WORD) : at].rpartition("\n")[2]
        lead = before.rstrip(WORD_CHARACTERS)
        start = at - len(before) + len(lead)
        if not 8 <= end - start <= LONGEST_WORD or not _stands_alone(lead, text[end : end + 2]):
            continue
        word = text[start:end]
        if _follows_a_user(lead.lower().rstrip("\"'`")):
            is_generated = values.is_scrambled(word) and values.is_password_like(word)
            is_secret = is_generated or _is_made_up(word) or values.is_clearly_password(word)
        else:
            line = lead.lower() + lower[end : end + REACH].partition("\n")[0]
            could_be_a_host = word.islower() and not lead.endswith(" / ")
            is_secret = _has_hint(line) and _is_made_up(word) and not could_be_a_host
        if is_secret and not names.mentions_a_secret(word) and not public.is_public(text, start, end):
            yield start, end


def _has_hint(lower: str) -> bool:
    return any(map(lower.__contains__, HINTS))


def _stands_alone(lead: str, after: str) -> bool:
    """Whether the word between these two is no part of a path, a call, an assignment or a longer name."""
    is_continued = after[:1] in ("/", "\\", "(", "=", "-") or (after[:1] in ".:" and after[1:].isalnum())
    return lead[-1:] in " \t\"'`(:" and not lead.endswith("::") and not is_continued


def _follows_a_user(lead: str) -> bool:
    """Whether this text ends where a password comes next: after `admin:`, `bob@example.com / ` or `/p:`."""
    if lead.endswith(("/p:", " p: ", " p:")):
        return "/u:" in lead or "u: " in lead or " u:" in lead
    if not lead.endswith((" / ", ":")):
        return False
    user = lead.rstrip(" /:").rpartition(" ")[2].strip("\"'`(")
    return user in ACCOUNTS or ("@" in user and lead.endswith(" / "))


def _is_made_up(word: str) -> bool:
    if word.isalnum() and not values.has_number_inside(word):
        return False
    return values.is_password_like(word) and bool(re.fullmatch(MADE_UP, word))
