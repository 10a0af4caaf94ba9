"""From the arguments that `sample`, `log_density` and `from_draws` share, to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.likelihoods.base import Likelihood, Observations
from bnnmix.model.likelihoods.counted import CountedIntervals
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood
from bnnmix.model.likelihoods.intervals import OPEN, Intervals, middles
from bnnmix.model.likelihoods.softmax import Ordinal, Softmax
from bnnmix.model.network import Network
from bnnmix.model.noise import Noise, NoiseLimits
from bnnmix.model.scales import Scales, scale_table
from bnnmix.model.selection import TermPrior
from bnnmix.predictive.support import Support, read_flags
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

_NO_SCALES = Scales(input_spread=0.0, readout_spread=0.0)


@dataclass(frozen=True)
class Outcome:
    """What predictions need of how the targets were recorded."""

    support: Support | None = None
    batches: list[str] | None = None


def build_measured(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None,
    noise: Noise | None,
    scales: Scales | None,
    temperature: float,
    likelihood: str,
    censored: ArrayLike | None,
    bounds: tuple[float | None, float | None] | None,
    step: float | None,
    upper: ArrayLike | None,
    groups: ArrayLike | None,
) -> tuple[Structure, Arrays, Outcome]:
    support, batch, labels = None, None, None
    if not (censored is None and bounds is None and step is None):
        if upper is not None:
            raise ValueError(
                "upper gives the intervals itself. Leave out censored, bounds and step."
            )
        support = Support.given(None, bounds, step)
        y, upper = _recorded(
            checks.floats("y", y), read_flags(0 if censored is None else censored), support
        )
    if groups is not None:
        from bnnmix.tables import batches  # which loads pandas

        named = batches.read_groups(groups, len(np.atleast_1d(y)))
        labels = batches.distinct_batches(named)
        batch = batches.batch_numbers(named, labels)
    given = (network, X, y, noise_var, noise, scales, temperature, likelihood, upper, batch)
    return *build_model(*given), Outcome(support, labels)


def _recorded(y: Array, flags: Array, support: Support) -> tuple[Array, Array]:
    if flags.shape not in ((), y.shape, y.shape[:1]):
        raise ValueError(f"censored must have y's shape {y.shape}, not {flags.shape}.")
    flags, gaps = np.broadcast_to(flags.T, y.T.shape).T, np.isnan(y)
    checks.require("y", y, ~np.isinf(y), "finite", "Mark a limit with censored.")
    remedy = "Correct that value, or the setting."
    checks.require("y", y, ~support.excludes(y, flags), "within the bounds", remedy)
    on_grid = np.abs(support.nearest(np.nan_to_num(y)) - y) <= 0.01 * support.step
    checks.require("y", y, on_grid | gaps | (flags != 0), "a whole number of steps", remedy)
    lower, upper = np.where(gaps, np.nan, support.intervals(np.nan_to_num(y), flags))
    return lower, upper


def build_model(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None,
    noise: Noise | None = None,
    scales: Scales | None = None,
    temperature: float = 1.0,
    likelihood: str = "gaussian",
    upper: ArrayLike | None = None,
    batch: Array | None = None,
    term_prior: TermPrior | None = None,
    levels: Sequence[Array] = (),
    groupings: int = 0,
    counts: Array | None = None,
    ordered: bool = False,
) -> tuple[Structure, Arrays]:
    """With `upper`, y holds the lower ends of intervals. `batch` numbers the rows' batches.

    Args:
        levels: For classes, each row's level in each of some groupings that shift the logits.
        groupings: For numbers, how many of the last terms are such groupings.
        counts: How many units each row stands for; for classes, of each class, in place of y.
        ordered: Whether the classes are grades.
    """
    checks.instance("network", network, Network)
    for name, value, kind in (("noise", noise, Noise), ("scales", scales, Scales)):
        if value is not None:
            checks.instance(name, value, kind)
    build = _LIKELIHOODS[checks.choice("likelihood", likelihood, _LIKELIHOODS)]
    if network.optional_terms and term_prior is None:
        raise ValueError("Only BNNRegressor has a prior for optional_terms. Leave them out.")
    inputs = network.check_inputs(X)
    y, ends = (y, None) if upper is None else _intervals(y, upper)
    Y = checks.targets(y, len(inputs), gaps=build is _gaussian).T
    data = Observations(
        X=inputs,
        Y=np.nan_to_num(Y),
        seen=1.0 * ~np.isnan(Y),
        row_noise=np.zeros((1, len(inputs))),
        constant_noise=np.zeros(1),
        noise_limits=NoiseLimits(),
        temperature=np.array(checks.number("temperature", temperature)),
        ends=ends,
        batch=batch,
        term_prior=term_prior,
    )
    chosen, data = build(network, data, noise_var, noise)
    if isinstance(chosen, GaussianLikelihood):
        chosen = replace(chosen, groupings=groupings)
        if counts is not None:
            even = replace(chosen.noise or Noise(), varies=False)
            chosen = CountedIntervals(network, chosen.outputs, even, groupings)
            ends = np.array([data.Y] * 2) if ends is None else ends
            data = data._replace(seen=data.seen * counts, ends=ends)
    else:
        chosen = Ordinal(network, chosen.outputs) if ordered else chosen
        data = data if counts is None else data._replace(Y=1.0 * counts.T)
    chosen = replace(chosen, counted=counts is not None)
    if len(levels):
        sizes = [int(numbers.max()) + 1 for numbers in levels]
        chosen = replace(chosen, levels=tuple(sizes))
        data = data._replace(levels=np.array(levels) + np.cumsum([0, *sizes[:-1]])[:, None])
    table = scale_table(scales or _NO_SCALES, network, chosen.readouts)
    count = int(table.drivers.max()) + 1 if table.loads.any() else 0
    return Structure(chosen, count), Arrays(data, table)


def _intervals(lower: ArrayLike, upper: ArrayLike) -> tuple[Array, Array | None]:
    """A point in each interval, and the ends, unless every interval is a point."""
    low, high = checks.floats("y", lower), checks.floats("upper", upper)
    if low.shape != high.shape or not low.ndim:
        raise ValueError(f"upper must have y's shape {low.shape}, not {high.shape}.")
    ordered = np.isnan(low) | ((low <= high) & (low < np.inf) & (high > -np.inf))
    checks.require("upper", high, ordered, "at least y", "Correct that interval.")
    if not (low < high).any():
        return low, None
    points = np.where(np.isinf(low) & np.isinf(high), 0.0, middles(low, high))
    ends = np.where(np.isnan(low), 0.0, np.clip([low, high], -OPEN, OPEN))
    return points, ends.reshape(2, len(low), -1).mT


def _softmax(
    network: Network, data: Observations, noise_var: ArrayLike | None, noise: Noise | None
) -> tuple[Likelihood, Observations]:
    if noise is not None or noise_var is not None:
        raise ValueError("The softmax likelihood has no noise. Leave out noise_var and noise.")
    if data.ends is not None or data.batch is not None:
        raise ValueError("The softmax likelihood has no intervals or batches. Leave them out.")
    if len(data.Y) < 2 or not (np.isin(data.Y, (0, 1)).all() and (data.Y.sum(axis=0) == 1).all()):
        raise ValueError("For the softmax, y must be one-hot: np.eye(classes)[labels].")
    return Softmax(network, len(data.Y)), data


def _gaussian(
    network: Network, data: Observations, noise_var: ArrayLike | None, noise: Noise | None
) -> tuple[Likelihood, Observations]:
    outputs, rows = data.Y.shape
    seen = data.Y[data.seen > 0]
    size = float(seen.std() or np.abs(seen).max() or 1.0)
    if noise is None and noise_var is None:
        noise = Noise(scale=Noise.scale * size, floor=1e-4 * size)
    latent = data.ends is not None or data.batch is not None
    if latent and (data.temperature != 1 or (noise and noise.shared)):
        raise ValueError("Intervals and batches need temperature=1, and noise that is not shared.")
    if data.batch is not None and not network.readout_bias_var:
        raise ValueError("A batch's level is a bias of the readout. Set readout_bias_var above 0.")
    # Outputs that share a factorisation share their scales too, which terms should not.
    shared = noise.shared if noise else not (latent or network.terms)
    if shared:
        given = np.where(data.seen, data.Y, np.nan).T
        checks.finite("y", given if outputs > 1 else given[:, 0])

    row_noise, constant = data.row_noise, data.constant_noise
    if noise_var is not None:
        each_output = not shared and np.shape(noise_var) == (rows, outputs)
        columns = checks.floats("noise_var", noise_var).T if each_output else [noise_var]
        known = np.array([checks.per_row("noise_var", c, rows, zero=bool(noise)) for c in columns])
        row_noise, constant = (known, constant) if np.ndim(noise_var) else (row_noise, known[:, 0])
    limits = (noise or Noise(Noise.scale * size)).limits(outputs)
    if noise:
        constant = constant + np.full(1 if shared else outputs, noise.floor) ** 2
    structure = noise and noise.structure()
    kind = GaussianLikelihood if data.ends is None else Intervals
    batches = 0 if data.batch is None else int(data.batch.max()) + 1
    return kind(network, outputs, structure, shared, batches), data._replace(
        row_noise=row_noise, constant_noise=constant, noise_limits=limits
    )


_LIKELIHOODS = {"gaussian": _gaussian, "softmax": _softmax}
