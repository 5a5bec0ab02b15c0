"""Tells from a name whether its value may be a secret, and picks the test that the value must then pass.

The clearer the name, the laxer the test. Almost anything after `password=` is a secret, while a value after
`key=` must look random.
"""

# Word lists read best as plain text.
# ruff: noqa: SIM905

from changeover.redaction import values
from changeover.redaction.values import Judge

PASSWORDS = ("password", "passwd", "passphrase", "passcode", "secret", "pwd", "mnemonic")
SHORT_PASSWORDS = "pass pw psk pin requirepass masterauth storepass keypass sshpass bindpw rootpw".split()
TOKENS = ("token", "apikey", "secretkey", "accesskey", "credential", "credentials", "authorization")
HINTS = frozenset(
    "key keys tokens secrets auth authentication creds pat jwt bearer salt pepper sig signature hmac".split()
)
TRANSLATIONS = ("Passwort", "Kennwort", "Contraseña", "Senha", "Wachtwoord", "Пароль", "パスワード")
SESSIONS = ("_session", "sessid", "cookie")
# Words that, before "key", make it a secret one.
SECRET_KEYS = frozenset(
    """api secret access private account master signing encryption auth license client subscription app
    application shared admin service session hmac jwt ssh deploy functions role aes""".split()
)
# Words that, before "key" or "token", make it no secret.
PUBLIC_KEYS = frozenset(
    """public pub publishable verifying site cache
    primary foreign sort partition idempotency storage page next continuation max min num total count
    eos bos pad unk""".split()
)
# A name that ends in one of these holds a fact about a secret, as `token_url` does.
DESCRIPTIONS = frozenset(
    """id ids url uri file path dir name type hash sha digest fingerprint arn env ref address regex pattern
    format""".split()
)
# Endings that do not change what a name means, as in `api_key_prod`.
SUFFIXES = frozenset("value data base b hex string str prod production dev staging test live old new".split())


def judge_for(name: str) -> Judge | None:
    """The test for a value of this name, or None if the name says that it is no secret."""
    parts = [word for word in values.words(name) if not word.isdigit()]
    while parts and parts[-1] in SUFFIXES:
        parts.pop()
    qualifier, last = ["", "", *parts][-2:]
    if last == "webhook" or (qualifier, last) == ("webhook", "url"):
        return has_opaque_segment
    if last in DESCRIPTIONS or name == "OLDPWD":
        return None
    if last.endswith(PASSWORDS):
        return _is_password
    if last in SHORT_PASSWORDS:
        return _is_password if last == "psk" or (name.isupper() and qualifier) else _is_short_password
    if qualifier in PUBLIC_KEYS or is_public_key(parts):
        return None
    if last.endswith(TOKENS) or (last == "key" and (qualifier in SECRET_KEYS or name.isupper())):
        return _is_token
    if name.isupper() and any(word in PASSWORDS for word in parts):
        return _is_near_password
    is_hint = any(word in HINTS or word in TOKENS or word in PASSWORDS for word in parts)
    return values.is_key if is_hint or name.lower().endswith(("key", *SESSIONS)) else None


def is_public_key(words: list[str]) -> bool:
    """Whether these words name a key or a token that is no secret, such as `public key` or `page token`."""
    if len(words) < 2 or words[-1] not in ("key", "keys", "token"):
        return False
    is_published = "public" in words or "publishable" in words
    return words[-2] in PUBLIC_KEYS or (
        is_published and SECRET_KEYS.isdisjoint(words) and words[-1] != "token"
    )


def has_opaque_segment(path: str) -> bool:
    return any(map(values.is_opaque, path.split("/")))


def mentions_a_secret(value: str) -> bool:
    return any(map(value.lower().__contains__, ("pass", "pwd", "secret", "token", "key", "cred", "auth")))


def _is_password(value: str) -> bool:
    if len(value) < 3 or not values.is_literal(value) or values.is_path(value):
        return False
    is_label = (" " in value and value[0].isupper() and mentions_a_secret(value)) or value in TRANSLATIONS
    is_variable = value.isupper() and "_" in value and values.is_wordy(value)
    return not is_label and not is_variable


def _is_short_password(value: str) -> bool:
    """Judge more strictly after `pass` or `pin`, which also stand before a test's name or a version."""
    return values.is_credential(value) and not any(mark in value for mark in "_./ ")


def _is_near_password(value: str) -> bool:
    """Judge the value of a name such as `SECRET_BACKEND`, which may be a secret or a setting for one."""
    return values.is_credential(value) and not _is_numbered_name(value)


def _is_token(value: str) -> bool:
    """Judge the value of a token or key. A word or a number must be long, since parsers have tokens too."""
    if not _is_password(value) or values.is_version(value):
        return False
    if " " in value:
        return values.is_key(value)
    if value.isdigit() or values.is_wordy(value) or _is_numbered_name(value):
        is_made_up = "secret" in value or (value.isalnum() and not mentions_a_secret(value))
        return len(value) >= 16 and is_made_up
    return len(value) >= 6


def _is_numbered_name(value: str) -> bool:
    """Whether the value is words and a small number, such as `auth_token_v2` or `color-blue-500`."""
    stem = value.rstrip("0123456789")
    return len(value) - len(stem) <= 3 and not stem.isalpha() and stem.islower() and values.is_wordy(stem)
