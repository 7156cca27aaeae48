"""What the Matplotlib drawings share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def new_figure(**options: Any) -> Figure:
    # Only now, so that a caller with its own figure never starts a window system.
    import matplotlib.pyplot as plt

    return plt.figure(**options)


def axes_or_new(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    return ax or new_figure(figsize=inches, layout="constrained").subplots()


def literal(text: str) -> str:
    """Users' text, which Matplotlib would take for a formula between dollar signs."""
    return text.replace("$", r"\$")
