"""Chooses how a value is judged, by its name: the surer the name, the less the value has to show."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

from collections.abc import Callable

from changeover.redaction import values

Judge = Callable[[str], bool]

PASSWORDS = ("password", "passwd", "passphrase", "passcode", "secret", "pwd", "mnemonic")
SHORT_PASSWORDS = ("pass", "pw", "psk", "pin", "requirepass", "masterauth", "storepass", "keypass", "sshpass")
TOKENS = ("token", "apikey", "secretkey", "accesskey", "credential", "credentials", "authorization")
HINTS = frozenset(
    "key keys tokens secrets auth authentication creds pat jwt bearer salt sig signature hmac".split()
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
    """public pub publishable cache primary foreign sort partition idempotency storage page next
    continuation max min num total count eos bos pad unk""".split()
)
# Last words that make a name describe a secret, and last words that change nothing.
DESCRIPTIONS = frozenset(
    "id ids url uri file path dir name type hash sha digest fingerprint arn env ref".split()
)
SUFFIXES = frozenset("value data base b hex string str prod production dev staging test live old new".split())


def for_name(name: str) -> Judge | None:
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
    if qualifier in PUBLIC_KEYS:
        return None
    if last.endswith(TOKENS) or (last == "key" and (qualifier in SECRET_KEYS or name.isupper())):
        return _is_token
    if name.isupper() and any(word in PASSWORDS for word in parts):
        return values.is_credential
    is_hint = any(word in HINTS or word in TOKENS or word in PASSWORDS for word in parts)
    return values.is_key if is_hint or name.lower().endswith(("key", *SESSIONS)) else None


def has_opaque_segment(path: str) -> bool:
    return any(map(values.is_opaque, path.split("/")))


def names_a_secret(value: str) -> bool:
    return any(word in value.lower() for word in ("pass", "pwd", "secret", "token", "key", "cred", "auth"))


def _is_password(value: str) -> bool:
    if len(value) < 3 or values.is_placeholder(value) or values.is_path(value):
        return False
    is_label = (" " in value and value[0].isupper() and names_a_secret(value)) or value in TRANSLATIONS
    is_variable = value.isupper() and "_" in value and values.is_wordy(value)
    return not is_label and not is_variable


def _is_short_password(value: str) -> bool:
    """Test runners print `PASS: test_name`, and a pin is often a version."""
    return values.is_credential(value) and not any(mark in value for mark in "_./ ")


def _is_token(value: str) -> bool:
    """A parser's tokens are words and a model's are counts, so those must be long to be secret."""
    if not _is_password(value) or values.is_version(value):
        return False
    if " " in value:
        return values.is_key(value)
    if value.isdigit() or values.is_wordy(value):
        is_made_up = "secret" in value or (value.isalnum() and not names_a_secret(value))
        return len(value) >= 16 and is_made_up
    return len(value) >= 6
