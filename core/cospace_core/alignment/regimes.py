"""How each kind of data is searched. To add an initialiser, name it in a round here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cospace_core.alignment.init.clusters import clusters
from cospace_core.alignment.init.evolution import evolution
from cospace_core.alignment.init.hints import anchors, identity, row_order
from cospace_core.alignment.init.principal_axes import beam_search, skewness
from cospace_core.alignment.init.profiles import profiles
from cospace_core.alignment.init.rotations import random_rotations
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.space import Preconditioning, SearchSpace

# It gets the best estimates so far, and gives its few best, or none where it does not apply.
Initializer: TypeAlias = Callable[
    [SearchSpace, Sequence[Estimate], np.random.Generator], list[Estimate]
]
Round: TypeAlias = tuple[Initializer, ...]


@dataclass(frozen=True)
class Regime:
    """`rounds` of a multi-start run in turn, and the last is repeated while effort remains.

    A round's estimates go through successive `halving`: so many steps of Wasserstein Procrustes on
    a batch of `batch_rows`, after which so many go on. With `icp`, robust ICP follows.
    """

    preconditioning: Preconditioning
    rounds: tuple[Round, ...]
    halving: tuple[tuple[int, int], ...]
    batch_rows: int
    icp: bool

    def only(self, *initializers: Initializer) -> "Regime":
        return replace(self, rounds=(initializers,))


# Shapes and assays: only their size differs.
EUCLIDEAN = Regime(
    Preconditioning(whitening=0, axes=24),
    rounds=(
        (row_order, anchors, skewness, beam_search, random_rotations, profiles),
        (clusters, random_rotations),
    ),
    halving=((3, 6), (4, 5), (6, 4)),
    batch_rows=1100,
    icp=True,
)
# Whitening turns any linear map into an orthogonal one.
WHITENED = replace(
    EUCLIDEAN,
    preconditioning=Preconditioning(whitening=0.5, axes=48),
    rounds=((row_order, anchors, random_rotations, profiles), (random_rotations,)),
)
# Learned embeddings, whose directions count and whose spectra differ a little.
SPHERICAL = Regime(
    Preconditioning(whitening=0.125, axes=64, spherical=True),
    rounds=((row_order, anchors, evolution), (profiles, evolution), (evolution,)),
    halving=((2, 2), (3, 2)),
    batch_rows=2000,
    icp=False,
)
# Unlike models, whose spectra differ widely. No initialiser finds their map without anchors, and
# from those it takes many rounds, each on fresh rows.
ANCHORED = replace(
    SPHERICAL,
    preconditioning=Preconditioning(whitening=0.3, axes=96, spherical=True),
    rounds=((anchors,),),
    halving=((2, 1),) * 24,
    batch_rows=1500,
)

# The only initialisers where anchors fix the map, where the columns mean the same on both sides,
# and on the first rows of a long vocabulary.
PAIRED: Round = (anchors,)
SHARED: Round = (identity, anchors, random_rotations)
VOCABULARY: Round = (profiles,)
