"""The command that each step runs, given what the user chose on the page. It runs in the study's folder."""

import itertools
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mien.app.folder import OUTPUTS, RESULTS, StudyFolder
from mien.app.measures import MEASURES
from mien.app.user_tables import StudyFile, TrialsFile
from mien.errors import UsageError
from mien.outputs import EVENTS, SUMMARY, reason_to_keep

Choices = Mapping[str, Any]

CODES = f"{OUTPUTS}/codes"  # the tables that coders send back
# The choices of the analysis that change its values, as a table's record names them, and their defaults.
ANALYSIS_SETTINGS = {"model": "default", "mirrored": False, "largest": False, "landmarks": False}
_TABLES, _FIGURES = (".csv", ".xlsx"), (".png", ".pdf", ".svg")


class Command(NamedTuple):
    arguments: list[str]  # those after `mien`
    files: Sequence[str] = ()  # what it writes, from the study's folder. The first shows whether it succeeded
    tables: Sequence[str] = ()  # which of the user's tables it reads: "study" and "trials"

    def as_typed(self) -> str:
        """Return the command as one would type it in this system's terminal."""
        if sys.platform != "win32":
            return shlex.join(["mien", *self.arguments])
        return " ".join(word if re.fullmatch(r"[\w./-]+", word) else f'"{word}"' for word in ["mien", *self.arguments])


class Commands:
    """Builds the commands of one study. It writes nothing."""

    def __init__(self, folder: StudyFolder, study: StudyFile, trials: TrialsFile) -> None:
        self._folder, self._study, self._trials = folder, study, trials
        self.steps: dict[str, Callable[[Choices], Command]] = {
            "analysis": self._analysis,
            "report": self._report,
            "summary": self._summary,
            "courses": self._courses,
            "comparison": self._comparison,
            "events": self._events,
            "coding": self._coding,
            "agreement": self._agreement,
        }

    def _analysis(self, choices: Choices) -> Command:
        arguments = ["analyze", ".", "--skip", OUTPUTS, "-o", f"{RESULTS}/"]
        arguments += ["--model", "large"] * (choices.get("model") == "large")
        return Command(arguments + _flags(choices, "mirrored", "largest", "landmarks", "force"))

    def _report(self, choices: Choices) -> Command:
        # Without the study table, the report also shows the recordings that are left out, so they can be put back.
        (page,) = self._free_names("report", {".html": "report"})
        return Command(["report", RESULTS, "-o", page], [page])

    def _summary(self, choices: Choices) -> Command:
        by, has_trials = str(choices.get("by") or ""), bool(choices.get("trials"))
        options = [*_measures(choices), *_option("--plot-by", by), *_flags(choices, "without_speech")]
        stem = "summary-of-trials" if has_trials else "summary"
        return self._with_outputs("summary", options, SUMMARY, stem, (*_TABLES, *_FIGURES), has_trials=has_trials)

    def _courses(self, choices: Choices) -> Command:
        by = str(choices.get("by") or "")
        options = [*_measures(choices, over_time=True), _window(choices), *_option("--by", by)]
        options += _flags(choices, "without_speech")
        # With nothing to average by, the table has every moment of every trial, which soon outgrows a workbook.
        suffixes = (*(_TABLES if by else _TABLES[:1]), *_FIGURES)
        return self._with_outputs("epochs", options, "epochs table", _stem("courses", by), suffixes, has_trials=True)

    def _comparison(self, choices: Choices) -> Command:
        by, over_time = str(choices.get("by") or ""), bool(choices.get("over_time"))
        if not by:
            raise UsageError("choose what to compare")
        options = [*_option("--by", by), *_measures(choices, over_time=over_time), *[_window(choices)] * over_time]
        options += _flags(choices, "without_speech")
        stem = _stem("comparison-over-time" if over_time else "comparison", by)
        has_trials = over_time or bool(choices.get("trials"))
        return self._with_outputs("compare", options, "comparison", stem, (*_TABLES, *_FIGURES), has_trials=has_trials)

    def _events(self, choices: Choices) -> Command:
        return self._with_outputs("events", [], EVENTS, "events", _TABLES, has_trials=False)

    def _coding(self, choices: Choices) -> Command:
        (page,) = self._free_names("coding", {".html": "coding page"})
        options = _option("--frames", str(round(_number(choices, "frames", 200))))
        options += _option("--units", ",".join(name for name in choices.get("measures", ()) if name in MEASURES))
        study = f"{OUTPUTS}/study-for-coders.csv"
        return Command(["code", RESULTS, "--study", study, *options, "-o", page], [page], ["study"])

    def _agreement(self, choices: Choices) -> Command:
        codes = coders_tables(self._folder)
        if not codes:
            raise UsageError("add a table that a coder has saved")
        model = next((result.settings["model"] for result in self._folder.results()), None)
        arguments = ["evaluate", *codes, *["--model", "large"] * (model == "large"), "-o", f"{OUTPUTS}/agreement/"]
        return Command(arguments, [f"{OUTPUTS}/agreement/{name}" for name in ("report.json", "disagreements.png")])

    def _with_outputs(
        self, command: str, options: list[str], kind: str, stem: str, suffixes: Sequence[str], *, has_trials: bool
    ) -> Command:
        """Return a command that reads the results and the study table, and saves a file with each suffix."""
        files = self._free_names(stem, {suffix: kind if suffix in _TABLES else "plot" for suffix in suffixes})
        arguments = [command, RESULTS, "--study", self._study.path.name]
        arguments += ["--trials", self._trials.path.name] * has_trials + options
        for file in files:
            arguments += ["-o" if file.endswith(_TABLES) else "--plot", file]
        return Command(arguments, files, ["study", "trials"][: 1 + has_trials])

    def _free_names(self, stem: str, kinds: Mapping[str, str]) -> list[str]:
        """Return a name for each suffix in `kinds`. The stem gets a number if a file of that name must be kept."""
        for number in itertools.count(1):
            names = {f"{OUTPUTS}/{stem}{f'-{number}' * (number > 1)}{suffix}": kind for suffix, kind in kinds.items()}
            if not any(reason_to_keep(self._folder.root / name, kind) for name, kind in names.items()):
                break
        return list(names)


def coders_tables(folder: StudyFolder) -> list[str]:
    return [f"{CODES}/{path.name}" for path in sorted(Path(folder.root, CODES).glob("[!.]*.csv"))]


def _stem(word: str, column: str) -> str:
    letters = "-".join(re.findall(r"\w+", column))[:40]
    return f"{word}-by-{letters}" if letters else word


def _option(flag: str, value: str) -> list[str]:
    """Return an option with its value, or nothing for an empty value."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value] if value else []


def _flags(choices: Choices, *names: str) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in names if choices.get(name)]


def _number(choices: Choices, name: str, default: float) -> float:
    value = choices.get(name, default)
    if not isinstance(value, int | float):
        raise UsageError(f"give a number for the {name}")
    return value


def _window(choices: Choices) -> str:
    return f"--window={_number(choices, 'start', -0.5):g}:{_number(choices, 'end', 3):g}"


def _measures(choices: Choices, *, over_time: bool = False) -> list[str]:
    chosen = [MEASURES[name] for name in choices.get("measures", ()) if name in MEASURES]
    names = [one.course if over_time else one.name for one in chosen]
    scores = [word for one in chosen if one.is_score for word in ("--score", one.name)]
    return scores + _option("--measures", ",".join(filter(None, names)))
