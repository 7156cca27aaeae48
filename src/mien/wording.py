"""Small pieces of the messages that people read."""

import re
import sys
from contextlib import suppress


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 frame" or "1,200 frames"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Return the text with line breaks and control codes, which a file's name may hold, written as escapes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_text(name: str) -> str:
    """Return a file's name with each byte that is not UTF-8 escaped as in a URL, so that names stay distinct."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def print_message(message: str) -> None:
    """Print a message for the user as one line on standard error."""
    with suppress(OSError):  # after a hang-up there is no terminal, and what is being saved must still be saved
        print(f"mien: {printable(message)}", file=sys.stderr)
