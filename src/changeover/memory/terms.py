"""Turns any text into terms that FTS5 accepts, and stores text so that they find it."""

import re
import unicodedata

_MAX_TERMS = 48
_MAX_PHRASE_WORDS = 8
_MAX_QUERY_CHARS = 20_000
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which FTS5 would take a whole clause for one word.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# FTS5 splits words at it, and stored text has no control characters of its own.
_GAP = "\x1f"
_WORD = (
    r"[^\s\x00-/:-@\[-`{-\xa9\xab\xbb\xbf\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff1f]+"
)
_STOP_WORDS = frozenset(
    """a about again all also am an and any are as at be because been but by can could d did didn do does
    doesn don for from had has have he her here him his how i if in into is isn it its just ll m me my no not
    now of on or our please re s she should so some t than that the their them then there these they this
    those to us ve was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)


def spaced(text: str) -> str:
    """The text as it is stored: each character of an unspaced script is a word."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    return re.sub(f"{_UNSPACED}+", lambda run: _GAP.join(["", *run[0], ""]), text)


def unspaced(text: str) -> str:
    return text.replace(_GAP, "")


def terms_of(query: str) -> list[str]:
    """The query's words and phrases. None holds a character that means anything to FTS5."""
    query = unicodedata.normalize("NFC", query[:_MAX_QUERY_CHARS]).encode("utf-8", "replace").decode()
    terms = []
    if not query.isascii():
        for run in re.findall(f"{_UNSPACED}+", query):
            terms += [" ".join(run[start : start + 2]) for start in range(max(1, len(run) - 1))]
        query = re.sub(_UNSPACED, " ", query)
    for compound in re.findall(f"{_WORD}(?:[-._/]{_WORD})*", query.lower()):
        words = re.findall(_WORD, compound)
        terms += [" ".join(words[:_MAX_PHRASE_WORDS]), *words]  # `cart.py` is best matched whole
    telling = [term for term in terms if term not in _STOP_WORDS]
    return list(dict.fromkeys(telling or terms))[:_MAX_TERMS]
