"""Reading an agent's settings, which may have comments and trailing commas."""

import re

from changeover.agents.protocols import Json
from changeover.fastpath.values import parse_object

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.S)
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


def parse_settings(text: str) -> Json:
    """The object in `text`, or an empty one if it holds none."""
    plain = _STRING_OR_LAST_COMMA.sub(r"\1", _STRING_OR_COMMENT.sub(r"\1", text))
    return parse_object(plain.encode()) or {}
