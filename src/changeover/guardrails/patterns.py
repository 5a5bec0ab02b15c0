"""The wildcard patterns in which rules name commands, paths, domains and tools."""

import functools
import os
import posixpath
import re
import sys

# The usual file systems of macOS and Windows open `.ENV` as `.env`.
_PATH_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform in ("darwin", "win32") else 0)
_GLOB_TOKEN = r"(?s)\\.|/\*\*(?=/|$)|\*+|\?|\[[!^]?[^\]/]+\]|."


def literal_text(text: str) -> str:
    """The command or tool pattern that matches exactly `text`."""
    return re.sub(r"[\\*]", r"\\\g<0>", text)


def literal_path(path: str) -> str:
    """The path pattern that matches exactly `path`, and what is below it."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", with_slashes(path)).rstrip("/")


def with_slashes(path: str) -> str:
    """`path` as patterns spell it. On Windows, `C:\\Users` becomes `/c/Users`."""
    drive, rest = os.path.splitdrive(path)
    if drive.endswith(":"):
        drive = f"/{drive[0].lower()}"
    return (drive + rest).replace(os.sep, "/")


def joined(folder: str, pattern: str) -> str:
    """The absolute pattern for one that is relative to `folder`. A final `/` or `/**` adds nothing to it."""
    whole = posixpath.normpath(f"{literal_path(folder)}/{pattern.lstrip('/')}")
    return whole.removesuffix("/**").rstrip("/") or "/**"


def split_at_wildcard(pattern: str) -> tuple[str, str]:
    """The path that a pattern starts with, as this system spells it, and the rest of the pattern."""
    parts = pattern.split("/")
    is_wild = (re.search(r"[*?\[]", re.sub(r"\\.", "", part)) for part in parts)
    count = next((index for index, wild in enumerate(is_wild) if wild), len(parts))
    fixed = re.sub(r"\\(.)", r"\1", "/".join(parts[:count])) or "/"
    if sys.platform == "win32":
        fixed = re.sub(r"^/(\w)(/|$)", r"\1:/", fixed)
    return os.path.normpath(fixed), "/".join(parts[count:])


def as_glob(pattern: str) -> str:
    """A path pattern as a sandbox takes it: a plain path, followed by any wildcards."""
    fixed, rest = split_at_wildcard(pattern)
    return os.path.join(fixed, rest) if rest else fixed


def matches_text(pattern: str, text: str) -> bool:
    """`*` stands for any text. A pattern that ends in ` *` also matches the words before that alone."""
    if pattern.endswith(" *") and matches_text(pattern[:-2], text):
        return True
    pieces = [""]
    for token in re.findall(r"\\[\\*]|.", pattern, re.DOTALL):
        if token == "*":
            pieces.append("")
        else:
            pieces[-1] += token[-1]
    if len(pieces) == 1:
        return text == pieces[0]
    # A regular expression would take polynomial time over a long command.
    first, *middle, last = pieces
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text[position:].endswith(last)


def matches_name(pattern: str, name: str) -> bool:
    """For tools and MCP servers. Some agents spell the hyphens and dots in such a name as underscores."""
    return matches_text(re.sub(r"[-. ]", "_", pattern), re.sub(r"[-. ]", "_", name))


def matches_domain(pattern: str, host: str) -> bool:
    """A leading `*` stands for any number of labels, and any other stays within its label."""
    expression = re.escape(pattern.rstrip(".")).replace(r"\*", "[^.]*")
    if pattern == "*" or pattern.startswith("*."):
        expression = ".*" + expression.removeprefix("[^.]*")
    return re.fullmatch(expression, host.rstrip("."), re.IGNORECASE) is not None


def matches_path(pattern: str, path: str) -> bool:
    """Whether an absolute pattern, with the wildcards of `.gitignore`, names `path` or a folder above it."""
    return _path_expression(pattern).match(with_slashes(path)) is not None


@functools.cache
def _path_expression(pattern: str) -> re.Pattern[str]:
    return re.compile("".join(map(_translated, re.findall(_GLOB_TOKEN, pattern))) + r"(?:/|\Z)", _PATH_FLAGS)


def _translated(token: str) -> str:
    if token == "/**":
        return "(?:/[^/]+)*"
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 1:
        is_negated = token[1] in "!^" and len(token) > 3
        members = re.findall(r"(.)(?:-(.))?", token[1 + is_negated : -1], re.DOTALL)
        ranges = (f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
        return f"[{'^/' if is_negated else ''}{''.join(ranges)}]"
    return re.escape(token[-1])
