"""`changeover config`: show the settings, edit them, or set up a notification channel."""

import os
import sys

from changeover.cli.asking import ask_secret
from changeover.cli.command import Argument, command, flag
from changeover.config.load import ignored_in_project, layers, load_config, users_config
from changeover.config.schema import Config
from changeover.core.errors import UserError, WrongCallError
from changeover.notify import channels
from changeover.state import layout
from changeover.system.worktrees import project_root

_KEYS = {
    "telegram_chat_id": ("telegram", "chat_id"),
    "telegram_bot_token": ("telegram", "bot_token"),
    "discord_webhook": ("discord", "webhook_url"),
    "slack_webhook": ("slack", "webhook_url"),
}


@command(
    flag("--show", help="Print this project's settings, secrets hidden. The default."),
    flag("--edit", help="Open the config in $VISUAL or $EDITOR, then check it."),
    Argument("--telegram-chat-id", metavar="ID", help="Notify this Telegram chat."),
    Argument("--telegram-bot-token", metavar="TOKEN", help="The token of the Telegram bot that writes."),
    Argument("--discord-webhook", metavar="URL", help="Notify this Discord webhook."),
    Argument("--slack-webhook", metavar="URL", help="Notify this Slack webhook."),
    example="changeover config --telegram-chat-id 123456789 --telegram-bot-token -",
)
def config(show: bool, edit: bool, **options: str | None) -> None:
    """Show or change the settings.

    Give `-` for a token or URL to read it from stdin, which keeps it out of your shell's history.
    """
    values = {_KEYS[name]: _value(name, given) for name, given in options.items() if given is not None}
    if values:
        _set_up_channels(values)
    if edit:
        _edit()
    if show or not (values or edit):
        _show()


def _value(name: str, given: str) -> str:
    option = "--" + name.replace("_", "-")
    if given == "-":
        if sys.stdin.isatty():
            given = ask_secret(option.removeprefix("--"))
        else:
            given = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
    value = given.strip()
    if name.endswith("webhook") and not channels.is_web_address(value):
        raise WrongCallError(f"{option} needs an http(s) URL. Copy the whole of it from the webhook's page.")
    if not value or " " in value or not value.isprintable():
        raise WrongCallError(f"{option} needs one value with no spaces. Copy it again.")
    return value


def _set_up_channels(values: dict[tuple[str, str], str]) -> None:
    from changeover.config.edit import set_values

    changes: dict[tuple[str, ...], object] = {("notifications", *key): value for key, value in values.items()}
    settings = users_config().notifications
    before = channels.listed(settings)
    after = list(dict.fromkeys([*before, *(channel for channel, _ in values)]))
    if after != before:
        alone = len(after) == 1 and isinstance(settings.channel, str)
        changes["notifications", "channel"] = after[0] if alone else after
    set_values(changes)
    saved = users_config()
    _report_saved(saved)
    if not saved.notifications.enabled:
        print("Nothing is sent while `notifications.enabled` is false.", file=sys.stderr)
    print("`changeover doctor --notify` sends a test message.", file=sys.stderr)


def _edit() -> None:
    from changeover.config.edit import open_in_editor
    from changeover.project.chain import configured_models

    open_in_editor()
    try:
        edited = users_config()
        configured_models(edited.models)
    except UserError as error:
        raise UserError(f"{error} Your edit is saved: run `changeover config --edit` to fix it.") from None
    _report_saved(edited)


def _show() -> None:
    from changeover.config.show import render
    from changeover.redaction.terminal_text import one_line

    root = project_root(os.getcwd())
    sources = ", then ".join(layers(root)) or f"nothing else: there is no {layout.config_file()}"
    print(f"# The defaults, then {one_line(sources, 2000)}\n{render(load_config(root))}", end="")
    if ignored := ignored_in_project(root):
        print(one_line(ignored, 2000), file=sys.stderr)


def _report_saved(saved: Config) -> None:
    from changeover.notify.send import problems

    for line in (f"Saved {layout.config_file()}.", *problems(saved)):
        print(line, file=sys.stderr)
