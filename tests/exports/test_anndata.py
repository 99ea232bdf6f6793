import h5py
import numpy as np
import pandas as pd
import pytest

from cospace_app.exports.anndata import write_obsm
from cospace_core.errors import InputError

anndata = pytest.importorskip("anndata")


@pytest.fixture
def cells(tmp_path):
    # Some versions of AnnData cannot write the string type of pandas 3.
    obs, var = (pd.DataFrame(index=pd.Index(list(names), object)) for names in ("abc", "xyz"))
    data = anndata.AnnData(np.eye(3), obs, var, obsm={"X_pca": np.ones((3, 2))})
    data.write_h5ad(tmp_path / "in.h5ad")
    return tmp_path / "in.h5ad"


def test_the_embedding_goes_to_its_cells_and_the_rest_stays(cells):
    write_obsm(cells, cells.with_name("out.h5ad"), np.array([[3.0, 3], [1, 1]]), ["c", "a"])
    data = anndata.read_h5ad(cells.with_name("out.h5ad"))
    np.testing.assert_array_equal(data.obsm["X_cospace"][:, 0], [1, np.nan, 3])
    assert (data.X.tolist(), set(data.obsm)) == (np.eye(3).tolist(), {"X_pca", "X_cospace"})
    with h5py.File(cells) as original:
        assert list(original["obsm"]) == ["X_pca"]


@pytest.mark.parametrize("ids", [None, ["x", "y"], ["a", "a"]])
def test_rows_that_fit_no_cells_are_refused_and_nothing_is_written(cells, ids):
    with pytest.raises(InputError):
        write_obsm(cells, cells.with_name("out.h5ad"), np.eye(2), ids)
    assert list(cells.parent.iterdir()) == [cells]
