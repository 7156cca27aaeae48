"""How often `mien compare` reports an effect, with none and with one planted, and what a large study costs.

    python -m benchmarks.compare [errors] [planted] [cost --video VIDEO] [--studies 1000] [--permutations 499]

`errors` and `planted` simulate each person's values, and run the command's own tests on them. `cost` runs the whole
command on tables of ten minutes, which are pieces of the results of VIDEO, a short clip with one face. They take 3 GB.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.study import run

FPS, SECONDS, TRIAL_SECONDS = 30, 600, 6
# The name, the sizes, whether it is paired, the first level's spread as a multiple of the second's, and whether skewed.
DESIGNS = [
    ("20 people in two conditions", (20, 20), True, 1, False),
    ("the same, skewed", (20, 20), True, 1, True),
    ("groups of 12 and 30, the smaller with 3 times the spread", (12, 30), False, 3, False),
    ("groups of 12 and 30, the larger with 3 times the spread", (12, 30), False, 1 / 3, False),
    ("groups of 20 and 20, skewed", (20, 20), False, 1, True),
    ("groups of 12 and 30, skewed", (12, 30), False, 1, True),
]
# A course runs from 0 to 2 s. An effect is planted in this part of it, and is this many of the larger spread.
PLANTED_SECONDS, PLANTED_SIZE = (0.8, 1.4), 1.0


def simulated_study(rng, design, effect, *, over_time):
    """Return the table of one comparison. People differ in level, and over time 5% of their values are hidden."""
    import numpy as np
    from scipy.ndimage import gaussian_filter1d

    from mien.series.comparing.design import Design
    from mien.series.comparing.tables import Observations, tested

    _, sizes, paired, spread, is_skewed = design
    is_at = np.ones((2, sizes[0]), bool) if paired else np.repeat(np.eye(2, dtype=bool), sizes, axis=1)
    times = np.arange(2 * FPS + 1) / FPS
    noise = gaussian_filter1d(rng.normal(size=(*is_at.shape, len(times))), 4, mode="wrap")
    values = noise / noise.std()
    values = np.exp(values) / 2.16 if is_skewed else values  # 2.16 is the log-normal's standard deviation
    values *= np.array([spread, 1])[:, None, None] / max(spread, 1)
    values += paired * rng.normal(0, 2, (is_at.shape[1], 1))
    values[1] += effect * ((times >= PLANTED_SECONDS[0]) & (times <= PLANTED_SECONDS[1]))
    values[~is_at] = np.nan
    if over_time:
        values[rng.random(values.shape) < 0.05] = np.nan
    levels = Design("level", ["first", "second"], list(map(str, range(is_at.shape[1]))), is_at, paired)
    observed = values[None] if over_time else values[None, :, :, FPS]
    return tested(Observations(levels, ["measure"], observed, times if over_time else None), print)


def studies_of(design, effect, count, permutations, *, over_time):
    """Return the row with the smallest p of each of `count` simulated studies."""
    import numpy as np
    import pandas as pd

    from mien.series.comparing import statistics as compare_statistics

    compare_statistics.PERMUTATIONS = permutations
    rng = np.random.default_rng(0)
    tables = (simulated_study(rng, design, effect, over_time=over_time) for _ in range(count))
    return pd.concat(table.nsmallest(1, "p_adjusted") for table in tables)


def errors(count, permutations):
    for design in DESIGNS:
        found = (studies_of(design, 0, count, permutations, over_time=timed) for timed in (False, True))
        rates = [(rows["p_adjusted"] < 0.05).mean() for rows in found]
        print(f"no effect, {design[0]}: reported in {rates[0]:.1%}, and over time in {rates[1]:.1%}", flush=True)


def planted(count, permutations):
    for design in DESIGNS[0], DESIGNS[2]:
        rows, clusters = (
            studies_of(design, PLANTED_SIZE, count, permutations, over_time=timed) for timed in (False, True)
        )
        is_covered = (rows["low"] < PLANTED_SIZE) & (rows["high"] > PLANTED_SIZE)
        found = clusters[clusters["p_adjusted"] < 0.05]
        print(
            f"an effect of {PLANTED_SIZE:g}, {design[0]}: reported in {(rows['p_adjusted'] < 0.05).mean():.1%}, "
            f"estimated at {rows['difference'].mean():.2f}, and inside the interval in {is_covered.mean():.1%}; "
            f"from {PLANTED_SECONDS[0]} to {PLANTED_SECONDS[1]} s, it is reported in {len(found) / count:.1%}, "
            f"with a median stretch of {found['start'].median():.2f} to {found['end'].median():.2f} s",
            flush=True,
        )


def make_tables(video, folder, people):
    """Write a table with its record for each person. Seven different ones are made, and copied under other names."""
    import numpy as np
    import pandas as pd

    from mien.files import digest_of

    run("-m", "mien", "analyze", video, "-o", folder / "clip.csv")
    clip, record = pd.read_csv(folder / "clip.csv", dtype=str), json.loads((folder / "clip.csv.json").read_text())
    frames, rng, texts = np.arange(FPS * SECONDS), np.random.default_rng(0), []
    for _ in range(7):
        rows = (rng.integers(len(clip), size=SECONDS // 4).repeat(4 * FPS) + frames) % len(clip)
        table = clip.iloc[rows].assign(source="NAME.mp4", frame=frames, time=(frames / FPS).round(6))
        texts.append(table.to_csv(index=False).encode())
    for number in range(people):
        path = folder / "tables" / f"P{number:03}.csv"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(texts[number % len(texts)].replace(b"NAME", path.stem.encode()))
        entry = record["inputs"][0] | {"source": f"{path.stem}.mp4", "path": str(folder / f"{path.stem}.mp4")}
        entry |= {"fingerprint": f"{number:016x}", "frames": len(frames), "duration": SECONDS}
        own = {"inputs": [entry], "output_bytes": path.stat().st_size, "output_sha256": digest_of(path)}
        own["path_from_here"] = f"../{path.stem}.mp4"
        path.with_suffix(".csv.json").write_text(json.dumps(record | own))


def cost(video, people):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child starts with its parent's peak memory, so the tables are made in a process of their own.
        run("-m", "benchmarks.compare", "make", "--video", shutil.copy(video, folder), "--people", people)
        trials, study = folder / "trials.csv", folder / "study.csv"
        starts = range(1, SECONDS - 4, TRIAL_SECONDS)
        trials.write_text(
            "start,end,condition\n" + "".join(f"{s},{s + 3},{'ab'[n % 2]}\n" for n, s in enumerate(starts))
        )
        runs = {
            "groups": ["--by", "group"],
            f"conditions in {len(starts)} trials": ["--by", "condition", "--trials", trials],
            "their time courses": ["--by", "condition", "--trials", trials, "--window=-0.5:3"],
        }
        for count in people // 4, people:
            tables = sorted((folder / "tables").glob("*.csv"))[:count]
            rows = (f"{table.stem},{table.stem},{'ab'[n % 2]}\n" for n, table in enumerate(tables))
            study.write_text("source,participant,group\n" + "".join(rows))
            for name, options in runs.items():
                taken = run("-m", "mien", "compare", *tables, "--study", study, *options, "-o", folder / "out.csv")
                print(f"{count} people, {name}: {taken}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["errors", "planted"])
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--permutations", type=int, default=499, help="fewer than the command's 9,999, for speed")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--video", type=Path)
    options = parser.parse_args()
    if "cost" in options.parts and not options.video:
        parser.error("cost needs --video")
    parts = {
        "cost": lambda: cost(options.video, options.people),
        "errors": lambda: errors(options.studies, options.permutations),
        "planted": lambda: planted(options.studies, options.permutations),
        "make": lambda: make_tables(options.video, options.video.parent, options.people),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name, part in parts.items():
        if name in options.parts:
            part()


if __name__ == "__main__":
    main()
