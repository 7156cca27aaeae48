"""Small pieces of the messages that people read."""

import re
import sys
from contextlib import suppress


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """A file's name may hold a line break, or a terminal's control codes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_text(name: str) -> str:
    """A file's name, with each byte that is not UTF-8 written as in a URL, so that two names stay two."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def say(message: str) -> None:
    """One line on standard error."""
    with suppress(OSError):  # after a hang-up there is no terminal, and what is being saved must still be saved
        print(f"mien: {printable(message)}", file=sys.stderr)
