"""Finds values by the name they are given: in assignments, headers, flags, queries and markup."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Iterable, Iterator

from changeover.redaction import names, public, values
from changeover.redaction.values import Judge, Span

JUDGED_LENGTH = 200  # Enough to judge a value by. Only a secret is read to its end, which keeps time linear.
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
ASSIGNMENT = (
    r"(?:p(?:ass|w|sk|in|at|epper)|s(?:ecret|ig|alt|ess)|token|key|auth|cred|jwt|cookie|bearer|hmac|mnemonic|webhook)"
    r"""[\w.-]{0,40}+[\\"'`\]*]{0,5}+[ \t]*+(:=|=>|\?=|[:=>](?![=:]))(?:\*\* )?[ \t]*+"""
)
OPENING_QUOTE = r"""(?:\s++|[bru@]|\(\s*+(?=["'][\w+/=-]{12,}+["']\s*+["']))?(\\{0,3}(?:"{3}|["'`]))"""
QUOTED_LIST = r"""\[\s*+((?:["'][^"'\s]++["'],?\s*+)++)\]"""
# Punctuation belongs to an unquoted value unless it closes a string or a tag, or starts the next pair.
UNQUOTED = r"""(?:[^\s"'`\\&;,<]++|["'`\\]++(?=[^\s"'`\\,;)\]}>.])|[&;,](?![\w .-]{1,30}=|["'\\])|<(?!/))*+"""
# The further parts of a string that is written in pieces.
FURTHER_PARTS = r"""(?:["'][ \t]*+(?:[+\\][ \t]*+)?(?:\r?\n[ \t]*+(?:\+ )?)?["'][\w+/=.-]{8,}+(?=["']))*+"""
YAML_BLOCK = r".*+\n([+-]?[ \t]++)(\S.*+(?:\n\1.*+)*+)"

# In a header, the secret comes after one of these words. `patterns` finds it.
SCHEMES = ("bearer", "basic", "digest", "token", "negotiate", "ntlm", "apikey", "aws4-hmac-sha256")
TYPES = ("Str", "String", "Type", "Field", "Buffer", "Bytes", "Hash", "Input", "Key", "Data", "Value")
PROSE = frozenset(
    """a an the is are was be to of for in if or and not must should can it this that with from your my
    option flag argument instead files""".split()
)


def find(text: str, lower: str) -> Iterator[Span]:
    return spans(text, _assignments(text, lower))


def spans(text: str, assignments: Iterable[tuple[str, str, int]]) -> Iterator[Span]:
    """The secret values among these, each given as a name, a separator and where the value starts."""
    covered = 0
    for name, separator, start in assignments:
        if start < covered or not (judge := names.judge_for(name)):
            continue
        if span := _value_span(text, name, separator, start, judge):
            covered = span[1]
            # A name that only hints at a secret gives way to a value that is plainly public.
            if judge is not values.is_key or not public.is_public(text, *span):
                yield span


def _assignments(text: str, lower: str) -> Iterator[tuple[str, str, int]]:
    for match in re.finditer(ASSIGNMENT, lower):
        sign = match.start(1)
        before = text[max(0, sign - 80) : sign].rstrip("\\\"'`]* \t")
        name = before[len(before.rstrip(NAME_CHARACTERS)) :]
        if match[1] != ">" or before.endswith((f"<{name}", f":{name}")):
            yield name, text[sign : match.end()], match.end()


def _value_span(text: str, name: str, separator: str, start: int, judge: Judge) -> Span | None:
    head = text[start : start + JUDGED_LENGTH]
    line = head.partition("\n")[0].partition(" #")[0].rstrip()
    if line in ("|", "|-", "|+", ">", ">-", ">+"):
        block = re.compile(YAML_BLOCK).match(text, start)
        return block.span(2) if block and judge(block[2][:JUDGED_LENGTH].partition("\n")[0]) else None
    if head.startswith("[") and (listed := re.match(QUOTED_LIST, head)):
        is_secret = any(judge(item.strip("\"' \r\n")) for item in listed[1].split(","))
        return (start + listed.start(1), start + listed.end(1)) if is_secret else None
    if not line and head.lstrip().startswith('"""'):
        return None  # A docstring, as under `class Secret:`.
    if (opening := re.match(OPENING_QUOTE, head)) and (line or ":" in separator):
        return _quoted_span(text, start + opening.end(), opening[1], judge)
    value = _unquoted(head, 0)
    if len(value) < JUDGED_LENGTH - 10 or values.is_path(value):
        if (
            not value
            or value.lower() in SCHEMES
            or not judge(value)
            or _is_reference(name, separator, value, line)
        ):
            return None
        # Google writes an app password as four groups of four letters.
        is_spaced = separator == "=" and name.isupper() and re.fullmatch(r"[a-z]{4}( [a-z]{4}){3}", line)
        if is_spaced or (":" in separator and values.is_wordy(line)):
            return start, start + len(line)
    return start, start + len(_unquoted(text, start))


def _unquoted(text: str, start: int) -> str:
    """The value that starts here, without the punctuation of the text around it."""
    value = text[start : _end(re.compile(UNQUOTED).match(text, start))].rstrip(",;.:")
    for opening, closing in ("()", "{}", "[]", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return value


def _is_reference(name: str, separator: str, value: str, line: str) -> bool:
    """Whether an unquoted value is code or prose. In shell, YAML and connection strings, words are values."""
    if value.startswith(("('", '("', "(r", "(f", 'f"', "f'")):
        return True
    if ")." in value and values.is_wordy(value.partition("(")[0].replace(").", ".")):
        return True  # The last argument of a call and the next call, as in `Api(token=token).list()`.
    if value[0] == "!" and value[1:].isalpha() and line != value:
        return True  # A YAML tag, such as `!Ref` or `!vault`.
    is_listed = line[len(value) :].startswith((",", ")"))
    is_setting = name.isupper() or name.istitle() or name[0] == "-" or "." in name.removeprefix("self.")
    is_shell = is_setting and separator in ("=", " ", ">")
    if separator == ": " and name.isupper() and value == line and value.isalpha() and value[0].islower():
        return names.mentions_a_secret(value) or len(value) < 6  # a variable in a Compose file
    if values.is_code(value):
        is_yaml = (
            separator == ": "
            and value == line
            and value.isidentifier()
            and not names.mentions_a_secret(value)
        )
        is_lookup = value.endswith((")", "]", "(", "[")) or (names.mentions_a_secret(value) and "." in value)
        return not (is_shell or is_yaml) or is_listed or is_lookup
    if not values.is_wordy(value):
        return is_listed and value.isidentifier() and value.lower().startswith(name.lower())
    if is_listed or value.lower() in name.lower() or value in PROSE or "'" in value:
        return True
    return not is_shell and _is_word_a_reference(separator, value, line)


def _is_word_a_reference(separator: str, word: str, line: str) -> bool:
    if separator in ("=", " ", ">"):
        return names.mentions_a_secret(word) or len(word) < 6
    if "=" in separator:
        return names.mentions_a_secret(word) or len(word) < 12 or not word.islower()
    if line == word and word[0].isupper():
        return word.endswith(TYPES) or word.isupper() or len(values.words(word)) < 2
    is_prose = not PROSE.isdisjoint(line.split()) or line.endswith(".")
    return is_prose or not line.islower() or not values.is_wordy(line) or len(line) < 6


def _quoted_span(text: str, start: int, quote: str, judge: Judge) -> Span | None:
    before = text[max(0, start - JUDGED_LENGTH) : start].rpartition("\n")[2]
    if before.count(quote) % 2 == 0 and text[start : start + 1] in "),;+.]}%\r\n\f":
        return None  # The quote closes a string, as in `input("Password: ")`.
    # An unclosed quote ends with its line. An escaped line end does not count.
    line_end = r"\Z" if len(quote) >= 3 else r"(?<!\f)\r?\n|\Z"
    closing = re.compile(rf"(?<!\\)(?:\\\\){{0,8}}(?={re.escape(quote)})|(?={line_end})")
    value = text[start : _end(closing.search(text, start, start + JUDGED_LENGTH))]
    is_template = "${" in value or (value.endswith("}") and values.is_wordy(value.rpartition("{")[2][:-1]))
    if not value or is_template or value.lower().startswith((" ", "bearer ", "basic ")) or not judge(value):
        return None
    return start, _end(re.compile(FURTHER_PARTS).match(text, _end(closing.search(text, start))))


def _end(match: re.Match[str] | None) -> int:
    return match.end() if match else 0
