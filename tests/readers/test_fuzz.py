"""Whatever the bytes, the answer is a sound table or an `InputError`."""

import gzip
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cospace_app.readers import ReadLimits, ReadOptions, read_file
from cospace_core.data.table import check_finite, check_lengths
from cospace_core.errors import InputError

EXAMPLES = int(os.environ.get("COSPACE_FUZZ_EXAMPLES", "150"))
LIMITS = ReadLimits(max_bytes=1 << 24)
fuzz = settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)

CELLS = [
    *(
        "0",
        "1",
        "2",
        "3",
        "007",
        "-1.5",
        "2,5",
        "1,234",
        "1.234",
        "1e999",
        "9" * 30,
        "\u22124",
        "²",
        "٣",
    ),
    *("", " ", "NA", "-", "a", "é", "id", "label", "source", "target", "index", "Total", "true"),
    *(
        '"',
        '"a"',
        '"a,b"',
        "#",
        "# a",
        "[1, 2]",
        '"[1,2]"',
        "[",
        "(3)",
        "{}",
        "\0",
        "\x1f",
        "\xa0",
        "sep=;",
    ),
]
rows = st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=8)
grids = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(st.sampled_from(CELLS[:6] * 8 + CELLS), min_size=width, max_size=width), max_size=9
    )
)
columns = st.sampled_from(["0", "1", "2", "id", "none", ""])
options = (
    st.just({})
    | st.fixed_dictionaries(
        {},
        optional={
            "header": st.booleans(),
            "pairs": st.booleans(),
            "row_limit": st.sampled_from([1, 2, 10**30]),
            "skip_rows": st.sampled_from([0, 1, 10**30]),
            "decimal": st.sampled_from(".,"),
        },
    )
    | st.dictionaries(
        st.sampled_from(["id_column", "label_column", "weight_column", "ignore_columns", "key"]),
        columns,
    )
    | st.dictionaries(st.sampled_from(["separator", "encoding"]), st.text(max_size=2))
)
documents = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.5, 2**63, "", "a", "1.5", "[1, 2]"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["id", "ids", "data", "columns", "label", "0", "v"]), inner
        )
    ),
    max_leaves=16,
)


def samples():
    values = np.arange(24.0).reshape(6, 4) / 7
    frame = pd.DataFrame(values, list("abcdef"), list("wxyz"))
    savers = {
        "npy": lambda file: np.save(file, values),
        "npz": lambda file: np.savez(file, X=values, ids=list("abcdef")),
        "sparse": lambda file: sp.save_npz(file, sp.csc_array(values), compressed=False),
        "mat": lambda file: scipy.io.savemat(file, {"X": values}),
        "parquet": frame.to_parquet,
        "csv": frame.to_csv,
        "gz": lambda file: file.write(gzip.compress(frame.to_csv().encode(), mtime=0)),
        "bin": lambda file: file.write(b"2 2\n" + (b"a " + values[0, :1].tobytes()) * 2),
    }
    for ending, save in savers.items():
        save(file := io.BytesIO())
        yield f"a.{ending}", file.getvalue()


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "body"

    def attempt(content, filename, options=None):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        try:
            table, report = read_file(path, filename, ReadOptions(**options or {}), LIMITS)
        except InputError as error:
            error.detail.encode()
            return
        assert table.rows > 0
        assert table.values.dtype in (np.float32, np.float64)
        check_finite(table.values, "values", missing=True)
        per_row = {"ids": table.ids, "labels": table.labels, "pairs": table.pairs}
        check_lengths(table.rows, "table", weights=table.weights, **per_row)
        assert {type(name) for name in table.ids or []} in (set(), {str}, {int})
        report.model_dump_json()

    return attempt


@fuzz
@given(
    rows | grids,
    st.sampled_from(",;\t "),
    st.sampled_from(["a.csv", "a.csv", "a.vec", None]),
    options,
)
def test_text(attempt, rows, separator, filename, options):
    attempt("\n".join(map(separator.join, rows)).encode(), filename, options)


@fuzz
@given(st.lists(documents, min_size=1, max_size=3), options)
def test_json(attempt, documents, options):
    attempt("\n".join(map(json.dumps, documents)).encode(), "a.json", options)


@fuzz
@given(
    st.binary(max_size=64), st.sampled_from([None, "a.vec", "a.bin", "a.json", "a.npy", "a.npz"])
)
def test_bytes(attempt, content, filename):
    attempt(content, filename)


@fuzz
@given(
    st.sampled_from(list(samples())),
    st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=2)), max_size=3),
)
def test_damaged_files(attempt, sample, damage):
    filename, content = sample[0], bytearray(sample[1])
    for place, patch in damage:
        at = int(place * len(content))
        content[at : at + max(1, len(patch))] = patch
    attempt(bytes(content), filename)


@fuzz
@given(
    st.lists(st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=3), min_size=3, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", ".")]),
    st.booleans(),
    st.booleans(),
)
def test_what_pandas_writes_is_read_right(tmp_path_factory, rows, style, header, index):
    frame = pd.DataFrame(rows, [f"row {n}" for n in range(len(rows))])
    path = tmp_path_factory.getbasetemp() / "frame.csv"
    frame.to_csv(path, sep=style[0], decimal=style[1], header=header, index=index)
    np.testing.assert_array_equal(read_file(path)[0].values, rows)
