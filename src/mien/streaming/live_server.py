"""Serving the live page and its frames."""

import asyncio
import json
import math
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from aiohttp import web

from mien.media.live import Newest
from mien.streaming.local_server import LocalServer

# With no new frame, the page is answered after this long, so that it can tell a stalled camera from a stopped mien.
_ANSWER_SECONDS = 0.5
# At the end, the server waits this long at most for the open tabs to learn of it. A tab that has been silent for
# this long is taken to be closed.
_SHUTDOWN_SECONDS = 3.0


class LiveServer(LocalServer):
    """Serves the live `page` inside a `with` block.

    Put each JPEG and its scores in `frames`. Every answer about a frame also carries what `status()` returns,
    with `is_over`, and `now` by `time.perf_counter()`. The event `watched` is set once a page has asked for a frame.
    """

    def __init__(self, page: str, port: int = 0, status: Callable[[], dict[str, Any]] = dict) -> None:
        super().__init__(page, [web.get("/frame", self._send_frame)], port)
        self.frames: Newest[tuple[bytes, dict[str, Any]]] = Newest()  # a JPEG and its scores
        self.status, self.watched = status, threading.Event()
        self._last_requests: dict[str, float] = {}  # for each tab that does not know of the end yet, when it last asked

    def __exit__(self, *_: object) -> None:
        self.frames.close()
        try:
            # This ends by itself, since a tab that asks from now on is told, and one that does not is soon too old.
            while time.monotonic() < max(self._last_requests.copy().values(), default=-math.inf) + _SHUTDOWN_SECONDS:
                time.sleep(0.02)
        finally:
            super().__exit__()

    async def _send_frame(self, request: web.Request) -> web.Response:
        """Answer with the newest frame if one comes after the frame numbered `after`, and with the status."""
        after, tab = request.query.get("after", ""), request.headers.get("Mien-Tab", "")
        if not after.isdecimal():
            raise web.HTTPNotFound
        self._last_requests[tab] = time.monotonic()
        self.watched.set()
        is_over = self.frames.is_closed  # before the frame is taken, so that the last one is not missed
        newest = await asyncio.to_thread(self.frames.after, int(after), _ANSWER_SECONDS)
        headers = {"Mien-Status": json.dumps({**self.status(), "is_over": is_over, "now": time.perf_counter()})}
        if is_over:
            self._last_requests.pop(tab, None)
        if newest is None:
            return web.Response(status=HTTPStatus.NO_CONTENT, headers=headers)
        count, (jpeg, scores) = newest
        headers["Mien-Frame"] = json.dumps({**scores, "count": count}, separators=(",", ":"))
        return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)
