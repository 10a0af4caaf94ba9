"""A classifier that needs no tuning."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from bnnmix.estimators.arrays import Inputs
from bnnmix.estimators.base import CLOSED_FORM, NetworkEstimator, Seed, target_names
from bnnmix.estimators.calibration import leave_one_out_scale
from bnnmix.estimators.training import Training
from bnnmix.model.noise import Noise
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.classes import coded
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import warn
from bnnmix.runtime.parallel import Cluster
from bnnmix.runtime.storage import State

_MAX_CLASSES = 100
_RARE_ROWS = 3
# Wide, since the classes of real tables are often nearly separable; any wider, and a rare class
# can be ruled out with absurd confidence.
_LOGIT_VAR, _LOGIT_SPREAD = 60.0, 1.0
_INPUT_SPREAD = 1.0
# Labels are exact, so without a floor the noise on their codes would collapse.
_CODE_NOISE_FLOOR = 0.1


class BNNClassifier(ClassifierMixin, NetworkEstimator):
    """A Bayesian neural network for class labels.

    Args:
        likelihood: "softmax" samples the true posterior. "coded" regresses on coded labels, with
            the readout integrated out, as Fisher and Marzouk do. "auto" is "coded" for the
            methods "exact" and "infinite", and otherwise "softmax".

    The other arguments are `BNNRegressor`'s.

    Attributes:
        classes_: The labels, sorted, in the order of the columns of `predict_proba`.
        posterior_: The `Posterior`, over `network_inputs(X)`.
    """

    kind = "classifier"
    _enough_steps = 1500  # more chains foresee rare mistakes better than longer ones

    def __init__(
        self,
        method: str = "mclmc",
        hidden: Sequence[int] = (32, 32),
        *,
        activation: str | None = None,
        likelihood: str = "auto",
        effort: float = 1.0,
        ignore: Sequence[Hashable] | None = None,
        categorical: Sequence[Hashable] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: bool = True,
    ) -> None:
        self.method = method
        self.hidden = hidden
        self.activation = activation
        self.likelihood = likelihood
        self.effort = effort
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress

    def fit(
        self, X: Inputs, y: ArrayLike, *, client: Cluster = None, checkpoint: PathLike | None = None
    ) -> Self:
        """Fit to one label a row: text, integers or booleans."""
        checks.choice("likelihood", self.likelihood, ("auto", "softmax", "coded"))
        if self.method in CLOSED_FORM and self.likelihood == "softmax":
            raise ValueError(f"The softmax has no closed form, so {self.method!r} needs 'coded'.")
        is_coded = self.likelihood == "coded" or self.method in CLOSED_FORM
        encoded = self._begin_fit(X, y, waves=False, ramps=not is_coded)
        inputs, how = self.input_map_.apply(encoded), self._execution(client, checkpoint)
        self.classes_, codes, labels = _check_labels(y, len(inputs))
        self.target_names_ = target_names(y, 1)
        self.training_ = Training(self.encoder_.frame(X), labels)
        self.doubts_ += _rare_classes(self.classes_, labels)
        if is_coded:
            posterior = self._fit_coded(how, inputs, codes)
            inputs = self.input_map_.apply(encoded)  # the limit fits their scales
            self.logit_scale_: float | None = leave_one_out_scale(posterior, inputs, codes, labels)
        else:
            posterior, self.logit_scale_ = self._fit_softmax(how, inputs, labels), None
        return self._end_fit(posterior)

    def _fit_softmax(self, how: Execution, inputs: Array, labels: Array) -> Posterior:
        one_hot = np.eye(len(self.classes_))[labels]
        scales = self.input_map_.scales(self.encoder_, _LOGIT_SPREAD, _INPUT_SPREAD)
        network = self._network(_LOGIT_VAR, "relu")
        return self._sample(how, network, inputs, one_hot, scales=scales, likelihood="softmax")

    def _fit_coded(self, how: Execution, inputs: Array, codes: Array) -> Posterior:
        if self.method in CLOSED_FORM:
            grid = np.geomspace(_CODE_NOISE_FLOOR, 1.5, 12) ** 2
            return self._closed_form(how, inputs, codes.reshape(len(codes), -1), None, grid)
        noise = Noise(floor=_CODE_NOISE_FLOOR, shared=True)
        scales = self.input_map_.scales(self.encoder_, 1.0, 1.0)
        return self._sample(how, self._network(), inputs, codes, noise=noise, scales=scales)

    def predict(self, X: Inputs) -> Array:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Inputs) -> Array:
        """Shape (rows, classes); each row sums to 1."""
        return self.predict_dist(X).probabilities()

    def predict_dist(self, X: Inputs) -> ClassPrediction:
        """The probabilities, with credible intervals and a split of their uncertainty."""
        rows = self._rows(X)
        logits = rows.mixtures(
            self.posterior_, False, np.zeros((len(rows.inputs), 1)), grouped=True
        )
        return ClassPrediction([logit.source for logit in logits], self.logit_scale_)

    def _own_state(self) -> State:
        return {
            "classes": self.classes_.tolist(),
            "class_type": self.classes_.dtype.str,
            "logit_scale": self.logit_scale_,
        }

    def _restore(self, state: State) -> None:
        self.classes_ = np.array(state["classes"], dtype=state["class_type"])
        self.logit_scale_ = state["logit_scale"]


def _check_labels(y: ArrayLike, rows: int) -> tuple[Array, Array, Array]:
    """The classes, the rows' codes, and the rows' class numbers."""
    values = np.asarray(y)
    if values.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"y must have one label for each of the {rows} rows, but has shape {values.shape}."
        )
    if values.ndim == 2:
        # scikit-learn's checks look for these opening words.
        message = "A column-vector y was passed when a 1d array was expected. It is flattened."
        warn(message, DataConversionWarning)
    if values.dtype.kind == "f":
        checks.finite("y", values)
        check_classification_targets(values.ravel())
    if values.dtype.kind in "mM":
        raise ValueError("y holds dates or durations. To use them as classes, make them text.")
    classes, codes = coded("y", values)
    if len(classes) > _MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {_MAX_CLASSES}. "
            "Merge the rare ones, or use BNNRegressor if y is a quantity."
        )
    labels = codes.argmax(axis=1) if codes.ndim == 2 else (codes > 0).astype(int)
    return classes, codes, labels


def _rare_classes(classes: Array, labels: Array) -> Iterator[str]:
    if rare := classes[np.bincount(labels) < _RARE_ROWS].tolist():
        yield (
            f"Fewer than {_RARE_ROWS} rows have the class {', '.join(map(repr, rare[:5]))}, so its "
            "probabilities are rough. Check its spelling, or add rows."
        )
