"""Serving the live page and its frames to this computer's browser, and to no other site's pages."""

import json
import math
import secrets
import sys
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from mien.errors import UsageError
from mien.media.live import Newest

_LOOPBACK = "127.0.0.1"
# With no new frame, the page is answered after this long, so that it can tell a stalled camera from a stopped mien.
_ANSWER_SECONDS = 0.5
# At the end, the server waits this long at most for the open tabs to learn of it. A tab that has been silent for
# this long is taken to be closed.
_SHUTDOWN_SECONDS = 3.0
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class LiveServer(ThreadingTCPServer):
    """Serves `page` in the background inside a `with` block. Its `url` holds a secret, which is new for each run.

    Put each JPEG and its scores in `frames`. Every answer about a frame also carries what `status()` returns,
    with `is_over`, and `now` by `time.perf_counter()`. The event `watched` is set once a page has asked for a frame.
    """

    daemon_threads = True
    # On Windows this would let another program take the port over.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, page: str, port: int = 0, status: Callable[[], dict[str, Any]] = dict) -> None:
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise UsageError(f"port {port}: {error.strerror}; choose another, or leave --port out") from error
        self.page, self.secret = page.encode(), secrets.token_urlsafe(16)
        self.url = f"http://{_LOOPBACK}:{self.server_address[1]}/{self.secret}/"
        self.frames: Newest[tuple[bytes, dict[str, Any]]] = Newest()  # a JPEG and its scores
        self.status, self.watched = status, threading.Event()
        self.last_requests: dict[str, float] = {}  # for each tab that does not know of the end yet, when it last asked

    def __enter__(self) -> "LiveServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.frames.close()
        try:
            # This ends by itself, since a tab that asks from now on is told, and one that does not is soon too old.
            while time.monotonic() < max(self.last_requests.copy().values(), default=-math.inf) + _SHUTDOWN_SECONDS:
                time.sleep(0.02)
        finally:
            self.shutdown()
            self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        secret, slash, wanted = self.path[1:].partition("/")
        count = wanted.removeprefix("frame?after=")
        if not secrets.compare_digest(secret.encode(), self.server.secret.encode()) or not self._is_from_own_page(
            wanted
        ):
            self._send(HTTPStatus.FORBIDDEN, b"Open the address that `mien live` printed.")
        elif not slash:  # the page asks for frames by a relative address
            self._send(HTTPStatus.FOUND, extra={"Location": f"/{secret}/"})
        elif not wanted:
            self._send(HTTPStatus.OK, self.server.page, "text/html; charset=utf-8")
        elif count.isdecimal():
            self._send_frame(int(count))
        else:
            self._send(HTTPStatus.NOT_FOUND)

    def _is_from_own_page(self, wanted: str) -> bool:
        """Return whether the request comes from the live page itself, or opens that page.

        Another site's name can be made to point at this computer, so the host's name is checked too.
        """
        host = self.headers.get("Host", "")
        return (
            urlsplit(f"//{host}").hostname in (_LOOPBACK, "localhost")
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            # A link to the page may be followed from anywhere; frames go to that page alone.
            and (not wanted or self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))
        )

    def _send_frame(self, after: int) -> None:
        """Answer with the newest frame if one comes after the frame numbered `after`, and with the status."""
        tab = self.headers.get("Mien-Tab", "")
        self.server.last_requests[tab] = time.monotonic()
        self.server.watched.set()
        frames = self.server.frames
        is_over = frames.is_closed  # before the frame is taken, so that the last one is not missed
        newest = frames.after(after, _ANSWER_SECONDS)
        status = {"Mien-Status": json.dumps({**self.server.status(), "is_over": is_over, "now": time.perf_counter()})}
        if newest is None:
            self._send(HTTPStatus.NO_CONTENT, extra=status)
        else:
            count, (jpeg, scores) = newest
            frame = json.dumps({**scores, "count": count}, separators=(",", ":"))
            self._send(HTTPStatus.OK, jpeg, "image/jpeg", {**status, "Mien-Frame": frame})
        if is_over:
            self.server.last_requests.pop(tab, None)

    def _send(
        self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain", extra: dict[str, str] | None = None
    ) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, **(extra or {}), "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Log nothing, since a line for each frame would flood the terminal."""
