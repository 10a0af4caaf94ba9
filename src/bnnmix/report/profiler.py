"""All that the page's script needs to predict, and the script itself."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from bnnmix.decide.chance.failing import noise_correlations
from bnnmix.fitting.inputs.variables import Input
from bnnmix.fitting.model import FittedModel
from bnnmix.report.domain import Domain, usual_range
from bnnmix.report.packing import Json, pack
from bnnmix.report.writing import cell
from bnnmix.runtime.checks import Array

# Each after those that it imports.
_MODULES = (
    "maths text prediction network monotone trend inputs fractions chart boxes controls answers "
    "specs search sheet batch address profiler"
)
# Each direction multiplies the work, and a browser keeps up with two.
_MOST_DIRECTIONS = 2
_PROBES = 24
_MOST_MARKS = 60
_CANDIDATE_STARTS, _SEARCH_STARTS = 500, 60


@dataclass(frozen=True)
class Profiler:
    data: Markup
    script: Markup

    @property
    def digest(self) -> str:
        """By which the page's policy allows this script and no other."""
        return "sha256-" + base64.b64encode(hashlib.sha256(self.script.encode()).digest()).decode()


def can_profile(model: FittedModel) -> bool:
    return (
        bool(model.inputs)
        and model.networks is not None
        and len(model.directions) <= _MOST_DIRECTIONS
    )


def make_profiler(
    model: FittedModel, domain: Domain, y: pd.DataFrame, ranked: list[str], room: int
) -> Profiler | None:
    """None if the model does not fit in `room` bytes. `ranked` orders the inputs."""
    members = model.networks
    assert members is not None
    inputs = model.inputs
    names, numbers = [input_.name for input_ in inputs], _as_numbers(model, domain.X)
    data: Json = {
        "inputs": [
            _control(input_, numbers[input_.name].dropna().to_numpy(), domain) for input_ in inputs
        ],
        "groups": model.group_names,
        "knowsRanges": model.rows is not None,
        "order": [names.index(name) for name in ranked if name in names],
        "start": _start(model, domain, numbers),
        "sums": [
            {"members": list(map(names.index, mixture.names)), "total": mixture.total}
            for mixture in domain.space.mixtures
        ],
        "targets": _targets(model, y, domain.sample(_PROBES)),
        "noiseCorrelation": _noise_correlation(model),
        "rows": _cells(numbers.sample(min(len(numbers), _SEARCH_STARTS), random_state=0)),
        "model": model.exported(),
    }
    known_var = None
    if not model.classify:
        known_var = np.zeros(y.shape[1]) if model.error_var is None else model.error_var
    script, probes = _script(), model.network_inputs(domain.sample(_PROBES))
    room -= len(_dumped(data)) + len(script.encode())
    networks = pack(members, probes, known_var, room)
    return None if networks is None else Profiler(_dumped(data | {"networks": networks}), script)


def _dumped(data: Json) -> Markup:
    options = {"default": lambda array: array.tolist(), "allow_nan": False}
    return htmlsafe_json_dumps(data, json.dumps, separators=(",", ":"), **options)


def _script() -> Markup:
    """The modules as one, since a page of one file cannot import."""
    folder = files(__package__) / "script"
    joined = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _MODULES.split())
    return Markup(re.sub(r"^import [^;]+;\n", "", joined, flags=re.MULTILINE))


def _as_numbers(model: FittedModel, X: pd.DataFrame) -> pd.DataFrame:
    """Numbers, days since 1970 and levels' positions, with NaN for a gap or an unknown level."""
    columns = {}
    for input_ in model.inputs:
        column = X[input_.name]
        if input_.kind == "category":
            positions = {level: float(i) for i, level in enumerate(input_.levels)}
            column = column.astype(object).map(positions)
        elif input_.kind == "date":
            column = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        columns[input_.name] = column.to_numpy(float)
    return pd.DataFrame(columns)


def _control(input_: Input, values: Array, domain: Domain) -> Json:
    optional = input_.indicator and not domain.partners(input_.name)
    control: Json = {"name": input_.name, "kind": input_.kind, "optional": optional}
    if input_.kind == "category":
        return control | {"levels": input_.levels, "marks": []}
    values = values if len(values) else np.array(input_.fill)
    low, high = usual_range(values)
    step = 10.0 ** np.floor(np.log10((high - low) / 40 or 1))
    if (values == values.round()).all():
        step = max(step, 1.0)
    elif input_.kind == "date" and step < 1:
        step = 1 / 24 if high - low > 2 else 1 / 1440
    distinct, column = np.unique(values[(values >= low) & (values <= high)]), domain.X[input_.name]
    return control | {
        "low": low,
        "high": high,
        "step": step,
        "least": values.min(),
        "most": values.max(),
        "tried": f"{cell(column.min())} to {cell(column.max())}",
        "marks": distinct[:: 1 + len(distinct) // _MOST_MARKS],
    }


def _start(model: FittedModel, domain: Domain, numbers: pd.DataFrame) -> list[float | None]:
    """A real row, so that it is possible: the most central of those with the fewest gaps."""
    gaps = numbers.isna().sum(axis=1).to_numpy()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(gaps == gaps.min()))
    rows = rows[:_CANDIDATE_STARTS]
    standard = model.coordinates(domain.X.iloc[rows])
    central = rows[((standard - standard.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    return _cells(numbers.iloc[[central]])[0]


def _cells(numbers: pd.DataFrame) -> list[list[float | None]]:
    return [[None if np.isnan(value) else value for value in row] for row in numbers.to_numpy()]


def _noise_correlation(model: FittedModel) -> Array:
    outputs = list(range(len(model.target_names)))
    if len(outputs) == 1 or model.rows is None:
        return np.eye(len(outputs))
    return np.asarray(noise_correlations(model, model.draw(_PROBES), outputs, 0).mean(axis=0))


def _measured(model: FittedModel, output: int) -> list[float | None]:
    """The least and the most that was measured, on a side where some results are only limits."""
    if model.rows is None:
        return [None, None]
    values, flags = model.rows.values[:, output], model.rows.flags[:, output]
    exact = values[(flags == 0) & ~np.isnan(values)]
    ends = exact.min(initial=np.nanmax(values)), exact.max(initial=np.nanmin(values))
    return [
        end if (side * flags > 0).any() else None for side, end in zip((-1, 1), ends, strict=True)
    ]


def _span(*values: Array) -> tuple[float, float]:
    ends = [end for part in values if len(part) for end in usual_range(part)]
    return min(ends), max(ends)


def _targets(model: FittedModel, y: pd.DataFrame, probes: pd.DataFrame) -> list[Json]:
    if model.classify:
        return [{"name": y.columns[0], "classes": model.output_names}]
    scales = model.exported()["targets"]
    # Beyond a run-out, predictions rightly pass every recorded value.
    medians = [dist.ppf(0.5) for dist in model.predict(probes)]
    return [
        {
            "name": name,
            "span": _span(y[name].dropna().to_numpy(), medians[output]),
            "measured": _measured(model, output),
            "centre": scales[output][0],
            "scale": scales[output][1],
            "transform": support.transform or "none",
            "ends": [end if np.isfinite(end) else None for end in support.ends],
            "innerEnds": [end if np.isfinite(end) else None for end in support.inner_ends],
            "inferred": [support.low_inferred, support.high_inferred],
            "step": support.step,
            "origin": support.origin,
        }
        for output, (name, support) in enumerate(zip(y, model.supports, strict=True))
    ]
