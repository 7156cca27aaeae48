"""What the Matplotlib drawings share."""

from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    # Only now, so that a caller with its own figure never starts a window system.
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=inches, layout="constrained")[1]


def literal(text: str) -> str:
    """Users' text, which Matplotlib would take for a formula between dollar signs."""
    return text.replace("$", r"\$")
