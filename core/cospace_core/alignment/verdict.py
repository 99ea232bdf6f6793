"""Whether a pose can be trusted, from the data alone.

Three questions decide it. Does the source lie closer to the target than to a Gaussian with the
target's covariance? Does it fill the same places, as a second sample of the target would? And
does the pose fit clearly better than every other that was found?
"""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.judge import TIGHT
from cospace_core.schema import Verdict

CLEAR_LEAD = 5.0
_REAL_STRUCTURE = 4.0
_LOOSEST = 1.45
_MOST_IF_BRED = 2.4
# A bred pose with a narrow lead is mostly right, and more searching often repairs the rest.
_AMPLE_IF_BRED = 1.6
# A pose that stands out needs little else. One among equals must fit well to be worth an anchor.
_EXPLAINED_IF_CLEAR, _EXPLAINED_IF_TIED = 0.25, 0.4


@dataclass(frozen=True)
class Evidence:
    """Distances are squared, and relative to those between a side's own rows.

    closeness: to the other side's nearest row; near 0 for the same items, 1 for a second sample.
    twin_closeness: the same, for the Gaussian.
    structure: by how many standard errors the first beats the second.
    looseness: to the other side's 30 nearest rows; 1 where both fill the same places.
    lead: by how many standard errors the pose beats its best rival.
    pinned: whether the anchors fix the pose and agree with it.
    axes: on how many axes all this was measured.
    bred: whether the rivals were bred as hard as the pose, which leaves it a smaller lead.
    """

    closeness: float
    twin_closeness: float
    structure: float
    looseness: float
    lead: float
    pinned: bool
    axes: int
    bred: bool

    @property
    def explained(self) -> float:
        """How far the fit has come, from the Gaussian's closeness (0) to a second sample's (1)."""
        gained = np.log(self.twin_closeness / self.closeness)
        return float(gained / max(np.log(self.twin_closeness), 0.4))

    @property
    def needed_lead(self) -> float:
        """Where no pose fits closely, or many axes let any pose fit, one will lead by chance."""
        if self.closeness < TIGHT:
            return CLEAR_LEAD
        by_axes = np.clip((self.axes - 10) / 15, 1.1, _MOST_IF_BRED if self.bred else np.inf)
        return float(CLEAR_LEAD * by_axes * max(self.looseness, 1))

    @property
    def is_thin(self) -> bool:
        """Whether there is too little data for so many axes, though anchors leave no rival."""
        return self.closeness >= TIGHT and self.structure < self.axes / 4

    @property
    def verdict(self) -> Verdict:
        if self.pinned:
            return "reliable"
        # Where even a Gaussian fits tightly, the rows are so few that anything nearly does. And
        # breeding, which the Gaussian does not get, fits some noise too.
        needed = _REAL_STRUCTURE * (2.5 if self.twin_closeness < TIGHT or self.bred else 1)
        if self.structure < needed or (self.looseness > _LOOSEST and self.closeness >= TIGHT):
            return "unreliable"
        if self.lead >= self.needed_lead:
            sound = self.explained >= _EXPLAINED_IF_CLEAR and not self.is_thin
            return "reliable" if sound else "unreliable"
        return "ambiguous" if self.explained >= _EXPLAINED_IF_TIED else "unreliable"

    @property
    def is_final(self) -> bool:
        """Whether more searching is pointless: the answer is clear, or its rivals are exact too."""
        if self.verdict == "reliable":
            return not self.bred or self.lead >= _AMPLE_IF_BRED * self.needed_lead
        return self.verdict == "ambiguous" and self.closeness < TIGHT / 2

    def beats(self, earlier: "Evidence") -> bool:
        """Whether this should replace what an earlier, likelier search found.

        Every further search is another chance to fit noise, or to miss a rival, so it must do
        more than pass.
        """
        if self.closeness < TIGHT / 2 <= earlier.closeness:
            return self.verdict != "unreliable"
        closer = earlier.verdict == "unreliable" or self.closeness < 0.75 * earlier.closeness
        return self.verdict == "reliable" and closer and self.lead >= 2 * self.needed_lead
