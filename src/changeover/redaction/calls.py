"""Finds secrets that code passes by position, as in `connect(url, "root", "…")`."""

import re
from collections.abc import Iterator

from changeover.redaction import names, public, values
from changeover.redaction.values import Span

# A string that is a whole argument and has no spaces.
LITERAL = r"""[(,]\s{0,40}+[bu]?["']([^\s"']{5,200}+)["'](?=\s{0,40}+[,)])"""
# Parts of the name of a function that takes a user and then a password.
SIGNING_IN = ("connect", "login", "logon", "signin", "sign_in", "auth", "credential")
# Parts of the name of a function that takes a key.
TAKING_A_KEY = ("client", "api", "setkey", "secret", "token", "sign", "wallet", "privatekey")
# Parts of the name of a module whose functions take keys.
CRYPTOGRAPHY = ("jwt", "crypt", "cipher", "hmac")
# Parts of the name of a function that turns hex or base64 into bytes.
DECODING = ("hex", "decode", "base64", "buffer.from")
ACCOUNTS = ("root", "admin", "sa", "postgres")
CALL_CHARS = 200


def find(text: str) -> Iterator[Span]:
    if '")' not in text and "')" not in text and ("(" not in text or ('",' not in text and "'," not in text)):
        return
    for literal in re.finditer(LITERAL, text):
        before = text[max(0, literal.start() - CALL_CHARS) : literal.start() + 1]
        call = _open_call(before)
        if not call:
            continue
        is_secret = _is_secret(literal[1], *call) or _is_encoded_key(text, literal, call[0])
        if is_secret and not public.is_public(text, *literal.span(1)):
            yield literal.span(1)


def _open_call(before: str) -> tuple[str, list[str]] | None:
    """The lower-case name of the call that is open at the end of this text, and its arguments so far."""
    opening = len(before)
    while (opening := before.rfind("(", 0, opening)) >= 0:
        arguments = before[opening + 1 :]
        if arguments.count(")") <= arguments.count("("):
            if arguments.count("[") > arguments.count("]") or arguments.count("{") > arguments.count("}"):
                return None  # The string is an item of a list.
            name = ["", *before[:opening].rpartition("(")[2].replace(" = ", "=").split()][-1]
            # A variable's name tells about a tuple, as in `auth=(…)`, but not about a call.
            name = name.rstrip("=").rpartition("=")[2]
            return name.lower(), [argument.strip() for argument in arguments.split(",")[:-1]]
    return None


def _is_secret(value: str, function: str, arguments: list[str]) -> bool:
    """Judge an argument by its looks, the function's name and the arguments before it."""
    method = function.replace("->", ".").replace("::", ".").removesuffix(".new").rpartition(".")[2]
    previous = arguments[-1] if arguments else ""
    is_cryptographic = any(map(function.__contains__, CRYPTOGRAPHY))
    if any(map(method.replace("author", "").__contains__, SIGNING_IN)):
        if _is_user(previous) or _is_first_name_after_host(arguments):
            return values.is_password_like(value) or (values.is_wordy(value) and values.is_literal(value))
        if _is_string(previous) and values.is_password_like(value):
            return True
        return values.is_key(value) or values.is_clearly_password(value)
    if is_cryptographic and len(value) >= 16 and values.is_password_like(value):
        return True
    if is_cryptographic or any(map(method.__contains__, TAKING_A_KEY)):
        return values.is_key(value) or values.is_clearly_password(value)
    if method and len(arguments) == 1 and _is_id_and_key(previous.strip("\"'"), value):
        return "assert" not in function and "equal" not in function
    # Any function may sign in, so a password after the name of a user or a network counts too.
    names_a_field = previous[1:2] in ("#", "[") or previous.strip("\"'").lower() in ("username", "name", "id")
    if "assert" in function or names_a_field or not values.is_password_like(value):
        return False
    if previous[1:9] == value[:8]:
        return False  # Names that start alike are a list, as in `__all__`.
    return _is_user(previous) or (_is_string(previous) and values.is_clearly_password(value))


def _is_encoded_key(text: str, literal: re.Match[str], function: str) -> bool:
    """Whether the call decodes a random string that the code names or uses as a key."""
    if not any(map(function.__contains__, DECODING)) or not values.is_key(literal[1]):
        return False
    lead = text[max(0, literal.start() - CALL_CHARS) : literal.start()].rpartition("\n")[2]
    if not public.LABELS.isdisjoint(values.words(lead)):
        return False
    use = text[literal.end() : literal.end() + CALL_CHARS].split("\n")[:2]
    is_used_as_key = any(map(" ".join([lead, *use]).lower().__contains__, (*CRYPTOGRAPHY, "aes")))
    return is_used_as_key or names.mentions_a_secret(lead)


def _is_id_and_key(first: str, second: str) -> bool:
    """Whether two arguments look like an account's id and its key, and not like two commits or hashes."""
    return 20 <= len(second) < 40 and first.isalnum() and values.is_key(first) and values.is_key(second)


def _is_string(argument: str) -> bool:
    return argument.endswith(("'", '"'))


def _is_user(argument: str) -> bool:
    if _is_string(argument):
        return argument.strip("\"'") in ACCOUNTS or ("@" in argument and "/" not in argument)
    return argument.lower().endswith(("user", "username", "email", "ssid"))


def _is_first_name_after_host(arguments: list[str]) -> bool:
    """Whether the last argument stands where a user does in `connect(host, port, "user", …)`."""
    if len(arguments) < 2 or any(map(_is_string, arguments[1:-1])):
        return False
    return _is_string(arguments[-1]) and arguments[-1][1:-1].isidentifier()
