import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

VALUES = np.random.default_rng(0).normal(size=(8, 3)).round(3) * [1, 1e-9, 1e12]
VALUES = np.array([[float(f"{value:.12g}") for value in row] for row in VALUES])
NAMES = [f"n{row}" for row in range(8)]
TABLE = [["name", "x", "y", "z"], *([n, *r] for n, r in zip(NAMES, VALUES.tolist(), strict=True))]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        TABLE[1:],
        [[], [], *([None, None, *row] for row in TABLE)],
        [["Survey"], ["Made", datetime.date(2024, 1, 2)], [], *TABLE[:4], [], *TABLE[4:]],
        [*TABLE, ["Total", *VALUES.sum(axis=0)], [], ["Source: us"]],
        [[str(cell) for cell in row] for row in TABLE],
        [[row[0], str(row[1]).replace(".", ","), *row[2:]] for row in TABLE],
    ],
    ids=["plain", "no header", "offset", "title", "total", "text", "text with commas"],
)
def test_forms(read, rows):
    table, report = read(workbook(Cover=[["Our survey", 2024]], Data=rows), None)
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.ids, report.sheet) == (NAMES, "Data")


def test_pandas_default(read):
    file = io.BytesIO()
    pd.DataFrame(VALUES).to_excel(file)
    table, _ = read(file.getvalue(), "a.xlsx")
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.ids is None


def test_several_tables_need_a_sheet(read, refusal):
    content = workbook(One=TABLE, Two=TABLE[:5])
    assert "'One', 'Two'. Choose one with `sheet`" in refusal(content)
    assert "no sheet 'Three'" in refusal(content, sheet="Three")
    assert read(content, sheet="two")[0].rows == 4


def test_a_faulty_cell_is_named_by_the_sheets_own_row_number(refusal):
    content = workbook(Data=[[], [], *TABLE, ["last", 1, "#DIV/0!", 3]])
    assert "'#DIV/0!' at line 12 (row 8), column 'y'" in refusal(content)


def test_long_ids_keep_their_digits(read):
    rows = [["id", "x"], [123456789012345, 0.5], [123456789012346, 1.5]]
    assert read(workbook(Data=rows))[0].ids == [123456789012345, 123456789012346]
