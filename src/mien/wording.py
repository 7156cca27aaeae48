"""Small pieces of the messages that people read."""

import sys


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """A file's name may hold a line break, or a terminal's control codes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def say(message: str) -> None:
    """One line on standard error."""
    print(f"mien: {printable(message)}", file=sys.stderr)
