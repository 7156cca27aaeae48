"""One rest for each participant, over all their recordings, so that every video of them is judged by one standard."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.errors import DataError
from mien.record import Record
from mien.rest.baseline import median_of, resting_intensities
from mien.rest.calm import CalmFrames, PooledCalmFrames, sampled_frames
from mien.rest.choice import AUTO, BaselineChoice
from mien.results.schema import BOX, Schema
from mien.series.baseline import GIVEN, kind_of_baseline, refuse_second_baseline, rest_in_file, rest_is_not_on_record
from mien.series.recordings import Person, Recording
from mien.series.studies.rebasing import Shifts, rebased, shifted_rows, shifter_of
from mien.series.studies.roster import Roster
from mien.series.studies.study_table import StudyRow
from mien.tables.reading import ROWS_IN_A_PIECE
from mien.tables.rests import TableRests


@dataclass(frozen=True, eq=False)
class Sighting:
    """One person in one recording, with their scores as the table holds them."""

    recording: Recording
    person: Person
    row: StudyRow
    stored: TableRests
    record: Record  # the table's; empty if it has none

    @property
    def is_video(self) -> bool:
        return len(self.recording.frames) > 0

    @cached_property
    def stored_shifts(self) -> dict[int, Shifts]:
        """The automatic shifts that were taken off each of the person's ids, as far as they are on record."""
        rests = self.stored.by_source[self.recording.source] if self.stored.baseline == AUTO else []
        return {rest["face"]: rest["shift"] for rest in rests if rest["face"] in self.person.ids}

    @property
    def model(self) -> tuple[Schema, str]:
        """Scores of different models are on different scales, and so cannot share a rest."""
        return shifter_of(self.person.schema).schema, str(self.record.get("models"))


class _AutomaticRest(NamedTuple):
    shifts: Shifts
    intensities: Mapping[str, float]
    sources: tuple[str, ...]  # the recordings that it was taken from


class UsedRest(NamedTuple):
    """What a person's scores in one recording were made relative to, where that is not what their table holds."""

    choice: BaselineChoice
    sources: tuple[str, ...]  # the recordings that it was taken from; empty for a file of its own


class SharedRests:
    """Gives each person in a study table their rest. `sightings_in` reads the people of a recording, by its name.

    A row's `rest` holds for that row. A blank one follows the participant's other rows, or else `baseline` if that
    `replaces_baseline`. With neither, the tables' own automatic rests are pooled, and other tables stay as they are.
    """

    def __init__(
        self,
        roster: Roster,
        sightings_in: Callable[[str], list[Sighting]],
        baseline: BaselineChoice,
        replaces_baseline: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._sightings_in, self._warn = sightings_in, warn
        self._baseline, self._replaces_baseline = baseline, replaces_baseline
        self._rows: dict[str | None, list[tuple[str, StudyRow]]] = defaultdict(list)  # by participant
        for source in roster.rows_of:
            for row in roster.kept_rows(source):
                self._rows[row.participant].append((source, row))
        self._rows.pop(None, None)
        self._automatic: dict[tuple[str, tuple[Schema, str]], _AutomaticRest] = {}
        self._given: dict[tuple[str, tuple[Schema, str]], dict[str, float]] = {}
        self._in_files: dict[tuple[Path, str], dict[str, float]] = {}
        self._examples: dict[str, StudyRow] = {}  # of each kind of baseline that has been used
        self.used: dict[tuple[str, int], UsedRest] = {}  # by source and face
        # The rows with a rest that each participant's blank rows follow.
        self._leading_rows = {participant: _rows_to_follow(rows) for participant, rows in self._rows.items()}

    def person_for(self, sighting: Sighting) -> Person:
        """Return the person with their scores against the rest that the study table gives them."""
        is_asked, choice = self._choice_for(sighting.row)
        if is_asked:
            refuse_second_baseline(sighting.stored, sighting.recording.source)
            unknown = set(sighting.person.ids) - set(sighting.stored_shifts)
            if unknown and sighting.is_video and sighting.stored.baseline == AUTO:
                raise rest_is_not_on_record(sighting.recording.source, min(unknown))
        if sighting.is_video:
            self._warn_of_mixed_kinds(sighting.row, kind_of_baseline(choice if is_asked else sighting.stored.baseline))
        if choice == AUTO:
            return self._against_automatic_rest(sighting) if self._is_pooled(sighting) else sighting.person
        if choice is None:
            self.used[sighting.recording.source, sighting.person.face] = UsedRest(None, ())
            return replace(rebased(sighting.person, sighting.stored_shifts, {}), resting={})
        return self._against_given_rest(sighting, choice)

    def _choice_for(self, row: StudyRow) -> tuple[bool, BaselineChoice]:
        """Return whether the user asked for a rest for this row, and which it is. If they did not, it is automatic."""
        if row.has_rest:
            return True, row.rest
        if leading := self._leading_rows.get(row.participant):
            return True, leading[0][1].rest
        return (True, self._baseline) if self._replaces_baseline else (False, AUTO)

    def _is_pooled(self, sighting: Sighting) -> bool:
        is_asked, choice = self._choice_for(sighting.row)
        is_on_record = len(sighting.stored_shifts) == len(sighting.person.ids)
        return choice == AUTO and sighting.is_video and (is_on_record or (is_asked and not sighting.stored.baseline))

    def _others_of(self, sighting: Sighting, rows: list[tuple[str, StudyRow]]) -> Iterator[Sighting]:
        """Yield the participant in each recording of these rows, reading one at a time."""
        for source in dict.fromkeys(source for source, _ in rows):
            people = [sighting] if source == sighting.recording.source else self._sightings_in(source)
            yield from (one for one in people if one.row.participant == sighting.row.participant)

    def _against_automatic_rest(self, sighting: Sighting) -> Person:
        participant, source = sighting.row.participant, sighting.recording.source
        rows = self._rows.get(participant, [(source, sighting.row)])
        if len(rows) == len(sighting.person.ids) == len(sighting.stored_shifts) == 1:
            return sighting.person  # their table has this very rest
        if participant is None:
            rest = self._pool(sighting, rows)
        else:
            if (key := (participant, sighting.model)) not in self._automatic:
                self._automatic[key] = self._pool(sighting, rows)
            rest = self._automatic[key]
        if len(rest.sources) == len(sighting.person.ids) == len(sighting.stored_shifts) == 1:
            return sighting.person
        self.used[source, sighting.person.face] = UsedRest(AUTO, rest.sources)
        return replace(rebased(sighting.person, sighting.stored_shifts, rest.shifts), resting=rest.intensities)

    def _pool(self, sighting: Sighting, rows: list[tuple[str, StudyRow]]) -> _AutomaticRest:
        """Return the rest that a person's calmest frames show, over the recordings of all these rows."""
        shifter = shifter_of(sighting.person.schema)
        pool, sources = PooledCalmFrames(len(shifter.units)), []
        for one in self._others_of(sighting, rows):
            if self._is_pooled(one) and one.model == sighting.model:
                pool.add(_calm_frames(one))
                sources.append(one.recording.source)
            elif one.is_video and self._choice_for(one.row)[1] == AUTO:
                cause = "is by another model" if self._is_pooled(one) else "has no automatic rest on record"
                self._warn(
                    f"{one.recording.source}: its table {cause}, so it does not share the rest of "
                    f"{one.row.participant} in {sighting.recording.source}; analyse them alike"
                )
        levels = pool.rest()
        shifts = dict(zip(shifter.names, shifter.shifts(levels).tolist(), strict=True))
        return _AutomaticRest(shifts, resting_intensities(shifter, levels, is_automatic=True), tuple(sorted(sources)))

    def _against_given_rest(self, sighting: Sighting, choice: tuple[float, float] | Path) -> Person:
        person, row, source = sighting.person, sighting.row, sighting.recording.source
        leading, key = self._leading_rows.get(row.participant, []), (str(row.participant), sighting.model)
        if leading and key not in self._given:  # at their first row, while no table of theirs has been let go
            self._given[key] = self._followed_rest(sighting, leading)
        if is_following := bool(leading) and not row.has_rest:
            rest = self._given[key]
        elif isinstance(choice, tuple) and not sighting.is_video:
            return person
        else:
            rest = self._given_rest(sighting, choice)
        sources = tuple(name for name, _ in leading) if is_following else (source,)
        self.used[source, person.face] = UsedRest(choice, sources if isinstance(choice, tuple) else ())
        self._warn_of_lost_scores(sighting, rest, choice)
        shifter = shifter_of(person.schema)
        levels = shifter.levels(np.array([[rest.get(name, np.nan) for name in shifter.schema.columns]]))[0]
        resting = resting_intensities(shifter, levels, is_automatic=False)
        return replace(rebased(person, sighting.stored_shifts, {}, rest), resting=resting)

    def _followed_rest(self, sighting: Sighting, leading: list[tuple[str, StudyRow]]) -> dict[str, float]:
        """Return the median of the rests that the participant's other rows give."""
        files = dict.fromkeys(row.rest for _, row in leading if isinstance(row.rest, Path))
        rests = [self._rest_in_file(path, sighting.record) for path in files]
        stretches = {source: row.rest for source, row in leading if isinstance(row.rest, tuple)}
        for one in self._others_of(sighting, [pair for pair in leading if pair[0] in stretches]):
            if one.model == sighting.model:
                rests.append(self._given_rest(one, stretches[one.recording.source]))
        names = shifter_of(sighting.person.schema).schema.columns
        medians = median_of(np.array([[rest.get(name, np.nan) for name in names] for rest in rests or [{}]]))
        return dict(zip(names, medians.tolist(), strict=True))

    def _given_rest(self, sighting: Sighting, choice: tuple[float, float] | Path) -> dict[str, float]:
        """Return the person's median of each score, in a stretch of this recording or in a file."""
        person = sighting.person
        if isinstance(choice, Path):
            is_named = sighting.row.has_rest and (sighting.row.participant or sighting.row.face is not None)
            return self._rest_in_file(choice, sighting.record) if is_named or _is_largest(sighting) else {}
        rows = person.rows[(choice[0] <= person["time"]) & (person["time"] < choice[1])]
        shifter = shifter_of(person.schema)
        medians = median_of(shifted_rows(person, shifter, rows, sighting.stored_shifts, {}))
        return dict(zip(shifter.schema.columns, medians.tolist(), strict=True))

    def _rest_in_file(self, path: Path, record: Record) -> dict[str, float]:
        if (key := (path, str(record.get("models")))) not in self._in_files:
            self._in_files[key] = rest_in_file(path, record)
        return self._in_files[key]

    def _warn_of_lost_scores(self, sighting: Sighting, rest: Mapping[str, float], choice: BaselineChoice) -> None:
        person = sighting.person
        scores = (name for output in person.schema.outputs if output.baseline for name in output.scores)
        if any(np.isnan(rest.get(name, np.nan)) and not np.isnan(person[name]).all() for name in scores):
            who = sighting.row.participant or f"face {person.face}"
            cause = f"the face in {choice} was not wholly seen"
            if isinstance(choice, tuple):
                cause = "{} was not wholly seen in their rest, from {:g} to {:g} s".format(who, *choice)
            elif not rest:
                cause = (
                    f"{choice} is the rest of the largest face, and not of {who} (give each person a row and a rest)"
                )
            self._warn(f"{sighting.recording.source}: {cause}, so scores with no baseline are empty")

    def _warn_of_mixed_kinds(self, row: StudyRow, kind: str) -> None:
        self._examples.setdefault(kind, row)
        if len(self._examples) > 1 and any(self._choice_for(one)[0] for one in self._examples.values()):
            (first_kind, first), (kind, row) = list(self._examples.items())[:2]
            first_kind, kind = (one.replace(GIVEN, "against a given rest") for one in (first_kind, kind))
            self._warn(
                f"{first.origin}: {first.source} is scored {first_kind} and {row.source} {kind}, so their scores may "
                "not compare; give everyone the same kind of rest"
            )


def _rows_to_follow(rows: list[tuple[str, StudyRow]]) -> list[tuple[str, StudyRow]]:
    """Return those of one participant's rows that have a rest, if any row is blank. They must be of one kind."""
    leading = [(source, row) for source, row in rows if row.has_rest]
    blank = [row for _, row in rows if not row.has_rest]
    if blank and len({kind_of_baseline(row.rest) for _, row in leading}) > 1:
        raise DataError(
            f"{blank[0].origin}: rest is blank, and the other rows of {blank[0].participant} have different kinds; "
            "fill it in"
        )
    return leading if blank else []


def _calm_frames(sighting: Sighting) -> CalmFrames:
    """Collect the person's levels in one recording, as they were before its own rest was taken off."""
    person, shifter = sighting.person, shifter_of(sighting.person.schema)
    calm, times = CalmFrames(len(shifter.units)), person["time"][person.found]
    sampled = sampled_frames(times)
    for first in range(0, len(sampled), ROWS_IN_A_PIECE):
        frames = sampled[first : first + ROWS_IN_A_PIECE]
        values = shifted_rows(person, shifter, person.rows[person.found][frames], sighting.stored_shifts, {})
        calm.add(times[frames], shifter.levels(values))
    return calm


def _is_largest(sighting: Sighting) -> bool:
    """A file at rest is of one person. Where nothing says of whom, `--baseline` takes it to be the largest face."""
    people = sighting.recording.people
    return max(people, key=lambda one: np.median(one[BOX.members[3]][one.found])).face in sighting.person.ids
