"""Lots, wafers, blocks and the like: which rows share a level, and how much the levels vary."""
