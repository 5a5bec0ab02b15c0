"""Private files that are replaced whole, their locks, and their names."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

FORMAT_VERSION = 1
# Names the folder, beside a document, of the changes that have yet to be taken into it.
PENDING_SUFFIX = ".pending"
# For a moment, Windows refuses to replace or delete a file that is open, and to open one being replaced.
_SHARING_RETRIES = 100 if sys.platform == "win32" else 0
_HASH_PRIME = 2_654_435_761


def make_folder(path: str) -> None:
    """Create `path` and its parents for this user alone. `os.makedirs` would leave the parents open."""
    if os.path.isdir(path):
        return
    if (parent := os.path.dirname(path)) != path:
        make_folder(parent)
    os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file, and its folder, for this user alone."""
    make_folder(os.path.dirname(path))
    return os.open(path, flags, 0o600)


def write_atomically(path: str, content: str | bytes, *, durable: bool = False, mode: int = 0o600) -> None:
    """Replace `path`, so that a reader sees all of the old content or all of the new.

    A `durable` write also survives a power cut. Use it for what cannot be worked out again.
    """
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if mode != 0o600:
            os.chmod(temporary, mode)
        _retry_while_shared(lambda: os.replace(temporary, path))
    except BaseException:
        remove(temporary)
        raise


def read_bytes(path: str) -> bytes | None:
    try:
        with _retry_while_shared(lambda: open(path, "rb", buffering=0)) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove(path: str) -> None:
    if os.path.lexists(path):
        try:
            _retry_while_shared(lambda: os.remove(path))
        except FileNotFoundError:
            return


def stamp(path: str) -> list[int] | None:
    """Return a value that changes whenever the file does, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_mtime_ns, status.st_size, status.st_ino]


def cache_folder() -> str:
    return xdg_folder("XDG_CACHE_HOME", ".cache")


def xdg_folder(variable: str, *default: str) -> str:
    base = os.environ.get(variable) or os.path.join("~", *default)
    return os.path.join(absolute(base), "changeover")


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def comparable(path: str) -> str:
    """Normalise a path for comparing: its letter case on Windows, and its accents on macOS."""
    if sys.platform == "darwin" and not path.isascii():
        from unicodedata import normalize

        return normalize("NFC", path)
    return os.path.normcase(path)


def unique_name(key: str, label: str | None = None) -> str:
    """Make a readable file name that stands for `key`, whatever characters that has."""
    key = comparable(key)
    label = os.path.basename(key) if label is None else label
    slug = "".join(char if char.isascii() and char.isalnum() else "-" for char in label[:60])
    # A remainder is hash enough for this, and `hashlib` is slow to import.
    digest = int.from_bytes(key.encode("utf-8", "replace")) % _HASH_PRIME
    return f"{slug.strip('-')}-{digest:08x}"


def session_file_name(agent: str, session_id: str) -> str:
    return f"{unique_name(session_id, agent)}.json"


def take_lock(descriptor: int) -> None:
    """Lock an open file until it is closed. Raises `BlockingIOError` or `PermissionError` if it is taken."""
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:  # Each C runtime has its own number for "taken".
            raise BlockingIOError from error
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def is_held(path: str, tries: int = 2) -> bool:
    """Whether a living process holds the lock on `path`. Needs no write access.

    Another process that asks the same question holds the lock for an instant, so one try can be wrong.
    """
    try:
        descriptor = os.open(f"{path}.lock", os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        for attempt in range(tries):
            if attempt:
                time.sleep(0.002)
            try:
                take_lock(descriptor)
            except (BlockingIOError, PermissionError):
                continue
            return False
        return True
    finally:
        os.close(descriptor)


def _retry_while_shared(action: Callable[[], Result]) -> Result:
    """Run `action`, retrying for a second on Windows while another process has the file open."""
    for _ in range(_SHARING_RETRIES):
        try:
            return action()
        except PermissionError:
            time.sleep(0.01)
    return action()
