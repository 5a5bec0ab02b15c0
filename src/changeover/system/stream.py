"""Reads a whole JSON Lines file, plain or compressed, as typed records in bounded memory."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from io import BufferedIOBase
from itertools import chain
from typing import Any, TypeVar

from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder

from changeover.core.errors import UserError, advice_for
from changeover.system.stored import remove_at

T = TypeVar("T")

# Well above a prompt full of screenshots. Nesting is bounded by Python's stack: 1,000 levels or more.
LINE_LIMIT_BYTES = 64 << 20
COMPRESSED_SUFFIX = ".zst"
_FIRST_BLOCK_BYTES = 16 << 10
_BLOCK_BYTES = 64 << 10  # small enough for the allocator to reuse, where a larger block is mapped afresh
_WRONG_FIELDS_LIMIT = 8
_UNREADABLE = (DecodeError, ValueError, RecursionError)


def read_records(path: str, decoder: Decoder[T]) -> Iterator[T | None]:
    """Yield a record for each line, or None if it is damaged or past a limit.

    Blank lines, and a last line that is still being written, yield nothing. A `Raw` field keeps the
    block that it came from alive, so copy one before keeping it for long.
    """
    return chain.from_iterable(_batches(path, decoder))


def decode(data: bytes | str | Raw, decoder: Decoder[T]) -> T | None:
    """Decode one value, giving up only the characters and the fields that are wrong."""
    try:
        return decoder.decode(data)
    except _UNREADABLE:
        text = data if isinstance(data, str) else str(data, "utf-8-sig", "replace")
        return _salvage(text, decoder) if text.lstrip("[ \t\r\n").startswith(("{", '"')) else None


@contextmanager
def open_unpacked(path: str) -> Iterator[BufferedIOBase]:
    """Open a file to read its bytes, and unpack it on the way if it is compressed with Zstandard."""
    if not path.endswith(COMPRESSED_SUFFIX):
        with open(path, "rb") as file:
            yield file
        return
    # Imported here because few sessions are compressed, and every handoff loads this module.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Damage ends the reading and is no error, just as in a plain file that was cut short.
    with suppress(zstd.ZstdError, EOFError), zstd.open(path) as unpacked:
        yield unpacked


def _batches(path: str, decoder: Decoder[T]) -> Iterator[Sequence[T | None]]:
    try:
        with open_unpacked(path) as file:
            # The line that is not yet complete. On a long one, `readline` would take twice the time.
            parts: list[bytes] = []
            size, line_bytes = _FIRST_BLOCK_BYTES, 0
            while block := file.read(size):
                size = _BLOCK_BYTES
                start, end = block.find(b"\n") + 1, block.rfind(b"\n") + 1
                line_bytes += start - 1 if start else len(block)
                if fits := line_bytes <= LINE_LIMIT_BYTES:
                    parts.append(block[: start or None])
                if start:
                    line, parts, line_bytes = b"".join(parts), [block[end:]], len(block) - end
                    yield _decode_block(line, decoder) if fits else [None]
                    yield _decode_block(memoryview(block)[start:end], decoder)
            if line_bytes > LINE_LIMIT_BYTES:
                yield [None]
            else:
                yield [record for record in _decode_block(b"".join(parts), decoder) if record is not None]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. {advice_for(error)}".rstrip()) from error


def _decode_block(block: bytes | memoryview, decoder: Decoder[T]) -> Sequence[T | None]:
    try:
        return decoder.decode_lines(block)
    except _UNREADABLE:
        lines = (line.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\0") for line in bytes(block).split(b"\n"))
        return [decode(line, decoder) if line.endswith(b"}") else None for line in lines if line]


def _salvage(text: str, decoder: Decoder[T]) -> T | None:
    import json

    try:
        value = _lenient_parser()(text)
        for _ in range(_WRONG_FIELDS_LIMIT):
            try:
                return decoder.decode(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
            except ValidationError as error:
                remove_at(value, str(error).partition(" - at `$")[2].rstrip("`"))
    except (*_UNREADABLE, LookupError, TypeError):
        pass
    return None


@cache
def _lenient_parser() -> Callable[[str], Any]:
    """Unlike msgspec, `json` takes the lone surrogate that JavaScript writes when it cuts an emoji."""
    import json

    return json.JSONDecoder(strict=False, parse_constant=lambda _: None).decode
