"""Running one command in a process of its own, so that it can be stopped, and the app outlives its faults."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# A command that was asked to stop gets this long to tidy up.
_STOPPING_SECONDS = 20
# The time left is not guessed from less than this much of the work's own pace.
_SECONDS_FOR_A_GUESS = 3.0


class RunningCommand:
    """A command that is under way. `ended` gets its exit status and the lines that it wrote to standard error."""

    def __init__(self, arguments: Sequence[str], folder: Path, ended: Callable[[int, list[str]], None]) -> None:
        self.is_stopping = False
        self._label, self._share = "", 0.0
        self._began_at = self._moved_at = 0.0  # when the work of that label began, and when its share last grew
        self._thread = threading.Thread(target=self._run, args=(arguments, folder, ended), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.is_stopping = True

    def wait(self) -> None:
        self._thread.join()

    def progress(self) -> dict[str, Any]:
        """Return the share of the work that is done, and the seconds left if they can be told."""
        seconds_left = None
        if (share := self._share) and (spent := self._moved_at - self._began_at) >= _SECONDS_FOR_A_GUESS:
            at_last_move = spent * (1 - share) / share
            # It counts down between moves, but only so far, as work that is late is not nearly over.
            seconds_left = max(at_last_move - (time.monotonic() - self._moved_at), at_last_move / 2)
        return {"share": share, "seconds_left": seconds_left}

    def _run(self, arguments: Sequence[str], folder: Path, ended: Callable[[int, list[str]], None]) -> None:
        try:
            with tempfile.TemporaryFile() as messages:
                process = subprocess.Popen(
                    [sys.executable, "-m", "mien.cli.supervised", *arguments],
                    cwd=folder,
                    # Python would otherwise import any script in the study's folder that has a library's name.
                    env=os.environ | {"PYTHONSAFEPATH": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=messages,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                status = self._follow(process)
                messages.seek(0)
                lines = messages.read().decode(errors="replace").splitlines()
        except OSError as error:
            status, lines = 1, [f"mien: the command could not be started: {error}"]
        ended(status, lines)

    def _follow(self, process: "subprocess.Popen[bytes]") -> int:
        """Read the command's progress until it ends, and return its exit status. Closing the pipe stops it."""
        assert process.stdout is not None
        with process.stdout as lines:
            for line in lines:
                if self.is_stopping:
                    break
                with suppress(ValueError, TypeError):  # a library's own chatter
                    self._note(*json.loads(line))
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_STOPPING_SECONDS)
        process.kill()
        return process.wait()

    def _note(self, label: str, share: float) -> None:
        if label != self._label:
            self._label, self._share, self._began_at = label, 0.0, time.monotonic()
        if share > self._share:
            self._share, self._moved_at = min(share, 1.0), time.monotonic()
