"""A picture of the common space."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cospace_client.errors import CospaceError
from cospace_client.plain import Array

# More points than this in a view only hide each other.
_MOST_POINTS = 3000
_MARKERS = "o+x^sv*D"


def plot(
    embeddings: Mapping[str, Array], labels: Mapping[str, Sequence[Any] | None], verdict: str
) -> Any:
    """All views on the two principal axes of their pooled rows. Each view has its own marker."""
    try:
        from matplotlib import colormaps, lines, pyplot
    except ModuleNotFoundError:
        detail = "plot() needs matplotlib. Run: pip install 'cospace[plot]'"
        raise CospaceError("missing_extra", detail) from None
    rng = np.random.default_rng(0)
    shown = {name: rng.permutation(len(it))[:_MOST_POINTS] for name, it in embeddings.items()}
    points = _flatten(np.vstack([embeddings[name][rows] for name, rows in shown.items()]))
    views = [name for name, rows in shown.items() for _ in rows]
    classes = [it[row] if (it := labels[n]) else None for n, rows in shown.items() for row in rows]
    panels = {"view": views} | ({"label": classes} if any(labels.values()) else {})
    figure, axes = pyplot.subplots(
        1, len(panels), figsize=(5.5 * len(panels), 4.2), layout="constrained", squeeze=False
    )
    figure.suptitle(f"The common space: {verdict}")
    # The ten strong colours, and then their pale twins.
    palette = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])
    size, view_of = np.clip(8000 / len(points), 3, 22), np.array(views)
    for panel, (title, keys) in zip(axes[0], panels.items(), strict=True):
        counts = Counter(key for key in keys if key is not None)
        common = [key for key, _ in counts.most_common(len(palette))]
        order = list(shown) if title == "view" else sorted(common, key=str)
        colour_of = dict(zip(order, palette, strict=False))
        colours = np.array([colour_of.get(key, (0.8, 0.8, 0.8, 1)) for key in keys])
        for index, name in enumerate(shown):
            own, marker = view_of == name, _MARKERS[index % len(_MARKERS)]
            panel.scatter(*points[own].T, size, colours[own], marker=marker, alpha=0.7, lw=0.7)
        dots = [lines.Line2D([], [], color=it, marker="s", ls="") for it in colour_of.values()]
        legend = panel.legend(
            dots, list(map(str, colour_of)), title=title, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        panel.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    return figure


def _flatten(rows: Array) -> Array:
    """(n, d) to (n, 2)."""
    centred = np.pad(rows - rows.mean(axis=0), [(0, 0), (0, 1)])
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1])
