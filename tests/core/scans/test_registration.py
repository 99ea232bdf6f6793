import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import special_ortho_group

from benchmarks.wide import build
from cospace_core.alignment.scans.register import Registration
from cospace_core.alignment.scans.similarity import Similarity

STILL = Similarity(np.eye(3), np.zeros(3))


def hills(rng, count, start, stop):
    """A noisy sample of one fixed landscape, between two values of x."""
    world = np.random.default_rng(0)
    centres, heights = world.uniform(0, [5, 3], (60, 2)), world.normal(0, 0.25, 60)
    ground = rng.uniform([start, 0], [stop, 3], (count, 2))
    bumps = np.exp(-np.square(ground[:, None] - centres).sum(axis=2) / 0.15)
    return np.column_stack([ground, bumps @ heights]) + rng.normal(0, 0.003, (count, 3))


def random_pose(rng, dimension=3, factor=1.0):
    rotation = special_ortho_group.rvs(dimension, random_state=rng)
    return Similarity(rotation, rng.normal(0, 50, dimension), factor)


def error(found, truth, points):
    return found.pose.distance(truth, points) / (truth.factor * np.sqrt(points.var(axis=0).sum()))


def best(source, target, rng, scaled=False, mirror=False):
    scans = Registration(source, target, rng, scaled=scaled, mirror=mirror)
    return scans.refine(scans.search()[0].pose)


@pytest.mark.parametrize(("factor", "scaled"), [(1, False), (1, True), (40, True)])
def test_scans_that_share_a_third_are_found_from_any_pose_among_clutter(factor, scaled):
    rng = np.random.default_rng(factor + scaled)
    source, target = hills(rng, 3000, 0, 3), hills(rng, 3000, 2, 5)
    source, target = (
        np.vstack([side, rng.uniform(side.min(axis=0), side.max(axis=0), (400, 3))])
        for side in (source, target)
    )
    truth = random_pose(rng, factor=factor)
    found = best(source, truth.apply(target), rng, scaled, mirror=True)
    assert error(found, truth, source) < 0.02
    assert found.overlap.shares == pytest.approx((1 / 3, 1 / 3), abs=0.08)


def test_scans_that_do_not_meet_score_far_below_those_that_do():
    rng = np.random.default_rng(1)
    source = hills(rng, 2000, 0, 2.4)
    meeting, apart = (best(source, hills(rng, 2000, x, x + 2.4), rng) for x in (1.4, 2.6))
    assert meeting.overlap.score > 5 * apart.overlap.score


def test_a_floor_laid_on_a_floor_has_no_grip():
    rng = np.random.default_rng(2)

    def corner():
        floor, back, side = (rng.uniform(0, [4, 3, 1], (count, 3)) for count in (2400, 800, 600))
        room = np.vstack([floor * [1, 1, 0], back * [1, 0, 1], side * [0, 1, 1]])
        return room + rng.normal(0, 0.004, room.shape)

    scans = Registration(corner(), corner(), rng, scaled=False, mirror=False)
    right, slid = scans.overlap(STILL), scans.overlap(Similarity(np.eye(3), np.array([0.5, 0, 0])))
    assert min(slid.shares) > 0.6
    assert slid.grip < 0.02
    assert right.grip > 0.5


def test_the_final_fit_is_finer_than_the_spacing_even_far_from_the_origin():
    rng = np.random.default_rng(3)
    source, target = hills(rng, 2000, 0, 3), hills(rng, 2000, 0.5, 3.5)
    truth = Similarity(np.eye(3), np.array([4e6, 5e5, 0]))
    tilt = Rotation.from_rotvec([4, -5, 6], degrees=True).as_matrix()
    scans = Registration(source, truth.apply(target), rng, scaled=True, mirror=False)
    found = scans.refine(Similarity(tilt, truth.translation, 1.03))
    assert error(found, truth, source) < 0.003


def test_part_of_an_outline_is_found():
    rng = np.random.default_rng(4)

    def outline(start, stop):
        angle = rng.uniform(start, stop, 600)
        radius = 1 + 0.2 * np.sin(3 * angle) + 0.1 * np.cos(7 * angle) + 0.1 * np.sin(4 * angle + 1)
        return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])

    source, truth = outline(0, 4), random_pose(rng, 2)
    assert error(best(source, truth.apply(outline(2, 6)), rng), truth, source) < 0.01


def test_the_same_items_are_found_in_a_mirror_only_if_that_is_allowed():
    rng = np.random.default_rng(5)
    atoms = rng.normal(size=(200, 3))
    truth = Similarity(-random_pose(rng).rotation, np.ones(3), 3.0)
    target = truth.apply(rng.permutation(atoms[atoms[:, 0] > -0.3]))
    target = np.vstack([target + rng.normal(0, 0.05, target.shape), [999_999, 0, 0]])
    assert error(best(atoms, target, rng, scaled=True, mirror=True), truth, atoms) < 0.01
    assert not best(atoms, target, rng, scaled=True).pose.mirrored


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "points",
    [
        np.eye(3)[:2],
        np.repeat(np.eye(3), 30, axis=0),
        np.outer(np.arange(80), [1.0, 2, 0]),
        np.indices((15, 15, 1)).reshape(3, -1).T,
        np.indices((9, 9)).reshape(2, -1).T,
    ],
    ids=["two points", "repeats", "a line", "a flat grid", "a grid in the plane"],
)
def test_degenerate_sets_give_finite_answers(points, scaled):
    rng, dimension = np.random.default_rng(6), points.shape[1]
    scans = Registration(points, 1000 * points, rng, scaled=scaled, mirror=True)
    found = scans.refine(scans.search([Similarity(np.eye(dimension), np.zeros(dimension))])[0].pose)
    assert np.isfinite(found.pose.apply(points)).all()
    assert 0 <= found.overlap.score <= 1


def test_a_room_turned_about_does_not_lead_for_its_walls_alone():
    trial = build("room/35% in common, no mirror", "")
    rng = np.random.default_rng(0)
    scans = Registration(trial.source, trial.target, rng, scaled=False, mirror=False)
    turned, rival, *_ = scans.search()
    assert turned.overlap.score > 2 * rival.overlap.score
    assert turned.lead(rival) < 0.4
