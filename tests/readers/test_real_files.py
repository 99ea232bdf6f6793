"""Files as their publishers keep them, against the same data stored as arrays."""

import numpy as np
import pytest

from cospace_core.numerics.arrays import dense


@pytest.mark.parametrize(
    ("name", "options", "archive", "key"),
    [
        ("1G7O-1.pdb.3d.real", {}, "protein/1g7o", "coords"),
        ("2k39_ca.pdb", {}, "protein/2k39", "coords"),
        ("SNAREseq_rna_feat.npy", {}, "single_cell/snareseq", "rna"),
        ("scGEM_expression.csv", {}, "single_cell/scgem", "expression"),
        ("scGEM_methylation.csv", {}, "single_cell/scgem", "methylation"),
        ("dslr_SURF_L10.mat", {}, "office_caltech/dslr", "X"),
        ("gene.csv", {}, "multiview/nutrimouse", "gene"),
        ("lipid.csv", {}, "multiview/nutrimouse", "lipid"),
        ("wiki_adj.mat", {"key": "G_EN_Adj"}, "multiview/wikipedia", "GEAdj"),
    ],
)
def test_values(read, real_data, name, options, archive, key):
    with np.load(real_data / f"{archive}.npz") as arrays:
        expected = arrays[key][0] if key == "coords" else arrays[key]
    table, _ = read(real_data / "files" / name, name, **options)
    np.testing.assert_allclose(dense(table.values), expected, rtol=1e-6, atol=1e-6)


def test_row_names(read, real_data):
    cities, _ = read(real_data / "files/eurodist.csv")
    assert (cities.values.shape, cities.ids[10]) == ((21, 21), "Hook of Holland")
    countries, _ = read(real_data / "files/LifeCycleSavings.csv")
    assert (countries.values.shape, countries.values[0, 3]) == ((50, 5), 2329.68)


def test_a_dictionary(read, real_data):
    path = real_data / "dictionaries/en-de.train.txt"
    expected = [tuple(line.split()) for line in path.read_text("utf-8").splitlines()]
    assert read(path, path.name)[0].pairs == expected
