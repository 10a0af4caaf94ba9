"""The mean and variance of the value that is recorded for a Gaussian z."""

import numpy as np
from scipy import special

from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.predictive.source import Components
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

# This many grid points on each side of a component's median are summed, and the rest integrated.
_WINDOW = 12
_WIDE = 2.5  # in steps
_NEGLIGIBLE = 1e-11
# A bound this many deviations away changes the moments by a part in 10⁹.
_FAR = 6.0


def part_moments(support: Support, block: Components) -> Array:
    """Rows of total weight, mean, and the variances of noise, readout and between."""
    weights, means, latent_var, offsets, noise_var = block
    if support != Support():
        means, latent_var = recorded_moments(support, means + offsets, latent_var + noise_var)
        offsets = noise_var = np.zeros_like(means)
    total = weights.sum(axis=1)
    mean = np.vecdot(weights, means) / np.where(total > 0, total, 1.0)
    variances = (noise_var + offsets**2, latent_var, (means - mean[:, None]) ** 2)
    return np.array(
        [total, np.clip(mean, *support.ends), *(np.vecdot(weights, part) for part in variances)]
    )


def add_moments(first: Array, second: Array) -> Array:
    """`part_moments` of two parts together."""
    both, gap = first + second, second[1] - first[1]
    share = second[0] / np.where(both[0] > 0, both[0], 1.0)
    both[1] = first[1] + share * gap
    both[4] += first[0] * share * gap**2
    return both


def recorded_moments(support: Support, means: Array, variances: Array) -> tuple[Array, Array]:
    """For each z ~ N(mean, variance)."""
    plain = support.warp.moments(means, variances)
    if support.is_smooth:
        return plain
    mean, var = (np.array(moment, dtype=float) for moment in plain)
    stds, (z_low, z_high) = np.sqrt(variances), support.z_ends
    # A transform can give a far tail much of the variance.
    reach = stds * (_FAR + (2 * stds if support.transform else 0.0))
    touched = (means - reach <= z_low) | (means + reach >= z_high)
    if support.step:
        var += support.step**2 / 12  # Sheppard's correction, exact for a wide, whole Gaussian
        touched |= (stds < support.step) | (support.transform is not None)
    # Where a cell is narrow beside the component, no cells need be summed.
    summed = touched & ((stds < _WIDE * support.step) | bool(support.step and support.transform))
    for chosen, formula in ((summed, _summed), (touched & ~summed, _integrated)):
        chosen_means, centres = means[chosen], support.observe(means[chosen])
        with np.errstate(over="ignore"):
            first, second = formula(
                support, chosen_means, np.maximum(stds[chosen], 1e-150), centres
            )
        mean[chosen], var[chosen] = centres + first, np.maximum(second - first**2, 0.0)
    return mean, var


def _integrated(support: Support, means: Array, stds: Array, centres: Array) -> Array:
    """E(y − centre) and E(y − centre)², as in the other functions here."""
    above = _beyond(support, means, stds, centres, np.array(support.inner_ends[0]), 1)
    return above + _on_end(support, means, stds, centres, -1)


def _on_end(support: Support, means: Array, stds: Array, centres: Array, side: int) -> Array:
    end, z_end = support.ends[side > 0], support.z_ends[side > 0]
    if np.isinf(z_end):
        return np.zeros((2, len(means)))
    part = (end - centres) * special.ndtr(side * (means - z_end) / stds)
    return np.array([part, part * (end - centres)])


def _summed(support: Support, means: Array, stds: Array, centres: Array) -> Array:
    moments, step = np.zeros((2, len(means))), support.step
    for side in (-1, 1):
        room = np.round(side * (support.ends[side > 0] - centres) / step)
        active = np.flatnonzero(room > 0)
        for count in range(_WINDOW + 1):
            mean, std, centre = means[active], stds[active], centres[active]
            edge = centre + side * (count + 0.5) * step
            beyond = special.ndtr(side * (mean - support.warp.to_z(edge)) / std)
            if count < _WINDOW:  # what lies beyond this edge moves one more step
                moments[0, active] += side * step * beyond
                moments[1, active] += (2 * count + 1) * step**2 * beyond
                active = active[(beyond > _NEGLIGIBLE) & (room[active] > count + 1)]
            else:
                reached = side * count * step
                moments[:, active] += _beyond(support, mean, std, centre, edge, side)
                moments[:, active] -= np.array([[reached], [reached**2]]) * beyond
    return moments


def _beyond(
    support: Support, means: Array, stds: Array, centres: Array, edges: Array, side: int
) -> Array:
    """The part from beyond the edges of cells, where the density changes little within a step."""
    warp, twelfth = support.warp, support.step**2 / 12
    ends = [edges, np.array(support.inner_ends[side > 0])][::side]
    low, high = map(warp.to_z, ends)
    moments = warp.partial_moments(means, stds, low, high, centres)
    moments += _on_end(support, means, stds, centres, side)
    if not support.step:
        return moments
    # The Euler–Maclaurin formula gives the difference that rounding makes.
    for sign, y, z in zip((-1, 1), ends, (low, high), strict=True):
        standard = (z - means) / stds
        moments[1] += sign * twelfth * special.ndtr(standard)
        if np.isfinite(z).all():
            density = np.exp(-(standard**2 + LOG_2PI) / 2 - warp.log_stretch(z)) / stds
            moments -= sign * twelfth * np.array([density, 2 * (y - centres) * density])
    return moments
