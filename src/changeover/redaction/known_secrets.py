"""Remembers the secrets that an agent saw, so that they are also removed where it repeats them unlabelled."""

import os
import re
from collections.abc import Iterable, Iterator

from changeover.redaction import public, values
from changeover.redaction.names import mentions_a_secret
from changeover.redaction.patterns import PGPASS_PORTS
from changeover.redaction.secrets import known_secrets, secrets_in
from changeover.redaction.terminal_text import printable

# These keep a handoff fast. They limit all that one call reads, all that it searches, and any one text.
_READ_CHARS = 1_000_000
_SEARCHED_CHARS = 150_000
_TEXT_CHARS = 60_000
_SHORT_TEXT_CHARS = 2000
_MOST_KNOWN = 200
_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "login", "@", " -p", *PGPASS_PORTS)
_ENV_FILES = (".env", ".env.local", ".env.development", ".env.production", ".envrc")
# Default passwords that are also the names of things.
_COMMON_NAMES = "postgres postgresql rabbitmq keycloak localhost development production database".split()  # noqa: SIM905


def learn_secrets(texts: Iterable[str]) -> None:
    """Make `redact` remove these texts' secrets from any later text. Give the likeliest sources first."""
    read = searched = 0
    seen = {""}  # Agents run the same commands again and again.
    for text in texts:
        start = text if len(text) <= _TEXT_CHARS else text[: text.rfind("\n", 0, _TEXT_CHARS) + 1]
        if start in seen:
            continue
        seen.add(start)
        if "\x1b" in start:  # A colour code would part a name from its value.
            start = printable(start)
        lines = _lines_with_hints(start)
        for found in sorted(secrets_in(lines) | _lone_secret(start)):
            for secret in _spellings(found):
                if len(known_secrets) < _MOST_KNOWN and _is_distinctive(secret, start):
                    known_secrets.add(secret)
        read, searched = read + len(start), searched + len(lines)
        if read > _READ_CHARS or searched > _SEARCHED_CHARS:
            return


def env_files(root: str) -> Iterator[str]:
    """The contents of the project's `.env` files."""
    for name in _ENV_FILES:
        if os.path.isfile(path := os.path.join(root, name)):
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    yield file.read(_TEXT_CHARS)
            except OSError:
                continue


def _lines_with_hints(text: str) -> str:
    """The part of a text that is worth the redactor's time: each line with a hint, and the line after it.

    A short text is kept whole, since a table or a Kubernetes Secret has its hint further above the value.
    """
    lower = text.encode("ascii", "replace").decode().lower()  # Unlike text.lower(), this keeps every offset.
    hints = [hint for hint in _HINTS if hint in lower]
    if not hints or len(text) <= _SHORT_TEXT_CHARS:
        return text if hints else ""
    starts = set()
    for hint in hints:
        end = 0
        while (found := lower.find(hint, end)) >= 0:
            end = lower.find("\n", found) + 1 or len(text) + 1
            starts |= {lower.rfind("\n", 0, found) + 1, end}
    ended = text + "\n"
    return "\n".join(ended[at : ended.index("\n", at)] for at in sorted(starts) if at <= len(text))


def _lone_secret(text: str) -> set[str]:
    """The secret in a text that holds nothing else, such as a key file or the output of `gh auth token`."""
    if not (lone := re.match(values.LONE_VALUE, text)):
        return set()
    value = lone[1]
    return {value} if values.is_printed_secret(value) and not public.is_public(text, *lone.span(1)) else set()


def _spellings(secret: str) -> Iterator[str]:
    """The forms in which an agent may repeat a secret: as it stands, and decoded from base64 or a URL."""
    entries = (
        [line.rpartition(": ")[2].strip() for line in secret.split("\n")] if ": " in secret else [secret]
    )
    for entry in entries:  # The data of a Kubernetes Secret has several.
        yield entry
        decoded = public.decode_base64(entry).decode("ascii", "replace").strip()
        if decoded.isascii() and decoded.isprintable():
            yield from (decoded, decoded.partition(":")[2])  # Basic authentication encodes `user:password`.
        if "%" in entry:
            yield re.sub(r"%([2-7][0-9A-Fa-f])", lambda escape: chr(int(escape[1], 16)), entry)


def _is_distinctive(secret: str, text: str) -> bool:
    """Whether the secret can be removed everywhere without taking the name of a user or a host with it."""
    if not 6 <= len(secret) <= 300 or "\n" in secret or values.is_placeholder(secret):
        return False
    if not (values.is_wordy(secret) or secret.isdigit()):
        return True
    if len(secret) < 8 or secret.lower() in _COMMON_NAMES or mentions_a_secret(secret):
        return False
    name = re.escape(secret)
    return not re.search(rf"(?i)[/@]{name}|{name}[/:(]|(?:user|name|db|host|image)\W{{1,4}}{name}", text)
