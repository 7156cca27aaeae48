"""`mien app`: starting the server, or going to the one that is already running."""

import http.client
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import typer

import mien
from mien.errors import UsageError
from mien.wording import print_message

_ANSWER_SECONDS = 20


def run_app(folder: Path | None, port: int, show: Callable[[str], object] | None) -> None:
    """Serve the app until the user quits or presses Ctrl-C. `show` is given the page's address.

    An icon has no terminal to go back to. So if the app was started plainly, with `show` and no `port`, a second plain
    start shows the first one's page, with whatever is running there.
    """
    is_plain = show is not None and not port
    if show and is_plain and (address := _address_in_running_app(folder)):
        print_message(f"the app is already running at {address}")
        show(address)
        return

    # A second start needs none of this, and is much quicker without it.
    from mien.app.routes import App
    from mien.streaming.local_server import LocalServer

    with suppress(KeyboardInterrupt), closing(App()) as app:
        page = app.page(app.open(folder) if folder else None)
        with LocalServer(page, app.routes(), port) as server, _announced(server.url if is_plain else None):
            print_message(f"the app is at {server.url} (Ctrl-C stops)")
            print_message("keep this window open while you work")
            if show:
                # Some browsers do not return until they are closed.
                threading.Thread(target=show, args=(server.url,), daemon=True).start()
            while not app.quitting.wait(0.1):  # in steps, since Ctrl-C cannot interrupt a wait on Windows
                pass


def _announcement() -> Path:
    return Path(typer.get_app_dir("mien", roaming=False), "running-app.json")


@contextmanager
def _announced(address: str | None) -> Iterator[None]:
    """Keep the address, while the block lasts, in a file that only this user can read."""
    if address is None:
        yield
        return
    path = _announcement()
    with suppress(OSError):  # with no home folder to write in, each start is an app of its own
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.touch(mode=0o600)
        path.write_text(json.dumps([mien.__version__, os.getpid(), psutil.Process().create_time(), address]), "utf-8")
    try:
        yield
    finally:
        with suppress(OSError):
            if address in path.read_text("utf-8"):
                path.unlink()


def _address_in_running_app(folder: Path | None) -> str | None:
    """Open the folder in this user's running app, and return the address to show, or None if there is no such app."""
    try:
        version, process, started, address = json.loads(_announcement().read_bytes())
        # After an app was killed, another program may have its process number, or its port.
        if version != mien.__version__ or abs(psutil.Process(process).create_time() - started) > 2:
            return None
        parts = urlsplit(address)
        with closing(http.client.HTTPConnection("127.0.0.1", parts.port, timeout=_ANSWER_SECONDS)) as connection:
            if folder:
                body = json.dumps({"path": str(folder.absolute())})
                connection.request("POST", f"{parts.path}open", body, {"Content-Type": "application/json"})
            else:
                connection.request("GET", f"{parts.path}activity")
            answer = json.loads(connection.getresponse().read())
    except (OSError, ValueError, TypeError, psutil.Error, http.client.HTTPException):
        return None
    if isinstance(answer, dict):
        raise UsageError(answer["error"])
    return f"{address}#{answer}" if folder else str(address)
