"""Reading an agent's settings, which may have comments and trailing commas."""

import re

from changeover.fastpath.values import parse_object
from changeover.system.stored import Json

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_COMMENT = rf"(?s)({_STRING})|//[^\n]*|/\*.*?\*/"
_STRING_OR_LAST_COMMA = rf"({_STRING})|,(?=\s*[\]}}])"


def parse_settings(text: str) -> Json:
    """The object in `text`, or an empty one if it holds none."""
    plain = re.sub(_STRING_OR_LAST_COMMA, r"\1", re.sub(_STRING_OR_COMMENT, r"\1", text))
    return parse_object(plain.encode()) or {}
