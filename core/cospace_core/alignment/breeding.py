"""Escapes from a pose that is right in part, as most first guesses on the sphere are.

Such a pose has a few clusters swapped, and no number of rounds undoes that. So its offspring
keep only its leading axes, grow the others back by third moments, and the best replace it.
"""

from collections.abc import Sequence

import numpy as np

from cospace_core.alignment.frames import Level
from cospace_core.alignment.poses import Pose, turned
from cospace_core.alignment.skews import Stage, Turns, climb, third_moments
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import parallel_map

_STRANGERS, _OFFSPRING, _PARENTS = 600, 48, 3
_FEWEST_INHERITED, _MOST_INHERITED = 3, 20
_MUTATION = 0.05
_MOST_GENERATIONS, _PATIENCE, _WORTHWHILE_GAIN = 8, 2, 0.002
_FROM_NOTHING = (Stage(8, 8, 200), Stage(10, 4, 150), Stage(12, 4, 100), Stage(15, 4, 64))
_REGROWTH = (
    Stage(18, 4, 40),
    Stage(22, 3, 32),
    Stage(27, 3, 24),
    Stage(32, 3, 14),
    Stage(40, 3, 8),
    Stage(48, 3, 5),
    Stage(56, 3, 3),
    Stage(64, 5, _PARENTS),
)


class Breeder:
    def __init__(self, level: Level) -> None:
        self._level = level
        self._source = third_moments(level.x, level.marginals.a)
        self._target = third_moments(level.y, level.marginals.b)

    def breed(
        self, founders: tuple[Sequence[Pose], Sequence[Pose]], rng: np.random.Generator
    ) -> list[Pose]:
        """The best of two separate lines, or one pose if both end alike.

        Where no pose is right, the two differ and fit equally well, so the verdict sees a rival.
        """

        def line(job: tuple[Sequence[Pose], bool, np.random.Generator]) -> Turns:
            poses, backwards, own = job
            matrices = np.stack([pose.matrix for pose in poses])
            if not backwards:
                return _evolve(self._source, self._target, matrices, own)
            turns = _evolve(self._target, self._source, matrices.mT, own)
            return Turns(turns.matrices.mT, turns.agreements)

        jobs = zip(founders, rng.permutation([False, True]), rng.spawn(2), strict=True)
        first, second = parallel_map(line, jobs)
        return [turned(self._level, m, "third moments") for m in (first + second).best(2).matrices]


def _evolve(first: Array, second: Array, founders: Array, rng: np.random.Generator) -> Turns:
    """The founders, and the best of many random strangers, breed until they stop improving."""
    strangers = rng.standard_normal((_STRANGERS, _MOST_INHERITED, _MOST_INHERITED), np.float32)
    parents = climb(first, second, strangers, _FROM_NOTHING + _REGROWTH)
    parents += climb(first, second, founders, _REGROWTH[-1:])
    stalled = 0
    for _ in range(_MOST_GENERATIONS):
        record = parents.agreements.max()
        offspring = climb(first, second, _offspring(parents, rng), _REGROWTH)
        parents = (parents + offspring).best(_PARENTS)
        stalled = 0 if parents.agreements[0] > record + _WORTHWHILE_GAIN else stalled + 1
        if stalled == _PATIENCE:
            break
    return parents.best(1)


def _offspring(parents: Turns, rng: np.random.Generator) -> Array:
    """Each inherits some of a parent's axes, the leading ones most often."""
    chosen = parents.matrices[rng.integers(len(parents.matrices), size=_OFFSPRING)]
    usual = rng.integers(_FEWEST_INHERITED, _MOST_INHERITED, (_OFFSPRING, 1, 1))
    draws = rng.uniform(0.25, 1.75, (*chosen.shape[:2], 1))
    inherited = np.arange(chosen.shape[1])[:, None] < usual * draws
    mutations = _MUTATION * rng.standard_normal(chosen.shape, np.float32)
    return np.asarray(chosen * inherited + mutations)
