"""Files of embeddings, and meshes, as their own libraries write them."""

import io

import faiss
import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
import safetensors.numpy
import trimesh

VALUES = np.random.default_rng(0).normal(size=(12, 8)).astype(np.float32)
IDS = list(range(500, 488, -1))
POINTS = VALUES[:, :3].astype(float).round(3)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.float64, np.int8])
def test_safetensors(read, dtype):
    stored = (VALUES * 9).astype(dtype)
    content = safetensors.numpy.save({"embeddings": stored, "ids": np.array(IDS)})
    table, _ = read(content, None)
    assert (table.values.tolist(), table.ids) == (stored.astype(float).tolist(), IDS)
    assert read(content, None, row_limit=5)[0].values.shape == (5, 8)


def test_several_tensors_need_a_key(refusal):
    assert "`key`" in refusal(safetensors.numpy.save({"a": VALUES, "b": VALUES}), None)


@pytest.mark.parametrize(("ending", "dtype"), [("fvecs", "<f4"), ("ivecs", "<i4"), ("bvecs", "u1")])
@pytest.mark.parametrize("width", [8, 640])
def test_vecs(read, refusal, ending, dtype, width):
    values = np.resize(abs(VALUES * 9), (12, width)).astype(dtype)
    content = b"".join(np.int32(width).tobytes() + row.tobytes() for row in values)
    np.testing.assert_array_equal(read(content, f"a.{ending}")[0].values, values)
    assert "cut short" in refusal(content[:-1], f"a.{ending}")


@pytest.mark.parametrize("kind", ["Flat", "IDMap,Flat", "IDMap2,Flat"])
@pytest.mark.parametrize("metric", [faiss.METRIC_L2, faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L1])
def test_flat_faiss_indexes(read, kind, metric):
    index = faiss.index_factory(8, kind, metric)
    index.add(VALUES) if kind == "Flat" else index.add_with_ids(VALUES, np.array(IDS))
    table, _ = read(faiss.serialize_index(index).tobytes(), "a.index")
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.ids == (None if kind == "Flat" else IDS)


@pytest.mark.parametrize("kind", ["IVF1,Flat", "SQ8", "IDMap,SQ8", "HNSW8"])
def test_other_faiss_indexes_are_refused(refusal, kind):
    assert "not flat" in refusal(
        faiss.serialize_index(faiss.index_factory(8, kind)).tobytes(), None
    )


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow(read, writer):
    table = pa.table({"id": IDS, "v": pa.FixedSizeListArray.from_arrays(VALUES.ravel(), 8)})
    with writer(file := io.BytesIO(), table.schema) as stream:
        stream.write_table(table, 5)
    found, _ = read(file.getvalue(), None)
    np.testing.assert_array_equal(found.values, VALUES, strict=True)
    assert found.ids == IDS


@pytest.mark.parametrize(
    ("ending", "options"), [("ply", {}), ("ply", {"encoding": "ascii"}), ("obj", {}), ("off", {})]
)
@pytest.mark.parametrize("named", [True, False])
def test_a_mesh_gives_all_its_vertices_in_order(read, ending, options, named):
    mesh = trimesh.Trimesh(POINTS, [[5, 1, 2], [2, 3, 4]], vertex_colors=[9, 9, 9], process=False)
    table, _ = read(mesh.export(file_type=ending, **options), f"a.{ending}" if named else None)
    np.testing.assert_allclose(table.values, POINTS, rtol=1e-6)


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_point_cloud_is_read_whole_or_refused(read, refusal, encoding):
    content = trimesh.PointCloud(POINTS).export(file_type="ply", encoding=encoding)
    np.testing.assert_allclose(read(content, None)[0].values, POINTS, rtol=1e-6)
    assert refusal(content[:-90], None).startswith("unreadable_file")


def test_off_counts_may_follow_the_keyword(read):
    assert read("OFF3 1 0\n0 0 1\n0 1 0\n1 0 0\n3 0 1 2\n", "a.off")[0].values.shape == (3, 3)
