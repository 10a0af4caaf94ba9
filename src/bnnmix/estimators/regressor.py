"""A regressor that needs no tuning."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bnnmix.estimators import measurements
from bnnmix.estimators.arrays import Inputs
from bnnmix.estimators.base import CLOSED_FORM, NetworkEstimator, Seed, target_names
from bnnmix.estimators.copies import copies
from bnnmix.estimators.evidence import Judge, choose
from bnnmix.estimators.far import lone_value
from bnnmix.estimators.grids import rounding_step
from bnnmix.estimators.inputs import InputMap
from bnnmix.estimators.pilot import FOLDS, Pilot
from bnnmix.estimators.regression import Reading, Targets
from bnnmix.estimators.supports import Bounds, Open, Step, for_each_target, given_support
from bnnmix.estimators.targets import TargetMap, error_bars
from bnnmix.estimators.training import Training
from bnnmix.estimators.unknowns import Unknowns
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.predictive.warps import WARPS
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.parallel import Cluster
from bnnmix.runtime.storage import State

# The methods that take intervals and batches.
GIBBS = ("mclmc", "nuts")
_MOST_NOISE, _NOISE_LEVELS = 2.0, 24
_NOISE_COMPONENTS = 3
_PROBES = 200
_READOUT_SPREAD, _INPUT_SPREAD = 2.0, 1.2
# With small weights the network is linear, so these let the data say how linear the function is.
_FIRST_LAYER_SPREAD, _LAYER_SPREAD = 1.0, 0.5


class BNNRegressor(RegressorMixin, NetworkEstimator):
    """A Bayesian neural network for one or several numeric targets.

    X may be an array or a pandas frame with numbers, categories, dates and gaps.

    Args:
        method: "mclmc", "nuts" or "smc" to sample; "exact" to weigh draws from the prior;
            "infinite" for the infinite-width limit, with its variances fitted by evidence.
        hidden: The width of each hidden layer.
        activation: See `Network`. None is SiLU; or ReLU for the softmax and the infinite limit.
        transform: "log" for a positive target, "logit" for one between 0 and 1, or None for the
            plain scale. "auto" takes the log where that clearly predicts held-out rows better.
        effort: Multiplies the length of the run.
        ignore: Columns to leave out, by name or position.
        categorical: Columns to treat as categories, by name or position.
        random_state: The seed. None gives a different one at each fit.
        n_jobs: How many cores to use; None for all. It does not affect the result.
        device: See `sample`.
        progress: Whether to show a bar on a terminal.
        bounds: The (low, high) that a target cannot pass, with None for an open end; None for
            none. "auto" takes 0, 1 or 100 if a model without it expects rows beyond it, and there
            are none. A list gives each target its own.
        step: The spacing of the target's values, such as 1 for counts; None for none. "auto"
            finds it from ties. A list gives each target its own.
        smooth: Whether to leave fine structure out, so that slopes can be used for tolerances.
        keep: Targets that are real, although they look like a marker for a gap, or like a slip.

    Attributes:
        posterior_: The `Posterior`, over `network_inputs(X)` and standardised targets.
        target_names_: The name of each target.
        doubts_: In plain words, each reason not to rely on the fit.
        notes_: What was imputed, ignored or chosen, and why.
    """

    kind = "regressor"

    readings_: list[Reading]
    error_var_: Array | None
    group_name_: str | None
    group_labels_: list[str] | None

    def __init__(
        self,
        method: str = "mclmc",
        hidden: Sequence[int] = (32, 32, 32),
        *,
        activation: str | None = None,
        transform: str | None = "auto",
        effort: float = 1.0,
        ignore: Sequence[Hashable] | None = None,
        categorical: Sequence[Hashable] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: bool = True,
        bounds: Bounds = "auto",
        step: Step = "auto",
        smooth: bool = False,
        keep: Sequence[float] | None = None,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.activation = activation
        self.transform = transform
        self.effort = effort
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress
        self.bounds = bounds
        self.step = step
        self.smooth = smooth
        self.keep = keep

    # scikit-learn takes anything with a `transform` attribute for a transformer, so while this
    # setting names no transform it is visible only through `get_params`.
    @property
    def transform(self) -> str | None:
        if self._transform in (None, "auto"):
            raise AttributeError("BNNRegressor has no transform set.")
        return self._transform

    @transform.setter
    def transform(self, value: str | None) -> None:
        self._transform = value

    def set_output(self, *, transform: str | None = None) -> Self:
        """Does nothing. A pipeline asks this of every step that has a `transform`."""
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = self._get_param_names()
        return {
            name: self._transform if name == "transform" else getattr(self, name) for name in names
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        y_std: ArrayLike | None = None,
        *,
        client: Cluster = None,
        checkpoint: PathLike | None = None,
        censored: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to y of shape (rows,) or (rows, targets). Among several, NaN is "not measured".

        Cells of y may be text such as "<5", ">2000" or "1.5 ± 0.1".

        Args:
            y_std: Known error bars, as standard deviations in y's units: one number, one a row,
                or y's shape. Any further noise is inferred.
            client, checkpoint: See `sample`.
            censored: For each row, or in y's shape: 1 if the true value is above y, as for a test
                that was still running; -1 if it is below; 0 if y was measured.
            groups: Each row's batch, such as its lot or unit. Each has its own level and shape.
        """
        sampled = self.method not in CLOSED_FORM
        checks.choice("transform", self._transform, ("auto", *WARPS))
        fine = sampled and not self.smooth
        encoded = self._begin_fit(X, y, waves=fine, ramps=fine)
        how, inputs = self._execution(client, checkpoint), self.encoder_.frame(X)
        training = measurements.read_training(inputs, X, y, y_std, censored, groups, sampled)
        Y, self.target_names_ = training.y, target_names(y, training.y.shape[1])
        self.notes_ += measurements.status_notes(inputs)
        self.training_, self.group_name_, self.group_labels_, batch = training, None, None, None
        if training.groups is not None:
            self.group_labels_ = measurements.distinct_batches(training.groups)
            self.group_name_ = getattr(groups, "name", None) and str(groups.name)  # type: ignore[union-attr]
            batch = measurements.batch_numbers(training.groups, self.group_labels_)
        if len(Y) > 1 and np.any(np.nanmax(Y, axis=0) == np.nanmin(Y, axis=0)):
            self.doubts_.append(
                "The target is constant, so its scale is unknown. Check the column."
            )
        if (np.isnan(Y) | (training.flags != 0)).all(axis=0).any():
            self.doubts_.append(
                "Every value of a target is only a limit, so its size rests on the prior. "
                "Add rows that were measured."
            )
        given = self._given_supports(training)

        settings = self.input_map_.standardise(encoded)
        kept = ~copies(settings if batch is None else np.c_[settings, batch], Y, training.flags)
        rows = measurements.row_names(y, len(Y))
        if not kept.all():
            self.notes_.append(
                f"{np.sum(~kept):,} row(s) repeat an earlier row exactly, target included, more "
                f"often than chance explains: {rows.name} {measurements.series(rows[~kept])}. "
                "Each is counted once, or the noise would look smaller than it is."
            )
            training, encoded = training.rows(kept), encoded[kept]
            batch = None if batch is None else batch[kept]
        targets = Targets.of(training, self._read(training, encoded, rows[kept], given))
        posterior = self._infer(how, encoded, targets, batch)
        self._settle(posterior, encoded, targets, batch)
        self._end_fit(posterior)
        # These need nothing done, so they are no warnings.
        self.notes_ += [reason for reading in self.readings_ for reason in reading.reasons]
        return self

    @property
    def supports_(self) -> list[Support]:
        return [reading.support for reading in self.readings_]

    def training_rows(self, purpose: str) -> Training:
        """As the model took them: a lone far value is only a limit."""
        rows = super().training_rows(purpose)
        columns = zip(self.readings_, rows.y.T, rows.flags.T, strict=True)
        y, flags = map(np.column_stack, zip(*(r.records(y, f) for r, y, f in columns), strict=True))
        return replace(rows, y=y, censored=flags if flags.any() else None)

    def _given_supports(self, training: Training) -> list[tuple[Support, Open]]:
        Y, flags = training.y, training.flags
        bounds = for_each_target("bounds", self.bounds, Y.shape[1])
        steps = for_each_target("step", self.step, Y.shape[1])
        columns = zip(self.target_names_, Y.T, flags.T, bounds, steps, strict=True)
        given = [
            given_support(name, y, own, self._transform, b, s) for name, y, own, b, s in columns
        ]
        smooth = all(support.is_smooth for support, _ in given) and not flags.any()
        if self.method not in GIBBS and not (smooth and training.groups is None):
            raise ValueError(
                f"method={self.method!r} cannot model censored values, bounds, a step, batches, "
                "or an end of a transform's range. Use 'mclmc' or 'nuts'."
            )
        return given

    def _read(
        self, training: Training, encoded: Array, rows: pd.Index, given: list[tuple[Support, Open]]
    ) -> list[Reading]:
        keep = checks.finite("keep", () if self.keep is None else self.keep)
        columns, readings = (
            list(zip(self.target_names_, training.y.T, training.flags.T, strict=True)),
            [],
        )
        for (name, y, flags), (support, _) in zip(columns, given, strict=True):
            doubted = (flags == 0) & ~np.isin(y, keep)
            measurements.refuse_markers(name, np.where(doubted, y, np.nan), rows)
            lone = lone_value(y)
            if lone := lone if lone and doubted[y == lone.value].all() else None:
                self.notes_.append(measurements.lone_note(name, y, rows, lone))
            readings.append(Reading(support, rounding_step(y[flags == 0]), lone))
        enough = np.sum(~np.isnan(training.y), axis=0).min() >= FOLDS
        if self.method not in GIBBS or not enough:
            return readings
        plain = InputMap.fit(encoded, self.encoder_.continuous, waves=False)
        scales = plain.scales(
            self.encoder_, _READOUT_SPREAD, _INPUT_SPREAD, [_FIRST_LAYER_SPREAD, _LAYER_SPREAD]
        )
        pilot = Pilot(plain.apply(encoded), scales, training, self.seed_, self.n_jobs)
        judges = zip(columns, readings, given, strict=True)
        return choose(
            pilot, [Judge(*column, start, left, pilot) for column, start, (_, left) in judges]
        )

    def _infer(
        self, how: Execution, encoded: Array, targets: Targets, batch: Array | None
    ) -> Posterior:
        inputs, known = self.input_map_.apply(encoded), targets.known_var
        if self.method in CLOSED_FORM:
            if known is not None and known.shape[1] > 1:
                raise ValueError(
                    f"method={self.method!r} takes y_std for one target only. Use 'mclmc'."
                )
            least = np.clip(targets.floor.max(), 3e-3, 1.0)
            grid = np.geomspace(least, _MOST_NOISE, _NOISE_LEVELS) ** 2
            return self._closed_form(how, inputs, targets.points, known, grid)
        gibbs = self.method in GIBBS
        noise = targets.noise(_NOISE_COMPONENTS if gibbs else 1)
        layers = [_FIRST_LAYER_SPREAD] + [_LAYER_SPREAD] * (len(self._network().hidden) - 1)
        scales = self.input_map_.scales(self.encoder_, _READOUT_SPREAD, _INPUT_SPREAD, layers)
        lower, upper = (targets.lower, targets.upper) if gibbs else (targets.points, None)
        model = {"noise": noise, "scales": scales, "upper": upper, "batch": batch}
        posterior = self._sample(how, self._network(), inputs, lower, known, **model)
        fitted = replace(posterior.draws.fitted, most_latent_var=targets.most_latent_var())
        posterior.draws = replace(posterior.draws, fitted=fitted)
        return posterior

    def _settle(
        self, posterior: Posterior, encoded: Array, targets: Targets, batch: Array | None
    ) -> None:
        self.target_map_, self.error_var_ = targets.map, None
        self.readings_ = list(targets.readings)
        if targets.known_var is None:
            return
        self.error_var_ = targets.known_var.mean(axis=0, where=~np.isnan(targets.lower))
        rows = np.linspace(0, len(encoded) - 1, min(len(encoded), _PROBES)).astype(int)
        own = () if batch is None else (batch[rows],)
        inputs = self.input_map_.apply(encoded[rows])
        functions = posterior.mixtures(inputs, False, np.zeros(1), *own)
        for ratio in targets.bars_too_wide(rows, functions)[:1]:
            self.notes_.append(
                f"The error bars are {ratio:.2g} times the scatter that the data shows, so the "
                "intervals are too wide. y_std takes standard deviations, and not weights."
            )

    def predict(self, X: Inputs, return_std: bool = False) -> Any:
        """The predictive mean, and on request its deviation, noise included."""
        mixtures = self._mixtures(X, True, None, None)
        means = [self.target_map_.checked_mean(k, dist) for k, dist in enumerate(mixtures)]
        mean = _squeezed(np.column_stack(means))
        if not return_std:
            return mean
        return mean, _squeezed(np.column_stack([mixture.std() for mixture in mixtures]))

    def predict_dist(
        self,
        X: Inputs,
        noise: bool = True,
        *,
        y_std: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Any:
        """A `Mixture` in y's units, or a list with one for each of several targets.

        Args:
            noise: False leaves the noise out: the uncertainty of the underlying function.
            y_std: The new rows' error bars, for a model that was fitted with them. The default
                is their root mean square in the training data.
            groups: Each row's batch, for a model that was fitted with them. A row with none, or
                with one that was not seen, is of a new batch; without noise, of the average one.
        """
        mixtures = self._mixtures(X, noise, y_std, groups)
        return mixtures if len(mixtures) > 1 else mixtures[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[Inputs], Array]:
        """Draw whole functions, without noise. They keep within the bounds, and are not rounded.

        Returns:
            A function from X to (count, rows) values, or (count, rows, targets). It evaluates
            the same draws at every call.
        """
        check_is_fitted(self)
        draws, target_map = self.posterior_.sample_functions(count, seed), self.target_map_
        encoder, input_map = self.encoder_, self.input_map_
        low, high = np.transpose([_unrounded(support).ends for support in self.supports_])
        return lambda X: np.clip(
            target_map.restore(Unknowns(encoder, input_map, X).draws(draws, seed)), low, high
        )

    def _mixtures(
        self, X: Inputs, noise: bool, y_std: ArrayLike | None, groups: ArrayLike | None
    ) -> list[Mixture]:
        inputs = (rows := self._rows(X)).inputs
        posterior, targets = self.posterior_, self.target_map_
        known, batch = np.zeros((len(inputs), posterior.outputs)), []
        if groups is not None:
            if self.group_labels_ is None:
                raise ValueError("groups applies only to a model that was fitted with them.")
            labels = measurements.batch_labels(groups, len(inputs))
            batch = [measurements.batch_numbers(labels, self.group_labels_)]
        if y_std is not None:
            if self.error_var_ is None or not noise:
                raise ValueError(
                    "y_std applies only with noise, and to a model that was fitted with error "
                    "bars. Leave it out."
                )
            centres = known
            if any(targets.transforms):  # an error bar's size on that scale depends on the value
                latent = posterior.mixtures(inputs, False, known)
                centres = np.column_stack([mixture.mean() for mixture in latent])
            known = (error_bars(y_std, *known.shape) / targets.stretch(centres)) ** 2
        elif noise and self.error_var_ is not None:
            known += self.error_var_
        standard = rows.mixtures(posterior, noise, known, *batch)
        supports = self.supports_ if noise else map(_unrounded, self.supports_)
        return [
            Mixture.from_source(mixture.source.rescale(scale, centre), support)
            for mixture, scale, centre, support in zip(
                standard, targets.scale, targets.centre, supports, strict=True
            )
        ]

    def _own_state(self) -> State:
        batches = {"name": self.group_name_, "labels": self.group_labels_}
        return {
            "targets": self.target_map_.to_state(),
            "readings": [reading.to_state() for reading in self.readings_],
            "error_var": self.error_var_,
            "batches": self.group_labels_ and batches,
        }

    def _restore(self, state: State) -> None:
        self.target_map_, self.error_var_ = (
            TargetMap.from_state(state["targets"]),
            state["error_var"],
        )
        self.readings_ = list(map(Reading.from_state, state["readings"]))
        batches = state["batches"] or {"name": None, "labels": None}
        self.group_name_, self.group_labels_ = batches["name"], batches["labels"]


def _unrounded(support: Support) -> Support:
    return replace(support, step=0.0, low_reach=0.0, high_reach=0.0)


def _squeezed(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns
