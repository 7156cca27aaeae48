"""Small studies for the tests of the app, and a stand-in for its page that makes the same requests."""

import http.client
import json
import time
from contextlib import closing

from media_files import head, scene, write_video

STUDY_TABLE = "source,participant,group\nP1_a.mp4,P1,ill\nP2_a.mp4,P2,ill\nP3_a.mp4,P3,well\nP4_a.mp4,P4,well\n"
TRIALS = "start,end,condition\n0.5,1,joke\n1.2,1.7,news\n"


def write_recordings(folder):
    """Four videos of two seconds. In P4's, the face leaves for the last half second."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, 5):
        frames = [scene((head(number // 3), 10 * number + step, 10), size=(320, 240)) for step in range(20)]
        frames[15:] = [scene(size=(320, 240))] * 5 if number == 4 else frames[15:]
        write_video(folder / f"P{number}_a.mp4", frames, rate=10)
    return folder


def write_many(folder, count, original):
    """Copies of one small file, named P001_a and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        (folder / f"P{number:03}_a{original.suffix}").write_bytes(original.read_bytes())
    return folder


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Client:
    """Asks a running app what its page would. Addresses that start with a slash are not within the study."""

    def __init__(self, url):
        self.host, _, self._secret = url.removeprefix("http://").partition("#")[0].partition("/")
        self.study = None

    def request(self, address, body=None, headers=None):
        """Returns the status, the bytes and the headers of the answer. With a body, it is a POST."""
        within = address[1:] if address.startswith("/") else f"studies/{self.study}/{address}"
        is_json = isinstance(body, dict)
        headers = {"Content-Type": "application/json" if is_json else "application/octet-stream", **(headers or {})}
        with closing(http.client.HTTPConnection(self.host, timeout=120)) as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, f"/{self._secret}{within}", json.dumps(body) if is_json else body, headers)
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    def ask(self, address, body=None):
        return json.loads(self.request(address, body)[1])

    def open(self, folder):
        self.study = self.ask("/open", {"path": str(folder)})
        return self

    def set_cell(self, row, column, value, was="", table="study"):
        cell = {"row": row, "column": column, "value": value, "seen": {column: was}}
        return self.ask(f"tables/{table}", {"cells": [cell]})

    def run(self, step, **choices):
        """Runs a step to its end, and returns its note."""
        assert self.ask(f"steps/{step}/start", choices) is None
        return self.ending_of(step)

    def ending_of(self, step):
        return eventually(lambda: (note := self.ask("state")["steps"][step])["ending"] and note)
