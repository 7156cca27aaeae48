"""Video with action units coded frame by frame: BP4D, DISFA, MMI and GEMEP-FERA. Frames are renumbered from 0."""

import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.layouts.tree import APEX_FRAMES, IMAGE, Tree, check_codes, middle_frames, read_numbers
from mien.datasets.names import unit_name
from mien.errors import DataError, InputError
from mien.media.video import Video

BP4D_CODES = r"([FM]\d{3})_(T\d+)\.csv"
DISFA_CODES = r"(SN\d{3})_au(\d+)\.txt"
MMI_CODES = r"((S\d+)-\d+)(-oao_aucs)?\.xml"
GEMEP_CODES = r"([a-z]+)_(\d{3})-au\.dat"

_BP4D_UNITS = [1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24]
_BP4D_OCCLUDED = "AU99"
_UNKNOWN = 9
_GRADES = (0, 1, 2, 3, 4, 5)
_MMI_CLASSES = dict(zip("123456", ("anger", "disgust", "fear", "happiness", "sadness", "surprise"), strict=True))
_MMI_PHASES = {"0": 0.0, "1": np.nan, "2": 1.0, "3": np.nan}  # neutral, onset, apex, offset
_GEMEP_UNITS = np.array([1, 2, 4, 6, 7, 10, 12, 15, 17, 18, 25, 26])
_GEMEP_LAST_CLIP_OF_ACTORS = (18, 32, 41, 56, 63, 79, 87)


def read_bp4d(tree: Tree) -> pd.DataFrame:
    """Read the usual twelve units, with the intensities that there are, for each coded frame that is not occluded."""
    images = {(f"{m[1]}_{m[2]}".upper(), int(m[3])): m.string for m in tree.find(rf"([FM]\d{{3}})/(T\d+)/(\d+){IMAGE}")}
    graded = defaultdict(list)
    for match in tree.find(r"([FM]\d{3}_T\d+)_AU(\d+)\.csv"):
        graded[match[1].upper()].append((unit_name(int(match[2])), match.string))
    tables = []
    for match in tree.find(BP4D_CODES):
        clip, codes = f"{match[1]}_{match[2]}".upper(), _bp4d_codes(match.string)
        table, frames = codes.filter(map(unit_name, _BP4D_UNITS)).copy(), codes.index
        check_codes(table.to_numpy(), (0, 1, _UNKNOWN), match.string, first_row=2)
        for unit, file in graded[clip]:
            table[f"{unit}_intensity"] = _grades(file, (*_GRADES, _UNKNOWN))
        paths = [images.get((clip, frame), f"{tree.root}/{match[1]}/{match[2]}/{frame}.jpg") for frame in frames]
        table = table.mask(table == _UNKNOWN).assign(path=paths, subject=match[1], clip=clip, frame=frames)
        is_occluded = codes.reindex(columns=[_BP4D_OCCLUDED]).eq(1).to_numpy()[:, 0]
        tables.append(table.assign(origin=_origins(match.string, len(table), first_row=2))[~is_occluded])
    return pd.concat(tables)


def _bp4d_codes(file: str) -> pd.DataFrame:
    """Return a row for each frame. Only the header says which column is which unit: BP4D has 99, and BP4D+ 34."""
    numbers = read_numbers(file, 2, ",")
    units = numbers[:1, 1:].astype(int).ravel().tolist()
    if len(set(units)) < len(units) or set(units).isdisjoint(_BP4D_UNITS):
        raise DataError(f"{file}: its first row must be the header of AU numbers that the database gives it")
    return pd.DataFrame(numbers[1:, 1:], numbers[1:, 0].astype(int), list(map(unit_name, units)))


def read_disfa(tree: Tree) -> pd.DataFrame:
    """Read the left camera, or else the right, or else extracted frames. Intensity 1 is present, as in the paper."""
    sides = sorted(tree.find(r"(Left|Right)Video(SN\d{3})[^/]*\.(?:avi|mp4)"), key=lambda m: m[1].lower() == "left")
    videos = {match[2].upper(): match.string for match in sides}
    images = {(m[1].upper(), int(m[2])): m.string for m in tree.find(rf"(SN\d{{3}})/(\d+){IMAGE}")}
    extracted = {subject for subject, _ in images} - set(videos)
    files: dict[str, dict[str, str]] = defaultdict(dict)
    for match in tree.find(DISFA_CODES):
        files[match[1].upper()][unit_name(int(match[2]))] = match.string
    tables = []
    for subject, units in files.items():
        grades = pd.DataFrame({unit: _grades(file, _GRADES) for unit, file in sorted(units.items())})
        table = grades.clip(upper=1).join(grades.add_suffix("_intensity")).assign(frame=grades.index - 1)
        if subject in extracted:
            numbers = table.frame + _first_image_number(images, subject, len(table))
            table["path"] = [images.get((subject, n), f"{tree.root}/{subject}/{n}.png") for n in numbers]
        else:
            table["path"] = videos.get(subject, f"{tree.root}/Videos_LeftCamera/LeftVideo{subject}_comp.avi")
        tables.append(table.assign(subject=subject, clip=subject, origin=_origins(min(units.values()), len(table))))
    return pd.concat(tables)


def _first_image_number(images: dict[tuple[str, int], str], subject: str, n_frames: int) -> int:
    """Return the number of the first extracted frame: 0 from most scripts, and 1 from FFmpeg. Any may be missing."""
    if (subject, 0) in images:
        return 0
    if (subject, 1) in images and (subject, n_frames) in images:
        return 1
    if (lowest := min(images, key=lambda image: image[1]))[1] > 1:
        raise DataError(
            f"{images[lowest]}: has the lowest number, so nothing says whether frames count from 0 or from 1; "
            "extract the first frame too, or give the videos"
        )
    return lowest[1]


def read_gemep_fera(tree: Tree) -> pd.DataFrame:
    """Read the action-unit task. While the actor speaks, the lower face is unknown."""
    videos = {match[1].lower(): match.string for match in tree.find(r"([a-z]+_\d{3})\.avi")}
    tables = []
    for match in tree.find(GEMEP_CODES):
        clip, numbers = f"{match[1]}_{match[2]}".lower(), read_numbers(match.string, _GEMEP_UNITS.max() + 1)
        present = np.where((numbers[:, -1:] != 0) & (_GEMEP_UNITS >= 10), np.nan, numbers[:, _GEMEP_UNITS - 1] > 0)
        actor = bisect_left(_GEMEP_LAST_CLIP_OF_ACTORS, int(match[2])) + 1
        table = pd.DataFrame(present, columns=[unit_name(unit) for unit in _GEMEP_UNITS]).assign(
            path=videos.get(clip, match.string[: -len("-au.dat")] + ".avi"),
            frame=np.arange(len(numbers)),
            subject=f"actor {actor}" if clip.startswith("train") else None,
            clip=clip,
            origin=_origins(match.string, len(numbers)),
        )
        tables.append(table)
    return pd.concat(tables)


def read_mmi(tree: Tree) -> pd.DataFrame:
    """Read each session. A unit is present at its apex, unknown in its onset and offset, and otherwise absent."""
    media = {m.string[: m.end(1)]: m.string for m in tree.find(rf"(S\d+-\d+)(?:\.avi|{IMAGE})")}
    documents: dict[tuple[str, str], dict[bool, str]] = defaultdict(dict)
    for match in tree.find(MMI_CODES):
        documents[match.string[: match.end(1)], match[2]][bool(match[3])] = match.string
    tables = []
    for (stem, subject), files in documents.items():
        if stem in media:  # the other sessions are sound
            table = _mmi_session(media[stem], clip_file=files.get(False), phases_file=files.get(True))
            tables.append(table.assign(subject=subject, clip=Path(stem).name, origin=min(files.values())))
    if not tables:
        raise DataError(f"{tree.root}: has MMI's label files, and none of its videos beside them")
    table = pd.concat(tables, ignore_index=True)
    # The coders listed every unit that they saw, so one that a coded session does not list is absent from it.
    listed = table.pop("listed")
    for unit in table.filter(regex=r"^AU\d\d$"):
        table.loc[listed.notna() & ~listed.str.contains(unit, na=False), unit] = 0.0
    return table.assign(may_be_sideways=True)


def _mmi_session(path: str, clip_file: str | None, phases_file: str | None) -> pd.DataFrame:
    """Return one session's rows. Its emotion labels the frames with the most units at their apex, or the middle."""
    tags = {} if clip_file is None else {tag.get("Name"): tag.get("Value") for tag in _xml(clip_file).iter("Metatag")}
    emotion = _MMI_CLASSES.get((tags.get("Emotion") or "").strip())
    if not path.lower().endswith(".avi"):
        return pd.DataFrame({"path": path, "expression": [emotion] if emotion else [], "listed": None})
    table = pd.DataFrame(index=range(_frame_count(path) if emotion or phases_file else 0))
    apex: Array = np.array(middle_frames(len(table)), int)
    if phases_file is not None:
        table = table.assign(**_mmi_units(phases_file, len(table)))
        at_apex = table.sum(axis=1)
        if at_apex.any():
            fullest = np.flatnonzero(at_apex == at_apex.max())
            apex = fullest[max(len(fullest) - APEX_FRAMES + 1, 0) // 2 :][:APEX_FRAMES]
    starts_at_rest = (table.iloc[:1] == 0).all(axis=None)
    expressions = {0: "neutral" if starts_at_rest else None, **dict.fromkeys(apex.tolist(), emotion)} if emotion else {}
    listed = " ".join(table.columns) or None
    table = table.assign(expression=pd.Series(expressions, dtype=object), listed=listed, path=path, frame=table.index)
    return table if listed else table.dropna(subset="expression")


def _mmi_units(file: str, n_frames: int) -> dict[str, Array]:
    """Return each unit's presence in each frame, from the markers at which its phases start."""
    units: dict[str, Array] = {}
    for element in _xml(file).iter("ActionUnit"):
        if not (number := re.fullmatch(r"\D*(\d{1,2})\D*", element.get("Number", ""))):
            continue
        try:
            markers = [(int(m.attrib["Frame"]), _MMI_PHASES[m.attrib["Type"]]) for m in element.iter("Marker")]
        except (KeyError, ValueError):
            raise DataError(f"{file}: a marker of AU {number[0]} needs a Frame number and a Type from 0 to 3") from None
        present = np.zeros(n_frames) if markers else np.full(n_frames, np.nan)
        for frame, value in sorted(markers, key=lambda marker: marker[0]):
            present[max(frame - 1, 0) :] = value
        # A unit may be listed for each side: either side's apex counts.
        other = units.get(name := unit_name(int(number[1])), np.zeros(n_frames))
        units[name] = np.where((present == 1) | (other == 1), 1.0, present + other)
    return units


def _xml(file: str) -> ElementTree.Element:
    try:
        return ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise DataError(f"{file}: not readable XML ({error})") from None


def _frame_count(path: str) -> int:
    try:
        with Video(Path(path)) as video:
            return round(video.duration * video.rate)
    except InputError:
        return 1  # its row is listed as unreadable, with the cause, when faces are aligned


def _grades(file: str, allowed: tuple[int, ...]) -> pd.Series:
    """Read a file of `frame,intensity` lines as intensities that are indexed by frame."""
    numbers = read_numbers(file, 2, ",")
    check_codes(numbers[:, 1], allowed, file)
    return pd.Series(numbers[:, 1], numbers[:, 0].astype(int)).groupby(level=0).last()


def _origins(file: str, count: int, first_row: int = 1) -> list[str]:
    return [f"{file}, row {row}" for row in range(first_row, first_row + count)]
