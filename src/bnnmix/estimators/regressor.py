"""A regressor that needs no tuning."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from bnnmix.estimators.base import NetworkEstimator, Seed, target_frame
from bnnmix.fitting.groupings.labels import Groups
from bnnmix.fitting.inputs.arrays import Inputs, check_same_order
from bnnmix.fitting.monotone.directions import Signs
from bnnmix.fitting.scores import best_constant, least_errors
from bnnmix.fitting.settings import CLOSED_FORM, HIDDEN_FOR_NUMBERS
from bnnmix.fitting.targets.counts import read_counts, with_counts
from bnnmix.fitting.targets.measurements import from_records, read_targets
from bnnmix.fitting.targets.supports import Bounds, Step
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import Cluster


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
        trend: The terms of a law, such as ["log(kV)", "1 / (celsius + 273.15)"], on the scale of
            the transform. Their coefficients are inferred, and the network adds what they miss.
        monotonic_cst: By input, 1 if every target can only rise with it, or -1 if only fall; or a
            list with one of those, or 0, for each column. Of two classes, it is the second's
            chance that rises.

    Attributes:
        plan_: Each choice that the fit made, with its reason. Print it.
        trend_: With a trend, a frame by term: its coefficient's `estimate`, `low` and `high`. Its
            `attrs` hold the "equations", whether the data "departs", and the "findings" in words.
        variance_components_: With groups, a frame by grouping and "noise": the standard deviation
            `std`, from `low` to `high`, and its `share` of the variance that no input explains.
        posterior_: The `Posterior`, over `network_inputs(X)` and standardised targets.
        target_names_: The name of each target.
        doubts_: In plain words, each reason not to rely on the fit.
        notes_: What was imputed, ignored or chosen, and why.
    """

    # With scikit-learn's routing on, a search passes these without being asked.
    __metadata_request__fit: ClassVar = {"censored": True, "groups": True, "counts": True}
    __metadata_request__score: ClassVar = {"censored": True}

    def __init__(
        self,
        method: str = "mclmc",
        hidden: Sequence[int] = HIDDEN_FOR_NUMBERS,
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
        trend: Sequence[str] | None = None,
        monotonic_cst: Signs | None = None,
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
        self.trend = trend
        self.monotonic_cst = monotonic_cst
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
        groups: Groups | None = None,
        nested: bool | None = None,
        counts: ArrayLike | None = None,
    ) -> Self:
        """Fit to y of shape (rows,) or (rows, targets). Among several, NaN is "not measured".

        X may be None, for one sample of results with no inputs.

        Cells of y may be text such as "<5", ">2000" or "1.5 ± 0.1". Records of a boolean event and
        a time, as scikit-survival has them, are times that are censored where there was no event.

        Args:
            y_std: Known error bars, as standard deviations in y's units: one number, one a row,
                or y's shape. Any further noise is inferred.
            client, checkpoint: See `sample`.
            censored: For each row, or in y's shape: True for a run-out, which outlived y. Or a
                number: 1 if the true value is y or more, -1 if y or less, and 0 if y was measured.
            groups: Each row's batch, such as its lot; or a frame with a column for each of several
                groupings, the outermost first. Each batch has its own level.
            nested: Whether each grouping lies within the earlier ones, so that wafer "a" of one lot
                has nothing to do with that of another. None lets the data say.
            counts: How many units each row stands for.
        """
        y, censored = from_records(y, censored)
        settings, rows = self._begin(X, y, groups, nested)
        for name, value in (("y_std", y_std), ("censored", censored), ("counts", counts)):
            check_same_order(X, value, name)
        Y, bars, flags = read_targets(y, len(rows), y_std, censored, self.method not in CLOSED_FORM)
        rows = replace(rows, y=target_frame(Y, y, rows), y_std=bars, censored=flags)
        if counts is not None:
            rows = with_counts(rows, read_counts("counts", counts, rows))
        return self._fit(rows, settings, client, checkpoint)

    def predict(self, X: Inputs = None, return_std: bool = False) -> Any:
        """The predictive mean, and on request its deviation, noise included."""
        model = self.fitted_model()
        mean = _squeezed(model.means(dists := model.predict(X)))
        return (mean, _squeezed(np.column_stack([d.std() for d in dists]))) if return_std else mean

    def score(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        censored: ArrayLike | None = None,
    ) -> float:
        """R², averaged over the targets, of any y that `fit` takes.

        A gap is left out, and a censored row counts only the error that is certain.
        """
        model, scores = self.fitted_model(), []
        means = model.means(model.predict(X))
        y, censored = from_records(y, censored)
        Y, _, flags = read_targets(y, len(means), None, censored, gaps=True)
        if Y.shape != means.shape:
            raise ValueError(
                f"y must have the model's {means.shape[1]} target(s), not {Y.shape[1]}."
            )
        given = checks.per_row(
            "sample_weight", 1.0 if sample_weight is None else sample_weight, len(Y), zero=True
        )
        for mean, values, sides in zip(
            means.T, Y.T, (0 * Y if flags is None else flags).T, strict=True
        ):
            if (seen := ~np.isnan(values)).any():
                values, sides, weights = values[seen], sides[seen], given[seen]
                ours, blind = (
                    weights @ least_errors(predicted, values, sides) ** 2
                    for predicted in (mean[seen], best_constant(values, sides, weights))
                )
                scores.append(1 - ours / blind if blind else float(not ours))
        return float(np.mean(scores))

    def predict_dist(
        self,
        X: Inputs = None,
        noise: bool = True,
        *,
        y_std: ArrayLike | None = None,
        groups: Groups | None = None,
    ) -> Any:
        """A `Mixture` in y's units, or a list with one for each of several targets.

        Args:
            noise: False leaves the noise out: the uncertainty of the underlying function.
            y_std: The new rows' error bars, for a model that was fitted with them. The default
                is their root mean square in the training data.
            groups: Each row's batch, for a model that was fitted with them. A row with none, or
                with one that was not seen, is of a new batch; without noise, of the average one.
                With several groupings, give a frame or a dict of those that are known.
        """
        mixtures = self.fitted_model().predict(X, noise, y_std, groups)
        return mixtures if len(mixtures) > 1 else mixtures[0]

    def sample_functions(self, count: int, seed: int = 0) -> Callable[[Inputs], Array]:
        """Draw whole functions, without noise. They keep within the bounds, and are not rounded.

        Returns:
            A function from X to (count, rows) values, or (count, rows, targets). It evaluates
            the same draws at every call.
        """
        model = self.fitted_model()
        functions = model.draw(count, seed)
        return lambda X: _squeezed(functions(model.read(X)))


def _squeezed(columns: Array) -> Array:
    return columns[..., 0] if columns.shape[-1] == 1 else columns
