"""Reads YAML into plain dicts, lists and text.

It never constructs an object, and its errors never quote a value, which may be a secret.
"""

import re
from itertools import count
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from changeover.core.errors import UserError

MAX_NESTING = 20
MAX_VALUES = 50_000

_TAG_PREFIX = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"map", "seq", "str", "int", "float", "bool", "null", "timestamp", "merge", "value"}
_TOO_COMPLEX = f"it has over {MAX_NESTING} levels or {MAX_VALUES} values, aliases included. Simplify it."


def read_yaml(content: bytes | str) -> Any:
    """Parse a document. Scalars stay text, so `1.10` and `007` survive until the schema gives them a type."""
    return _plain(_compose(content))


def _compose(content: bytes | str) -> Node | None:
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    try:
        root: Node | None = yaml.compose(content)
    except MarkedYAMLError as error:
        raise UserError(_syntax_problem(error)) from None
    except ReaderError as error:
        raise UserError(f"position {error.position} is not text. Save the file as plain UTF-8.") from None
    except RecursionError:
        raise UserError(_TOO_COMPLEX) from None
    except (AssertionError, ValueError, OverflowError):  # such as `%YAML 1.9`, or the escape `\UFFFFFFFF`
        raise UserError("it is not valid YAML. Check its `%` lines and its backslashes.") from None
    return root


def _plain(root: Node | None) -> Any:
    seen = count()

    def value_of(node: Node, depth: int) -> Any:
        if depth > MAX_NESTING or next(seen) > MAX_VALUES:
            raise UserError(_TOO_COMPLEX)
        if _tag(node) not in _PLAIN_TAGS:
            raise UserError(f"{_line(node)} has a YAML tag. Remove it, or put the value in quotes.")
        if isinstance(node, MappingNode):
            return _mapping([(key, value_of(value, depth + 1)) for key, value in node.value])
        if isinstance(node, SequenceNode):
            return [value_of(item, depth + 1) for item in node.value]
        return None if _tag(node) == "null" else node.value

    return None if root is None else value_of(root, 0)


def quotable(word: str) -> str:
    """Return the start of a key, as far as it is safe to show in an error.

    If the space after a colon is missing, YAML takes the value, which may be a token, for part of the key.
    """
    start = re.split(r"[^\w .-]|\d{4}", word, maxsplit=1)[0][:32]
    return start if start == word else f"{start}…"


def _mapping(pairs: list[tuple[Node, Any]]) -> dict[str, Any]:
    """Build a dict, applying `<<` merges and refusing a repeated key."""
    own: dict[str, Any] = {}
    inherited: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key.value, str):
            raise UserError(f"{_line(key)} has a key that is not text. Put the value in quotes.")
        if _tag(key) == "merge":
            for section in reversed(value) if isinstance(value, list) else (value,):
                if not isinstance(section, dict):
                    raise UserError(f"{_line(key)} merges something that has no keys. Remove the `<<`.")
                inherited |= section
        elif key.value in own:
            raise UserError(f"{_line(key)} repeats the key `{quotable(key.value)}`. Keep one of the two.")
        else:
            own[key.value] = value
    return inherited | own


def _syntax_problem(error: MarkedYAMLError) -> str:
    # The parser's whole message quotes the line, and its `problem` quotes a value that starts with * or !.
    problem = re.sub(r"(alias|handle) .*", r"\1", error.problem or "")
    place = f"line {error.problem_mark.line + 1}"
    if r"'\t'" in problem:
        return f"{place} has a tab, which YAML does not allow there. Use spaces."
    if error.context_mark and error.context_mark.line != error.problem_mark.line:
        place += f", in what starts on line {error.context_mark.line + 1},"
    if "escape" in problem:
        return f"{place} has a backslash inside double quotes. Use single quotes."
    return f"{place} is not valid YAML ({problem}). Check its indentation, quotes and brackets."


def _tag(node: Node) -> str:
    return str(node.tag).removeprefix(_TAG_PREFIX)


def _line(node: Node) -> str:
    return f"line {node.start_mark.line + 1}"
