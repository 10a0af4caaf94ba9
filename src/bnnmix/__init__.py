"""Bayesian neural networks whose uncertainty can be checked."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnnmix.analysis.audit.compare import audit as audit
    from bnnmix.analysis.audit.compare import audit_functions as audit_functions
    from bnnmix.analysis.sweep import sweep as sweep
    from bnnmix.analysis.widths import compare_widths as compare_widths
    from bnnmix.candidates.given import Candidates as Candidates
    from bnnmix.candidates.imported import import_networks as import_networks
    from bnnmix.candidates.optimal import optimal_class as optimal_class
    from bnnmix.candidates.optimal import search_optimum as search_optimum
    from bnnmix.candidates.prior import PriorDraws as PriorDraws
    from bnnmix.classes import code_labels as code_labels
    from bnnmix.classes import predict_classes as predict_classes
    from bnnmix.estimators.classifier import BNNClassifier as BNNClassifier
    from bnnmix.estimators.regressor import BNNRegressor as BNNRegressor
    from bnnmix.inference.approximations import approximate as approximate
    from bnnmix.inference.density import log_density as log_density
    from bnnmix.inference.exact import exact as exact
    from bnnmix.inference.infinite import infinite_width as infinite_width
    from bnnmix.inference.sample import sample as sample
    from bnnmix.inference.sampled import from_draws as from_draws
    from bnnmix.inference.scales import Scales as Scales
    from bnnmix.loading import load as load
    from bnnmix.mixture import Mixture as Mixture
    from bnnmix.network import Network as Network
    from bnnmix.noise import Noise as Noise
    from bnnmix.notices import DataWarning as DataWarning
    from bnnmix.notices import TrustWarning as TrustWarning
    from bnnmix.posterior import Posterior as Posterior

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "BNNClassifier": "estimators.classifier",
    "BNNRegressor": "estimators.regressor",
    "Candidates": "candidates.given",
    "DataWarning": "notices",
    "Mixture": "mixture",
    "Network": "network",
    "Noise": "noise",
    "Posterior": "posterior",
    "PriorDraws": "candidates.prior",
    "Scales": "inference.scales",
    "TrustWarning": "notices",
    "approximate": "inference.approximations",
    "audit": "analysis.audit.compare",
    "audit_functions": "analysis.audit.compare",
    "code_labels": "classes",
    "compare_widths": "analysis.widths",
    "exact": "inference.exact",
    "from_draws": "inference.sampled",
    "import_networks": "candidates.imported",
    "infinite_width": "inference.infinite",
    "load": "loading",
    "log_density": "inference.density",
    "optimal_class": "candidates.optimal",
    "predict_classes": "classes",
    "sample": "inference.sample",
    "search_optimum": "candidates.optimal",
    "sweep": "analysis.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "functions":
        return importlib.import_module("bnnmix.functions")
    if name not in _HOMES:
        raise AttributeError(f"module 'bnnmix' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bnnmix.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
