"""A regressor that needs no tuning."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from bnnmix.estimators.base import CLOSED_FORM, NetworkEstimator, target_names
from bnnmix.estimators.targets import TargetMap, copies, error_bars, rounding_step
from bnnmix.estimators.training import Training
from bnnmix.model.noise import Noise
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.storage import State

# As shares of the target's deviation.
_LEAST_NOISE, _MOST_NOISE = 1e-4, 2.0
_NOISE_LEVELS = 24
_NOISE_COMPONENTS = 3
_NOISE_SPREAD = 3.0
_READOUT_SPREAD = 2.0


class BNNRegressor(RegressorMixin, NetworkEstimator):
    """A Bayesian neural network for one or several numeric targets.

    X may be an array or a pandas frame with numbers, categories, dates and gaps.

    Args:
        method: "mclmc", "nuts" or "smc" to sample; "exact" to weigh draws from the prior;
            "infinite" for the infinite-width limit, with its variances fitted by evidence.
        hidden: The width of each hidden layer.
        activation: See `Network`. None is SiLU, or ReLU for the infinite limit.
        transform: "log" for a positive target, or "logit" for one between 0 and 1.
        effort: Multiplies the length of the run.
        ignore: Columns to leave out, by name or position.
        categorical: Columns to treat as categories, by name or position.
        random_state: The seed. None gives a different one at each fit.
        n_jobs: How many cores to use; None for all. It does not affect the result.
        device: See `sample`.
        progress: Whether to show a bar on a terminal.

    Attributes:
        posterior_: The `Posterior`, over `network_inputs(X)` and standardised targets.
        target_names_: The name of each target.
    """

    kind = "regressor"

    def __init__(
        self,
        method: str = "mclmc",
        hidden: Sequence[int] = (32, 32, 32),
        *,
        activation: str | None = None,
        transform: str | None = None,
        effort: float = 1.0,
        ignore: Sequence[Any] | None = None,
        categorical: Sequence[Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: bool = True,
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

    # scikit-learn takes anything with a `transform` attribute for a transformer, so while this
    # setting is None it is visible only through `get_params`.
    @property
    def transform(self) -> str | None:
        if self._transform is None:
            raise AttributeError("BNNRegressor has no transform set.")
        return self._transform

    @transform.setter
    def transform(self, value: str | None) -> None:
        self._transform = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = self._get_param_names()
        return {
            name: self._transform if name == "transform" else getattr(self, name) for name in names
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        y_std: Any = None,
        *,
        client: Any = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Fit to y of shape (rows,) or (rows, targets). Among several, NaN is "not measured".

        Args:
            y_std: Known error bars, as standard deviations in y's units: one number, one a row,
                or y's shape. Any further noise is inferred.
            client, checkpoint: See `sample`.
        """
        sampled = self.method not in CLOSED_FORM
        encoded = self._begin_fit(X, y, waves=sampled)
        how = self._execution(client, checkpoint)
        Y = checks.targets(y, len(encoded), gaps=sampled)
        self.target_names_ = target_names(y, Y.shape[1])
        self.target_map_ = TargetMap.fit(Y, self._transform)
        standard = self.target_map_.standardise(Y)
        stretch = self.target_map_.stretch(standard)
        if len(Y) > 1 and np.any(np.nanmax(Y, axis=0) == np.nanmin(Y, axis=0)):
            self.doubts_.append(
                "The target is constant, so its scale is unknown. Check the column."
            )

        kept = ~copies(encoded, Y)
        if not kept.all():
            self.notes_.append(
                f"{np.sum(~kept):,} row(s) repeat an earlier row exactly, target included. Each is "
                "counted once, or the noise would look smaller than it is."
            )
        known, bars, self.error_var_ = None, None, None
        if y_std is not None:
            measured = ~np.isnan(Y)
            bars = error_bars(y_std, len(Y), Y.shape[1], measured)
            known = ((bars / stretch) ** 2)[kept]
            self.error_var_ = known.mean(axis=0, where=measured[kept])
        self.training_ = Training(self.encoder_.frame(X), Y, bars)
        rounding = np.array([rounding_step(column) for column in Y.T]) / np.sqrt(12)
        floor = np.maximum(rounding / np.median(stretch, axis=0), _LEAST_NOISE)
        inputs = self.input_map_.apply(encoded[kept])
        infer = self._sample_noise if sampled else self._fit_noise_level
        return self._end_fit(infer(how, inputs, standard[kept], known, floor))

    def _fit_noise_level(
        self, how: Execution, inputs: Array, Y: Array, known: Array | None, floor: Array
    ) -> Posterior:
        if known is not None and Y.shape[1] > 1:
            raise ValueError(
                f"method={self.method!r} takes y_std for one target only. Use 'mclmc'."
            )
        grid = np.geomspace(np.clip(floor.max(), 3e-3, 1.0), _MOST_NOISE, _NOISE_LEVELS) ** 2
        return self._closed_form(how, inputs, Y, known, grid)

    def _sample_noise(
        self, how: Execution, inputs: Array, Y: Array, known: Array | None, floor: Array
    ) -> Posterior:
        def run(how: Execution, floor: Array) -> Any:
            components = 1 if self.method == "smc" else _NOISE_COMPONENTS
            noise = Noise(Noise.scale, _NOISE_SPREAD, True, components, tuple(floor))
            scales = self.input_map_.scales(self.encoder_, _READOUT_SPREAD)
            return self._sample(how, self._network(), inputs, Y, known, noise=noise, scales=scales)

        posterior = run(how, floor)
        # Rounding errors cost half a nat against a perfect score at the floor. If rows left out
        # do not pay it, the targets are exact values on a grid, and the floor is all the spread.
        perfect = np.mean(~np.isnan(Y) @ (-np.log(floor) - LOG_2PI / 2))
        left_out = posterior.draws.trace["left_out"].mean()
        if floor.max() > 10 * _LEAST_NOISE and left_out > perfect - 0.15:
            folder = None if how.checkpoint is None else Path(how.checkpoint) / "without-floor"
            posterior = run(replace(how, checkpoint=folder), np.full_like(floor, _LEAST_NOISE))
        return posterior

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean, and on request its deviation, noise included."""
        mixtures = self._mixtures(X, True, None)
        mean = _squeezed(np.column_stack([mixture.mean() for mixture in mixtures]))
        if not return_std:
            return mean
        return mean, _squeezed(np.column_stack([mixture.std() for mixture in mixtures]))

    def predict_dist(self, X: Any, noise: bool = True, *, y_std: Any = None) -> Any:
        """A `Mixture` in y's units, or a list with one for each of several targets.

        Args:
            noise: False leaves the noise out: the uncertainty of the underlying function.
            y_std: The new rows' error bars, for a model that was fitted with them. The default
                is their root mean square in the training data.
        """
        mixtures = self._mixtures(X, noise, y_std)
        return mixtures if len(mixtures) > 1 else mixtures[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[Any], Array]:
        """Draw whole functions, without noise.

        Returns:
            A function from X to (count, rows) values, or (count, rows, targets). It evaluates
            the same draws at every call.
        """
        check_is_fitted(self)
        draws, target_map = self.posterior_.sample_functions(count, seed), self.target_map_
        encoder, input_map = self.encoder_, self.input_map_
        return lambda X: target_map.restore(draws(input_map.apply(encoder.transform(X))))

    def _mixtures(self, X: Any, noise: bool, y_std: Any) -> list[Mixture]:
        inputs = self.network_inputs(X)
        posterior, targets = self.posterior_, self.target_map_
        known = np.zeros((len(inputs), posterior.outputs))
        if y_std is not None:
            if self.error_var_ is None or not noise:
                raise ValueError(
                    "y_std applies only with noise, and to a model that was fitted with error "
                    "bars. Leave it out."
                )
            centres = known
            if targets.transform:  # an error bar's size on that scale depends on the value
                latent = posterior.mixtures(inputs, False, known)
                centres = np.column_stack([mixture.mean() for mixture in latent])
            known = (error_bars(y_std, *known.shape) / targets.stretch(centres)) ** 2
        elif noise and self.error_var_ is not None:
            known += self.error_var_
        standard = posterior.mixtures(inputs, noise, known)
        return [
            Mixture.from_source(mixture.source.rescale(scale, centre), targets.transform)
            for mixture, scale, centre in zip(standard, targets.scale, targets.centre, strict=True)
        ]

    def _own_state(self) -> State:
        return {"targets": asdict(self.target_map_), "error_var": self.error_var_}

    def _restore(self, state: State) -> None:
        self.target_map_ = TargetMap(**state["targets"])
        self.error_var_ = state["error_var"]


def _squeezed(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns
