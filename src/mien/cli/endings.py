"""What every command shares: how it prints, and how it ends when it is stopped or something is wrong."""

import io
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mien.errors import MienError, OutputError, UsageError
from mien.files import lack_of_space_behind, writing
from mien.wording import print_message

# Ctrl-C, a batch system's request, and a closed terminal. Windows has Ctrl-Break, and no hang-up.
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_CLEANUP_SECONDS = 3.0


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Make every request to stop raise `KeyboardInterrupt`. A quick repeat is ignored, so that saving can finish."""
    stopped_at = -math.inf

    def stop(*_: object) -> None:
        nonlocal stopped_at
        if time.monotonic() - stopped_at > _CLEANUP_SECONDS:
            stopped_at = time.monotonic()
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in _STOPS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as `nohup` asks
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


def print_any_text() -> None:
    """Make standard output and standard error able to carry any name, such as a coder called Łukasz.

    On Windows, output that goes to a file or a pipe has the system's code page, which lacks most letters. It becomes
    UTF-8, like everything else that mien writes. A terminal keeps its encoding, and gets escapes for what it lacks.
    A program that an icon started may have neither stream, and then what it prints goes nowhere.
    """
    if sys.stdout is None or sys.stderr is None:
        nowhere = Path(os.devnull).open("w")  # noqa: SIM115
        sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    """Turn an error that the user can put right into one line and an exit status, with no traceback."""
    try:
        try:
            yield
        finally:
            _flush_standard_output()
    except MienError as error:
        print_message(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        sys.exit(1)
    except Exception as error:
        if (refusal := lack_of_space_behind(error)) is None:
            raise
        print_message(f"{refusal.filename or 'the output'}: cannot be written: {refusal.strerror}")
        sys.exit(1)


def _flush_standard_output() -> None:
    try:
        with writing("standard output"):
            sys.stdout.flush()
    except (OutputError, BrokenPipeError):
        # Python would try again as it exits, and print a second message.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
