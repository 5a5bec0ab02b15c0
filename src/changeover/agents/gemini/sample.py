"""A made-up Gemini CLI session, with the rewound reply that must not pass for its fill."""

from collections.abc import Iterator, Sequence
from typing import Any


def records(fills: Sequence[int]) -> Iterator[dict[str, Any]]:
    yield {"sessionId": "sample", "projectHash": "sample"}
    for index, fill in enumerate([*fills, 999_999]):
        yield {"id": str(index), "type": "gemini", "content": "Done.", "tokens": {"input": fill}}
    yield {"$rewindTo": str(len(fills))}
