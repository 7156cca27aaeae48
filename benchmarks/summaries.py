"""CPU time and peak memory of `mien summary` on made tables: a long one, and one with many ids and trials.

    python benchmarks/summaries.py [--hours 10] [--ids 400] [--suffix .csv]

The tables have every output of the default model, with scores that wander at random, at 30 frames a second.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FPS, PIECE_SECONDS = 30, 120


def make(path, seconds, seconds_an_id):
    import json

    import numpy as np
    import pyarrow as pa
    from scipy.ndimage import gaussian_filter1d
    from scipy.special import expit, softmax

    from mien.facs import ACTION_UNITS, EXPRESSIONS
    from mien.results import schema as known
    from mien.tables.columns import PARQUET_KEY, USUAL_OUTPUTS, as_attrs, table_columns
    from mien.tables.writing import TableWriter

    units = [
        known.action_unit(unit, graded=True, sided=True, graded_sides=True)
        for unit in sorted({*ACTION_UNITS, "AU18", "AU24", "AU28"})
    ]
    schema, count = known.Schema((*USUAL_OUTPUTS, known.expression(EXPRESSIONS), *units)), FPS * PIECE_SECONDS
    waves = 16 * gaussian_filter1d(np.random.default_rng(0).normal(size=(len(schema.columns), count)), 15)
    scores = {
        name: expit(wave + (5 if "confidence" in name else -3))
        for name, wave in zip(schema.columns, waves, strict=True)
    }
    scores |= zip(EXPRESSIONS, softmax(waves[: len(EXPRESSIONS)], axis=0), strict=True)
    columns = {name: values.round(4).astype(np.float32) for name, values in scores.items()}
    columns |= {"source": ["a.mp4"] * count, "status": ["ok"] * count, "expression": ["neutral"] * count}
    with path.open("wb") as file, TableWriter(file, path.suffix) as writer:
        for first in range(0, round(seconds * FPS), count):
            frames = first + np.arange(count)
            columns |= {"frame": frames, "time": (frames / FPS).round(6), "face": frames // round(FPS * seconds_an_id)}
            table = pa.table(columns, metadata={PARQUET_KEY: json.dumps(as_attrs(schema))})
            writer.write(table.select(table_columns(schema))[: round(seconds * FPS) - first])


def measure(label, seconds, seconds_an_id, folder, suffix, *options):
    # A child starts with its parent's peak memory, so the table is made in a process of its own too.
    table = folder / f"table{suffix}"
    subprocess.run([sys.executable, __file__, "--make", table, str(seconds), str(seconds_an_id)], check=True)
    command = [sys.executable, "-m", "mien", "summary", table, *options, "-o", folder / "out.csv", "--force"]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    assert status == 0
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{label}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--ids", type=int, default=400)
    parser.add_argument("--suffix", default=".csv")
    parser.add_argument("--make", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.make:
        make(Path(options.make[0]), *map(float, options.make[1:]))
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.ids:
            trials = folder / "trials.csv"
            trials.write_text("source,start,end\n" + "".join(f"a,{2 * n},{2 * n + 2}\n" for n in range(options.ids)))
            measure(f"{options.ids} ids and trials", 2 * options.ids, 2, folder, options.suffix, "--trials", trials)
        if seconds := 3600 * options.hours:
            measure(f"{options.hours:g} hours of one person", seconds, seconds, folder, options.suffix)


if __name__ == "__main__":
    main()
