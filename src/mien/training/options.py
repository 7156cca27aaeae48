"""The options of each training method, for Python and for `mien train`, `mien evaluate` and `mien reproduce`.

Each class holds only what its methods use. `mien.training.methods.options_for` picks the class from a method's name.
This module is imported to print `--help`, so it imports nothing heavy.
"""

import math
from dataclasses import asdict, dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from mien.errors import UsageError

T = TypeVar("T")
Task = Literal["expression", "action_units"]

_TRAIN_EXTRA = ("torch", "litert_torch", "ai_edge_quantizer")


def _option(default: T, panel: str, text: str, low: float | None = None, high: float = math.inf) -> T:
    """Declare a field, with the panel and the text that `--help` shows, and the limits of a number."""
    return field(default=default, metadata={"panel": panel, "help": text, "low": low, "high": high})


def _balance_option() -> float:
    return _option(0.5, "Method", "Take classes to be as frequent as in the data (0), or all equal (1).", 0, 1)


def flag(name: str) -> str:
    """Return an option's name as it is typed on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What every run takes. It checks each numeric field of a subclass against its limits."""

    seed: int = _option(0, "Run", "One seed gives one result, whatever --jobs is.", 0, 2**32 - 1)
    jobs: int = _option(0, "Run", "Threads; 0 for one per core.", 0, 1024)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, low, high = (
                getattr(self, option.name),
                option.metadata.get("low"),
                option.metadata.get("high", math.inf),
            )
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
        """Return the options that decide the result, as JSON values."""
        return {name: value for name, value in asdict(self).items() if name != "jobs"}


@dataclass(frozen=True, kw_only=True)
class RegionRerunOptions(RunOptions):
    """The options of `mien reproduce regions`."""

    initialisations: int = _option(10, "Method", "Runs to take the median of.", 1, 1000)
    wide_units: int = _option(1000, "Method", "Hidden units of the wide baseline.", 28, 10_000)
    wide_initialisations: int = _option(0, "Method", "Runs of that slow baseline; 0 for --initialisations.", 0, 1000)
    most_folds: int = _option(10, "Method", "Table II leaves out one subject at a time, up to this many folds.", 2)


@dataclass(frozen=True, kw_only=True)
class AutoencoderOptions(RunOptions):
    """How the first paper's autoencoder is trained."""

    autoencoder_examples: int = _option(15_000, "Autoencoder", "Examples shown to each layer.", 1)
    point_units: int = _option(125, "Autoencoder", "First-layer units for each point.", 1, 1000)
    part_units: int = _option(65, "Autoencoder", "Second-layer units for each point of a part.", 1, 500)
    window: float = _option(1 / 3, "Autoencoder", "A descriptor's side, in eye distances.", 0.12, 1.5)
    masking_noise: float = _option(0.25, "Autoencoder", "Share of the inputs set to zero.", 0, 0.95)
    learning_rate: float = _option(0.003, "Autoencoder", "Adam's first step size.", 1e-6, 0.1)
    weight_decay: float = _option(0.001, "Autoencoder", "Weight decay.", 0, 1)
    false_alarms: float = _option(0.04, "Autoencoder", "Share of clear points that may be called hidden.", 0, 0.5)


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions):
    """The base of every training method's options. `method` is one of `methods`, which all take the same options."""

    task: ClassVar[Task]
    methods: ClassVar[tuple[str, ...]]
    method: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in self.methods:
            raise UsageError(
                f"{type(self).__name__} is for the method {' or '.join(self.methods)}, not {self.method!r}; "
                "`mien.training.methods.options_for` gives the options of any method"
            )

    def borrowed_models(self) -> list[str]:
        """Return the names or paths of the models that these options refer to."""
        return []


@dataclass(frozen=True, kw_only=True)
class ExpressionHeadOptions(Options):
    """New expression heads on the lender's embeddings."""

    task, methods = "expression", ("heads",)
    method: str = "heads"
    balance: float = _balance_option()


@dataclass(frozen=True, kw_only=True)
class ActionUnitHeadOptions(Options):
    """New action-unit heads on the lender's embeddings."""

    task, methods = "action_units", ("heads",)
    method: str = "heads"


@dataclass(frozen=True, kw_only=True)
class ConvOptions(Options):
    """What fine-tuning the eye and mouth networks takes, for either task."""

    methods = ("conv",)
    method: str = "conv"
    epochs: int = _option(8, "Network", "Passes over the faces, for --method conv.", 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(map(find_spec, _TRAIN_EXTRA)):
            raise UsageError('--method conv needs the train extra: in the folder of mien, pip install ".[train]"')


@dataclass(frozen=True, kw_only=True)
class ExpressionConvOptions(ConvOptions):
    task = "expression"
    balance: float = _balance_option()


@dataclass(frozen=True, kw_only=True)
class ActionUnitConvOptions(ConvOptions):
    task = "action_units"


@dataclass(frozen=True, kw_only=True)
class PaperOptions(Options, AutoencoderOptions):
    """What the papers' methods share: they take their confidence from an autoencoder, copied or retrained."""

    autoencoder: str = _option(
        "forest", "Autoencoder", "The model to copy confidence from, or 'retrain' to learn it from these faces."
    )

    def described(self) -> dict[str, Any]:
        # A model may be passed on, and a path can name a person or a study.
        return super().described() | {"autoencoder": Path(self.autoencoder).name}

    def borrowed_models(self) -> list[str]:
        return [] if self.autoencoder == "retrain" else [self.autoencoder]


@dataclass(frozen=True, kw_only=True)
class RegionOptions(PaperOptions):
    """The second paper's region network for action units, and its two baselines."""

    task, methods = "action_units", ("region-net", "dense-net", "region-vote")
    method: str = "region-net"
    tied: bool = _option(False, "Network", "Share weights between mirrored regions, for --method region-net.")


@dataclass(frozen=True, kw_only=True)
class ForestOptions(PaperOptions):
    """What the forests for expressions and for action units share."""

    memory: float = _option(2.0, "Forest", "GiB for features. More faces than fit are taken in turns.", 0.01, 4096)
    subject_share: float = _option(2 / 3, "Forest", "Share of the subjects in each tree's bootstrap.", 0.01, 1)
    class_ratio: float = _option(1.0, "Forest", "Downsample each class to this many times the rarest.", 1)
    thresholds: int = _option(25, "Forest", "Thresholds tried for each candidate feature.", 1, 255)
    min_split: int = _option(2, "Forest", "A node with fewer faces than this is a leaf.", 2, 10**9)
    mirror: bool = _option(True, "Forest", "Also train on each face's mirror image.")


@dataclass(frozen=True, kw_only=True)
class ExpressionOptions(ForestOptions):
    """The first paper's forests for expressions."""

    task, methods = "expression", ("wls-rf", "ls-rf", "rs-rf")
    method: str = "wls-rf"
    trees: int = _option(1000, "Forest", "Trees in the forest.", 1, 100_000)
    locality: float = _option(0.1, "Forest", "R: the share of the face that each tree sees.", 0.001, 1)
    distances: int = _option(40, "Forest", "Distances tried at each node.", 0, 10_000)
    angles: int = _option(40, "Forest", "Angles tried at each node.", 0, 10_000)
    histograms: int = _option(160, "Forest", "Gradient histograms tried at each node.", 0, 10_000)
    balance: float = _balance_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.distances + self.angles + self.histograms:
            raise UsageError("one of --distances, --angles and --histograms must be above 0")


@dataclass(frozen=True, kw_only=True)
class ActionUnitOptions(ForestOptions):
    """The first paper's forests for action units, which read local expression predictions."""

    task, methods = "action_units", ("lep-mo", "lep-so")
    method: str = "lep-mo"
    trees: int = _option(50, "Forest", "Trees for each action unit.", 1, 10_000)
    candidates: int = _option(100, "Forest", "Local predictions tried at each node.", 1, 10_000)
    leps: tuple[str, ...] = _option(
        ("forest",), "Forest", "A model whose local expression predictions feed the trees. Repeat it for several (M2)."
    )
    local: bool = _option(True, "Forest", "Read each action unit from its own half of the face only.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "leps", (self.leps,) if isinstance(self.leps, str) else tuple(map(str, self.leps)))
        if not self.leps:
            raise UsageError("--leps must name at least one model")

    def described(self) -> dict[str, Any]:
        return super().described() | {"leps": [Path(name).name for name in self.leps]}

    def borrowed_models(self) -> list[str]:
        return [*super().borrowed_models(), *self.leps]
