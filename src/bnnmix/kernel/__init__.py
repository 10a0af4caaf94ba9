"""The compiled scan: draw, multiply, activate and factor one candidate at a time, in cache."""
