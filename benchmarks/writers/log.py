"""A transcript file being written, with a clock, ids and filler text that all follow from one seed."""

import base64
import json
import random
import uuid
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

_WORDS = (
    *("the", "cart", "total", "returns", "price", "when", "order", "is", "empty", "test", "module", "reads"),
    *(
        "config",
        "value",
        "from",
        "cache",
        "handler",
        "request",
        "item",
        "list",
        "and",
        "checks",
        "each",
        "row",
    ),
)
_POOL_CHARS = 200_000


class Log:
    def __init__(self, path: Path, seed: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.file = path.open("wb")
        self.random = random.Random(seed)
        self.size = 0
        # A session of 100 MB lasts for days, and must end in the past, or it reads as a clock set back.
        self._now = 1_796_900_000.0

    def write(self, record: object) -> None:
        line = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
        self.size += self.file.write(line.encode("utf-8", "backslashreplace"))

    def timestamp(self) -> str:
        self._now += self.random.uniform(0.001, 0.2)
        return datetime.fromtimestamp(self._now, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

    def pause(self) -> None:
        self._now += self.random.uniform(3, 30)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def id(self, prefix: str) -> str:
        return f"{prefix}_{self.random.randbytes(12).hex()}"

    def prose(self, median_chars: int) -> str:
        return self._slice(_prose(), median_chars).strip().capitalize() + "."

    def code(self, median_chars: int) -> str:
        return self._slice(_code(), median_chars)

    def cipher(self, median_chars: int) -> str:
        return base64.b64encode(self.random.randbytes(self._length(median_chars) * 3 // 4)).decode()

    def _slice(self, pool: str, median_chars: int) -> str:
        length = self._length(median_chars)
        start = self.random.randrange(len(pool) - length)
        return pool[start : start + length]

    def _length(self, median_chars: int) -> int:
        """Most texts are short and a few are very long."""
        return min(8 + int(median_chars * self.random.lognormvariate(0, 1)), _POOL_CHARS // 2)


@cache
def _prose() -> str:
    return " ".join(random.Random(0).choices(_WORDS, k=_POOL_CHARS // 4))


@cache
def _code() -> str:
    chance = random.Random(0)
    return "".join(_code_line(number, *chance.choices(_WORDS, k=3)) for number in range(_POOL_CHARS // 35))


def _code_line(number: int, first: str, second: str, third: str) -> str:
    note = "  # → naïve" if number % 40 == 0 else ""
    return f'{"    " * (number % 3)}{first}_{second} = load("{third}", limit={number % 97}){note}\n'
