"""Random labels tables: however one is saved it gives its own values, and however it is damaged, rows or one line."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mien.datasets import read_labels
from mien.errors import DataError

HEADERS = {
    "path": ["path", "File name", "IMAGE"],
    "subject": ["subject", "Participant ID"],
    "expression": ["expression", "Emotion"],
    "AU04": ["AU04", "au4", "AU 4"],
    "AU12_intensity": ["AU12_intensity", "AU12 int"],
}
NAMES = ["a", "é 얼굴", "x,y", "x;y", 'say "ah"', "=1+1", "# 1", "it's"]


def random_labels(rng):
    size = rng.integers(1, 7)
    return pd.DataFrame(
        {
            "path": [f"{rng.choice(NAMES)}{row}.jpg" for row in range(size)],
            "subject": rng.choice(["p1", "McKay", "12", "sub 3"], size),
            "expression": rng.choice(np.array(["fear", "happily surprised", None]), size),
            "AU04": rng.choice([0, 0.5, 1, np.nan], size),
            "AU12_intensity": rng.choice([0, 1.5, 3, np.nan], size),
        }
    )


def rows_of(labels, rng):
    """With the columns in any order and spelling, and any word for a blank."""
    columns, blank = rng.permutation(list(HEADERS)), str(rng.choice(["", "NA", "#N/A"]))
    cells = labels[columns].astype(object).where(labels[columns].notna(), blank)
    return [[str(rng.choice(HEADERS[name])) for name in columns], *cells.to_numpy().tolist()]


def as_spreadsheet_text(rows, rng):
    separator, text = str(rng.choice([",", ";", "\t"])), io.StringIO()
    point = "," if separator == ";" else "."
    quoting = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=str(rng.choice(["\n", "\r\n"])))
    writer.writerows([["Study 2"], []] * rng.integers(2))
    for row in rows:
        writer.writerow(f"{cell:g}".replace(".", point) if isinstance(cell, float) else cell for cell in row)
        writer.writerows([[""] * len(row)] * rng.integers(2))
    return "\ufeff" * rng.integers(2) + text.getvalue()


def by_a_spreadsheet(rows, folder, rng):
    (folder / "labels.csv").write_bytes(as_spreadsheet_text(rows, rng).encode())


def as_a_workbook(rows, folder, rng):
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, rng.integers(1, 4)):
        for column, value in enumerate(row, 1):
            cell = book.active.cell(number, column, value)
            cell.data_type = "s" if isinstance(value, str) else "n"
    book.save(folder / "labels.xlsx")


def by_r(rows, folder, rng):
    """`write.csv` leaves the header of its row numbers empty, and `write.table` leaves it out."""

    def typed(cell):
        is_text = isinstance(cell, str) and cell not in ("", "NA", "#N/A")
        return '"' + cell.replace('"', '""') + '"' if is_text else "NA" if isinstance(cell, str) else f"{cell:g}"

    separator = str(rng.choice([",", " ", "\t"]))
    header = ['""'] * (separator == ",") + [typed(name.replace(" ", ".")) for name in rows[0]]
    lines = [header, *([f'"{number}"', *map(typed, row)] for number, row in enumerate(rows[1:], 1))]
    (folder / "labels.csv").write_bytes("".join(separator.join(line) + "\n" for line in lines).encode())


@pytest.mark.parametrize("save", [by_a_spreadsheet, as_a_workbook, by_r])
@pytest.mark.parametrize("seed", range(12))
def test_a_table_gives_its_own_values_however_it_is_saved(tmp_path, save, seed):
    rng = np.random.default_rng(seed)
    labels = random_labels(rng)
    save(rows_of(labels, rng), tmp_path, rng)
    table = read_labels(tmp_path)
    assert table.path.tolist() == [str(tmp_path / name) for name in labels.path]
    for column in ("subject", "expression"):
        assert table[column].fillna("").tolist() == labels[column].fillna("").tolist()
    present = np.where(labels.AU12_intensity.isna(), np.nan, labels.AU12_intensity >= 1)
    np.testing.assert_array_equal(table[["AU04", "AU12_intensity", "AU12"]].T, [*labels.iloc[:, 3:].T.values, present])


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_table_gives_valid_labels_or_one_line_that_names_it(tmp_path, seed):
    rng = np.random.default_rng(seed)
    text = list(as_spreadsheet_text(rows_of(random_labels(rng), rng), rng))
    for place in rng.integers(len(text), size=3):
        text[place] = str(rng.choice(["", '"', ",", ";", "\n", "\r", "\0", "9", "-", "~", "inf"]))
    (file := tmp_path / "labels.csv").write_bytes("".join(text[: rng.choice([len(text), len(text) // 2])]).encode())
    try:
        table = read_labels(file)
    except DataError as error:
        assert str(error).startswith(str(file)) and "\n" not in str(error)
    else:
        assert table.path.is_unique and table.subject.notna().all()
        assert table.filter(regex=r"^AU\d\d$").fillna(0).stack().between(0, 1).all()
