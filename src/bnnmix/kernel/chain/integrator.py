"""Steps of microcanonical Langevin dynamics, with McLachlan's integrator."""

import math
from typing import NamedTuple

from bnnmix.kernel.chain.network import Net, add_log_l, backward, run_forward
from bnnmix.kernel.chain.vectors import dot, mix
from bnnmix.kernel.simd import compiled
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

_OUTER = 0.1931833275037836
# The rows of `state`. A step that is undone goes back to the two that were saved.
POSITION, MOMENTUM, ROOT_METRIC, GRADIENT, SQUARES, _PULL, _OLD_POSITION, _OLD_GRADIENT = range(8)
STATE_ROWS = 8


@compiled()
def integrate(
    net: Net,
    work: NamedTuple,
    temperature: float,
    state: Array,
    kicks: Array,
    steps: int,
    step_size: float,
    kick_size: float,
    undo_above: float,
) -> tuple[float, float, int]:
    """Move `state` on. With no steps, it only finds the gradient.

    The rows of `kicks` are spread evenly over the steps. Returns the log density, the sum of the
    squared errors in energy, and how many steps were undone.
    """
    x, u, root, g = state[POSITION], state[MOMENTUM], state[ROOT_METRIC], state[GRADIENT]
    squares, pull = state[SQUARES], state[_PULL]
    old_x, old_g, size = state[_OLD_POSITION], state[_OLD_GRADIENT], len(x)
    value, old_value, kinetic, errors, undone = 0.0, 0.0, 0.0, 0.0, 0

    # A step is three turns of the momentum with two drifts between, each followed by a gradient.
    for stage in range(-1, 3 * steps):
        step, turn = stage // 3, stage % 3
        kick = kicks[max(step, 0) * len(kicks) // max(steps, 1)]
        if stage >= 0:
            if turn == 0:
                if step * len(kicks) % steps == 0:
                    mix(u, 0, 1.0, u, 0, kick_size, kick, 0, size)
                    mix(u, 0, 1 / math.sqrt(dot(u, 0, u, 0, size)), u, 0, 0.0, u, 0, size)
                mix(old_x, 0, 1.0, x, 0, 0.0, x, 0, size)
                mix(old_g, 0, 1.0, g, 0, 0.0, g, 0, size)
                old_value, kinetic = value, 0.0
            for i in range(size):
                pull[i] = root[i] * g[i]
            norm = math.sqrt(dot(pull, 0, pull, 0, size)) + 1e-300
            along = dot(u, 0, pull, 0, size) / norm
            delta = step_size * (1 - 2 * _OUTER if turn == 1 else _OUTER) * norm / (size - 1)
            zeta = math.exp(-delta)
            towards = (1 - zeta) * (1 + zeta + along * (1 - zeta))
            length = 1 + along + (1 - along) * zeta**2
            mix(u, 0, 2 * zeta / length, u, 0, towards / (norm * length), pull, 0, size)
            kinetic += (size - 1) * (delta + math.log(length / 2))
        if stage < 0 or turn < 2:
            if stage >= 0:
                for i in range(size):
                    x[i] += step_size / 2 * root[i] * u[i]
            mix(g, 0, -1 / temperature, x, 0, 0.0, x, 0, size)
            run_forward(net, x)
            value = add_log_l(work, net, x, g)
            backward(net, g)
            value -= (dot(x, 0, x, 0, size) + size * LOG_2PI) / (2 * temperature)
            continue
        error = (kinetic - value + old_value) ** 2
        if not error < undo_above:  # true of NaN too
            mix(x, 0, 1.0, old_x, 0, 0.0, old_x, 0, size)
            mix(g, 0, 1.0, old_g, 0, 0.0, old_g, 0, size)
            # One kick may serve several steps, and each must turn a different way.
            length = math.sqrt(dot(kick, 0, kick, 0, size))
            for i in range(size):
                u[i] = kick[(i + step) % size] / length
            value, error, undone = old_value, undo_above, undone + 1
        errors += error
        for i in range(size):
            squares[i] += g[i] * g[i]
    return value, errors, undone
