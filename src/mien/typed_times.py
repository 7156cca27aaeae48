"""Times as people type them."""

import math
import re

_TIME = re.compile(r"([-+]?)(?:(?:(\d+):)?(\d+):)?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(?:s|sec)?", re.IGNORECASE)


def seconds_in(text: str) -> float:
    """The seconds in "90", "90 s", "1:30" or "0:01:30.0"; NaN for anything else."""
    if not (match := _TIME.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))):
        return math.nan
    sign, hours, minutes, seconds = match.groups()
    if minutes and float(seconds) >= 60:
        return math.nan
    return (int(hours or 0) * 3600 + int(minutes or 0) * 60 + float(seconds)) * (-1 if sign == "-" else 1)
