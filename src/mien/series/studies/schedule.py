"""Which recordings each row of the trials is for: one, those of a participant or a session, or all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

import pandas as pd

from mien.errors import DataError
from mien.identity import name_parts
from mien.media.kinds import is_image
from mien.series.pairs.sessions import session_starts
from mien.series.studies.participants import participant_column
from mien.series.studies.roster import Roster
from mien.series.studies.source_names import match_sources
from mien.series.studies.study import Study
from mien.series.studies.study_table import name_key_of
from mien.series.studies.trials import Trial, Trials, read_trials
from mien.spreadsheets.headers import name_key
from mien.wording import counted


def trials_of(study: Study, trials: Trials, *, needs_end: bool = True) -> tuple[list[Trial], pd.DataFrame]:
    """Return a trial for each row of the user's table and each recording that it is for, and their own columns.

    Every trial that comes back names a source, and has its times on that recording's clock. A participant is spelt as
    in the study table. Trials of whatever the study table excludes are left out.
    """
    rows, own = read_trials(trials, needs_end=needs_end)
    if needs_end and (instants := [row for row in rows if row.start == row.end]):
        study.warn(f"{instants[0].origin}: has no duration, and is empty ({len(instants):,} such in all)")
    if rows[0].source:
        found = list(_in_named_recordings(study, rows))
    elif rows[0].participant or rows[0].session:
        found = _on_own_clocks(study, list(_for_named_people(study, rows)))
    else:
        _refuse_unknown_column_of_names(study, rows, own)
        videos = [
            name for name in (study.roster.rows_of if study.roster else study.places()) if not is_image(PurePath(name))
        ]
        found = _on_own_clocks(study, [row._replace(source=video) for video in videos for row in rows])
    if not found:
        raise DataError(f"{rows[0].origin}: neither this trial nor any other is of a video that the study uses")
    # The study table's columns say the same, in one spelling.
    repeated = [participant_column(own)] if "participant" in study.labels else []
    repeated += [
        name for name in own if name_key(name) == "session" and "session" in study.labels and not rows[0].source
    ]
    own = own.drop(columns=list(filter(None, repeated))).iloc[[trial.row for trial in found]].reset_index(drop=True)
    return [trial._replace(number=number) for number, trial in enumerate(found)], own


def _in_named_recordings(study: Study, rows: list[Trial]) -> Iterator[Trial]:
    """Yield the trials that name a source. One whose video is in no table stays, to get an empty row."""
    roster, has_participants = study.roster, "participant" in study.labels
    if roster is None:
        yield from rows
        return
    matches = match_sources(rows, study.places())
    excluded = {tuple(name_parts(row.source)) for row in roster.rows if row.is_excluded}
    for row in rows:
        if (source := matches.get(row.source)) is None:
            if tuple(name_parts(row.source)) not in excluded:
                yield row
        elif source in roster.rows_of:
            if has_participants and row.participant:
                yield from _for_participant_in(source, row, roster)
            else:
                yield row._replace(source=source)


def _for_participant_in(source: str, trial: Trial, roster: Roster) -> Iterator[Trial]:
    """Yield a trial that names both a source and a participant, unless they are excluded from it."""
    wanted = name_key_of(trial.participant or "")
    theirs = [row for row in roster.rows_of[source] if name_key_of(row.participant or "") == wanted]
    if not theirs:
        listed = " and ".join(str(row.participant) for row in roster.kept_rows(source))
        raise DataError(f"{trial.origin}: has {trial.participant} in {source}, but the study table has {listed} there")
    if not all(row.is_excluded for row in theirs):
        yield trial._replace(source=source, participant=theirs[0].participant)


def _for_named_people(study: Study, rows: list[Trial]) -> Iterator[Trial]:
    """Yield a trial for each recording of each row's participant, or session, or of both together."""
    columns = [column for column in ("participant", "session") if getattr(rows[0], column)]
    for column in columns:
        if column not in study.labels:
            raise DataError(
                f"{rows[0].origin}: names a {column} and no source, so it needs a study table with a column {column!r} "
                "(--study); or add a column 'source'"
            )
    assert study.roster is not None

    def key_of(row: object) -> tuple[str, ...]:
        return tuple(name_key_of(getattr(row, column) or "") for column in columns)

    recordings: dict[tuple[str, ...], dict[str, str | None]] = defaultdict(dict)  # each source, and whom it is for
    for source in study.roster.rows_of:
        for listed in study.roster.kept_rows(source):
            recordings[key_of(listed)][source] = listed.participant if "participant" in columns else None
    known = {*recordings, *map(key_of, study.roster.rows)}
    unknown = [row for row in rows if key_of(row) not in known]
    for row in {key_of(row): row for row in reversed(unknown)}.values():
        cause = f"{row.origin}: the study table has no " + " in ".join(f"{one} {getattr(row, one)}" for one in columns)
        if len(unknown) == len(rows):
            raise DataError(f"{cause}, nor any other that the trials name")
        study.warn(f"{cause}, so those trials are left out")
    for row in rows:
        videos = {name: who for name, who in recordings[key_of(row)].items() if not is_image(PurePath(name))}
        if len(videos) > 1 and columns == ["participant"]:
            study.warn(
                f"the trials of {row.participant} are taken from each of their {counted(len(videos), 'recording')}; "
                "if that is not meant, give the trials a column 'source'"
            )
        yield from (row._replace(source=source, participant=who) for source, who in videos.items())


def _on_own_clocks(study: Study, trials: list[Trial]) -> list[Trial]:
    """Return trials that were timed on their session's clock, with their times on their recording's."""
    starts = defaultdict(float, session_starts(study))
    return [
        one._replace(start=round(one.start - starts[one.source], 9), end=round(one.end - starts[one.source], 9))
        for one in trials
    ]


def _refuse_unknown_column_of_names(study: Study, rows: list[Trial], own: pd.DataFrame) -> None:
    """Refuse trials that seem to name videos or people under another heading, and so are no schedule for everybody."""
    known = {
        "source": {name_parts(source)[-1] for source in study.places()},
        **{
            name: {name_parts(one)[-1] for one in study.labels[name].dropna()}
            for name in study.labels.columns.intersection(["participant", "session"])
        },
    }
    for heading, column in own.select_dtypes(exclude="number").items():
        # Numbers are left aside, as trials and people are both numbered from 1.
        names = {name_parts(str(value))[-1] for value in column.dropna().unique() if not str(value).isdecimal()}
        for meaning, known_names in known.items():
            if 2 * len(names & known_names) > len(names):
                raise DataError(
                    f"{rows[0].origin}: the trials have no column {meaning!r}, but {heading!r} seems to be one; "
                    "rename it or, if they are one schedule for everybody, remove it"
                )
