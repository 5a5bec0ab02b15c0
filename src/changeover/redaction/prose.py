"""Finds secrets that only a sentence gives away: plain words, and labels in other languages."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Iterator

from changeover.redaction.values import Span, describes_a_password, is_credential

LATIN_LABELS = "passwort kennwort wachtwoord senha salasana passord adgangskode heslo sifre".split()
LATIN_LABELS += ["mot de passe", "kata sandi", "parola d'ordine", "mdp "]
OTHER_LABELS = """contraseña hasło şifre lösenord jelszó schlüssel пароль токен ключ 密码 密碼 口令 密钥 秘钥
    令牌 パスワード トークン 비밀번호 토큰 पासवर्ड סיסמה المرور""".split()
OTHER_LABELS += ["mật khẩu", "clave de", "clé api", "chave d", "κωδικός", "رمز عبور"]

# After one of these, a sentence only supposes a password: "if the password is banana".
SUPPOSING = frozenset("if when whether unless until sure ensure ensures that because while once".split())

_CLAUSE_END = r"(?=[.,;!)]?[ \t\r\f]*+(?:\n|\Z)|[.,;!)] | (?:and|but|so|for|on|if|btw|please|[-(]|[–—]) )"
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
SEED_PHRASE = (
    r"(?i:seed|recovery|mnemonic) (?i:phrase|words)(?: is)?:?\s{1,3}[\"']?((?:[a-z]{3,8}+ ){11,23}[a-z]++)"
)


def find(text: str, lower: str) -> Iterator[Span]:
    if "pass" in lower or "pw is " in lower:
        yield from _said_words(text, lower)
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
            if not describes_a_password(match[1]) and SUPPOSING.isdisjoint(clause.split()[-4:]):
                yield match.span(1)


def _after_label(text: str, start: int) -> Iterator[Span]:
    """Find the value after a label in another language: the first word nearby that has a digit in it."""
    line = text[start : start + 400].partition("\n")[0]
    word = re.fullmatch(r"""["']? ?[:=：] ?["']?([a-z]{8,})["']?\s*""", line)
    if word and not describes_a_password(word[1]):
        yield start + word.start(1), start + word.end(1)
    for run in re.finditer(r"(?a)[\w!#$%&*+@^~][!#-&*+\--_a-~]*+", line):
        value = run[0].rstrip(".:;")
        if run.start() > 40:
            return
        is_mixed = any(map(str.isdigit, value)) and (any(map(str.isalpha, value)) or value.isdigit())
        if len(value) >= 6 and is_mixed and "/" not in value[:12] and is_credential(value):
            yield start + run.start(), start + run.start() + len(value)
            return
