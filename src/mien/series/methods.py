"""The record of a table that is made from results: its settings, and a sentence for a paper's methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mien
from mien.results.schema import PRESENT_FROM, action_unit
from mien.series import events, smoothing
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


def record_of_events(study: Study) -> dict[str, Any]:
    seconds = action_unit("").smoothing_seconds
    settings = {
        "unit_smoothing_seconds": seconds,
        "expression_switch_cost": smoothing.SWITCH_COST,
        "hold_above": events.HOLD_ABOVE,
        "min_event_seconds": events.MIN_EVENT_SECONDS,
        "max_blink_seconds": events.MAX_BLINK_SECONDS,
    }
    methods = (
        f"Events were at least {events.MIN_EVENT_SECONDS:g} s with an action unit's probability at {PRESENT_FROM:g} "
        f"or more after confidence-weighted Gaussian smoothing (SD {seconds:g} s), blinks were eye "
        f"closures of at most {events.MAX_BLINK_SECONDS:g} s, and means and rates were taken over visible time only"
    )
    return record_of(study, methods, settings)
