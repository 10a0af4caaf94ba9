"""Candidates from networks that were trained in PyTorch or scikit-learn."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array

_TORCH_ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh", "SiLU": "silu", "GELU": "gelu"}
# These do nothing at prediction time.
_TORCH_SKIPPED = ("Dropout", "Identity", "Flatten")


class _Trained(NamedTuple):
    activation: str
    layers: list[Array]
    biases: list[Array]


class Imported(Candidates):
    """Optimised networks, which fit their own rows better than a posterior's draws do."""


def import_networks(
    models: Any, *, readout_var: float = 1.0, readout_bias_var: float = 1.0
) -> Candidates:
    """The hidden layers of trained networks, ready for `exact` to give them Bayesian readouts.

    Their own last layers are dropped. They have seen the data, so `exact` weighs them equally.
    For honest intervals, give it rows that they have not seen as `held_out`.

    Args:
        models: One or a list of `torch.nn.Sequential` or `MLPRegressor`, of one architecture.
        readout_var, readout_bias_var: The new readout's prior; see `Network`.
    """
    listed = models if isinstance(models, list | tuple) else [models]
    if not listed:
        raise ValueError("models is empty. Pass at least one network.")
    trained = [_read(model) for model in listed]
    forms = [(one.activation, [layer.shape for layer in one.layers]) for one in trained]
    for number, form in enumerate(forms):
        if form != forms[0]:
            raise ValueError(
                f"models[{number}] is {form}, but models[0] is {forms[0]}. "
                "Import networks of one architecture at a time."
            )
    activation, shapes = forms[0]
    widths = [width for _, width in shapes]
    network = Network(shapes[0][0], widths, activation, 2.0, 1.0, readout_var, readout_bias_var)
    layers = list(map(np.stack, zip(*(one.layers for one in trained), strict=True)))
    biases = list(map(np.stack, zip(*(one.biases for one in trained), strict=True)))
    return Imported(network, layers, biases, trained=True)


def _read(model: Any) -> _Trained:
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "BaseMultilayerPerceptron" in kinds:
        found = _from_sklearn(model)
    elif "Sequential" in kinds:
        found = _from_torch(list(_torch_layers(model)))
    else:
        raise ValueError(
            f"Cannot import a {type(model).__name__}. Pass a torch.nn.Sequential or an "
            "MLPRegressor; for any other network, pass its weights to Candidates."
        )
    if not found.layers:
        raise ValueError("The network has no hidden layer, so there are no features to import.")
    return found


def _from_sklearn(model: Any) -> _Trained:
    if not hasattr(model, "coefs_"):
        raise ValueError(f"The {type(model).__name__} is not fitted. Call its fit first.")
    if model.activation not in ("relu", "tanh"):
        raise ValueError(f"The activation {model.activation!r} is unsupported. Use relu or tanh.")
    return _Trained(model.activation, model.coefs_[:-1], model.intercepts_[:-1])


def _torch_layers(sequential: Any) -> Iterator[Any]:
    for layer in sequential:
        if type(layer).__name__ == "Sequential":
            yield from _torch_layers(layer)
        elif type(layer).__name__ not in _TORCH_SKIPPED:
            yield layer


def _from_torch(modules: Sequence[Any]) -> _Trained:
    names = [type(module).__name__ for module in modules]
    for position, (module, name) in enumerate(zip(modules, names, strict=True)):
        allowed = _TORCH_ACTIVATIONS if position % 2 else ("Linear",)
        if name not in allowed or getattr(module, "approximate", "none") != "none":
            raise ValueError(
                f"The layer {module!r} is unsupported here. Linear layers must alternate with one "
                "of ReLU, Tanh, SiLU and exact GELU."
            )
    if len(used := sorted(set(names[1::2]))) > 1:
        raise ValueError(f"The network mixes {' and '.join(used)}. Use one activation throughout.")

    def array(tensor: Any) -> Array:
        return tensor.detach().cpu().double().numpy()

    hidden = modules[0 : len(modules) // 2 * 2 : 2]
    return _Trained(
        _TORCH_ACTIVATIONS[used[0]] if used else "relu",
        [array(linear.weight).T for linear in hidden],
        [np.zeros(m.out_features) if m.bias is None else array(m.bias) for m in hidden],
    )
