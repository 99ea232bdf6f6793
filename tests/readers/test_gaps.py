"""Missing values, text categories, groups, and tables that lie on their side."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp

from cospace_app.readers import ReadOptions, read_array, read_frame
from cospace_app.readers.tables import lines
from cospace_client.frames import to_arrow

VALUES = np.random.default_rng(0).normal(size=(60, 3)).round(3)
IDS = [f"s{row}" for row in range(60)]
FRAME = pd.DataFrame(VALUES, IDS, list("pqr"))
TEXT = {"sex": ["f", "m"] * 30, "stage": ["I", "II", None] * 20}


@pytest.mark.parametrize("gap", ["", "NA", "nan", "#N/A", "?"])
@pytest.mark.parametrize("ids", [True, False])
def test_missing_values_are_kept_and_counted(read, gap, ids):
    holes = np.zeros(VALUES.shape, bool)
    holes[[0, 5, 59], [1, 0, 2]] = True
    table, report = read(FRAME.mask(holes).to_csv(na_rep=gap, index=ids))
    np.testing.assert_array_equal(table.values, np.where(holes, np.nan, VALUES))
    assert report.missing_values == 3
    assert "the first at row 0, column 'q'" in report.notes[-1]


def test_a_column_may_start_empty(read):
    table, _ = read("x,y\n" + "1.5,\n" * 300 + "1.5,2\n")
    assert table.values[-1].tolist() == [1.5, 2]


def test_rows_without_values_are_absent_if_ids_keep_the_others_apart(read):
    frame = FRAME.copy()
    frame.iloc[[0, 8]] = np.nan
    table, report = read(frame.to_csv(na_rep="NA"))
    assert (table.ids, report.absent_rows) == (list(frame.dropna().index), 2)
    np.testing.assert_array_equal(read(frame.to_csv(na_rep="NA", index=False))[0].values, frame)


def test_a_failed_request_is_an_absent_row(read):
    records = [{"id": "a", "v": [1, 2]}, {"id": "b", "error": "busy"}, {"id": "c", "v": [3, 4]}]
    table, report = read("\n".join(map(json.dumps, records)), "a.jsonl")
    assert (table.ids, report.absent_rows) == (["a", "c"], 1)


@pytest.mark.parametrize("numbers", [3, 0])
def test_text_that_repeats_gives_categories(read, numbers):
    table, report = read(FRAME.iloc[:, :numbers].assign(**TEXT).to_csv(index_label="id"))
    assert (table.ids, table.columns, table.categories) == (IDS, numbers, TEXT)
    assert report.category_columns == list(TEXT)


def test_groups(read):
    table, report = read(FRAME.assign(day=[1, 2] * 30).to_csv(), group_column="day")
    assert (table.groups, table.columns, report.group_column) == ([1, 2] * 30, 3, "day")


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_transpose_turns_a_table_with_its_names(read, save):
    frame = FRAME.assign(label=[1, 2] * 30, day=[7, 8, 9] * 20).T
    table, report = read(save(frame), transpose=True, group_column="day", row_limit=50)
    np.testing.assert_array_equal(table.values, VALUES[:50])
    assert (table.ids, table.column_names, report.transpose) == (IDS[:50], list("pqr"), True)
    assert (table.labels[:2], table.groups[:3]) == ([1, 2], [7, 8, 9])


def test_transpose_turns_arrays(read):
    scipy.io.savemat(mat := io.BytesIO(), {"X": VALUES.T, "Y": [1, 2] * 30})
    scipy.io.mmwrite(market := io.BytesIO(), sp.coo_array(VALUES.T))
    table, _ = read(mat.getvalue(), transpose=True)
    assert (table.values.tolist(), table.labels) == (VALUES.tolist(), [1, 2] * 30)
    np.testing.assert_array_equal(
        read(market.getvalue(), transpose=True)[0].values.toarray(), VALUES
    )
    turned, _ = read_array(VALUES.T, "x", ReadOptions(transpose=True))
    np.testing.assert_array_equal(turned.values, VALUES)


@pytest.mark.parametrize("convert", [lambda frame: to_arrow(frame, "x"), pa.Table.from_pandas])
def test_a_frame_in_memory_is_read_as_its_file_is(read, convert):
    frame = FRAME.assign(cluster=[1, 2] * 30, **TEXT)
    (table, report), (saved, _) = read_frame(convert(frame), "x"), read(frame.to_csv())
    np.testing.assert_array_equal(table.values, saved.values)
    for field in ("ids", "labels", "column_names", "categories"):
        assert getattr(table, field) == getattr(saved, field) is not None
    assert report.label_column == "cluster"


def test_a_plain_frame_has_no_names():
    table, _ = read_frame(to_arrow(pd.DataFrame(VALUES), "x"), "x")
    assert (table.ids, table.column_names, table.columns) == (None, None, 3)


@pytest.mark.parametrize("odd", ["", "\n", "# a note\n", ",,,\n"])
def test_regular_and_odd_blocks_give_the_same_rows_and_lines(read, refusal, monkeypatch, odd):
    monkeypatch.setattr(lines, "_BLOCK", 200)
    text = FRAME.to_csv().replace("s30,", odd + "s30,")
    assert read(text)[0].values.tolist() == VALUES.tolist()
    line = 42 + odd.count("\n")
    assert f"line {line} (row 40)" in refusal(text.replace(f"s40,{VALUES[40, 0]}", "s40,inf"))


def test_packed_bits_get_a_hint_and_pixels_do_not():
    random = np.random.default_rng(0)
    bits = np.packbits(random.normal(size=(50, 256)) + random.normal(size=256) > 0, axis=1)
    pixels = (random.integers(0, 220, (50, 1)) + random.integers(0, 30, (50, 32))).astype(np.uint8)
    assert "unpackbits" in read_array(bits, "x")[1].notes[0]
    assert read_array(pixels, "x")[1].notes == []
