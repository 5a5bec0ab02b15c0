"""Reading and dropping single options in an argument list. `CommandLine` edits a whole launch's."""

from collections.abc import Sequence
from itertools import pairwise


def without_options(args: Sequence[str], flags: Sequence[str] = (), valued: Sequence[str] = ()) -> list[str]:
    """Drop each of `flags`, and each of `valued` together with its value, however that is attached."""
    kept = []
    expects_value = False
    for word in args:
        is_value = expects_value and not word.startswith("-")
        expects_value = word in valued
        option = split_option(word)[0]
        if not (is_value or option in valued or word.partition("=")[0] in flags):
            kept.append(word)
    return kept


def without_value(args: Sequence[str], option: str, value: str) -> list[str]:
    """Drop `option` if it is set to `value`."""
    return without_options(args, valued=[option]) if option_value(args, option) == value else list(args)


def option_values(args: Sequence[str], *spellings: str) -> list[str]:
    """Every value given for an option, in order."""
    words = [
        part
        for word in args
        for part in (split_option(word) if split_option(word)[0] in spellings else [word])
    ]
    return [value for option, value in pairwise(words) if option in spellings]


def option_value(args: Sequence[str], option: str) -> str | None:
    """The last value given for `option`."""
    values = option_values(args, option)
    return values[-1] if values else None


def split_option(word: str) -> list[str]:
    """The option and the value in `--name=value`, `-n=value` or `-nvalue`. Any other word stays whole."""
    if word.startswith("--"):
        return word.split("=", 1)
    if word.startswith("-") and len(word) > 2:
        return [word[:2], word[2:].removeprefix("=")]
    return [word]
