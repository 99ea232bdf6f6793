"""One table, saved in the many ways that programs and people save it."""

import bz2
import gzip
import io
import itertools

import numpy as np
import pandas as pd
import pytest

from cospace_app.readers.tables import lines

VALUES = np.random.default_rng(0).normal(size=(12, 3)).round(2) * [1, 100, 4000]
VALUES = VALUES.round(2)
NAMES = ["Zürich", "São Paulo", "Genève", *(f"site {letter}" for letter in "abcdefghi")]
FRAME = pd.DataFrame(VALUES, index=NAMES, columns=["x", "y", "z"])
PLAIN = FRAME.to_csv(index=False)
NAMED = FRAME.to_csv()
BARE = FRAME.to_csv(index=False, header=False)


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, VALUES, **options)
    return text.getvalue()


def spelt(separator, spell):
    return "\n".join(separator.join(spell(value) for value in row) for row in VALUES)


def r_table(names, separator=" "):
    rows = [[f'"{name}"', *map(str, row)] for name, row in zip(names, VALUES, strict=True)]
    return "\n".join(map(separator.join, [['"x"', '"y"', '"z"'], *rows]))


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


WITHOUT_IDS = {
    "header": PLAIN,
    "no header": BARE,
    "pandas default": pd.DataFrame(VALUES).to_csv(),
    "pandas without index": pd.DataFrame(VALUES).to_csv(index=False),
    "pandas without header": pd.DataFrame(VALUES).to_csv(header=False),
    "pandas with spaces": pd.DataFrame(VALUES).to_csv(sep=" "),
    "pandas saved twice": pd.read_csv(io.StringIO(pd.DataFrame(VALUES).to_csv())).to_csv(),
    "pandas reset index": pd.DataFrame(VALUES).reset_index().to_csv(index=False),
    "pandas printed": pd.DataFrame(VALUES).to_string(),
    "R write.table": r_table(range(1, 13)),
    "R write.csv": '"",' + r_table(range(1, 13), ","),
    "savetxt": savetxt(),
    "savetxt header": savetxt(header="x y z"),
    "savetxt comments": savetxt(header="run 3 of 5\nx,y,z", footer="done", delimiter=","),
    "many comments": "# note\n" * 300 + BARE,
    "commented-out row": BARE + "#1,2,3\n",
    "aligned": savetxt(fmt="%12.2f"),
    "fortran": savetxt(fmt="%.8E").replace("E", "D"),
    "counted": "12\n" + savetxt(),
    "counted with width": "12 3\n" + savetxt(),
    "sep line": "sep=;\n" + FRAME.to_csv(index=False, sep=";", decimal=","),
    "decimal commas": spelt(";", lambda value: str(value).replace(".", ",")),
    "decimal commas, spaces": spelt(" ", lambda value: str(value).replace(".", ",")),
    "decimal commas, quoted": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": spelt(",", lambda value: f'"{value:,.2f}"'),
    "thousands points": spelt(";", german),
    "thousands spaces": spelt(";", lambda value: german(value).replace(".", "\u202f")),
    "thousands apostrophes": spelt(";", lambda value: f"{value:,.2f}".replace(",", "'")),
    "accountants": spelt(",", lambda value: f"({-value})" if value < 0 else str(value)),
    "trailing minus": spelt(",", lambda value: f"{-value}-" if value < 0 else str(value)),
    "counting from one": "1,2,3\n" + BARE,
    "dashes for units": PLAIN.replace("z\n", "z\n-,-,-\n"),
    "R saved twice": '"X",' + r_table(range(1, 13), ","),
    "decimal commas, quoted, no header": spelt(",", lambda value: f'"{german(value)}"'),
    "unicode minus": BARE.replace("-", "\u2212"),
    "no-break padding": BARE.replace(",", "\xa0,"),
    "spaces after commas": PLAIN.replace(",", ", "),
    "pipes": PLAIN.replace(",", "|"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator on data": "x,y,z\n" + BARE.replace("\n", ",\n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in PLAIN.splitlines()),
    "empty rows": PLAIN.replace("\n", "\n\n,,\n  \n"),
    "doubled carriage returns": PLAIN.replace("\n", "\r\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "title": "Survey of 2024, second wave\n\n" + PLAIN,
    "title without header": "Survey points\n" + BARE,
    "padded title": "Survey,,\nCount:,12,\n,,\n" + PLAIN,
    "units": PLAIN.replace("z\n", "z\nmm,mm,mm\n"),
    "footer": PLAIN + "\nSource: our own survey\n",
    "unnamed sums": PLAIN + ",".join(map(str, VALUES.sum(axis=0))),
    "fenced": f"```csv\n{PLAIN}```\n",
    "vectors alone": "embedding\n" + "".join(f'"{row}"\n' for row in VALUES.tolist()),
}
WITH_IDS = {
    "row names": NAMED,
    "no header": FRAME.to_csv(header=False),
    "numbered columns": pd.DataFrame(VALUES, NAMES).to_csv(),
    "named corner over numbers": pd.DataFrame(VALUES, NAMES).to_csv(index_label="place"),
    "years": pd.DataFrame(VALUES, NAMES, [2019, 2020, 2021]).to_csv(index_label="Town"),
    "wavelengths": pd.DataFrame(VALUES, NAMES, [400.5, 401.5, 402.5]).to_csv(index_label="sample"),
    "index and names": FRAME.reset_index(names="town").to_csv(),
    "names last": FRAME.assign(town=NAMES).to_csv(index=False),
    "R write.table": r_table(NAMES),
    "R write.table, tabs": r_table(NAMES, "\t").replace('"', ""),
    "R write.csv2": FRAME.to_csv(sep=";", decimal=",", quoting=2),
    "excel": NAMED.replace("\n", "\r\n").encode("cp1252"),
    "excel utf-8": NAMED.encode("utf-8-sig"),
    "excel unicode text": FRAME.to_csv(sep="\t").encode("utf-16"),
    "split accents": NAMED.replace("ü", "u\u0308"),
    "totals": pd.concat([FRAME, FRAME.agg(["sum", "mean"]).rename(str.title).round(2)]).to_csv(),
    "one total": NAMED + f"Total,,,{VALUES[:, 2].sum()}\n",
    "two header rows": ",place,place,height\n" + NAMED,
    "pgvector": pd.DataFrame({"id": NAMES, "n": 5, "v": VALUES.tolist()}).to_csv(index=False),
    "numpy cells": pd.DataFrame({"id": NAMES, "v": list(VALUES)}).to_csv(),
    "name, tab, vector": "".join(f"{n}\t{r}\n" for n, r in zip(NAMES, BARE.split(), strict=True)),
    "gzip": gzip.compress(NAMED.encode()),
    "bzip2": bz2.compress(NAMED.encode()),
}


@pytest.mark.parametrize("form", WITHOUT_IDS)
@pytest.mark.parametrize("filename", ["data.csv", None])
def test_forms_without_ids(read, form, filename):
    table, _ = read(WITHOUT_IDS[form], filename)
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.ids, table.labels, table.pairs) == (None, None, None)


@pytest.mark.parametrize("form", WITH_IDS)
def test_forms_with_ids(read, form):
    table, _ = read(WITH_IDS[form])
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.ids, table.labels, table.pairs) == (NAMES, None, None)


@pytest.mark.parametrize("width", [1, 2, 3, 30])
@pytest.mark.parametrize("whole", [False, True])
def test_every_combination_that_pandas_writes(read, width, whole):
    values = np.random.default_rng(1).normal(50, 30, size=(20, width))
    values = values.astype(int) if whole else values
    names = [f"Sample {number}" for number in range(20)]
    styles = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", ".")]
    for (separator, mark), header, index in itertools.product(styles, [True, False], [True, False]):
        frame = pd.DataFrame(values, names).add_prefix("v")
        text = frame.to_csv(sep=separator, decimal=mark, header=header, index=index)
        if width == 1 and mark == "," and not index and not whole:
            continue
        table, _ = read(text)
        np.testing.assert_array_equal(table.values, values, text)
        assert table.ids == (names if index else None), text


def test_the_report_says_how_the_file_was_read(read):
    text = "Survey\n\n" + FRAME.assign(note="a").to_csv(sep=";", decimal=",", index_label="id")
    _, report = read(text.encode("cp1252"), label_column="none")
    assert report.model_dump(exclude_defaults=True, exclude={"notes"}) == {
        "format": "table",
        "encoding": "windows-1252",
        "separator": ";",
        "decimal": ",",
        "header": True,
        "skip_rows": 2,
        "id_column": "id",
        "ignore_columns": ["note"],
    }


def test_records_may_straddle_blocks(read, monkeypatch):
    values = np.random.default_rng(2).normal(size=(400, 3))
    names = [f'line\n"{row}",\nmore' for row in range(400)]
    monkeypatch.setattr(lines, "_BLOCK", 997)
    table, _ = read(pd.DataFrame(values, names).to_csv() + "\nSource: us\n")
    np.testing.assert_array_equal(table.values, values)
    assert table.ids == names


def test_a_decimal_comma_may_first_appear_late(read, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 997)
    table, _ = read("4;7\n" * 1000 + "1,5;2\n")
    assert table.values[-1].tolist() == [1.5, 2]
