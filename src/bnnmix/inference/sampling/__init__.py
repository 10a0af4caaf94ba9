"""One algorithm a file, each with the same three functions, which run in a worker process.

`begin(job, rng, tell)` returns a first state. `advance(job, chain, rng)` does a moment's work on
the chain, and returns the share of the run that is done. `start_share(job)` is the
share that `begin` takes.
"""
