"""From a fitted model to a decision: the next experiments, the risk under tolerances, and why."""
