"""Reading a time as people type it, in an option or in a table."""

import math
import re

_TIME = re.compile(r"([-+]?)(?:(?:(\d+):)?(\d+):)?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(?:s|sec)?", re.IGNORECASE)


def seconds_in(text: str) -> float:
    """Return the seconds in a time such as "90", "90 s", "1:30" or "0:01:30.0", or NaN for any other text."""
    if not (match := _TIME.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))):
        return math.nan
    sign, hours, minutes, seconds = match.groups()
    if minutes and float(seconds) >= 60:
        return math.nan
    return (int(hours or 0) * 3600 + int(minutes or 0) * 60 + float(seconds)) * (-1 if sign == "-" else 1)
