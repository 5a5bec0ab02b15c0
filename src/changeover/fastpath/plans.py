"""Where the tables and plans that `hooks/` leaves are kept, and how one is known to be out of date."""

from __future__ import annotations

import os

from changeover.fastpath.files import cache_folder, is_held, read_bytes, stamp, unique_name
from changeover.fastpath.values import pick

TYPE_CHECKING = False
if TYPE_CHECKING:
    from changeover.fastpath.values import Json

_EXCERPT_BYTES = 400


def plans_folder() -> str:
    """In the cache, because it is the config that says where the state folder is."""
    return os.path.join(cache_folder(), "plans")


def table_file(agent: str) -> str:
    """Each installation, and each upgrade of one, has tables of its own."""
    return os.path.join(plans_folder(), f"{unique_name(f'{agent} {__file__} {stamp(__file__)}', agent)}.json")


def plan_file(table_path: str, table: Json, payload: Json, context: list[object] | None) -> str:
    """A plan serves one folder, account and run. For a status line, `context` is its model and size."""
    variables = [os.environ.get(name) for name in table["variables"]]
    key = repr([table_path, pick(payload, table["hooks"]["folder"]) or os.getcwd(), variables, context])
    return os.path.join(plans_folder(), f"{unique_name(key, 'plan')}.json")


def fingerprint(sources: Json) -> list[object]:
    """A value that changes when any of `sources` does. Variables may hold keys, so they are digested."""
    texts = [
        *map(os.environ.get, sources["variables"]),
        *(_excerpt(path, start) for path, start in sources["excerpts"].items()),
    ]
    held = [is_held(path, tries=1) for path in sources.get("locks", ())]
    return [*map(stamp, sources["files"]), unique_name(repr(texts), ""), *held]


def _excerpt(path: str, start: str) -> bytes:
    try:
        content = read_bytes(path) or b""
    except OSError:
        return b""
    position = content.find(start.encode())
    return content[position : position + _EXCERPT_BYTES] if position >= 0 else b""
