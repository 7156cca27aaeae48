"""Check `synchrony` and the alignment by sound on simulated studies.

    python -m benchmarks.two_people [--studies 1000] [--sound FOLDER]

With no effect, `synchrony` should report one in about 5% of studies, and it should recover a planted lag. Sound should
align two recordings to a frame of the slower one or say that it cannot, and never align unrelated ones. FOLDER holds
videos of people talking, whose sound is joined end to end; without it, the sound is made up.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import mien
from mien.errors import DataError
from mien.media.loudness import LoudnessMeter
from mien.results.schema import PART_COLUMNS, Schema
from mien.series.pairs.alignment import place_by_sound
from mien.series.recordings import Recording

RATES = (10, 15)  # frames a second of the two cameras
ROOM_RATE, SOUND_RATE = 30, 200
OFFSET_SECONDS, LAG_SECONDS = 3.2, 0.6


def behaviour(kind, rng, n_studies, seconds):
    """Return (n_studies, n) series at `ROOM_RATE`."""
    shape = n_studies, (seconds + 10) * ROOM_RATE
    if kind == "bursts":  # smiles that come quickly and fade slowly, about one in ten seconds
        onsets = (rng.random(shape) < 0.1 / ROOM_RATE) * rng.uniform(0.5, 3, shape)
        return np.tanh(lfilter([1], [1, -np.exp(-1 / ROOM_RATE)], onsets)) + rng.normal(0, 0.02, shape)
    return gaussian_filter1d(rng.normal(size=shape), {"quick": 0.2, "slow": 1}[kind] * ROOM_RATE, mode="wrap")


def filmed(source, series, start, seconds, rate):
    """Return one camera's table. Each study is an action unit of its own, so that many are run at once."""
    frames = np.arange(seconds * rate)
    keys = {"source": source, "frame": frames, "time": frames / rate, "face": 0, "status": "ok"}
    seen = {"expression": "neutral", "neutral": 1.0} | dict.fromkeys(("expression_confidence", *PART_COLUMNS), 1.0)
    values = series[:, round(start * ROOM_RATE) + frames * ROOM_RATE // rate].T.astype(np.float32)
    return pd.DataFrame(keys | seen).join(pd.DataFrame(values).rename(columns=lambda number: f"AU{100 + number}"))


def simulate(kind, rng, n_studies, n_sessions, seconds, *, following=0.0, **options):
    tables, rows = [], []
    for session in range(n_sessions):
        one, other = (behaviour(kind, rng, n_studies, seconds) for _ in range(2))
        other += following * np.roll(one, round(LAG_SECONDS * ROOM_RATE), axis=1)
        for name, series, start, rate in zip("ab", (one, other), (0, OFFSET_SECONDS), RATES, strict=True):
            tables.append(filmed(f"{name}{session}.mp4", series, start, seconds, rate))
            rows.append((f"{name}{session}.mp4", f"{name}{session}", session, start))
    study = pd.DataFrame(rows, columns=["source", "participant", "session", "offset"])
    return mien.synchrony(pd.concat(tables), study=study, **options).query("measure != 'neutral'")


def report_synchrony(n_studies):
    rng = np.random.default_rng(0)
    for kind in "quick", "slow", "bursts":
        designs = {
            "one session of 2 min": simulate(kind, rng, n_studies, 1, 120),
            "12 sessions of 30 s, each pair": simulate(kind, rng, -(-n_studies // 12), 12, 30),
            "windows of 20 s in 4 min, each window": simulate(
                kind, rng, -(-n_studies // 8), 1, 244, window=20, step=30
            ),
        }
        for name, rows in designs.items():
            assert rows.chance_high.notna().mean() > 0.99
            share = (rows.correlation > rows.chance_high).mean()
            print(f"no effect, {kind}, {name}: {share:.1%} of {len(rows):,} pass chance_high", flush=True)
        rows = simulate(kind, rng, n_studies // 5, 1, 120, following=1)
        errors = (rows.lag - LAG_SECONDS).abs()
        print(
            f"a planted lag, {kind}: {(rows.correlation > rows.chance_high).mean():.0%} pass; it is within a frame "
            f"in {(errors < 1.01 / min(RATES)).mean():.0%}, and its median is {rows.lag.median():g} of {LAG_SECONDS} s"
        )


def room_sound(folder, rng):
    """Return decibels at `SOUND_RATE`."""
    if folder is None:
        quick, slow = (gaussian_filter1d(rng.normal(size=600 * SOUND_RATE), width) for width in (6, 140))
        return -30 + 7 * quick / quick.std() + 7 * slow / slow.std()
    tracks = []
    for video in sorted(folder.iterdir()):
        (meter := LoudnessMeter(video)).read_until(60)
        tracks.append((track := meter.decibels(np.arange(60 * SOUND_RATE) / SOUND_RATE))[track > -90])
        meter.close()
    return np.concatenate(tracks).astype(float)


def heard(sound, start, seconds, rate, rng):
    edges = np.arange(seconds * rate + 1) / rate
    loudness = sound[np.rint((start + edges[:-1]) * SOUND_RATE).astype(int)] + rng.normal(0, 1, seconds * rate)
    return Recording("", edges, np.arange(seconds * rate), [], Schema(()), loudness=loudness.round())


def outcome(recording, reference, truth, frame):
    try:
        return "right" if abs(place_by_sound(recording, reference).start - truth) <= frame else "WRONG"
    except DataError:
        return "refused"


def report_alignment(folder, n_trials):
    rng = np.random.default_rng(1)
    near = room_sound(folder, rng)
    # The second microphone is further away: half of what it hears is echo, over a steady noise.
    power = 10 ** (near / 10)
    far = 10 * np.log10(power / 2 + lfilter([0.15], [1, -0.85], power) / 2 + power.mean() / 10)
    length = len(near) / SOUND_RATE - 1
    for seconds in 10, 30, 120:
        same, unrelated = Counter(), Counter()
        for _ in range(n_trials):
            rates, offset = rng.choice([15, 24, 25, 30, 60], 2), rng.uniform(-0.3, 0.3) * seconds
            start = rng.uniform(0.3 * seconds, length - 1.3 * seconds)
            one, other = heard(near, start, seconds, rates[0], rng), heard(far, start + offset, seconds, rates[1], rng)
            same[outcome(other, one, offset, 1 / rates.min())] += 1
            early, late = rng.uniform(0, length / 2 - seconds), rng.uniform(length / 2, length - seconds)
            one, other = heard(near, early, seconds, rates[0], rng), heard(far, late, seconds, rates[1], rng)
            unrelated[outcome(other, one, np.nan, 0)] += 1
        print(f"recordings of {seconds} s: of one room {dict(same)}; unrelated {dict(unrelated)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--sound", type=Path)
    options = parser.parse_args()
    report_alignment(options.sound, options.studies // 3)
    report_synchrony(options.studies)
    print(f"{time.process_time():.0f} s of processor time")


if __name__ == "__main__":
    main()
