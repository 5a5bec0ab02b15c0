"""Reading what is piped to us, from a pipe that may stay open and silent for ever."""

import contextlib
import os
import threading

from changeover.core.errors import WrongCallError

MAX_PIPED_BYTES = 4 << 20
_BLOCK_BYTES = 64 << 10


def read_piped(patience_seconds: float | None) -> str | None:
    """Return all of standard input, or None if nothing has come within `patience_seconds`."""
    data, has_begun = bytearray(), threading.Event()

    def read(descriptor: int) -> None:
        with contextlib.suppress(OSError):  # Under `nohup` it may be open only for writing.
            while len(data) <= MAX_PIPED_BYTES and (block := os.read(descriptor, _BLOCK_BYTES)):
                data.extend(block)
                has_begun.set()
        has_begun.set()

    # A thread, because Windows cannot wait on a pipe with a timeout. It reads a copy of the descriptor,
    # so that one which is left waiting never takes keys if the terminal becomes our standard input.
    reader = threading.Thread(target=read, args=(os.dup(0),), daemon=True)
    reader.start()
    if not has_begun.wait(patience_seconds):
        return None
    reader.join()
    if len(data) > MAX_PIPED_BYTES:
        raise WrongCallError(
            f"A prompt may be {MAX_PIPED_BYTES >> 20} MB at most. Name a file in it instead."
        )
    return data.decode("utf-8-sig", "replace")


def take_input_from(path: str) -> None:
    """Make `path`, such as the terminal, our standard input from now on."""
    try:
        descriptor = os.open(path, os.O_RDWR)
    except PermissionError:  # After `su` the terminal is still the first user's, but we have it open.
        descriptor = os.dup(1)
    os.dup2(descriptor, 0)
    os.close(descriptor)
