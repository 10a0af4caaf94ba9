"""A plan's parts in plain words, as indented lines."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bnnmix.fitting.groupings.labels import Grouping
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.monotone.directions import Direction
from bnnmix.fitting.settings import GIBBS, Settings
from bnnmix.fitting.targets.readings import Reading
from bnnmix.fitting.terms.trend import Trend
from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import counted, listed

_MOST_INPUTS = 30


def inputs(encoder: Encoder, input_map: InputMap, space: InputSpace) -> Iterator[str]:
    for input_ in encoder.inputs[:_MOST_INPUTS]:
        parts = [f"a {input_.kind}" + f" of {listed(input_.levels)}" * bool(input_.levels)]
        if extent := space.extents.get(input_.name):
            parts.append(f"from {extent.low:.6g} to {extent.high:.6g}")
            parts += ["in whole numbers"] * (extent.whole and not extent.levels)
        if input_.cycles:
            parts.append(f"with the cycle of the {' and '.join(input_.cycles)}, which it spans")
        if input_map.compressed[input_.columns[:1]].any():
            parts.append("compressed by asinh, since a few values lie far out")
        if np.isin(input_.columns, input_map.log_columns).any():
            parts.append("seen on a log scale too, since its values are skewed")
        parts += ["with an indicator for its limits"] * bool(input_.limits)
        parts += ["with an indicator for its gaps"] * input_.indicator
        yield f"  {input_.name}: {', '.join(parts)}"
    if (more := len(encoder.inputs) - _MOST_INPUTS) > 0:
        yield f"  and {more:,} more"
    yield from (f"  {line}" for line in space.lines())
    for name, reason in list(encoder.columns.ignored.items())[:_MOST_INPUTS]:
        yield f"  {name}: ignored, since {reason}"


def classes(labels: Array, ordered: bool) -> str:
    return f"  {len(labels)} {'grades, in order' if ordered else 'classes'}: {listed(labels)}"


def reading(target: Reading, method: str) -> Iterator[str]:
    support = target.support
    ends = [f"at least {support.low:g}"] * math.isfinite(support.low)
    ends += [f"at most {support.high:g}"] * math.isfinite(support.high)
    parts = {
        "scale": support.transform,
        "bounds": " and ".join(ends),
        "step": f"{support.step:g}" if support.step else "",
    }
    for (part, value), is_open in zip(parts.items(), target.open or [False] * 3, strict=True):
        why = "as asked" if target.open else "as its file has it"
        if is_open and method not in GIBBS:
            why = f"since {method} looks for no other"
        elif is_open and not target.piloted:
            why = "unless held-out rows clearly favour another"
        elif is_open:
            why = "chosen by held-out rows" if value else "since held-out rows favoured no other"
        yield f"  {part}: {value or ('plain' if part == 'scale' else 'none')}, {why}"
    if lone := target.lone:
        yield f"  {lone.value:.10g} may be a slip, and counts as beyond {lone.limit:.4g}"
    yield from (f"  {reason}" for reason in target.reasons)


def knowledge(trend: Trend | None, directions: Sequence[Direction]) -> Iterator[str]:
    if trend:
        yield "Trend, as asked"
        yield from (f"  {line}" for line in trend.names)
    if directions:
        yield "Directions, as asked"
        yield from (
            f"  only {'rises' if d.sign > 0 else 'falls'} with {d.name}" for d in directions
        )


def rows(copies: int, groupings: Sequence[Grouping], shaped: bool) -> Iterator[str]:
    but = f", but for {counted(copies, 'repeat')} that chance cannot explain" * bool(copies)
    yield f"  each counts{but}"
    for grouping in groupings:
        shape = ", and its own shape if the data shows that" * (
            shaped and grouping is groupings[-1]
        )
        by = " and ".join(grouping.columns)
        yield f"  in {len(grouping.labels):,} batches by {by}, each with its own level{shape}"


def model(
    settings: Settings, network: Network, map_: InputMap, classify: bool, noise: int
) -> Iterator[str]:
    widths = ", ".join(map(str, network.hidden))
    yield f"  {settings.method}, on {network.activation} layers of {widths}"
    if extra := map_.width - len(map_.sources):
        yield (
            f"  {extra} Fourier features and piecewise-linear encodings, for fine structure; "
            "a fit keeps those that its warm-up switches on"
        )
    readout = "the trend, and the last layer as its discrepancy" if map_.trend else "the last layer"
    yield f"  readout: {readout}{',' * bool(map_.trend)} and a bias"
    if terms := map_.polynomial:
        yield (
            f"  each draw also chooses among {len(terms.factors)} main effects, products and "
            "squares, a linear part in all the inputs, and whether to use the network at all"
        )
    if map_.settings is not None:
        yield "  each setting has a shift of its own, since many rows recur"
    if classify:
        yield f"  likelihood: {'regression on coded labels' if settings.coded else 'softmax'}"
    elif noise > 1:
        yield "  noise: three Gaussians that vary with the inputs, for skew and heavy tails"
    else:
        yield "  noise: one Gaussian"
