"""One JSON POST with its retries. The URL is a secret, so no error quotes it, or what the server said."""

import time
from http import HTTPStatus
from http.client import HTTPException
from importlib.metadata import version
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from changeover.core.errors import UserError
from changeover.system.fastjson import parse_object

_TIMEOUT_SECONDS = 10
# Before each retry, unless the service names its own wait. None takes more than one message a second.
_PAUSES_SECONDS = (1.0, 2.0, 4.0)
_MAX_ANSWER_BYTES = 16 << 10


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
    """Slack says it in a header, Telegram under `parameters`, and Discord in a header and the body."""
    body = parse_object(answer.read(_MAX_ANSWER_BYTES)) or {}
    told = answer.headers.get("Retry-After"), body.get("parameters", body).get("retry_after")
    return max(map(_seconds, told))


def _seconds(told: str | float | None) -> float:
    try:
        return float(told or 0)
    except ValueError:  # a proxy may give a date
        return 0
