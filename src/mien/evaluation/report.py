"""An evaluation's results: as text, as JSON, and as files with figures."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mien.evaluation.disagreements import disagreement_figure
from mien.evaluation.intervals import Estimate
from mien.evaluation.saving import ReportFiles, as_json
from mien.evaluation.scoring import ENOUGH_POSITIVES, UNIT_METRICS
from mien.files import AnyPath
from mien.rest.choice import methods_clause

METRIC_TITLES = dict(zip(UNIT_METRICS, ("ROC AUC", "PR AUC", "F1", "F1-norm", "2AFC", "kappa", "ICC"), strict=True))


@dataclass(frozen=True, eq=False)
class Report:
    """The results of an evaluation. `print` shows its tables."""

    figures: dict[str, Any]  # as in the JSON, with an `Estimate` for each metric
    faces: pd.DataFrame  # each face's labels and scores, from the first run
    disagreements: pd.DataFrame | None = None  # with coders: the model's surest errors

    def __str__(self) -> str:
        lines = [self._heading()]
        if "expression" in self.figures:
            lines += _expression_lines(self.figures["expression"])
        if "action_units" in self.figures:
            lines += _unit_lines(self.figures["action_units"])
        if len(self.figures.get("agreement", {}).get("coders", ())) > 1:
            lines += _agreement_lines(self.figures["agreement"])
        lines += ["", "In brackets: 95% intervals, by bootstrap over subjects."]
        lines.append(f"The {methods_clause(self.figures['baseline'])}.")
        if self.figures["weighted"]:
            lines.append("Each frame counts by its weight, so the figures are for the whole of the recordings.")
        if methods := self.figures.get("methods"):
            lines += [
                "",
                "For a methods section:",
                textwrap.fill(methods, 100, initial_indent="  ", subsequent_indent="  "),
            ]
        return "\n".join(lines)

    def to_json(self) -> str:
        return as_json(self.figures)

    def save(self, output: AnyPath | ReportFiles, *, force: bool = False) -> list[Path]:
        """Write the JSON, the faces and the figures: beside a `.json` file under its name, or else in a folder."""
        # Matplotlib would add more than 3% to an evaluation that saves nothing.
        from mien.evaluation.figures import report_figures

        files = output if isinstance(output, ReportFiles) else report_files(output, force=force)
        contents = {"faces.csv": self.faces, **report_figures(self.figures)}
        if (worst := self.disagreements) is not None and len(worst):
            contents |= {"disagreements.csv": worst, "disagreements.png": disagreement_figure(worst)}
        return files.write(self.figures, contents)

    def _heading(self) -> str:
        about = self.figures
        words = [f"Model {about['model']}" if "model" in about else f"{about['method']}, {about['protocol']}"]
        words += [f"median of {about['repeats']} runs"] if about.get("repeats", 1) > 1 else []
        words += [f"on {' + '.join(about['data'])}" + (f" ({', '.join(about['splits'])})" if about["splits"] else "")]
        return ", ".join(words + ([f"occlusion {about['occlusion']}"] if about["occlusion"] else []))


def report_files(output: AnyPath, *, inputs: Iterable[AnyPath] = (), force: bool = False) -> ReportFiles:
    """Claim the files that `Report.save` may write. This raises a `UsageError` if one may not be replaced."""
    names = (
        "faces.csv",
        "confusion.png",
        "calibration.png",
        "action-units.png",
        "disagreements.csv",
        "disagreements.png",
    )
    return ReportFiles(output, "evaluation", names, inputs=inputs, force=force)


def shown(estimate: Estimate, form: str = ".1%") -> str:
    """Format an estimate as "value [low, high]", leaving out whatever is undefined."""
    interval = "" if math.isnan(estimate.low) else f" [{estimate.low:{form}}, {estimate.high:{form}}]"
    return "" if math.isnan(estimate.value) else f"{estimate.value:{form}}{interval}"


def markdown_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the lines of a Markdown table, under a heading if there is a title."""
    yield f"\n## {title}\n" if title else ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        yield "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"


def _expression_lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"\nExpressions: {_faces(report)}"
    views = {"per face": report}
    if "per_clip" in report:
        views[f"per clip ({report['per_clip']['clips']:,})"] = report["per_clip"]
    names = {
        "accuracy": "accuracy",
        "mean_class_accuracy": "mean over classes",
        "calibration_error": "calibration error",
    }
    rows = [[title, *(shown(view[name]) for view in views.values())] for name, title in names.items()]
    yield from _aligned([["", *views], *rows])
    yield "\nConfusion, in % of each true class:"
    columns = [*report["classes"], *["missed"] * bool(report["missed"])]
    rows = [
        [name, f"{sum(counts):,.0f}", *(f"{100 * count / sum(counts):.1f}" for count in counts[: len(columns)])]
        for name, counts in zip(report["classes"], report["confusion"], strict=True)
        if sum(counts)
    ]
    yield from _aligned([["", "faces", *columns], *rows])


def _unit_lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"\nAction units: {_faces(report)}"
    if units := report["units"]:
        names = [name for name in UNIT_METRICS if not math.isnan(report["mean"][name].value)]

        def cells(entry: dict[str, Any]) -> list[str]:
            first, *others = (entry[name] for name in names)
            return [shown(first, ".3f"), *(shown(other._replace(low=math.nan), ".3f") for other in others)]

        rows = [
            [unit, f"{entry['positives']:,}", f"{entry['negatives']:,}", *cells(entry)] for unit, entry in units.items()
        ]
        rows.append(["mean", "", "", *cells(report["mean"])])
        if 0 < len(report["mean_of_common"]["units"]) < len(units):
            rows.append(["mean", f"{ENOUGH_POSITIVES}+", "", *cells(report["mean_of_common"])])
        yield from _aligned([["", "present", "absent", *(METRIC_TITLES[name] for name in names)], *rows])
    for reason in dict.fromkeys(report["skipped"].values()):
        skipped = [unit for unit, its_reason in report["skipped"].items() if its_reason == reason]
        line = f"{', '.join(skipped)} {'is' if len(skipped) == 1 else 'are'} skipped: {reason}."
        yield textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="  ")


def _agreement_lines(report: dict[str, Any]) -> Iterator[str]:
    yield "\nAbove, labels on which the coders are tied are left out. Below, a pair is compared on all that both coded."
    pairs = report["pairs"]
    header = [["", *(pair["raters"][0] for pair in pairs)], ["", *(f"with {pair['raters'][1]}" for pair in pairs)]]
    for name, title in (("kappa", "Cohen's kappa, on presence"), ("icc", "ICC(3,1), on intensity")):
        rows = [[label, *(shown(pair["labels"][label][name], ".2f") for pair in pairs)] for label in pairs[0]["labels"]]
        # Means are shown side by side, so a pair that lacks one of their units shows none.
        units = report["units_in_means"][name]
        lacking = [any(math.isnan(pair["labels"][unit][name].value) for unit in units) for pair in pairs]
        means = ["" if lacks else shown(pair["mean"][name], ".2f") for pair, lacks in zip(pairs, lacking, strict=True)]
        rows.append([f"mean of {len(units)}", *means])
        if rows := [row for row in rows if any(row[1:])]:
            yield f"\n{title}:"
            yield from _aligned([*header, ["faces", *(f"{pair['faces']:,}" for pair in pairs)], *rows])


def _faces(report: dict[str, Any]) -> str:
    return f"{report['faces']:,} faces" + f", of which {report['missed']:,} missed count as errors" * bool(
        report["missed"]
    )


def _aligned(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    """Yield rows as lines of text, with the first column aligned to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = [cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True)]
        yield "  ".join(["", first.ljust(widths[0]), *cells]).rstrip()
