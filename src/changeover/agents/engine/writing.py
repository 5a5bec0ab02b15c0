"""What is common to the sessions that we write: their form on disk, and the mark by which they are known."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from changeover.agents.engine.hook_events import OUR_MARK
from changeover.fastpath.values import to_json
from changeover.redaction.terminal_text import one_line
from changeover.system.files import open_private
from changeover.system.stored import Json

Exchange = tuple[str, str]
"""A prompt and its reply."""

COPIED = f"{OUR_MARK} Exchanges copied from the earlier conversation: "
"""With their number after it, this is the first line of a session that we write."""

_TITLE_CHARS = 40


def marked(exchanges: list[Exchange]) -> list[Exchange]:
    """Open the first prompt with `COPIED`, so that none of them is read back as new words of the user's."""
    first = [(f"{COPIED}{len(exchanges)}\n\n{prompt}", reply) for prompt, reply in exchanges[:1]]
    return first + exchanges[1:]


def session_title(exchanges: Sequence[Exchange]) -> str:
    """The start of the first prompt of `marked` exchanges, to name their session in the agent's own list."""
    return one_line(exchanges[0][0].partition("\n")[2], _TITLE_CHARS)


def copied_count(prompt: str) -> int:
    """How many exchanges were copied, from the one with this prompt on."""
    if not prompt.startswith(COPIED):
        return 0
    count = prompt.removeprefix(COPIED).partition("\n")[0]
    return int(count) if count.isdecimal() else 1


def append_records(path: str, records: Iterable[Json]) -> None:
    """Add to a session file, or create it for this user alone."""
    lines = "".join(f"{to_json(record)}\n" for record in records)
    with open(path, "ab", opener=open_private) as file:
        file.write(lines.encode("utf-8", "replace"))


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
