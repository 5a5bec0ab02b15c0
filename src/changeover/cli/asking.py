"""Questions to the user at a terminal. They go to standard error, since standard output is for results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getpass

from changeover.agents.engine.sessions import stop_sharing_listings

_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}


def ask(question: str, default: str) -> str:
    return _answer_to(f"{question} [{default}]: ") or default


def confirm(question: str, *, default: bool = False) -> bool:
    while answer := _answer_to(f"{question} [{'Y/n' if default else 'y/N'}]: ").lower():
        if answer in _ANSWERS:
            return _ANSWERS[answer]
        print("Answer y or n.", file=sys.stderr)
    return default


def ask_number(question: str, highest: int) -> int:
    """Return a number from 1 to `highest`. The default is 1."""
    while (answer := ask(question, "1")) not in map(str, range(1, highest + 1)):
        print(f"Answer with a number from 1 to {highest}.", file=sys.stderr)
    return int(answer)


def ask_secret(question: str) -> str:
    """Ask without showing what is typed."""
    answer = ""
    while not answer:
        with _waiting_for_user():
            answer = getpass(f"{question}: ")
    return answer


def _answer_to(prompt: str) -> str:
    with _waiting_for_user():
        print(prompt, end="", file=sys.stderr, flush=True)
        return input().strip()


@contextmanager
def _waiting_for_user() -> Iterator[None]:
    """Let Ctrl-D end the command as Ctrl-C does, and leave the shell's prompt a line of its own."""
    stop_sharing_listings()
    try:
        yield
    except (KeyboardInterrupt, EOFError):
        print(file=sys.stderr)
        raise KeyboardInterrupt from None
