"""Failures that are not our bug, and the exit status of each."""

import errno
from collections.abc import Iterable

# By the error's name, because not every system has each number.
_ADVICE = {
    ("ENOSPC", "EDQUOT"): "Free some space, then try again.",
    ("EACCES", "EPERM"): "Fix the permissions, then try again.",
    ("EROFS",): "Make the disk writable, or choose a folder on another.",
    ("ENOENT",): "Check the path: it may have been moved or deleted.",
    ("ENOTDIR", "EEXIST"): "A file is where a folder should be. Move it away, then try again.",
    ("EISDIR",): "A folder is where a file should be. Move it away, then try again.",
    ("ELOOP",): "Fix the symbolic link that leads back to itself.",
    ("ENAMETOOLONG",): "Use a shorter path.",
    ("EFBIG",): "Raise the limit on a file's size (`ulimit -f`).",
    ("EMFILE", "ENFILE"): "Close some programs, or raise the limit on open files (`ulimit -n`).",
    ("ENOMEM", "EAGAIN"): "Close some programs, then try again.",
    ("E2BIG",): "Shorten the arguments or the environment.",
    ("ENOEXEC",): "Install the program again, or give the script a `#!` line.",
    ("EBUSY", "ETXTBSY"): "Try again when the other process has finished.",
    ("EIO", "ESTALE", "ENOLCK"): "Check the disk, or its connection.",
}


class UserError(Exception):
    """Something the user can put right. The message is one line: the cause, then the next step."""

    exit_status = 1


class WrongCallError(UserError):
    """The command line names something that does not exist, or contradicts itself."""

    exit_status = 2


class OutOfQuotaError(UserError):
    """Every model in the chain is spent."""

    exit_status = 75  # EX_TEMPFAIL: worth trying again later


def advice_for(error: OSError) -> str:
    """What the user can do about `error`. Empty if we do not know, since a wrong guess misleads."""
    for names, advice in _ADVICE.items():
        if error.errno and any(error.errno == getattr(errno, name, None) for name in names):
            return advice
    return ""


def did_you_mean(typed: str, names: Iterable[str]) -> str:
    """A question that offers the name nearest to a mistyped one. Empty if none is near."""
    return f"Did you mean `{near}`?" if (near := nearest(typed, names)) else ""


def nearest(typed: str, names: Iterable[str], least_likeness: float = 0.6) -> str | None:
    import difflib  # slow to import, and rarely needed

    spelt = {name.lower(): name for name in names}
    return next((spelt[n] for n in difflib.get_close_matches(typed.lower(), spelt, 1, least_likeness)), None)
