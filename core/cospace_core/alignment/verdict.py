"""Whether an alignment can be trusted, from the data alone.

Three questions decide it. Does the source lie closer to the target than to a Gaussian with the
target's covariance? Does it lie about as close as the target's rows lie to each other? And does
the best pose fit clearly better than every other that was found?
"""

from dataclasses import dataclass

import numpy as np

from cospace_core.schema import Verdict

CLEAR_LEAD = 6.0


@dataclass(frozen=True)
class Evidence:
    """`closeness` is the squared distance to the other side over that between a side's own rows.

    `twin_closeness` is the same for the Gaussian. `lead` is over the best rival, in standard errors.
    """

    closeness: float
    twin_closeness: float
    structure: float
    lead: float
    pinned: bool

    @property
    def explained(self) -> float:
        """How far the fit has come, from the Gaussian's closeness (0) to a second sample's (1)."""
        gained = np.log(self.twin_closeness / max(self.closeness, 1e-9) + 1e-9)
        return float(gained / max(np.log(self.twin_closeness + 1e-9), 0.4))

    @property
    def verdict(self) -> Verdict:
        if self.pinned:
            return "reliable"
        if self.explained < 0.4 or self.structure < 4:
            return "unreliable"
        return "reliable" if self.lead >= CLEAR_LEAD else "ambiguous"
