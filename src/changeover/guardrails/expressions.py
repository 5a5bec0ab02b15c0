"""Translating between rules and regular expressions, for agents whose own rules are written in those.

What is written here keeps to the syntax that RE2 and Python share, and repeats no group, since a checker
of expressions may take that for a runaway one. It is matched against a string inside JSON, so a quotation
mark has a backslash before it, and a NUL follows the string.
"""

import os
import posixpath
import re
from collections.abc import Iterator

from changeover.guardrails.patterns import literal_path, literal_text
from changeover.guardrails.programs import CHANGES_ALL, CHANGES_LAST, FILE_PROGRAMS, PATTERN_FIRST
from changeover.guardrails.rules import Rule

_MAX_ALTERNATIVES = 200
_TOKEN = re.compile(r'(?:\.|\[\^"\])[*+]\??|(?:\\s| )[*+]?|\\x00|\\.|\(\?:|.', re.DOTALL)
_TEXT = r"[^\x00]*"
# Words that stay within one command of a shell line. One of them may be in double quotes.
_ARGUMENTS = r'[^\x00\\;&|<>]*(?:\\"[^"]*"[^\x00\\;&|<>]*|)'
_QUOTE = r"""(?:'|\\"|)"""
_WORD_END = r"""(?:[ "';&|)/]|\\["n])"""
_STRING_END = r'"\x00'
_COMMAND_START = r"(?:\w+=[^ ]* |)(?:\w+=[^ ]* |)(?:sudo |xargs |nohup |timeout \w+ |)(?:[\w./-]*/|)"


class _NotWildcardsError(Exception):
    """The expression says something that wildcards cannot."""


def as_wildcards(expression: str) -> list[str] | None:
    """Patterns that together match what `expression` does, or None if there are none.

    Literals, groups, alternatives, `?`, `.*` and white space are understood.
    """
    try:
        return _alternatives(iter(_TOKEN.findall(expression)))
    except _NotWildcardsError:
        return None


def _alternatives(tokens: Iterator[str]) -> list[str]:
    """Consume `tokens` up to the end of the current group."""
    done: list[str] = []
    heads, last = [""], [""]
    for token in tokens:
        if token == ")":
            break
        if token == "?":
            last = [*last, ""]
            continue
        heads = [head + tail for head in heads for tail in last]
        if len(heads) > _MAX_ALTERNATIVES:
            raise _NotWildcardsError
        if token == "|":
            done, heads, last = done + heads, [""], [""]
        else:
            last = _alternatives(tokens) if token in ("(", "(?:") else _meanings(token)
    return done + [head + tail for head in heads for tail in last]


def _meanings(token: str) -> list[str]:
    if token in ("^", "$", r"\b", r"\x00"):
        return [""]
    if token.startswith((" ", r"\s")):
        return [" ", ""] if token.endswith("*") else [" "]
    if len(token) > 1 and token[0] in ".[":
        return ["*"]
    if token in "[]{}*+" or re.fullmatch(r"\\[a-zA-Z0-9]", token):
        raise _NotWildcardsError
    return [literal_text(token[-1])]  # A bare dot is nearly always meant as a dot.


def command_expression(pattern: str) -> str:
    """Matches a command that `pattern` covers, from its start up to and including the closing quote."""
    tail = f"(?: {_TEXT}|)" if pattern.endswith(" *") else ""
    tokens = re.findall(r"\\[\\*]|.", pattern.removesuffix(" *"), re.DOTALL)
    special = {"*": _TEXT, " ": " +", '"': _QUOTE, "'": _QUOTE, "\\\\": r"\\\\"}
    words = "".join(special.get(each) or escaped(each[-1]) for each in tokens)
    return _COMMAND_START + words + tail + _STRING_END


def path_expression(pattern: str, folder: str) -> str:
    """Matches the path that `pattern` names: in full, from the home folder, or relative to `folder`."""
    spellings = [_glob_expression(pattern)]
    home, here = literal_path(os.path.expanduser("~")), literal_path(folder)
    if pattern.startswith(f"{home}/"):
        spellings.append(r"(?:~|\$HOME|\$\{HOME\})" + _glob_expression(pattern.removeprefix(home)))
    # The longest start of the pattern that `folder` shares is what a relative path leaves out.
    shared = posixpath.commonpath([here or "/", pattern]).rstrip("/")
    rest = pattern.removeprefix(shared)
    if shared == here or rest.startswith("/**"):
        below = _glob_expression(rest.removeprefix("/**"))[1:] or '[^"]*'
        start = r"""(?:[^/" ][^" ]*/|)""" if rest.startswith("/**") else r"(?:\./|[\w./-]*\.\./|)"
        spellings.append(start + below)
    else:
        spellings.append(r"[./]*\.\./" + _glob_expression(rest)[1:])
    return f"(?:{'|'.join(spellings)})"


def naming_expressions(rule: Rule, folder: str) -> list[str]:
    """Each matches the start of a command that reads, or changes, a path that `rule` covers."""
    path = _QUOTE + path_expression(rule.pattern, folder)
    if rule.kind == "edit":
        changers = "|".join(sorted(CHANGES_ALL)) + "|git (?:rm|mv|restore)|(?:sed|perl) -[a-z]*i[^ ]*"
        return [
            f"{_COMMAND_START}(?:{changers})(?: {_ARGUMENTS}|) {path}{_WORD_END}",
            f'{_COMMAND_START}(?:{"|".join(sorted(CHANGES_LAST))}) {_ARGUMENTS} {path}(?:/[^ "]*|){_QUOTE}"',
            f"{_TEXT}> *{path}{_WORD_END}",
        ]
    readers = "|".join(name for name in FILE_PROGRAMS.pattern.split("|") if not _takes_a_pattern(name))
    searchers = "|".join(sorted(PATTERN_FIRST))
    return [
        f"{_COMMAND_START}(?:{readers}|cd|git (?:diff|show|blame))(?: {_ARGUMENTS}|)[ :]{path}{_WORD_END}",
        f"{_COMMAND_START}(?:{searchers})(?: -{_ARGUMENTS}|) [^ -][^\\x00;&]* {path}{_WORD_END}",
        f"{_TEXT}(?:< *|[ =]@){path}{_WORD_END}",
    ]


def host_expression(pattern: str) -> str:
    """Matches the start of a URL on a host that the domain pattern covers."""
    host = "".join(r"[\w.-]*" if character == "*" else escaped(character) for character in pattern)
    return rf'(?i:://(?:[^/@" ]*@|){host})\.?[^\w.-]'


def escaped(text: str) -> str:
    """Unlike `re.escape`, this leaves white space alone, which RE2 does not take after a backslash."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _takes_a_pattern(program: str) -> bool:
    return any(re.fullmatch(program, name) for name in PATTERN_FIRST)


def _glob_expression(pattern: str) -> str:
    special = {"/**": '(?:/[^"]*|)', "*": '[^/" ]*', "?": '[^/"]'}
    tokens = re.findall(r"\\.|/\*\*(?=/|$)|\[[^\]/]+\]|.", pattern, re.DOTALL)
    sets = {token: token.replace("[!", "[^") for token in tokens if token[:-1].startswith("[")}
    return "".join((special | sets).get(token) or escaped(token[-1]) for token in tokens)
