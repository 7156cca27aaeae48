"""CPU time of every command and of its Python call: `python -m benchmarks.commands DATA CLIP WORK [NAME...]`.

CLIP is a short video of one face. The inputs are made from it once, in the folder WORK, with noise added to the
repeated scores. Each case runs in a new process on one core, start-up included. Names choose the cases that hold them.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FPS, LONG_SECONDS, SMALL_TABLES, TRIAL_SECONDS, PICTURES = 30, 7200, 400, 8, 3000

# Each command, and the Python call that does the same. Whatever they write is named "out...".
CASES = {
    "--help": ("--help", None),
    "analyze --help": ("analyze --help", None),
    "demo": ("demo --force", None),
    "analyze, a clip": ("analyze clip.mp4 -o out.csv", "mien.analyze('clip.mp4')"),
    "analyze, a clip, to Parquet": ("analyze clip.mp4 -o out.parquet", None),
    "analyze, a clip, to a terminal": ("analyze clip.mp4", None),
    "analyze, a clip, as OpenFace": ("analyze clip.mp4 --format openface -o out.csv", None),
    "analyze, a clip, as py-feat": ("analyze clip.mp4 --format py-feat -o out.csv", None),
    "analyze, a clip, with a baseline": ("analyze clip.mp4 --baseline 0:2 -o out.csv", None),
    "analyze, 3,000 crops, to one table": ("analyze crops --cropped -o out.csv", "mien.analyze('crops', cropped=True)"),
    "analyze, 3,000 crops, to a folder": ("analyze crops --cropped -o out/", None),
    "analyze, 3,000 crops, done before": ("analyze crops --cropped -o done/", None),
    "analyze, a clip, with no baseline": ("analyze clip.mp4 --baseline none -o out.csv", None),
    "analyze, a clip, with a recorded baseline": ("analyze clip.mp4 --baseline videos/0.mp4 -o out.csv", None),
    "analyze, a clip, with the large model": (
        "analyze clip.mp4 --model large -o out.csv",
        "mien.analyze('clip.mp4', 'large')",
    ),
    "render, a clip": ("render clip.mp4 -o out.mp4", "mien.render('clip.mp4', 'out.mp4')"),
    "read_table, 2 hours": (None, "mien.read_table('long.csv')"),
    "smooth, 2 hours": (None, "mien.smooth(mien.read_table('long.parquet'))"),
    "events, 2 hours, to ELAN": ("events long.csv -o out.eaf", None),
    "summary, 2 hours with no record": ("summary bare.csv -o out.csv", None),
    "summary, 2 hours saved by a spreadsheet": ("summary edited.csv -o out.csv", None),
    "read_table, 2 hours saved by a spreadsheet": (None, "mien.read_table('edited.csv')"),
    "summary, 2 hours of Parquet": ("summary long.parquet -o out.csv", None),
    "summary, 2 hours, with a baseline": ("summary long.csv --baseline 0:2 -o out.csv", None),
    "synchrony, an hour of two people": ("synchrony pair.csv -o out.csv", "mien.synchrony('pair.csv')"),
    "conversation, an hour of two people": ("conversation pair.csv -o out.csv", "mien.conversation('pair.csv')"),
    "synchrony, 400 tables, with a study": ("synchrony study --study study.xlsx --score pain -o out.csv", None),
    "compare, 400 tables, by group": (
        "compare study --study study.xlsx --by group -o out.csv",
        "mien.compare('study', by='group', study='study.xlsx')",
    ),
    "compare, 400 tables, over time": (
        "compare study --study study.xlsx --trials study-trials.csv --by kind --window=0:3 -o out.csv",
        None,
    ),
    "train, 3,000 crops, not yet aligned": ("train expression labels.csv --cropped -o out.mien", None),
    "train, 3,000 crops": ("train expression labels.csv --cropped -o out.mien", None),
    "train, AUs of 288 faces": ("train action-units units --cropped -o out.mien", None),
    "evaluate, 3,000 crops": ("evaluate labels.csv --cropped -o out/", None),
    "evaluate, AUs of 288 faces": ("evaluate units --cropped -o out/", None),
    "evaluate, 3,000 crops, four folds": ("evaluate labels.csv --cropped --method heads --folds 4", None),
}
for size, tables, trials in (
    ("a clip", "clip.csv", "clip-trials.csv"),
    ("2 hours", "long.csv", "long-trials.csv"),
    ("400 tables", "study", "study-trials.csv"),
):
    study = f"--study {Path(tables).stem}.xlsx --score pain"
    CASES |= {
        f"events, {size}, with a study": (f"events {tables} {study} -o out.csv", None),
        f"summary, {size}, with a study": (f"summary {tables} {study} -o out.csv", None),
        f"epochs, {size}, with a study": (f"epochs {tables} --trials {trials} {study} -o out.csv", None),
        f"report, {size}, with a study": (f"report {tables} {study} -o out.html", None),
        f"summary, {size}, by trial, to a workbook": (f"summary {tables} --trials {trials} -o out.xlsx", None),
        f"events, {size}": (f"events {tables} -o out.csv", f"mien.find_events('{tables}')"),
        f"summary, {size}": (f"summary {tables} -o out.csv", f"mien.summarize('{tables}')"),
        f"summary, {size}, by trial": (f"summary {tables} --trials {trials} -o out.csv", None),
        f"epochs, {size}": (f"epochs {tables} --trials {trials} -o out.csv", f"mien.epochs('{tables}', '{trials}')"),
        f"epochs, {size}, plotted": (f"epochs {tables} --trials {trials} --by kind --plot out.png -o out.csv", None),
        f"report, {size}": (f"report {tables} -o out.html", f"mien.report('{tables}', 'out.html')"),
    }
CASES["code, 50 frames of a clip"] = (
    "code clip.csv --frames 50 -o out.html",
    "mien.code('clip.csv', 'out.html', frames=50)",
)
CASES["code, 50 frames of 400 tables"] = ("code study --frames 50 -o out.html", None)


def make_inputs(data, clip):
    import numpy as np
    import pandas as pd

    import mien
    from mien.outputs import RESULTS, OutputFile, read_record
    from mien.tables.columns import schema_of
    from mien.tables.writing import write_table

    shutil.copy(clip, "clip.mp4")
    Path("videos").mkdir()
    for number in range(SMALL_TABLES):
        os.link("clip.mp4", f"videos/{number}.mp4")
    run("-m", "mien", "analyze", "clip.mp4", "-o", "clip.csv")
    short, record, rng = mien.read_table("clip.csv"), read_record(Path("clip.csv")), np.random.default_rng(0)
    scores = [name for output in schema_of(short).outputs if output.range == (0, 1) for name in output.scores[:1]]

    def repeated(seconds, source, face=0):
        frames = np.arange(round(seconds * FPS))
        table = short.iloc[(frames + rng.integers(len(short))) % len(short)].reset_index(drop=True)
        noisy = table[scores] + rng.normal(0, 0.02, (len(table), len(scores)))
        table[scores] = noisy.clip(0, 1).round(4).astype(np.float32)
        return table.assign(source=source, frame=frames, time=(frames / FPS).round(6), face=table.face + face)

    def save(table, name):
        """With a record, as `mien analyze` would have left it."""
        source = table.source.iloc[0]
        known = {"source": source, "path": str(Path(source).absolute()), "duration": table.time.max()}
        with OutputFile(name, RESULTS).written(record | {"inputs": [record["inputs"][0] | known]}) as partial:
            write_table(table, partial)

    def write_trials(name, sources, seconds):
        starts = range(1, seconds - TRIAL_SECONDS + 2, TRIAL_SECONDS)
        rows = [(source, at, at + 3, "ab"[n % 2]) for source in sources for n, at in enumerate(starts)]
        pd.DataFrame(rows, columns=["source", "start", "end", "kind"]).to_csv(f"{name}-trials.csv", index=False)

    def write_study(name, sources):
        """Each participant has two recordings, and each recording shares a session with another participant's."""
        rows = [(source, f"P{n // 2}", n // 4 * 2 + n % 2, 0, "ab"[n // 2 % 2]) for n, source in enumerate(sources)]
        table = pd.DataFrame(rows, columns=["source", "participant", "session", "offset", "group"])
        table.to_excel(f"{name}.xlsx", index=False)

    long = repeated(LONG_SECONDS, "long.mp4")
    for name in "long.csv", "long.parquet":
        save(long, name)
    write_table(long, "bare.csv")
    long.to_csv("edited.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    pair = pd.concat(repeated(LONG_SECONDS // 2, "pair.mp4", face) for face in (0, 1)).dropna(subset="face")
    save(pair.sort_values("frame", kind="stable"), "pair.csv")
    Path("study").mkdir()
    for number in range(SMALL_TABLES):
        save(repeated(len(short) / FPS, f"videos/{number}.mp4"), f"study/{number}.csv")
    for name, sources in {"clip": ["clip"], "long": ["long"], "study": range(SMALL_TABLES)}.items():
        write_study(name, sources)
    write_trials("clip", ["clip"], int(short.time.max()))
    write_trials("long", ["long"], LONG_SECONDS)
    write_trials("study", range(SMALL_TABLES), int(short.time.max()))

    labels = pd.read_csv(data / "ravdess" / "labels.csv").sample(PICTURES, random_state=0)
    Path("crops").mkdir()
    labels["path"] = [shutil.copy(data / "ravdess" / path, f"crops/{n}{path[-4:]}") for n, path in labels.path.items()]
    labels.to_csv("labels.csv", index=False)
    Path("units").symlink_to(data / "action-units" / "validation")
    run("-m", "mien", "analyze", "crops", "--cropped", "-o", "done/")
    for labelled in "labels.csv", "units":  # so that their aligned faces are in the cache
        run("-m", "mien", "evaluate", labelled, "--cropped")


def run(*arguments, cache="cache", terminal=False):
    """Its CPU seconds and peak megabytes."""
    for old in Path().glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    screen, output = os.openpty()
    with Path("messages").open("w") as messages:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=output if terminal else subprocess.DEVNULL,
            stderr=messages,
            env={**os.environ, "MIEN_CACHE": cache},
        )
    _, status, usage = os.wait4(process.pid, 0)
    os.close(screen)
    os.close(output)
    assert status == 0, Path("messages").read_text()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main(data, clip, work, *names):
    data, clip = Path(data).absolute(), Path(clip).absolute()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    Path(work).mkdir(exist_ok=True)
    os.chdir(work)
    if not Path("done").exists():
        # A child starts with its parent's peak memory, so the inputs are made in a process of their own.
        if not (child := os.fork()):
            make_inputs(data, clip)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    print("| Case | Command, s | MB | Python, s |\n|---|---|---|---|")
    for name, (command, call) in CASES.items():
        if not names or any(part in name for part in names):
            options = {"cache": "out-cache" if "not yet" in name else "cache", "terminal": "terminal" in name}
            by_command = "{:.2f} | {:.0f}".format(*run("-m", "mien", *command.split(), **options)) if command else " |"
            by_call = f"{run('-c', f'import mien; {call}')[0]:.2f}" if call else ""
            print(f"| {name} | {by_command} | {by_call} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
