"""What the app's page can ask for. Each answer is JSON or a file, and a refusal is `{"error": message}`."""

import asyncio
import hashlib
import mimetypes
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import typer
from aiohttp import web

from mien.app.browsing import listing, typed_folder
from mien.app.folder import OUTPUTS, StudyFolder
from mien.app.measures import MEASURES
from mien.app.notes import read_note
from mien.app.portraits import who_is_in
from mien.app.sample import sample_study
from mien.app.showing import outcome_of, report_page
from mien.app.study import OpenStudy
from mien.app.user_tables import TableFile
from mien.errors import MienError, OutputError, UsageError
from mien.media.kinds import is_media
from mien.pages.page import build_page
from mien.wording import as_text

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
# Takes the request and its body, and returns a response, or what is to be sent as JSON.
Answer = Callable[[web.Request, Any], Any]


class App:
    """The studies that have been opened in this run. The event `quitting` is set when the user asks to quit."""

    def __init__(self) -> None:
        self.studies: dict[str, OpenStudy] = {}
        self.quitting = threading.Event()
        # Pictures have threads of their own, so that a screenful of them never holds up a change to a table.
        self._painters = ThreadPoolExecutor(2)

    def page(self, study: str | None = None) -> str:
        """Return the app's page. It starts on the `study` that `open` named, or else on the choice of a folder."""
        return build_page("app", {"measures": [measure._asdict() for measure in MEASURES.values()], "study": study})

    def routes(self) -> list[web.RouteDef]:
        study = "/studies/{study}"
        return [
            web.get("/activity", self._handler(self._activity)),
            web.post("/folders", self._handler(lambda _, body: listing(typed_folder(body["path"])))),
            web.post("/open", self._handler(lambda _, body: self.open(typed_folder(body["path"])))),
            web.post("/sample", self._handler(lambda *_: self.open(sample_study()))),
            web.post("/quit", self._handler(lambda *_: self.quitting.set())),
            web.get(f"{study}/state", self._handler(lambda request, _: self._study(request).state())),
            web.post(f"{study}/reveal", self._handler(self._reveal)),
            web.get(f"{study}/who", self._handler(self._who, self._painters)),
            web.get(f"{study}/tables/{{table}}", self._handler(lambda request, _: self._table(request).view())),
            web.post(f"{study}/tables/{{table}}", self._handler(self._change_table)),
            web.post(f"{study}/codes", self._handler(self._change_codes)),
            web.get(f"{study}/steps/{{step}}", self._handler(self._outcome)),
            web.post(f"{study}/steps/{{step}}/{{action:command|start|stop}}", self._handler(self._act)),
            web.get(f"{study}/files/{{name:.+}}", self._handler(self._file)),
        ]

    def open(self, path: Path) -> str:
        """Open a folder, and return the name that it has in addresses."""
        folder = StudyFolder(path)
        if not folder.recordings() and not folder.results():
            raise UsageError(f"{path}: holds no videos or photos, and nor do the folders in it")
        name = hashlib.sha256(os.fsencode(folder.root)).hexdigest()[:10]
        self.studies.setdefault(name, OpenStudy(folder))
        return name

    def close(self) -> None:
        self._painters.shutdown(wait=False, cancel_futures=True)
        for study in list(self.studies.values()):
            study.close()

    def _handler(self, answer: Answer, threads: ThreadPoolExecutor | None = None) -> Handler:
        """Return a handler that runs `answer` in a thread, as it reads the disk."""

        async def handle(request: web.Request) -> web.StreamResponse:
            body = await request.json() if request.content_type == "application/json" else await request.read()
            try:
                result = await asyncio.get_running_loop().run_in_executor(threads, answer, request, body)
            except (MienError, OSError) as error:
                study = self.studies.get(request.match_info.get("study", ""))
                message = study.folder.in_own_words(str(error)) if study else as_text(str(error))
                # A file that cannot be written now may be writable soon, as once Excel has closed it.
                refusal = {"error": message, "may_pass": isinstance(error, OutputError)}
                return web.json_response(refusal, status=HTTPStatus.CONFLICT)
            return result if isinstance(result, web.StreamResponse) else web.json_response(result)

        return handle

    def _study(self, request: web.Request) -> OpenStudy:
        if (study := self.studies.get(request.match_info["study"])) is None:
            raise web.HTTPNotFound
        if not study.folder.root.is_dir():
            raise OutputError(f"{study.folder.root}: is no longer there; was it moved, or its drive unplugged?")
        return study

    def _table(self, request: web.Request) -> TableFile:
        if (table := self._study(request).tables.get(request.match_info["table"])) is None:
            raise web.HTTPNotFound
        return table

    def _step(self, request: web.Request) -> tuple[OpenStudy, str]:
        study, step = self._study(request), request.match_info["step"]
        if step not in study.commands:
            raise web.HTTPNotFound
        return study, step

    def _activity(self, *_: object) -> list[dict[str, Any]]:
        """Return the open studies, and whether anything is running in each."""
        return [
            {"id": name, "folder": as_text(str(study.folder.root)), "is_busy": bool(study.running)}
            for name, study in list(self.studies.items())
        ]

    def _reveal(self, request: web.Request, _: Any) -> None:
        typer.launch(str(self._study(request).folder.root))

    def _who(self, request: web.Request, _: Any) -> dict[str, Any]:
        folder = self._study(request).folder
        if (recording := folder.recordings().get(request.query.get("recording", ""))) is None:
            raise web.HTTPNotFound
        folder.inside(recording.path)
        return who_is_in(recording)

    def _change_table(self, request: web.Request, body: Any) -> dict[str, Any]:
        """Take a file in place of a table, or make one change to it. Return the table as it then is."""
        table = self._table(request)
        if isinstance(body, bytes):
            table.replace_with(request.query.get("name", ""), body)
        elif body == {"start_again": True}:
            table.start_again()
        else:
            table.edit(body)
        return table.view()

    def _change_codes(self, request: web.Request, body: Any) -> None:
        if isinstance(body, bytes):
            self._study(request).add_codes(request.query.get("name", ""), body)
        else:
            self._study(request).remove_codes(body["remove"])

    def _outcome(self, request: web.Request, _: Any) -> dict[str, Any] | None:
        study, step = self._step(request)
        note = read_note(study.folder, step)
        return outcome_of(study.folder, step, note) if note else None

    def _act(self, request: web.Request, choices: Any) -> str | None:
        study, step = self._step(request)
        match request.match_info["action"]:
            case "start":
                study.start(step, choices)
            case "stop":
                study.stop(step)
            case _:
                return study.commands[step](choices).as_typed()
        return None

    def _file(self, request: web.Request, _: Any) -> web.StreamResponse:
        """Send a recording, or something that a step made. No other file in the folder is sent."""
        folder = self._study(request).folder
        try:
            path = folder.inside(request.match_info["name"])
        except UsageError:
            raise web.HTTPNotFound from None
        if not (path.is_file() and (is_media(path) or path.is_relative_to(folder.root / OUTPUTS))):
            raise web.HTTPNotFound
        is_download = "save" in request.query
        if path.match("report*.html") and not is_download and (page := report_page(path)):
            return web.Response(text=page, content_type="text/html")
        headers = {"Content-Type": "application/octet-stream", "Content-Security-Policy": "sandbox allow-downloads"}
        if is_media(path) and not is_download:
            kind = mimetypes.guess_type(path.name)[0] or ""
            headers |= {"Content-Type": kind} if kind.startswith(("video/", "image/")) else {}
        else:
            headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(as_text(path.name))}"
        return web.FileResponse(path, headers=headers)
