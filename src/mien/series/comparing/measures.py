"""Which measures `mien compare` tests. Every further test weakens the others, so by default each thing gets one."""

from __future__ import annotations

from collections.abc import Sequence

from mien.results.schema import AFFECT, EYES_SHUT, Schema
from mien.series.figure_choice import FigureChoice
from mien.series.figures import Figure
from mien.series.rules import Rules
from mien.series.score_terms import spelling_key

# The default is what the face expresses. These say what a person is doing, and are tested only if they are named.
_ONLY_BY_NAME = (EYES_SHUT, "speech", "gaze")


def default_course_measures(schema: Schema, rules: Rules) -> list[str]:
    """Return the user's scores and combinations, each action unit's intensity, valence and arousal."""
    own = [*rules.scores, *rules.combinations]
    units = [one.roles.get("_intensity", one.name) for one in schema.of_kind("action") if one.name != EYES_SHUT]
    return list(dict.fromkeys([*own, *units, *(one.name for one in AFFECT if one.name in schema.by_name)]))


def chosen_figures(available: Sequence[Figure], rules: Rules, asked: Sequence[str]) -> list[Figure]:
    """Return the figures of a summary that were `asked` for, or else the default ones.

    A name is a summary's column in any spelling, or a measure such as AU12, which means its usual figure.
    """
    usual = _usual_figures(available)
    if not asked:
        shown = [one.measure for one in available if one.statistic == "share" and one.measure not in _ONLY_BY_NAME]
        names = [*rules.scores, *rules.combinations, *shown, *(one.name for one in AFFECT)]
        return [usual[name] for name in dict.fromkeys(names) if name in usual]
    exact = usual | {one.column: one for one in available}
    known = {spelling_key(name): one for name, one in exact.items()} | exact
    # The summary's own choice refuses an unknown name, and picks every figure of one such as `eye_opening`.
    chosen = []
    for name in asked:
        figure = known.get(name) or known.get(spelling_key(name))
        chosen += [figure] if figure else FigureChoice([name])(available)
    return list(dict.fromkeys(chosen))


def rests_behind(figures: Sequence[Figure], available: Sequence[Figure]) -> list[Figure]:
    """Return the resting level of each action unit that these figures are about, unless it is among them."""
    units = {one.measure.partition("_")[0] for one in figures}
    return [one for one in available if one.statistic == "rest" and one.measure in units and one not in figures]


def _usual_figures(available: Sequence[Figure]) -> dict[str, Figure]:
    """Return one figure for each measure: a mean if it is graded, else a share of the time, else a rate."""
    usual: dict[str, Figure] = {}
    for statistic in ("per_minute", "mean", "share"):
        usual |= {one.measure: one for one in available if one.statistic == statistic}
    # Whatever has a spread is graded: an intensity, a level or a score.
    for one in available:
        if one.statistic == "sd":
            usual[one.measure] = Figure(one.measure, "mean")
    return usual | {name: usual[f"{name}_intensity"] for name in usual if f"{name}_intensity" in usual}
