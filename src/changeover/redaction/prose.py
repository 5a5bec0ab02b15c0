"""Finds secrets that only a sentence gives away: plain words, and labels in other languages."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Iterator

from changeover.redaction.names import Span
from changeover.redaction.values import is_credential, is_hex, is_key, is_placeholder, is_scrambled, words

LATIN_LABELS = "passwort kennwort wachtwoord senha salasana passord adgangskode heslo sifre".split()
LATIN_LABELS += ["mot de passe", "kata sandi", "parola d'ordine"]
OTHER_LABELS = """contraseña hasło şifre lösenord jelszó schlüssel пароль токен ключ 密码 密碼 口令 密钥 秘钥
    令牌 パスワード トークン 비밀번호 토큰 पासवर्ड סיסמה المرور""".split()
OTHER_LABELS += ["mật khẩu", "clave de", "clé api", "chave d"]

# What a sentence says of a password when it does not give it away.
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
SUPPOSING = frozenset("if when whether unless until sure ensure ensures that because while once".split())

_CLAUSE_END = r"(?=[.,;!)]?[ \t\r\f]*+(?:\n|\Z)|[.,;!)] | (?:and|but|so|for|on|if|btw|please|[-(–—]) )"
_WORD = r"([A-Za-z][a-z]{4,40}+(?:[A-Z][a-z]{1,20}+){0,5}+)"
_LAST_WORD = rf"`?{_WORD}(?:`|{_CLAUSE_END})"
_PASSWORD = r"(?i:pass(?:word|phrase|code)|\bpw)"
SAID_WORD = (
    rf"{_PASSWORD}(?: (?:for|of|to|on) [^\n:=,;]{{1,40}}?)?(?:'s| is(?: now| just| still)?:?) {_LAST_WORD}",
    rf"{_PASSWORD} for [\w.@ -]{{1,40}}+: {_LAST_WORD}",
    rf"\b(?:as|user|username|login) [\w.@-]{{2,60}}+,? (?:with |and )?(?:the )?{_PASSWORD} {_LAST_WORD}",
    rf"\b(?i:set|changed?|reset) (?:\w{{1,20}}+ ){{0,3}}{_PASSWORD} to {_LAST_WORD}",
    rf"\b(?i:use) (?:the )?{_PASSWORD} {_WORD} to (?:log|sign|connect)",
)
# A label, a few words or marks of any language or syntax, and a value that must then speak for itself.
NEAR_LABEL = r"(?:passw(?:or)?d|rootpw|secret|token|api[ _-]?key)(?![a-z])"
_GAP = (
    r"(?a)((?:\W{1,12}+(?:[a-z]{1,10}+|\d)(?!\w)){0,3}?\W{1,12}+)([A-Za-z0-9][\w!#%+@-]{7,200}+)(?![/(]|\.\w)"
)
_NO_SECRETS = ("commit", "sha", "hash", "id", "in", "at", "by", "from", "of", "name", "version", "ref", "arn")
SEED_PHRASE = (
    r"(?i:seed|recovery|mnemonic) (?i:phrase|words)(?: is)?:?\s{1,3}[\"']?((?:[a-z]{3,8}+ ){11,23}[a-z]++)"
)


def find(text: str, lower: str) -> Iterator[Span]:
    if "pass" in lower or "pw is " in lower:
        yield from _said_words(text, lower)
    if any(stem in lower for stem in ("passw", "rootpw", "secret", "token", "key")):
        yield from _near_labels(text, lower)
    if " phrase" in lower or " words" in lower:
        yield from _seed_phrases(text, lower)
    labels = [label for label in LATIN_LABELS if label in lower]
    if not text.isascii():
        labels += [label for label in OTHER_LABELS if label[1:] in text]
    for label in labels:
        for match in re.finditer(f"(?i){label}", text):
            yield from _after_label(text, match.end())


def _seed_phrases(text: str, lower: str) -> Iterator[Span]:
    if "seed " in lower or "recovery " in lower or "mnemonic " in lower:
        yield from (match.span(1) for match in re.finditer(SEED_PHRASE, text))


def _said_words(text: str, lower: str) -> Iterator[Span]:
    if not re.search(r"p(?:ass(?:word|phrase|code)|w)(?: [a-z]|'s)", lower):
        return
    for pattern in SAID_WORD:
        for match in re.finditer(pattern, text):
            clause = re.split(r"[.,;:\n]", lower[max(match.start() - 40, 0) : match.start()])[-1]
            if _is_chosen_word(match[1]) and SUPPOSING.isdisjoint(clause.split()[-4:]):
                yield match.span(1)


def _near_labels(text: str, lower: str) -> Iterator[Span]:
    for label in re.finditer(NEAR_LABEL, lower):
        near = re.compile(_GAP).match(text, label.end())
        if not near or near[1][0] in "-/" or ". " in near[1] or set(words(near[1])).intersection(_NO_SECRETS):
            continue
        value = near[2]
        if label[0].startswith(("passw", "rootpw")) and not is_hex(value) and "_" not in value:
            is_secret = is_scrambled(value) or bool(re.fullmatch(r"[A-Z][a-z]{4,}\d{2,4}[!#%]?", value))
        else:
            is_secret = value.isalnum() and (is_key(value) or (is_scrambled(value) and not is_hex(value)))
        if is_secret and is_credential(value) and "-" not in value:
            yield near.span(2)


def _is_chosen_word(word: str) -> bool:
    lower = word.lower()
    return not (lower in DESCRIBING or lower.endswith(DESCRIBING_ENDINGS) or is_placeholder(word))


def _after_label(text: str, start: int) -> Iterator[Span]:
    """Grammar differs too much to parse, so take the first word nearby that no language would have."""
    line = text[start : start + 400].partition("\n")[0]
    word = re.fullmatch(r"""["']? ?[:=：] ?["']?([a-z]{8,})["']?\s*""", line)
    if word and _is_chosen_word(word[1]):
        yield start + word.start(1), start + word.end(1)
    for run in re.finditer(r"(?a)[\w!#$%&*+@^~][!#-&*+\--_a-~]*+", line):
        value = run[0].rstrip(".:;")
        if run.start() > 40:
            return
        is_mixed = any(map(str.isdigit, value)) and (any(map(str.isalpha, value)) or value.isdigit())
        if len(value) >= 6 and is_mixed and "/" not in value[:12] and is_credential(value):
            yield start + run.start(), start + run.start() + len(value)
            return
