"""Priors on the inner weights, for `Network(..., weight_prior=)`."""

from bnnmix.model.priors.base import WeightPrior
from bnnmix.model.priors.gaussian import Gaussian
from bnnmix.model.priors.laplace import Laplace
from bnnmix.model.priors.sparse_units import SparseUnits
from bnnmix.model.priors.student_t import StudentT
from bnnmix.runtime import checks
from bnnmix.runtime.storage import State

__all__ = ["Gaussian", "Laplace", "SparseUnits", "StudentT"]

KINDS: dict[str, type[WeightPrior]] = {
    prior.kind: prior for prior in (Gaussian, StudentT, Laplace, SparseUnits)
}


def restore_prior(state: State) -> WeightPrior:
    return KINDS[checks.choice("The file's prior", state["kind"], KINDS)].from_state(state)
