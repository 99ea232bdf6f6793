"""numpy, MATLAB, Matrix Market and HDF5 files."""

import gzip
import io
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

VALUES = np.random.default_rng(0).integers(0, 3, size=(6, 4)).astype(float)
NAMES = [f"cell{row}" for row in range(6)]


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("stored", "expected"),
    [("<f4", "f4"), (">f8", "f8"), ("f2", "f4"), ("u1", "f4"), ("i8", "f8"), ("i4", "f8")],
)
@pytest.mark.parametrize("order", "CF")
def test_npy_becomes_native_floats_in_row_order(read, stored, expected, order):
    values = read(saved(np.save, VALUES.astype(stored, order)), None)[0].values
    np.testing.assert_array_equal(values, VALUES)
    assert values.dtype == np.dtype(expected)
    assert values.flags.c_contiguous


def test_npy_floats_are_not_copied(read):
    assert not read(saved(np.save, VALUES))[0].values.flags.writeable


def test_a_vector_is_one_column(read):
    assert read(gzip.compress(saved(np.save, np.arange(5))), row_limit=3)[0].values.shape == (3, 1)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, 2], [3, np.inf]]), "inf at row 1, column 1"),
        (np.ones((2, 3, 4)), "shape (2, 3, 4)"),
        (np.ones(3, complex), "complex128"),
        (np.array([{}, {}]), "never unpickled"),
        (np.ones((0, 3)), "empty_file"),
    ],
)
def test_faulty_arrays_are_named(refusal, array, message):
    assert message in refusal(saved(np.save, array))


def test_a_cut_npy_is_refused(refusal):
    assert "promises shape (6, 4)" in refusal(saved(np.save, VALUES)[:-8])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_gives_its_matrix_with_ids_and_labels(read, save):
    content = saved(save, X=VALUES, ids=NAMES, y=[0, 1] * 3, mass=np.arange(6))
    table, report = read(content, None, weight_column="mass", row_limit=4)
    np.testing.assert_array_equal(table.values, VALUES[:4])
    assert (table.ids, table.labels, list(table.weights)) == (NAMES[:4], [0, 1] * 2, [0, 1, 2, 3])
    assert report.key == "X"


def test_npz_of_several_matrices_needs_a_key(read, refusal):
    content = saved(np.savez, a=VALUES, b=VALUES.T, tags=["x"] * 3)
    assert "'a', 'b'. Choose one with `key`" in refusal(content)
    assert "has no array 'c'" in refusal(content, key="c")
    assert "6 rows but 3 entries" in refusal(content, key="a", label_column="tags")
    assert read(content, key="b")[0].rows == 4


def test_pickled_ids_are_never_loaded(read, refusal):
    content = saved(np.savez, X=VALUES, ids=np.array(NAMES, object))
    assert "astype(str)" in refusal(content)
    assert read(content, id_column="none")[0].ids is None


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_sparse_npz_stays_sparse(read, layout):
    values = read(saved(sp.save_npz, sp.coo_array(VALUES).asformat(layout)))[0].values
    assert isinstance(values, sp.csr_array)
    np.testing.assert_array_equal(values.toarray(), VALUES)


def test_sparse_indices_out_of_range_are_refused(refusal):
    parts = {"data": [1.0], "indices": [10**8], "indptr": [0, 1, 1], "shape": [2, 2]}
    assert refusal(saved(np.savez, format="csc", **parts)).startswith("unreadable_file")


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
@pytest.mark.parametrize("matrix", [VALUES, sp.csc_array(VALUES)], ids=["dense", "sparse"])
def test_mat(read, options, matrix):
    content = {"fts": matrix, "labels": np.array([[1.0, 2.0] * 3]).T, "names": NAMES}
    table, _ = read(saved(scipy.io.savemat, content, **options), "a.mat")
    np.testing.assert_array_equal(sp.csr_array(table.values).toarray(), VALUES)
    assert (table.ids, table.labels) == (NAMES, [1, 2] * 3)


def test_mat_names_may_be_cells(read):
    content = saved(scipy.io.savemat, {"X": VALUES, "ids": np.array(NAMES, object)})
    assert read(content)[0].ids == NAMES


def test_matlab_7_3_is_turned_back(read, tmp_path):
    with h5py.File(tmp_path / "a", "w", userblock_size=512) as file:
        file["X"] = VALUES.T
        file["X"].attrs["MATLAB_class"] = np.bytes_("double")
    table, report = read(b"MATLAB 7.3 MAT" + (tmp_path / "a").read_bytes()[14:], "a.mat")
    np.testing.assert_array_equal(table.values, VALUES)
    assert report.format == "mat"


def test_matrix_market(read):
    content = gzip.compress(saved(scipy.io.mmwrite, sp.coo_array(VALUES)))
    np.testing.assert_array_equal(read(content, "matrix.mtx.gz")[0].values.toarray(), VALUES)


@pytest.fixture(params=["csr", "csc"])
def h5ad(tmp_path, request):
    """Laid out as AnnData's file format specification says."""
    matrix = sp.coo_array(VALUES).asformat(request.param)
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(matrix, part)
        file["X"].attrs.update({"encoding-type": f"{request.param}_matrix", "shape": matrix.shape})
        file["obsm/X_pca"] = VALUES[:, :2]
        file["obs/barcode"] = NAMES
        file["obs"].attrs["_index"] = "barcode"
        file["obs/cell_type/categories"] = ["B", "T"]
        file["obs/cell_type/codes"] = [0, 1, -1, 0, 1, 1]
        file["obs/batch"] = [7, 8] * 3
    return tmp_path / "cells.h5ad"


def test_h5ad_gives_x_with_names_and_labels(read, h5ad):
    table, report = read(h5ad, None, row_limit=4)
    np.testing.assert_array_equal(table.values.toarray(), VALUES[:4])
    assert (table.ids, table.labels) == (NAMES[:4], ["B", "T", None, "B"])
    assert (report.format, report.key) == ("h5ad", "X")


def test_h5ad_matrix_and_labels_can_be_chosen(read, h5ad):
    table, _ = read(h5ad, key="obsm/X_pca", label_column="batch")
    np.testing.assert_array_equal(table.values, VALUES[:, :2])
    assert table.labels == [7, 8] * 3


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_never_reaches_another_file(refusal, tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["X"] = VALUES
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["X"] = h5py.ExternalLink(other, "X")
        elif way == "storage":
            file.create_dataset("X", (6, 4), "u1", external=[(other, 0, 24)])
        else:
            layout = h5py.VirtualLayout((6, 4), float)
            layout[:] = h5py.VirtualSource(other, "X", (6, 4))
            file.create_virtual_dataset("X", layout)
    assert refusal(tmp_path / "a.h5").startswith("external_reference")


def test_a_missing_extra_says_what_to_install(refusal, monkeypatch, h5ad):
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "cospace_app.readers.arrays.hdf5", raising=False)
    assert "pip install 'cospace[hdf5]'" in refusal(h5ad)


def test_a_setting_that_does_not_apply_is_noted(read):
    assert "'sheet'" in read(saved(np.save, VALUES), sheet="One")[1].notes[0]
