"""Made-up sessions on two cameras: what happens in a room, and the table that each camera gives of it."""

import numpy as np
import pandas as pd
from results_tables import SCHEMA, at_rest, with_eyes
from scipy.ndimage import gaussian_filter1d

from mien.results.schema import MOUTH_OPENING, Schema
from mien.tables.columns import as_attrs

TICKS_A_SECOND = 200


def wavering(seed, seconds, smoothing):
    """Return a smooth random function of time, with a mean of 0 and a standard deviation of 1."""
    noise = gaussian_filter1d(
        np.random.default_rng(seed).normal(size=seconds * TICKS_A_SECOND), smoothing * TICKS_A_SECOND
    )
    return lambda times: np.interp(times, np.arange(len(noise)) / TICKS_A_SECOND, noise / noise.std())


def talk(seed, seconds=200):
    """Return the loudness of a room over time, with syllables and with slower rises and falls."""
    quick, slow = wavering([seed, 0], seconds, 0.03), wavering([seed, 1], seconds, 0.7)
    return lambda times: (-30 + 7 * quick(times) + 7 * slow(times)).clip(-55, 0)


def camera(source, start, seconds, fps, *, speed=1.0, face=0, **columns):
    """Return one face's table from `start` on the room's clock. Each of `columns` is a function of the room's time."""
    table = with_eyes(at_rest(seconds, fps, source=source, face=face)).assign(loudness=np.nan)
    table = table.assign(**{name: of_time(start + speed * table.time.to_numpy()) for name, of_time in columns.items()})
    # Each microphone has its own gain and noise.
    noise = np.random.default_rng(list(source.encode())).normal(-3, 1, len(table))
    table["loudness"] = (table.loudness + noise).round()
    table.attrs = as_attrs(Schema((*SCHEMA.outputs, MOUTH_OPENING)).with_loudness())
    return table


def one_session(*offsets):
    """Return the study table of the recordings a.mp4, b.mp4 and so on, with the participants A, B and so on."""
    rows = [(f"{name}.mp4", name.upper(), "s1", offset) for name, offset in zip("abcd", offsets, strict=False)]
    return pd.DataFrame(rows, columns=["source", "participant", "session", "offset"])
