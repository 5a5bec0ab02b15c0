"""Picks the hook path or the command line before anything else is imported."""

import gc
import os
import sys


def main() -> None:
    # uv installs no bytecode, and a hook that compiled itself at every call would cost five times as much.
    sys.dont_write_bytecode = False
    arguments = sys.argv[1:]
    if len(arguments) >= 2 and arguments[0] in ("hook", "statusline") and not arguments[1].startswith("-"):
        _serve_agent(arguments)
    else:
        _serve_user()


def _serve_user() -> None:
    gc.set_threshold(50_000)  # imports and transcripts make many objects, and next to no cycles
    from changeover.cli.main import run_command_line

    try:
        run_command_line()
    finally:
        gc.freeze()  # or the interpreter would search all of them for cycles on its way out


def _serve_agent(arguments: list[str]) -> None:
    gc.disable()  # a hook is over before it has made garbage worth looking for
    from changeover.hooks.boundary import serve

    serve(*arguments)
    os._exit(0)  # everything is written, and taking the interpreter apart costs a tenth of the hook


if __name__ == "__main__":
    main()
