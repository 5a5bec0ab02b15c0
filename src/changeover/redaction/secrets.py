"""Replaces the secrets in a text."""

import re

REDACTED = "[REDACTED]"


def redact(text: str) -> str:
    """Replace each secret, whole, with `[REDACTED]`."""
    text = re.sub(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)", REDACTED, text)
    text = re.sub(
        r"\b(?:sk-|gh[pousr]_|github_pat_|xox.-|xai-|AIza|AKIA|ya29\.|eyJ)[\w.-]{16,}", REDACTED, text
    )
    text = re.sub(r"(://[^\s:/]*:)[^\s@]+@", rf"\1{REDACTED}@", text)
    return re.sub(r"(?i)(bearer |(?:password|secret|token|_key)=)[^\s\"']{8,}", rf"\1{REDACTED}", text)
