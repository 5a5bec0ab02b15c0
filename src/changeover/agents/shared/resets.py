"""The reset time in a limit message, however its agent words it."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
# Messages round down to the minute, so a time that has only just passed is not tomorrow's.
_ROUNDING = timedelta(minutes=2)
_LONGEST_MESSAGE_CHARS = 4000

_EPOCH = re.compile(r"\|(\d{10})\b")
_LEAD = re.compile(r"\b(?:resets?|try again|ends)\b(?: (?:at|on|in|after)\b)? ?", re.I)
_AMOUNT = r"(\d{1,4}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DURATION = re.compile(rf"(?:{_AMOUNT}(?:,? and |,? )?)+", re.I)
_MOMENT = re.compile(
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?P<year>\d{{4}}))?"
    r"|(?P<us_month>\d\d?)/(?P<us_day>\d\d?)/(?P<us_year>\d{4}))?(?:,? (?:at )?)?"
    r"(?:(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?)?"
    r"(?: ?\((?P<place>[\w/+-]+)\)"
    r"| (?:GMT|UTC)(?P<offset>(?:[+-]\d\d?(?::\d\d)?)?)| (?P<zone>[PMCE][SD]T)\b)?",
    re.I,
)


def reset_time(message: str, written_at: float) -> float | None:
    """When the limit in `message` resets. A time with no zone is local, as the agent wrote it here."""
    message = " ".join(message[:_LONGEST_MESSAGE_CHARS].split())
    if epoch := _EPOCH.search(message):
        return float(epoch[1])
    for lead in _LEAD.finditer(message):
        if duration := _DURATION.match(message, lead.end()):
            amounts = re.findall(_AMOUNT, duration[0].lower())
            return written_at + sum(float(amount) * _UNIT_SECONDS[unit[0]] for amount, unit in amounts)
        moment = _MOMENT.match(message, lead.end())
        if moment and (moment["hour"] or moment["day"] or moment["us_day"]):
            try:
                return _resolve(moment, written_at).timestamp()
            except (ValueError, KeyError, OSError):  # no such date or zone
                return None
    return None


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
    if moment["offset"] is None:
        return None
    hours, _, minutes = moment["offset"].lstrip("+-").partition(":")
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return timezone(-offset if moment["offset"].startswith("-") else offset)
