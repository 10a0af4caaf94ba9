"""The columns of predictions that go beside a table's own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.cli.decision_options import number
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.tables import Chunk
from bnnmix.tables.names import find, matches

_QUANTILES = (0.05, 0.5, 0.95)
_TINY = np.finfo(float).tiny


class Limit(NamedTuple):
    target: str | None  # None for every target
    value: float

    @staticmethod
    def read(flag: str, text: str) -> "Limit":
        name, equals, rest = (part.strip() for part in text.rpartition("="))
        if (value := number(rest)) is None or (equals and not name):
            raise ValueError(
                f"{flag} takes finite numbers, such as 400 or, for one target, elong=400, "
                f"not {text!r}."
            )
        return Limit(name or None, float(value))


def _limits_of(model: FittedModel, limits: list[Limit], output: int) -> list[float]:
    return [value for name, value in limits if name is None or model.find_output(name) == output]


@dataclass(frozen=True)
class Request:
    quantiles: list[float] | None
    above: list[Limit]
    below: list[Limit]
    noise: bool
    errors: list[str]
    uncertainty: bool

    def check(self, model: FittedModel) -> None:
        numeric = self.quantiles or self.above or self.below or self.errors or not self.noise
        if model.classify and numeric:
            raise ValueError(
                "This model predicts classes, so --quantiles, --above, --below, --error and "
                "--no-noise do not apply. Leave them out."
            )
        if self.errors and len(self.errors) != len(model.target_names):
            raise ValueError(f"Give --error once for each of {', '.join(model.target_names)}.")
        for limit in self.above + self.below:
            if limit.target is not None:
                model.find_output(limit.target)


def _batches(model: FittedModel, chunk: Chunk) -> pd.DataFrame | None:
    """The columns of batches that the model was fitted with, as far as this table has them too."""
    names = [name for name in model.group_names if matches(name, chunk.header)]
    columns = {name: chunk.cells[find(name, chunk.header, "the table")] for name in names}
    return pd.DataFrame(columns) if columns else None


def count_seen(model: FittedModel, chunk: Chunk) -> int:
    """How many rows name a batch that the model was fitted to."""
    if (batches := _batches(model, chunk)) is None:
        return 0
    return int(model.known_groups(batches, len(batches)).any(axis=1).sum())


def prediction_columns(model: FittedModel, chunk: Chunk, request: Request) -> dict[str, Array]:
    """Named so that none clashes with the table's own. The last flags unusual rows."""
    frame, taken = chunk.frame, chunk.header
    if model.classify:
        groups = _class_columns(model, frame, _batches(model, chunk), request)
    else:
        groups = _number_columns(model, frame, _batches(model, chunk), request)
    flag = {"unusual": model.unusual(frame).astype(int)}
    if len(groups) == 1:
        return _renamed(groups[0] | flag, model.target_names[0], taken, always=False)
    columns: dict[str, Array] = {}
    for name, group in zip(model.target_names, groups, strict=True):
        columns |= _renamed(group, name, [*taken, *columns], always=True)
    return columns | _renamed(flag, "row", [*taken, *columns], always=False)


def _renamed(
    columns: dict[str, Array], target: str, taken: list[str], always: bool
) -> dict[str, Array]:
    used = {name.casefold() for name in taken}
    prefix, attempt = f"{target}_" if always else "", int(always)
    while any((prefix + name).casefold() in used for name in columns):
        attempt += 1
        prefix = f"{target}_" if attempt == 1 else f"{target}_{attempt}_"
    return {prefix + name: values for name, values in columns.items()}


def _quantile_name(level: float) -> str:
    percent = f"{100 * level:.10f}".rstrip("0").rstrip(".")
    return f"q0{percent}" if level < 0.1 else f"q{percent}"


def _number_columns(
    model: FittedModel, frame: pd.DataFrame, batches: pd.DataFrame | None, request: Request
) -> list[dict[str, Array]]:
    bars = frame[request.errors].to_numpy() if request.errors else None
    if bars is not None and not (good := (bars >= 0).all(axis=1)).all():
        raise ValueError(
            f"The error bar on {frame.index.name} {frame.index[np.argmin(good)]} is missing or "
            "negative. Correct it, or leave out --error."
        )
    levels, groups = request.quantiles or _QUANTILES, []
    dists = model.predict(frame, request.noise, bars, batches)
    for output, (mean, dist) in enumerate(zip(model.means(dists).T, dists, strict=True)):
        columns = {"mean": mean, "std": dist.std()}
        columns |= zip(map(_quantile_name, levels), dist.quantiles(levels), strict=True)
        for word, limits, side in (("above", request.above, 1), ("below", request.below, -1)):
            for limit in _limits_of(model, limits, output):
                columns[f"p_{word}_{limit:.15g}"] = _chance(dist, limit, side)
        if request.uncertainty:
            split = dist.variance_split()
            # A prediction that lies wholly on a bound has no variance to share.
            columns["noise_share"] = split.noise / np.maximum(np.sum(split, axis=0), _TINY)
        groups.append(columns)
    return groups


def _chance(dist: Mixture, limit: float, side: int) -> Array:
    chance = dist.sf(limit) if side > 0 else dist.cdf(limit)  # which warn if it is ruled out
    if dist.support.only_inferred(limit, side, inclusive=side < 0):
        return np.full(len(dist), "ruled out")
    return chance


def _class_columns(
    model: FittedModel, frame: pd.DataFrame, batches: pd.DataFrame | None, request: Request
) -> list[dict[str, Array]]:
    prediction = model.predict_classes(frame, batches)
    probabilities, names = prediction.probabilities(), [f"p_{c}" for c in model.output_names]
    columns = {"label": model.classes[probabilities.argmax(axis=1)]}
    columns |= zip(names, probabilities.T, strict=True)
    if request.uncertainty:
        low, high = prediction.interval(0.9)
        for k, name in enumerate(names):
            columns |= {f"{name}_q05": low[:, k], f"{name}_q95": high[:, k]}
        columns |= prediction.uncertainty()._asdict()
    return [columns]
