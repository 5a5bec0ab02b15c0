"""Judges one value: a secret, or a placeholder, a path, a word or a piece of code."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re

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


# How the names of algorithms start: they mix letters and digits as passwords do.
TERMS = (
    "sha-",
    "sha1",
    "sha2",
    "sha5",
    "md5",
    "argon2",
    "bcrypt",
    "pbkdf2",
    "aes",
    "base64",
    "utf-",
    "oauth",
)


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name in any style: `AWSSecret_key2` has four."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", name)]


def pieces(value: str) -> list[str]:
    return value.replace("-", " ").replace("_", " ").replace(".", " ").split(" ")


def is_hex(value: str) -> bool:
    return not value.strip("0123456789abcdefABCDEF")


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
        return not _is_jumble(value.rstrip("xX"))  # a key that is only partly masked is still secret
    if not PLACEHOLDER_WORDS.intersection(parts):
        return False
    return is_wordy(value) or ((parts[-1] in PLACEHOLDER_WORDS or "your" in parts) and not _is_jumble(value))


def is_path(value: str) -> bool:
    """Whether the value is a path or a URL. A URL's own secrets have their own rules."""
    if value.startswith(("./", "../", "~/", "http://", "https://", "arn:")) or value[1:3] == ":\\":
        return True
    extension = value.rpartition(".")[2]
    is_file = "." in value and extension in ("json", "pem", "key", "txt", "yml", "yaml", "py", "ts", "js")
    return is_file or (value.startswith("/") and "+" not in value and not is_random(value))


def is_wordy(value: str) -> bool:
    """Whether the value is made only of words, as prose and the names in code are."""
    letters = "".join(pieces(value.replace("'", "")))
    return letters.isalpha() and not _is_jumble(value)


def _is_jumble(value: str) -> bool:
    # An acronym, as in `HTTPPasswordMgr`, also lacks vowels, but leaves a long word standing.
    parts = [part for part in pieces(value) if len(part) >= 12 and part.isascii() and is_random(part)]
    return any(not part.isalpha() or len(part) >= 20 or max(map(len, words(part))) < 7 for part in parts)


def is_literal(value: str) -> bool:
    """For a place where only a secret can stand, such as the password of a URL."""
    return not is_placeholder(value)


def is_credential(value: str) -> bool:
    """For a place where a word could also stand, such as after "the password is"."""
    if len(value) < 5 or is_placeholder(value) or is_path(value) or is_wordy(value):
        return False
    is_term = len(value) < 16 and value.lower().startswith(TERMS)
    return not (is_version(value) or is_term or is_code(value))


def is_key(value: str) -> bool:
    """For a place that only hints at a secret, such as after "key:", where a UUID is just an id."""
    return list(map(len, value.split("-"))) != [8, 4, 4, 4, 12] and is_opaque(value)


def is_opaque(value: str) -> bool:
    if len(value) < 16 or not is_credential(value) or ("/" in value and value.islower()):
        return False
    is_one_case = value.islower() or value.isupper()
    return _is_jumble(value) or (is_random(value) and not is_one_case and " " not in value)


def is_code(value: str) -> bool:
    """Whether an unquoted value is a call, a lookup, an attribute or a name such as `new_token2`."""
    head = re.split(r"[(\[<]", value.lstrip("!&*@:([{"), maxsplit=1)[0]
    names = head.replace("?.", ".").replace("::", ".").replace("->", ".").rstrip("!?").split(".")
    if not all(name.lstrip("$").isidentifier() for name in names) or _is_jumble(head):
        return False
    if not all(_is_name(name.rstrip("0123456789")) for name in names):
        return False
    if value.partition(head)[2].startswith(("(", "[", "<")):
        return True
    is_numbered = head[-2:].isdigit()  # Passwords end in years, names hardly ever.
    return not is_numbered and (len(names) > 1 or ("_" in head and head.islower()))


def _is_name(name: str) -> bool:
    parts = words(name)
    return len(name) <= 3 or (len(name) >= 3 * len(parts) and not _is_jumble(name))
