import errno
import os

import pytest

from changeover.state.faults import describe


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ENOSPC", "Free some space"),
        ("EACCES", "Fix the permissions"),
        ("EROFS", "Make the disk writable"),
        ("ENOENT", "Check the path"),
        ("ENOTDIR", "A file is where a folder should be"),
        ("EISDIR", "A folder is where a file should be"),
        ("EMFILE", "ulimit -n"),
        ("E2BIG", "Shorten the arguments"),
        ("ENOEXEC", "Install the program again"),
        ("EBUSY", "the other process"),
    ],
)
def test_advice_fits_the_errno(name, advice):
    line = describe(OSError(getattr(errno, name), "It failed", "/a/file"))

    assert line.startswith("It failed: /a/file. ")
    assert advice in line
    assert ("Free some space" in line, "permissions" in line) == (name == "ENOSPC", name == "EACCES")


def test_an_error_with_no_known_remedy_gets_no_advice():
    assert describe(OSError(errno.EDOM, os.strerror(errno.EDOM))) == f"{os.strerror(errno.EDOM)}."
