"""How targets depend on the last hidden layer: one file a likelihood, all of `base.Likelihood`."""
