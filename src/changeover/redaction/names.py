"""Finds values by the name they are given: in assignments, headers, flags, queries and markup."""

import re
from collections.abc import Callable, Iterable, Iterator

from changeover.redaction import values

Judge = Callable[[str], bool]

PASSWORDS = ("password", "passwd", "passphrase", "passcode", "secret", "pwd")
SHORT_PASSWORDS = ("pass", "pw", "psk", "pin", "requirepass", "masterauth", "storepass", "keypass", "sshpass")
TOKENS = ("token", "apikey", "secretkey", "accesskey", "credential", "credentials", "authorization")
HINTS = (
    *("key", "keys", "tokens", "secrets", "auth", "authentication", "creds", "pat", "jwt", "bearer"),
    *("salt", "sig", "signature", "cookie", "sessionid", "hmac"),
)
SECRET_KEYS = frozenset(
    """api secret access private account master signing encryption auth license client subscription app
    application shared admin service session hmac jwt ssh deploy functions role aes""".split()
)
PUBLIC_NAMES = frozenset(
    """public pub publishable cache primary foreign sort partition idempotency storage page next
    continuation max min num total count eos bos pad unk""".split()
)
# Last words that make a name describe a secret instead of holding it.
DESCRIPTIONS = frozenset(
    "id ids url uri file path dir name type hash sha digest fingerprint arn env ref".split()
)
SUFFIXES = frozenset("value data base b hex string str prod production dev staging test live old new".split())
SCHEMES = ("bearer", "basic", "digest", "token", "negotiate", "ntlm", "apikey", "aws4-hmac-sha256")
PROSE = frozenset(
    "a an the is are was be to of for in if or and not must should can it this that with from your my".split()
)

NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
NAME = r"(?:p(?:ass|w|sk|in|at)|s(?:ecret|ig|alt|essionid)|token|key|auth|cred|jwt|cookie|bearer|hmac)[\w.-]{0,40}+"
SEPARATOR = r"""[\\"'`\]*]{0,5}+[ \t]*+(:=|=>|\?=|[:=>](?![=:]))(?:\*\* )?[ \t]*+"""
BARE = r"""(?:[^\s"'`\\&;,<]++|["'`\\]++(?=[^\s"'`\\,;)\]}>.])|[&;,](?![\w .-]{1,30}=|["'\\])|<(?!/))*+"""
JUDGED_LENGTH = 200  # Enough to judge a value by; only a secret is read to its end.


def find(text: str, lower: str) -> Iterator[tuple[int, int]]:
    if "=" in text or ":" in text or ">" in text:
        yield from spans(text, _assignments(text, lower))


def spans(text: str, assignments: Iterable[tuple[str, str, int]]) -> Iterator[tuple[int, int]]:
    """The secret values among these, each given as a name, a separator and where the value starts."""
    covered = 0
    for name, separator, start in assignments:
        if start >= covered and (span := _value_span(text, name, separator, start)):
            covered = span[1]
            yield span


def _assignments(text: str, lower: str) -> Iterator[tuple[str, str, int]]:
    for match in re.finditer(NAME + SEPARATOR, lower):
        sign = match.start(1)
        before = text[max(0, sign - 80) : sign].rstrip("\\\"'`]* \t")
        name = before[len(before.rstrip(NAME_CHARACTERS)) :]
        if match[1] != ">" or before.endswith(f"<{name}"):
            yield name, text[sign : match.end()], match.end()


def _judge_for(name: str) -> Judge | None:
    """How to judge a value of this name: the surer the name, the less the value has to show."""
    parts = [word for word in values.words(name) if not word.isdigit()]
    while parts and parts[-1] in SUFFIXES:
        parts.pop()
    if not parts or parts[-1] in DESCRIPTIONS or name == "OLDPWD":
        return None
    last, qualifier = parts[-1], parts[-2] if len(parts) > 1 else ""
    if last.endswith(PASSWORDS):
        return _is_password
    if last in SHORT_PASSWORDS:
        return _is_password if name.isupper() and qualifier else _is_short_password
    if qualifier in PUBLIC_NAMES:
        return None
    if last.endswith(TOKENS) or (last == "key" and (qualifier in SECRET_KEYS or name.isupper())):
        return _is_token
    if any(word in PASSWORDS for word in parts):
        return values.is_credential if name.isupper() else values.is_key
    return (
        values.is_key
        if any(word in HINTS or word in TOKENS for word in parts) or last.endswith("key")
        else None
    )


def _is_password(value: str) -> bool:
    if len(value) < 3 or values.is_placeholder(value) or values.is_path(value):
        return False
    is_label = " " in value and value[0].isupper() and _names_a_secret(value)
    is_variable = value.isupper() and "_" in value and values.is_wordy(value)
    return not is_label and not is_variable


def _is_short_password(value: str) -> bool:
    """Test runners print `PASS: test_name`, and a pin is often a version."""
    return values.is_credential(value) and not any(mark in value for mark in "_./ ")


def _is_token(value: str) -> bool:
    if value.isdigit() or values.is_wordy(value):
        return len(value) >= 16 and " " not in value and _is_password(value) and _is_made_up(value)
    return len(value) >= 6 and _is_password(value) and (" " not in value or values.is_key(value))


def _is_made_up(value: str) -> bool:
    return (value.isalnum() and not _names_a_secret(value)) or "secret" in value


def _names_a_secret(value: str) -> bool:
    return any(word in value.lower() for word in values.SECRET_WORDS)


def _value_span(text: str, name: str, separator: str, start: int) -> tuple[int, int] | None:
    """Where the value that starts here lies, if it is a secret."""
    judge = _judge_for(name)
    if judge is None:
        return None
    head = text[start : start + JUDGED_LENGTH]
    if head[:1] in ("|", ">") and not head.partition("\n")[0].strip("|>+- \r\f"):
        return _block_span(text, start, judge)
    opening = re.match(r"""(?:\[|[bru@]|<!\[CDATA\[)?(\\{0,3}(?:"{3}|["'`]))""", head)
    if opening:
        return _quoted_span(text, start + opening.end(), opening[1], judge)
    value = _bare(head, 0)
    if value.lower() in SCHEMES:  # `rules` takes what follows it.
        return None
    if (
        not value
        or value.startswith(("('", '("', "(r", 'f"', "f'"))
        or not judge(value)
        or values.is_code(value)
    ):
        return None
    if not values.is_wordy(value):
        return start, start + len(_bare(text, start))
    line = head.partition("\n")[0].partition(" #")[0].rstrip()
    if _is_reference(name, separator, value, line):
        return None
    return start, start + len(line if ":" in separator else _bare(text, start))


def _bare(text: str, start: int) -> str:
    """The unquoted value that starts here, without the punctuation of the text around it."""
    value = text[start : _end(re.compile(BARE).match(text, start))].rstrip(",;.:")
    for opening, closing in ("()", "{}", "[]", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return value


def _is_reference(name: str, separator: str, value: str, line: str) -> bool:
    """Whether an unquoted word is code or prose. In shell, YAML and connection strings it is a value."""
    if line[len(value) :].startswith((",", ")", ".")) or value.lower() in name.lower():
        return True
    if separator.endswith(("=", ">")) or separator.isspace():
        is_setting = name.isupper() or name[0] == "-" or name.istitle() or separator.endswith(">")
        return not is_setting and (_names_a_secret(value) or len(value) < 6)
    if ":" not in separator:
        return len(value) < 12 or _names_a_secret(value) or "_" in value
    if not line.islower() or not values.is_wordy(line) or PROSE.intersection(line.split()):
        return True
    return "_" in value or len(line) < 6


def _quoted_span(text: str, start: int, quote: str, judge: Judge) -> tuple[int, int] | None:
    opening = start - len(quote)
    is_in_string = text[max(0, opening - 200) : opening].rpartition("\n")[2].count(quote) % 2
    if is_in_string and text[start : start + 1] in " ),;+.]}%\r\n\f":
        return None  # The quote closes a string, as in `input("Password: ")`.
    # An unclosed quote ends with its line. An escaped line end does not count.
    line_end = r"\Z" if len(quote) >= 3 else r"(?<!\f)\r?\n|\Z"
    closing = re.compile(rf"(?<!\\)(?:\\\\){{0,8}}(?={re.escape(quote)})|(?={line_end})")
    value = text[start : _end(closing.search(text, start, start + JUDGED_LENGTH))]
    is_template = "${" in value or (value.endswith("}") and values.is_wordy(value.rpartition("{")[2][:-1]))
    if (
        not value
        or value[0] == " "
        or value.lower().startswith(("bearer ", "basic "))
        or is_template
        or not judge(value)
    ):
        return None
    return start, _end(closing.search(text, start))


def _end(match: re.Match[str] | None) -> int:
    return match.end() if match else 0


def _block_span(text: str, start: int, judge: Judge) -> tuple[int, int] | None:
    """A YAML block: the lines below that share the first one's indent."""
    block = re.compile(r".*+\n([+-]?[ \t]++)(\S.*+(?:\n\1.*+)*+)").match(text, start)
    return block.span(2) if block and judge(block[2][:JUDGED_LENGTH].partition("\n")[0]) else None
