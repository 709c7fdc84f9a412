"""The smoothed calibration curve: R's lowess(f = 2/3, iter = 0), and the errors measured against it."""

import math

import numpy as np

from caregauge.validation.statistic import Floats, Section, dot, statistic
from caregauge.validation.tally import Tally

CURVE_POINTS = 50

_INNER, _OUTER = 0.001, 0.999  # Of the bandwidth: full weight within the first, and none beyond the second.
_LEVELS_WORTH_CONDENSING = 4000
# A local fit sums polynomials of degree 11 at most: 9 from the tricube weight and 2 from the line's moments.
_NODES = np.polynomial.chebyshev.chebpts1(12)
_MOMENTS_TO_NODE_WEIGHTS = np.linalg.inv(np.vander(_NODES, increasing=True))


def smoothed_calibration(tally: Tally, smallest_group: int = 0) -> Section:
    anchors, fitted = lowess(tally)
    errors = np.abs(tally.risks - np.interp(tally.risks, anchors, fitted))
    median, ninetieth = np.quantile(np.repeat(errors, tally.people.astype(np.intp)), [0.5, 0.9])
    return {
        "smoother": "lowess",
        "ici": statistic(dot(tally.people, errors) / tally.n),
        "e50": statistic(median),
        "e90": statistic(ninetieth),
        "emax": statistic(errors.max()),
        "eci": statistic(100 * dot(tally.people, errors**2) / tally.n),
        "calibration_curve": [
            {"risk": float(risk), "observed": float(np.interp(risk, anchors, fitted))}
            for risk in _curve_risks(tally, smallest_group)
        ],
    }


def lowess(tally: Tally) -> tuple[Floats, Floats]:
    """The risks at which local lines are fitted, and the smoothed outcome at each. The curve is straight between."""
    anchors = _anchors(tally.risks)
    bandwidths = _bandwidths(tally, anchors)
    span = tally.risks[-1] - tally.risks[0]
    if len(tally.risks) > _LEVELS_WORTH_CONDENSING:
        kinks = anchors[:, None] + bandwidths[:, None] * [-_OUTER, -_INNER, _INNER, _OUTER]
        tally = _condensed(tally, kinks.ravel())

    fitted = np.empty(len(anchors))
    for first in range(0, len(anchors), 16):  # A few at a time, to keep the weights in the processor's cache.
        batch = slice(first, first + 16)
        fitted[batch] = _local_lines(tally, anchors[batch, None], bandwidths[batch, None], span)
    return anchors, fitted


def _local_lines(tally: Tally, anchors: Floats, bandwidths: Floats, span: float) -> Floats:
    offsets = tally.risks - anchors
    distances = np.minimum(np.abs(offsets), bandwidths)
    relative = np.divide(distances, bandwidths, out=(offsets != 0).astype(np.float64), where=bandwidths > 0)
    complement = 1 - relative * relative * relative
    weights = np.where(relative <= _INNER, 1, complement * complement * complement * (relative <= _OUTER))
    weights /= np.einsum("al,l->a", weights, tally.people)[:, None]
    centres = np.einsum("al,al,l->a", weights, offsets, tally.people)
    offsets -= centres[:, None]
    variances = np.einsum("al,al,l->a", weights, offsets * offsets, tally.people)
    covariances = np.einsum("al,al,l->a", weights, offsets, tally.events)
    sloped = (bandwidths[:, 0] > 0) & (variances > (0.001 * span) ** 2)
    slopes = np.divide(covariances, variances, out=np.zeros(len(anchors)), where=sloped)
    return np.einsum("al,l->a", weights, tally.events) - slopes * centres


def _anchors(risks: Floats) -> Floats:
    stride = 0.01 * (risks[-1] - risks[0])
    levels = [0]
    while levels[-1] < len(risks) - 1:
        furthest = int(risks.searchsorted(risks[levels[-1]] + stride, side="right")) - 1
        levels.append(max(furthest, levels[-1] + 1))
    return risks[levels]


def _bandwidths(tally: Tally, anchors: Floats) -> Floats:
    """The distance from each anchor that takes in two thirds of the people."""
    neighbours = min(max(2 * tally.n // 3, 2), tally.n)
    ordered = np.repeat(tally.risks, tally.people.astype(np.intp))
    lows, highs = ordered[: tally.n - neighbours + 1], ordered[neighbours - 1 :]
    balanced = np.searchsorted(lows + highs, 2 * anchors)
    windows = np.clip([balanced - 1, balanced], 0, len(lows) - 1)
    return np.maximum(anchors - lows[windows], highs[windows] - anchors).min(axis=0)


def _condensed(tally: Tally, kinks: Floats) -> Tally:
    """A few thousand weighted points that give every local fit the same sums as all the people do.

    Between neighbouring kinks each fit's weight is one polynomial, so twelve nodes with the same first twelve
    moments as the people there stand in for them exactly. Weights may be negative.
    """
    edges = np.unique([0, *np.searchsorted(tally.risks, kinks, side="right"), len(tally.risks)])
    starts, sizes = edges[:-1], np.diff(edges)
    lowest, highest = tally.risks[starts], tally.risks[edges[1:] - 1]
    middles, radii = (lowest + highest) / 2, (highest - lowest) / 2
    scaled = (tally.risks - np.repeat(middles, sizes)) / np.repeat(np.where(radii > 0, radii, 1), sizes)

    def node_weights(counts: Floats) -> Floats:
        terms, moments = counts.copy(), []
        for _ in _NODES:
            moments.append(np.add.reduceat(terms, starts))
            terms *= scaled
        return np.einsum("ms,mn->sn", moments, _MOMENTS_TO_NODE_WEIGHTS).ravel()

    nodes = middles[:, None] + radii[:, None] * _NODES
    return Tally(nodes.ravel(), node_weights(tally.people), node_weights(tally.events))


def _curve_risks(tally: Tally, smallest_group: int) -> Floats:
    """An even grid. Where people must stay hidden, it stops short of the few most extreme, at round numbers."""
    hidden = max(smallest_group - 1, 0)
    if 2 * hidden >= tally.n:
        return np.empty(0)
    low, high = tally.risks[tally.level_of_rank([hidden, tally.n - 1 - hidden])]
    if hidden and high - low > 1e-12:
        step = 10.0 ** (math.floor(math.log10(high - low)) - 2)
        low, high = math.ceil(low / step) * step, math.floor(high / step) * step
    return np.unique(np.linspace(low, high, CURVE_POINTS))
