"""Changes one value in TOML text and no other line.

`tomlkit` regroups tables that stand apart and mixes line ends, so it is given single values only.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

from changeover.agents.engine.installation import Keys

_STRING = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}'
    r"|'''(?:[^']++|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\]++|\\.)*+"'
    r"|'[^']*+'"
)
_TOKEN = re.compile(rf"""{_STRING}|#[^\n]*+|[\[\]{{}}=\n]|[^\s"'#\[\]{{}}=]++""", re.DOTALL)


class _Statement(NamedTuple):
    """A table's header, or a key with its value."""

    table: Keys
    keys: Keys
    """From the top of the document."""
    start: int
    value: slice | None
    end: int
    """Past the end of its last line."""


def put(text: str, keys: Keys, value: Any) -> str:
    """Replace the value at `keys`, or add it. A new table goes at the end of the file."""
    statements = list(_statements(text))
    if holder := _holder(statements, keys):
        return _rewritten(text, holder, keys, value)
    if isinstance(value, dict):
        for key, item in value.items():
            text = put(text, (*keys, key), item)
        return text
    parent = keys[:-1]
    siblings = [s for s in statements if s.keys[: len(parent)] == parent and len(s.table) <= len(parent)]
    if siblings:
        line = f"{_dotted(keys[len(siblings[-1].table) :])} = {_render(value)}"
        return _inserted(text, siblings[-1].end, [line])
    line = f"{_dotted(keys[-1:])} = {_render(value)}"
    if not parent:
        return _inserted(text, 0, [line])
    return _inserted(text, len(text), [*([""] if text else []), f"[{_dotted(parent)}]", line])


def delete(text: str, keys: Keys) -> str:
    statements = list(_statements(text))
    if (holder := _holder(statements, keys)) and holder.keys != keys:
        return _rewritten(text, holder, keys, None)
    newline = _newline(text)
    for statement in reversed([s for s in statements if s.keys[: len(keys)] == keys]):
        before, after = text[: statement.start], text[statement.end :]
        if statement.value is None and before.endswith("\n" + newline):
            before = before.removesuffix(newline)  # the blank line above a table
        if not after and not text.endswith("\n"):
            before = before.removesuffix(newline)
        text = before + after
    return text


def rename(text: str, old: str, new: str) -> str:
    """Rename a quoted key where it stands."""

    def renamed(token: re.Match[str]) -> str:
        return (
            _render(new) if token[0][0] in "\"'" and tomllib.loads(f"v={token[0]}")["v"] == old else token[0]
        )

    return _TOKEN.sub(renamed, text)


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    tokens: list[re.Match[str]] = []
    start = depth = 0
    for token in _TOKEN.finditer(text + "\n"):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] != "\n" or depth:
            if not token[0].startswith("#"):
                tokens.append(token)
            continue
        end = min(token.end(), len(text))
        if tokens and tokens[0][0] == "[":
            table = _keys(text[tokens[0].start() : tokens[-1].end()].strip("[]"))
            yield _Statement(table, table, start, None, end)
        elif tokens:
            equals = [part[0] for part in tokens].index("=")
            keys = (*table, *_keys(text[start : tokens[equals].start()]))
            yield _Statement(table, keys, start, slice(tokens[equals + 1].start(), tokens[-1].end()), end)
        start, tokens = end, []


def _keys(dotted: str) -> Keys:
    keys: list[str] = []
    tree = tomllib.loads(f"{dotted} = 0")
    while tree:
        [(key, tree)] = tree.items()
        keys.append(key)
    return tuple(keys)


def _holder(statements: list[_Statement], keys: Keys) -> _Statement | None:
    """Find the statement whose value is at `keys`, or is an inline table on the way there."""
    return next((s for s in statements if s.value and s.keys == keys[: len(s.keys)]), None)


def _rewritten(text: str, holder: _Statement, keys: Keys, value: Any) -> str:
    """Rewrite the holder's value with `value` at `keys`. None, which TOML lacks, deletes the key."""
    assert holder.value
    if inner := keys[len(holder.keys) :]:
        table = whole = tomllib.loads(f"v={text[holder.value]}")["v"]
        for key in inner[:-1]:
            table = table.setdefault(key, {})
        table[inner[-1]] = value
        value = whole
    return text[: holder.value.start] + _render(value) + text[holder.value.stop :]


def _inserted(text: str, at: int, lines: list[str]) -> str:
    newline = _newline(text)
    if at and text[at - 1] != "\n":
        return newline.join([text, *lines])  # the file had no final newline, and still has none
    return text[:at] + newline.join([*lines, text[at:]])


def _render(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_dotted((key,))} = {_render(item)}" for key, item in value.items() if item is not None)
        return f"{{ {joined} }}" if (joined := ", ".join(pairs)) else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_render, value))}]"
    return str(tomlkit.item(value).as_string())


def _dotted(keys: Keys) -> str:
    return ".".join(tomlkit.key(str(key)).as_string() for key in keys)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
