"""Ordinary files in which a part could be taken for the whole, or a key for a feature."""

import base64
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import pdist, squareform

from cospace_core.data.table import with_row_names

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(12, 4)).round(3)
IDS = [f"doc{row}" for row in range(12)]
FRAME = pd.DataFrame(VALUES, columns=list("pqrs"))
DISTANCES = squareform(pdist(VALUES)).round(4)


def lines(record):
    rows = zip(IDS, VALUES.tolist(), strict=True)
    return "".join(json.dumps(record(name, row)) + "\n" for name, row in rows)


def records(record):
    return list(map(json.loads, lines(record).splitlines()))


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def packed(row, dtype="<f4"):
    return base64.b64encode(np.array(row, dtype).tobytes()).decode()


def reply(name, *vectors):
    data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
    body = {"data": data, "usage": {"prompt_tokens": 7, "total_tokens": 7}}
    return {"id": f"r-{name}", "custom_id": name, "response": {"status_code": 200, "body": body}}


def with_key(name, keys, position=0, **options):
    frame = FRAME.copy()
    frame.insert(position, name, keys)
    return frame.to_csv(index=False, **options)


POINTS = records(lambda name, row: {"id": name, "payload": {"n": 3}, "vector": row})
LONG = FRAME.assign(sample=IDS).melt("sample")
BURIED = {
    "batch.jsonl": lines(reply),
    "batch of base64.jsonl": lines(lambda name, row: reply(name, packed(row))),
    "batch in quotes.jsonl": lines(lambda name, row: reply(name, list(map(str, row)))),
    "base64.jsonl": lines(lambda name, row: {"id": name, "n": 3, "embedding": packed(row)}),
    "doubles.jsonl": lines(lambda name, row: {"id": name, "vector": packed(row, "<f8")}),
    "base64.csv": pd.DataFrame({"id": IDS, "n": 3, "emb": map(packed, VALUES)}).to_csv(),
    "wrapped.csv": pd.DataFrame({"id": IDS, "n": 3, "v": VALUES[:, None].tolist()}).to_csv(),
    "scroll.json": json.dumps({"result": {"points": POINTS, "next": None}, "time": 0.1}),
    "hits.json": json.dumps({"shards": {"total": 1}, "hits": {"total": {"n": 9}, "hits": POINTS}}),
    "schema.json": FRAME.assign(id=IDS).to_json(orient="table"),
    "fetch.json": json.dumps({"vectors": {it["id"]: it for it in POINTS}, "namespace": ""}),
    "nested.parquet": parquet(id=IDS, n=[3] * 12, embedding=VALUES[:, None].tolist()),
    "structs.parquet": parquet(id=IDS, n=[3] * 12, a=[{"b": {"c": list(row)}} for row in VALUES]),
    "blobs.parquet": parquet(id=IDS, n=[3] * 12, vector=list(map(bytes, VALUES.astype("<f4")))),
    "json.parquet": parquet(id=IDS, v=VALUES.tolist(), meta=pa.array(["{}"] * 12, pa.json_())),
    "long.csv": LONG.to_csv(index=False),
    "long with index.csv": LONG[["variable", "sample", "value"]].to_csv(),
    "samples in rows.csv": FRAME.assign(box="[0, 1]", id=IDS).to_csv(index=False),
}


@pytest.mark.parametrize("filename", BURIED)
def test_the_matrix_is_found_wherever_it_lies(read, filename):
    table, _ = read(BURIED[filename], filename)
    np.testing.assert_allclose(table.values, VALUES, rtol=1e-6)
    assert table.ids == IDS


@pytest.mark.parametrize(
    ("content", "filename", "column"),
    [
        (lines(lambda name, row: reply(name, row, row)), "a.jsonl", "response.body.data"),
        (parquet(n=range(5, 17), tokens=[[row, row] for row in VALUES.tolist()]), "a", "tokens"),
        (with_key("v", ["0.1|0.2|0.3|0.4|0.5"] * 12), "a.csv", "v"),
        (lines(lambda _, row: {"n": 3, "embedding": packed([1e30] * 9)}), "a.jsonl", "embedding"),
    ],
    ids=range(4),
)
def test_a_reading_that_would_drop_most_numbers_is_refused(
    read, refusal, content, filename, column
):
    assert f"most of its numbers in column '{column}'" in refusal(content, filename)
    assert column in read(content, filename, ignore_columns=column)[1].ignore_columns


def test_one_of_several_lists_of_records_is_chosen_by_key(read, refusal):
    content = json.dumps({"train": POINTS, "test": POINTS[:5]})
    assert "`key`" in refusal(content, "a.json")
    table, report = read(content, "a.json", key="test")
    assert (table.ids, report.notes[-1]) == (IDS[:5], "Not used: 'train'.")


@pytest.mark.parametrize("closed", ["right", "left"])
def test_bins_are_text(read, closed):
    bins = pd.cut(np.arange(1, 13), [0, 5, 9, 20], right=closed == "right")
    table, _ = read(FRAME.assign(age=bins).to_csv(index=False))
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.labels == list(map(str, bins))


@pytest.mark.parametrize(
    ("name", "keys", "position"),
    [
        ("Subject No", list(range(1001, 1013)), 0),
        ("patient_number", RANDOM.permutation(900)[:12].tolist(), 2),
        ("SEQN", list(range(700, 760, 5)), 0),
        ("Tier", RANDOM.permutation(range(500, 512)).tolist(), 0),
        ("eid", RANDOM.integers(10**6, 6 * 10**6, 12).tolist(), 0),
        ("#SampleID", [f"10317.{number}" for number in range(1, 13)], 0),
    ],
)
def test_a_key_of_numbers_gives_the_ids(read, name, keys, position):
    table, _ = read(with_key(name, keys, position, sep="\t"))
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.ids == keys


@pytest.mark.parametrize("name", ["age", "population", "x", "words"])
def test_a_first_column_of_measurements_is_no_key(read, name):
    rising = {"x": range(0, 24, 2), "age": range(20, 80, 5)}
    numbers = rising.get(name, RANDOM.permutation(90)[:12])
    table, _ = read(with_key(name, numbers))
    assert (table.columns, table.ids) == (5, None)


def test_a_key_that_repeats_is_no_feature(read):
    table, report = read(with_key("subject", np.repeat([1, 2, 3], 4)))
    assert (table.columns, table.ids, report.ignore_columns) == (4, None, ["subject"])


@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_are_ids_only_beside_the_same_numbers_in_another_order(read, first):
    frame = FRAME.set_axis(range(first, first + 12))
    shuffled = frame.sample(10, random_state=0)
    other = FRAME.set_axis(range(1 - first, 13 - first))
    tables = [read(it.to_csv())[0] for it in (frame, shuffled, other)]
    assert [it.ids for it in with_row_names(tables[:2])] == [
        list(frame.index),
        list(shuffled.index),
    ]
    assert [it.ids for it in with_row_names(tables[::2])] == [None, None]


@pytest.mark.parametrize("index", [pd.RangeIndex(1001, 1013, name="id"), pd.RangeIndex(1, 25, 2)])
def test_a_range_index_gives_ids(read, index):
    assert read(FRAME.set_axis(index).to_parquet())[0].ids == list(index)


@pytest.mark.parametrize("keys", [range(101, 137, 3), range(1, 13), range(12, 0, -1)])
def test_a_database_dump_keeps_its_keys(read, keys):
    text = "".join(f"{key}\t{row}\n" for key, row in zip(keys, VALUES.tolist(), strict=True))
    assert read(text, "copy.tsv")[0].ids == list(keys)


def test_genes_are_not_taken_for_ids(read):
    counts = pd.DataFrame(RANDOM.poisson(2, (12, 5)), IDS, ["ID", "IDS", "ACTB", "pk", "KEY"])
    table, _ = read(counts.to_csv())
    assert (table.ids, table.column_names) == (IDS, list(counts))


def test_ids_that_do_not_repeat_come_first(read):
    assert read(FRAME.assign(donor_id=["a", "b"] * 6, cell=IDS).to_csv())[0].ids == IDS


def test_the_plainest_name_gives_the_labels(read):
    table, _ = read(FRAME.assign(author_cell_type="x", cell_type="T").to_csv())
    assert table.labels == ["T"] * 12


@pytest.mark.parametrize("extra", ["r g b", "Red Green Blue alpha", "nx ny nz"])
def test_colours_and_normals_are_left_out_of_points(read, extra):
    frame = pd.DataFrame(VALUES[:, :3], columns=list("xyz")).assign(
        **dict.fromkeys(extra.split(), 9)
    )
    table, report = read(frame.to_csv(index=False))
    assert (table.column_names, report.ignore_columns) == (list("xyz"), extra.split())
    assert read(frame.to_csv(index=False), ignore_columns="none")[0].columns == frame.shape[1]
    assert read(frame.to_csv(index=False, header=False, sep=" "), "a.xyz")[0].columns == 3


@pytest.mark.parametrize(
    "part",
    [lambda row: slice(row), lambda row: slice(row + 1), lambda row: slice(row + 1, None), None],
    ids=["lower", "with diagonal", "upper", "square"],
)
@pytest.mark.parametrize("wrap", [99, 5])
def test_phylip(read, part, wrap):
    def line(row):
        cells = DISTANCES[row, part(row) if part else slice(None)]
        ends = [" " if (at + 1) % wrap else "\n " for at in range(len(cells))]
        return f"{IDS[row]:<10} " + "".join(map("{}{}".format, cells, ends))

    table, _ = read("  12\n" + "\n".join(map(line, range(12))), "a.phylip")
    np.testing.assert_array_equal(table.values, DISTANCES)
    assert table.ids == IDS


def test_a_lower_triangle_is_known_by_its_look(read):
    text = "".join(f"{IDS[n]} {' '.join(map(str, DISTANCES[n, :n]))}\n" for n in range(12))
    np.testing.assert_array_equal(read("12\n" + text, "outfile")[0].values, DISTANCES)


@pytest.mark.parametrize(
    "empty", [np.triu(DISTANCES) > 0, np.tril(DISTANCES) > 0, ~np.tri(12, k=-1, dtype=bool)]
)
def test_an_empty_triangle_mirrors_the_other(read, empty):
    table, report = read(pd.DataFrame(DISTANCES, IDS, IDS).mask(empty).to_csv())
    np.testing.assert_array_equal(table.values, DISTANCES)
    assert "table of distances" in report.notes[-1]


def test_an_edge_list_is_not_pivoted(read):
    edges = LONG.set_axis(["source", "target", "weight"], axis=1).to_csv(index=False)
    assert (
        len(read(edges)[0].pairs) == len(read(LONG.to_csv(index=False), pairs=True)[0].pairs) == 48
    )


def test_ids_beside_one_category_and_one_number_are_no_edge_list(read):
    table, _ = read(pd.DataFrame({"id": IDS, "sex": ["f", "m"] * 6, "age": 30}).to_csv(index=False))
    assert (table.ids, table.pairs) == (IDS, None)
