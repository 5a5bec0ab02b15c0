"""What a tool call is about to do, worked out from a table of an agent's tools, for the guard hook."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from changeover.fastpath.values import text
from changeover.guardrails.rules import FILE_CREATION, FILE_EDITING, Action


class Use(Struct, frozen=True):
    """What one of an agent's tools does."""

    effect: Literal["runs", "reads", "creates", "edits", "patches", "fetches"]
    fields: Sequence[str]
    """The arguments that may hold its command, path, patch or URL."""


def actions_of_call(
    uses: Mapping[str, Use], tool: str, arguments: Mapping[str, Any], folder: str
) -> Iterator[Action]:
    """A tool that is not in `uses` is judged by its name alone."""
    yield Action("tool", tool)
    if use := uses.get(tool):
        values = [value for field in use.fields if (value := text(arguments.get(field)))]
        if not values and use.effect in ("runs", "patches"):
            raise ValueError(f"{tool} came without its {use.fields[0]}")
        for value in values:
            yield from _actions(use, value, folder)


def _actions(use: Use, value: str, folder: str) -> Iterator[Action]:
    # Every handoff loads the adapters' tables, and only the guard hook needs these.
    from urllib.parse import urlsplit

    from changeover.guardrails.commands import actions_of, actions_of_patch

    if use.effect == "runs":
        yield from actions_of(value, folder)
    elif use.effect == "fetches":
        yield Action("domain", urlsplit(value.strip()).hostname or "")
    elif use.effect == "patches":
        yield from actions_of_patch(value, folder)
        if "*** Add File:" in value:
            yield Action("tool", FILE_CREATION)
        if "*** Update File:" in value or "*** Delete File:" in value:
            yield Action("tool", FILE_EDITING)
    else:
        path = os.path.join(folder, os.path.expanduser(value))
        yield Action("read", path)  # An edit that fails shows lines of its file.
        if use.effect != "reads":
            yield Action("edit", path)
            yield Action("tool", FILE_CREATION if use.effect == "creates" else FILE_EDITING)
