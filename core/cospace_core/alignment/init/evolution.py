"""An evolutionary search on third-moment tensors.

On the sphere, a local optimum often has a few clusters swapped, and no number of rounds undoes
that. So a map's offspring keep only its leading axes, and grow the others back.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.init.third_moments import Population, Stage, ascend
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import nearest_rotation
from cospace_core.alignment.space import SearchSpace
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.parallel import parallel_map

_RANDOM_STARTS, _OFFSPRING, _PARENTS = 600, 48, 3
# How many axes an offspring inherits, at least and at most.
_INHERITED = 3, 20
_MUTATION = 0.05
_MOST_GENERATIONS, _PATIENCE, _WORTHWHILE_GAIN = 8, 2, 0.002
# Separate lines whose maps have this cosine are in one basin, and get less patience.
_ALIKE_FROM = 0.7
# Successive halving: a step costs the fourth power of its axes, so ever fewer maps take one.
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


@dataclass
class _Line:
    """A population of maps from the `first` tensor to the `second`."""

    first: Array
    second: Array
    rng: np.random.Generator
    parents: Population
    stalled: int = 0

    @classmethod
    def of(cls, first: Array, second: Array, founders: Array, rng: np.random.Generator) -> "_Line":
        size = _INHERITED[1]
        starts = rng.standard_normal((_RANDOM_STARTS, size, size), np.float32)
        parents = ascend(first, second, starts, _FROM_NOTHING + _REGROWTH)
        if len(founders):
            parents += ascend(first, second, founders, _REGROWTH[-1:])
        return cls(first, second, rng, parents.best(2 * _PARENTS))

    def breed(self) -> None:
        """Each offspring inherits some of a parent's axes, the leading ones most often."""
        rng, record = self.rng, self.parents.fitness[0]
        chosen = self.parents.matrices[rng.integers(len(self.parents.fitness), size=_OFFSPRING)]
        usual = rng.integers(_INHERITED[0], _INHERITED[1], (_OFFSPRING, 1, 1))
        draws = rng.uniform(0.25, 1.75, (*chosen.shape[:2], 1))
        inherited = np.arange(chosen.shape[1])[:, None] < usual * draws
        young = chosen * inherited + _MUTATION * rng.standard_normal(chosen.shape, np.float32)
        grown = ascend(self.first, self.second, young, _REGROWTH)
        self.parents = (self.parents + grown).best(_PARENTS)
        gained = self.parents.fitness[0] > record + _WORTHWHILE_GAIN
        self.stalled = 0 if gained else self.stalled + 1


def evolution(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """The best of two separate lines, or one map as soon as both have reached it.

    Only one line descends from the leaders, or a wrong leader would crowd out the rest. Where no
    map is right, the lines end apart and fit equally well, so the verdict sees a rival.
    """
    source, target = space.third_moments
    founders = np.array([leader.matrix for leader in leaders[:_PARENTS]], np.float32)
    starts = (source, target, founders), (target, source, founders[:0])
    streams = rng.spawn(2)
    forward, backward = parallel_map(lambda at: _Line.of(*starts[at], streams[at]), (0, 1))

    def champions() -> Array:
        back = backward.parents.best(1)
        both = forward.parents.best(1) + Population(back.matrices.mT, back.fitness)
        return both.best(2).matrices

    for _ in range(_MOST_GENERATIONS):
        first, *rest = unit_rows(champions().reshape(-1, source[0].size))
        patience = 1 if rest and first @ rest[0] >= _ALIKE_FROM else _PATIENCE
        breeding = [line for line in (forward, backward) if line.stalled < patience]
        if not rest or not breeding:
            break
        parallel_map(_Line.breed, breeding)
    return [nearest_rotation(space.whole, matrix) for matrix in champions()]
