"""The ways to guess a pose. To add one, write a `Start` and put it in a wave."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.poses import Pose
from cospace_core.alignment.starts.axes import principal_axes
from cospace_core.alignment.starts.clusters import matched_clusters
from cospace_core.alignment.starts.gromov import gromov_wasserstein
from cospace_core.alignment.starts.hints import known_pairs, row_order, same_features
from cospace_core.alignment.starts.profiles import all_profiles, leading_profiles
from cospace_core.alignment.starts.turns import random_turns

__all__ = [
    "FIRST_WAVE",
    "LATER_WAVE",
    "SECOND_WAVE",
    "THIRD_WAVE",
    "Start",
    "known_pairs",
    "leading_profiles",
    "principal_axes",
    "random_turns",
    "same_features",
]

# A start returns its few best guesses, or none where it does not apply.
Start: TypeAlias = Callable[[Frame, np.random.Generator], list[Pose]]

# Cheapest first. The search stops after the first wave that leaves no doubt.
FIRST_WAVE: tuple[Start, ...] = (
    row_order,
    known_pairs,
    principal_axes,
    random_turns,
    leading_profiles,
)
SECOND_WAVE: tuple[Start, ...] = (matched_clusters, gromov_wasserstein, random_turns)
THIRD_WAVE: tuple[Start, ...] = (all_profiles,)
# These gain from another try with fresh random numbers.
LATER_WAVE: tuple[Start, ...] = (matched_clusters, random_turns)
