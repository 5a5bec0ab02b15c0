"""Finds a value that looks like a secret and stands near a word such as "password", whatever the syntax."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Iterator

from changeover.redaction import names, public, values
from changeover.redaction.values import Span

PASSWORD_STEMS = ("pass", "pw", "cred", "access code", "identified by")
STEMS = (*PASSWORD_STEMS, "secret", "token", "key", "totp")
CUE = (
    r"(?:pass(?:w(?:or)?d|phrase|(?<![a-z]pass)(?=[ \t]\w{0,20}?\d))|pw(?<![a-z]pw)d?|cred(?:s|entials?)"
    r"|access code|identified by|totp|secret|token"
    r"|key(?:(?<=apikey)|(?<=api.key)|(?<=app.key)|(?<=auth.key)|(?<=license.key)))"
)
# A word with a digit or a capital inside it, which is no part of a path, a call or a longer name.
CANDIDATE = r"(?a)(?<![\w/.$%#@+-])(?=[A-Za-z]?[a-z]*+[A-Z\d!#%+@])[^\W_][\w!#%+@-]{7,200}+(?![/(]|\.\w)"
# After one of these words comes a place or a name, as in "the token fix in …".
NO_SECRETS = frozenset(
    "commit sha hash id in at by from of name version ref arn user username request".split()
)
# These make a sentence one about a commit, as in "the token fix: …".
COMMIT_WORDS = (NO_SECRETS - {"from", "of", "in"}) | frozenset(
    "fix fixes change changes patch bug merge revert branch head tag pr refactor rev revision".split()
)
# The words of a remark that labels the value before it, as in "… (that's the API key)".
LABEL_WORDS = frozenset("that this it is s the my our api app auth".split())
# The word right after one of these is what the secret is for, as in "failed password for …".
PURPOSES = (" for ", " on ", " uses ")
# The rest of the cue's line, and the next line too if this one only opens a block or closes a tag.
FOLLOWING = r"(?:(?:</\w++>|[\"' ]*+\{)[\r\f]*+\n)?.*+"
REACH = 70  # The most characters between a cue and its value.
CLOSE_WORDS = 3


def find(text: str, lower: str) -> Iterator[Span]:
    if not any(map(lower.__contains__, STEMS)):
        return
    for cue in re.finditer(CUE, lower):
        if text[cue.end() : cue.end() + 1].islower():
            continue  # The cue only starts a word, as in "tokenizer".
        before = text[max(0, cue.start() - REACH) : cue.start()].rpartition("\n")[2]
        after = _following(text, cue.end())
        if _only_describes(after):
            continue
        for word in re.compile(CANDIDATE).finditer(text, cue.start() - len(before), cue.end() + len(after)):
            if word.start() > cue.end() + REACH:
                break
            is_secret = _belongs_to(cue.span(), text, *word.span()) and _is_secret(word[0], cue[0])
            if is_secret and not public.is_public(text, *word.span()):
                yield word.span()


def _following(text: str, start: int) -> str:
    match = re.match(FOLLOWING, text[start : start + REACH + 200])
    return match[0] if match else ""


def _only_describes(after: str) -> bool:
    """Whether the words after a cue make it a fact about a secret, as in `token_url`."""
    if after.startswith(("-", "/")):
        return not after.startswith("-value")
    is_joined = after[:1].isalpha() or (after[:1] in "_ " and after[1:2].isalpha())
    return is_joined and not names.DESCRIPTIONS.isdisjoint(values.words(after[:16])[:1])


def _belongs_to(cue: Span, text: str, start: int, end: int) -> bool:
    """Whether the word follows the cue closely, or is set off as a value in the same sentence."""
    is_after = start >= cue[1]
    gap = text[cue[1] : start] if is_after else text[end : cue[0]]
    between = values.words(gap)
    if not gap or ". " in gap:
        return False
    if between and end - start == 40 and values.is_hex(text[start:end]):
        # Forty hex digits are a commit, unless the sentence gives them as the secret itself.
        is_given = is_after and gap.rstrip("\"'`").endswith((": ", " is "))
        return is_given and COMMIT_WORDS.isdisjoint(between[:2] + between[-1:])
    if is_after and gap.endswith(PURPOSES):
        return False
    if is_after and len(between) <= CLOSE_WORDS and NO_SECRETS.isdisjoint(between):
        return True
    lead = text[max(0, start - 20) : start]
    if not NO_SECRETS.isdisjoint(values.words(lead)[-1:]) or "," in gap.strip("\"', "):
        return False
    is_quoted = lead.endswith(("'", '"', "`"))
    if is_after:
        return is_quoted or lead.endswith((": ", " is ", " was ", " be ", " to ", "> "))
    cue_has_own_value = text[cue[1] : cue[1] + 3].lstrip("\"' ").startswith((":", "="))
    is_comment = gap.lstrip("\"'; ").startswith(("#", "//", "(", "<-"))
    is_label = is_comment and LABEL_WORDS.issuperset(between)
    is_spoken = is_label or not {"is", "as", "for", "into"}.isdisjoint(between[:1])
    return is_spoken and not cue_has_own_value and len(between) <= CLOSE_WORDS + 1


def _is_secret(value: str, cue: str) -> bool:
    if "-" in value or "_" in value:
        return False
    if cue.startswith(PASSWORD_STEMS) and not values.is_hex(value):
        is_chosen = values.is_clearly_password(value) or values.has_number_inside(value)
        fits = values.is_scrambled(value) or (is_chosen and not names.mentions_a_secret(value))
    else:
        is_scrambled = values.is_scrambled(value) and not values.is_hex(value)
        fits = value.isalnum() and (is_scrambled or values.is_key(value))
    return fits and values.is_credential(value)
