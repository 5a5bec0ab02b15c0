"""Reads the JavaScript with which a model calls tools in code mode. Nothing of it is run."""

import re
from collections.abc import Iterator

PLANNING = "tools.update_plan"
# A quote that never closes ends its token, which keeps the scan linear.
_TOKEN = r"""(?sx)
    //[^\n]*+ | /\*.*?(?:\*/|\Z)
    | (?P<string> "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\.)*+`? )
    | [\w$]++ | [^\s\w]
"""
_ESCAPE = r"(?s)\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))"
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def literals(script: str) -> Iterator[tuple[str, str]]:
    """Yield each string with the key whose value it is, or with "" if it has none."""
    before_last = last = ""
    for match in re.finditer(_TOKEN, script):
        token = match[0]
        if match["string"]:
            token = _unescape(token[1:-1])
            yield before_last if last == ":" else "", token
        before_last, last = last, token


def plan_steps(script: str) -> list[tuple[str, str]]:
    """Return each step's text and status, from the last `update_plan` call or the variable it was given."""
    last_call = script.rfind(PLANNING)
    for source in (script[last_call:], script) if last_call >= 0 else ():
        found = list(literals(source))
        if steps := [value for key, value in found if key == "step"]:
            statuses = [value for key, value in found if key == "status"]
            return list(zip(steps, statuses + ["pending"] * len(steps), strict=False))
    return []


def plan_explanation(script: str) -> str:
    found = (
        [value for key, value in literals(script) if key == "explanation"] if "explanation" in script else []
    )
    return found[-1] if found else ""


def commands(script: str) -> list[str]:
    return [value for key, value in literals(script) if key in ("cmd", "command")]


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    # Through UTF-16, which joins the two escapes of an emoji.
    return re.sub(_ESCAPE, _character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else _CONTROLS.get(escape[4], escape[4])
