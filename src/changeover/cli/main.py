"""Runs the command that the user typed. This is the one place where an error becomes a line and a status."""

import io
import os
import sys
from collections.abc import Sequence

from changeover.cli.command import HELP_OPTIONS
from changeover.cli.table import command_named, overview
from changeover.core.errors import UserError, WrongCallError


def run_command_line() -> None:
    _prepare_streams()
    try:
        sys.exit(_dispatch(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(0)  # the reader, such as `head`, has had enough
    except Exception as error:
        _report(error)


def _prepare_streams() -> None:
    # Python has None for a stream that the caller closed, and `print` would send our messages to stdout.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would be cp1252, and `$(…)` in Git Bash would keep the CR.
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n", line_buffering=True)


def _dispatch(words: Sequence[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from changeover.cli.completion import complete

        complete()
    if words and words[0] == "--":
        words = words[1:]
    if not words:
        print(overview(), file=sys.stderr)
        return WrongCallError.exit_status
    if words[0] in HELP_OPTIONS:
        print(overview())
    elif words[0] == "--version":
        from importlib.metadata import version

        print("changeover", version("changeover"))
    else:
        return command_named(words[0]).call(words[1:])
    return 0


def _report(error: Exception) -> None:
    from changeover.cli.sandbox import is_sandboxed, relay_line
    from changeover.state.faults import describe, log_fault

    if isinstance(error, UserError):
        _fail(describe(error), error.exit_status)
    if is_sandboxed(error):
        print(relay_line(sys.argv[1:]))
        sys.exit(0)
    log_fault(" ".join(["changeover", *sys.argv[1:2]]), error)
    bug = "" if isinstance(error, OSError) else ". This is our bug; `changeover doctor` has the details."
    _fail(describe(error) + bug, 1)


def _fail(message: str, status: int) -> None:
    from changeover.system.messages import say

    say(message)
    sys.exit(status)
