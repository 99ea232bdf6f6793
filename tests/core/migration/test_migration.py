"""Maps from known pairs, against fresh rows and against refits."""

import io

import numpy as np
import pytest

from cospace_core.alignment.migration.migrate import migrate
from cospace_core.alignment.migration.regression import kernel_ridge, ridge
from cospace_core.data.table import Table
from cospace_core.model.file import read_model, write_model
from cospace_core.model.fitted import Model, fit_view
from cospace_core.model.maps import ViewMap
from cospace_core.model.queries.transform import transform
from cospace_core.numerics.arrays import unit_rows
from cospace_core.numerics.neighbors import nearest
from tests.core.migration.helpers import old_and_new

PAIRS = 600


def migrated(old, new, flexible):
    tables = {"source": Table(old[:PAIRS]), "target": Table(new[:PAIRS])}
    x, y = (table.values - table.values.mean(axis=0) for table in tables.values())
    left, _, right = np.linalg.svd(x.T @ y, full_matrices=False)
    views = {
        name: fit_view(ViewMap(table.values.mean(axis=0), axes[:, :18], True, True), table)
        for (name, table), axes in zip(tables.items(), (left, right.T), strict=True)
    }
    return migrate(Model("alignment", views), tables, np.c_[:PAIRS, :PAIRS], flexible)


def recall(queries, index, new):
    """Fresh queries in a fresh index, as large as the one that the report speaks of."""
    found = nearest(queries[1100:], index[PAIRS:1080], 10).indices
    truth = nearest(new[1100:], new[PAIRS:1080], 10).indices
    return (found[:, :, None] == truth[:, None]).any(axis=2).mean()


@pytest.mark.parametrize("regress", [ridge, lambda *problem: kernel_ridge(*problem, 4)])
def test_left_out_predictions_are_those_of_refits(regress):
    x, y = np.random.default_rng(0).standard_normal((2, 40, 6), np.float32)
    gains = np.linspace(1, 2, 6, dtype=np.float32)
    fit = regress(x, y, 5, gains, 0.5)
    order = np.r_[1:35, 0, 35:40]
    refit = regress(x[order], y[order], 6, gains, 0.5).predicted[34:]
    np.testing.assert_allclose(fit.predicted[0], refit[0], atol=1e-3)
    without = fit.predicted[35:] - fit.influence[:, :1] * fit.misses[0]
    np.testing.assert_allclose(without, refit[1:], atol=0.03)


@pytest.mark.parametrize("flexible", [False, True])
def test_the_report_says_what_fresh_rows_get(flexible):
    old, new = old_and_new(bend=2)
    result = migrated(old, new, flexible)
    write_model(result.model, file := io.BytesIO())
    model, report = read_model(io.BytesIO(file.getvalue()), 1 << 30), result.report
    mapped = transform(model, "source", old, "target")
    np.testing.assert_allclose(np.linalg.norm(mapped, axis=1), 1, rtol=1e-4)
    mixed = np.where(np.arange(1600)[:, None] % 2, mapped, new)
    for promised, real in (
        (report.mapped_index, recall(new, mapped, new)),
        (report.mapped_queries, recall(transform(model, "target", new, "source"), old, new)),
        (report.half_migrated, recall(new, mixed, new)),
        (report.old_model, recall(old, old, new)),
    ):
        assert promised.recall == pytest.approx(real, abs=promised.error + 0.02)
    assert (nearest(new[1100:], mixed[PAIRS:1080], 3).indices % 2).mean() == pytest.approx(
        0.5, abs=0.12
    )


def test_the_correction_is_kept_only_where_it_helps():
    old, new = old_and_new(bend=2)
    line, bent = (migrated(old, new, flexible) for flexible in (False, True))
    recalls = [recall(new, transform(r.model, "source", old, "target"), new) for r in (line, bent)]
    assert recalls[1] > recalls[0] + 0.03
    assert any("flexible" in advice for advice in line.report.advice)
    assert migrated(*old_and_new(bend=0), True).model.views["target"].inverse_residual is None


def test_where_the_old_model_does_better_the_report_says_so():
    old = unit_rows(np.random.default_rng(0).standard_normal((PAIRS, 900), np.float32) + 0.1)
    assert migrated(old, old[:, ::-1].copy(), False).report.recommendation == "keep_old_model"
