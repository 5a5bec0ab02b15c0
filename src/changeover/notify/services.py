"""What Telegram, Discord and Slack are sent, so that the text stays text."""

import html
import re
from urllib.parse import quote

from changeover.config.schema import Notifications
from changeover.notify import channels
from changeover.notify.posting import Message

_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>#\[\]]")
_DISCORD_SUPPRESS_EMBEDS = 4


def _telegram(settings: Notifications, text: str) -> Message:
    server, token = settings.telegram.api_url.rstrip("/"), quote(channels.bot_token(settings), safe=":")
    return Message(
        service="Telegram",
        url=f"{server}/bot{token}/sendMessage",
        body={
            "chat_id": settings.telegram.chat_id,
            "text": text,
            # Outside code, `@name`, `/command` and URLs become live even with no `parse_mode`.
            "entities": [{"type": "code", "offset": 0, "length": len(text.encode("utf-16-le")) // 2}],
            "link_preview_options": {"is_disabled": True},
        },
        fix="Write to the bot once, and check `changeover config --telegram-chat-id` and the bot token.",
    )


def _discord(settings: Notifications, text: str) -> Message:
    body = {
        "content": _DISCORD_MARKUP.sub(r"\\\g<0>", text),
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_SUPPRESS_EMBEDS,
    }
    return _webhook(settings, "discord", body)


def _slack(settings: Notifications, text: str) -> Message:
    body = {
        "text": html.escape(text, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    return _webhook(settings, "slack", body)


def _webhook(settings: Notifications, channel: str, body: object) -> Message:
    fix = f"Make a new webhook, and run `changeover config --{channel}-webhook URL`."
    return Message(service=channel.title(), url=channels.webhook_url(settings, channel), body=body, fix=fix)


MESSAGES = {"telegram": _telegram, "discord": _discord, "slack": _slack}
