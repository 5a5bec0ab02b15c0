"""The reset time in a limit message, however its agent words it."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The seconds in each unit. A unit is known by its first letter, except for `ms`.
_UNIT_SECONDS = {
    "w": 604800,
    "d": 86400,
    "h": 3600,
    "m": 60,
    "s": 1,
    "ms": 0.001,
    "天": 86400,
    "小": 3600,
    "分": 60,
    "秒": 1,
}
_ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
# Messages round down to the minute, so a time that has only just passed is not tomorrow's.
_ROUNDING = timedelta(minutes=2)
_LONGEST_MESSAGE_CHARS = 20_000

# Z.ai writes Beijing time with no zone, in English too. So do other providers that answer in Chinese.
_BEIJING = timezone(timedelta(hours=8))
_IN_BEIJING_TIME = re.compile(r"Your limit will reset at|Usage limit reached for|[\u4e00-\u9fff]")

_EPOCH = re.compile(r"""(?:\||reset(?:s?[_-]?at)?[\\"':= ]+)(\d{10})(?:\d{3})?\b""", re.I)
_SECONDS_FIELD = re.compile(
    r"""(?:resets?_in_seconds|reset_seconds|retry[_-]after)[\\"':= ]+(\d{1,9})\b""", re.I
)
_LEAD = re.compile(
    r"(?:\b(?:resets?(?: ?time(?:stamp)?|_at)?|try again|retry(?:Delay|ing)?|wait|ends|renews?"
    r"""|refresh(?:e[sd])?|regain access|available(?: again)?|until)\b(?: (?:at|on|in|after)\b)?"""
    r"""|将[在于]|重置时间)[\\"':：~ ]*"""
    r"(?:about )?",
    re.I,
)
_AMOUNT = (
    r"(\d{1,7}(?:\.\d+)?) ?"
    r"(ms|weeks?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|天|小时|分钟|秒)(?![a-z])"
)
_DURATION = re.compile(rf"(?:{_AMOUNT}(?:,? and |,? )?)+", re.I)
_STAMP = re.compile(
    r"(?:(?P<year>\d{4})-(?=\d\d-)|(?=\d\d-\d\d \d\d:))(?P<month>\d\d)-(?P<day>\d\d)"
    r"(?:(?:T| | at )(?P<time>\d\d:\d\d(?::\d\d)?)(?:\.\d+)?)?"
    r" ?\(?(?P<utc>Z\b|UTC|GMT)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?"
)
_MOMENT = re.compile(
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?P<year>\d{{4}}))?"
    r"|(?P<us_month>\d\d?)/(?P<us_day>\d\d?)/(?P<us_year>\d{4}))?(?:,? (?:at )?)?"
    r"(?:(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?)?"
    r"(?: ?\((?P<place>[\w/+-]+)\)"
    r"| (?:GMT|UTC)(?P<offset>(?:[+-]\d\d?(?::\d\d)?)?)| (?P<zone>[PMCE][SD]T)\b)?",
    re.I,
)


def reset_time(message: str, written_at: float) -> float | None:
    """When the limit in `message` resets. An hour with no zone is local, as the agent wrote it here."""
    message = " ".join(message[:_LONGEST_MESSAGE_CHARS].split())
    if epoch := _EPOCH.search(message):
        return float(epoch[1])
    try:
        for lead in _LEAD.finditer(message):
            if stamp := _STAMP.match(message, lead.end()):
                return _resolve_stamp(stamp, written_at)
            moment = _MOMENT.match(message, lead.end())
            if moment and (moment["hour"] or moment["day"] or moment["us_day"]):
                return _resolve(moment, written_at).timestamp()
    except (ValueError, KeyError, OSError, OverflowError):  # no such date or zone
        return None
    wait = stated_wait(message)
    return None if wait is None else written_at + wait


def stated_wait(message: str) -> float | None:
    """The seconds that `message` says to wait, if it gives a length of time and not a moment."""
    for lead in _LEAD.finditer(message):
        if duration := _DURATION.match(message, lead.end()):
            amounts = re.findall(_AMOUNT, duration[0].lower())
            return sum(float(n) * _UNIT_SECONDS.get(unit, _UNIT_SECONDS[unit[0]]) for n, unit in amounts)
    field = _SECONDS_FIELD.search(message)
    return float(field[1]) if field else None


def _resolve_stamp(stamp: re.Match[str], written_at: float) -> float:
    """A date in figures is the provider's own, so it is never in this machine's zone."""
    written, month = datetime.fromtimestamp(written_at, UTC), int(stamp["month"])
    year = stamp["year"] or written.year + (month < written.month - 6)
    reset = datetime.fromisoformat(f"{year}-{stamp['month']}-{stamp['day']}T{stamp['time'] or '00:00'}")
    if stamp["offset"]:
        return reset.replace(tzinfo=_offset_zone(stamp["offset"])).timestamp()
    in_beijing = reset.replace(tzinfo=_BEIJING).timestamp()
    # A reset that has already passed shows that the zone was another.
    if not stamp["utc"] and _IN_BEIJING_TIME.search(stamp.string) and in_beijing > written_at - 60:
        return in_beijing
    return reset.replace(tzinfo=UTC).timestamp()


def _resolve(moment: re.Match[str], written_at: float) -> datetime:
    written = datetime.fromtimestamp(written_at, _zone(moment))
    hour = int(moment["hour"] or 0)
    if moment["half"]:
        hour = hour % 12 + (12 if moment["half"].lower() == "pm" else 0)
    reset = written.replace(hour=hour, minute=int(moment["minute"] or 0), second=0, microsecond=0)
    if moment["us_day"]:
        return reset.replace(int(moment["us_year"]), int(moment["us_month"]), int(moment["us_day"]))
    if moment["day"]:
        month, day = _MONTHS.index(moment["month"].lower()) + 1, int(moment["day"])
        year = int(moment["year"] or written.year + (month < written.month - 6))
        return reset.replace(year, month, day)
    return reset if reset > written - _ROUNDING else reset + timedelta(days=1)


def _zone(moment: re.Match[str]) -> tzinfo | None:
    if moment["place"]:
        from zoneinfo import ZoneInfo  # slow to import

        return UTC if moment["place"] == "UTC" else ZoneInfo(moment["place"])
    if moment["zone"]:
        return timezone(timedelta(hours=_ZONE_HOURS[moment["zone"].upper()]))
    return None if moment["offset"] is None else _offset_zone(moment["offset"])


def _offset_zone(offset: str) -> tzinfo:
    """The zone of `+8`, `+0800` or `-03:30`. An empty offset is UTC."""
    digits = offset.lstrip("+-").replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "")
    size = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return timezone(-size if offset.startswith("-") else size)
