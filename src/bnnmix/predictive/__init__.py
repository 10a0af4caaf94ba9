"""Predictive distributions, and their pictures."""
