"""Events in time: expressions, action units, blinks, speech, looks, nods and hidden stretches. None spans a gap."""

from __future__ import annotations

import pandas as pd

from mien.rest.choice import TypedBaseline
from mien.series.behaviour import Behaviour
from mien.series.event import Event
from mien.series.frame_rates import too_slow_warning
from mien.series.recordings import Person
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable

_USUAL_RULES = Rules()


def find_events(
    table: Tables,
    *,
    study: StudyTable = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    baseline: TypedBaseline = None,
) -> pd.DataFrame:
    """Find the smiles, blinks, nods and other events, and return a DataFrame with a row for each, by onset.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        study: A study table, which says who is in each recording, as a path or a DataFrame.
        combine: Action units that count together, as in "duchenne=AU06+AU12", or a list of such.
        score: "pain", "expressiveness", or a name and its formula, as in "brow=AU01+AU02", or a list of such.
        gaze_target: "usual", or a yaw and a pitch in degrees. Without it, gaze events are looks at the camera.
        threshold: The probability from which an action unit is present, or a dict of thresholds by unit or score.
        baseline: A rest to use in place of the automatic one: "none", "auto", a start and an end in seconds, or the
            path of a recording at rest.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score)
    return events_in(Study(table, baseline, landmarks=rules.needs_landmarks, study=study), rules)


def events_in(study: Study, rules: Rules) -> pd.DataFrame:
    """Return the table of `find_events` for a study that is already open."""
    rows = []
    for recording in study.recordings():
        rules.check(recording.schema, recording.source)
        if warning := too_slow_warning(recording):
            study.warn(warning)
        for person in recording.people:
            found = Behaviour(person, rules, recording.source).events
            rows += [(recording.source, person.face, *event) for event in found]
    events = pd.DataFrame(rows, columns=["source", "face", *Event._fields])
    kinds = {"face": int, "complete": bool, **dict.fromkeys(("source", "kind", "name", "side"), "string")}
    return study.with_labels(events.astype({name: kinds.get(name, float) for name in events}).round(4))


def events_of(person: Person, rules: Rules = _USUAL_RULES) -> list[Event]:
    """Return one person's events, by onset."""
    return Behaviour(person, rules).events
