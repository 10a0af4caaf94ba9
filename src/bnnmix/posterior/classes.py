"""Class labels as regression targets, and a posterior's outputs as class probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.posterior.base import Posterior
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


def code_labels(labels: ArrayLike) -> tuple[Array, Array]:
    """Centred regression targets for class labels.

    Returns:
        The sorted classes, and the codes. For two classes those are ±1 with shape (rows,), and
        otherwise (rows, classes), with the row's own class 2 above the others.

    Example:
        >>> code_labels(["b", "a", "b"])[1]
        array([ 1., -1.,  1.])
    """
    classes, numbers = numbered("labels", labels)
    codes = 2 * (np.eye(len(classes))[numbers] - 1 / len(classes))
    return classes, codes[:, 1] if len(classes) == 2 else codes


def numbered(name: str, labels: ArrayLike) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one entry a row, but has shape {values.shape}.")
    gaps = [row for row, label in enumerate(values.tolist()) if _is_missing(label)]
    if gaps:
        raise ValueError(f"{name} is missing or NaN at row {gaps[0]}. Label or remove that row.")
    try:
        classes, numbers = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes text and numbers. Convert them all to one type.") from None
    if len(classes) < 2:
        raise ValueError(f"{name} has only one class. Add rows of another.")
    return classes, numbers


def _is_missing(label: object) -> bool:
    return label is None or (label == label) is not True


def class_prediction(
    posterior: Posterior, X: Array, scale: float | None, noise: bool
) -> ClassPrediction:
    return ClassPrediction([posterior.logits(X, noise)], scale, posterior.outputs)


def predict_classes(
    posterior: Posterior, X: ArrayLike, scale: float = 4.0, noise: bool = True
) -> ClassPrediction:
    """Class probabilities from a posterior fitted to `code_labels`, or with the softmax likelihood.

    Args:
        scale: Multiplies the coded outputs, to give logits. A softmax posterior needs none.
        noise: Whether the logits' variance includes the noise, as it does in the paper.
    """
    checks.instance("posterior", posterior, Posterior)
    if noise and posterior.noise_by_row:
        raise ValueError("The training rows each had their own noise_var. Pass noise=False.")
    used = None if posterior.gives_logits else checks.number("scale", scale)
    return class_prediction(posterior, posterior.network.check_inputs(X), used, noise)
