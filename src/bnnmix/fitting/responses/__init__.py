"""Each kind of result: how its rows reach a sampler, and what its noise is."""
