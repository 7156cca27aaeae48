"""The record of a table that is made from results: its settings, and a sentence for a paper's methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mien
from mien.rest.choice import NONE, as_setting, methods_clause
from mien.results.schema import action_unit
from mien.series import events, eyes, signals, smoothing
from mien.series.epochs import TimeCourses
from mien.series.event import Rules
from mien.series.study import Study


def study_record(study: Study, methods: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    made = {str(record.get("methods")): record for record in study.records.values() if record}
    if study.replaces_baseline:
        methods += f"; for these, {methods_clause(study.baseline)}"
    baseline = (as_setting(study.baseline) or NONE) if study.replaces_baseline else None
    return {
        "mien": mien.__version__,
        "settings": {"baseline": baseline, **settings},
        "methods": " ".join([*made, f"{methods}."]),
        "analyses": [{key: one.get(key) for key in ("mien", "model", "models", "settings")} for one in made.values()],
        "inputs": [{"table": str(path), "problem": study.problems.get(path)} for path in study.records],
        "input_problems": study.input_problems(),
    }


def record_of_events(study: Study, rules: Rules, *, without_speech: bool = False) -> dict[str, Any]:
    seconds = action_unit("").smoothing_seconds
    combinations = {name: str(combination) for name, combination in rules.combinations.items()}
    settings = {
        "threshold": rules.threshold,
        "combinations": combinations,
        "gaze_target": rules.gaze_target,
        "without_speech": without_speech,
        "unit_smoothing_seconds": seconds,
        "expression_switch_cost": smoothing.SWITCH_COST,
        "hold_above": signals.HOLD_SHARE * rules.threshold,
        "min_event_seconds": events.MIN_EVENT_SECONDS,
        "max_blink_seconds": eyes.MAX_BLINK_SECONDS,
        "min_closure_seconds": eyes.MIN_CLOSURE_SECONDS,
    }
    clauses = [
        f"Events were at least {events.MIN_EVENT_SECONDS:g} s with an action unit's probability at "
        f"{rules.threshold:g} or more after confidence-weighted Gaussian smoothing (SD {seconds:g} s)",
        *(f"{name} was {units}" for name, units in combinations.items()),
        f"blinks were dips of the lids of at most {eyes.MAX_BLINK_SECONDS:g} s "
        f"that were shut for at most {eyes.MIN_CLOSURE_SECONDS:g} s",
        "speech was told from the movement of the lips"
        + " and left out of what is read from the mouth" * without_speech,
        "and means and rates were taken over visible time only",
    ]
    return study_record(study, ", ".join(clauses), settings)


def record_of_epochs(study: Study, courses: TimeCourses, by: str | None) -> dict[str, Any]:
    window = courses.times[[0, -1]].round(4).tolist()
    methods = "Scores were interpolated to {} even times from {:g} to {:g} s after each trial's start".format(
        len(courses.times), *window
    )
    if courses.baseline:
        methods += ", less that trial's mean from {:g} to {:g} s".format(*courses.baseline)
    if by:
        methods += f", and averaged by {by} within and then across people, with 95% t intervals"
    settings = {"window": window, "baseline": courses.baseline, "by": by, "person": courses.person_columns}
    return study_record(study, f"{methods}; hidden frames were left out", settings)


def record_of_synchrony(study: Study, max_lag: float) -> dict[str, Any]:
    methods = (
        f"Synchrony was Pearson's correlation of two people's scores at lags of up to {max_lag:g} s, over the time in "
        "which both were visible, and chance was the highest such correlation in surrogates, for which one series was "
        "extended by its reverse and shifted circularly"
    )
    return study_record(study, methods, {"max_lag": max_lag})
