"""Tells from a value alone whether it looks like a secret, a placeholder, a path, a word or code."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Callable

Span = tuple[int, int]
Judge = Callable[[str], bool]
"""A test of whether a value is a secret."""

PLACEHOLDER_WORDS = frozenset(
    "your here example sample placeholder dummy fake insert replace changeme redacted todo".split()
)
# What code, schemas and status lines put where a secret could stand.
NON_VALUES = frozenset(
    """none null nil undefined true false yes no on off str string bytes int bool boolean number any object
    text varchar required optional empty unset set hidden masked missing invalid expired incorrect wrong ok
    include omit same-origin inherit write read value bearer basic password secret token pass pwd user
    changeme placeholder redacted todo tbd n/a default disabled enabled unknown failed await new""".split()
)

# The names of algorithms start with these. They mix letters and digits, as passwords do.
TERMS = tuple("sha- sha1 sha2 sha5 md5 argon2 bcrypt pbkdf2 aes base64 utf- oauth uint".split())
# Words that describe a password and do not give it away, as in "the password is required".
DESCRIBING_ENDINGS = tuple(
    """ed ing ly ble ive less ful ous al ic ant ent ory ary tion sion ity ness ance ence where
    lich ig oire orio oria ório ória ido ida""".split()
)
DESCRIBING = frozenset(
    """correct incorrect strong stronger weaker secure insecure unsafe simple complex longer shorter random
    unique common public private plaintext cleartext lowercase uppercase ascii unicode blank short small
    large right valid stale known shown given taken chosen broken stolen written forgotten there below above
    inside enough again always never already still later alright bogus garbage obsolete legacy better worse
    unclear ready separate reset change update field policy manager length strength prompt login storage
    recovery expiry hashes checks rules support protect confirm input bcrypt scrypt argon unsure
    falsch korrekt incorrecta incorreta obligatoria verplicht onjuist""".split()
)
# Publishable keys, SSH public keys, age recipients, Bitcoin and IPFS addresses, and labelled hashes.
PUBLIC_STARTS = tuple("pk_live_ pk_test_ AAAAB3Nza AAAAC3Nza AAAAE2Vj age1 bc1 bafy sha256: SHA256:".split())
BECH32 = r"[a-z]{2,12}1[02-9ac-hj-np-z]{38,}"  # Many blockchains' addresses. `nsec1…` is a private key.
REGEX_SYNTAX = r"\[\^[^\]]+\][+*{]|\[[^\]]*(?:a-[zf]|A-[ZF]|0-9|\\[wds])|\(\?(?:[:=!]|i\))|\\[wdsS][+*{]"
# A text that is a single word, perhaps after a line number and before a note that a tool adds.
LONE_VALUE = r'\s*+(?:1[→\t]|0*1[|:] )?"?([^\s"]{8,300}+)"?\s*+(?:2[→\t]\s*+)?(?:\Z|<system-reminder>)'
PASSWORD_SYMBOLS = "!@#$%^&*"


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name in any style: `AWSSecret_key2` has four."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", name)]


def pieces(value: str) -> list[str]:
    """The parts of a value between its dashes, underscores and dots."""
    return value.replace("-", " ").replace("_", " ").replace(".", " ").split(" ")


def is_hex(value: str) -> bool:
    return not value.strip("0123456789abcdefABCDEF")


def _is_uuid(value: str) -> bool:
    return list(map(len, value.split("-"))) == [8, 4, 4, 4, 12] and is_hex(value.replace("-", ""))


def is_version(value: str) -> bool:
    return "." in value and not value.strip("v^~>=.0123456789")


def is_random(value: str) -> bool:
    """Whether letters and digits alternate too fast, or with too few vowels, to be words."""
    parts = words(value)
    letters = "".join(parts)
    if len(letters) < 12 or letters.isdigit() or len(set(letters)) < 6:
        return False
    part_length = len(letters) / len(parts)
    if value.islower() or value.isupper():
        if value.isalnum() and len(parts) >= 6:
            return True
    elif _word_share(parts, 5, 0.3) > 0.4 or (letters.isalpha() and _word_share(parts, 4, 0.2) > 0.65):
        return False
    return part_length < 2.8 or (_vowel_share(letters) < 0.25 and (part_length < 3.6 or value.isalnum()))


def is_scrambled(value: str) -> bool:
    """Like `is_random`, for a value that may be as short as a password."""
    parts = words(value[:200])
    return len(value) >= 8 and len(parts) >= 4 and len("".join(parts)) / len(parts) < 2.8


def is_letter_noise(value: str) -> bool:
    """Whether lower-case letters run on for too long, with too many rare ones, to be words."""
    is_one_word = len(value) >= 20 and value.isalpha() and value.islower() and value.isascii()
    return is_one_word and (_vowel_share(value) < 0.25 or sum(map(value.count, "jkqxzvw")) > len(value) / 7)


def _word_share(parts: list[str], shortest: int, vowel_share: float) -> float:
    spoken = [part for part in parts if len(part) >= shortest and _vowel_share(part) >= vowel_share]
    return sum(map(len, spoken)) / sum(map(len, parts))


def _vowel_share(letters: str) -> float:
    return sum(map(letters.count, "aeiou")) / len(letters)


def is_placeholder(value: str) -> bool:
    """Whether the value only marks where a secret goes, or says where to find it."""
    lower = value.lower()
    if lower in NON_VALUES or lower.startswith(("[redacted", "${", "$(", "{{", "#{", "%(", "$env:", "op://")):
        return True
    if value[:1] + value[-1:] in ("<>", "{}", "[]", "%%", "()") and not is_random(value):
        return True
    if value.startswith("$") and value[1:].isidentifier():
        return value.isupper() or _is_name(value[1:])
    parts = words(value)
    if not any(map(str.isalnum, value.replace("%s", "").replace("$1", ""))):
        return True
    if len(value) < 24 and value.endswith(("...", "…", "***")):
        return True
    if not parts:
        return False
    if not parts[-1].strip("x") and (len(parts) == 1 or len(parts[-1]) > 4 or lower[-4:] in ("-xxx", "_xxx")):
        return not _has_random_piece(value.rstrip("xX"))  # a key that is only partly masked is still secret
    if not PLACEHOLDER_WORDS.intersection(parts):
        return False
    return is_wordy(value) or (
        (parts[-1] in PLACEHOLDER_WORDS or "your" in parts) and not _has_random_piece(value)
    )


def has_public_format(value: str) -> bool:
    """Whether the value's own format rules out a secret: a public key, an address or a regular expression."""
    if value.startswith("0x"):  # An Ethereum address has 20 bytes, and a private key has 32.
        return len(value) == 42 and is_hex(value[2:])
    if len(value) >= 24 and value.startswith(PUBLIC_STARTS):
        return True
    if len(value) >= 41 and value.isalnum() and value.islower() and not value.startswith("nsec"):
        return not is_hex(value) and bool(re.fullmatch(BECH32, value))
    return ("[" in value or "\\" in value or "(?" in value) and bool(re.search(REGEX_SYNTAX, value))


def describes_a_password(word: str) -> bool:
    """Whether the word is one that people say about a password, such as "required" or "hashed"."""
    lower = word.lower()
    return (
        is_placeholder(word)
        or lower in DESCRIBING
        or (lower.isalpha() and lower.endswith(DESCRIBING_ENDINGS))
    )


def is_path(value: str) -> bool:
    """Whether the value is a path or a URL. A URL's own secrets have their own rules."""
    if value.startswith(("./", "../", "~/", "http://", "https://", "arn:")) or value[1:3] == ":\\":
        return True
    extension = value.rpartition(".")[2]
    is_file = "." in value and extension in ("json", "pem", "key", "txt", "yml", "yaml", "py", "ts", "js")
    is_file = is_file or (
        "/" in value and extension.isalpha() and extension.islower() and len(extension) <= 4
    )
    is_resource = value.count("/") >= 2 and value.islower() and is_wordy(value.partition("/")[0])
    return is_file or is_resource or (value.startswith("/") and "+" not in value and not is_random(value))


def is_wordy(value: str) -> bool:
    """Whether the value is made only of words, as prose and the names in code are."""
    letters = "".join(pieces(value.replace("'", "")))
    return letters.isalpha() and not _has_random_piece(value)


def _has_random_piece(value: str) -> bool:
    """Whether any piece of the value is long and random."""
    # An acronym, as in `HTTPPasswordMgr`, also lacks vowels, but leaves a long word standing.
    parts = [part for part in pieces(value) if len(part) >= 12 and part.isascii() and is_random(part)]
    return any(not part.isalpha() or len(part) >= 20 or max(map(len, words(part))) < 7 for part in parts)


def is_literal(value: str) -> bool:
    """Judge a value in a place where only a secret can stand, such as the password of a URL."""
    return not is_placeholder(value) and not has_public_format(value)


def is_credential(value: str) -> bool:
    """Judge a value in a place where a word could also stand, such as after "the password is"."""
    if len(value) < 5 or not is_literal(value) or is_path(value) or is_wordy(value):
        return False
    is_term = len(value) < 16 and value.lower().startswith(TERMS)
    return not (is_version(value) or is_term or is_code(value))


def is_password_like(value: str) -> bool:
    """Whether the value mixes letters with digits or symbols, and is not a name, an address or a template."""
    if not 6 <= len(value) <= 64 or value[0] in "-#%@$" or any(map(value.__contains__, " /:=.,{}<>()[]\\")):
        return False
    has_symbol = any(map(value.__contains__, PASSWORD_SYMBOLS))
    if not has_symbol and ("_" in value or "-" in value) and (value.islower() or value.isupper()):
        return False  # Names are written like this: `shop_test2`, `us-east-1`.
    has_digit = any(map(str.isdigit, value))
    has_letter = any(map(str.isalpha, value))
    return has_letter and (has_digit or has_symbol) and not is_hex(value) and is_credential(value)


def is_clearly_password(value: str) -> bool:
    """Whether the value looks so much like a chosen password that it needs only a faint hint beside it."""
    if not is_password_like(value) or len(value) < 8 or not any(map(str.isdigit, value)):
        return False
    if any(map(value.replace("@", "", value.islower()).__contains__, "!@#$&*")):
        return True
    if has_number_inside(value) and sum(map(str.isdigit, value)) in (2, 4):
        return True
    # Words with a number of two digits or more at the end, or a digit in the place of a letter.
    return bool(
        re.fullmatch(r"(?:[A-Za-z][a-z]{2,}+[_-]?)++\d{2,4}|[A-Za-z]++[0134][a-z]{2}[A-Za-z\d]*+", value)
    )


def has_number_inside(value: str) -> bool:
    """Whether the value is two words joined by a number, as in `maple7tree`, where 2 does not mean "to"."""
    parts = words(value)
    if len(parts) != 3 or not parts[1].isdigit() or parts[1] in ("2", "16", "32", "64", "128", "256"):
        return False
    return len(parts[0]) >= 3 and len(value) >= 9 and value.isalnum() and not value[:2].isupper()


def is_key(value: str) -> bool:
    """Judge a value in a place that only hints at a secret, such as after "key:". There a UUID is an id."""
    parts = value.split("-")
    is_cache_key = (
        len(parts) > 2 and len(parts[-1]) in (32, 40, 64) and is_hex(parts[-1]) and parts[-2].isalpha()
    )
    return not (_is_uuid(value) or is_cache_key) and is_opaque(value)


def is_printed_secret(value: str) -> bool:
    """Judge a value that a command printed on its own, where 40 hex digits are most often a commit."""
    if is_clearly_password(value) or (is_password_like(value) and is_scrambled(value)):
        return True
    return is_key(value) and not (len(value) == 40 and is_hex(value))


def is_opaque(value: str) -> bool:
    """Whether the value is long and random, as a generated key is."""
    if len(value) < 16 or not is_credential(value) or ("/" in value and value.islower()):
        return False
    if _is_uuid(value):
        return len(set(value)) > 6  # A sample repeats one digit.
    is_one_case = value.islower() or value.isupper()
    return _has_random_piece(value) or (is_random(value) and not is_one_case and " " not in value)


def is_code(value: str) -> bool:
    """Whether an unquoted value is a call, a lookup, an attribute or a name such as `new_token2`."""
    head = re.split(r"[(\[<]", value.lstrip("!&*@:([{"), maxsplit=1)[0]
    names = head.replace("?.", ".").replace("::", ".").replace("->", ".").rstrip("!?").split(".")
    if not all(name.lstrip("$").isidentifier() for name in names) or _has_random_piece(head):
        return False
    if not all(_is_name(name.rstrip("0123456789")) for name in names):
        return False
    if value.partition(head)[2].startswith(("(", "[", "<")):
        return True
    is_numbered = head[-2:].isdigit()  # Passwords end in years, names hardly ever.
    return not is_numbered and (len(names) > 1 or ("_" in head and head.islower()))


def _is_name(name: str) -> bool:
    parts = words(name)
    if name.isupper() and "_" in name and len(parts) <= 3 and len(name) <= 8:
        return True  # A short constant, such as `S3_KEY`.
    return len(name) <= 3 or (len(name) >= 3 * len(parts) and not _has_random_piece(name))
