"""Picks the hook path or the command line before anything else is imported."""

import sys


def main() -> None:
    # uv installs no bytecode, and a hook that compiled itself at every call would cost five times as much.
    sys.dont_write_bytecode = False
    arguments = sys.argv[1:]
    if len(arguments) >= 2 and arguments[0] in ("hook", "statusline") and not arguments[1].startswith("-"):
        from changeover.hooks.boundary import serve

        serve(*arguments)
    else:
        from changeover.cli.main import run_command_line

        run_command_line()


if __name__ == "__main__":
    main()
