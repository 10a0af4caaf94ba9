"""Inputs along which the target can only rise, or only fall."""
