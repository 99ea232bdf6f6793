"""An alignment as it was asked for, once it has been checked."""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.anchors import hold_out
from cospace_core.alignment.checks import Anchors, check_alignment
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Task:
    """The fit sees the anchors in `training` (p, 2), and is tested on those in `heldout`."""

    source: Table
    target: Table
    options: AlignmentOptions
    anchors: Anchors
    training: Array
    heldout: Array

    @property
    def tables(self) -> tuple[Table, Table]:
        return self.source, self.target


def prepare(
    source: Table, target: Table, options: AlignmentOptions, anchors: Table | None = None
) -> Task:
    known = check_alignment(source, target, options, anchors)
    split = hold_out(known.pairs, np.random.default_rng(options.seed))
    return Task(source, target, options, known, *split)
