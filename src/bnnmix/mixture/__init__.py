"""The predictive distribution."""

from bnnmix.mixture.distribution import Mixture, VarianceSplit

__all__ = ["Mixture", "VarianceSplit"]
