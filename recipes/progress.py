"""Print how a training run is going."""

import time
from collections.abc import Callable


def loss_printer(name: str, every: int = 250) -> Callable[[int, float], None]:
    """Return a callback for the training loop, which prints the mean loss of each `every` steps."""
    losses, start = [], time.monotonic()

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if (step + 1) % every == 0:
            seconds = time.monotonic() - start
            print(f"{name}: step {step + 1}, loss {sum(losses) / len(losses):.3f}, {seconds:.0f} s", flush=True)
            losses.clear()

    return report
