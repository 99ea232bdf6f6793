"""Measures each way of changing model on held-out pairs, and says which to take."""

from dataclasses import replace
from typing import Literal

from cospace_core.alignment.migration.direction import Direction, Hyperparameters
from cospace_core.alignment.migration.regression import Regression
from cospace_core.alignment.migration.report import MigrationReport, Recall
from cospace_core.alignment.migration.retrieval import search_scores, standard_error
from cospace_core.alignment.migration.tuning import tuning_problem, usual_settings
from cospace_core.numerics.arrays import Array

_HELD_BY_CANDIDATES = 0.95
# Each doubling of the pairs brings about this share of what the one before it did.
_DIMINISHING = 0.7
# Less than a point of recall is not worth a user's trouble.
WORTHWHILE = 0.01
# Under this size an index is so easy to search that its figures say little about a real one.
_SMALL_CORPUS = 2000

Way = Literal["map_index", "map_queries", "keep_old_model"]


def forecast(
    forward: Direction,
    backward: Direction,
    fits: tuple[Regression, Regression],
    settings: Hyperparameters,
    flexible: bool,
) -> MigrationReport:
    """`fits` are those of the two directions, and `settings` those of the forward one."""
    held, tested = forward.held, forward.last(len(fits[0].predicted))
    truth, index = tested.retrieval, tested.index_scores(fits[0])
    old = backward.target.native(backward.targets[-held - index.shape[1] :])
    unchanged = search_scores(old[-held:], old[:-held], backward.target.by_cosine)
    recalls: dict[Way, Array] = {
        "map_index": truth.recalls(index),
        "map_queries": truth.recalls(backward.query_scores(fits[1], index.shape[1])),
        "keep_old_model": truth.recalls(unchanged),
    }
    mixed = truth.mixed(index)
    report = MigrationReport(
        pairs=len(forward.sources),
        corpus_size=index.shape[1],
        queries=held,
        mapped_index=_recall(recalls["map_index"]),
        mapped_queries=_recall(recalls["map_queries"]),
        half_migrated=_recall(mixed.recalls),
        old_model=_recall(recalls["keep_old_model"]),
        mapped_share=round(mixed.share, 3),
        candidates=truth.depth(index, _HELD_BY_CANDIDATES),
        gain_from_twice_the_pairs=_gain_from_pairs(forward, settings, fits[0].bumps is not None),
        gain_from_flexible=None if flexible else _gain_from_flexible(forward, settings),
        recommendation=_recommend(recalls),
        advice=[],
    )
    return report.model_copy(update={"advice": _advice(report)})


def _recall(recalls: Array) -> Recall:
    return Recall(recall=round(recalls.mean(), 4), error=round(1.96 * standard_error(recalls), 4))


def _recommend(recalls: dict[Way, Array]) -> Way:
    """A mapped index can take new rows as they come, so mapped queries must clearly beat it."""

    def beats(way: Way, other: Way, by: float) -> bool:
        gain = recalls[way] - recalls[other]
        return bool(gain.mean() > by + standard_error(gain))

    best: Way = "map_queries" if beats("map_queries", "map_index", WORTHWHILE) else "map_index"
    return best if beats(best, "keep_old_model", 0) else "keep_old_model"


def _gain_from_pairs(problem: Direction, settings: Hyperparameters, bent: bool) -> float:
    """From what the doubling from a quarter of the pairs to a half gave, in one small index."""
    held = problem.held
    quarter = (len(problem.sources) - held) // 4
    index = problem.last(held + min(quarter, _SMALL_CORPUS))

    def recall(count: int) -> float:
        part = problem.last(held + count)
        fit = part.flexible(settings) if bent else part.linear(settings)
        shared = min(len(fit.predicted), len(index.sources))
        return float(index.last(shared).recalls(fit.last(shared)).mean())

    return round(max(recall(2 * quarter) - recall(quarter), 0) * _DIMINISHING**2, 3)


def _gain_from_flexible(problem: Direction, settings: Hyperparameters) -> float:
    small = tuning_problem(problem)
    usual = usual_settings(small, flexible=True, prior=settings.prior)
    bent = small.flexible(replace(usual, whitening=settings.whitening))
    same = small.last(len(bent.predicted))
    gain = same.recalls(bent) - same.recalls(small.linear(settings).last(len(bent.predicted)))
    return round(max(float(gain.mean()), 0), 3)


def _advice(report: MigrationReport) -> list[str]:
    index, queries, old = report.mapped_index, report.mapped_queries, report.old_model
    found = f"of the new model's top 10, where the old model finds {old.recall:.0%}."
    advice = [
        {
            "map_index": f"Map the index. New queries then find {index.recall:.0%} {found}",
            "map_queries": "Keep the index, and map new queries back to it. They then find "
            f"{queries.recall:.0%} {found}",
            "keep_old_model": "Keep the old model until the rows are re-embedded. A map finds at "
            f"best {max(index.recall, queries.recall):.0%} {found}",
        }[report.recommendation],
        f"To get 95% of the new top 10, take {report.candidates:,} candidates from a mapped index "
        f"of {report.corpus_size:,} rows, and rerank them with the new model.",
    ]
    if report.gain_from_twice_the_pairs >= WORTHWHILE:
        points = 100 * report.gain_from_twice_the_pairs
        advice.append(f"Twice as many pairs would add about {points:.0f} to those percentages.")
    if (report.gain_from_flexible or 0) >= WORTHWHILE:
        points = 100 * (report.gain_from_flexible or 0)
        advice.append(f'map "flexible" would add about {points:.0f}, and more with more pairs.')
    if report.corpus_size < _SMALL_CORPUS:
        advice.append(
            f"These figures are for an index of only {report.corpus_size:,} rows. In a large one "
            "they will be lower, those of a map most of all."
        )
    return advice
