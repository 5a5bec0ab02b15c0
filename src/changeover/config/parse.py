"""Checks one config file against the schema. Its errors name the file, the key and the fix."""

import ntpath
import os
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
from msgspec import inspect

from changeover.config.document import quotable, read_yaml
from changeover.config.schema import RANKED_KEYS, Config
from changeover.core.errors import UserError

MAX_CONFIG_BYTES = 256 << 10

# These keys of the context-bus tool mean nothing here. They are accepted so that its config loads unchanged.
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
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_MAX_NUMBER = 10**15
_SCHEMA = inspect.type_info(Config)


def read_tree(path: str) -> dict[str, Any]:
    """Read and check a config file. Any mistake in it is an error."""
    return parse_tree(read_content(path), path)


def read_valid_settings(path: str, limit_bytes: int) -> tuple[dict[str, Any], list[str]]:
    """Read a config file leniently. Return its valid settings, and what is wrong with each of the others.

    Raises only if the file as a whole cannot be read as YAML.
    """
    content = read_content(path, limit_bytes)
    try:
        written = read_yaml(content)
    except UserError as error:
        raise UserError(f"{path}: {error}{_no_break_space_hint(content)}") from None
    tree: dict[str, Any] = {}
    problems = []
    for setting in _one_by_one(written):
        try:
            for section, values in _settings(setting).items():
                tree[section] = tree.get(section, {}) | values
        except UserError as error:
            problems.append(str(error))
    return tree, list(dict.fromkeys(problems))


def _one_by_one(written: Any) -> Iterator[Any]:
    """Yield each setting as a config of its own, so that a wrong one does not take others with it."""
    if not isinstance(written, dict):
        yield written
        return
    for section, values in written.items():
        if isinstance(values, dict):
            yield from ({section: {key: value}} for key, value in values.items())
        else:
            yield {section: values}


def read_content(path: str, limit_bytes: int = MAX_CONFIG_BYTES) -> bytes:
    """Return the bytes of a config file. A missing file is empty."""
    if not os.path.exists(path):
        return b""
    if not os.path.isfile(path):
        raise UserError(f"{path} is not a regular file. Remove it, or put a YAML file there.")
    # Without O_NONBLOCK, a link to a file such as /proc/kmsg, which looks regular, would hang the read.
    with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
        content = file.read(limit_bytes + 1) or b""
    if len(content) > limit_bytes:
        raise UserError(f"{path} is over {limit_bytes >> 10} KB, the most that it may be. Shorten it.")
    return content


def parse_tree(content: bytes, path: str) -> dict[str, Any]:
    """Return the settings in `content`, which `msgspec.convert` is then sure to accept."""
    try:
        tree = _settings(read_yaml(content))
        for folder, overrides in tree.get("projects", {}).items():
            tree["projects"][folder] = _project_settings(folder, overrides)
    except UserError as error:
        raise UserError(f"{path}: {error}{_no_break_space_hint(content)}") from None
    return tree


def _no_break_space_hint(content: bytes) -> str:
    """Point out any no-break space. It comes with text from web pages, and YAML reads it as a letter."""
    before, found, _ = content.partition("\N{NO-BREAK SPACE}".encode())
    line = before.count(b"\n") + 1
    return f" Line {line} has a no-break space: type a plain one there." if found else ""


def _settings(written: Any) -> dict[str, Any]:
    tree: dict[str, Any] = {} if written is None else _checked(written, _SCHEMA, "")
    try:
        msgspec.convert(tree, Config)
    except msgspec.ValidationError as error:  # a rule that spans several values
        raise UserError(f"{str(error).partition(' - at ')[0]}. Put that right.") from None
    return tree


def _project_settings(folder: str, written: Any) -> dict[str, Any]:
    try:
        if not (folder.startswith(("~", "/")) or ntpath.isabs(folder)):
            raise UserError("this is not a whole path. Write it like ~/code/shop.")
        tree = _settings(written)
        if "projects" in tree:
            raise UserError("`projects` cannot be nested. Move it to the top level.")
    except UserError as error:
        raise UserError(f"in `projects.{folder}`, {error}") from None
    return tree


def _checked(value: Any, schema: inspect.Type, where: str) -> Any:
    """Check `value` and convert it: typed, with keys and choices in lower case, and empty keys left out.

    `where` is the path to it, for errors, with a dot at the end: `models.primary.`.
    """
    for option in _options(schema):
        match option, value:
            case (inspect.AnyType(), _) | (inspect.StrType(), str()) | (inspect.NoneType(), None):
                return value
            case inspect.StructType(), dict():
                return _checked_section(value, option, where)
            case inspect.DictType(value_type=item), dict():
                entries = _respelt(value, RANKED_KEYS if where == "models." else (), where).items()
                return {k: _checked(v, item, f"{where}{k}.") for k, v in entries if v is not None}
            case inspect.VarTupleType(item_type=item), list():
                return [_checked(v, item, f"{where[:-1]}[{i}].") for i, v in enumerate(value)]
            case inspect.TupleType(item_types=items), list() if len(items) == len(value):
                return [_checked(v, items[i], f"{where[:-1]}[{i}].") for i, v in enumerate(value)]
            case inspect.LiteralType(values=choices), str() if value.strip().lower() in choices:
                return value.strip().lower()
            case inspect.BoolType(), str() if value.lower() in _YES + _NO:
                return value.lower() in _YES
            case inspect.IntType() | inspect.FloatType(), str():
                if (number := _number(value, option)) is not None:
                    return number
    subject = f"`{where[:-1]}`" if where else "the file"
    raise UserError(f"{subject} is wrong. Make it {_expected(schema)}.")


def _checked_section(section: dict[str, Any], schema: inspect.StructType, where: str) -> dict[str, Any]:
    fields = {field.name: field.type for field in schema.fields}
    checked = {}
    for key, value in _respelt(section, fields, where).items():
        if key in fields:
            if value is not None or inspect.NoneType() in _options(fields[key]):
                checked[key] = _checked(value, fields[key], f"{where}{key}.")
        elif where + key.lower() not in _CONTEXT_BUS_KEYS:
            import difflib

            similar = difflib.get_close_matches(key.lower(), fields, n=1)
            hint = f"Did you mean `{similar[0]}`?" if similar else f"Use one of: {', '.join(fields)}."
            raise UserError(f"unknown key `{where}{quotable(key)}`. {hint}")
    return checked


def _respelt(section: dict[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    """Put the `known` keys in lower case, and leave the others as they were written."""
    respelt: dict[str, Any] = {}
    for written, value in section.items():
        key = written.lower() if written.lower() in known else written
        if key in respelt:
            raise UserError(f"`{where}{key}` is given twice. Keep one of the two.")
        respelt[key] = value
    return respelt


def _number(text: str, schema: inspect.IntType | inspect.FloatType) -> float | None:
    """Parse a number, or return None if it is none or is out of range. A percentage may end in `%`."""
    try:
        number = float(text.removesuffix("%") if schema.le == 100 else text)
    except ValueError:
        return None
    above = number > schema.gt if schema.gt is not None else number >= (schema.ge or 0)
    if not (above and number <= (schema.le or _MAX_NUMBER)):
        return None
    if number.is_integer():
        return int(number)
    return number if isinstance(schema, inspect.FloatType) else None


def _expected(schema: inspect.Type) -> str:
    """Describe the values that a key accepts, to follow "Make it" in an error."""
    match schema:
        case inspect.UnionType(types=options):
            return ", or ".join(map(_expected, options))
        case inspect.LiteralType(values=choices):
            return f"one of {', '.join(map(str, choices))}"
        case inspect.IntType() | inspect.FloatType():
            kind = "a whole number" if isinstance(schema, inspect.IntType) else "a number"
            least = f"from {schema.ge}" if schema.gt is None else f"above {schema.gt}"
            return f"{kind} {least} up" + (f" to {schema.le}" if schema.le else ", in digits alone")
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)} values"
        case inspect.VarTupleType():
            return "a list, written [a, b]"
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "text in quotes"
        case inspect.NoneType():
            return "null"
    return "a section of `key: value` lines"


def _options(schema: inspect.Type) -> tuple[inspect.Type, ...]:
    return schema.types if isinstance(schema, inspect.UnionType) else (schema,)
