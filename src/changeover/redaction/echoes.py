"""Learns secrets where something names them, so that they also go where they stand bare."""

import os
import re
from collections.abc import Iterable, Iterator

from changeover.redaction import values
from changeover.redaction.judges import names_a_secret
from changeover.redaction.secrets import known_secrets, secrets_in

_SCANNED_CHARS = 300_000
_TEXT_CHARS = 20_000
_MOST_KNOWN = 200
_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "login", "@", " -p")
_ENV_FILES = (".env", ".env.local", ".env.development", ".env.production", ".envrc")
# Default passwords, which are also the names of things.
_NAMES = (
    "postgres",
    "postgresql",
    "rabbitmq",
    "keycloak",
    "localhost",
    "development",
    "production",
    "database",
)


def learn_secrets(texts: Iterable[str]) -> None:
    """From now on `redact` removes these texts' secrets from any text. Give the likeliest sources first."""
    left = _SCANNED_CHARS
    for text in filter(None, texts):
        start = text if len(text) <= _TEXT_CHARS else text[: text.rfind("\n", 0, _TEXT_CHARS) + 1]
        for secret in secrets_in(_hinting_lines(start)):
            if len(known_secrets) < _MOST_KNOWN and _is_distinctive(secret, start):
                known_secrets.add(secret)
        if (left := left - len(start)) < 0:
            return


def env_files(root: str) -> Iterator[str]:
    for name in _ENV_FILES:
        if os.path.isfile(path := os.path.join(root, name)):
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    yield file.read(_TEXT_CHARS)
            except OSError:
                continue


def _hinting_lines(text: str) -> str:
    """Most text names no secret, and this costs far less than the redactor."""
    lower = text.lower()
    hints = [hint for hint in _HINTS if hint in lower]
    if not hints or "\n" not in text:
        return text if hints else ""
    lines = zip(text.split("\n"), lower.split("\n"), strict=True)
    return "\n".join(line for line, lowered in lines if any(map(lowered.__contains__, hints)))


def _is_distinctive(secret: str, text: str) -> bool:
    """A password that is also the name of a user, a host or a variable would take that name with it."""
    if not 6 <= len(secret) <= 300 or "\n" in secret or values.is_placeholder(secret):
        return False
    if not (values.is_wordy(secret) or secret.isdigit()):
        return True
    name = re.escape(secret)
    is_name = re.search(rf"(?i)[/@]{name}|{name}[/:(]|(?:user|name|db|host|image)\W{{1,4}}{name}", text)
    return len(secret) >= 8 and secret.lower() not in _NAMES and not names_a_secret(secret) and not is_name
