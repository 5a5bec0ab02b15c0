"""One YAML file as a checked tree, with errors that name the file, the key and the fix."""

import difflib
import os
from typing import Any

import msgspec
from msgspec import inspect
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent

from changeover.config.schema import Config
from changeover.errors import UserError

MAX_CONFIG_BYTES = 256 << 10
MAX_NESTING = 20
MAX_ALIASES = 100

# Keys of context-bus that mean nothing here. Its config loads as it is.
_CONTEXT_BUS_KEYS = {
    "advanced",
    "integrations",
    "monitor",
    "workspace",
    "paths.handoff_includes",
    "thresholds.proactive_summary",
    "safety.max_handoff_age_minutes",
    "safety.max_handoff_age_seconds",
    "safety.max_wait_seconds",
    "safety.offline_abort_minutes",
    "safety.require_handoff_ready",
    "safety.retry_on_incomplete",
}
_SCHEMA = inspect.type_info(Config)


def read_tree(path: str) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return parse_tree(file.read(MAX_CONFIG_BYTES + 1), path)


def parse_tree(content: bytes, path: str) -> dict[str, Any]:
    """Return the settings in `content`, which `msgspec.convert` is then sure to accept."""
    try:
        tree = _checked(_parse_yaml(content), _SCHEMA, "") or {}
        projects = _validated(tree, "").projects
        for name, overrides in projects.items():
            tree["projects"][name] = _checked(overrides, _SCHEMA, "")
            _validated(tree["projects"][name], f"projects.{name}")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return tree


def _parse_yaml(content: bytes) -> Any:
    if len(content) > MAX_CONFIG_BYTES:
        raise UserError(f"a config may be at most {MAX_CONFIG_BYTES >> 10} KB. Is this the right file?")
    try:
        _refuse_runaway(content)
        return YAML(typ="safe", pure=True).load(content)
    except (YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "it"
        problem = str(getattr(error, "problem", None) or error).partition(" with value")[0].splitlines()[0]
        raise UserError(f"{place} is not valid YAML ({problem}). Fix it and try again.") from None


def _refuse_runaway(content: bytes) -> None:
    depth = aliases = 0
    for event in YAML(typ="safe", pure=True).parse(content):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        aliases += isinstance(event, AliasEvent)
        if depth > MAX_NESTING or aliases > MAX_ALIASES:
            raise UserError(f"a config may have {MAX_NESTING} levels and {MAX_ALIASES} aliases. Simplify it.")


def _checked(value: Any, schema: inspect.Type, where: str) -> Any:
    """Return `value` as the schema spells it: keys and choices in lower case, empty keys left out."""
    for option in schema.types if isinstance(schema, inspect.UnionType) else (schema,):
        match option, value:
            case inspect.StructType(), dict():
                return _checked_section(value, option, where)
            case inspect.DictType(value_type=item), dict():
                entries = ((str(key), entry) for key, entry in value.items() if entry is not None)
                return {key: _checked(entry, item, f"{where}{key}.") for key, entry in entries}
            case inspect.VarTupleType(item_type=item), list():
                return [_checked(entry, item, where) for entry in value]
            case inspect.LiteralType(values=choices), str():
                if value.lower() not in choices:
                    listed = ", ".join(map(str, choices))
                    raise UserError(f"`{where[:-1]}` cannot be `{value}`. Use one of: {listed}.")
                return value.lower()
            case inspect.BoolType(), str():
                return {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
            case inspect.StrType(), int() | float():
                return str(value).lower()
            case inspect.FloatType(), str():
                return value.removesuffix("%").strip()
    return value


def _checked_section(section: dict[Any, Any], schema: inspect.StructType, where: str) -> dict[str, Any]:
    fields = {field.name: field.type for field in schema.fields}
    checked = {}
    for written, value in section.items():
        key = str(written).lower()
        if key in fields:
            nullable = isinstance(kind := fields[key], inspect.UnionType) and kind.includes_none
            if value is not None or nullable:
                checked[key] = _checked(value, kind, f"{where}{key}.")
        elif where + key not in _CONTEXT_BUS_KEYS:
            similar = difflib.get_close_matches(key, fields, n=1)
            hint = f"Did you mean `{similar[0]}`?" if similar else f"The keys there are: {', '.join(fields)}."
            raise UserError(f"unknown key `{where}{written}`. {hint}")
    return checked


def _validated(tree: Any, where: str) -> Config:
    try:
        return msgspec.convert(tree, Config, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        key = (where + place.rstrip("`")).lstrip(".") or "the whole file"
        raise UserError(f"`{key}` is wrong: {problem}. `changeover config --help` says more.") from None
