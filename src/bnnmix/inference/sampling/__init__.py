"""Samplers over the inner weights. Each algorithm is a module with the same three functions.

`begin(job, engine, rng, tell)` returns a first state. `advance(job, engine, chain, rng)` does a
moment's work on the chain, and returns the share of the run that is done. `start_share(job)` is
the share that `begin` takes.
"""
