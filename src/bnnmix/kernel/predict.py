"""Each candidate's latent mean and variance at new rows, in the compiled kernel."""

import numpy as np
from numpy.typing import DTypeLike

from bnnmix.kernel.algebra import Product, column_squares, multiply, solve_transposed
from bnnmix.kernel.forward import Forward
from bnnmix.kernel.program import Batch, Matrix
from bnnmix.kernel.readout import ScanRegression, new_program
from bnnmix.kernel.tile import RELU
from bnnmix.model.network import Network, feature_count
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

# New rows are taken this many at a time, so that their features stay in the cache.
_PACKED_ROWS, _ROWS = 20, 64


class Predictor:
    """Conditions each candidate afresh, and predicts one target. Threads may share it.

    With φ the new rows' features, V is U⁻ᵀAφ by rows and otherwise U⁻ᵀφ. The mean is Vᵀ times the
    whitened target. The variance is v(|φ|² − |V|²) by rows, and otherwise noise · |V|².

    Args:
        y: Shape (n,).
        even_noise: Whether all the training rows will have the same noise.
        drawn: Whether candidates come from the generator, or are given.
        new_rows: How many rows each call predicts.
    """

    def __init__(
        self,
        network: Network,
        X: Array,
        y: Array,
        even_noise: bool,
        dtype: DTypeLike,
        drawn: bool,
        new_rows: int,
    ) -> None:
        by_rows = len(X) < feature_count(network)
        self._program = program = new_program(network, len(X), dtype, by_rows)
        self._forward = forward = Forward(program, network, drawn)
        self._fit = fit = ScanRegression(forward, X, y[:, None], by_rows, even_noise, levels=1)
        self._new = program.matrix(network.inputs + 1, new_rows)
        self._terms, self._noise = program.matrix(1, len(X)), program.matrix(1, 1)
        fit.form(self._terms)
        trace, (U, _, size) = program.matrix(1, 1).still(), fit.factor
        diagonal, one = (U.start, U.stride + U.entry, 0), (program.number(1.0), 0, 0)
        program.add("single", 1, size, diagonal, one, trace)
        program.add("emit", 1, 0, trace, c=(2 * new_rows, 0, 0))
        fit.factorise()

        most = min(new_rows, _PACKED_ROWS if program.packed else _ROWS)
        buffers, results = forward.buffers(most, by_rows=True), program.matrix(2, most)
        V = program.matrix(size, most) if by_rows else buffers[-1]
        for rows in spans(new_rows, most):
            count = rows.stop - rows.start
            if not by_rows:
                self._restore_bias(V, count)
            forward.run(self._new.at(0, rows.start), buffers, count, by_rows=True)
            self._moments(buffers[-1], V, results, count)
            for i in range(2):
                target = (i * new_rows + rows.start, 0, 1)
                program.add("emit", count, 0, results.at(i).across(), c=target)

    def _restore_bias(self, features: Matrix, count: int) -> None:
        """Solving in place overwrites the constant feature, which no layer writes."""
        program, network = self._program, self._forward.network
        if network.readout_bias_var:
            row, constant = features.at(network.hidden[-1]), self._forward.bias_feature
            source = (program.number(constant), 0, 0)
            program.add("single", count, 0, c=row.across(), s=source, keep=1)

    def _moments(self, features: Matrix, V: Matrix, results: Matrix, count: int) -> None:
        program, fit, q = self._program, self._fit, feature_count(self._forward.network)
        size, variances = fit.factor.size, results.at(1)
        squares = Product(V, V, variances, 1, count, size, scale=self._noise)
        if fit.by_rows:
            multiply(program, Product(fit.features, features, V, size, count, q))
            column_squares(program, Product(features, features, variances, 1, count, q))
            squares = squares._replace(keep=-1, scale=-self._forward.feature_var, activation=RELU)
        solve_transposed(program, fit.factor, V, count)
        multiply(program, Product(fit.whitened, V, results, 1, count, size))
        column_squares(program, squares)

    def __call__(self, batch: Batch, noise: Array, X: Array) -> tuple[Array, Array]:
        """Means and variances, (2, rows, candidates), and each candidate's |A|² v / noise.

        That bounds G's condition number, and so says how many digits may have been lost.
        """
        fit, rows = self._fit, len(X)
        inputs = {
            self._new: self._forward.inputs(X),
            self._terms: fit.noise_terms(noise),
            self._noise: np.array(fit.noise_left(noise)),
        }
        out = self._program.run(batch, 2 * rows + 1, inputs)
        ridge = (1.0 if fit.divides else noise.min()) / self._forward.feature_var
        return out[:-1].reshape(2, rows, -1), out[-1] / ridge
