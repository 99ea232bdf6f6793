"""When more searching is pointless. The verdict has numbers of its own, so refitting it moves
no map."""

from cospace_core.alignment.regimes import ANCHORED
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.search.scorer import TIGHT
from cospace_core.alignment.spacing import FEWEST_DIRECTIONS

# Standard errors by which a fit must beat the Gaussian null.
_Z_SCORE = 5.0
# And its runner-up. Many axes let any map fit better by chance, so they need more.
_MARGIN, _MARGIN_AN_AXIS = 6.0, 0.25
# Past this k-NN distance ratio a fit is loose, and a better one may well exist.
_LOOSE = 1.45
# A later search wins with this share of the Chamfer ratio, if its sets fill the same places, by
# their k-NN distance ratio, and its transport cost is under a third of a random coupling's.
_CLOSER, _COINCIDING, _MOST_COST = 0.7, 1.03, 0.6
# The log of how many times better one pose of a surface must touch than the next.
_CONTACT_MARGIN = 0.4


def is_tight(result: SearchResult) -> bool:
    """Whether rows land on rows, as no chance would have them. Any rival is then a symmetry."""
    return result.measures.chamfer < TIGHT / 2 and result.measures.z_score >= _Z_SCORE


def is_clear(result: SearchResult, times: float = 1.0) -> bool:
    """Whether the map fits well, and leads its runner-up by `times` the usual margin."""
    measures, axes = result.measures, min(result.space.whole.axes)
    if measures.contact is not None:
        return result.margin >= _CONTACT_MARGIN
    close = measures.knn_ratio <= _LOOSE or measures.chamfer < TIGHT
    needed = times * (_MARGIN + _MARGIN_AN_AXIS * axes)
    return close and measures.z_score >= _Z_SCORE and result.margin >= needed


def _is_poor(result: SearchResult) -> bool:
    """Anchors give any map on the sphere a margin, so only its z-score shows that it is poor."""
    problem = result.space.whole
    guided = problem.spherical and len(problem.anchors[0]) > 0
    return guided and result.measures.z_score < 2 * _Z_SCORE


def is_settled(result: SearchResult, rounds: int) -> bool:
    """The first round's initialisers are much alike, so they may all agree on a poor map."""
    challenged = rounds > 1 or result.space.whole.spherical or result.measures.chamfer < TIGHT
    doubted = _is_poor(result) or _sees_little(result)
    return is_tight(result) or (challenged and is_clear(result) and not doubted)


def _sees_little(result: SearchResult) -> bool:
    """Whether one direction hides the others, as a column in large units does.

    Rows that land on rows show that it does not, as in a long and thin shape.
    """
    narrow = result.space.directions < FEWEST_DIRECTIONS < result.space.rank
    return narrow and result.measures.chamfer >= TIGHT


def preferred(earlier: SearchResult, later: SearchResult) -> SearchResult:
    """Every further search is another chance to fit noise, so it must do more than pass."""
    if is_tight(earlier) or is_tight(later):
        return earlier if is_tight(earlier) else later
    if later.space.preconditioning is ANCHORED.preconditioning:
        # Its evidence is weak even where it is right, so it only replaces a poor result.
        return later if _is_poor(earlier) else earlier
    old, new = earlier.measures, later.measures
    if _sees_little(earlier) or _sees_little(later):
        return earlier if _sees_little(later) or new.knn_ratio > _LOOSE else later
    closer = new.chamfer < _CLOSER * old.chamfer
    # Whitened sets of few rows all look alike, so there the Gaussian null must be beaten by more.
    if later.space.preconditioning.is_white:
        closer &= new.z_score > max(old.z_score, 2 * _Z_SCORE)
    if is_clear(later, times=2):
        return later if closer or not is_clear(earlier) else earlier
    coincides = new.knn_ratio <= _COINCIDING and later.estimate.cost <= _MOST_COST
    return later if closer and coincides else earlier
