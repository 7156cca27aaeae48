"""Which of a summary's figures the names after `--measures` pick."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from mien.errors import UsageError
from mien.series.figures import Figure, movement_figures
from mien.series.score_terms import spelling_key
from mien.series.windows import listed_names


class FigureChoice:
    """Picks figures by name: a column such as `AU12_share`, or a measure such as `AU12` for all its columns.

    Call it with the figures that a table can give. With no names, it picks them all.
    """

    def __init__(self, names: str | Iterable[str] | None) -> None:
        self.names = [name for name in listed_names(names or ()) if name]

    @property
    def needs_landmarks(self) -> bool:
        """Whether the tables must be read with their landmarks, if they have any."""
        return not self.names or any(_named(name, movement_figures()) for name in self.names)

    def __call__(self, available: Sequence[Figure]) -> list[Figure]:
        if not self.names:
            return list(available)
        # A table without landmarks gets those columns empty, as others in the study may have them.
        offered = list(dict.fromkeys([*available, *movement_figures()]))
        return [figure for name in self.names for figure in _named(name, offered) or _refuse(name, offered)]


def _named(name: str, figures: Sequence[Figure]) -> list[Figure]:
    """Return the figures that go by this name: spelt exactly so if any is, or else in any case and punctuation."""
    exact = [one for one in figures if name in _names_of(one)]
    return exact or [one for one in figures if spelling_key(name) in map(spelling_key, _names_of(one))]


def _names_of(figure: Figure) -> list[str]:
    """Return a figure's column, its measure, and each start of that: `gaze_yaw_mean`, `gaze_yaw` and `gaze`."""
    words = figure.measure.split("_")
    return [figure.column, *("_".join(words[:count]) for count in range(1, len(words) + 1))]


def _refuse(name: str, available: Sequence[Figure]) -> list[Figure]:
    if name.lower() in ("pain", "expressiveness"):
        raise UsageError(f"the summary has no measure {name!r}; add --score {name.lower()}")
    close = get_close_matches(name, {other for one in available for other in _names_of(one)}, n=1)
    measures = ", ".join(dict.fromkeys(one.measure for one in available if not one.measure.endswith("_intensity")))
    hint = f" (do you mean {close[0]}?)" if close else ""
    raise UsageError(f"the summary has no measure or column {name!r}{hint}; its measures are {measures}")
