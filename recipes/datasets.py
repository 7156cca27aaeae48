"""Check a copy of the public data against the manifest, recipes/datasets.toml.

    python -m recipes.datasets DATA [LARGE]

DATA holds the small data sets and LARGE the large ones. Without LARGE, only the small ones are checked.
"""

import argparse
import sys
import tomllib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from mien.datasets import read_labels
from mien.datasets.layouts.fer import fer_pictures
from mien.errors import MienError
from recipes.provenance import digest

CHECKSUMS = Path(__file__).with_name("checksums")
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Folders:
    """Where a copy of the data is."""

    data: Path
    large: Path | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """One entry of the manifest, whose first lines explain the fields."""

    name: str
    title: str
    publisher: str
    terms: str
    public_copy: str
    trained_on: str
    root: str
    folder: str
    files: list[str]
    commit: str = ""
    prepared: str = ""
    highest_number: int | None = None  # files with a higher number for a name are not trained on

    def location(self, folders: Folders) -> Path:
        """Return this data set's folder in a copy of the data."""
        return getattr(folders, self.root) / self.folder

    def training_files(self, folders: Folders, suffix: str = "") -> list[Path]:
        """Return the files of a copy that may be trained on and end in `suffix`, with 2.jpg before 10.jpg."""
        found = []
        for pattern in self.files:
            for file in self.location(folders).glob(pattern):
                is_held_out = self.highest_number and file.stem.isdecimal() and int(file.stem) > self.highest_number
                if file.name.endswith(suffix) and not file.name.startswith(".") and not is_held_out:
                    found.append(file)
        return sorted(found, key=lambda file: (int(file.stem) if file.stem.isdecimal() else 0, file.as_posix()))

    def checksums(self, folders: Folders) -> dict[str, str]:
        """Return the CRC-32 of each of a copy's files, by its path in the data set's folder. FER+ has one per face."""
        folder = self.location(folders)
        if self.name == "ferplus":
            return _fer_checksums(folder)
        return {file.relative_to(folder).as_posix(): _file_checksum(file) for file in self.training_files(folders)}

    def problems(self, folders: Folders) -> list[str]:
        """Return a message for each way in which a copy differs from the one that made the bundled models."""
        if not (folder := self.location(folders)).is_dir():
            return [f"there is no folder {folder}; it should hold {' and '.join(self.files)}"]
        try:
            found = self.checksums(folders)
        except (MienError, OSError) as error:
            return [f"cannot be read: {error}"]
        expected = dict(pd.read_csv(CHECKSUMS / f"{self.name}.csv", dtype=str).to_numpy())
        differences = {
            "missing": [name for name in expected if name not in found],
            "different": [name for name in expected if name in found and found[name] != expected[name]],
            # The split names every FER+ face that is used, so further rows do no harm.
            "not expected": [name for name in found if name not in expected and self.name != "ferplus"],
        }
        return [f"{len(names):,} {how} in {folder}: {_first_few(names)}" for how, names in differences.items() if names]


@cache
def manifest() -> dict[str, Dataset]:
    """Return every data set of the manifest, by name."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Dataset(name, **entry) for name, entry in entries.items()}


def data_digests(names: Iterable[str], folders: Folders) -> dict[str, str]:
    """Return a digest of each named data set, as it is in this copy."""
    return {name: digest(manifest()[name].checksums(folders)) for name in names}


def check(names: Iterable[str], folders: Folders) -> bool:
    """Print what is missing or different in the named data sets, and return whether all are as expected."""
    all_match = True
    for dataset in (manifest()[name] for name in names):
        problems = dataset.problems(folders)
        print(f"{dataset.name}: {'does not match' if problems else 'matches'}", flush=True)
        if problems:
            all_match = False
            source = f"{dataset.public_copy}, at commit {dataset.commit}" if dataset.commit else dataset.public_copy
            for line in (*problems, f"{dataset.title} comes from {source}. {dataset.prepared}".strip()):
                print(f"  {line}")
    return all_match


def add_recipe_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that every recipe's command has."""
    parser.add_argument("--trial", action="store_true", help="train briefly on a few faces, to see that it runs")
    parser.add_argument("--accept-differences", action="store_true", help="go on if the data differs from the manifest")


def require_match(names: Iterable[str], folders: Folders, *, accept_differences: bool) -> None:
    """Check the named data sets, and end the program if one differs and that was not accepted."""
    if not check(names, folders) and not accept_differences:
        sys.exit("The data differs from the manifest. Mend it, or give --accept-differences to train on it as it is.")


def _file_checksum(file: Path) -> str:
    contents = file.read_bytes()
    if file.suffix == ".csv":  # Git may give it other line ends on Windows
        contents = contents.replace(b"\r\n", b"\n")
    return f"{zlib.crc32(contents):08x}"


def _fer_checksums(folder: Path) -> dict[str, str]:
    """FER+ comes in several forms, so it is checked by each training face's pixels and votes, not by its files."""
    table = read_labels(folder).query("split == 'train'")
    if "image" not in table:
        raise FileNotFoundError(f"{folder} has no fer2013new.csv, which holds the votes")
    table = table.dropna(subset="image").drop_duplicates("image")
    pictures, votes = fer_pictures(Path(table.path.iloc[0])), table.filter(like="votes_").to_numpy("u1")
    return {
        image: f"{zlib.crc32(pictures[int(frame)].tobytes() + own_votes.tobytes()):08x}"
        for image, frame, own_votes in zip(table.image, table.frame, votes, strict=True)
    }


def _first_few(names: list[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    return f"{shown} and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else shown


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("large", metavar="LARGE", type=Path, nargs="?")
    parser.add_argument("--record", metavar="NAME", choices=manifest(), help="save this copy's checksums as expected")
    given = parser.parse_args(arguments)
    folders = Folders(given.data, given.large)
    names = [name for name, dataset in manifest().items() if getattr(folders, dataset.root)]
    if not given.record:
        sys.exit(0 if check(names, folders) else 1)
    if given.record not in names:
        parser.error(f"{given.record} lies in LARGE; give that folder too")
    checksums = pd.DataFrame(manifest()[given.record].checksums(folders).items(), columns=["name", "crc32"])
    if checksums.empty:
        parser.error(f"{manifest()[given.record].location(folders)} holds none of the files of {given.record}")
    checksums.to_csv(CHECKSUMS / f"{given.record}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
