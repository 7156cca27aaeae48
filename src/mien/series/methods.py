"""The record of a table that is made from results: its settings, and a sentence for a paper's methods."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mien
from mien.files import digest_of
from mien.record import Record
from mien.rest.choice import AUTO, NONE, as_setting, methods_clause
from mien.results.schema import action_unit
from mien.series import eyes, signals, smoothing
from mien.series.behaviour import MIN_EVENT_SECONDS
from mien.series.epochs import TimeCourses
from mien.series.rules import Rules
from mien.series.studies.study import Study


def study_record(study: Study, methods: str, settings: Mapping[str, Any]) -> Record:
    """Return the record of any output of a study, given its own `methods` sentence and `settings`.

    Call it once the recordings have been read. It adds how the tables were made, and what the study table did.
    """
    made = {str(record.get("methods")): record for record in study.records.values() if record}
    if study.replaces_baseline:
        methods += f"; for these, {methods_clause(study.baseline)}"
    baseline = (as_setting(study.baseline) or NONE) if study.replaces_baseline else None
    return {
        "mien": mien.__version__,
        "settings": {"baseline": baseline, **settings},
        "methods": " ".join([*made, *study_table_sentences(study), f"{methods}."]),
        "analyses": [{key: one.get(key) for key in ("mien", "model", "models", "settings")} for one in made.values()],
        "inputs": [{"table": str(path), "problem": study.problems.get(path)} for path in study.records],
        "input_problems": study.input_problems(),
        **_study_table_record(study),
    }


def study_table_sentences(study: Study) -> list[str]:
    """Return what a paper's methods must say of the rests that a study table gave, if it changed any."""
    kinds = (
        {AUTO if rest.choice == AUTO else type(rest.choice) for rest in study.rests.used.values()}
        if study.rests
        else ()
    )
    sentences = {
        AUTO: "Each participant's face at rest was estimated from the calmest frames of all their recordings together.",
        tuple: "Where the study named a stretch of a recording as a person's rest, scores were relative to its median.",
        type(Path()): "Where the study named a separate recording at rest, scores were relative to its median.",
        type(None): "Where the study asked for no baseline, scores were each frame's own.",
    }
    return [sentence for kind, sentence in sentences.items() if kind in kinds]


def _study_table_record(study: Study) -> Record:
    """Return which study table was used, what it left out, and which ids and which rest each person was given."""
    if study.roster is None or study.rests is None:
        return {}
    people: list[dict[str, Any]] = [
        {"source": source, "face": face, "ids": study.roster.ids[source, face], "participant": row.participant}
        for (source, face), row in study.roster.row_of_face.items()
    ]
    for person, key in zip(people, study.roster.row_of_face, strict=True):
        if rest := study.rests.used.get(key):
            person["rest"] = {"baseline": as_setting(rest.choice) or NONE, "from": list(rest.sources)}
    path = study.study_path
    table = {"table": path and str(path), "sha256": path and digest_of(path)}
    return {"study": table | {"excluded": study.roster.excluded, "unlisted": study.roster.unlisted, "people": people}}


def record_of_events(study: Study, rules: Rules) -> Record:
    """Return the record of a table of events, or of a summary."""
    seconds = action_unit("").smoothing_seconds
    settings = {
        **rules.settings(),
        "unit_smoothing_seconds": seconds,
        "expression_switch_cost": smoothing.SWITCH_COST,
        "hold_above": signals.HOLD_SHARE * rules.threshold,
        "min_event_seconds": MIN_EVENT_SECONDS,
        "max_blink_seconds": eyes.MAX_BLINK_SECONDS,
        "min_closure_seconds": eyes.MIN_CLOSURE_SECONDS,
    }
    clauses = [
        f"Events were at least {MIN_EVENT_SECONDS:g} s with an action unit's probability at "
        f"{rules.threshold:g} or more after confidence-weighted Gaussian smoothing (SD {seconds:g} s)",
        *rules.methods_clauses(),
        f"blinks were dips of the lids of at most {eyes.MAX_BLINK_SECONDS:g} s "
        f"that were shut for at most {eyes.MIN_CLOSURE_SECONDS:g} s",
        "speech was told from the movement of the lips, timed by the loudness of any sound track that followed them"
        + ", and left out of what is read from the mouth" * rules.without_speech,
        "and means and rates were taken over visible time only",
    ]
    return study_record(study, ", ".join(clauses), settings)


def record_of_epochs(study: Study, courses: TimeCourses, by: str | None, rules: Rules) -> Record:
    """Return the record of time courses, or of their means `by` these columns."""
    window = courses.times[[0, -1]].round(4).tolist()
    methods = "Scores were interpolated to {} even times from {:g} to {:g} s after each trial's start".format(
        len(courses.times), *window
    )
    if courses.baseline:
        methods += ", less that trial's mean from {:g} to {:g} s".format(*courses.baseline)
    if by:
        methods += f", and averaged by {by} within and then across people, with 95% t intervals"
    settings = {"window": window, "baseline": courses.baseline, "by": by, "person": courses.person_columns}
    clauses = [methods, *rules.methods_clauses(), "hidden frames were left out"]
    if rules.without_speech:
        clauses.append("so was what is read from the mouth while a person spoke")
    return study_record(study, "; ".join(clauses), settings | rules.settings())
