"""Delivers one message to every channel: the desktop, Telegram, Discord and Slack.

It runs as a detached process. Each service gets the text in a form that cannot become markup or a mention. A
service's URL is a secret, so no error quotes it, or what the server answered.
"""

import html
import os
import re
import subprocess
import sys
import time
from http import HTTPStatus
from http.client import HTTPException
from importlib.metadata import version
from threading import Thread
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from changeover.config.schema import Notifications
from changeover.core.errors import UserError
from changeover.fastpath.values import parse_object
from changeover.notify import channels
from changeover.state.faults import log_fault
from changeover.system.programs import in_powershell

_TITLE = "Changeover"
_TEXT_VARIABLE = "CHANGEOVER_NOTICE"

_APPLESCRIPT = f'on run argv\ndisplay notification (item 1 of argv) with title "{_TITLE}"\nend run'
# Windows shows toasts only for a registered app, so this one borrows PowerShell's id.
_POWERSHELL = (
    "$ErrorActionPreference = 'Stop'; "
    "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
    "ContentType = WindowsRuntime]; "
    "$xml = $toasts::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText01); "
    f"$xml.GetElementsByTagName('text').Item(0).AppendChild($xml.CreateTextNode($env:{_TEXT_VARIABLE})); "
    r"$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'; "
    "$toasts::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))"
)

_TIMEOUT_SECONDS = 10
# The pause before each retry, unless the service asks for longer. No service takes two messages a second.
_PAUSES_SECONDS = (1.0, 2.0, 4.0)
_MAX_ANSWER_BYTES = 16 << 10

_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>#\[\]]")
_DISCORD_SUPPRESS_EMBEDS = 4

LIFETIME_SECONDS = 120


def desktop_command(platform: str, text: str) -> list[str]:
    """Return the command that shows a notification. The text is never made part of a script."""
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", text]
    if platform == "win32":
        return in_powershell(_POWERSHELL)
    # notify-send expands backslash escapes in the body, and the server reads it as markup.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", f"--app-name={_TITLE}", "--", _TITLE, body]


def show_on_desktop(text: str) -> None:
    arguments = desktop_command(sys.platform, text)
    program = os.path.basename(arguments[0])
    try:
        subprocess.run(
            arguments,
            env={**os.environ, _TEXT_VARIABLE: text},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except FileNotFoundError:
        raise UserError(f"The desktop channel needs `{program}`. Install it, or choose another.") from None
    except subprocess.SubprocessError:
        raise UserError(f"`{program}` showed nothing. Check that a desktop session is running.") from None


class Message(msgspec.Struct, frozen=True):
    service: str
    url: str
    body: object
    fix: str
    """What to do if the service refuses it."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(message: Message, deadline: float) -> None:
    """Send `message`, or raise `UserError`. `deadline` is on the monotonic clock."""
    request = Request(
        message.url,
        msgspec.json.encode(message.body),
        # Discord refuses urllib's own User-Agent.
        {"Content-Type": "application/json", "User-Agent": f"changeover/{version('changeover')}"},
    )
    for pause in (*_PAUSES_SECONDS, float("inf")):
        try:
            build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
        except HTTPError as answer:
            with answer:
                if answer.code != HTTPStatus.TOO_MANY_REQUESTS and answer.code < 500:
                    raise UserError(f"{message.service} answered HTTP {answer.code}. {message.fix}") from None
                pause = max(pause, _retry_after_seconds(answer))
            failure = f"is busy (HTTP {answer.code}). Try again later."
        except URLError as error:
            cause = getattr(error.reason, "strerror", None) or type(error.reason).__name__
            failure = f"could not be reached ({cause}). Check the network and the address."
        except (TimeoutError, ConnectionError, HTTPException):
            # The request has left, so a retry could post it twice.
            raise UserError(f"{message.service} gave no answer. Check the network and the address.") from None
        else:
            return
        if time.monotonic() + pause >= deadline:
            raise UserError(f"{message.service} {failure}")
        time.sleep(pause)


def _retry_after_seconds(answer: HTTPError) -> float:
    """Read how long to wait. Slack uses a header, Telegram `parameters`, and Discord the body too."""
    body = parse_object(answer.read(_MAX_ANSWER_BYTES)) or {}
    told = answer.headers.get("Retry-After"), body.get("parameters", body).get("retry_after")
    return max(map(_seconds, told))


def _seconds(told: str | float | None) -> float:
    try:
        return float(told or 0)
    except ValueError:  # a proxy may give a date
        return 0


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


def deliver(settings: Notifications, text: str, patience_seconds: float) -> list[tuple[str, str | None]]:
    """Send to all channels at once. Return each with its error and the fix, or with None."""
    deadline = time.monotonic() + patience_seconds
    outcomes: dict[str, str | None] = {
        name: f"{name.title()} did not answer in time. Check the network and try again."
        for name in channels.chosen(settings)
    }

    def send(name: str) -> None:
        outcomes[name] = channels.problem(settings, name) or _failure(settings, name, text, deadline)

    # The threads are daemons, because a name lookup or a slow answer can outlast a socket's timeout.
    threads = [Thread(target=send, args=(name,), daemon=True) for name in outcomes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(outcomes.items())


def _failure(settings: Notifications, name: str, text: str, deadline: float) -> str | None:
    """Send to one channel, and return what went wrong or None."""
    try:
        if name == "desktop":
            show_on_desktop(text)
        else:
            post(MESSAGES[name](settings, text), deadline)
    except UserError as error:
        return str(error)
    except Exception as error:  # Only the type is shown, because the text may quote the URL.
        return f"{name.title()} could not be sent to ({type(error).__name__}). Check its settings."
    return None


def main() -> None:
    settings, text = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[Notifications, str])
    for name, failure in deliver(settings, text, LIFETIME_SECONDS):
        if failure:
            log_fault(f"notify {name}", UserError(failure))


if __name__ == "__main__":
    main()
