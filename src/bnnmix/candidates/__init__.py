"""Sets of values for the inner weights of a network."""
