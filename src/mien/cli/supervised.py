"""`python -m mien.cli.supervised COMMAND...`: any command, as the app runs it.

Several times a second, standard output gets a line of JSON with the progress bar's label and share. Once nobody reads
those lines, the command stops as it does on Ctrl-C. So it ends cleanly when the app asks, and also when the app is
killed, in the same way on every system.
"""

import _thread
import json
import os
import signal
import threading
import time

from mien import progress
from mien.cli import main

_REPORT_SECONDS = 0.2


def run_supervised() -> None:
    latest = ("", 0.0)

    def listen(label: str, share: float) -> None:
        nonlocal latest
        latest = label, float(share)

    def report(pipe: int) -> None:
        while True:
            try:
                os.write(pipe, f"{json.dumps(latest)}\n".encode())
            except OSError:
                _thread.interrupt_main()
            time.sleep(_REPORT_SECONDS)

    # The pipe is kept from the command's own printing, and from its workers.
    pipe = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # An app that was started in the background ignores Ctrl-C, and this process would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    progress.listener = listen
    threading.Thread(target=report, args=(pipe,), daemon=True).start()
    main()


if __name__ == "__main__":
    run_supervised()
