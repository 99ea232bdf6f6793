"""PLY, OBJ and OFF: the vertices of a mesh or a point cloud, in the file's order."""

import re
from itertools import chain, islice
from typing import Any

import numpy as np

from cospace_app.readers.arrays.matrices import to_values
from cospace_app.readers.source import Reading, Source
from cospace_core.data.table import Table


def read_ply(source: Source) -> Reading:
    from trimesh.exchange.ply import load_ply

    stated = re.search(rb"element\s+vertex\s+([0-9]+)", source.start(1 << 16))
    count = int(stated[1]) if stated else 0
    source.check_shape(count, 3, 8)
    with source.open() as stream:
        # Mending a texture would renumber the vertices.
        mesh = load_ply(stream, fix_texture=False, skip_materials=True)
    return _vertices(source, mesh.get("vertices", []), count)


def read_obj(source: Source) -> Reading:
    """Mesh libraries split and renumber these vertices by material and texture, so numpy reads."""
    with source.path.open(encoding="latin-1") as file:
        return _parsed(source, [line for line in file if line.lstrip()[:2] in ("v ", "v\t")], 1)


def read_off(source: Source) -> Reading:
    with source.path.open(encoding="latin-1") as file:
        lines = (line for line in file if line.strip() and not line.lstrip().startswith("#"))
        # The counts may follow the keyword on its line, even without a space.
        first = next(lines, "").rpartition("OFF")[2].strip()
        count = int(next(filter(None, chain([first], lines)), "0").split()[0])
        source.check_shape(count, 3, 8)
        return _parsed(source, list(islice(lines, count)), 0, count)


def _parsed(source: Source, lines: list[str], x: int, count: int | None = None) -> Reading:
    points: Any = np.loadtxt(lines, usecols=range(x, x + 3), ndmin=2) if lines else []
    return _vertices(source, points, len(lines) if count is None else count)


def _vertices(source: Source, points: Any, count: int) -> Reading:
    if len(points) != count:
        raise source.error("unreadable_file", f"ends after {len(points):,} of {count:,} vertices.")
    table = Table(to_values(source, np.reshape(points, (-1, 3))), column_names=["x", "y", "z"])
    return Reading(table).adding("Only the vertices' positions are used: no faces or colours.")
