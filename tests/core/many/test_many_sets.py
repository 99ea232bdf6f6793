from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import special_ortho_group

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sets import align_sets
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.errors import InputError
from cospace_core.model.queries.transform import transform


def run(sets, anchors=None, progress=lambda *_: None, **options):
    views = [
        it
        if isinstance(it, View)
        else View(it if isinstance(it, Table) else Table(it), ViewOptions(name=name))
        for name, it in zip("abcdefgh", sets, strict=False)
    ]
    ties = {tuple(names): Table(np.array(it, float)) for names, it in (anchors or {}).items()}
    return align_sets(views, AlignmentOptions(**options), ties, progress)


def disguised(points, rng, factor=1.0, noise=0.01):
    """The points posed and shuffled, and which point each row is."""
    order, width = rng.permutation(len(points)), points.shape[1]
    shaken = points[order] + rng.normal(0, noise, points.shape)
    return factor * shaken @ special_ortho_group.rvs(width, random_state=rng) + rng.normal(
        0, 9, width
    ), order


def copies(count, rng, factors=None):
    points = rng.exponential(size=(60, 3)) * [3, 2, 1]
    made = [disguised(points, rng, factor) for factor in factors or [1] * count]
    return [rows for rows, _ in made], [order for _, order in made]


def test_shapes_meet_in_one_space_and_match_the_first():
    (sets, orders), seen = copies(4, np.random.default_rng(0), [1, 2, 0.5, 3]), []
    solution = run(sets, progress=lambda _, fraction: seen.append(fraction))
    report, arrays = solution.report, solution.arrays
    assert report.quality.views == dict.fromkeys("abcd", "reliable")
    assert report.quality.evidence["cycles"] == 3
    for name, order in zip("bcd", orders[1:], strict=True):
        assert (orders[0][arrays[f"{name}.match"]] == order).all()
    assert (orders[1][arrays["a.match"]] == orders[0]).all()
    moved = transform(solution.model, "c", sets[2][np.argsort(orders[2])], "d")
    assert moved == pytest.approx(sets[3][np.argsort(orders[3])], abs=0.2)
    fit = report.superposition
    placed = fit.factor * sets[0] @ np.array(fit.rotation).T + fit.translation
    gaps = np.linalg.norm(placed - sets[1][arrays["a.match"]], axis=1)
    assert (report.scale, fit.rmsd) == pytest.approx((0.5, np.sqrt(np.mean(gaps**2))), rel=0.01)
    assert seen == sorted(seen)


def test_a_rigid_map_keeps_every_sets_distances():
    sets, _ = copies(3, np.random.default_rng(1))
    views = run(sets, map="rigid").model.views
    for rows, view in zip(sets, views.values(), strict=True):
        assert pdist(view.embedding) == pytest.approx(pdist(rows), rel=1e-6)


@pytest.mark.parametrize("place", [0, 2])
def test_a_stranger_is_named_and_moves_nobody(place):
    rng = np.random.default_rng(2)
    sets, _ = copies(3, rng)
    alone = run(sets, effort="fast").model.views
    solution = run([*sets[:place], rng.normal(size=(50, 3)), *sets[place:]], effort="fast")
    quality, stranger = solution.report.quality, "abcd"[place]
    assert quality.views == dict.fromkeys("abcd", "reliable") | {stranger: "unreliable"}
    assert quality.verdict == "unreliable"
    assert any(line.startswith(f"{stranger} does not belong") for line in quality.reasons)
    kept = [view.embedding for name, view in solution.model.views.items() if name != stranger]
    before, after = (
        pdist(np.vstack([it.embedding for it in alone.values()])),
        pdist(np.vstack(kept)),
    )
    assert after / after.mean() == pytest.approx(before / before.mean(), abs=0.01)


def test_sets_of_different_widths_are_refined_into_one_space():
    rng = np.random.default_rng(3)
    latent = rng.exponential(size=(150, 5)) * [5, 4, 3, 2, 1.5]
    views = [latent @ np.linalg.qr(rng.normal(size=(width, 5)))[0].T for width in (6, 9, 14)]
    views = [it + rng.normal(0, 0.02, it.shape) for it in views]
    solution = run([rng.permutation(it[:120]) for it in views], dimension=4, effort="fast")
    assert (solution.report.settings.map, solution.report.dimension) == ("linear", 4)
    unseen = [
        transform(solution.model, name, it[120:]) for name, it in zip("abc", views, strict=True)
    ]
    for first, second in combinations(unseen, 2):
        assert (cdist(first, second).argmin(axis=1) == np.arange(30)).all()


def symmetric_copies(rng):
    """Sets that a half turn leaves alone: row i and row i + 30 change places."""
    half = rng.exponential(size=(30, 3)) * [3, 2, 1] + [1, 0, 0]
    made = [disguised(np.vstack([half, half * [-1, -1, 1]]), rng) for _ in range(3)]
    return [rows for rows, _ in made], [np.argsort(order) for _, order in made]


@pytest.mark.parametrize("twisted", [False, True])
def test_anchors_that_disagree_around_a_cycle_leave_doubt(twisted):
    sets, (a, b, c) = symmetric_copies(np.random.default_rng(4))
    known = np.arange(8)
    anchors = {
        "ab": np.column_stack([a[known], b[known]]),
        "cb": np.column_stack([c[known], b[known]]),
        "ac": np.column_stack([a[known], c[known + 30 * twisted]]),
    }
    quality = run(sets, anchors, effort="fast").report.quality
    assert quality.verdict == ("ambiguous" if twisted else "reliable")
    assert any("cycle is broken" in line for line in quality.reasons) == twisted


def test_ids_tie_the_pairs_that_share_some():
    sets, places = symmetric_copies(np.random.default_rng(5))
    named = [range(8), range(16), range(8, 16)]
    tables = [
        Table(
            rows,
            ids=[f"p{item}" if item in known else f"{at}-{item}" for item in np.argsort(place)],
        )
        for at, (rows, place, known) in enumerate(zip(sets, places, named, strict=True))
    ]
    solution = run(tables, anchor_ids=True)
    assert (solution.arrays["c.match"][places[2]] == places[0]).all()
    assert solution.report.quality.verdict == "reliable"


@pytest.mark.parametrize("kind", ["auto", "flexible"])
def test_batches_that_share_no_type_are_not_pushed_together(kind):
    rng = np.random.default_rng(6)
    types, shifts = 12 * np.eye(8)[:2], np.zeros((3, 8))
    shifts[[0, 1], [2, 3]] = 4
    labels = [np.zeros(150, int), np.ones(150, int), np.arange(300) % 2]
    sets = [
        types[it] + shift + rng.normal(size=(len(it), 8))
        for it, shift in zip(labels, shifts, strict=True)
    ]
    solution = run(sets, shared_features=True, map=kind)
    first, second, both = (view.embedding for view in solution.model.views.values())
    centres = [it.mean(axis=0) for it in (first, second, both[::2], both[1::2])]
    apart = cdist(centres, centres) / np.linalg.norm(centres[2] - centres[3])
    assert max(apart[0, 2], apart[1, 3]) < 0.1
    assert apart[0, 1] > 0.9
    assert (solution.arrays["b.match"] == -1).all()


def test_a_set_may_be_known_by_its_distances():
    sets, orders = copies(3, np.random.default_rng(7))
    distances = View(Table(cdist(sets[2], sets[2])), ViewOptions(name="c", kind="dissimilarities"))
    assert (orders[0][run([*sets[:2], distances]).arrays["c.match"]] == orders[2]).all()


def test_an_overlap_for_two_sides_is_refused():
    with pytest.raises(InputError, match="one share for all"):
        run(copies(3, np.random.default_rng(8))[0], overlap=(0.5, 1.0))
