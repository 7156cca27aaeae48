"""Helpers that all the Matplotlib drawings share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def new_figure(**options: Any) -> Figure:
    """Return a new pyplot figure, made with these options."""
    # pyplot is imported only now, so that a caller with its own figure never starts a window system.
    import matplotlib.pyplot as plt

    return plt.figure(**options)


def axes_or_new(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    """Return `ax` or, if it is None, the axes of a new figure of this width and height."""
    return ax or new_figure(figsize=inches, layout="constrained").subplots()


def literal(text: str) -> str:
    """Escape a user's text, which Matplotlib would otherwise take for a formula between dollar signs."""
    return text.replace("$", r"\$")
