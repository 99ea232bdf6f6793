"""What each column of a text table is taken for."""

import numpy as np
import pandas as pd
import pytest

VALUES = np.random.default_rng(0).normal(size=(8, 2))
KINDS = ["T cell", "B cell"] * 4
NAMES = [f"c{row}" for row in range(8)]


def csv(**columns):
    return pd.DataFrame({**columns, "x": VALUES[:, 0], "y": VALUES[:, 1]}).to_csv(index=False)


@pytest.mark.parametrize(
    ("columns", "ids", "labels"),
    [
        ({"id": range(10, 18)}, list(range(10, 18)), None),
        ({"Sample ID": [f"00{n}" for n in range(8)]}, [f"00{n}" for n in range(8)], None),
        ({"zip": [f"0{n}100" for n in range(8)]}, [f"0{n}100" for n in range(8)], None),
        ({"id": [10**17 + n for n in range(8)]}, [10**17 + n for n in range(8)], None),
        ({"cell": NAMES, "kind": KINDS}, NAMES, KINDS),
        ({"kind": KINDS}, None, KINDS),
        ({"id": NAMES, "label": ["topic 4", "topic 5"] * 4}, NAMES, ["topic 4", "topic 5"] * 4),
        ({"label": [1, 2] * 4}, None, [1, 2] * 4),
        ({"label": [1, None] * 4}, None, [1, None] * 4),
        ({"batch": ["a", "b"] * 4, "cell_type": KINDS}, None, KINDS),
        ({"batch": ["a", "b"] * 4, "donor": KINDS}, None, None),
        (
            {"word": ["nan", "null", "NA", "1", "#", "a", "b", "c"]},
            ["nan", "null", "NA", "1", "#", "a", "b", "c"],
            None,
        ),
        ({"id": [f"#{n}" for n in range(8)]}, [f"#{n}" for n in range(8)], None),
    ],
)
def test_ids_and_labels_are_found(read, columns, ids, labels):
    table, _ = read(csv(**columns))
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.ids, table.labels) == (ids, labels)


def test_a_shuffled_index_names_the_rows(read):
    frame = pd.DataFrame(VALUES).sample(frac=1, random_state=0)
    assert read(frame.to_csv())[0].ids == frame.index.tolist()


def test_options_name_the_columns(read):
    text = csv(key2=range(8), group=[3, 4] * 4, mass=[0.5] * 8, junk=1.5)
    table, report = read(
        text,
        id_column="KEY2",
        label_column="1",
        weight_column="mass",
        ignore_columns="junk",
        row_limit=3,
    )
    np.testing.assert_array_equal(table.values, VALUES[:3])
    assert (table.ids, table.labels, table.weights.tolist()) == ([0, 1, 2], [3, 4, 3], [0.5] * 3)
    assert report.ignore_columns == ["junk"]


def test_a_column_called_weight_is_a_measurement(read):
    table, _ = read(csv(weight=70.5))
    assert (table.columns, table.weights) == (3, None)


def test_none_keeps_a_column_among_the_values(read):
    assert read(csv(id=range(8), label=1), id_column="none", label_column="none")[0].columns == 4


def test_true_and_false_are_numbers(read):
    assert read(csv(sick=[True, False] * 4))[0].values[:2, 0].tolist() == [1, 0]


@pytest.mark.parametrize("names", [["a", "b", "c"], [10, 20, 30], [0.5, 1.5, 2.5]])
def test_a_labelled_square_matrix_keeps_its_names(read, names):
    distances = np.array([[0, 1, 2], [1, 0, 3], [2, 3, 0]])
    table, _ = read(pd.DataFrame(distances, names, names).to_csv())
    np.testing.assert_array_equal(table.values, distances)
    assert list(map(str, table.ids)) == list(map(str, names))


def test_hop_counts_along_a_path_are_all_data(read):
    hops = abs(np.arange(7) - np.arange(7)[:, None])
    table, _ = read(pd.DataFrame(hops).to_csv(index=False, header=False))
    np.testing.assert_array_equal(table.values, hops)


def test_counts_under_pandas_header_lose_it(read):
    counts = np.random.default_rng(0).poisson(2, size=(9, 20))
    np.testing.assert_array_equal(read(pd.DataFrame(counts).to_csv(index=False))[0].values, counts)


def test_xyz_elements_are_labels(read):
    table, _ = read(
        "4\nammonia, step 12\nN 0 0 0.1\nH 0 0.9 -0.2\nH 0.8 -0.4 -0.2\nH -0.8 -0.4 -0.2\n"
    )
    assert (table.values.shape, table.labels) == ((4, 3), list("NHHH"))


def test_words_with_vectors_need_no_quoting(read):
    words = ["the", ",", '"', "#", "1", "a\xa0b", "nan", "''", "total"]
    for separator in " \t":
        text = "".join(f"{word} 0.{row} 1.5 -2.5\n" for row, word in enumerate(words))
        assert read(text.replace(" ", separator), None)[0].ids == words


@pytest.mark.parametrize(
    ("text", "pairs", "numbers"),
    [
        (
            "cat gato\n2 2\nnan nan\ndog perro\nsun sol\n",
            "cat-gato 2-2 nan-nan dog-perro sun-sol",
            0,
        ),
        ("New York\tNueva York\ncat\tgato\n", "New York-Nueva York cat-gato", 0),
        ("source,target\na,b\nb,c\n", "a-b b-c", 0),
        (",from,to,weight\n0,a,b,0.5\n1,b,c,2\n", "a-b b-c", 1),
        ("# a graph of ours\na b 0.5\nb c 2\n", "a-b b-c", 1),
        ("a b {'weight': 0.5}\nb c {'weight': 2}\n", "a-b b-c", 1),
        ("a b {}\nb c {}\n", "a-b b-c", 0),
        ("node1,node2\nnode2,node3\n", "node1-node2 node2-node3", 0),
        ("weight,target,source\n0.5,b,a\n", "a-b", 1),
        ("source,target\na,1\nb,2\n", "a-1 b-2", 0),
    ],
)
def test_dictionaries_and_edge_lists_give_pairs(read, text, pairs, numbers):
    table, report = read(text, "pairs.txt")
    assert " ".join(f"{first}-{second}" for first, second in table.pairs) == pairs
    assert (table.columns, table.ids, report.pairs) == (numbers, None, True)


@pytest.mark.parametrize("top", ["", "source,target\n", "source_id,target_id\n", "# From,To\n"])
@pytest.mark.parametrize("separator", ", \t")
def test_numbered_edges_stay_values(read, top, separator):
    table, _ = read((top + "0,1\n0,2\n1,2\n2,3\n").replace(",", separator))
    assert (table.values.tolist(), table.pairs) == ([[0, 1], [0, 2], [1, 2], [2, 3]], None)


def test_pairs_can_be_asked_for(read):
    assert read("7 8\n9 10\n", pairs=True)[0].pairs == [(7, 8), (9, 10)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Id,Source,Target\n7,0,1\n8,1,2\n", [[0, 1], [1, 2]]),
        ("weight,target,source\n5,1,0\n6,2,1\n", [[0, 1, 5], [1, 2, 6]]),
        ("Source,Target,Type,Id,Weight\n0,1,Directed,7,0.5\n", [[0, 1, 0.5]]),
        ("source,target,weight\n0.0,1.0,2.0\n1.0,2.0,1.0\n", [[0, 1, 2], [1, 2, 1]]),
        ("from,to,year,weight\na,b,1999,0.5\nb,c,2001,2\n", [[0.5], [2]]),
    ],
)
def test_an_edge_list_gives_its_ends_and_weight_wherever_they_stand(read, text, values):
    assert read(text)[0].values.tolist() == values
