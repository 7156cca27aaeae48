"""The record of a table that is made from results: its settings, and a sentence for a paper's methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mien
from mien.results.schema import action_unit
from mien.series import events, eyes, signals, smoothing
from mien.series.event import Rules
from mien.series.study import Study


def record_of(study: Study, methods: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    made = {str(record.get("methods")): record for record in study.records.values() if record}
    if study.baseline:
        methods += ", relative to each person's median from {:g} to {:g} s".format(*study.baseline)
    return {
        "mien": mien.__version__,
        "settings": {"baseline": study.baseline, **settings},
        "methods": " ".join([*made, f"{methods}."]),
        "analyses": [{key: one.get(key) for key in ("mien", "model", "models", "settings")} for one in made.values()],
        "inputs": [{"table": str(path), "problem": study.problems.get(path)} for path in study.records],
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
    }
    clauses = [
        f"Events were at least {events.MIN_EVENT_SECONDS:g} s with an action unit's probability at "
        f"{rules.threshold:g} or more after confidence-weighted Gaussian smoothing (SD {seconds:g} s)",
        *(f"{name} was {units}" for name, units in combinations.items()),
        f"blinks were eye closures of at most {eyes.MAX_BLINK_SECONDS:g} s",
        "speech was told from the movement of the lips" + " and left out" * without_speech,
        "and means and rates were taken over visible time only",
    ]
    return record_of(study, ", ".join(clauses), settings)
