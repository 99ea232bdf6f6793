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


def test_matrices_inside_structs_and_cells_are_keys(read, refusal):
    views = np.empty((1, 2), object)
    views[0] = [VALUES, sp.csc_array(VALUES[:, :3])]
    content = saved(scipy.io.savemat, {"X": views, "Y": np.array([[1.0, 2.0] * 3]).T})
    assert "'X{1}', 'X{2}'. Choose one with `key`" in refusal(content)
    assert read(content, key="X{2}")[0].values.shape == (6, 3)
    table, report = read(saved(scipy.io.savemat, {"data": {"X": VALUES, "y": [1, 2] * 3}}))
    assert (table.values.tolist(), table.labels, report.key) == (
        VALUES.tolist(),
        [1, 2] * 3,
        "data/X",
    )


def test_labels_are_not_taken_for_a_matrix_that_cannot_be_read(refusal):
    ragged = np.array([np.ones(row + 1) for row in range(6)], object)
    assert "'y', 'X'" in refusal(saved(np.savez, X=ragged, y=np.arange(6)))


def test_matlab_7_3_text_and_cells(read, refusal, tmp_path):
    def put(name, array, kind, dtype=None):
        dataset = file.create_dataset(name, data=np.array(array, dtype).T, dtype=dtype)
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset.ref

    with h5py.File(tmp_path / "a", "w", userblock_size=512) as file:
        views = [put(f"#refs#/{n}", VALUES[:, :n], "double") for n in (4, 2)]
        names = [put(f"#refs#/{it}", [list(map(ord, it))], "char", "u2") for it in NAMES]
        put("X", [views], "cell", h5py.ref_dtype)
        put("ids", [names], "cell", h5py.ref_dtype)
        put("labels", [[65], [66]] * 3, "char", "u2")
    content = b"MATLAB 7.3 MAT" + (tmp_path / "a").read_bytes()[14:]
    assert "'X{1}', 'X{2}'" in refusal(content)
    table, _ = read(content, key="X{1}")
    assert (table.values.tolist(), table.ids, table.labels) == (
        VALUES.tolist(),
        NAMES,
        list("ABABAB"),
    )


def test_matrix_market_with_one_percent_sign(read):
    text = "%MatrixMarket matrix coordinate real general\n3 3 1\n2 1 .5\n"
    assert read(text, None)[0].values.toarray().tolist() == [[0, 0, 0], [0.5, 0, 0], [0, 0, 0]]


def test_h5ad_prefers_the_plain_label_and_reads_a_frame_in_obsm(read, h5ad):
    with h5py.File(h5ad, "r+") as file:
        file["obs/author_cell_type"], file["obs/donor_id"] = ["x"] * 6, NAMES[::-1]
        file["obsm/place/_index"], file["obsm/place/v"], file["obsm/place/u"] = NAMES, *VALUES.T[:2]
        file["obsm/place"].attrs.update({"_index": "_index", "column-order": ["v", "u"]})
    table, _ = read(h5ad, key="obsm/place", group_column="batch")
    np.testing.assert_array_equal(table.values, VALUES[:, :2])
    assert (table.ids, table.labels[:2], table.groups) == (NAMES, ["B", "T"], [7, 8] * 3)


def test_h5ad_in_the_layout_before_0_7(read, tmp_path):
    matrix = sp.csr_array(VALUES)
    with h5py.File(tmp_path / "a", "w") as file:
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(matrix, part)
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=matrix.shape)
        file["obs"] = np.array([(n, 1) for n in NAMES], [("index", "S9"), ("cell_type", "i1")])
        file["var"] = np.array([(gene,) for gene in "abcd"], [("index", "S1")])
        file["obsm"] = np.array([(row[:2],) for row in VALUES], [("X_pca", "f4", (2,))])
        file["uns/cell_type_categories"] = [b"B", b"T"]
    table, _ = read(tmp_path / "a", None)
    np.testing.assert_array_equal(table.values.toarray(), VALUES)
    assert (table.ids, table.labels, table.column_names) == (NAMES, ["T"] * 6, list("abcd"))
    assert read(tmp_path / "a", key="obsm/X_pca")[0].values.tolist() == VALUES[:, :2].tolist()


@pytest.mark.parametrize(("group", "genes"), [("matrix", "features/name"), ("hg19", "gene_names")])
def test_10x_counts_have_cells_as_rows(read, tmp_path, group, genes):
    matrix = sp.csc_array(VALUES.T.astype(np.int32))
    with h5py.File(tmp_path / "a", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"{group}/{part}"] = getattr(matrix, part)
        file[f"{group}/barcodes"], file[f"{group}/{genes}"] = NAMES, list("abcd")
    table, _ = read(tmp_path / "a", "filtered.h5")
    np.testing.assert_array_equal(table.values.toarray(), VALUES)
    assert (table.ids, table.column_names) == (NAMES, list("abcd"))
