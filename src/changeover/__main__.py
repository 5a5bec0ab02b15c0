"""Chooses between an agent's call and the command line before anything else is imported."""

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
    gc.set_threshold(200_000)  # imports and transcripts make many objects, and next to no cycles
    from changeover.cli.main import run_command_line

    try:
        run_command_line()
    finally:
        gc.freeze()  # or the interpreter would search all of them for cycles on its way out


def _serve_agent(arguments: list[str]) -> None:
    gc.disable()  # A hook is over before it has made garbage worth looking for.
    serve(*arguments)
    os._exit(0)  # Everything is written, and taking the interpreter apart would cost a tenth of the hook.


def serve(command: str, agent: str, *options: str) -> None:
    """Answer an agent's call. The rest of the program is imported only if the fast path cannot."""
    from changeover.fastpath import entry

    data, per_launch = entry.read_input(), "--launched" in options
    if options[:1] == ("--guard",):
        from changeover.hooks.serve import serve_guard

        serve_guard(agent, "".join(options[1:2]), data)
    elif not entry.serve_everyday(command, agent, data, per_launch=per_launch):
        from changeover.hooks.serve import serve_in_full

        serve_in_full(command, agent, data, per_launch=per_launch)
    if options[:1] == ("--also",) and options[1:] and not entry.run_users_status_line(options[1], data):
        from changeover.hooks.serve import serve_users_status_line

        serve_users_status_line(agent, options[1], data)


if __name__ == "__main__":
    main()
