"""The compiled passes over a block of the Gibbs kernel."""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel

# Entries never fall below exp(-60): no column is empty, and no product is denormal.
_FLOOR = np.float32(-60.0)
_LOG2_E = np.float32(1.4426950408889634)
# A polynomial for 2**x on [-0.5, 0.5]; the exponential is good to 3e-6.
_C1, _C2, _C3, _C4, _C5 = np.array(
    [0.69314698, 0.24022242, 0.05550734, 0.00967151, 0.00132647], np.float32
)


@kernel
def _exp(value: np.float32) -> np.float32:
    """The exponential of a value at most 0, in a form that vectorises where libm's does not."""
    power = max(value, _FLOOR) * _LOG2_E
    whole = np.floor(power + np.float32(0.5))
    part = power - whole
    series = np.float32(1) + part * (_C1 + part * (_C2 + part * (_C3 + part * (_C4 + part * _C5))))
    return np.float32(series * np.int32((np.int32(whole) + 127) << 23).view(np.float32))


@kernel
def _largest(values: Array) -> np.float32:
    """The maximum, found on the bit patterns because integer maxima vectorise."""
    bits = values.view(np.int32)
    best = np.int32(-(2**31))
    for j in range(len(bits)):
        best = max(best, np.int32(bits[j] ^ np.int32((bits[j] >> 31) & 0x7FFFFFFF)))
    return np.int32(best ^ np.int32((best >> 31) & 0x7FFFFFFF)).view(np.float32)


@kernel
def exponentiate(scores: Array, log_v: Array, peaks: Array) -> None:
    """Replace each score by exp(score + log_v - its row's peak), and record the peaks."""
    for i in range(scores.shape[0]):
        row = scores[i]
        for j in range(len(row)):
            row[j] += log_v[j]
        peak = _largest(row)
        peaks[i] = peak
        for j in range(len(row)):
            row[j] = _exp(row[j] - peak)


@kernel
def iterate(gibbs: Array, masses: Array, v: Array, u: Array) -> Array:
    """Set u so that the rows carry `masses`, and return K'u, reading each row of K once."""
    totals = np.zeros(gibbs.shape[1], np.float32)
    last = gibbs.shape[0] - 1
    # Four rows at a time share the loads of v and of the totals. Past the end, the last row
    # stands in with no weight.
    for i in range(0, last + 1, 4):
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        k0, k1, k2, k3 = gibbs[i], gibbs[i1], gibbs[i2], gibbs[i3]
        s0 = s1 = s2 = s3 = np.float32(0)
        for j in range(len(v)):
            s0 += k0[j] * v[j]
            s1 += k1[j] * v[j]
            s2 += k2[j] * v[j]
            s3 += k3[j] * v[j]
        u[i], u[i1] = masses[i] / s0, masses[i1] / s1
        u[i2], u[i3] = masses[i2] / s2, masses[i3] / s3
        u0, u1 = u[i], u[i1] * np.float32(i1 > i)
        u2, u3 = u[i2] * np.float32(i2 > i1), u[i3] * np.float32(i3 > i2)
        for j in range(len(v)):
            totals[j] += k0[j] * u0 + k1[j] * u1 + k2[j] * u2 + k3[j] * u3
    return totals


@kernel
def rescale(gibbs: Array, u: Array, v: Array) -> None:
    """Turn the kernel into the plan diag(u) K diag(v)."""
    for i in range(gibbs.shape[0]):
        row, factor = gibbs[i], u[i]
        for j in range(len(row)):
            row[j] = row[j] * v[j] * factor


@kernel
def exponentiate_listed(
    pointers: Array, columns: Array, gibbs: Array, scores: Array, log_v: Array
) -> Array:
    """`exponentiate` into `gibbs`, for the sparse rows that `pointers` bound. Gives their peaks."""
    peaks = np.full(len(pointers) - 1, -np.inf)
    for i in range(len(peaks)):
        entries = range(np.uint64(pointers[i]), np.uint64(pointers[i + 1]))
        for entry in entries:
            peaks[i] = max(peaks[i], scores[entry] + log_v[np.uint32(columns[entry])])
        for entry in entries:
            gibbs[entry] = scores[entry] + log_v[np.uint32(columns[entry])] - peaks[i]
    # Rows are too short to vectorise, so the exponential takes them all in one run.
    run = gibbs[pointers[0] : pointers[-1]]
    for j in range(len(run)):
        run[j] = _exp(run[j])
    return peaks


@kernel
def iterate_listed(
    pointers: Array, columns: Array, gibbs: Array, masses: Array, v: Array, u: Array
) -> Array:
    """`iterate`, for the sparse rows that `pointers` bound."""
    totals = np.zeros(len(v))
    for i in range(len(u)):
        entries = range(np.uint64(pointers[i]), np.uint64(pointers[i + 1]))
        total = 0.0
        for entry in entries:
            total += gibbs[entry] * v[np.uint32(columns[entry])]
        u[i] = factor = masses[i] / total
        for entry in entries:
            totals[np.uint32(columns[entry])] += gibbs[entry] * factor
    return totals
