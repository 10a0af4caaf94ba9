import jax
import numpy as np
import pytest

import bnnmix as bm
from bnnmix.inference.sampling import target
from bnnmix.inference.sampling.draws import condition
from bnnmix.inference.sampling.model import build_model

NET = bm.Network(2, (4, 6), "silu", 2.0, 1.0, 1.0, 1.0)
MODELS = {
    "known noise, two outputs": {"noise_var": 0.3},
    "mixed noise with gaps": {"noise": bm.Noise(0.5, varies=True, components=3)},
    "softmax": {"likelihood": "softmax"},
}


@pytest.mark.parametrize(
    ("kind", "rows"),
    [(kind, 12_500) for kind in MODELS]
    + [(kind, rows) for kind in list(MODELS)[:2] for rows in (5, 30)],
)
def test_value_and_handwritten_gradient_match_numpy_and_differences(kind, rows, rng):
    X, Y = rng.normal(size=(rows, 2)), rng.normal(size=(rows, 2))
    if kind == "softmax":
        Y = np.eye(2)[Y.argmax(axis=1)]
    elif "gaps" in kind:
        Y[::3, 0] = np.nan
    model, arrays = build_model(NET, X, Y, **{"noise_var": None} | MODELS[kind], scales=bm.Scales())
    padded = arrays.padded()
    assert padded.in_blocks == (rows > 12_000)
    labels = rng.integers(model.components, size=(model.separate, len(padded.X)))
    position, direction = 0.5 * rng.normal(size=(2, model.dimension))

    def in_numpy(at):
        draw = condition(model, arrays, model.parameters(at, arrays, np), labels[:, :rows])
        return draw.trace["log_l"][0] - (at @ at + len(at) * np.log(2 * np.pi)) / 2

    with jax.enable_x64():
        one_hot = np.eye(model.components)[labels].mT
        value, gradient = jax.device_get(
            target.value_and_gradient(model, padded, one_hot, position)
        )
    assert value == pytest.approx(in_numpy(position), rel=1e-9)
    difference = (
        in_numpy(position + 1e-5 * direction) - in_numpy(position - 1e-5 * direction)
    ) / 2e-5
    assert gradient @ direction == pytest.approx(difference, rel=1e-5)
