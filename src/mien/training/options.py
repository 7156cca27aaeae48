"""Every training option, once: for Python, for `mien train`, for `mien evaluate --method` and for `mien reproduce`.

This module is imported to print `--help`, so it imports nothing heavy.
"""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from mien.errors import UsageError
from mien.training.methods import METHODS

T = TypeVar("T")
# These build on `default` alone. The others are the papers'.
_PATCH_METHODS = ("heads", "conv")
_TRAIN_EXTRA = ("torch", "litert_torch", "ai_edge_quantizer")


def _option(default: T, panel: str, text: str, low: float | None = None, high: float = math.inf) -> T:
    return field(default=default, metadata={"panel": panel, "help": text, "low": low, "high": high})


def _method_option(task: str, forest: str) -> str:
    return _option("heads", "Method", f"{' | '.join(METHODS[task])}. A forest's option with no method means {forest}.")


def flag(name: str) -> str:
    """An option as it is typed."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    seed: int = _option(0, "Run", "One seed gives one result, whatever --jobs is.", 0, 2**32 - 1)
    jobs: int = _option(0, "Run", "Threads; 0 for one per core.", 0, 1024)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, low, high = getattr(self, option.name), option.metadata["low"], option.metadata["high"]
            if low is None:
                continue
            if not low <= value <= high or math.isinf(value):
                allowed = f"at least {low}" if math.isinf(high) else f"from {low} to {high}"
                raise UsageError(f"{flag(option.name)} must be {allowed}, not {value}")
            if option.type is int and value != int(value):
                raise UsageError(f"{flag(option.name)} must be a whole number, not {value}")
            # A parameter search hands over NumPy numbers, which a model file cannot describe.
            object.__setattr__(self, option.name, (int if option.type is int else float)(value))

    def described(self) -> dict[str, Any]:
        """The options that decide the model, as JSON values."""
        return {name: value for name, value in asdict(self).items() if name != "jobs"}


@dataclass(frozen=True, kw_only=True)
class RegionRerunOptions(RunOptions):
    initialisations: int = _option(10, "Method", "Runs to take the median of.", 1, 1000)
    wide_units: int = _option(1000, "Method", "Hidden units of the wide baseline.", 28, 10_000)
    wide_initialisations: int = _option(0, "Method", "Runs of that slow baseline; 0 for --initialisations.", 0, 1000)
    most_folds: int = _option(10, "Method", "Table II leaves out one subject at a time, up to this many folds.", 2)


@dataclass(frozen=True, kw_only=True)
class AutoencoderOptions(RunOptions):
    memory: float = _option(2.0, "Run", "GiB for features. More faces than fit are taken in random turns.", 0.01, 4096)
    autoencoder_examples: int = _option(15_000, "Autoencoder", "Examples shown to each layer.", 1)
    point_units: int = _option(125, "Autoencoder", "First-layer units for each point.", 1, 1000)
    part_units: int = _option(65, "Autoencoder", "Second-layer units for each point of a part.", 1, 500)
    window: float = _option(1 / 3, "Autoencoder", "A descriptor's side, in eye distances.", 0.12, 1.5)
    masking_noise: float = _option(0.25, "Autoencoder", "Share of the inputs set to zero.", 0, 0.95)
    learning_rate: float = _option(0.003, "Autoencoder", "Adam's first step size.", 1e-6, 0.1)
    weight_decay: float = _option(0.001, "Autoencoder", "Weight decay.", 0, 1)
    false_alarms: float = _option(0.04, "Autoencoder", "Share of clear points that may be called hidden.", 0, 0.5)


@dataclass(frozen=True, kw_only=True)
class ForestOptions(AutoencoderOptions):
    """What expressions and action units share."""

    task: ClassVar[str]
    forest_method: ClassVar[str]
    _given: ClassVar[frozenset[str]]
    method: str = ""
    autoencoder: str = _option(
        "forest", "Autoencoder", "The model to copy confidence from, or 'retrain' to learn it from these faces."
    )
    subject_share: float = _option(2 / 3, "Forest", "Share of the subjects in each tree's bootstrap.", 0.01, 1)
    class_ratio: float = _option(1.0, "Forest", "Downsample each class to this many times the rarest.", 1)
    thresholds: int = _option(25, "Forest", "Thresholds tried for each candidate feature.", 1, 255)
    min_split: int = _option(2, "Forest", "A node with fewer faces than this is a leaf.", 2, 10**9)
    mirror: bool = _option(True, "Forest", "Also train on each face's mirror image.")
    epochs: int = _option(8, "Network", "Passes over the faces, for --method conv.", 1)

    def __new__(cls, **given: Any) -> Self:
        # A forest's option asks for the forest even when it is given its usual value, which the fields cannot show.
        options = super().__new__(cls)
        object.__setattr__(options, "_given", frozenset(given))
        return options

    def __post_init__(self) -> None:
        super().__post_init__()
        if "method" not in self._given and self.forest_options_given():
            object.__setattr__(self, "method", self.forest_method)
        if self.method not in METHODS[self.task]:
            raise UsageError(f"--method must be one of {', '.join(METHODS[self.task])}, not {self.method!r}")
        if self.method == "conv" and not all(map(find_spec, _TRAIN_EXTRA)):
            raise UsageError('--method conv needs the train extra: in the folder of mien, pip install ".[train]"')

    def forest_options_given(self) -> list[str]:
        own = [one.name for one in fields(self) if one.metadata["panel"] in ("Forest", "Autoencoder")]
        return [name for name in (*own, "memory") if name in self._given]

    def for_the_papers(self) -> Self:
        """These options, for a function that only trains the papers' methods."""
        return replace(self, method=self.forest_method) if self.method in _PATCH_METHODS else self

    def described(self) -> dict[str, Any]:
        described = super().described()
        if self.method in _PATCH_METHODS:
            used = ("method", "seed", "balance", *["epochs"] * (self.method == "conv"))
            return {name: value for name, value in described.items() if name in used}
        # A model may be passed on, and a path can name a person or a study.
        described["autoencoder"] = Path(self.autoencoder).name
        return described | ({"leps": [Path(name).name for name in described["leps"]]} if "leps" in described else {})

    def borrowed_models(self) -> list[str]:
        """The models that these options name."""
        if self.method in _PATCH_METHODS:
            return []
        return [*[self.autoencoder] * (self.autoencoder != "retrain"), *getattr(self, "leps", ())]


@dataclass(frozen=True, kw_only=True)
class ExpressionOptions(ForestOptions):
    task: ClassVar[Literal["expression"]] = "expression"
    forest_method: ClassVar[str] = "wls-rf"
    method: str = _method_option(task, forest_method)
    trees: int = _option(1000, "Forest", "Trees in the forest.", 1, 100_000)
    locality: float = _option(0.1, "Forest", "R: the share of the face that each tree sees.", 0.001, 1)
    distances: int = _option(40, "Forest", "Distances tried at each node.", 0, 10_000)
    angles: int = _option(40, "Forest", "Angles tried at each node.", 0, 10_000)
    histograms: int = _option(160, "Forest", "Gradient histograms tried at each node.", 0, 10_000)
    balance: float = _option(
        0.5, "Forest", "Calibrate as if classes were as frequent as in the data (0), or all equal (1).", 0, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.distances + self.angles + self.histograms:
            raise UsageError("one of --distances, --angles and --histograms must be above 0")


@dataclass(frozen=True, kw_only=True)
class ActionUnitOptions(ForestOptions):
    task: ClassVar[Literal["action_units"]] = "action_units"
    forest_method: ClassVar[str] = "lep-mo"
    method: str = _method_option(task, forest_method)
    trees: int = _option(50, "Forest", "Trees for each action unit.", 1, 10_000)
    candidates: int = _option(100, "Forest", "Local predictions tried at each node.", 1, 10_000)
    leps: tuple[str, ...] = _option(
        ("forest",), "Forest", "A model whose local expression predictions feed the trees. Repeat it for several (M2)."
    )
    local: bool = _option(True, "Forest", "Read each action unit from its own half of the face only.")
    tied: bool = _option(False, "Network", "Share weights between mirrored regions, for --method region-net.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "leps", (self.leps,) if isinstance(self.leps, str) else tuple(map(str, self.leps)))
        if not self.leps:
            raise UsageError("--leps must name at least one model")


Options = ExpressionOptions | ActionUnitOptions
