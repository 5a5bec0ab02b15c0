"""Changes one value in JSON text and no other byte. Deleting what was just added restores the text.

Comments and trailing commas are blanked with spaces, which keeps every offset: `json` reads the blanked
text, and the change is made in the real one.
"""

import json
import re
from typing import Any, NamedTuple, NoReturn

from changeover.agents.engine.installation import Keys

# An unclosed string or comment runs to the end, so that no input is scanned twice.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*+|/\*.*?\*/)|/\*.*", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])", re.DOTALL)
_SPACE = " \t\r\n"
_NOT_SPACE = re.compile(r"[^ \t\r\n]|\Z")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


class _Container(NamedTuple):
    opening: int
    members: list[_Member]
    closing: int

    def position_of(self, key: str | int) -> int | None:
        """Return the position of the last member with this key, which is the one that agents read."""
        return {member.key: position for position, member in enumerate(self.members)}.get(key)


def parse(text: str, *, comments: bool = True, trailing_commas: bool = True) -> Any:
    if comments:
        text = _blanked(_STRING_OR_COMMENT, text)
    if trailing_commas:
        text = _blanked(_STRING_OR_LAST_COMMA, text)
    return json.loads(text, parse_constant=_refuse_constant)


def put(text: str, keys: Keys, value: Any) -> str:
    """Replace the value at `keys`, or add it at the end of its container, which must exist."""
    container = _container_at(text, keys[:-1])
    position = container.position_of(keys[-1])
    if position is None:
        return _append(text, container, keys[-1], value)
    member = container.members[position]
    indent = _indent_at(text, member.start) if _spans_lines(text, container) else None
    return text[: member.value_start] + _render(text, value, indent) + text[member.end :]


def delete(text: str, keys: Keys) -> str:
    container = _container_at(text, keys[:-1])
    position = container.position_of(keys[-1])
    if position is None:
        return text
    member = container.members[position]
    before, after = text[: member.start].rstrip(_SPACE), text[member.end :]
    gap = text[len(before) : member.start]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif position and (comma := container.members[position - 1].comma):
        before = before[:comma] + before[comma + 1 :]
    if len(container.members) == 1 and len(before) == container.opening + 1 and "\n" in gap:
        return before + after.removeprefix(_newline(text) + _indent_at(text, container.opening))
    if _is_in_line_comment(text, member.start - len(gap)) and not re.match(r"[ \t]*[\r\n]", after):
        return before + gap + after  # or the comment would swallow what follows
    return before + after


def has_comments(text: str, keys: Keys) -> bool:
    container = _container_at(text, keys)
    return any(found[1] for found in _STRING_OR_COMMENT.finditer(text, container.opening, container.closing))


def _append(text: str, container: _Container, key: str | int, value: Any) -> str:
    members, outer = container.members, _indent_at(text, container.opening)
    indent = None
    if members and _spans_lines(text, container):
        indent = _indent_at(text, members[-1].start)
    elif not members and ("\n" in text.strip() or text.strip() == "{}"):
        indent = outer + _indent_step(text)
    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    member = label + _render(text, value, indent)
    if not members:
        body = member if indent is None else _newline(text).join(["", indent + member, outer])
        return text[: container.opening + 1] + body + text[container.opening + 1 :]
    last, end = members[-1], len(text[: container.closing].rstrip(_SPACE))
    member = (" " if indent is None else _newline(text) + indent) + member
    if last.comma is not None:
        return f"{text[:end]}{member},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}{member}{text[end:]}"


def _container_at(text: str, keys: Keys) -> _Container:
    bare = _blanked(_STRING_OR_COMMENT, text)
    plain = _blanked(_STRING_OR_LAST_COMMA, bare)
    container = _scan(bare, plain, _skip_space(bare, 0))
    for key in keys:
        starts = {member.key: member.value_start for member in container.members}
        container = _scan(bare, plain, starts[key])
    return container


def _scan(bare: str, plain: str, opening: int) -> _Container:
    """Find a container's members.

    `bare` is the text without comments, and `plain` without trailing commas too.
    """
    members: list[_Member] = []
    at = _skip_space(bare, opening + 1)
    while bare[at] not in "]}":
        start, key = at, len(members)
        if bare[opening] == "{":
            key, at = _DECODER.raw_decode(plain, at)
            at = _skip_space(bare, bare.index(":", at) + 1)
        _, end = _DECODER.raw_decode(plain, at)
        following = _skip_space(bare, end)
        comma = following if bare[following] == "," else None
        members.append(_Member(key, start, at, end, comma))
        at = following if comma is None else _skip_space(bare, comma + 1)
    return _Container(opening, members, at)


def _render(text: str, value: Any, indent: str | None) -> str:
    """Write a value in the file's own indentation and line ends, or on one line if `indent` is None."""
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    rendered = json.dumps(value, ensure_ascii=False, indent=_indent_step(text))
    return rendered.replace("\n", _newline(text) + indent)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub("[^\n]", " ", found[1]) if found[1] else found[0], text)


def _is_in_line_comment(text: str, at: int) -> bool:
    comments = (found for found in _STRING_OR_COMMENT.finditer(text) if found[0].startswith("//"))
    return any(comment.start() < at <= comment.end() for comment in comments)


def _skip_space(text: str, at: int) -> int:
    return next(_NOT_SPACE.finditer(text, at)).start()


def _spans_lines(text: str, container: _Container) -> bool:
    return "\n" in text[container.opening : container.closing]


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(text: str) -> str:
    found = re.search(r'\n([ \t]++)"', text)
    return found[1] if found else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
