"""Recognises random strings that are public: public keys, addresses, ids, hashes and encoded data.

Only the finders that guess from a string's looks ask here. A vendor's key, or a value in a place that only
a secret can take, is removed whatever stands beside it.
"""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from binascii import a2b_base64

from changeover.redaction import names
from changeover.redaction.values import has_public_format, words

# Nouns that say that the string after them is public.
LABELS = frozenset(
    """sha md blake hash checksum integrity digest etag fingerprint thumbprint commit rev nonce cursor
    id ids uid uuid kid cid trace span public pub pubkey pk sitekey ssh nistp cert certificate address addr
    contract mint folder document verification challenge""".split()
)
# These name an id in a sentence, but in code they are constructors that take a key: `Client("…")`.
OWNERS = frozenset("client app application account tenant wallet peer project deployment".split())
LINKING_WORDS = frozenset("is was are s the a to at as be now new data value".split())
# What stands before a Go module's hash, inline data, an SSH key and the public members of a JSON Web Key.
PUBLIC_LEADS = ("h1:", "base64,", "ed25519 ", "rsa ", *(f'"{n}":{gap}"' for n in "nxy" for gap in ("", " ")))
# Base64 of the first bytes of a PNG, JPEG, GIF, WebP and PDF file.
MEDIA_STARTS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi0")
PUBLIC_BLOCK = r"-----BEGIN (?:CERTIFICATE|(?:RSA )?PUBLIC KEY)-----[A-Za-z0-9+/=\s]++(?=-----END)"
# In DER, a certificate or a public key opens with two nested sequences, and a private key with a sequence and
# a number. An encrypted private key also has two sequences, followed by the id of a PKCS #5 scheme.
PUBLIC_DER = rb"(?s)0(?:[\x2a\x59\x76]|\x81.|\x82..)0"
PASSWORD_ENCRYPTION = bytes.fromhex("2a864886f70d0105")
BLOCKCHAIN_WORDS = frozenset(
    "solana sol spl usdc lamports devnet mainnet wallet mint airdrop program treasury payer owner".split()
)
CONTEXT_CHARS = 80
TOPIC_CHARS = 300


def without_public_blocks(text: str) -> str:
    """The text with its PEM certificates and public keys replaced by as many spaces."""
    return re.sub(PUBLIC_BLOCK, lambda block: " " * len(block[0]), text) if "-----BEGIN " in text else text


def is_public(text: str, start: int, end: int) -> bool:
    """Whether the format of this part of the text, or the words before it, show that it is no secret."""
    value = text[start:end]
    if has_public_format(value) or value.startswith(MEDIA_STARTS) or is_harmless_base64(value):
        return True
    before = text[max(0, start - CONTEXT_CHARS) : start]
    if before.rstrip().endswith(":"):  # The label may be on the line above.
        before = before.rstrip()
    before = before.rpartition("\n")[2]
    if before.endswith(PUBLIC_LEADS) or _ends_with_label(before):
        return True
    if not _is_base58_address(value):
        return False
    after = text[end : end + CONTEXT_CHARS].partition("\n")[0]
    if any(map(names.judge_for, words(f"{before} {after}"))):
        return False
    # A Solana address has no mark of its own, and is as long as a key of 32 bytes in base64.
    around = text[max(0, start - TOPIC_CHARS) : start] + " " + text[end : end + TOPIC_CHARS]
    return len(value) < 43 or not BLOCKCHAIN_WORDS.isdisjoint(words(around))


def _ends_with_label(before: str) -> bool:
    # In "the id of the staging app is", the label is the noun that comes before "of".
    if before.endswith((" is ", " is `", ": ")) and " " in before.strip():
        subject, _, detail = before.replace(" of ", " for ").rpartition(" for ")
        if subject and detail.count(" ") <= 4 and not names.mentions_a_secret(detail):
            before = subject
    phrase = [word for word in words(before) if not word.isdigit()]
    while phrase and phrase[-1] in LINKING_WORDS:
        phrase.pop()
    if not phrase or not {"secret", "private"}.isdisjoint(phrase[-2:]):
        return False
    if phrase[-1] in OWNERS:
        return "(" not in before[-3:] and not names.mentions_a_secret(before)
    return phrase[-1] in LABELS or names.is_public_key(phrase[-3:])


def _is_base58_address(value: str) -> bool:
    """Whether the value has the length and alphabet of a Solana, Bitcoin, Tron or XRP address.

    Base58 lacks four letters and digits. Most random keys of these lengths contain one of the four.
    """
    fits = len(value) in (43, 44) or (len(value) in (33, 34) and value[0] in "13Tr")
    return fits and value.isalnum() and set("0OIl").isdisjoint(value)


def is_harmless_base64(value: str) -> bool:
    """Whether the value encodes a certificate, a public key, or text with no sign of a secret."""
    data = decode_base64(value)
    if data.startswith((b"-----BEGIN CERTIFICATE", b"-----BEGIN PUBLIC KEY")):
        return b"PRIVATE" not in data
    if data.startswith(b"0") and len(data) >= 44:
        return bool(re.match(PUBLIC_DER, data)) and PASSWORD_ENCRYPTION not in data[:32]
    if not data.isascii() or not (data.count(b" ") >= 2 or data.startswith(b'{"')):
        return False
    return not names.mentions_a_secret(data.decode()) and not re.search(rb"[\w+/-]{20}|@", data)


def decode_base64(value: str) -> bytes:
    """The bytes that the value encodes, or none if it is not base64."""
    try:
        return a2b_base64(value + "==")
    except ValueError:
        return b""
