"""Words that hint at what a text is for. They rank texts when room is short, and never rewrite one."""

import re

_GO_ON = {
    *("ahead", "again", "carry", "continue", "do", "go", "going", "it", "k", "keep", "next", "ok", "okay"),
    *("on", "please", "proceed", "resume", "retry", "sure", "try", "working", "y", "yeah", "yep", "yes"),
}
_DIRECTIVE = (
    r"\b(?:never|always|must|only|avoid|not|no|dont|stop|without|keep|use|prefer|rules?|remember|important"
    r"|constraint|ensure|make sure|from now|actually|instead|rather|after all|scratch|forget|ignore"
    r"|disregard|revert|undo|drop|switch|go with|go back|second thoughts?|correction|changed? (?:of|my))\b"
    r"|n['’]t\b"
)
# Looked for in every reply, where `in` is several times faster than a pattern.
_DECISION_STEMS = (
    *("decid", "decision", "chose", "going with", "instead", "rather than", "dead end", "abandon"),
    *("revert", "ruled out", "n't work", "not work", "root cause"),
)
_NO_DIGITS = str.maketrans("", "", "0123456789")


def is_go_on(prompt: str) -> bool:
    """Whether a prompt only nudges the agent on."""
    words = re.findall(r"\w+", prompt.lower()) if len(prompt) < 30 else []
    return bool(words) and _GO_ON.issuperset(words)


def is_directive(text: str) -> bool:
    """Whether the user's text may set a rule, or take one back."""
    return re.search(_DIRECTIVE, text.lower()) is not None


def is_decision(text: str) -> bool:
    """Whether the agent's text may choose a way, or give one up."""
    return any(map(text.lower().__contains__, _DECISION_STEMS))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])[ \t]+|\n+", text)


def shape(text: str) -> str:
    """The same for texts that differ only in their numbers."""
    return text.translate(_NO_DIGITS)
