"""The readout's closed form, as steps of a program: the twin of `model/readout.py`.

A holds the features at n rows, with q columns, and the readout's prior variance is v. Work is "by
rows" when n < q: A is laid out (q, n), and G = AAᵀ + noise / v is factored. Otherwise A is laid out
(n, q) with the targets as more columns, and G = AᵀA + noise / v; where rows differ in their noise,
each is first divided by its deviation. The targets always ride along in the factorisation.
"""

from numpy.typing import DTypeLike

from bnnmix.kernel.algebra import (
    CholeskyFactor,
    Product,
    copy_upper,
    factorise,
    multiply,
    scale_rows,
)
from bnnmix.kernel.forward import Forward
from bnnmix.kernel.program import Matrix, Program
from bnnmix.kernel.simd import VECTOR_BYTES
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.runtime.checks import Array

# Candidates are packed into vectors when all their matrices together take no more than this.
_PACKED_BYTES = 2**19


def new_program(network: Network, rows: int, dtype: DTypeLike, by_rows: bool) -> Program:
    size = rows if by_rows else feature_count(network)
    entries = weight_count(network) + rows * (network.inputs + sum(network.hidden)) + size**2
    return Program(dtype, packed=entries * VECTOR_BYTES <= _PACKED_BYTES)


class ScanRegression:
    """Adds the steps from a candidate to its features, and then those of any factorisations.

    Attributes:
        features: A.
        weighted: A as the latest factorisation took it, with any division of its rows.
        factor: Of G.
        whitened: U⁻ᵀY by rows, and otherwise U⁻ᵀAᵀY.
    """

    def __init__(
        self, forward: Forward, X: Array, Y: Array, by_rows: bool, even_noise: bool, levels: int
    ) -> None:
        program, (n, outputs) = forward.program, Y.shape
        self._program, self._n, self._q = program, n, feature_count(forward.network)
        self._feature_var, self._outputs = forward.feature_var, outputs
        self.by_rows, self.divides = by_rows, not (by_rows or even_noise)
        buffers = forward.buffers(n, by_rows, spare=outputs)
        forward.run(forward.fixed_inputs(X, by_rows), buffers, n, by_rows)
        self.features = self.weighted = buffers[-1]
        size = n if by_rows else self._q
        self._Y = program.constant(Y) if by_rows else program.fill(self.features.at(0, size), Y)
        self.factor = CholeskyFactor(
            program.matrix(size, size + outputs), program.matrix(1, size), size
        )
        self.whitened = self.factor.U.at(0, size)
        self._gram = None
        if self.divides:
            self.weighted = program.matrix(n, size + outputs)
        elif levels > 1:
            self._gram = program.matrix(size, size + outputs)
            self._form_gram(self._gram)

    def noise_terms(self, noise: Array) -> Array:
        """What `form` needs to know of each row's variance."""
        return noise**-0.5 if self.divides else noise[: self.factor.size] / self._feature_var

    def noise_left(self, noise: Array) -> float:
        """When not by rows, the variance that the rows of `weighted` share."""
        return 1.0 if self.divides else float(noise[0])

    def _form_gram(self, G: Matrix) -> None:
        A, n, q = self.weighted, self._n, self._q
        rows, columns, depth = (n, n, q) if self.by_rows else (q, q + self._outputs, n)
        multiply(self._program, Product(A, A, G, rows, columns, depth, upper=True))

    def form(self, terms: Matrix) -> None:
        """Write [G | targets] where the factor will be."""
        program, (U, _, size) = self._program, self.factor
        columns, ridge = size + self._outputs, terms.across()
        if self.divides:
            scale_rows(program, terms, self.features, self.weighted, self._n, columns)
            ridge = (program.number(1 / self._feature_var), 0, 0)
        if self._gram is None:
            self._form_gram(U)
        else:
            copy_upper(program, self._gram, U, size, columns)
        one = (program.number(1.0), 0, 0)
        program.add("single", size, 1, one, ridge, U.diagonal(), U.diagonal(), keep=1)
        for output in range(self._outputs if self.by_rows else 0):
            source, target = (M.at(0, output).down() for M in (self._Y, self.whitened))
            program.add("single", size, 1, one, source, target)

    def factorise(self) -> None:
        factorise(self._program, self.factor, self.factor.size + self._outputs)
