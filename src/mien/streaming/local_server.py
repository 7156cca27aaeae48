"""Serving a page to this computer's browser, and to no other site's pages. The live view and the app both do so."""

import asyncio
import logging
import secrets
import socket
import threading
from collections.abc import Iterable
from typing import Self

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from mien.errors import UsageError

_LOOPBACK = "127.0.0.1"
# At the end, an answer that is still being sent, such as a paused video, gets this long.
_LAST_ANSWER_SECONDS = 0.5
# Enough for a table that a user uploads, which the commands limit to 64 MiB.
_LARGEST_REQUEST = 65 * 2**20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CLIENT_FAULTS = (ConnectionError, HttpProcessingError)
_LOG = logging.getLogger(__name__)
# A closed tab or a malformed request is no fault of mien's, and must not fill the terminal with tracebacks.
_LOG.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], _CLIENT_FAULTS)))


class LocalServer:
    """Serves `page` and the `routes` below it, in the background, inside a `with` block.

    The page's address is `url`, which holds a secret that is new for each run. Each route's path starts from there.
    """

    def __init__(self, page: str, routes: Iterable[web.RouteDef], port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            raise UsageError(f"port {port}: {cause}; choose another, or leave --port out") from error
        self.address: tuple[str, int] = self._socket.getsockname()
        self.secret, self._page, self._routes = secrets.token_urlsafe(16), page, list(routes)
        self.url = f"http://{_LOOPBACK}:{self.address[1]}/{self.secret}/"
        # The loop that Windows would choose prints a traceback whenever a browser drops a connection.
        self._loop, self._is_over = asyncio.SelectorEventLoop(), asyncio.Event()
        self._thread = threading.Thread(target=lambda: self._loop.run_until_complete(self._serve()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._is_over.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self) -> None:
        application = web.Application(middlewares=[self._guard], client_max_size=_LARGEST_REQUEST)
        application.on_response_prepare.append(_add_headers)
        for route in web.get("", self._send_to_page), web.get("/", self._send_page), *self._routes:
            application.add_routes([web.route(route.method, f"/{self.secret}{route.path}", route.handler)])
        runner = web.AppRunner(application, access_log=None, logger=_LOG, shutdown_timeout=_LAST_ANSWER_SECONDS)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await self._is_over.wait()
        await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        secret, _, wanted = request.path[1:].partition("/")
        has_secret = secrets.compare_digest(secret.encode(errors="replace"), self.secret.encode())
        if not (has_secret and _is_ours(request, wanted)):
            raise web.HTTPForbidden(text="Open the address that mien printed, or start mien again.")
        return await handler(request)

    async def _send_to_page(self, _: web.Request) -> web.Response:
        """Add the slash that the page's relative addresses need."""
        raise web.HTTPFound(f"/{self.secret}/")

    async def _send_page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._page, content_type="text/html")


def _is_ours(request: web.Request, wanted: str) -> bool:
    """Return whether the request comes from the page itself, or opens that page. `wanted` is what follows the secret.

    Another site's name can be made to point at this computer, so the host's name is checked too.
    """
    host = request.headers.get("Host", "")
    return (
        host.partition(":")[0] in (_LOOPBACK, "localhost")
        and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        # A link to the page may be followed from anywhere; everything else goes to that page alone.
        and (not wanted or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))
    )


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
