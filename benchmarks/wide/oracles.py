"""Maps fitted with the answer in hand, in plain numpy: the yardsticks for pairs and labels."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import orthogonal_procrustes

from cospace_core.numerics.arrays import Array

_FOLDS = 4
_MOST_AXES = 192
_RIDGES = (0.01, 0.3, 3.0)


def _costs(queries: Array, corpus: Array) -> Array:
    """Squared distances, less each query's own squared length."""
    centre = corpus.mean(axis=0, dtype=np.float64)
    queries, corpus = queries - centre, corpus - centre
    return np.asarray(np.square(corpus).sum(axis=1) - 2 * queries @ corpus.T)


def partner_ranks(source: Array, target: Array) -> Array:
    """How many target rows are nearer to source row i than target row i is. A tie counts half."""
    costs = _costs(source, target)
    own = costs.diagonal()[:, None]
    return np.asarray((costs < own).sum(axis=1) + ((costs == own).sum(axis=1) - 1) // 2)


def missed_share(ranks: Array, candidates: int) -> float:
    return float(np.mean(ranks >= max(candidates / 20, 1)))


def voted_labels(voters: Array, labels: Array, rows: Array, k: int = 5) -> Array:
    """The commonest label among each row's k nearest voters; the nearer voter breaks a tie."""
    names, codes = np.unique(labels, return_inverse=True)
    nearest = np.argsort(_costs(rows, voters), axis=1)[:, :k]
    votes = (codes[nearest, None] == np.arange(len(names))) * (1 - 1e-3 * np.arange(k))[:, None]
    return np.asarray(names[votes.sum(axis=1).argmax(axis=1)])


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))


def _principal(rows: Array, standard: bool) -> Array:
    """The leading principal components, with a mean variance of 1."""
    rows = rows - rows.mean(axis=0, dtype=np.float64)
    if standard:
        rows /= np.maximum(rows.std(axis=0), 1e-30)
    if rows.shape[1] > _MOST_AXES:
        axes = rows[np.linspace(0, len(rows) - 1, _MOST_AXES).astype(int)].T
        for _ in range(3):
            axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
        rows = rows @ axes
    return np.asarray(rows / rows.std())


def _paired_maps(x: Array, y: Array, taught: Array) -> Iterator[tuple[Array, Array]]:
    """All rows under Procrustes, then under ridge CCA, fitted on the `taught` rows."""
    width = max(x.shape[1], y.shape[1])
    wide_x, wide_y = (np.pad(side, ((0, 0), (0, width - side.shape[1]))) for side in (x, y))
    turn, _ = orthogonal_procrustes(wide_x[taught], wide_y[taught])
    yield wide_x @ turn * np.sqrt(y.shape[1] / x.shape[1]), wide_y
    spectra = [np.linalg.eigh(side[taught].T @ side[taught] / taught.sum()) for side in (x, y)]
    for ridge in _RIDGES[:2]:
        a, b = (
            side @ (axes / np.sqrt(variances + ridge))
            for side, (variances, axes) in zip((x, y), spectra, strict=True)
        )
        left, weights, right = np.linalg.svd(a[taught].T @ b[taught], full_matrices=False)
        a, b = a @ (left * weights), b @ (right.T * weights)
        yield a, b
        yield _unit(a), _unit(b)


def fewest_misses(source: Array, target: Array, taught: tuple[Array, Array] | None) -> float:
    """The share of unseen rows that the best of a few linear maps misses."""
    count, misses = len(source), []
    if taught is None:
        tests = [np.arange(count) % _FOLDS == fold for fold in range(_FOLDS)]
    else:
        source, target = np.vstack([source, taught[0]]), np.vstack([target, taught[1]])
        tests = [np.arange(len(source)) < count]
    for standard in (False, True)[: 1 + (source.shape[1] < 256)]:
        x, y = _principal(source, standard), _principal(target, standard)
        by_fold = [
            [
                missed_share(partner_ranks(a[:count], b[:count])[test[:count]], count)
                for a, b in _paired_maps(x, y, ~test)
            ]
            for test in tests
        ]
        misses.append(np.mean(by_fold, axis=0).min())
    return float(min(misses))


def best_transfer(voters: Array, votes: Array, rows: Array, labels: Array) -> float:
    """5-NN accuracy on unseen rows, after ridge regression onto the voters' class means."""
    voters = _principal(voters, standard=False)
    names, codes = np.unique(labels, return_inverse=True)
    goals = np.array([voters[votes == name].mean(axis=0) for name in names])[codes]
    x, centre = _principal(rows, standard=False), goals.mean(axis=0)
    accuracies = []
    for ridge in _RIDGES:
        placed = np.empty_like(goals)
        for fold in range(_FOLDS):
            test = np.arange(len(x)) % _FOLDS == fold
            gram = x[~test].T @ x[~test] + ridge * (~test).sum() * np.eye(x.shape[1])
            placed[test] = x[test] @ np.linalg.solve(gram, x[~test].T @ (goals[~test] - centre))
        # Ridge shrinks towards the centre, where the wrong voters are.
        placed *= np.linalg.norm(goals - centre) / max(np.linalg.norm(placed), 1e-30)
        accuracies.append(np.mean(voted_labels(voters, votes, placed + centre) == labels))
    return float(max(accuracies))
