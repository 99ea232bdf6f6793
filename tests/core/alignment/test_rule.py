"""The verdict's rule on its own, one piece of evidence at a time."""

from dataclasses import replace

import pytest

from cospace_core.alignment.assess.verdict import Evidence, Finding, judge

SAMPLES = Evidence(1.2, 1.8, 40.0, 0.7, 1.04, axes=64, rows_a_direction=50, margin=60.0)
ITEMS = Evidence(0.02, 3.0, 40.0, 5.0, 0.9, axes=3, rows_a_direction=50, margin=8.0)


@pytest.mark.parametrize(
    ("base", "changes", "finding"),
    [
        (SAMPLES, {}, Finding.COINCIDE),
        (SAMPLES, {"margin": None}, Finding.COINCIDE),
        (SAMPLES, {"margin": 6.0}, Finding.RIVALLED),
        (SAMPLES, {"knn_ratio": 1.25}, Finding.LOOSE),
        (SAMPLES, {"knn_ratio": 2.5}, Finding.UNRELATED),
        (SAMPLES, {"z_score": 7.0, "margin": 20.0}, Finding.THIN),
        (SAMPLES, {"z_score": 1.0}, Finding.UNRELATED),
        (SAMPLES, {"rows_a_direction": 0.2}, Finding.TOO_FEW),
        (SAMPLES, {"drift": 0.9}, Finding.COLLAPSED),
        (SAMPLES, {"mixing": 0.95, "move": 0.3}, Finding.MIXED),
        (SAMPLES, {"mixing": 0.3, "move": 0.0}, Finding.APART),
        (SAMPLES, {"mixing": 0.95, "move": 4.0, "z_score": 0.5}, Finding.LOOSE),
        (SAMPLES, {"mixing": 0.95, "move": 0.1, "z_score": 0.5}, Finding.MIXED),
        (SAMPLES, {"mixing": 0.95, "worst_mixing": 0.7, "explained": 0.3}, Finding.LOOSE),
        (SAMPLES, {"mixing": 0.95, "knn_ratio": 1.6}, Finding.APART),
        (SAMPLES, {"move": 0.4}, Finding.LOOSE),
        (SAMPLES, {"anchor_rank": 0.01, "heldout_missed": 0.02, "margin": 0}, Finding.CONFIRMED),
        (SAMPLES, {"anchor_rank": 0.1, "heldout_missed": 0.4}, Finding.THIN),
        (SAMPLES, {"anchor_rank": 0.5, "heldout_missed": 0.95}, Finding.REFUTED),
        (ITEMS, {}, Finding.SAME_ITEMS),
        (ITEMS, {"margin": 0.5}, Finding.RIVALLED),
        (ITEMS, {"rejected": 0.7}, Finding.CONTRADICTED),
        (
            ITEMS,
            {"anchors": 12, "anchors_a_column": 4, "anchor_rank": 0},
            Finding.PINNED,
        ),
        (ITEMS, {"contact": 0.3, "margin": 2.0}, Finding.TOUCHING),
        (ITEMS, {"contact": 0.3, "margin": 0.05}, Finding.RIVALLED),
        (ITEMS, {"contact": 0.005}, Finding.UNRELATED),
    ],
)
def test_each_piece_of_evidence_can_decide(base, changes, finding):
    assert judge(replace(base, **changes)) is finding
