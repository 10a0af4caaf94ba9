"""Estimators for tables: they encode, scale and choose defaults."""
