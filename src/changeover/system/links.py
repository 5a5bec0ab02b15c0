"""Which paths in a project are safe to follow, given that links can arrive with a clone."""

import os

from changeover.fastpath.files import comparable


def may_follow(path: str, root: str) -> bool:
    """Whether `path` leads to a place in the project that is neither in `.git` nor a linked secret file."""
    real, root = os.path.realpath(path), os.path.realpath(root)
    if not is_below(real, root):
        return False
    if os.path.islink(path):
        from changeover.redaction.files import is_secret_file

        if is_secret_file(real):
            return False
    return ".git" not in os.path.relpath(real, root).lower().split(os.sep)


def is_below(path: str, root: str) -> bool:
    return comparable(path).startswith(comparable(os.path.join(root, "")))
