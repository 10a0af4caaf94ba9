"""log L of many candidates, in the compiled kernel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bnnmix.kernel.algebra import solve
from bnnmix.kernel.forward import Forward, given_batch
from bnnmix.kernel.program import Batch, Matrix
from bnnmix.kernel.readout import ScanRegression, new_program
from bnnmix.model.network import Network, feature_count
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

# This many pivots are multiplied before a logarithm is taken.
_PIVOTS_A_LOG = 16


class Scanner:
    """Scores candidates on one data set. Threads may share it.

    Args:
        Y: Targets of shape (n, outputs).
        noise: Variances of shape (levels, n).
        drawn: Whether candidates come from the generator, or are given.
        prefixes: For each output, how many leading rows to score it on. Each noise level then
            gives a score for each output.
    """

    def __init__(
        self,
        network: Network,
        X: Array,
        Y: Array,
        noise: Array,
        dtype: DTypeLike,
        drawn: bool,
        prefixes: tuple[int, ...] = (),
    ) -> None:
        self._rows, self._outputs = Y.shape
        by_rows = self._rows < feature_count(network) or bool(prefixes)
        self._program = program = new_program(network, self._rows, dtype, by_rows)
        forward = Forward(program, network, drawn)
        even = bool(np.all(noise == noise[:, :1]))
        self._fit = fit = ScanRegression(forward, X, Y, by_rows, even, len(noise))
        self._feature_var = forward.feature_var
        self._mean, self._errors = program.matrix(1, fit.factor.size), program.matrix(1, self._rows)
        # For each score, the terms that all candidates share. Steps add the rest.
        self._constants: list[float] = []
        for variances in noise:
            fit.form(program.constant(fit.noise_terms(variances)))
            fit.factorise()
            # The leading part of a Cholesky factor is the factor of the leading rows.
            for output, rows in enumerate(prefixes):
                self._score_by_rows(range(output, output + 1), rows)
            if not by_rows:
                self._score_by_features(variances)
            elif not prefixes:
                self._score_by_rows(range(self._outputs), self._rows)

    def _score_by_rows(self, outputs: range, rows: int) -> None:
        for output in outputs:
            self._add_squares(self._fit.whitened.at(0, output), rows, self._feature_var)
        self._finish(rows, len(outputs), rows * (LOG_2PI + np.log(self._feature_var)))

    def _score_by_features(self, noise: Array) -> None:
        """|e|² / noise + |m|² / v, since the shorter difference of two norms loses digits."""
        program, fit, mean, errors = self._program, self._fit, self._mean, self._errors
        A, q, left = fit.weighted, fit.factor.size, fit.noise_left(noise)
        for output in range(self._outputs):
            solve(program, fit.factor, fit.whitened.at(0, output), mean)
            a, b, y = (A.start, A.entry, A.stride), (mean.start, mean.entry, 0), A.at(0, q + output)
            program.add("row_dot", self._rows, q, a, b, errors.across(), y.down(), keep=-1)
            self._add_squares(mean.as_column(), q, self._feature_var)
            self._add_squares(errors.as_column(), self._rows, left)
        log_noise = np.log(noise).sum() - q * np.log(left / self._feature_var)
        self._finish(q, self._outputs, self._rows * LOG_2PI + log_noise)

    def _add_squares(self, column: Matrix, count: int, variance: float) -> None:
        score, scale = (len(self._constants), 0, 0), self._program.number(-0.5 / variance)
        self._program.add("add_squares", 1, count, column.still(), c=score, scale=scale)

    def _finish(self, size: int, outputs: int, constant: float) -> None:
        """Subtract half of log|G| over its leading rows, and of the constant, for each output."""
        score, scale = (len(self._constants), 0, 0), self._program.number(outputs)
        whole, rest = divmod(size, _PIVOTS_A_LOG)
        for first, count, depth in ((0, whole, _PIVOTS_A_LOG), (size - rest, rest > 0, rest)):
            pivots = self._fit.factor.pivots.at(0, first)
            a = (pivots.start, pivots.entry, depth * pivots.entry)
            self._program.add("add_logs", count, depth, a, c=score, scale=scale)
        self._constants.append(-outputs * constant / 2)

    def drawn(self, seed: int, indices: ArrayLike) -> Array:
        """log L of those prior draws, (candidates, levels); not finite where factoring failed."""
        return self._run(Batch(seed, np.asarray(indices)))

    def given(self, layers: Sequence[Array], biases: Sequence[Array]) -> Array:
        """The same for candidates that are in memory."""
        return self._run(given_batch(layers, biases))

    def _run(self, batch: Batch) -> Array:
        return self._program.run(batch, len(self._constants)).T + self._constants
