"""Small inputs with known answers, for the tests of every interface."""

import csv

import numpy as np

ROWS = 200
_rng = np.random.default_rng(0)
_along = np.linspace(0, 1, ROWS)
SHAPE = np.column_stack([_along * np.cos(11 * _along), _along * np.sin(11 * _along), _along**2])
SHAPE += _rng.normal(0, 0.03, SHAPE.shape)
TURN = 2 * np.array([[0.6, 0.8, 0], [0, 0, 1], [0.8, -0.6, 0]])
ORDER = _rng.permutation(ROWS)
PARTNERS = np.argsort(ORDER)
MOVED = (SHAPE @ TURN + 5)[ORDER]
LABELS = ["inner" if row < ROWS // 2 else "outer" for row in range(ROWS)]
NEW = SHAPE[::40] + 0.001
VIEWS = {
    name: SHAPE @ _rng.normal(size=(3, columns)) + _rng.normal(0, 0.01, (ROWS, columns))
    for name, columns in (("b", 5), ("c", 4))
}


def names(prefix, rows=range(ROWS)):
    return [f"{prefix}{row}" for row in rows]


def write_csv(path, values, **named_columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*named_columns, *names("x", range(values.shape[1]))])
        writer.writerows(zip(*named_columns.values(), *values.T.tolist(), strict=True))
    return path


def write_samples(folder):
    """The files that the docs' examples name."""
    write_csv(folder / "source.csv", SHAPE, id=names("s"), label=LABELS)
    write_csv(folder / "target.csv", MOVED, id=names("t", ORDER), label=np.take(LABELS, ORDER))
    write_csv(folder / "a.csv", SHAPE, id=names("item"), label=LABELS)
    for name, values in VIEWS.items():
        write_csv(folder / f"{name}.csv", values, id=names("item"))
    write_csv(folder / "new.csv", NEW, id=names("new", range(len(NEW))))
    arrays = {"a": SHAPE, "new": NEW, "source": SHAPE, "target": MOVED, **VIEWS}
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)
    (folder / "anchors.csv").write_text("".join(f"s{row},t{row}\n" for row in range(0, ROWS, 40)))
    return folder
