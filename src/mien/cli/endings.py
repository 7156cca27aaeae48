"""How every command ends when it is stopped, or when something is wrong."""

import errno
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mien.errors import MienError, OutputError, UsageError
from mien.files import writing
from mien.wording import say

# Ctrl-C, a batch system's request, and a closed terminal. Windows has Ctrl-Break, and no hang-up.
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_CLEANUP_SECONDS = 3.0


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Every request to stop raises `KeyboardInterrupt`. A quick repeat is ignored: it would cut the saving short."""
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


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    """What the user can put right gets one line and an exit status, and no traceback."""
    try:
        try:
            yield
        finally:
            _flush_standard_output()
    except MienError as error:
        say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        sys.exit(1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        say(f"{error.filename or 'the output'}: cannot be written: {error.strerror}")
        sys.exit(1)


def _flush_standard_output() -> None:
    try:
        with writing("standard output"):
            sys.stdout.flush()
    except (OutputError, BrokenPipeError):
        # Python would try again as it exits, and print a second message.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
