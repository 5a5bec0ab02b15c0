"""Words that hint at what a text is for. They rank texts when room is short, and never rewrite one."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

_ASCII_LETTERS = "".join(c.lower() if c.isalpha() or c == "_" else " " for c in map(chr, range(128)))
# Patterns stay strings, so `re` compiles them on first use: most handoffs fit without them.
_GO_ON = (
    r"(?:(?:continue|go on|go ahead|carry on|keep going|proceed|resume|next|try again|retry|please"
    r"|ok|okay|yes|yep|yeah|sure|thanks|y|k)\b\W*)+"
)
# English, then German, French, Spanish, Portuguese, Italian, Dutch and Russian.
_RULE_WORDS = frozenset(
    """never always must dont rule rules remember important constraint constraints actually instead rather
    anymore scratch scrap forget ignore disregard revert undo correction corrections nope nah
    nie niemals immer doch lieber statt stattdessen vergiss jamais toujours plutôt finalement oublie
    nunca siempre sempre mejor olvida invece anzi nooit altijd toch liever
    никогда всегда нельзя вместо лучше забудь передумал""".split()  # noqa: SIM905
)
_RULE_PAIRS = frozenset(
    tuple(pair.split())
    for pair in """do not, don t, from now, no longer, any more, after all, go back, second thought,
    second thoughts, change of, change my, changed my, that back, it back, hold on, no wait,
    en vez, em vez, en lugar, em lugar, na verdade""".split(",")  # noqa: SIM905
)
# Chinese, Japanese and Korean, whose words no space sets apart.
_UNSPACED_RULES = (
    *("不要", "必须", "禁止", "改用", "改成", "换成", "还是", "算了"),
    *("やっぱり", "やはり", "代わりに", "必ず", "ないで", "대신", "절대", "말고"),
)
_PREFERENCE = (
    r"\b(?:use|prefer|switch|go(?:ing)? with|drop|stop|keep|leave|only|avoid|not|no|without|ensure|make sure"
    r"|should|may|can|decided?)\b|n['’]t\b"
)
# Looked for in every reply, where `in` is several times faster than a pattern.
_PLAINEST_STEMS = ("decid", "decision", "chose", "going with", "dead end", "abandon", "ruled out", "n't work")
FIRM_STEMS = (
    *(*_PLAINEST_STEMS, "not work", "tried", "gave ", "giving up", "turns out", "turned out"),
    *("incompatib", "too slow", "t support"),
)
ALL_STEMS = (*FIRM_STEMS, "instead", "rather than", "revert", "can't", "cannot", "won't")
QUICK_STEMS = (*_PLAINEST_STEMS, "not work", "instead", "revert")
_ERROR_STEMS = ("err", "exception", "fatal", "panic", "segmentation")
_NAMED_ERROR = r"\w(?:Error|Exception)\b|\b(?i:error|fatal|panic(?:ked)?)\b[:\[ ]|ERR!|Segmentation fault"
_ERROR_HINTS = (
    *(" failed", " failure", " denied", " not found", " no such", " cannot", " unable", " undefined"),
    *(" refused", " timed out", " expected", " assert", " exception", " traceback", " not ok"),
)
_FAILURE_MARKS = ("FAIL", "✗", "✕", "✖", "●")
# A word is a subject, rather than a way of speaking, if no more texts than this have it.
_SUBJECT_TEXTS = 4
_SUBJECT_REPLIES = 2
_SHORTEST_SUBJECT = 4


def is_go_on(prompt: str) -> bool:
    """Whether a prompt only nudges the agent on."""
    return len(prompt) < 30 and re.fullmatch(_GO_ON, prompt.strip().lower()) is not None


def is_rule(text: str) -> bool:
    """Whether the user's text reads as setting a rule, or as taking one back."""
    lower, words = text.lower(), _words(text)
    return (
        not (_RULE_WORDS.isdisjoint(words) and _RULE_PAIRS.isdisjoint(pairwise(words)))
        or lower.startswith(("no,", "no.", "no!"))
        or _has_any(lower, (" it is.", " it is!"))
        or (not lower.isascii() and _has_any(lower, _UNSPACED_RULES))
    )


def is_preference(text: str) -> bool:
    """Whether the user's text might do the same in milder words."""
    return re.search(_PREFERENCE, text.lower()) is not None


def is_decision(text: str, stems: tuple[str, ...] = ALL_STEMS) -> bool:
    """Whether the agent's text may choose a way, or give one up."""
    # One curly quote would make both the lowering and the search several times slower.
    lower = (text if text.isascii() else text.replace("’", "'").encode("ascii", "replace").decode()).lower()
    return _has_any(lower, stems)


def is_prose(text: str) -> bool:
    """Whether a person may have written this, rather than a program."""
    letters = sum(map(str.isalpha, text))
    is_long = text.count(" ") >= 3 or (letters >= 8 and not text.isascii())
    return is_long and text[0] != " " and letters + text.count(" ") >= len(text) * 0.85


def error_rank(line: str) -> int:
    """2 if a line of output names an error, 1 if it hints at one, or else 0."""
    start = line[:300]
    if "PASS" in line or line.endswith(" ok") or start.lower().startswith("warn"):
        return 0
    words = " ".join(["", *_words(start)])
    if line.startswith("E  ") or (_has_any(words, _ERROR_STEMS) and re.search(_NAMED_ERROR, start)):
        return 2
    return int(_has_any(words, _ERROR_HINTS) or _has_any(start, _FAILURE_MARKS))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[^\d][.!?])[ \t]+|\n+", text)


def shape(text: str) -> int:
    """The same for texts that differ only in their numbers."""
    return hash(text.encode("utf-8", "replace").translate(None, b"0123456789"))


def _has_any(text: str, stems: tuple[str, ...]) -> bool:
    for stem in stems:  # noqa: SIM110 (`any` costs more than the search)
        if stem in text:
            return True
    return False


def _words(text: str) -> list[str]:
    """In lower case. A table is several times faster than the pattern."""
    return text.translate(_ASCII_LETTERS).split() if text.isascii() else re.findall(r"[^\W\d]+", text.lower())


def _holders(texts: Mapping[int, str]) -> dict[str, list[int]]:
    """Each word, with the texts that have it."""
    holders = defaultdict(list)
    for index in sorted(texts):
        for word in set(_words(texts[index])):
            if len(word) >= _SHORTEST_SUBJECT:
                holders[word].append(index)
    return holders


class Subjects:
    """Which texts speak of the same thing, so that a later one may take an earlier one back."""

    def __init__(self, texts: Mapping[int, str]) -> None:
        self._holders = _holders(texts)
        self.particular: set[int] = set()
        """The texts that have a subject at all."""
        self._later = defaultdict(set)
        for indexes in self._holders.values():
            if len(indexes) <= _SUBJECT_TEXTS:
                self.particular.update(indexes)
                for position, index in enumerate(indexes[:-1]):
                    self._later[index].add(indexes[position + 1])

    def add_replies(self, replies: Mapping[int, str]) -> None:
        """A reply that names an earlier text's subject makes its own text a sequel to that one."""
        for word, indexes in _holders(replies).items():
            if len(indexes) <= _SUBJECT_REPLIES and len(earlier := self._holders.get(word, [])) == 1:
                self._later[earlier[0]].update(index for index in indexes if index > earlier[0])

    def with_sequels(self, index: int) -> list[int]:
        """`index`, and every later text that follows it up. The newest first."""
        found, waiting = {index}, [index]
        while waiting:
            new = self._later[waiting.pop()] - found
            found |= new
            waiting += new
        return sorted(found, reverse=True)
