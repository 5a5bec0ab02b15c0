"""Which channels the config chooses, and what each one needs."""

import os

from changeover.config.schema import Notifications


def listed(settings: Notifications) -> list[str]:
    """Return the channels that the config names, whether or not notifications are enabled."""
    names = (settings.channel,) if isinstance(settings.channel, str) else settings.channel
    return [name for name in dict.fromkeys(names) if name != "none"]


def chosen(settings: Notifications) -> list[str]:
    """Return the channels to send to."""
    return listed(settings) if settings.enabled else []


def bot_token(settings: Notifications) -> str:
    """Return Telegram's token from the config, or else from the environment, where context-bus keeps it."""
    return (settings.telegram.bot_token or os.environ.get("TELEGRAM_BOT_TOKEN", "")).strip()


def webhook_url(settings: Notifications, channel: str) -> str:
    return (settings.discord if channel == "discord" else settings.slack).webhook_url.strip()


def secrets(settings: Notifications) -> list[str]:
    return [bot_token(settings), webhook_url(settings, "discord"), webhook_url(settings, "slack")]


def is_web_address(url: str) -> bool:
    scheme, _, rest = url.partition("://")
    plain = url.isascii() and url.isprintable() and " " not in url
    return plain and scheme.lower() in ("http", "https") and rest[:1] not in ("", "/")


def problem(settings: Notifications, channel: str) -> str | None:
    """Say what keeps `channel` from sending and how to fix it, or return None."""
    if channel == "telegram":
        if not bot_token(settings):
            return "Telegram has no bot token. Run `changeover config --telegram-bot-token -` and paste it."
        if not settings.telegram.chat_id:
            return "Telegram has no chat id. Run `changeover config --telegram-chat-id ID`."
        if not is_web_address(settings.telegram.api_url):
            return "Telegram's `api_url` is not an http(s) URL. Fix it with `changeover config --edit`."
    elif channel != "desktop" and not is_web_address(webhook_url(settings, channel)):
        return (
            f"{channel.title()} has no http(s) webhook URL. Run `changeover config --{channel}-webhook URL`."
        )
    return None
