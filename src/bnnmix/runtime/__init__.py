"""Checks, warnings, progress, memory, parallel work and atomic files."""
