"""Score blinks, winks, closures and speech on real clips.

    python benchmarks/events.py LABELS CLIPS [--grid GRID] [--tables FOLDER]

LABELS holds `eyes.csv` and `speech.csv`, which are model-labelled by frame; a `partial` closing may be called either
way. CLIPS holds the clips under the names in those tables. GRID is the GRID corpus's folder with `s1` and `alignments`;
only clips whose names start with "s", which no model here is trained on, are used. The thresholds for the lips were
set on the labelled clips, which are too few to split, and those for the sound on GRID's other clips.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import mien

GRID_TICKS_A_SECOND = 25_000
SLACK_SECONDS = 0.1


def results(video, folder):
    """The largest face's rows. They are kept, so that a change of the rules needs no new analysis."""
    path = folder / f"{video.parent.name}-{video.stem}.parquet"
    if not path.exists():
        mien.analyze(video, largest=True, jobs=1, progress=False).to_parquet(path)
    return mien.read_table(path)


def speaking(table):
    is_speaking = np.zeros(len(table), bool)
    for event in mien.find_events(table).query("kind == 'speech'").itertuples():
        is_speaking |= table.time.between(event.onset - 1e-3, event.offset - 1e-3).to_numpy()
    return is_speaking


def score_eyes(table, labels, step, name):
    """Each label is matched with one event of its kind that overlaps it. `step` keeps every so many frames."""
    times = table.groupby("frame").time.first()
    events = mien.find_events(table[table.frame % step == 0]).query("name == 'AU43'")
    counts, unmatched = Counter(), set(events.index)
    for label in labels.sort_values("kind", key=lambda kind: kind == "partial").itertuples():
        start, end = times[label.first], times[min(label.last, times.index[-1])]
        near = events[(events.onset <= end + SLACK_SECONDS) & (events.offset >= start - SLACK_SECONDS)]
        near = near[near.index.isin(unmatched)]
        if label.kind == "partial":
            unmatched -= set(near.index[near.kind != "wink"])
        elif label.kind != "down":
            hits = near[(near.kind == label.kind) & ((near.side == label.side) | (label.kind != "wink"))]
            counts[label.kind, "found" if len(hits) else "missed"] += 1
            unmatched -= set(hits.index[:1])
            if hits.empty:
                print(f"  {name}: missed a {label.kind} at {start:.2f} s")
    for event in events.loc[sorted(unmatched)].itertuples():
        counts[event.kind, "false"] += 1
        print(f"  {name}: a false {event.kind} at {event.onset:.2f} s")
    counts.update(
        ("blink", "both" if side == "both" else "other") for side in events.side[events.kind == "blink"].fillna("")
    )
    return counts


def report_eyes(tables, labels):
    for rate in None, 15:
        counts = Counter()
        for clip, table in tables.items():
            step = max(round(1 / table.time.diff().median() / rate), 1) if rate else 1
            counts += score_eyes(table, labels[labels["clip"] == clip], step, Path(clip).name)
        print("eyes, at about 15 frames a second:" if rate else "eyes, every frame:")
        for kind in "blink", "wink", "closure":
            found, missed, false = (counts[kind, outcome] for outcome in ("found", "missed", "false"))
            score = 2 * found / (2 * found + missed + false)
            print(f"  {kind}: {found} found, {missed} missed, {false} false; F1 {score:.2f}")
        print(
            f"  blinks on both sides: {counts['blink', 'both']} of {counts['blink', 'both'] + counts['blink', 'other']}"
        )


def report_speech(tables, labels, *, muted):
    frames = {"speaking": [], "silent": []}
    for clip, own in labels.groupby("clip"):
        said = speaking(tables[clip].assign(loudness=np.nan) if muted else tables[clip])
        for label in own.itertuples():
            frames[label.state] += said[tables[clip].frame.between(label.first, label.last).to_numpy(bool)].tolist()
    for state, said in frames.items():
        sound = "muted" if muted else "with sound"
        print(f"speech, {sound}: {np.mean(said):.1%} of {len(said):,} {state} frames are taken for speech")


def report_grid(grid, count, folder):
    videos = sorted((grid / "s1").glob("s*.mpg"))
    right, smiles, earlier = {"with sound": [], "muted": [], "with another clip's sound": []}, 0, np.nan
    for video in (videos := videos[:: max(len(videos) // count, 1)][:count]):
        table = results(video, folder)
        words = pd.read_csv(grid / "alignments" / "s1" / f"{video.stem}.align", sep=" ", names=["start", "end", "word"])
        words = words[words.word != "sil"]
        truth = (table.time * GRID_TICKS_A_SECOND).between(words.start.min(), words.end.max(), inclusive="left")
        for frames, loudness in zip(right.values(), (table.loudness, np.nan, earlier), strict=True):
            frames.extend(speaking(table.assign(loudness=loudness)) == truth)
        earlier = table.loudness
        smiles += int((mien.find_events(table).name == "AU12").sum())
    for name, frames in right.items():
        print(f"GRID, {name}: {np.mean(frames):.1%} of {len(frames):,} frames are right")
    print(f"GRID: {smiles} smiles in {len(videos)} clips")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--grid", type=Path)
    parser.add_argument("--grid-clips", type=int, default=100)
    parser.add_argument("--tables", type=Path, help="keep the analyses here; empty it when the model changes")
    options = parser.parse_args()
    eyes, speech = (pd.read_csv(options.labels / name) for name in ("eyes.csv", "speech.csv"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.tables or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        tables = {clip: results(options.clips / clip, folder) for clip in sorted({*eyes["clip"], *speech["clip"]})}
        report_eyes(tables, eyes)
        for muted in True, False:
            report_speech(tables, speech, muted=muted)
        if options.grid:
            report_grid(options.grid, options.grid_clips, folder)


if __name__ == "__main__":
    main()
