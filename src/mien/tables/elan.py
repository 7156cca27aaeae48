"""Writing events as an ELAN annotation file, with a tier for each person and measure, so that none overlap."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import pandas as pd

from mien.results.schema import EYES_SHUT
from mien.tables.records import path_from

_MIME_TYPES = {
    **dict.fromkeys((".mp4", ".m4v"), "video/mp4"),
    **dict.fromkeys((".mpg", ".mpeg"), "video/mpeg"),
    ".mov": "video/quicktime",
}
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def write_elan(events: pd.DataFrame, path: Path, video: Path | None = None) -> None:
    """Write one video's events, as `find_events` gives them, to an ELAN file that links to `video`."""
    date = datetime.now(UTC).isoformat(timespec="seconds")
    document = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="mien", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if video is not None:
        video = video.absolute()
        # ELAN plays what is marked as video, and the system's own list takes .mts for a 3D model and .ts for a text.
        kind = _MIME_TYPES.get(video.suffix.lower(), "video/*")
        relative = Path(path_from(path.absolute(), str(video))).as_posix()
        # Only what a URL cannot hold is escaped: ELAN itself writes spaces and accents as they are.
        relative = re.sub(r"[][%#?:]|[^ -~\w]", lambda found: quote(os.fsencode(found[0])), relative)
        link = {"MEDIA_URL": video.as_uri(), "MIME_TYPE": kind}
        link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
        SubElement(header, "MEDIA_DESCRIPTOR", link)
    timed = [(event, _milliseconds(event.onset), _milliseconds(event.offset)) for event in events.itertuples()]
    timed = [(event, start, end) for event, start, end in timed if start < end]
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(timed))
    # Each annotation has slots of its own, so that moving one in ELAN moves no other.
    order = SubElement(document, "TIME_ORDER")
    slots: dict[tuple[int, int], str] = {}
    for time, number, edge in sorted(
        (time, n, edge) for n, (_, *ends) in enumerate(timed) for edge, time in enumerate(ends)
    ):
        slots[number, edge] = f"ts{len(slots) + 1}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slots[number, edge], TIME_VALUE=str(time))
    tiers = {
        (face, name): SubElement(
            document, "TIER", TIER_ID=f"face{face} {name}", PARTICIPANT=f"face{face}", LINGUISTIC_TYPE_REF="event"
        )
        for face, _, name in sorted({(event.face, event.kind != "expression", _tier(event)) for event, _, _ in timed})
    }
    for number, (event, _, _) in enumerate(timed):
        ids = {
            "ANNOTATION_ID": f"a{number + 1}",
            "TIME_SLOT_REF1": slots[number, 0],
            "TIME_SLOT_REF2": slots[number, 1],
        }
        annotation = SubElement(SubElement(tiers[event.face, _tier(event)], "ANNOTATION"), "ALIGNABLE_ANNOTATION", ids)
        SubElement(annotation, "ANNOTATION_VALUE").text = _value(event)
    SubElement(
        document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="event", TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false"
    )
    indent(document)
    ElementTree(document).write(path, encoding="UTF-8", xml_declaration=True)


def elan_paths(output: Path, sources: Sequence[str]) -> list[Path]:
    """Return a path for each video: `output` for one, and for several its name plus what tells that video apart."""
    if len(sources) == 1:
        return [output]
    names = [Path(source).with_suffix("").parts for source in sources]
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, zip(*(n[:-1] for n in names), strict=False))))
    stems = ["-".join(re.sub(r"^\.\.$|[/\\:]", "", part) for part in name[shared:]).strip("-")[-60:] for name in names]
    counts = Counter(map(str.casefold, stems))
    stems = [stem + f"-{number}" * (counts[stem.casefold()] > 1) for number, stem in enumerate(stems, 1)]
    return [output.with_name(f"{output.stem}-{stem}{output.suffix}") for stem in stems]


def _milliseconds(seconds: float) -> int:
    return max(round(1000 * seconds), 0)


def _tier(event: Any) -> str:
    tiers = {
        "action_unit": event.name,
        "combination": event.name,
        "score": event.name,
        "hidden": f"hidden {event.name}",
    }
    return str("eyes" if event.name == EYES_SHUT else tiers.get(event.kind, event.kind))


def _value(event: Any) -> str:
    value = event.kind if event.kind == "hidden" or event.name == EYES_SHUT else event.name
    return f"{value} {event.side}" if pd.notna(event.side) and event.side != "both" else str(value)
