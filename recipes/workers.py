"""How many processes prepare a training step's examples."""

import os
import sys

import torch


def n_workers() -> int:
    """Return half of the cores if there is a GPU to feed, so that two steps can run side by side, and otherwise 0."""
    return len(os.sched_getaffinity(0)) // 2 if torch.cuda.is_available() and sys.platform == "linux" else 0
