"""A candidate's weights and forward pass, as steps of a program: the twin of `network.py`."""

import math
from collections.abc import Sequence

import numpy as np

from bnnmix.kernel.activations import ACTIVATIONS
from bnnmix.kernel.algebra import Product, constant_left, multiply
from bnnmix.kernel.generator import RUN
from bnnmix.kernel.program import Batch, Matrix, Program
from bnnmix.kernel.transfers import tabulate
from bnnmix.model.network import Network, feature_count, layer_sizes, prior_stds
from bnnmix.runtime.checks import Array


def given_batch(layers: Sequence[Array], biases: Sequence[Array]) -> Batch:
    count = len(layers[0])
    parts = [part.reshape(count, -1) for pair in zip(layers, biases, strict=True) for part in pair]
    return Batch(0, np.arange(count), np.concatenate(parts, axis=1))


class Forward:
    """Adds the steps that fetch a candidate, and then those of any passes through it.

    Biases are one more row of a layer's weights, met by a constant that follows the units below.

    Attributes:
        feature_var: The features are left divided by the root of this.
        bias_feature: The constant feature that the readout's bias meets.
    """

    def __init__(self, program: Program, network: Network, drawn: bool) -> None:
        self.program, self.network = program, network
        self.feature_var = network.readout_var / network.hidden[-1]
        stds = prior_stds(network) if drawn else [(1.0, 1.0)] * len(network.hidden)
        self._gains = [weight for weight, _ in stds]
        self._constants = [bias / weight for weight, bias in stds]
        self.bias_feature = math.sqrt(network.readout_bias_var / self.feature_var)
        self._constants.append(self.bias_feature)
        self._shapes = [
            (fan_in + (bias > 0), width)
            for (fan_in, width), (_, bias) in zip(network.shapes, stds, strict=True)
        ]
        sizes = layer_sizes(network) if drawn else list(map(math.prod, self._shapes))
        weights = program.flat(sum(sizes) + RUN)
        program.add("draw" if drawn else "copy_given", 1, sum(sizes), c=weights.still())
        self._layers = [
            weights.at(0, sum(sizes[:number]))._replace(stride=width * program.entry)
            for number, width in enumerate(network.hidden)
        ]
        if drawn:
            self._apply_prior()

    def _apply_prior(self) -> None:
        program, prior, probe = self.program, self.network.weight_prior, np.arange(-7, 7, 0.3)

        def look_up(table: int, matrix: Matrix, count: int) -> None:
            program.add("look_up", 1, count * program.entry, (table, 0, 0), c=matrix.still())

        if not np.array_equal(prior.weights(probe), probe):
            table = program.table(tabulate(prior.weights, 0.0))
            for layer, shape in zip(self._layers, self.network.shapes, strict=True):
                look_up(table, layer, math.prod(shape))
        if prior.gate_corner is not None:
            table = program.table(tabulate(prior.gates, prior.gate_corner))
            for layer, (rows, width) in zip(self._layers, self._shapes, strict=True):
                look_up(table, gates := layer.at(rows), width)
                for row in (layer.at(i).across() for i in range(rows)):
                    program.add("single", width, 1, gates.across(), row, row)

    def inputs(self, X: Array) -> Array:
        """What the first layer multiplies: a column for each row of X."""
        with np.errstate(over="ignore"):
            scaled = self._gains[0] * np.vstack([X.T, np.full(len(X), self._constants[0])])
        return scaled[: self._shapes[0][0]]

    def fixed_inputs(self, X: Array, by_rows: bool) -> Matrix:
        if by_rows or len(self._layers) > 1:
            return self.program.constant(self.inputs(X))
        return constant_left(self.program, self.inputs(X), self.network.hidden[0])

    def buffers(self, rows: int, by_rows: bool, spare: int = 0) -> list[Matrix]:
        """Room for each layer's units. The last holds the features.

        They are (features, rows) `by_rows`, and otherwise (rows, features + spare).
        """
        program, found = self.program, []
        for number, width in enumerate(self.network.hidden):
            constant = np.full(rows, self._constants[number + 1])
            if by_rows or number < len(self._layers) - 1:
                found.append(program.matrix(width + 1, rows))
                program.fill(found[-1].at(width), constant)
            else:
                found.append(program.matrix(rows, feature_count(self.network) + spare))
                if self.network.readout_bias_var:
                    program.fill(found[-1].at(0, width), constant[:, None])
        return found

    def run(self, source: Matrix, buffers: list[Matrix], rows: int, by_rows: bool) -> None:
        activation = list(ACTIVATIONS).index(self.network.activation)
        for number, (W, H) in enumerate(zip(self._layers, buffers, strict=True)):
            depth, width = self._shapes[number]
            if by_rows or number < len(buffers) - 1:
                product = Product(W, source, H, width, rows, depth)
            else:
                product = Product(source, W, H, rows, width, depth)
            scale = self._gains[number] if number else 1.0
            multiply(self.program, product._replace(scale=scale, activation=activation))
            source = H
