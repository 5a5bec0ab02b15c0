"""Tells which commands and files are likely to show secrets, so that their output is searched for some."""

import re

from changeover.redaction.names import is_public_key
from changeover.redaction.values import LONE_VALUE, is_opaque, words

# Words that point at secrets, wherever they stand in a command or a path.
_SECRET_WORDS = frozenset(
    b"""env printenv environ envrc dotenv getenv secret secrets secretsmanager credential credentials creds
    password passwd pgpass htpasswd npmrc netrc pypirc kubeconfig tfvars tfstate vault keychain keyring
    settings config conf cnf ini properties appsettings bashrc zshrc inspect""".split()
)
# Words that are just as common in the names of source files and in everyday commands.
_WEAK_WORDS = frozenset(
    b"""key keys apikey token auth pass pem database compose yml yaml remote ssm op terraform rand
    set export declare typeset""".split()
)
_ANY_WORD = _SECRET_WORDS | _WEAK_WORDS
_LISTING_WORDS = frozenset(b"set export declare typeset".split())
_LISTS_VARIABLES = r"""(?m)(?:^|[;&|("'] *)(?:set|(?:export|declare|typeset)(?: -[px]+)?) *(?:$|[;&|)"'])"""
_SOURCE_WORDS = frozenset(b"py js jsx ts tsx go rs java kt rb c h cpp cs md git pytest test".split())
_LOWER_CASE_WORDS = bytes(byte | 0x20 if bytes([byte]).isalpha() else 0x20 for byte in range(256))
# A command or a path that ends in a secret's name.
_PRINTS_A_SECRET = r"(?i)(?:token|secret|passw(?:or)?d|key)(?:\.txt)?[\"'}]*+\s*+\Z"
_READ_CHARS = 400  # What follows is a script or a file that is being written.


def may_disclose(command_or_path: str) -> bool:
    """Whether the output may hold a secret. This runs for every command of a transcript, so it is cheap."""
    start = command_or_path[:_READ_CHARS]
    parts = start.encode("ascii", "replace").translate(_LOWER_CASE_WORDS).split()
    if _ANY_WORD.isdisjoint(parts):
        return False
    found = _ANY_WORD.intersection(parts)
    if found & _SECRET_WORDS or b"remote" in found:
        return True
    if found & _LISTING_WORDS and re.search(_LISTS_VARIABLES, start):
        return True
    return bool(found - _LISTING_WORDS) and _SOURCE_WORDS.isdisjoint(parts)


def labelled(command_or_path: str, output: str) -> str:
    """The output, with a label if it is the one value that a command such as `cat token` prints.

    Without the label, forty hex digits would pass for a commit, and a UUID for an id.
    """
    lone = re.match(LONE_VALUE, output)
    if not lone or not is_opaque(lone[1]) or {"git", "grep", "rg"}.intersection(command_or_path.split()):
        return output
    is_secret = "sum " not in command_or_path and re.search(_PRINTS_A_SECRET, command_or_path[-_READ_CHARS:])
    return f"secret={lone[1]}" if is_secret and not is_public_key(words(command_or_path[-40:])) else output
