"""Sets one value in YAML text and leaves every other character alone, which no YAML writer does."""

import json
import re
from collections.abc import Mapping, Sequence

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from changeover.config.document import compose

_BARE_WORD = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)\Z)[a-z][a-z0-9_-]*", re.I)


def with_value(text: str, keys: Sequence[str], value: object) -> str:
    """`text` must be valid YAML. Aliases can mislead this, so the caller checks the result."""
    section = compose(text)
    if not isinstance(section, MappingNode):
        return _with_lines(text, len(text.rstrip("\r\n")), _block(_nested(keys, value), 0, 2))
    step = _indent_step(section)
    while True:
        entry = next((pair for pair in section.value if pair[0].value.lower() == keys[0].lower()), None)
        if entry is None:
            return _added(text, section, _nested(keys, value), step)
        key, old = entry
        if len(keys) == 1 or not isinstance(old, MappingNode):
            new = _nested(keys[1:], value) if keys[1:] else value
            return _replaced(text, key, old, new, None if section.flow_style else step)
        section, keys = old, keys[1:]


def _added(text: str, section: MappingNode, entry: Mapping[str, object], step: int) -> str:
    if not section.flow_style:
        return _with_lines(
            text, _end(text, section), _block(entry, section.value[0][0].start_mark.column, step)
        )
    at = section.end_mark.index - 1
    if section.value and not _is_empty(last := section.value[-1][1]):
        at = _end(text, last)
    comma = "" if text[:at].rstrip().endswith((",", "{")) else ", "
    return text[:at] + comma + _inline(entry)[1:-1] + text[at:]


def _replaced(text: str, key: Node, old: Node, new: object, step: int | None) -> str:
    """`step` is None inside braces, where nothing is indented."""
    if isinstance(old, SequenceNode) and isinstance(new, list | tuple) and 0 < len(old.value) <= len(new):
        return _refilled(text, old, new)
    colon = text.index(":", key.end_mark.index) + 1
    end = max(colon, _end(text, old))
    if step and isinstance(new, Mapping) and new:
        return _with_lines(text[:colon] + text[end:], colon, _block(new, key.start_mark.column + step, step))
    if _is_empty(old) or _is_block(old):
        return f"{text[:colon]} {_inline(new)}{text[end:]}"
    return text[: old.start_mark.index] + _inline(new) + text[end:]


def _refilled(text: str, old: SequenceNode, items: Sequence[object]) -> str:
    """Item by item, which keeps the comments between them."""
    end, more = _end(text, old.value[-1]), [_inline(item) for item in items[len(old.value) :]]
    if old.flow_style:
        text = text[:end] + "".join(f", {item}" for item in more) + text[end:]
    else:
        text = _with_lines(text, end, [f"{' ' * old.start_mark.column}- {item}" for item in more])
    for node, item in reversed(list(zip(old.value, items, strict=False))):
        if node.value != item:
            text = text[: node.start_mark.index] + _inline(item) + text[node.end_mark.index :]
    return text


def _with_lines(text: str, after: int, lines: list[str]) -> str:
    """Put `lines` below the line that position `after` is on."""
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    at = after + len(re.split(r"[\r\n]", text[after:], maxsplit=1)[0])
    added = "".join(newline + line for line in lines)
    return text[:at] + (added if at else added.removeprefix(newline)) + (text[at:] or newline)


def _end(text: str, node: Node) -> int:
    """Where the last value in `node` stops. The parser's own mark for a block is at the next key."""
    if _is_empty(node):
        return 0
    if not _is_block(node):
        return len(text[: node.end_mark.index].rstrip())
    last = node.value[-1]
    return max(_end(text, part) for part in (last if isinstance(node, MappingNode) else [last]))


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value and not node.style


def _is_block(node: Node) -> bool:
    return isinstance(node, MappingNode | SequenceNode) and not node.flow_style


def _indent_step(root: MappingNode) -> int:
    sections = (
        (key, value) for key, value in root.value if isinstance(value, MappingNode) and _is_block(value)
    )
    return next((value.value[0][0].start_mark.column - key.start_mark.column for key, value in sections), 2)


def _nested(keys: Sequence[str], value: object) -> Mapping[str, object]:
    return {keys[0]: _nested(keys[1:], value) if keys[1:] else value}


def _block(section: Mapping[str, object], column: int, step: int) -> list[str]:
    lines = []
    for key, value in section.items():
        start = f"{' ' * column}{_inline(key)}:"
        if isinstance(value, Mapping) and value:
            lines += [start, *_block(value, column + step, step)]
        else:
            lines.append(f"{start} {_inline(value)}")
    return lines


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, str) and _BARE_WORD.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
